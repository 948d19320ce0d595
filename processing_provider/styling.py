"""Names and styles outputs as QGIS loads them. The backend saves each style with its output."""

from __future__ import annotations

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
    """``outputs`` maps each written path to its declared parameter."""
    for path, parameter in outputs.items():
        if destination := _to_be_loaded(context, path):
            _name_and_style(context, destination, parameter["label"])


def load_with_outputs(context: QgsProcessingContext, layers: dict[str, str], main: str) -> None:
    """Load the layers written beside the main output, if that is to be loaded."""
    if destination := _to_be_loaded(context, main):
        project = context.layerToLoadOnCompletionDetails(destination).project
        for label, path in layers.items():
            details = QgsProcessingContext.LayerDetails(label, project, "")
            details.forceName = True
            context.addLayerToLoadOnCompletion(path, details)
            _name_and_style(context, path, label)


def _to_be_loaded(context: QgsProcessingContext, path: str) -> str | None:
    waiting = context.layersToLoadOnCompletion()
    return next((each for each in waiting if Path(each).resolve() == Path(path).resolve()), None)


def _name_and_style(context: QgsProcessingContext, destination: str, label: str) -> None:
    details = context.layerToLoadOnCompletionDetails(destination)
    details.name = details.name or label
    _waiting.append(_SavedStyle())
    details.setPostProcessor(_waiting[-1])
