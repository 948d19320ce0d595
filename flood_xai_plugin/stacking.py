"""Puts results where they show and hide nothing: over a hillshade, under points and lines."""

from __future__ import annotations

from collections.abc import Collection
from itertools import takewhile

from qgis.core import (
    Qgis,
    QgsBilinearRasterResampler,
    QgsHillshadeRenderer,
    QgsLayerTreeGroup,
    QgsLayerTreeLayer,
    QgsLayerTreeNode,
    QgsMapLayer,
    QgsMapLayerLegendUtils,
    QgsProcessingUtils,
    QgsProject,
    QgsRasterLayer,
    QgsRenderContext,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import Qt

from ..processing_provider.loading import Dem
from ..processing_provider.translation import tr
from .side_files import is_hatching, is_result

POINTS, LINES, AREAS = range(3)

_OWN_GROUP = "floodxai/group"
_METRES_PER_DEGREE = 111_320
# Flood plains are gentle, so their relief is exaggerated.
_EXAGGERATION = 3
# Level ground becomes nearly white, where the map then keeps the colours of its legend, and the
# deepest shadow a middle grey, on which roads can be read.
_BRIGHTNESS, _CONTRAST = 90, -22


def dimension(layer: QgsMapLayer) -> int:
    """How much a layer hides. Polygons that are only outlined count as lines."""
    if not isinstance(layer, QgsVectorLayer):
        return AREAS
    if layer.geometryType() != Qgis.GeometryType.Polygon:
        return POINTS if layer.geometryType() == Qgis.GeometryType.Point else LINES
    symbols = layer.renderer().symbols(QgsRenderContext()) if layer.renderer() else []
    fills = (p for s in symbols for p in s.symbolLayers() if p.type() == Qgis.SymbolType.Fill)
    is_clear = (
        part.layerType() == "SimpleFill"
        and (part.brushStyle() == Qt.BrushStyle.NoBrush or not part.color().alpha())
        for part in fills
    )
    return LINES if all(is_clear) else AREAS


def is_hillshade(layer: QgsMapLayer) -> bool:
    return isinstance(layer, QgsRasterLayer) and isinstance(layer.renderer(), QgsHillshadeRenderer)


def is_map_group(node: QgsLayerTreeNode) -> bool:
    return bool(node.customProperty(_OWN_GROUP))


def visible_nodes(project: QgsProject) -> list[QgsLayerTreeLayer]:
    """From the top down."""
    nodes = project.layerTreeRoot().findLayers()
    return [n for n in nodes if n.isVisible() and n.layer() and n.layer().isSpatial()]


def top_result(project: QgsProject, active: QgsMapLayer | None) -> QgsMapLayer | None:
    """The active layer if it is a result, or else the top one on show."""
    shown = (node.layer() for node in visible_nodes(project))
    results = (each for each in (active, *shown) if each and is_result(each))
    return next((each for each in results if not is_hatching(each)), None)


def insert(
    project: QgsProject, node: QgsLayerTreeNode, hides: int, ignored: Collection[str]
) -> None:
    """Put a node just above the first layer on show that hides as much. ``ignored`` holds ids."""
    others = [n for n in visible_nodes(project) if n.layerId() not in ignored]
    above = list(takewhile(lambda n: dimension(n.layer()) < hides, others))
    if len(above) == len(others):
        project.layerTreeRoot().addChildNode(node)
        return
    below = others[len(above)]
    # A result goes into a group of the user's only to stay under that group's points or lines.
    while (group := below.parent()).parent() and (
        is_map_group(group) or not any(group.findLayer(n.layerId()) for n in above)
    ):
        below = group
    _insert_above(below, node)


def map_group(
    project: QgsProject, name: str, dems: list[Dem], ignored: Collection[str]
) -> QgsLayerTreeGroup:
    """A new group with a hillshade, which also covers any earlier map."""
    group = QgsLayerTreeGroup(name)
    group.setCustomProperty(_OWN_GROUP, True)
    insert(project, group, AREAS, ignored)
    for dem in dems:
        group.addChildNode(_hillshade(project, dem))
    return group


def add_hillshade(project: QgsProject, dems: list[Dem], ignored: Collection[str]) -> None:
    """For points and lines, which need no second hillshade if one is on show."""
    shaded = {n.layer().source() for n in visible_nodes(project) if is_hillshade(n.layer())}
    for dem in dems:
        if dem.source not in shaded:
            insert(project, _hillshade(project, dem), AREAS, ignored)


def lift_points(project: QgsProject, group: QgsLayerTreeGroup, layer: QgsMapLayer) -> None:
    """Move above a map's group the point layers that the map would hide."""
    nodes = visible_nodes(project)
    position = [node.layerId() for node in nodes].index(layer.id())
    for node in nodes[position + 1 :]:
        if dimension(node.layer()) == POINTS:
            extent = QgsProcessingUtils.combineLayerExtents([node.layer()], layer.crs())
            if extent.intersects(layer.extent()):
                _insert_above(group, node.clone())
                node.parent().removeChildNode(node)


def are_same_points(one: QgsMapLayer, other: QgsMapLayer) -> bool:
    """As a tool's input and its output are, or two results for the same gauges."""
    are_points = dimension(one) == dimension(other) == POINTS
    return are_points and one.crs() == other.crs() and one.extent() == other.extent()


def untick_same_points(project: QgsProject, result: QgsMapLayer) -> None:
    """The user's assets would show around a result's smaller dots, in a colour of no class."""
    for node in visible_nodes(project):
        layer = node.layer()
        is_same = not is_result(layer) and are_same_points(layer, result)
        if is_same and layer is not result and layer.featureCount() == result.featureCount():
            node.setItemVisibilityChecked(False)


def hide_band_name(node: QgsLayerTreeLayer) -> None:
    """Leave "Band 1: ... (Gray)" out of a raster's legend."""
    layer = node.layer()
    if isinstance(layer, QgsRasterLayer) and layer.renderer():
        count = len(layer.renderer().createLegendNodes(node))
        has_name = layer.renderer().type() in ("paletted", "singlebandpseudocolor")
        QgsMapLayerLegendUtils.setLegendNodeOrder(node, list(range(has_name, count)))


def _insert_above(below: QgsLayerTreeNode, node: QgsLayerTreeNode) -> None:
    below.parent().insertChildNode(below.parent().children().index(below), node)


def _hillshade(project: QgsProject, dem: Dem) -> QgsLayerTreeLayer:
    layer = QgsRasterLayer(dem.source, tr("Hillshade"), dem.provider)
    layer.setCrs(dem.crs)
    renderer = QgsHillshadeRenderer(layer.dataProvider(), 1, 315, 45)
    renderer.setZFactor(_EXAGGERATION / (_METRES_PER_DEGREE if dem.crs.isGeographic() else 1))
    layer.setRenderer(renderer)
    layer.brightnessFilter().setBrightness(_BRIGHTNESS)
    layer.brightnessFilter().setContrast(_CONTRAST)
    layer.resampleFilter().setZoomedInResampler(QgsBilinearRasterResampler())
    node = QgsLayerTreeLayer(project.addMapLayer(layer, False))
    node.setExpanded(False)
    return node
