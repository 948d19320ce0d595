"""The entry point that QGIS calls."""

from typing import Any


def classFactory(iface: Any) -> Any:
    from .flood_xai_plugin.plugin import FloodXAIPlugin

    return FloodXAIPlugin(iface)
