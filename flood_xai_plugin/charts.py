"""The panel's charts, painted with Qt because no plotting library may be imported in QGIS."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from qgis.PyQt.QtCore import QRectF, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QPainter
from qgis.PyQt.QtWidgets import QWidget

RAISES, LOWERS = "#0072b2", "#e69f00"

_LINES_PER_ROW = 2.4
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class Contribution(NamedTuple):
    label: str
    value: str
    amount: float


class ContributionChart(QWidget):
    """For each feature, a line of text over a bar that runs left or right of the middle."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: Sequence[Contribution] = []

    def show_rows(self, rows: Sequence[Contribution]) -> None:
        self.rows = rows
        self.setFixedHeight(round(len(rows) * _LINES_PER_ROW * self.fontMetrics().height()))
        self.update()

    def paintEvent(self, event: Any) -> None:
        painter, metrics = QPainter(self), self.fontMetrics()
        line, width = metrics.height(), self.width()
        reach = max((abs(row.amount) for row in self.rows), default=0) or 1
        half = width / 2 - metrics.horizontalAdvance(" +0.000")
        for index, row in enumerate(self.rows):
            text = QRectF(0, _LINES_PER_ROW * line * index, width, line)
            painter.fillRect(QRectF(0, text.top() - 3, width, 1), self.palette().mid())
            room = width - metrics.horizontalAdvance(row.value + "  ")
            # Long labels differ at their ends: "... within 3 km" and "... within 10 km".
            label = metrics.elidedText(row.label, Qt.TextElideMode.ElideMiddle, room)
            painter.drawText(text, _LEFT, label)
            painter.drawText(text, _RIGHT, row.value)
            bar = QRectF(
                width / 2, text.bottom() + 1, half * row.amount / reach, 0.7 * line
            ).normalized()
            painter.fillRect(bar, QColor(RAISES if row.amount > 0 else LOWERS))
            painter.fillRect(
                QRectF(width / 2 - 0.5, bar.top() - 1, 1, bar.height() + 2), self.palette().text()
            )
            beside = QRectF(
                bar.right() + 4 if row.amount > 0 else width / 2 + 4, bar.top() - 3, width, line
            )
            painter.drawText(
                beside, _LEFT, f"{row.amount:+.3g}" if abs(row.amount) >= 0.001 else "0"
            )


class ColumnChart(QWidget):
    """Columns of stacked, signed parts, each ``(amount, colour)``. A column can be clicked."""

    picked = pyqtSignal(int)

    def __init__(self) -> None:
        super().__init__()
        self.columns: Sequence[Sequence[tuple[float, str]]] = []
        self._ends, self._marked = ("", ""), -1
        self.setFixedHeight(7 * self.fontMetrics().height())

    def show_columns(
        self,
        columns: Sequence[Sequence[tuple[float, str]]],
        ends: tuple[str, str],
        marked: int = -1,
    ) -> None:
        self.columns, self._ends, self._marked = columns, ends, marked
        self.update()

    def mousePressEvent(self, event: Any) -> None:
        if self.columns:
            self.picked.emit(event.pos().x() * len(self.columns) // self.width())

    def paintEvent(self, event: Any) -> None:
        if not self.columns:
            return
        painter, line = QPainter(self), self.fontMetrics().height()
        top = max(sum(max(amount, 0) for amount, _ in parts) for parts in self.columns)
        bottom = min(sum(min(amount, 0) for amount, _ in parts) for parts in self.columns)
        height, pitch = self.height() - line, self.width() / len(self.columns)
        per_unit = height / ((top - bottom) or 1)
        for index, parts in enumerate(self.columns):
            if index == self._marked:
                painter.fillRect(
                    QRectF(index * pitch - 1, 0, pitch + 1, height), self.palette().mid()
                )
            reached = {True: top * per_unit, False: top * per_unit}
            for amount, colour in parts:
                bar = QRectF(
                    index * pitch,
                    reached[amount > 0],
                    max(pitch - 1, pitch * 0.9),
                    -amount * per_unit,
                )
                painter.fillRect(bar.normalized(), QColor(colour))
                reached[amount > 0] -= amount * per_unit
        axis = QRectF(0, height, self.width(), line)
        painter.drawText(axis, _LEFT, self._ends[0])
        painter.drawText(axis, _RIGHT, self._ends[1])
