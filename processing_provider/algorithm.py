"""The algorithm that runs a tool of the manifest in the backend."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
)

from . import settings
from .arguments import Arguments
from .base import DeclaredAlgorithm
from .child import JOB_ARGUMENTS, run_job
from .interpreter import backend_python, backend_variables, child_environment, own_installation
from .styling import load_with_outputs, style_on_load


class ToolAlgorithm(DeclaredAlgorithm):
    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        super().initAlgorithm(configuration)
        self.addOutput(QgsProcessingOutputString("FINDING", "Finding"))
        for name, label in self.tool["results"].items():
            self.addOutput(QgsProcessingOutputNumber(name.upper(), label))

    def work(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
        folder: Path,
    ) -> dict[str, Any]:
        def show(event: dict[str, Any]) -> None:
            if event["type"] == "progress":
                feedback.setProgress(event["percent"])
            elif event["type"] == "warning":
                feedback.pushWarning(event["text"])
            elif event["type"] == "message":
                feedback.pushInfo(event["text"])

        command, declared = [backend_python(), *JOB_ARGUMENTS], self.tool["parameters"]
        arguments = Arguments(self, parameters, context, folder).of(declared)
        job = {"tool": self.tool["name"], "arguments": settings.with_defaults(arguments, declared)}
        variables = child_environment(folder) | backend_variables(command[0])
        with own_installation().in_use():
            values = run_job(command, job, variables, folder, show, feedback.isCanceled)
        feedback.pushInfo(values["finding"])
        written = [p for p in declared if p["output"] and p["name"] in values]
        style_on_load(context, {values[p["name"]]: p for p in written})
        if "layers" in values:
            load_with_outputs(context, values["layers"], values[written[0]["name"]])
        names = ["finding", *self.tool["results"], *(p["name"] for p in written)]
        return {name.upper(): values[name] for name in names if name in values}
