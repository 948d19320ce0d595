"""The Flood XAI page of QGIS's options."""

from __future__ import annotations

from qgis.gui import QgsFileWidget, QgsOptionsPageWidget, QgsOptionsWidgetFactory
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QFormLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QSpinBox,
    QWidget,
)

from ..processing_provider import settings
from ..processing_provider.interpreter import own_installation
from ..processing_provider.locations import ICON
from ..processing_provider.translation import tr
from .setup_prompt import SETUP_LABEL, open_setup

PAGE_NAME = "floodxaiOptions"
_STATES = {"missing": tr("Not set up"), "outdated": tr("Needs an update"), "ready": tr("Ready")}


def _own_backend() -> str:
    installation = own_installation()
    extras = ", ".join(installation.current()[1].extras) or "none"
    return f"{_STATES[installation.state()]}. Extras: {extras}.\n{installation.folder}"


class SettingsPage(QgsOptionsPageWidget):
    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setObjectName(PAGE_NAME)
        self.python, self.device = QgsFileWidget(), QComboBox()
        self.jobs, self.scheduler = QSpinBox(), QLineEdit(settings.read("scheduler"))
        self.python.setFilePath(settings.read("python"))
        self.python.lineEdit().setPlaceholderText(tr("Empty: the plugin's own backend"))
        self.device.addItems(["auto", "cpu", "cuda", "mps"])
        self.device.setCurrentText(settings.read("device"))
        self.jobs.setRange(0, 4096)
        self.jobs.setSpecialValueText(tr("All cores"))
        self.jobs.setValue(int(settings.read("jobs") or 0))
        self.scheduler.setPlaceholderText(tr("Empty: this computer. For example tcp://host:8786"))
        self.work_folder = QgsFileWidget()
        self.work_folder.setStorageMode(QgsFileWidget.StorageMode.GetDirectory)
        self.work_folder.setFilePath(settings.read("work_folder"))
        self.work_folder.lineEdit().setPlaceholderText(tr("Empty: your cache folder"))
        self.state, set_up = QLabel(_own_backend()), QPushButton(SETUP_LABEL)
        self.state.setTextFormat(Qt.TextFormat.PlainText)
        self.state.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        set_up.setToolTip(tr("Saves and closes the options, and opens the set-up."))
        set_up.clicked.connect(self._leave_for_setup)
        form = QFormLayout(self)
        form.addRow(tr("The plugin's own backend"), self.state)
        form.addRow("", set_up)
        form.addRow(tr("Or a Python that has floodxai"), self.python)
        form.addRow(tr("Device for networks"), self.device)
        form.addRow(tr("Jobs"), self.jobs)
        form.addRow(tr("Dask cluster address"), self.scheduler)
        form.addRow(tr("Work folder of long runs"), self.work_folder)

    def _leave_for_setup(self) -> None:
        """The options window is modal, and would block every click on the set-up dialog."""
        self.window().accept()
        QTimer.singleShot(0, open_setup)

    def apply(self) -> None:
        settings.write("python", self.python.filePath())
        settings.write("device", self.device.currentText())
        settings.write("jobs", str(self.jobs.value() or ""))
        settings.write("scheduler", self.scheduler.text())
        settings.write("work_folder", self.work_folder.filePath())


class SettingsPageFactory(QgsOptionsWidgetFactory):
    def __init__(self) -> None:
        super().__init__("Flood XAI", QIcon(str(ICON)))

    def createWidget(self, parent: QWidget | None = None) -> SettingsPage:
        return SettingsPage(parent)
