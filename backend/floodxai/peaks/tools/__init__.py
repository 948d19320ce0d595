"""The peak-discharge tools."""
