"""The panel's charts, painted with Qt because no plotting library may be imported in QGIS."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import count, takewhile
from typing import Any, NamedTuple

from qgis.PyQt.QtCore import QPointF, QRectF, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QPainter, QPen, QPolygonF
from qgis.PyQt.QtWidgets import QWidget

from ..processing_provider.translation import tr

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
        self._numbered = True

    def show_rows(self, rows: Sequence[Contribution], numbered: bool = True) -> None:
        self.rows, self._numbered = rows, numbered
        self.setFixedHeight(round(len(rows) * _LINES_PER_ROW * self.fontMetrics().height()))
        self.update()

    def paintEvent(self, event: Any) -> None:
        painter, metrics = QPainter(self), self.fontMetrics()
        line, width = metrics.height(), self.width()
        reach = max((abs(row.amount) for row in self.rows), default=0) or 1
        half = width / 2 - metrics.horizontalAdvance(" +0.000" if self._numbered else "")
        for index, row in enumerate(self.rows):
            text = QRectF(0, _LINES_PER_ROW * line * index, width, line)
            painter.fillRect(QRectF(0, text.top() - 3, width, 1), self.palette().mid())
            spare = max(width - metrics.horizontalAdvance(row.label + "  "), width // 2)
            value = metrics.elidedText(row.value, Qt.TextElideMode.ElideRight, spare)
            room = width - metrics.horizontalAdvance(value + "  ")
            # Long labels differ at their ends: "... within 3 km" and "... within 10 km".
            label = metrics.elidedText(row.label, Qt.TextElideMode.ElideMiddle, room)
            painter.drawText(text, _LEFT, label)
            painter.drawText(text, _RIGHT, value)
            bar = QRectF(
                width / 2, text.bottom() + 1, half * row.amount / reach, 0.7 * line
            ).normalized()
            painter.fillRect(bar, QColor(RAISES if row.amount > 0 else LOWERS))
            painter.fillRect(
                QRectF(width / 2 - 0.5, bar.top() - 1, 1, bar.height() + 2), self.palette().text()
            )
            if not self._numbered:
                continue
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


class CurveChart(QWidget):
    """Flood against return period on a logarithmic axis, with its interval and the record."""

    def __init__(self) -> None:
        super().__init__()
        self.curve: Sequence[Sequence[float]] = []
        self.floods: Sequence[Sequence[float]] = []
        self._marked: float | None = None
        self._unit = ""
        self.setFixedHeight(16 * self.fontMetrics().height())

    def show_curve(
        self,
        curve: Sequence[Sequence[float]],
        floods: Sequence[Sequence[float]],
        marked: float | None,
        unit: str,
    ) -> None:
        """``curve`` has rows of period, flood, low and high, and ``floods`` of period and peak."""
        self.curve, self.floods, self._marked, self._unit = curve, floods, marked, unit
        self.update()

    def paintEvent(self, event: Any) -> None:
        if not self.curve:
            return
        painter, metrics = QPainter(self), self.fontMetrics()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        points, line = [*self.curve, *self.floods], metrics.height()
        longest = max(2, *(row[0] for row in points))
        highest = max(max(row[1:]) for row in points) or 1
        step = next(s for s in _round_numbers(highest / 100) if s >= highest / 5)
        ticks = [step * n for n in range(math.ceil(highest / step) + 1)]
        left = max(metrics.horizontalAdvance(f"{tick:,g}") for tick in ticks) + 6
        area = QRectF(left, 2 * line, self.width() - left - line, self.height() - 4.2 * line)

        def at(period: float, flood: float) -> QPointF:
            x = area.left() + area.width() * math.log(max(period, 1)) / math.log(longest)
            return QPointF(x, area.bottom() - area.height() * flood / ticks[-1])

        key = tr("Flood in {unit}, with its 90% interval").format(unit=self._unit)
        painter.drawText(QRectF(0, 0, self.width(), line), _LEFT, key)
        for tick in ticks:
            y = at(1, tick).y()
            painter.fillRect(QRectF(area.left(), y, area.width(), 1), self.palette().mid())
            painter.drawText(QRectF(0, y - line / 2, left - 4, line), _RIGHT, f"{tick:,g}")
        free = -math.inf
        for period in takewhile(lambda period: period <= longest, _round_numbers(1)):
            width = metrics.horizontalAdvance(f"{period:g}")
            box = QRectF(at(period, 0).x() - width / 2, area.bottom() + 2, width + 1, line)
            if box.left() > free:
                painter.drawText(box, _LEFT, f"{period:g}")
                free = box.right() + 2
        title = tr("Return period in years")
        title += tr("; dots are recorded floods") if self.floods else ""
        painter.drawText(QRectF(0, self.height() - line, self.width(), line), _LEFT, title)
        self._paint_data(painter, at)

    def _paint_data(self, painter: QPainter, at: Callable[[float, float], QPointF]) -> None:
        pale = QColor(RAISES)
        pale.setAlpha(60)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(pale)
        lows, highs = ([at(row[0], row[side]) for row in self.curve] for side in (2, 3))
        painter.drawPolygon(QPolygonF(lows + highs[::-1]))
        painter.setBrush(self.palette().text())
        for period, peak in self.floods:
            painter.drawEllipse(at(period, peak), 2, 2)
        painter.setPen(QPen(QColor(RAISES), 2))
        painter.drawPolyline(QPolygonF([at(row[0], row[1]) for row in self.curve]))
        painter.setBrush(QColor(LOWERS))
        for row in self.curve:
            if row[0] == self._marked:
                painter.drawEllipse(at(row[0], row[1]), 5, 5)


def _round_numbers(start: float) -> Iterator[float]:
    """1, 2, 5, 10, 20 and so on, from the power of ten at or below ``start``."""
    for power in count(math.floor(math.log10(start))):
        yield from (digit * 10.0**power for digit in (1, 2, 5))
