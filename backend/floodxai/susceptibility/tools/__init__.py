"""Susceptibility tools, one a module."""
