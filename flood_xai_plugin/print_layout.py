"""Makes a page of a result: its map, legend, scale, date, skill and caveat."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

from qgis import core
from qgis.core import Qgis, QgsMapLayer, QgsRectangle, QgsReferencedRectangle
from qgis.PyQt.QtCore import QRectF, Qt
from qgis.PyQt.QtGui import QColor, QFont

from ..processing_provider.translation import tr
from . import events, side_files, stacking
from .side_files import is_hatching
from .site_names import label_sites
from .stored import number

# A4, in millimetres.
_WIDTH, _HEIGHT, _MARGIN = 297, 210, 10
_MAP = QRectF(_MARGIN + 4, 24, 186, _HEIGHT - 24 - _MARGIN - 9)
_SIDE = QRectF(_MAP.right() + 6, _MAP.top(), _WIDTH - _MARGIN - _MAP.right() - 6, _MAP.height())
_NORTH_ARROW = ":/images/north_arrows/layout_default_north_arrow.svg"
_SMALLEST_TEXT_PT = 6
# A single gauge has no extent, and gets this much around it: more if only coasts can place it.
_AROUND_A_POINT_M, _AROUND_A_LONE_POINT_M = 2000, 400_000
_LEAST_SCALE_FOR_COASTS = 1_000_000
_LONGEST_SCALE_SEGMENT_MM = 28
_ROUND_NUMBERS = [digit * 10.0**power for power in range(-4, 8) for digit in (1, 2, 5)]
_FILE_PROVIDERS = ("gdal", "ogr", "memory", "delimitedtext")


def make_layout(
    project: core.QgsProject, result: QgsMapLayer, view: QgsReferencedRectangle
) -> core.QgsPrintLayout:
    """A layout in the project's manager. It shows ``view``, if that lies within the result."""
    about = side_files.about(result)
    title = " · ".join(filter(None, [_name(result), events.shown(result), _design_flood(result)]))
    layout = core.QgsPrintLayout(project)
    layout.initializeDefaults()
    taken = {each.name() for each in project.layoutManager().layouts()}
    names = itertools.chain([title], (f"{title} {n}" for n in itertools.count(2)))
    layout.setName(next(name for name in names if name not in taken))

    label_sites(result)
    layers = _layers_drawn(project, result)
    drawn = _map(layout, layers, result, view)
    _label(layout, "title", title, QRectF(_MAP.left(), _MARGIN, _WIDTH - 2 * _MARGIN, 11), 20, True)
    _scale_and_north(layout, drawn)
    top = _legend(layout, drawn, layers, result)
    _notes(layout, about, QRectF(_SIDE.left(), top, _SIDE.width(), _SIDE.bottom() - top))
    made = tr("Computed on {date} with Flood XAI {version}.") if about else ""
    printed = tr("Page made on [% format_date(now(), 'yyyy-MM-dd') %].")
    footer = QRectF(_MAP.left(), _HEIGHT - _MARGIN - 3, _WIDTH - 2 * _MARGIN, 5)
    made = made.format(date=about.get("date"), version=about.get("version"))
    label = _label(layout, "date", f"{project.title()}. {made}".lstrip(". "), footer, 8)
    label.setText(f"{label.text()} {printed}".strip())
    project.layoutManager().addLayout(layout)
    return layout


def _name(layer: QgsMapLayer) -> str:
    """QGIS may have named a layer after its file, which is no name to print."""
    file = side_files.file_of(layer, side_files.ABOUT)
    is_files_name = file and layer.name().split(" — ")[0] == file.name.split(".")[0]
    title = side_files.about(layer).get("title") if is_files_name else None
    return tr(str(title)) if title else layer.name()


def _design_flood(layer: QgsMapLayer) -> str:
    """The flood by which a layer of frequency curves is coloured."""
    if not isinstance(layer, core.QgsVectorLayer) or "design_period" not in layer.fields().names():
        return ""
    period = number(layer.maximumValue(layer.fields().indexOf("design_period")))
    return tr("the {}-year flood").format(f"{period:g}") if period else ""


def _layers_drawn(project: core.QgsProject, result: QgsMapLayer) -> list[QgsMapLayer]:
    """What is on show, less working layers, what would cover the result, and what is covered."""
    nodes = stacking.visible_nodes(project)
    shown = {node.layerId() for node in nodes if not side_files.is_to_hand_back(node.layer())}
    order = project.layerTreeRoot().layerOrder()
    position = order.index(result)
    finding = side_files.about(result).get("finding")
    hatchings = [x for x in order if is_hatching(x) and side_files.about(x)["finding"] == finding]

    above = [
        layer
        for layer in order[:position]
        if layer.id() in shown
        and (stacking.dimension(layer) < stacking.AREAS or layer in hatchings)
    ]
    below, is_covered = [], False
    for layer in (each for each in order[position + 1 :] if each.id() in shown):
        is_base_map = layer.providerType() not in _FILE_PROVIDERS
        if stacking.is_hillshade(layer) or is_base_map or not is_covered:
            below.append(layer)
        is_covered |= stacking.is_hillshade(layer)
    drawn = [*above, result, *below]
    return [x for x in drawn if x is result or not stacking.are_same_points(x, result)]


