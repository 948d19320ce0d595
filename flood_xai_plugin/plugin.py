"""The object that QGIS loads and unloads."""

from qgis.core import QgsApplication

from ..processing_provider.provider import FloodXAIProvider


class FloodXAIPlugin:
    def __init__(self) -> None:
        self._provider: FloodXAIProvider | None = None

    def initProcessing(self) -> None:
        if self._provider is None:
            self._provider = FloodXAIProvider()
            QgsApplication.processingRegistry().addProvider(self._provider)

    def initGui(self) -> None:
        self.initProcessing()

    def unload(self) -> None:
        if self._provider is not None:
            QgsApplication.processingRegistry().removeProvider(self._provider)
            self._provider = None
