"""Flood susceptibility maps."""
