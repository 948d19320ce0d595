"""The backend's own state."""
