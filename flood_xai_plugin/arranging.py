"""Arranges the layers of a run as QGIS hands them over, one at a time and in any order."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

from qgis.core import QgsLayerTreeGroup, QgsMapLayer, QgsProject, QgsRasterLayer
from qgis.PyQt.QtGui import QPainter

from ..processing_provider.loading import Output, Run, file_of, files_to_come
from . import events, stacking
from .side_files import HATCHING, is_hatching
from .site_names import label_sites


class Arranger:
    def __init__(self, iface: Any) -> None:
        self._iface = iface
        self._groups: WeakKeyDictionary[Run, QgsLayerTreeGroup] = WeakKeyDictionary()
        self._main_layers: WeakKeyDictionary[Run, QgsMapLayer] = WeakKeyDictionary()

    def arrange(self, layer: QgsMapLayer, output: Output) -> None:
        if not (project := layer.project()):
            return
        if _says_nothing(layer, output):
            project.removeMapLayer(layer)
        elif layer.isSpatial() and project.layerTreeRoot().findLayer(layer):
            events.show_worst(layer)
            label_sites(layer)
            self._move(project, layer, output)
            if output.name == "output" and output.is_ticked:
                self._main_layers[output.run] = layer
                stacking.untick_same_points(project, layer)
        else:
            return
        # Taking a layer from its place leaves whichever is next as the active one.
        if main := self._main_layers.get(output.run) or stacking.top_result(project, None):
            self._iface.setActiveLayer(main)

    def _move(self, project: QgsProject, layer: QgsMapLayer, output: Output) -> None:
        run, old = output.run, project.layerTreeRoot().findLayer(layer)
        node, to_come = old.clone(), files_to_come()
        unplaced = {
            k for k, each in project.mapLayers().items() if file_of(each.source()) in to_come
        }
        unplaced.add(layer.id())
        node.setItemVisibilityChecked(output.is_ticked)
        node.setExpanded(output.is_ticked)
        stacking.hide_band_name(node)
        is_raster = isinstance(layer, QgsRasterLayer)
        if run.has_map and (is_raster or output.name == HATCHING):
            if run not in self._groups:
                self._groups[run] = stacking.map_group(project, run.title, run.dems, unplaced)
            self._groups[run].insertChildNode(_place_in(self._groups[run], output), node)
        else:
            if output.is_ticked and output.name == "output":
                stacking.add_hillshade(project, [] if run.has_map else run.dems, unplaced)
            stacking.insert(project, node, stacking.dimension(layer), unplaced)
        (earlier := old.parent()).removeChildNode(old)
        if stacking.is_map_group(earlier) and _has_lost_its_map(earlier, unplaced):
            earlier.parent().removeChildNode(earlier)
        if is_raster and output.is_ticked:
            stacking.lift_points(project, self._groups[run], layer)
            if run.dems:
                layer.setBlendMode(QPainter.CompositionMode.CompositionMode_Multiply)


def _place_in(group: QgsLayerTreeGroup, output: Output) -> int:
    """From the top: the hatching, what is unticked, the map, the hillshade."""
    if output.name == HATCHING:
        return 0
    if output.is_ticked:
        return len(group.children()) - len(output.run.dems)
    return sum(not isinstance(node.layer(), QgsRasterLayer) for node in group.findLayers())


def _has_lost_its_map(group: QgsLayerTreeGroup, unplaced: set[str]) -> bool:
    """A rerun into the same file leaves the earlier hillshade, and hatching that is out of date."""
    layers = (node.layer() for node in group.findLayers())
    return all(
        layer
        and layer.id() not in unplaced
        and (stacking.is_hillshade(layer) or is_hatching(layer))
        for layer in layers
    )


def _says_nothing(layer: QgsMapLayer, output: Output) -> bool:
    """Hatching of no land, or places that the project has already, as when a map is explained."""
    if output.name == HATCHING:
        return not layer.featureCount()
    if (file := file_of(layer.source())).suffix != ".geojson":
        return False
    namesakes = layer.project().mapLayersByName(layer.name())
    others = (file_of(other.source()) for other in namesakes if other is not layer)
    return any(other.is_file() and other.read_bytes() == file.read_bytes() for other in others)
