"""Tools that bring data in, one a module."""