def _map(
    layout: core.QgsLayout, layers: list[QgsMapLayer], result: QgsMapLayer, view: Any
) -> core.QgsLayoutItemMap:
    crs = _true_to_scale(result, layout.project())

    def in_crs(extent: QgsRectangle, source: Any) -> QgsRectangle:
        return core.QgsCoordinateTransform(source, crs, layout.project()).transformBoundingBox(
            extent
        )

    extent = in_crs(result.extent(), result.crs())
    unit_m = core.QgsUnitTypes.fromUnitToUnitFactor(crs.mapUnits(), Qgis.DistanceUnit.Meters)
    # Points need room for their names, clear of the scale bar and the arrow.
    margin = 0.12 if stacking.dimension(result) == stacking.POINTS else 0.04
    has_backdrop = any(not isinstance(layer, core.QgsVectorLayer) for layer in layers)
    is_lone = len(layers) == 1 and not (extent.width() or extent.height())
    around_m = _AROUND_A_LONE_POINT_M if is_lone else _AROUND_A_POINT_M
    extent.grow(margin * max(extent.width(), extent.height()) or around_m / unit_m)
    try:
        seen = in_crs(view, view.crs())
        is_closer = seen.width() < extent.width() and seen.height() < extent.height()
        extent = seen if is_closer and not is_lone and extent.contains(seen.center()) else extent
    except core.QgsCsException:  # the view is of another part of the world
        pass
    item = _add(layout, core.QgsLayoutItemMap(layout), "map", _MAP)
    item.setCrs(crs)
    item.zoomToExtent(extent)
    digit = 10 ** math.floor(math.log10(item.scale()) - 1)
    item.setScale(math.ceil(item.scale() / digit) * digit)
    if not has_backdrop and item.scale() > _LEAST_SCALE_FOR_COASTS:
        layers = [*layers, _countries(layout.project())]
    item.setLayers(layers)
    item.setKeepLayerSet(True)
    item.setFrameEnabled(True)
    _add_coordinates(item)
    return item


def _countries(project: core.QgsProject) -> QgsMapLayer:
    """QGIS's own world map, so that gauges do not stand on blank paper."""
    source = (
        f"{core.QgsApplication.pkgDataPath()}/resources/data/world_map.gpkg|layername=countries"
    )
    if earlier := [layer for layer in project.mapLayers().values() if layer.source() == source]:
        return earlier[0]
    layer = core.QgsVectorLayer(
        source, tr("Countries"), "ogr", core.QgsVectorLayer.LayerOptions(False)
    )
    land = {"color": "#efede6", "outline_color": "#bbbbbb", "outline_width": "0.15"}
    layer.setRenderer(core.QgsSingleSymbolRenderer(core.QgsFillSymbol.createSimple(land)))
    project.addMapLayer(layer, False)
    return layer


def _true_to_scale(layer: QgsMapLayer, project: core.QgsProject) -> Any:
    """The layer's own CRS, unless a scale bar would mislead in it."""
    crs = layer.crs()
    if not crs.isGeographic() and crs.projectionAcronym() != "merc":
        return crs
    to_degrees = core.QgsCoordinateTransform(crs, _degrees(), project)
    centre = to_degrees.transform(layer.extent().center())
    definition = f"+proj=laea +lat_0={centre.y():.2f} +lon_0={centre.x():.2f} +datum=WGS84"
    return core.QgsCoordinateReferenceSystem.fromProj(definition)


def _degrees() -> Any:
    return core.QgsCoordinateReferenceSystem("EPSG:4326")


