"""Marks the needed inputs in a tool's dialog."""

from typing import Any

from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QApplication, QLabel

from ..processing_provider.labels import is_needed, label_of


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

    QTimer.singleShot(0, mark)
