"""Terrain factors and flow routing from a DEM."""
