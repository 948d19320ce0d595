"""The sample-data tool."""
