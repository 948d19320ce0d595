"""Stands in for QGIS's classes, for the Pythons and the Qt that no QGIS here is built with."""

import importlib
import sys
from unittest.mock import MagicMock

_QT_MODULES = ("QtCore", "QtGui", "QtNetwork", "QtWidgets")


class _Anything(type):
    def __getattr__(cls, name):
        return MagicMock()


class _Classes(MagicMock):
    """A module whose Q... names can be inherited from, as mocks cannot."""

    def _get_child_mock(self, name="", **options):
        is_base = name.endswith(("Algorithm", "Provider", "Interface", "Widget", "Factory"))
        methods = {"__init__": lambda self, *words, **options: None}
        return _Anything(name, (), methods) if is_base else MagicMock()


def install(qt=""):
    """With ``qt``, such as PyQt6, Qt is real and QGIS's widgets are their Qt parents."""
    modules = {name: _Classes() for name in ("qgis", "qgis.core", "qgis.gui", "qgis.PyQt")}
    for name in _QT_MODULES:
        real = qt and importlib.import_module(f"{qt}.{name}")
        modules[f"qgis.PyQt.{name}"] = real or _Classes()
    sys.modules.update(modules)
    if not qt:
        modules["qgis.PyQt.QtCore"].QCoreApplication.translate = lambda context, text: text
    if qt:
        _add_widgets(modules["qgis.gui"], modules["qgis.PyQt.QtWidgets"])


def _add_widgets(gui, widgets):
    class FileWidget(widgets.QLineEdit):
        StorageMode = setStorageMode = MagicMock()

        def filePath(self):
            return self.text()

        def setFilePath(self, path):
            self.setText(path)

        def lineEdit(self):
            return self

    gui.QgsDockWidget, gui.QgsOptionsPageWidget = widgets.QDockWidget, widgets.QWidget
    gui.QgsFileWidget = FileWidget
    # As qgis.PyQt does in QGIS 4.
    widgets.QAction = sys.modules["qgis.PyQt.QtGui"].QAction
