"""The plugin's menu, toolbar button, settings page and panel."""

from collections.abc import Callable
from typing import Any

from qgis.gui import QgsMapToolEmitPoint, QgsVertexMarker
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QAction

from ..processing_provider.locations import ICON
from .panel import WhyPanel
from .sample_project import SampleProject
from .settings_page import PAGE_NAME, SettingsPageFactory
from .setup_prompt import SETUP_LABEL, offer_setup, open_setup

MENU = "&Flood XAI"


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

        self.explain_action = self._add("Explain a place", self._start_explaining)
        self.explain_action.setIcon(QIcon(str(ICON)))
        self.explain_action.setCheckable(True)
        self.map_tool.setAction(self.explain_action)
        iface.addToolBarIcon(self.explain_action)
        self._add("Open sample project", self.sample.open)
        self._add(SETUP_LABEL, open_setup)
        self._add("Settings…", lambda: iface.showOptionsDialog(currentPage=PAGE_NAME))
        offer_setup(iface)

    def _add(self, text: str, act: Callable[[], object]) -> QAction:
        action = QAction(text, self._iface.mainWindow())
        action.triggered.connect(lambda checked: act())
        self._iface.addPluginToMenu(MENU, action)
        self._actions.append(action)
        return action

    def _start_explaining(self) -> None:
        self._iface.mapCanvas().setMapTool(self.map_tool)
        self.panel.setUserVisible(True)

    def _explain(self, point: Any) -> None:
        self._marker.setCenter(point)
        self._marker.show()
        self.panel.explain(point)

    def remove(self) -> None:
        self._iface.mapCanvas().unsetMapTool(self.map_tool)
        self._iface.mapCanvas().scene().removeItem(self._marker)
        self._iface.removeToolBarIcon(self.explain_action)
        for action in self._actions:
            self._iface.removePluginMenu(MENU, action)
        self._iface.unregisterOptionsWidgetFactory(self._settings)
        self._iface.removeDockWidget(self.panel)
        self.panel.deleteLater()
