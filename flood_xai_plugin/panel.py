"""The dock that shows why a cell, a road segment, a catchment or a gauge got its result."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsApplication, QgsPointXY, QgsProject, QgsRectangle, QgsTask
from qgis.gui import QgsDockWidget
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QComboBox, QLabel, QScrollArea, QToolButton, QVBoxLayout, QWidget

from ..processing_provider.translation import tr
from . import events, reasons, sentences, stored, wording
from .charts import LOWERS, RAISES, ColumnChart, ContributionChart, CurveChart
from .stored import PREFIX, Found, Record, number

_REACH_PIXELS = 8
_SIZES = ("observed_peak", "predicted_peak", "probability")
_HINT = tr(
    "Click a susceptibility cell, a road segment, a catchment or a gauge.\n\nA susceptibility map "
    'needs the Contributions layer of "Explain susceptibility" in the project; it may be hidden.'
)
# The colours of the catchment layer.
_MECHANISMS = {
    "snowmelt": "#d55e00",
    "recent_precipitation": "#0072b2",
    "antecedent_precipitation": "#009e73",
}
_DRIVERS = {
    "precipitation": (tr("precipitation"), "#0072b2"),
    "temperature": (tr("temperature"), "#d55e00"),
    "day_length": (tr("day length"), "#999999"),
}
_OTHER_DRIVERS = tr("your own drivers"), "#cc79a7"


class WhyPanel(QgsDockWidget):
    def __init__(self, iface: Any) -> None:
        super().__init__(tr("Flood XAI: why here?"), iface.mainWindow())
        self.setObjectName("floodxaiWhyPanel")
        self._iface = iface
        self.found: Found | None = None
        self.task: QgsTask | None = None
        self._tasks: list[QgsTask] = []
        self.sentence, self.details, self.arithmetic = _label(), _label(), _label()
        font = self.sentence.font()
        font.setBold(True)
        self.sentence.setFont(font)
        self.choice = QComboBox()
        self.choice.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.years, self.days, self.curve = ColumnChart(), ColumnChart(), CurveChart()
        self.causes, self.factors = ContributionChart(), ContributionChart()
        mechanisms = {sentences.MECHANISMS[name]: colour for name, colour in _MECHANISMS.items()}
        self._years = _box(_key(tr("Each year's flood:"), mechanisms), self.years)
        self._day_key = _label(Qt.TextFormat.RichText)
        self._days = _box(self._day_key, self.days)
        self._cause_key, self.unfold = _label(Qt.TextFormat.RichText), QToolButton()
        self.unfold.setText(tr("Every factor, with its numbers"))
        self.unfold.setCheckable(True)
        self.unfold.setAutoRaise(True)
        self.unfold.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._factors = _box(self.arithmetic, self.factors)
        self._why = _box(self._cause_key, self.causes, self.unfold, self._factors)
        body = _box(
            self.sentence, self.details, self.choice, self.curve, self._years, self._days, self._why
        )
        body.layout().setContentsMargins(9, 9, 9, 9)
        body.layout().addStretch()
        scroll = QScrollArea()
        scroll.setWidgetResizable(True)
        scroll.setWidget(body)
        scroll.setMinimumWidth(54 * self.fontMetrics().averageCharWidth())
        self.setWidget(scroll)
        self.choice.currentIndexChanged.connect(self._show_record)
        self.years.picked.connect(self.choice.setCurrentIndex)
        self.unfold.toggled.connect(self._unfold)
        self._unfold(False)
        self.clear()

    def clear(self) -> None:
        """Forget what is shown, and what is still being read."""
        self.task = None
        self._show(None, _HINT)

    def forget(self, layer_ids: list[str]) -> None:
        if self.found and self.found.layer_id in layer_ids:
            self.clear()

    def explain(self, point: QgsPointXY) -> None:
        """Read in the background; a later click replaces an earlier one."""
        canvas = self._iface.mapCanvas()
        reach = 2 * _REACH_PIXELS * canvas.mapUnitsPerPixel()
        near = QgsRectangle.fromCenterAndSize(point, reach, reach)
        readers = [
            stored.reader_at(layer, legend, canvas.mapSettings().mapToLayerCoordinates(layer, near))
            for layer in self._layers()
            if (legend := stored.legend_of(layer))
        ]

        def finished(error: Exception | None, found: Found | None = None) -> None:
            self._tasks.remove(task)
            if task is self.task:
                self.task = None
                nothing = f"{tr('Nothing is explained here.')} {_HINT}"
                self._show(found, tr("It cannot be read: {}").format(error) if error else nothing)

        task = self.task = QgsTask.fromFunction(
            tr("Explaining a place"),
            lambda task: next(filter(None, (read() for read in readers)), None),
            on_finished=finished,
            flags=QgsTask.Flag.Hidden | QgsTask.Flag.CancelWithoutPrompt,
        )
        self._tasks.append(task)
        QgsApplication.taskManager().addTask(task)

    def _layers(self) -> list[Any]:
        """The active layer, then those on show from the top down, then the hidden ones."""
        tree, shown = QgsProject.instance().layerTreeRoot(), self._iface.mapCanvas().layers()
        active = self._iface.activeLayer()
        return sorted(
            tree.layerOrder(), key=lambda layer: (layer is not active, layer not in shown)
        )

    def _unfold(self, is_open: bool) -> None:
        self.unfold.setArrowType(Qt.ArrowType.DownArrow if is_open else Qt.ArrowType.RightArrow)
        self._factors.setVisible(is_open)

    def _show(self, found: Found | None, otherwise: str) -> None:
        self.found = None
        titles = [wording.title(record) for record in (found.records if found else [])]
        self.choice.clear()
        self.choice.addItems(titles)
        self.choice.setVisible(any(titles))
        self.found = found
        for widget in (self.sentence, self.curve, self._years, self._days, self._why):
            widget.hide()
        self.sentence.clear()
        self.details.setText(otherwise)
        self.details.show()
        if found:
            layer = QgsProject.instance().mapLayer(found.layer_id) if found.layer_id else None
            first = _most_notable(found.records, events.shown(layer) if layer else "")
            self.choice.setCurrentIndex(first)
            self._show_record(first)

    def _show_record(self, index: int) -> None:
        if not self.found or index < 0:
            return
        legend, record = self.found.legend, self.found.records[index]
        self.sentence.setText(sentences.opening(legend, record))
        self.sentence.show()
        self.details.setText(wording.details(legend, record))
        self.details.setVisible(bool(self.details.text()))
        causes = reasons.causes_of(legend, record)
        self.causes.show_rows(reasons.cause_rows(causes), numbered=wording.is_plain(legend))
        self.factors.show_rows(list(reasons.contributions(legend, record).values()))
        self.arithmetic.setText(wording.arithmetic(legend, record))
        is_date = "onset_date" in record
        up, down = (tr("later"), tr("earlier")) if is_date else (tr("raises it"), tr("lowers it"))
        self._cause_key.setText(_key_text("", {down: LOWERS, up: RAISES}))
        self._why.setVisible(bool(causes))
        if "events" in legend.related:
            self._show_years(self.found.records, index)
        if self.found.daily:
            self._show_days(self.found.daily, str(record.get("date"))[:10])
        if "return_period" in record and "discharge" in record:
            self._show_curve(self.found, record)

    def _show_years(self, floods: list[Record], index: int) -> None:
        columns = [
            [(number(r.get("observed_peak")) or 0, _MECHANISMS.get(r.get("mechanism", ""), "grey"))]
            for r in floods
        ]
        ends = str(floods[0].get("year")), str(floods[-1].get("year"))
        self.years.show_columns(columns, ends, index)
        self._years.setVisible(len(floods) > 1 and "year" in floods[0])

    def _show_days(self, daily: list[Record], date: str) -> None:
        days = [day for day in daily if str(day["date"])[:10] == date]
        days.sort(key=lambda day: -int(day["days_before"]))
        stored_names = (column for column in daily[0] if column.startswith(PREFIX))
        names = [column.removeprefix(PREFIX) for column in stored_names if column != stored.BASE]
        drivers = {name: _DRIVERS.get(name, _OTHER_DRIVERS) for name in names}
        parts = [
            [(number(day[PREFIX + name]) or 0, colour) for name, (_, colour) in drivers.items()]
            for day in days
        ]
        self._day_key.setText(_key_text(tr("What each day added:"), dict(drivers.values())))
        self.days.show_columns(parts, (tr("{} days before").format(len(days)), tr("the peak")))
        self._days.setVisible(bool(days))

    def _show_curve(self, found: Found, chosen: Record) -> None:
        own = (row for row in found.records if row.get("site") == chosen.get("site"))
        floods = _numbers(found.annual_floods, "empirical_return_period", "peak")
        self.curve.show_curve(
            _numbers(list(own), "return_period", "discharge", "low", "high"),
            floods,
            marked=number(chosen["return_period"]),
            unit=str(chosen.get("unit") or ""),
        )
        self.curve.show()


def _numbers(records: list[Record], *columns: str) -> list[tuple[float, ...]]:
    """The rows that have the first two columns, in order. A missing bound becomes the second."""
    rows = ([number(record.get(name)) for name in columns] for record in records)
    known = ((x, y, rest) for x, y, *rest in rows if x is not None and y is not None)
    return sorted((x, y, *(y if b is None else b for b in rest)) for x, y, rest in known)


def _most_notable(records: list[Record], event: str) -> int:
    """The event on the map, the design flood, or else the largest flood or the likeliest."""

    def rank(index: int) -> tuple[bool, float]:
        record = records[index]
        if design := number(record.get("design_period")):
            return False, -abs((number(record["return_period"]) or 0) - design)
        sizes = (number(record.get(name)) for name in _SIZES)
        return event in (record.get("event"), record.get("storm")), next(filter(None, sizes), 0)

    return max(range(len(records)), key=rank)


def _label(form: Qt.TextFormat = Qt.TextFormat.PlainText) -> QLabel:
    label = QLabel()
    label.setTextFormat(form)
    label.setWordWrap(True)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


def _box(*widgets: QWidget) -> QWidget:
    box = QWidget()
    layout = QVBoxLayout(box)
    layout.setContentsMargins(0, 4, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return box


def _key(title: str, colours: dict[str, str]) -> QLabel:
    label = _label(Qt.TextFormat.RichText)
    label.setText(_key_text(title, colours))
    return label


def _key_text(title: str, colours: dict[str, str]) -> str:
    entries = (
        f'<font color="{colour}">■</font>&nbsp;{name.replace(" ", "&nbsp;")}'
        for name, colour in colours.items()
    )
    return f"{title} {' '.join(entries)}"
