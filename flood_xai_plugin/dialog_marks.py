"""Marks the needed inputs in a tool's dialog, and says where its report goes."""

from typing import Any

from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QApplication, QLabel, QLineEdit

from ..processing_provider.labels import is_needed, label_of
from ..processing_provider.translation import tr


def mark_needed(tool: dict[str, Any]) -> None:
    """Once QGIS has built the dialog, set their labels in bold and take off its "[optional]".

    An input that another can replace has to be optional to QGIS, or no script could leave it out.
    """
    labels = [label_of(p, tool) for p in tool["parameters"] if is_needed(p)]

    def mark() -> None:
        for widget in (each for each in QApplication.allWidgets() if isinstance(each, QLabel)):
            for label in filter(widget.text().startswith, labels):
                font = widget.font()
                font.setBold(True)
                widget.setFont(font)
                widget.setText(label)
        for report in (label_of(p, tool) for p in tool["parameters"] if p["name"] == "report"):
            _correct_placeholder(report)

    QTimer.singleShot(0, mark)


def _correct_placeholder(report: str) -> None:
    """QGIS says "Skip output" of an empty field, but a report is written all the same."""
    for widget in QApplication.allWidgets():
        is_output = widget.inherits("QgsProcessingLayerOutputDestinationWidget")
        if is_output and report in widget.toolTip():
            widget.findChild(QLineEdit).setPlaceholderText(tr("[Beside the main output]"))
