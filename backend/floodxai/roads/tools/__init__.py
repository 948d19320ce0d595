"""The road tools."""
