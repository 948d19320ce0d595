"""The flood-mechanism tools."""
