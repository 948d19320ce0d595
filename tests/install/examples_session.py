"""Inside the QGIS desktop: runs each example model, then clicks and prints a moved project."""

from pathlib import Path

import processing
from processing.core.ProcessingResults import resultsList
from qgis import core
from qgis.utils import iface, plugins

from tests.in_qgis import (
    PROJECT,
    REGISTRY,
    RESULTS,
    click,
    picture,
    printed,
    run_steps,
    wait_for,
    zoom_to,
)

DESKTOP = plugins["flood_xai"].desktop
FEATURES = {
    "Road forecast": "driver = 'tide'",
    "Flooded roads": "driver = 'tide'",
    "Catchments": "dominant = 'snowmelt'",
    "Explained floods": "mechanism = 'snowmelt'",
    "Peaks": "predicted_peak > 0",
    "Frequency curves": "discharge > 0",
    "Ungauged curves": "discharge > 0",
    "Onset forecast": "not started",
}


def sample_project():
    DESKTOP.sample.open()
    wait_for(PROJECT.fileName)
    picture(iface.mainWindow(), "sample")
    return True


def run_model(model, title):
    """Only the outputs are set, so that they can be moved."""
    files = {}
    for output in model.destinationParameterDefinitions():
        file = RESULTS / "first" / title / f"{output.name()}.{output.defaultFileExtension()}"
        is_layer = file.suffix != ".html"
        to_load = core.QgsProcessingOutputLayerDefinition(str(file), PROJECT)
        files[output.name()] = to_load if is_layer else str(file)
    dialog, before, outcomes = processing.createAlgorithmDialog(model.id()), PROJECT.count(), []
    dialog.setParameters(files)
    dialog.algorithmFinished.connect(lambda worked, results: outcomes.append(worked))
    picture(dialog, title)
    dialog.runButton().click()
    wait_for(dialog.runButton().isEnabled, seconds=900)
    picture(dialog, f"{title} log")
    dialog.close()
    report = next(Path(file) for file in files.values() if isinstance(file, str)).relative_to(
        RESULTS / "first"
    )
    return {
        "worked": any(outcomes),
        "layers": PROJECT.count() - before,
        "report": str(RESULTS / "moved" / report),
    }


def models():
    listed = REGISTRY.providerById("floodxai").algorithms()
    titled = {a.name().partition(":")[0]: a for a in listed if a.group() == "Example models"}
    return {title: run_model(model, title) for title, model in titled.items()}


def reports():
    return [result.name for result in resultsList.getResults()]


def moved_project():
    PROJECT.write(str(RESULTS / "first/project.qgz"))
    PROJECT.clear()
    iface.messageBar().clearWidgets()
    return PROJECT.read(str((RESULTS / "first").rename(RESULTS / "moved") / "project.qgz"))


def alone(name):
    layer = PROJECT.mapLayersByName(name)[0]
    for node in PROJECT.layerTreeRoot().findLayers():
        node.setItemVisibilityChecked(False)
    PROJECT.layerTreeRoot().findLayer(layer).setItemVisibilityCheckedParentRecursive(True)
    iface.setActiveLayer(layer)
    zoom_to(layer)
    return layer


def cell():
    point = core.QgsPointXY(502_745, 109_015)
    score = alone("Susceptibility").dataProvider().sample(point, 1)[0]
    return click(DESKTOP, point) | {"score": score}


def features():
    seen = {}
    for name, expression in FEATURES.items():
        shape = next(alone(name).getFeatures(expression)).geometry()
        is_line = shape.type() == core.Qgis.GeometryType.Line
        point = shape.interpolate(shape.length() / 2) if is_line else shape.pointOnSurface()
        seen[name] = click(DESKTOP, point.asPoint())
        picture(iface.mainWindow(), name)
        seen[name] |= {
            "days": len(DESKTOP.panel.days.columns),
            "page": printed(DESKTOP, f"{name} page"),
        }
    return seen


def nowhere():
    return click(DESKTOP, core.QgsPointXY(0, 0))


run_steps(sample_project, models, reports, moved_project, cell, features, nowhere)
