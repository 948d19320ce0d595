"""Reads the files of the road tools, and hands on values in known units and on one clock."""
