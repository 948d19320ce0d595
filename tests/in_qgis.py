"""For scripts that run inside the QGIS desktop. Their pictures and findings go to $RESULTS."""

import faulthandler
import json
import os
import sys
import time
import traceback
from pathlib import Path

from qgis import core
from qgis.PyQt.QtCore import QEvent, Qt, QTimer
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


def load(file, name):
    """Add a layer on top of the others."""
    kind = core.QgsRasterLayer if str(file).endswith(".tif") else core.QgsVectorLayer
    layer = PROJECT.addMapLayer(kind(str(file), name), False)
    PROJECT.layerTreeRoot().insertLayer(0, layer)
    return layer


def zoom_to(layer):
    canvas = iface.mapCanvas()
    # QGIS zooms to all layers when it first shows them, so that has to happen first.
    iface.layerTreeCanvasBridge().setCanvasLayers()
    core.QgsApplication.processEvents()
    PROJECT.setCrs(layer.crs())
    canvas.setExtent(layer.extent().buffered(0.05 * layer.extent().width() or 0.1))
    canvas.redrawAllLayers()
    drawn = []
    canvas.mapCanvasRefreshed.connect(lambda: drawn.append(True))
    wait_for(lambda: drawn)
    canvas.waitWhileRendering()


def click(desktop, point):
    """What the panel shows of a place."""
    panel = desktop.panel
    desktop.explain_action.trigger()
    desktop.map_tool.canvasClicked.emit(point, Qt.MouseButton.LeftButton)
    in_background = panel.task is not None
    wait_for(lambda: panel.task is None)
    return {
        "in background": in_background,
        "sentence": panel.sentence.text(),
        "details": panel.details.text(),
        "causes": panel.causes.rows,
        "factors": panel.factors.rows,
        "choices": panel.choice.count(),
    }


def printed(desktop, name):
    """What is on the page that the print action makes."""
    desktop.print_action.trigger()
    (designer,) = iface.openLayoutDesigners()
    layout = designer.layout()
    exporter = core.QgsLayoutExporter(layout)
    exporter.renderPageToImage(0, dpi=110).save(str(RESULTS / f"{name}.png"))
    items = [item for item in layout.items() if isinstance(item, core.QgsLayoutItem) and item.id()]
    page = layout.pageCollection().page(0).rect()
    seen = {
        "items": {i.id(): i.currentText() if hasattr(i, "currentText") else "" for i in items},
        "off the page": [i.id() for i in items if not page.contains(i.sceneBoundingRect())],
        "drawn": [layer.name() for layer in layout.itemById("map").layers()],
        "legend": [n.name() for n in layout.itemById("legend").model().rootGroup().findLayers()],
    }
    designer.close()
    core.QgsApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    return seen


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
