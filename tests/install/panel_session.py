"""Inside the QGIS desktop: opens the sample, then clicks each kind of result in a moved project."""

import os
import shutil
from pathlib import Path

from qgis import core
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QDockWidget
from qgis.utils import iface, plugins

from tests.in_qgis import PROJECT, REGISTRY, RESULTS, picture, run_steps, wait_for

DESKTOP = plugins["flood_xai"].desktop
LAYERS = {
    "Contributions": "contributions.tif",
    "Susceptibility": "susceptibility.tif",
    "Flooded roads": "roads.gpkg",
    "Catchments": "catchments.gpkg",
    "Peaks": "peaks.gpkg",
    "Onset forecast": "onset.gpkg",
}


def show(layer):
    canvas = iface.mapCanvas()
    PROJECT.setCrs(layer.crs())
    canvas.setExtent(layer.extent().buffered(0.05 * layer.extent().width()))
    canvas.refresh()
    wait_for(lambda: canvas.layers() and not canvas.isDrawing())
    canvas.redrawAllLayers()
    canvas.waitWhileRendering()


def sample_project():
    DESKTOP.sample.open()
    wait_for(PROJECT.fileName)
    canvas, (dem,) = iface.mapCanvas(), PROJECT.mapLayersByName("susceptibility/dem")
    picture(iface.mainWindow(), "sample")
    assert dem.extent().width() <= canvas.extent().width() < 3 * dem.extent().width()
    show(dem)
    picture(iface.mainWindow(), "sample")
    models = [
        a for a in REGISTRY.providerById("floodxai").algorithms() if a.group() == "Example models"
    ]
    inputs = [
        p
        for model in models
        for p in model.parameterDefinitions()
        if p.type() in ("raster", "vector")
    ]
    return {
        p.defaultValue(): [layer.isValid() for layer in PROJECT.mapLayersByName(p.defaultValue())]
        for p in inputs
    }


def moved_project():
    first = Path(shutil.copytree(os.environ["MADE"], RESULTS / "first"))
    PROJECT.clear()
    for name, file in LAYERS.items():
        kind = core.QgsRasterLayer if file.endswith(".tif") else core.QgsVectorLayer
        PROJECT.addMapLayer(kind(str(first / file), name))
    PROJECT.write(str(first / "project.qgz"))
    PROJECT.clear()
    iface.messageBar().clearWidgets()
    iface.mainWindow().findChild(QDockWidget, "Browser").hide()
    return PROJECT.read(str(first.rename(RESULTS / "moved") / "project.qgz"))


def click(name, where, title=None):
    (layer,) = PROJECT.mapLayersByName(name)
    for node in PROJECT.layerTreeRoot().findLayers():
        node.setItemVisibilityChecked(node.layer() is layer)
        node.setExpanded(node.layer() is layer)
    iface.setActiveLayer(layer)
    DESKTOP.explain_action.trigger()
    show(layer)
    DESKTOP.map_tool.canvasClicked.emit(where(layer), Qt.MouseButton.LeftButton)
    panel = DESKTOP.panel
    in_background = panel.task is not None
    wait_for(lambda: panel.task is None)
    show(layer)
    picture(iface.mainWindow(), title or name)
    return {
        "in background": in_background,
        "summary": panel.summary.text(),
        "bars": [list(row) for row in panel.bars.rows],
        "choices": panel.choice.count(),
        "days": len(panel.days.columns),
    }


def on_feature(expression):
    return lambda layer: next(layer.getFeatures(expression)).geometry().pointOnSurface().asPoint()


def cell():
    point = core.QgsPointXY(502_745, 109_015)
    score = PROJECT.mapLayersByName("Susceptibility")[0].dataProvider().sample(point, 1)[0]
    return click("Susceptibility", lambda layer: point) | {"score": score}


def segment():
    def midway(layer):
        line = next(layer.getFeatures("driver = 'tide'")).geometry()
        return line.interpolate(line.length() / 2).asPoint()

    return click("Flooded roads", midway)


def catchment():
    return click("Catchments", on_feature("dominant = 'snowmelt'"))


def basin():
    return click("Peaks", on_feature("predicted_peak > 0"))


def gauge():
    return click("Onset forecast", on_feature("not started"))


def nowhere():
    return click("Peaks", lambda layer: core.QgsPointXY(0, 0), "nowhere")


run_steps(sample_project, moved_project, cell, segment, catchment, basin, gauge, nowhere)
