"""Which road segments flood in an event, and whether rain or tide drives it."""
