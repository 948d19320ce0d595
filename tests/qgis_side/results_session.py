"""Inside the QGIS desktop: loads, clicks and prints results, as their reader would."""

import os
import zipfile
from pathlib import Path

import processing
from qgis import core
from qgis.PyQt.QtWidgets import QLineEdit
from qgis.utils import iface, plugins

from tests.in_qgis import PROJECT, RESULTS, click, load, picture, printed, run_steps, zoom_to

VALLEY, MADE = Path(os.environ["VALLEY"]), Path(os.environ["MADE"])
DESKTOP = plugins["flood_xai"].desktop
QUICK = {"JOBS": 1, "NO_REPORT": True}
TEMPORARY = "TEMPORARY_OUTPUT"


def named(name):
    return PROJECT.mapLayersByName(name)[0]


def stack():
    return [[node.name(), node.isVisible()] for node in PROJECT.layerTreeRoot().findLayers()]


def drawn(layers, extent):
    settings = core.QgsMapSettings()
    settings.setLayers(layers)
    settings.setDestinationCrs(layers[0].crs())
    settings.setOutputSize(iface.mapCanvas().size())
    settings.setExtent(extent)
    job = core.QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    return job.renderedImage()


def mapped():
    """The user's DEM lies over their points, as when it was added last."""
    floods = str(VALLEY / "floods.gpkg")
    processing.run("native:centroids", {"INPUT": floods, "OUTPUT": str(RESULTS / "points.gpkg")})
    load(RESULTS / "points.gpkg", "My floods")
    dem = load(VALLEY / "dem.tif", "My DEM")
    inputs = {"DEM": [dem], "INVENTORY": floods, "FACTORS": "hand, slope", "SAMPLES": 200, **QUICK}
    outputs = dict.fromkeys(["OUTPUT", "HATCHING_OUTPUT", "MODEL_OUTPUT"], TEMPORARY)
    made = processing.runAndLoadResults("floodxai:map_susceptibility", inputs | outputs)
    explain = {"TRAINED_MODEL": made["MODEL_OUTPUT"], "OUTPUT": TEMPORARY, **QUICK}
    processing.runAndLoadResults("floodxai:explain_susceptibility", explain)
    zoom_to(dem)
    picture(iface.mainWindow(), "mapped")
    tree = iface.layerTreeView().layerTreeModel()
    node = PROJECT.layerTreeRoot().findLayer(named("Susceptibility"))
    hatching = named("Unfamiliar land").renderer().symbols(core.QgsRenderContext())[0]
    return {
        "stack": stack(),
        "legend": [entry.data(0) for entry in tree.layerLegendNodes(node)],
        "hatching": hatching.symbolLayer(0).layerType(),
        "auc": made["AUC"],
    }


def cells():
    provider, seen = named("Susceptibility").dataProvider(), []
    for x in range(500_345, 505_900, 250):
        point = core.QgsPointXY(x, 109_015)
        seen.append([provider.sample(point, 2)[0], click(DESKTOP, point)["sentence"]])
    shown = click(DESKTOP, core.QgsPointXY(502_745, 109_015))
    is_folded = not DESKTOP.panel.factors.isVisible()
    DESKTOP.panel.unfold.click()
    picture(iface.mainWindow(), "cell")
    return {"classes": seen, "folded": [is_folded, DESKTOP.panel.factors.isVisible()], **shown}


def page():
    named("Susceptibility").setName("Map [% 1 + 1 %]")
    iface.setActiveLayer(named("My DEM"))
    return printed(DESKTOP, "page")


def exposed():
    job = {"SUSCEPTIBILITY": named("Map [% 1 + 1 %]"), "ASSETS": named("My floods")}
    processing.runAndLoadResults("floodxai:flood_exposure", job | {"OUTPUT": TEMPORARY})
    layer = named("Exposed assets")
    iface.setActiveLayer(layer)
    printed(DESKTOP, "exposed")
    tree = PROJECT.layoutManager().layoutByName(layer.name()).itemById("legend").model()
    entries = tree.layerLegendNodes(tree.rootGroup().findLayer(layer))
    dialog = processing.createAlgorithmDialog("floodxai:flood_exposure")
    picture(dialog, "exposure")
    hints = [field.placeholderText() for field in dialog.findChildren(QLineEdit)]
    dialog.close()
    return {
        "ticked": dict(stack()),
        "legend": [entry.data(0) for entry in entries],
        "classes": list(layer.uniqueValues(layer.fields().indexOf("class_name"))),
        "hints": hints,
    }


def cleared():
    before = DESKTOP.panel.found is not None
    DESKTOP.print_action.trigger()
    iface.newProject(False)
    return [before, DESKTOP.panel.found is None, DESKTOP.panel.sentence.text()]


