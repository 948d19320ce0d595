"""Flood frequency: the flood of each return period, at gauged and ungauged sites."""
