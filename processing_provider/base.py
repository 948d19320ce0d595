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

from . import hooks, labels
from .definitions import definition, selection_switch
from .locations import ICON, manual_url
from .process import BackendError
from .translation import tr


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
        """The toolbox sorts by name, so the name starts with the step."""
        name = f"{self.tool['step']}. {tr(self.tool['label'])}"
        return tr("{name} (optional)").format(name=name) if self.tool["optional"] else name

    def group(self) -> str:
        return tr(self.tool["group"])

    def groupId(self) -> str:
        return self.tool["group"].lower().replace(" ", "_")

    def tags(self) -> list[str]:
        return ["flood", *self.tool["tags"]]

    def icon(self) -> QIcon:
        return QIcon(str(ICON))

    def shortDescription(self) -> str:
        return tr(self.tool["help"].split("\n")[0])

    def helpUrl(self) -> str:
        return manual_url(self.tool["manual"])

    def shortHelpString(self) -> str:
        main = [p for p in self.tool["parameters"] if not p["advanced"]]
        paragraphs = [html.escape(tr(text)) for text in self.tool["help"].split("\n\n")]
        paragraphs += [
            f"<b>{html.escape(tr(p['label']))}</b>: {html.escape(labels.help_of(p, self.tool))}"
            for p in main
        ]
        paragraphs.insert(1, f'<a href="{self.helpUrl()}">{tr("Open the manual")}</a>')
        return "\n".join(paragraphs)

    def createCustomParametersWidget(self, parent: Any = None) -> None:
        """QGIS asks for this just before it builds its own dialog."""
        for hook in hooks.dialog_opening:
            hook(self.tool)

    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        # QGIS folds no output away, so those that are seldom wanted go last.
        for parameter in sorted(
            self.tool["parameters"], key=lambda p: p["output"] and p["advanced"]
        ):
            self.addParameter(definition(parameter, self.tool))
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
            raise QgsProcessingException(labels.in_dialog_words(str(error), self.tool)) from None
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
