"""The doctor tool."""
