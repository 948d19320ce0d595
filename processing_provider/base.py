"""What every algorithm of the provider shares: its description, and a private working folder."""

from __future__ import annotations

import html
import shutil
import tempfile
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
)
from qgis.PyQt.QtGui import QIcon

from .definitions import definition, selection_switch
from .locations import ICON
from .process import BackendError


class DeclaredAlgorithm(QgsProcessingAlgorithm):
    """``tool`` has the form of an entry of the manifest."""

    def __init__(self, tool: dict[str, Any]) -> None:
        super().__init__()
        self.tool = tool

    def createInstance(self) -> DeclaredAlgorithm:
        return type(self)(self.tool)

    def name(self) -> str:
        return self.tool["id"]

    def displayName(self) -> str:
        return self.tool["label"]

    def group(self) -> str:
        return self.tool["group"]

    def groupId(self) -> str:
        return self.tool["group"].lower().replace(" ", "_")

    def tags(self) -> list[str]:
        return ["flood", *self.tool["tags"]]

    def icon(self) -> QIcon:
        return QIcon(str(ICON))

    def shortDescription(self) -> str:
        return self.tool["help"].split("\n")[0]

    def shortHelpString(self) -> str:
        main = [p for p in self.tool["parameters"] if not p["advanced"]]
        paragraphs = [html.escape(text) for text in self.tool["help"].split("\n\n")]
        paragraphs += [f"<b>{html.escape(p['label'])}</b>: {html.escape(p['help'])}" for p in main]
        return "\n".join(paragraphs)

    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        for parameter in self.tool["parameters"]:
            self.addParameter(definition(parameter))
            if parameter["kind"] == "layer":
                self.addParameter(selection_switch(parameter))

    def processAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> dict[str, Any]:
        folder = Path(tempfile.mkdtemp(prefix="floodxai-"))
        try:
            return self.work(parameters, context, feedback, folder)
        except (BackendError, OSError) as error:
            raise QgsProcessingException(str(error)) from None
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def work(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
        folder: Path,
    ) -> dict[str, Any]:
        raise NotImplementedError
