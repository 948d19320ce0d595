"""The one algorithm class. Each instance is a tool of the manifest."""

import html
import tempfile
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
)
from qgis.PyQt.QtGui import QIcon

from .arguments import Arguments
from .child import BackendError, run_job
from .definitions import definition, selection_switch
from .interpreter import backend_python, child_environment
from .locations import ICON
from .styling import load_with_outputs, style_on_load


class ToolAlgorithm(QgsProcessingAlgorithm):
    def __init__(self, tool: dict[str, Any]) -> None:
        super().__init__()
        self._tool = tool

    def createInstance(self) -> "ToolAlgorithm":
        return ToolAlgorithm(self._tool)

    def name(self) -> str:
        return self._tool["id"]

    def displayName(self) -> str:
        return self._tool["label"]

    def group(self) -> str:
        return self._tool["group"]

    def groupId(self) -> str:
        return self._tool["group"].lower().replace(" ", "_")

    def tags(self) -> list[str]:
        return ["flood", *self._tool["tags"]]

    def icon(self) -> QIcon:
        return QIcon(str(ICON))

    def shortDescription(self) -> str:
        return self._tool["help"].split("\n")[0]

    def shortHelpString(self) -> str:
        main = [p for p in self._tool["parameters"] if not p["advanced"]]
        paragraphs = [html.escape(text) for text in self._tool["help"].split("\n\n")]
        paragraphs += [f"<b>{html.escape(p['label'])}</b>: {html.escape(p['help'])}" for p in main]
        return "\n".join(paragraphs)

    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        for parameter in self._tool["parameters"]:
            self.addParameter(definition(parameter))
            if parameter["kind"] == "layer":
                self.addParameter(selection_switch(parameter))
        self.addOutput(QgsProcessingOutputString("FINDING", "Finding"))
        for name, label in self._tool["results"].items():
            self.addOutput(QgsProcessingOutputNumber(name.upper(), label))

    def processAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> dict[str, Any]:
        def show(event: dict[str, Any]) -> None:
            if event["type"] == "progress":
                feedback.setProgress(event["percent"])
            elif event["type"] == "warning":
                feedback.pushWarning(event["text"])
            elif event["type"] == "message":
                feedback.pushInfo(event["text"])

        python = backend_python()
        with tempfile.TemporaryDirectory(prefix="floodxai-", ignore_cleanup_errors=True) as folder:
            arguments = Arguments(self, parameters, context, Path(folder))
            job = {"tool": self._tool["name"], "arguments": arguments.of(self._tool["parameters"])}
            try:
                values = run_job(
                    [python, "-I", "-X", "utf8", "-m", "floodxai.job"],
                    job,
                    child_environment(Path(folder)),
                    Path(folder),
                    show,
                    feedback.isCanceled,
                )
            except BackendError as error:
                raise QgsProcessingException(str(error)) from None
        feedback.pushInfo(values["finding"])
        outputs = [p for p in self._tool["parameters"] if p["output"]]
        style_on_load(context, {values[p["name"]]: p for p in outputs if p["name"] in values})
        load_with_outputs(context, values.get("layers", {}), values[outputs[0]["name"]])
        names = ["finding", *self._tool["results"], *(p["name"] for p in outputs)]
        return {name.upper(): values[name] for name in names if name in values}
