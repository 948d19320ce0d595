"""For scripts that run inside the QGIS desktop. Their pictures and findings go to $RESULTS."""

import faulthandler
import json
import os
import sys
import time
import traceback
from pathlib import Path

from qgis import core
from qgis.PyQt.QtCore import QTimer
from qgis.utils import iface

RESULTS = Path(os.environ["RESULTS"])
PROJECT, REGISTRY = core.QgsProject.instance(), core.QgsApplication.processingRegistry()


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        core.QgsApplication.processEvents()
        time.sleep(0.01)


def picture(widget, name):
    widget.show()
    for _ in range(3):
        core.QgsApplication.processEvents()
    widget.grab().save(str(RESULTS / f"{name}.png"))


def run_steps(*steps):
    """Once QGIS has started, save what each step returns, or its traceback, and quit."""

    def run():
        faulthandler.enable(sys.__stderr__)
        iface.mainWindow().setGeometry(0, 0, 1500, 950)
        seen = {}
        for step in steps:
            print(f"Step {step.__name__}", file=sys.__stderr__, flush=True)
            try:
                seen[step.__name__] = step()
            except Exception:
                seen[step.__name__] = traceback.format_exc()
        (RESULTS / "seen.json").write_text(json.dumps(seen))
        os._exit(0)

    QTimer.singleShot(0, run)
