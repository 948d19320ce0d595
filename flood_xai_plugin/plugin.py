"""The object that QGIS loads and unloads."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsApplication

from ..processing_provider.provider import FloodXAIProvider


class FloodXAIPlugin:
    def __init__(self, iface: Any) -> None:
        self._iface = iface
        self._provider: FloodXAIProvider | None = None
        self.desktop: Any = None

    def initProcessing(self) -> None:
        if self._provider is None:
            self._provider = FloodXAIProvider()
            QgsApplication.processingRegistry().addProvider(self._provider)
            self._provider.add_models()

    def initGui(self) -> None:
        # Imported here, so that qgis_process loads no interface code.
        from .desktop import Desktop

        self.initProcessing()
        self.desktop = Desktop(self._iface)

    def unload(self) -> None:
        if self.desktop is not None:
            self.desktop.remove()
            self.desktop = None
        if self._provider is not None:
            QgsApplication.processingRegistry().removeProvider(self._provider)
            self._provider = None
