"""The plugin's menu, toolbar, settings page and panel."""

from collections.abc import Callable
from typing import Any

from qgis.core import Qgis, QgsProject, QgsReferencedRectangle
from qgis.gui import QgsMapToolEmitPoint, QgsVertexMarker
from qgis.PyQt.QtCore import Qt, QUrl
from qgis.PyQt.QtGui import QDesktopServices, QIcon
from qgis.PyQt.QtWidgets import QAction, QDockWidget

from ..processing_provider import hooks
from ..processing_provider.locations import ICON, MANUAL
from ..processing_provider.translation import tr
from . import print_layout, stacking
from .arranging import Arranger
from .dialog_marks import mark_needed
from .event_picker import EventPicker
from .panel import WhyPanel
from .sample_project import SampleProject, offer_sample_layers
from .settings_page import PAGE_NAME, SettingsPageFactory
from .setup_prompt import SETUP_LABEL, offer_setup, open_setup

MENU = "&Flood XAI"
_RESULTS_VIEWER = "ResultsViewer"


class Desktop:
    def __init__(self, iface: Any) -> None:
        self._iface = iface
        self._actions: list[QAction] = []
        self.panel = WhyPanel(iface)
        iface.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.panel)
        self.panel.hide()
        self.map_tool = QgsMapToolEmitPoint(iface.mapCanvas())
        self.map_tool.canvasClicked.connect(lambda point, button: self._explain(point))
        self._marker = QgsVertexMarker(iface.mapCanvas())
        self._marker.setPenWidth(3)
        self._marker.setIconSize(14)
        self._marker.hide()
        self.map_tool.deactivated.connect(self._marker.hide)
        self.sample = SampleProject(iface)
        self._settings = SettingsPageFactory()
        iface.registerOptionsWidgetFactory(self._settings)

        self.explain_action = self._add(tr("Explain a place"), self._start_explaining)
        self.explain_action.setIcon(QIcon(str(ICON)))
        self.explain_action.setCheckable(True)
        self.map_tool.setAction(self.explain_action)
        self.print_action = self._add(tr("Make a print layout"), self._make_layout)
        self.print_action.setIcon(QIcon(":/images/themes/default/mActionFilePrint.svg"))
        self._toolbar = iface.addToolBar("Flood XAI")
        self._toolbar.setObjectName("floodxaiToolbar")
        self._toolbar.addActions([self.explain_action, self.print_action])
        self.event_picker = EventPicker(iface, self._toolbar)
        self._add(tr("Open sample project"), self.sample.open)
        self._add(SETUP_LABEL, open_setup)
        self._add(tr("Settings…"), lambda: iface.showOptionsDialog(currentPage=PAGE_NAME))
        manual = QUrl.fromLocalFile(str(MANUAL / "README.html"))
        self._add(tr("Manual"), lambda: QDesktopServices.openUrl(manual))

        project = QgsProject.instance()
        self._links = [
            (project.cleared, self._clear),
            (project.layersRemoved, self.panel.forget),
            (project.readProject, offer_sample_layers),
        ]
        for signal, slot in self._links:
            signal.connect(slot)
        hooks.dialog_opening.append(mark_needed)
        hooks.layer_loaded.append(Arranger(iface).arrange)
        hooks.layer_loaded.append(lambda *loaded: self.event_picker.follow(iface.activeLayer()))
        offer_setup(iface)

    def _add(self, text: str, act: Callable[[], object]) -> QAction:
        action = QAction(text, self._iface.mainWindow())
        action.triggered.connect(lambda checked: act())
        self._iface.addPluginToMenu(MENU, action)
        self._actions.append(action)
        return action

    def _start_explaining(self) -> None:
        self._iface.mapCanvas().setMapTool(self.map_tool)
        window = self._iface.mainWindow()
        reports = window.findChild(QDockWidget, _RESULTS_VIEWER)
        is_crowded = (
            reports
            and reports.isVisible()
            and not (reports.isFloating() or self.panel.isFloating())
            and window.dockWidgetArea(reports) == window.dockWidgetArea(self.panel)
        )
        if is_crowded:
            # QGIS opens that viewer after each run, which would leave the panel a few lines.
            window.tabifyDockWidget(reports, self.panel)
        self.panel.setUserVisible(True)

    def _explain(self, point: Any) -> None:
        self._marker.setCenter(point)
        self._marker.show()
        self.panel.setUserVisible(True)
        self.panel.explain(point)

    def _clear(self) -> None:
        self._marker.hide()
        self.panel.clear()
        offer_sample_layers()

    def _make_layout(self) -> None:
        project, canvas = QgsProject.instance(), self._iface.mapCanvas()
        if result := stacking.top_result(project, self._iface.activeLayer()):
            view = QgsReferencedRectangle(canvas.extent(), canvas.mapSettings().destinationCrs())
            self._iface.openLayoutDesigner(print_layout.make_layout(project, result, view))
        else:
            advice = tr("Select a map that a Flood XAI tool made. A CSV table has no map to print.")
            self._iface.messageBar().pushMessage("Flood XAI", advice, Qgis.MessageLevel.Info, 10)

    def remove(self) -> None:
        hooks.dialog_opening.clear()
        hooks.layer_loaded.clear()
        for signal, slot in self._links:
            signal.disconnect(slot)
        self._iface.currentLayerChanged.disconnect(self.event_picker.follow)
        self._iface.mapCanvas().unsetMapTool(self.map_tool)
        self._iface.mapCanvas().scene().removeItem(self._marker)
        self._toolbar.deleteLater()
        for action in self._actions:
            self._iface.removePluginMenu(MENU, action)
        self._iface.unregisterOptionsWidgetFactory(self._settings)
        self._iface.removeDockWidget(self.panel)
        self.panel.deleteLater()
