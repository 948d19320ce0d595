"""Runs inside the QGIS desktop, and writes what it saw to $RESULTS/seen.json."""

import os
import shutil
from pathlib import Path

import processing
from qgis import core, gui
from qgis.PyQt.QtCore import QModelIndex, QUrl
from qgis.PyQt.QtWidgets import QLabel
from qgis.utils import iface

from tests.in_qgis import PROJECT, REGISTRY, RESULTS, picture, run_steps, wait_for

VALLEY = Path(os.environ["VALLEY"])
_FOLDED = core.Qgis.ProcessingParameterFlag.Advanced | core.Qgis.ProcessingParameterFlag.Hidden
QUICK = {"SAMPLES": 300, "JOBS": 1, "NO_REPORT": True}


def handed_over(tool, **parameters):
    """The arguments that the backend would get."""
    from flood_xai.processing_provider.arguments import Arguments

    algorithm = REGISTRY.createAlgorithmById(f"floodxai:{tool}")
    context = core.QgsProcessingContext()
    context.setProject(PROJECT)
    folder = RESULTS / f"handed{len(list(RESULTS.iterdir()))}"
    folder.mkdir()
    return Arguments(algorithm, parameters, context, folder).of(algorithm.tool["parameters"])


def districts():
    copy = RESULTS / f"districts{len(PROJECT.mapLayers())}.gpkg"
    return PROJECT.addMapLayer(
        core.QgsVectorLayer(str(shutil.copy(VALLEY / "districts.gpkg", copy)), "zones")
    )


def vectors():
    selected, filtered, edited, assigned = (districts() for _ in range(4))
    selected.selectByIds([1, 2, 3])
    filtered.setSubsetString("name LIKE 'District 9%'")
    edited.startEditing()
    edited.deleteFeatures([1, 2])
    edited.changeAttributeValue(3, edited.fields().indexOf("name"), "Renamed")
    assigned.setCrs(core.QgsCoordinateReferenceSystem("EPSG:32632"))
    sources = {
        "selected": core.QgsProcessingFeatureSourceDefinition(selected.id(), True),
        "filtered": filtered,
        "edited": edited,
        "assigned": assigned,
        "memory": filtered.materialize(core.QgsFeatureRequest().setLimit(4)),
    }
    seen = {
        name: handed_over("susceptibility_hotspots", ZONES=s)["zones"]
        for name, s in sources.items()
    }
    seen["inventory"] = handed_over("map_susceptibility", INVENTORY=edited.id())["inventory"]
    selected.selectByIds([1, 2, 3])
    seen["selected inventory"] = handed_over(
        "map_susceptibility", INVENTORY=selected.id(), INVENTORY_SELECTED=True
    )["inventory"]
    return seen


def raster():
    layer = core.QgsRasterLayer(str(VALLEY / "soil.tif"), "Soil")
    (untouched,) = handed_over("terrain_factors", DEM=layer)["dem"]
    layer.setCrs(core.QgsCoordinateReferenceSystem("EPSG:32632"))
    layer.dataProvider().setUserNoDataValue(1, [core.QgsRasterRange(2, 2)])
    (assigned,) = handed_over("terrain_factors", DEM=layer)["dem"]
    return {"untouched": untouched, "assigned": assigned}


def table():
    (file := RESULTS / "titled.csv").write_text("A title\nsite;x\n01013500;1,5\n")
    return handed_over(
        "compare_learners",
        TABLE=str(file),
        X_COLUMN="x",
        EPOCHS=None,
        FACTORS="a, b",
        LEARNERS=[""],
        DEM="",
    )


def environment():
    from flood_xai.processing_provider.environment import without_qgis

    given = dict.fromkeys(["PYTHONHOME", "PROJ_LIB", "GDAL_DATA", "QT_PLUGIN_PATH"], "/qgis")
    given |= dict.fromkeys(["HTTPS_PROXY", "SSL_CERT_FILE", "CUDA_VISIBLE_DEVICES"], "kept")
    return without_qgis(given | {"PATH": "/qgis/bin:/usr/bin"}, [Path("/qgis"), Path("/usr")])


