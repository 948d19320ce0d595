"""The dock that shows why a cell, a road segment, a catchment or a gauge got its result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from qgis.core import QgsApplication, QgsPointXY, QgsProject, QgsRectangle, QgsTask
from qgis.gui import QgsDockWidget
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QComboBox, QLabel, QScrollArea, QVBoxLayout, QWidget

from . import stored, wording
from .charts import ColumnChart, ContributionChart
from .stored import PREFIX, Legend, Record, number

_REACH_PIXELS = 8
_HINT = (
    "Click a susceptibility cell, a road segment, a catchment or a gauge.\n\nA susceptibility map "
    'needs the Contributions layer of "Explain susceptibility" in the project; it may be hidden.'
)
# The colours of the catchment layer.
_MECHANISMS = {
    "snowmelt": "#d55e00",
    "recent_precipitation": "#0072b2",
    "antecedent_precipitation": "#009e73",
}
_DRIVERS = {"precipitation": "#0072b2", "temperature": "#d55e00", "day_length": "#999999"}


@dataclass(frozen=True)
class Found:
    """A catchment's records are its floods, and ``daily`` their attributions by day."""

    legend: Legend
    records: list[Record]
    daily: list[Record]


class WhyPanel(QgsDockWidget):
    def __init__(self, iface: Any) -> None:
        super().__init__("Flood XAI: why here?", iface.mainWindow())
        self.setObjectName("floodxaiWhyPanel")
        self._iface = iface
        self.found: Found | None = None
        self.task: QgsTask | None = None
        self._tasks: list[QgsTask] = []
        self.choice, self.summary = QComboBox(), _label("", Qt.TextFormat.PlainText)
        self.choice.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.years, self.days, self.bars = ColumnChart(), ColumnChart(), ContributionChart()
        self._year_key = _key("Each year's flood:", _MECHANISMS)
        self._day_key = _key("What each day added:", _DRIVERS)
        body = QWidget()
        layout = QVBoxLayout(body)
        for widget in (
            self._year_key,
            self.years,
            self.choice,
            self.summary,
            self._day_key,
            self.days,
            self.bars,
        ):
            layout.addWidget(widget)
        layout.addStretch()
        scroll = QScrollArea()
        scroll.setWidgetResizable(True)
        scroll.setWidget(body)
        scroll.setMinimumWidth(54 * self.fontMetrics().averageCharWidth())
        self.setWidget(scroll)
        self.choice.currentIndexChanged.connect(self._show_record)
        self.years.picked.connect(self.choice.setCurrentIndex)
        self._show(None, _HINT)

    def explain(self, point: QgsPointXY) -> None:
        """Read in the background; a later click replaces an earlier one."""
        canvas = self._iface.mapCanvas()
        reach = 2 * _REACH_PIXELS * canvas.mapUnitsPerPixel()
        near = QgsRectangle.fromCenterAndSize(point, reach, reach)
        readers = [
            (
                legend,
                stored.reader_at(
                    layer, legend, canvas.mapSettings().mapToLayerCoordinates(layer, near)
                ),
            )
            for layer in self._layers()
            if (legend := stored.legend_of(layer))
        ]

        def finished(error: Exception | None, found: Found | None = None) -> None:
            self._tasks.remove(task)
            if task is self.task:
                self.task = None
                self._show(
                    found,
                    f"It cannot be read: {error}"
                    if error
                    else f"Nothing is explained here. {_HINT}",
                )

        flags = QgsTask.Flag.Hidden | QgsTask.Flag.CancelWithoutPrompt
        task = self.task = QgsTask.fromFunction(
            "Explaining a place",
            lambda task: _first_found(readers),
            on_finished=finished,
            flags=flags,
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

    def _show(self, found: Found | None, otherwise: str) -> None:
        self.found = None
        self.choice.clear()
        self.choice.addItems([wording.title(record) for record in (found.records if found else [])])
        self.found = found
        is_catchment = bool(found and "events" in found.legend.related)
        for widgets, visible in (
            ((self.choice, self.bars), bool(found)),
            ((self._year_key, self.years), is_catchment),
            ((self._day_key, self.days), bool(found and found.daily)),
        ):
            for widget in widgets:
                widget.setVisible(visible)
        self.summary.setText(otherwise)
        if found:
            self.choice.setCurrentIndex(_most_notable(found.records))
            self._show_record(self.choice.currentIndex())

    def _show_record(self, index: int) -> None:
        if not self.found or index < 0:
            return
        legend, records = self.found.legend, self.found.records
        self.summary.setText(wording.summary(legend, records[index]))
        self.bars.show_rows(wording.contributions(legend, records[index]))
        floods = [
            [(number(r.get("observed_peak")) or 0, _MECHANISMS.get(r.get("mechanism", ""), "grey"))]
            for r in records
        ]
        self.years.show_columns(
            floods, (str(records[0].get("year")), str(records[-1].get("year"))), index
        )
        date = str(records[index].get("date"))[:10]
        days = [day for day in self.found.daily if str(day["date"])[:10] == date]
        days.sort(key=lambda day: -int(day["days_before"]))
        parts = [
            [(number(day[PREFIX + name]) or 0, colour) for name, colour in _DRIVERS.items()]
            for day in days
        ]
        self.days.show_columns(parts, (f"{len(days)} days before", "the peak"))


def _first_found(readers: list[tuple[Legend, Callable[[], list[Record]]]]) -> Found | None:
    for legend, read in readers:
        if not (records := read()):
            continue
        if "events" not in legend.related:
            return Found(legend, records, [])
        if not (events := legend.beside("events")):
            raise FileNotFoundError(f"{legend.related['events']} is no longer beside the layer.")
        site, daily = records[0]["site"], legend.beside("daily")
        floods = stored.rows_of_site(events, site)
        return Found(legend, floods or records, stored.rows_of_site(daily, site) if daily else [])
    return None


def _most_notable(records: list[Record]) -> int:
    """The largest flood, or the likeliest."""
    names = ("observed_peak", "predicted_peak", "probability")
    sizes = [[number(record.get(name)) or 0 for name in names] for record in records]
    return sizes.index(max(sizes))


def _label(text: str, form: Qt.TextFormat) -> QLabel:
    label = QLabel(text)
    label.setTextFormat(form)
    label.setWordWrap(True)
    return label


def _key(title: str, colours: dict[str, str]) -> QLabel:
    entries = (
        f'<font color="{c}">■</font>&nbsp;{name.replace("_", "&nbsp;")}'
        for name, c in colours.items()
    )
    return _label(f"{title} {' '.join(entries)}", Qt.TextFormat.RichText)
