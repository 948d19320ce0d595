"""The desktop side of the plugin."""
