"""Builds the backend's environment. Only ``algorithm`` and ``network`` import QGIS."""
