"""Onset tools, one a module."""