def _add_coordinates(item: core.QgsLayoutItemMap) -> None:
    """Latitudes on the left and longitudes at the foot, three or so of each."""
    side_m = _MAP.height() / 1000 * item.scale()
    step = min(30, *(n for n in _ROUND_NUMBERS if n > side_m / 111_000 / 5))
    grid, kinds = item.grid(), core.QgsLayoutItemMapGrid
    grid.setEnabled(True)
    grid.setCrs(_degrees())
    grid.setIntervalX(step)
    grid.setIntervalY(step)
    grid.setStyle(kinds.GridStyle.FrameAnnotationsOnly)
    grid.setFrameStyle(kinds.FrameStyle.InteriorTicks)
    grid.setAnnotationEnabled(True)
    grid.setAnnotationFormat(kinds.AnnotationFormat.DecimalWithSuffix)
    grid.setAnnotationPrecision(max(0, -math.floor(math.log10(step) + 1e-9)))
    grid.setAnnotationTextFormat(_text_format(7))
    sides, shown = kinds.BorderSide, kinds.DisplayMode
    grid.setAnnotationDirection(kinds.AnnotationDirection.Vertical, sides.Left)
    for side, what in (
        (sides.Left, shown.LatitudeOnly),
        (sides.Bottom, shown.LongitudeOnly),
        (sides.Right, shown.HideAll),
        (sides.Top, shown.HideAll),
    ):
        grid.setAnnotationDisplay(what, side)


def _scale_and_north(layout: core.QgsLayout, drawn: core.QgsLayoutItemMap) -> None:
    bar = core.QgsLayoutItemScaleBar(layout)
    bar.setLinkedMap(drawn)
    longest_m = _LONGEST_SCALE_SEGMENT_MM / 1000 * drawn.scale()
    segment_m = max(n for n in _ROUND_NUMBERS if n <= max(longest_m, 1))
    is_small = segment_m < 1000
    bar.setUnits(Qgis.DistanceUnit.Meters if is_small else Qgis.DistanceUnit.Kilometers)
    bar.setUnitLabel("m" if is_small else "km")
    bar.setNumberOfSegments(2)
    bar.setNumberOfSegmentsLeft(0)
    bar.setUnitsPerSegment(segment_m if is_small else segment_m / 1000)
    bar.setHeight(1.5)
    bar.setLabelBarSpace(1)
    bar.setTextFormat(_text_format(8))
    bar.setBackgroundEnabled(True)
    bar.setBackgroundColor(QColor(255, 255, 255, 210))
    _add(layout, bar, "scale", QRectF(_MAP.left() + 2, _MAP.bottom() - 11, 40, 8))
    bar.resizeToMinimumWidth()
    arrow = core.QgsLayoutItemPicture(layout)
    arrow.setPicturePath(_NORTH_ARROW)
    arrow.setLinkedMap(drawn)
    arrow.setNorthMode(core.QgsLayoutItemPicture.NorthMode.TrueNorth)
    _add(layout, arrow, "north", QRectF(_MAP.right() - 12, _MAP.top() + 3, 9, 11))


def _legend(
    layout: core.QgsLayout,
    drawn: core.QgsLayoutItemMap,
    layers: Sequence[QgsMapLayer],
    result: QgsMapLayer,
) -> float:
    """Add the legend, and say where it ends."""
    legend = core.QgsLayoutItemLegend(layout)
    legend.setLinkedMap(drawn)
    legend.setAutoUpdateModel(False)
    root = legend.model().rootGroup()
    root.clear()
    plain = core.QgsLayerTreeGroup(tr("Also shown"))
    for layer in layers:
        is_backdrop = isinstance(layer, core.QgsRasterLayer) and not side_files.is_result(layer)
        extent = core.QgsProcessingUtils.combineLayerExtents([layer], drawn.crs())
        if is_backdrop or not extent.intersects(drawn.extent()):
            continue
        is_vector = isinstance(layer, core.QgsVectorLayer)
        is_plain = (
            is_vector and layer is not result and len(layer.renderer().legendSymbolItems()) == 1
        )
        node = (plain if is_plain else root).addLayer(layer)
        node.setCustomProperty("legend/title-label", _as_text(_name(layer)))
        if is_plain:
            node.setCustomProperty("legend/title-style", "hidden")
        else:
            stacking.hide_band_name(node)
            if is_vector:
                _list_only_what_occurs(node)
            legend.model().refreshLayerLegend(node)
    if plain.children():
        plain.setCustomProperty("legend/title-style", "subgroup")
        root.addChildNode(plain)
    styles = core.QgsLegendStyle.Style
    legend.rstyle(styles.Subgroup).setTextFormat(_text_format(9, bold=True))
    legend.rstyle(styles.SymbolLabel).setTextFormat(_text_format(8))
    legend.rstyle(styles.Symbol).setMargin(core.QgsLegendStyle.Side.Top, 1)
    legend.rstyle(styles.Subgroup).setMargin(core.QgsLegendStyle.Side.Bottom, 1)
    legend.setSymbolHeight(3.2)
    legend.setSymbolWidth(6)
    legend.setBoxSpace(0)
    _add(layout, legend, "legend", _SIDE)
    context = core.QgsLayoutUtils.createRenderContextForLayout(layout, None)
    size = core.QgsLegendRenderer(legend.model(), legend.legendSettings()).minimumSize(context)
    legend.attemptResize(core.QgsLayoutSize(_SIDE.width(), size.height()))
    return _SIDE.top() + size.height() + 4