def styled():
    for layer in PROJECT.mapLayers().values():
        layer.rollBack()
    PROJECT.removeAllMapLayers()
    inputs = {"DEM": str(VALLEY / "dem.tif"), "INVENTORY": str(VALLEY / "floods.gpkg"), **QUICK}
    outputs = dict.fromkeys(["OUTPUT", "CLASSES_OUTPUT"], "TEMPORARY_OUTPUT")
    made = processing.runAndLoadResults(
        "floodxai:map_susceptibility", {**inputs, **outputs, "TYPE_COLUMN": "type"}
    )
    zones = {
        "ZONES": str(VALLEY / "districts.gpkg"),
        "OUTPUT": "TEMPORARY_OUTPUT",
        "NO_REPORT": True,
    }
    processing.runAndLoadResults(
        "floodxai:susceptibility_hotspots", {**zones, "SUSCEPTIBILITY": made["OUTPUT"]}
    )
    layers = PROJECT.mapLayers().values()
    return {layer.name(): layer.renderer().type() for layer in layers}


def chained():
    """A native algorithm feeds ours, which feeds another of ours, which feeds a native one."""
    source = core.QgsProcessingModelChildParameterSource
    steps = {
        "native:fixgeometries": {"INPUT": str(VALLEY / "floods.gpkg")},
        "floodxai:terrain_factors": {"DEM": str(VALLEY / "dem.tif"), "FACTORS": ["hand", "slope"]},
        "floodxai:map_susceptibility": {
            "INVENTORY": (0, "OUTPUT"),
            "FACTOR_STACK": (1, "OUTPUT"),
            **QUICK,
        },
        "floodxai:apply_susceptibility": {
            "TRAINED_MODEL": (2, "MODEL_OUTPUT"),
            "FACTOR_STACK": (1, "OUTPUT"),
            "NO_REPORT": True,
        },
        "native:rasterlayerstatistics": {"INPUT": (3, "OUTPUT"), "BAND": 1},
    }
    model = core.QgsProcessingModelAlgorithm("chain", "tests")
    for number, (name, inputs) in enumerate(steps.items()):
        child = core.QgsProcessingModelChildAlgorithm(name)
        child.setChildId(str(number))
        for key, value in inputs.items():
            is_link = isinstance(value, tuple)
            given = (
                source.fromChildOutput(str(value[0]), value[1])
                if is_link
                else source.fromStaticValue(value)
            )
            child.addParameterSources(key, [given])
        model.addChildAlgorithm(child)
    return processing.run(model, {})["CHILD_RESULTS"]["4"]["MAX"]


def dialogs():
    opened = {}
    iface.setActiveLayer(PROJECT.addMapLayer(core.QgsRasterLayer(str(VALLEY / "dem.tif"), "A DEM")))
    for algorithm in REGISTRY.providerById("floodxai").algorithms():
        dialog = processing.createAlgorithmDialog(algorithm.id())
        dialog.resize(1100, 850)
        picture(dialog, algorithm.name().split(":")[0])
        labels = [label.text() for label in dialog.findChildren(QLabel) if label.isVisible()]
        opened[algorithm.name()] = {
            "labels": labels,
            "help": QUrl(algorithm.helpUrl()).toLocalFile(),
        }
        dialog.close()
    return opened


def toolbox():
    """The tools of each group, as the toolbox sorts them."""
    model = gui.QgsProcessingToolboxProxyModel()
    model.sort(0)

    def children(index):
        return [model.index(row, 0, index) for row in range(model.rowCount(index))]

    (ours,) = (index for index in children(QModelIndex()) if index.data() == "Flood XAI")
    return {group.data(): [tool.data() for tool in children(group)] for group in children(ours)}


