"""The sections and figures of the three reports."""