def _list_only_what_occurs(node: core.QgsLayerTreeLayer) -> None:
    """A result's categories, with those first that are drawn on top."""
    layer, renderer = node.layer(), node.layer().renderer()
    if not (
        side_files.is_result(layer) and isinstance(renderer, core.QgsCategorizedSymbolRenderer)
    ):
        return
    if (column := layer.fields().indexOf(renderer.classAttribute().strip('"'))) < 0:
        return
    values = {str(value) for value in layer.uniqueValues(column)}
    categories = list(enumerate(renderer.categories()))
    kept = [n for n, each in categories if not each.value() or str(each.value()) in values]
    order = kept[::-1] if renderer.usingSymbolLevels() else kept
    core.QgsMapLayerLegendUtils.setLegendNodeOrder(node, order)


def _notes(layout: core.QgsLayout, about: dict[str, Any], room: QRectF) -> None:
    """Finding, skill and caveat, in the largest type at which they fit under the legend."""
    caveats = [about.get("caveat"), *about.get("warnings", [])]
    unknown = tr("Not recorded with this layer. See its report.")
    unscored = tr("This tool has no score of its own. Its report says how it worked.")
    notes = [
        ("finding", tr("Finding"), str(about.get("finding", ""))),
        ("skill", tr("Skill"), str(about.get("skill") or (unscored if about else unknown))),
        (
            "caveat",
            tr("Caveat"),
            "\n".join(f"• {each}" for each in caveats if each) if about else unknown,
        ),
    ]
    notes = [note for note in notes if note[2]]
    for size in range(9, _SMALLEST_TEXT_PT - 1, -1):
        heights = [_height(layout, text, room.width(), size) for _, _, text in notes]
        heading = 0.48 * size
        if sum(heights) + len(notes) * (heading + 1) <= room.height():
            break
    else:
        # No warning may be lost off the foot of the page, so they all go to a page of their own.
        layout.pageCollection().extendByNewPage()
        top = layout.pageCollection().page(1).pos().y() + _MARGIN
        _label(layout, "overleaf", tr("See the next page for skill and caveats."), room, 9, True)
        room, size, heading = QRectF(_MAP.left(), top, _MAP.width(), _HEIGHT), 9, 4.3
        heights = [_height(layout, text, room.width(), size) for _, _, text in notes]
    top = room.top()
    for (name, title, text), height in zip(notes, heights):
        box = QRectF(room.left(), top, room.width(), heading)
        _label(layout, f"{name} heading", title, box, size, bold=True)
        _label(layout, name, text, QRectF(box.left(), box.bottom(), box.width(), height), size)
        top += heading + height + 1


def _height(layout: core.QgsLayout, text: str, width: float, size: int) -> float:
    context = core.QgsLayoutUtils.createRenderContextForLayout(layout, None, 600)
    context.setFlag(Qgis.RenderContextFlag.ApplyScalingWorkaroundForTextRendering, True)
    per_mm, style = context.scaleFactor(), _text_format(size)
    lines = [
        line
        for paragraph in text.splitlines()
        for line in core.QgsTextRenderer.wrappedText(context, paragraph, width * per_mm, style)
    ]
    mode = Qgis.TextLayoutMode.Rectangle
    return core.QgsTextRenderer.textHeight(context, style, lines, mode) / per_mm + 2


def _label(
    layout: core.QgsLayout, name: str, text: str, box: QRectF, size: int, bold: bool = False
) -> core.QgsLayoutItemLabel:
    label = core.QgsLayoutItemLabel(layout)
    label.setText(_as_text(text))
    label.setTextFormat(_text_format(size, bold))
    label.setHAlign(Qt.AlignmentFlag.AlignLeft)
    return _add(layout, label, name, box)


def _as_text(text: str) -> str:
    """A layout would run what stands between [% and %] as an expression."""
    return text.replace("[%", "[\u200b%")


def _text_format(size: int, bold: bool = False) -> core.QgsTextFormat:
    style, font = core.QgsTextFormat(), QFont()
    font.setBold(bold)
    style.setFont(font)
    style.setForcedBold(bold)
    style.setSize(size)
    return style


def _add(layout: core.QgsLayout, item: Any, name: str, box: QRectF) -> Any:
    item.setId(name)
    layout.addLayoutItem(item)
    item.attemptSetSceneRect(box)
    return item