def rerun():
    """A second run into the file of the first."""
    job = {"DEM": [str(VALLEY / "dem.tif")], "OUTPUT": str(RESULTS / "factor.tif"), "JOBS": 1}
    values = []
    for factor in ("elevation", "slope"):
        processing.runAndLoadResults("floodxai:terrain_factors", job | {"FACTORS": [factor]})
        values.append(
            iface.activeLayer().dataProvider().sample(iface.activeLayer().extent().center(), 1)[0]
        )
    return {"values": values, "stack": stack()}


def events():
    PROJECT.clear()
    inputs = {"TRAINED_MODEL": str(MADE / "roads.fxai"), "TABLE": str(MADE / "events.gpkg")}
    job = inputs | {"OUTPUT": TEMPORARY, "NO_REPORT": True}
    processing.runAndLoadResults("floodxai:attribute_roads", job)
    layer, picker = iface.activeLayer(), DESKTOP.event_picker
    zoom_to(layer)
    picture(iface.mainWindow(), "events")
    seen = {"choices": picker.count() - 1, "first": picker.currentText(), "as filtered": []}
    for index in range(1, picker.count()):
        picker.setCurrentIndex(index)
        picker.activated.emit(index)
        alone = load(layer.source(), "One event")
        alone.setSubsetString(f"event = '{picker.currentText()}'")
        seen["as filtered"].append(drawn([layer], layer.extent()) == drawn([alone], layer.extent()))
        PROJECT.removeMapLayer(alone)
        iface.setActiveLayer(layer)
    segment = next(layer.getFeatures(f"flooded = 1 AND event = '{picker.currentText()}'"))
    line = segment.geometry()
    seen |= click(DESKTOP, line.interpolate(line.length() / 2).asPoint())
    picture(iface.mainWindow(), "segment")
    seen |= {"last": picker.currentText(), "choice": DESKTOP.panel.choice.currentText()}
    return seen | {"rows": layer.featureCount(), "page": printed(DESKTOP, "events page")}


def click_first(file):
    PROJECT.clear()
    layer = load(file, file.stem)
    zoom_to(layer)
    if isinstance(layer, core.QgsRasterLayer):
        return click(DESKTOP, layer.extent().center())
    return click(DESKTOP, next(layer.getFeatures()).geometry().pointOnSurface().asPoint())


def curve():
    seen = click_first(MADE / "curves.gpkg")
    picture(iface.mainWindow(), "curve")
    chart = DESKTOP.panel.curve
    return seen | {
        "curve": chart.curve,
        "floods": len(chart.floods),
        "shown": chart.isVisible(),
        "page": printed(DESKTOP, "curve page"),
    }


def lone_gauge():
    """One gauge with a name, over the layer that it came from."""
    PROJECT.clear()
    (peaks := RESULTS / "peaks.csv").write_text(
        "site,year,peak\n" + "".join(f"A1,{2000 + n},{100 + n * n / 3}\n" for n in range(25))
    )
    gauge = core.QgsVectorLayer(
        "Point?crs=EPSG:4326&field=site:string&field=name:string", "My gauge", "memory"
    )
    feature = core.QgsFeature(gauge.fields())
    feature.setAttributes(["A1", "Ubaye"])
    feature.setGeometry(core.QgsGeometry.fromWkt("POINT (6.4 44.45)"))
    gauge.dataProvider().addFeatures([feature])
    PROJECT.addMapLayer(gauge)
    job = {"PEAKS": str(peaks), "SITES": gauge, "OUTPUT": TEMPORARY, "NO_REPORT": True}
    processing.runAndLoadResults("floodxai:flood_frequency", job)
    layer = named("Frequency curves")
    iface.setActiveLayer(layer)
    zoom_to(layer)
    context = layer.createExpressionContext()
    context.setFeature(next(layer.getFeatures()))
    label = core.QgsExpression(layer.labeling().settings().fieldName).evaluate(context)
    return printed(DESKTOP, "lone gauge") | {"label": label}


def released():
    with zipfile.ZipFile(os.environ["RELEASED"]) as archive:
        archive.extractall(RESULTS / "released")
    names = "why.tif", "roads.gpkg", "peaks.gpkg", "onset.gpkg", "catchments.gpkg"
    seen = {name: click_first(RESULTS / "released" / name) for name in names}
    DESKTOP.panel.choice.setCurrentIndex(0)
    return seen | {
        "days": len(DESKTOP.panel.days.columns),
        "page": printed(DESKTOP, "released page"),
    }


run_steps(mapped, cells, page, exposed, cleared, rerun, events, curve, lone_gauge, released)
