"""The onset of the spring rise."""
