"""Terrain tools, one a module."""
