"""Inside a QGIS desktop that has no backend: presses each button that leads to set-up."""

import gc
import sys
from unittest.mock import patch

from qgis import core, gui
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QApplication, QPushButton
from qgis.utils import iface

from tests.in_qgis import REGISTRY, RESULTS, run_steps, wait_for


def press_set_up(within):
    (button,) = (each for each in within.findChildren(QPushButton) if "Set up" in each.text())
    button.click()


def dialog_that_opens(act):
    """Which set-up dialog comes up, and which other window blocks it."""
    seen, timer = {}, QTimer()

    def look():
        for widget in QApplication.topLevelWidgets():
            if isinstance(widget, gui.QgsProcessingAlgorithmDialogBase) and widget.isVisible():
                modal = QApplication.activeModalWidget()
                blocker = None if modal in (None, widget) else modal.objectName()
                seen.update(algorithm=widget.algorithm().id(), blocker=blocker)
                widget.close()
                if blocker:
                    modal.close()

    timer.timeout.connect(look)
    timer.start(50)
    act()
    wait_for(lambda: seen)
    return seen


def from_the_message():
    gc.collect()
    seen = dialog_that_opens(lambda: press_set_up(iface.messageBar()))
    return seen | {"messages": len(iface.messageBar().items())}


def from_the_settings():
    def press_once_shown():
        if options := QApplication.activeModalWidget():
            gc.collect()
            press_set_up(options)
        else:
            QTimer.singleShot(50, press_once_shown)

    QTimer.singleShot(50, press_once_shown)
    return dialog_that_opens(lambda: iface.showOptionsDialog(currentPage="floodxaiOptions"))


def base_pythons():
    """What set-up is asked to build on, when it last built on the user's own Python."""
    from flood_xai.processing_provider.installation import Contents
    from flood_xai.processing_provider.setup import algorithm

    installation = algorithm.own_installation()
    installation.folder.mkdir(parents=True)
    installation.switch_to(installation.unused_environment(), Contents(base_python=sys.executable))
    asked = {}
    for name, parameters in {"left alone": {}, "cleared": {"PYTHON": ""}}.items():
        with patch.object(algorithm, "set_up") as set_up:
            REGISTRY.createAlgorithmById("floodxai:setup_backend").work(
                parameters, core.QgsProcessingContext(), core.QgsProcessingFeedback(), RESULTS
            )
        asked[name] = set_up.call_args.args[1].base_python
    return asked | {"last": sys.executable}


run_steps(from_the_message, from_the_settings, base_pythons)
