"""The entry point that QGIS calls."""

from typing import Any


def classFactory(iface: Any) -> Any:
    from .processing_provider.translation import install_translation

    # First, because modules translate their text as they load.
    install_translation()
    from .flood_xai_plugin.plugin import FloodXAIPlugin

    return FloodXAIPlugin(iface)