def run_in_dialog(name, cancel):
    """Press Run, and perhaps Cancel once the backend is at work."""
    folder = RESULTS / name
    folder.mkdir()
    inputs = {"DEM": str(VALLEY / "dem.tif"), "INVENTORY": str(VALLEY / "floods.gpkg"), **QUICK}
    dialog = processing.createAlgorithmDialog(
        "floodxai:map_susceptibility", inputs | {"OUTPUT": str(folder / "map.tif")}
    )
    outcomes = []
    dialog.algorithmFinished.connect(lambda worked, results: outcomes.append(worked))
    dialog.show()
    dialog.runButton().click()
    if cancel:
        wait_for(lambda: any(folder.iterdir()) or outcomes)
        dialog.cancelButton().click()
    # QGIS sends no signal for a cancelled run that had layers to load.
    wait_for(dialog.runButton().isEnabled)
    picture(dialog, name)
    dialog.close()
    # QGIS keeps a loaded raster's statistics in such a file.
    files = [path.name for path in folder.iterdir() if not path.name.endswith(".aux.xml")]
    return {"worked": any(outcomes), "files": sorted(files)}


def ran():
    return run_in_dialog("ran", cancel=False)


def cancelled():
    return run_in_dialog("cancelled", cancel=True)


def batch():
    from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog

    (folder := RESULTS / "batch").mkdir()
    dialog = BatchAlgorithmDialog(REGISTRY.createAlgorithmById("floodxai:map_susceptibility"))
    panel, context = dialog.mainWidget(), dialog.processingContext()
    panel.addRow()
    for row, learner in enumerate(["catboost", "svm"]):
        inputs = {"DEM": VALLEY / "dem.tif", "INVENTORY": VALLEY / "floods.gpkg"}
        values = {name: str(path) for name, path in inputs.items()} | QUICK | {"LEARNER": learner}
        for wrapper in filter(None, panel.wrappers[row]):
            if (name := wrapper.parameterDefinition().name()) in values:
                wrapper.setParameterValue(values[name], context)
        cell = panel.tblParameters.cellWidget(row + 1, panel.parameter_to_column["OUTPUT"])
        cell.setValue(str(folder / f"{learner}.tif"))
    dialog.show()
    dialog.runButton().click()
    wait_for(dialog.runButton().isEnabled)
    picture(dialog, "batch")
    dialog.close()
    return sorted(path.name for path in folder.glob("*.tif"))


def settings():
    from flood_xai.flood_xai_plugin.settings_page import SettingsPage
    from flood_xai.processing_provider.settings import with_defaults

    page = SettingsPage()
    page.jobs.setValue(1)
    page.device.setCurrentText("cpu")
    page.scheduler.setText("tcp://127.0.0.1:8786")
    page.apply()
    picture(page, "settings")
    declared = REGISTRY.createAlgorithmById("floodxai:map_susceptibility").tool["parameters"]
    filled = [
        with_defaults(given, declared)
        for given in ({"device": "auto"}, {"jobs": 4, "device": "mps"})
    ]
    core.QgsSettings().remove("floodxai")
    return filled


def examples():
    listed = REGISTRY.providerById("floodxai").algorithms()
    models = [each for each in listed if each.group() == "Example models"]
    return {
        model.name(): {
            "runs": model.canExecute()[0],
            "outputs": len(model.outputDefinitions()),
            "inputs": [
                str(model.parameterDefinition(name).defaultValueForGui())
                for name in model.parameterComponents()
            ],
            "in front": sum(
                not (p.isDestination() or p.flags() & _FOLDED) for p in model.parameterDefinitions()
            ),
            "tools": [step.algorithmId() for step in model.childAlgorithms().values()],
        }
        for model in models
    }


run_steps(
    vectors,
    raster,
    table,
    environment,
    chained,
    styled,
    dialogs,
    toolbox,
    ran,
    cancelled,
    batch,
    settings,
    examples,
)
