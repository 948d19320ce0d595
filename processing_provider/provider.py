"""Lists the tools from the manifest, so that the toolbox loads before the backend is installed."""

import json

from qgis.core import QgsApplication, QgsProcessingModelAlgorithm, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .algorithm import ToolAlgorithm
from .locations import ICON, MANIFEST, MODELS, manual_url
from .setup.algorithm import SetupAlgorithm


class FloodXAIProvider(QgsProcessingProvider):
    def id(self) -> str:
        return "floodxai"

    def name(self) -> str:
        return "Flood XAI"

    def icon(self) -> QIcon:
        return QIcon(str(ICON))

    def svgIconPath(self) -> str:
        return str(ICON)

    def loadAlgorithms(self) -> None:
        for tool in json.loads(MANIFEST.read_text(encoding="utf-8"))["tools"]:
            self.addAlgorithm(ToolAlgorithm(tool))
        self.addAlgorithm(SetupAlgorithm.for_this_computer())
        if QgsApplication.processingRegistry().providerById(self.id()):
            self.add_models()

    def add_models(self) -> None:
        """A model finds its steps' outputs only once this provider is registered."""
        for file in sorted(MODELS.glob("*.model3")):
            model = QgsProcessingModelAlgorithm()
            if model.fromFile(str(file)):
                # Only now is it known where the manual was installed.
                help = model.helpContent()
                model.setHelpContent(
                    help | {"HELP_URL": manual_url(help.get("MANUAL_PAGE", "desktop"))}
                )
                self.addAlgorithm(model)

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return [extension for _, extension in self.supportedOutputRasterLayerFormatAndExtensions()]

    def supportedOutputRasterLayerFormatAndExtensions(self) -> list[tuple[str, str]]:
        """QGIS 4 asks this, and no longer the method above."""
        return [("GTiff", "tif"), ("GTiff", "tiff")]

    def supportedOutputVectorLayerExtensions(self) -> list[str]:
        return ["gpkg", "csv", "parquet"]

    def supportedOutputTableExtensions(self) -> list[str]:
        return self.supportedOutputVectorLayerExtensions()

    def supportsNonFileBasedOutput(self) -> bool:
        return False
