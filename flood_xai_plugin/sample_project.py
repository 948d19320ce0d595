"""Writes the simulated sample in the background, and opens it as a project."""

import tempfile
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProject,
    QgsRasterLayer,
    QgsReferencedRectangle,
    QgsVectorLayer,
)

from ..processing_provider.translation import tr
from .setup_prompt import offer_setup

_FIRST_WORKFLOW = "susceptibility"
_SHOWN = ("dem", "floods", "water")
_TITLE = "Flood XAI sample (simulated)"


def offer_sample_layers(*signalled: object) -> None:
    """Fill the example models' dialogs with the sample's layers, but only in the sample project."""
    is_sample = QgsProject.instance().title() == _TITLE
    provider = QgsApplication.processingRegistry().providerById("floodxai")
    for algorithm in provider.algorithms():
        for definition in algorithm.parameterDefinitions():
            if "sample" in (notes := definition.metadata()):
                definition.setGuiDefaultValueOverride(notes["sample"] if is_sample else None)


class SampleProject:
    """Layers are named workflow/file, by which the example models find them."""

    def __init__(self, iface: Any) -> None:
        self._iface = iface
        self._running: tuple[Any, ...] = ()

    def open(self) -> None:
        if self._running or offer_setup(self._iface):
            return
        # A new folder each time: the user may have saved work in an earlier one.
        samples = Path(QgsApplication.qgisSettingsDirPath(), "floodxai", "samples")
        samples.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix="simulated-", dir=samples))
        algorithm = QgsApplication.processingRegistry().algorithmById("floodxai:sample_data")
        context, feedback = QgsProcessingContext(), QgsProcessingFeedback()
        task = QgsProcessingAlgRunnerTask(algorithm, {"OUTPUT": str(folder)}, context, feedback)
        task.executed.connect(lambda worked, results: self._written(worked, folder, feedback))
        self._running = task, context, feedback
        QgsApplication.taskManager().addTask(task)
        self._tell(tr("Simulating the sample data…"))

    def _written(self, worked: bool, folder: Path, feedback: QgsProcessingFeedback) -> None:
        self._running = ()
        if not worked:
            reason = feedback.textLog().strip().rpartition("\n")[2]
            self._tell(
                tr("The sample could not be written. {}").format(reason), Qgis.MessageLevel.Warning
            )
        elif self._iface.newProject(True):
            self._load(folder)
            self._iface.messageBar().clearWidgets()
            self._tell(tr("Now run an example: Processing Toolbox > Flood XAI > Example models."))

    def _load(self, folder: Path) -> None:
        project = QgsProject.instance()
        project.setTitle(_TITLE)
        workflows = sorted(
            filter(Path.is_dir, folder.iterdir()), key=lambda w: w.name != _FIRST_WORKFLOW
        )
        for workflow in workflows:
            group = project.layerTreeRoot().addGroup(f"{workflow.name.capitalize()} (simulated)")
            for pattern in ("*.gpkg", "*.tif", "*.csv"):
                for file in sorted(workflow.glob(pattern), reverse=True):
                    kind = QgsRasterLayer if pattern == "*.tif" else QgsVectorLayer
                    layer = project.addMapLayer(
                        kind(str(file), f"{workflow.name}/{file.stem}"), False
                    )
                    node = group.addLayer(layer)
                    node.setExpanded(False)
                    node.setItemVisibilityChecked(file.stem in _SHOWN)
            group.setExpanded(workflow is workflows[0])
            group.setItemVisibilityChecked(workflow is workflows[0])
        (dem,) = project.mapLayersByName(f"{_FIRST_WORKFLOW}/dem")
        # QGIS zooms to all layers when it first shows them, so that has to happen first.
        self._iface.layerTreeCanvasBridge().setCanvasLayers()
        project.setCrs(dem.crs())
        self._iface.mapCanvas().setReferencedExtent(QgsReferencedRectangle(dem.extent(), dem.crs()))
        project.write(str(folder / "simulated.qgz"))
        offer_sample_layers()

    def _tell(self, text: str, level: Qgis.MessageLevel = Qgis.MessageLevel.Info) -> None:
        self._iface.messageBar().pushMessage("Flood XAI", text, level, 15)
