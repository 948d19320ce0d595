"""The algorithm that runs a tool of the manifest in the backend."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
    QgsRasterLayer,
)

from . import labels, loading, settings
from .arguments import Arguments
from .base import DeclaredAlgorithm
from .child import JOB_ARGUMENTS, run_job
from .interpreter import backend_python, backend_variables, child_environment, own_installation
from .loading import Dem
from .translation import tr


class ToolAlgorithm(DeclaredAlgorithm):
    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        super().initAlgorithm(configuration)
        self.addOutput(QgsProcessingOutputString("FINDING", tr("Finding")))
        for name, label in self.tool["results"].items():
            self.addOutput(QgsProcessingOutputNumber(name.upper(), tr(label)))

    def work(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
        folder: Path,
    ) -> dict[str, Any]:
        places: dict[str, str] = {}

        def show(event: dict[str, Any]) -> None:
            if event["type"] == "progress":
                feedback.setProgress(event["percent"])
            elif event["type"] == "warning":
                feedback.pushWarning(labels.in_dialog_words(event["text"], self.tool))
            elif event["type"] == "message":
                feedback.pushInfo(event["text"])
            elif event["type"] == "places":
                places[event["label"]] = event["path"]

        command, declared = [backend_python(), *JOB_ARGUMENTS], self.tool["parameters"]
        arguments = Arguments(self, parameters, context, folder).of(declared)
        job = {"tool": self.tool["name"], "arguments": settings.with_defaults(arguments, declared)}
        variables = child_environment(folder) | backend_variables(command[0])
        with own_installation().in_use():
            values = run_job(command, job, variables, folder, show, feedback.isCanceled)
        feedback.pushInfo(values["finding"])
        written = [p for p in declared if p["output"] and p["name"] in values]
        dems = self._dems(parameters, context) if "dem" in arguments else []
        values["layers"] = values.get("layers", {}) | places
        loading.prepare(context, self.tool, values, dems)
        names = ["finding", *self.tool["results"], *(p["name"] for p in written)]
        return {name.upper(): values[name] for name in names if name in values}

    def _dems(self, parameters: dict[str, Any], context: QgsProcessingContext) -> list[Dem]:
        tiles = self.parameterAsLayerList(parameters, "DEM", context)
        rasters = (tile for tile in tiles if isinstance(tile, QgsRasterLayer))
        return [Dem(tile.source(), tile.providerType(), tile.crs()) for tile in rasters]
