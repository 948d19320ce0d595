"""Names and styles outputs as QGIS loads them. The backend saves each style with its output."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
)

from . import hooks
from .translation import tr


class Dem(NamedTuple):
    source: str
    provider: str
    crs: QgsCoordinateReferenceSystem


@dataclass(eq=False)
class Run:
    """What the layers of one run share. It ``has_map`` if one of them is a raster on show."""

    title: str
    dems: list[Dem]
    has_map: bool = False


class Output(NamedTuple):
    """``name`` is its parameter's, or empty for a layer that was written beside the main one."""

    run: Run
    name: str
    is_ticked: bool


def prepare(
    context: QgsProcessingContext, tool: dict[str, Any], values: dict[str, Any], dems: list[Dem]
) -> None:
    """``values`` is the backend's result. Its ``layers`` load if the main output does."""
    run = Run(tr(tool["label"]), dems)
    to_load = {Path(each).resolve(): each for each in context.layersToLoadOnCompletion()}
    written = [p for p in tool["parameters"] if p["output"] and p["name"] in values]
    for p in written:
        if not (destination := to_load.get(Path(values[p["name"]]).resolve())):
            continue
        details = context.layerToLoadOnCompletionDetails(destination)
        details.name = details.name or tr(p["label"])
        # A second table is of the same places as the main one, and would cover it.
        is_second = p is not written[0] and p["kind"] == written[0]["kind"] == "table_output"
        is_covering = is_second and Path(values[written[0]["name"]]).resolve() in to_load
        output = Output(run, p["name"], is_ticked=not (p.get("unticked") or is_covering))
        run.has_map |= output.is_ticked and p["kind"] == "raster_output"
        details.setPostProcessor(_OnLoad(destination, output))
        for label, path in values["layers"].items() if p is written[0] else ():
            side = QgsProcessingContext.LayerDetails(tr(label), details.project, "")
            side.forceName = True
            context.addLayerToLoadOnCompletion(path, side)
            # Such a raster would bury the main map.
            on_load = _OnLoad(path, Output(run, "", is_ticked=not path.endswith(".tif")))
            context.layerToLoadOnCompletionDetails(path).setPostProcessor(on_load)


def file_of(source: str) -> Path:
    return Path(source.partition("|")[0])


def files_to_come() -> set[Path]:
    """QGIS adds all of a run's layers to the project before it hands over the first."""
    return {each.file for each in _waiting}


class _OnLoad(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, destination: str, output: Output) -> None:
        super().__init__()
        self.file, self._output = file_of(destination), output
        _waiting.append(self)

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        _waiting.remove(self)
        # If the run replaced a file that is in the project, QGIS still has the old one open.
        layer.reload()
        layer.loadDefaultStyle()
        layer.triggerRepaint()
        for hook in hooks.layer_loaded:
            hook(layer, self._output)


# QGIS does not keep a post-processor's Python side alive, and each output needs its own.
_waiting: list[_OnLoad] = []
