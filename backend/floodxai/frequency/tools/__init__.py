"""The flood-frequency tools."""
