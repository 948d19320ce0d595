"""Names and styles outputs as QGIS loads them. The backend saves each style with its output."""

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
)


class _SavedStyle(QgsProcessingLayerPostProcessorInterface):
    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        layer.loadDefaultStyle()
        layer.triggerRepaint()
        _waiting.remove(self)


# QGIS does not keep a post-processor's Python side alive, and each output needs its own.
_waiting: list[_SavedStyle] = []


def style_on_load(context: QgsProcessingContext, outputs: dict[str, dict[str, Any]]) -> None:
    labels = {Path(path).resolve(): parameter["label"] for path, parameter in outputs.items()}
    for destination in context.layersToLoadOnCompletion():
        if label := labels.get(Path(destination).resolve()):
            details = context.layerToLoadOnCompletionDetails(destination)
            details.name = details.name or label
            _waiting.append(_SavedStyle())
            details.setPostProcessor(_waiting[-1])
