"""Builds, paints and clicks the plugin's widgets under PyQt6, and prints what it saw."""

import importlib
import json
import sys
from pathlib import Path
from unittest.mock import MagicMock

import stand_in_qgis
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QMainWindow

stand_in_qgis.install(qt="PyQt6")
core = sys.modules["qgis.core"]
core.QgsApplication.qgisSettingsDirPath.return_value = "profile"
core.QgsSettings().value.return_value = ""
desktop, settings_page, stored, charts = (
    importlib.import_module(f"flood_xai.flood_xai_plugin.{name}")
    for name in ("desktop", "settings_page", "stored", "charts")
)
importlib.import_module("flood_xai.processing_provider.setup.network")

application, window = QApplication([]), QMainWindow()
why = desktop.Desktop(MagicMock(**{"mainWindow.return_value": window})).panel
features = [{"name": "rain", "label": "Rain", "unit": "mm"}]
legend = stored.Legend(Path("x.why.json"), "peak", "value", features, {"events": "events.csv"})
floods = [
    {"year": year, "observed_peak": peak, "mechanism": "snowmelt", "why_base": 1, "why_rain": peak}
    for year, peak in ((2001, 2.0), (2002, 5.0))
]
why._show(stored.Found(legend, floods), "")
window.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, why)
window.show()
why.show()
application.processEvents()
largest = why.choice.currentText()
QTest.mouseClick(why.years, Qt.MouseButton.LeftButton, pos=QPoint(2, 10))
bars = why.causes.grab().toImage()
colours = {bars.pixelColor(bars.width() // 2 + 9, y).name() for y in range(bars.height())}

chart, pictures = charts.ContributionChart(), []
chart.resize(220, 60)
for reach in ("3 km", "10 km"):
    label = f"Mean ground above the main rivers within {reach}"
    chart.show_rows([charts.Contribution(label, "1 m", 1)])
    pictures.append(chart.grab().toImage())

curve = charts.CurveChart()
curve.show_curve([(2, 10, 8, 12), (100, 30, 20, 45)], [(1.1, 5)], marked=100, unit="m³/s")
line = curve.grab().toImage()
has_curve = any(
    line.pixelColor(line.width() // 2, y).name() == charts.RAISES for y in range(line.height())
)

page = settings_page.SettingsPage()
page.jobs.setValue(3)
page.apply()
saved = dict(call.args for call in core.QgsSettings().setValue.call_args_list)
seen = {"largest": largest, "clicked": why.choice.currentText(), "jobs": saved["floodxai/jobs"]}
seen["long labels differ"] = pictures[0] != pictures[1]
print(json.dumps(seen | {"painted": charts.RAISES in colours and has_curve}))
