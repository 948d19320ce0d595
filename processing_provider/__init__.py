"""The Processing provider. It imports only the standard library and qgis."""
