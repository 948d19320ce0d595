"""Draws a layer in a report, in the very style that QGIS is given for it.

matplotlib and rasterio are imported only when a map is drawn.
"""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import shapely

from floodxai.io.styles import Categories, Ramp, Ranges
from floodxai.report.theme import INK

Style = Categories | Ranges | Ramp
Bounds = tuple[float, float, float, float]

# A report has no base map to show through a transparent class.
_GROUND = "#e4e7ea"
_POINTS_PER_MM, _LINE_MM = 2.2, 0.5
_MARGIN, _NARROWEST = 0.05, 0.6
_RAMP_STEPS = 256


class Band(NamedTuple):
    """A raster layer: values that cover an ``io.grid.Grid``, at its resolution or a coarser one."""

    grid: Any
    values: np.ndarray


def draw(
    axes: Any,
    layer: Any,
    style: Style | None,
    *,
    title: str = "",
    legend: Literal["right", "below"] | None = "right",
    legend_title: str = "",
    missing: str | None = None,
) -> None:
    """Map a GeoDataFrame or a ``Band`` true to shape, with coordinates, a scale bar and a legend.

    As in QGIS, a feature in no class is not drawn, unless ``missing`` gives it a colour. The
    legend is the figure's, so give each map a subfigure if their styles differ.
    """
    from floodxai.report.plotted import standing_for

    colours = [*_colours(style), missing or "none"]
    with standing_for(axes, partial(_mapped_values, layer, style)):
        if isinstance(layer, Band):
            _image(axes, layer, colours, _classes(layer, style))
            crs, bounds = layer.grid.crs, layer.grid.bounds
        else:
            crs, bounds = layer.crs, _features(axes, layer, style, colours)
    _frame(axes, crs, bounds)
    axes.set_title(title)
    if legend and isinstance(style, Ramp):
        _colour_bar([axes], style, legend_title)
    elif legend and style and not isinstance(style, Ramp):
        # The layout makes room for a figure's legend, but can crop one that is tied to a map.
        place = "outside right center" if legend == "right" else "outside lower center"
        axes.figure.legend(handles=_keys(style, [layer]), title=legend_title, loc=place)


def panels(figure: Any, layers: Mapping[str, Any], style: Style, legend_title: str = "") -> Any:
    """Map layers of one place side by side, under their titles and with one legend."""
    row = figure.subplots(1, len(layers), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (title, layer) in zip(row, layers.items(), strict=True):
        draw(axes, layer, style, title=title, legend=None)
        axes.label_outer()
    if isinstance(style, Ramp):
        _colour_bar(row, style, legend_title)
    else:
        keys = _keys(style, list(layers.values()))
        figure.legend(handles=keys, title=legend_title, loc="outside lower center", ncols=3)
    return row


def as_points(layer: Any) -> Any:
    """The layer with a point for each feature, since a map of many gauges hides a small basin."""
    return layer.set_geometry(layer.representative_point())


def mark(axes: Any, points: Any, names: Sequence[str] = (), **look: Any) -> None:
    """Add a GeoSeries of points to a map, with their names. ``look`` goes to ``scatter``."""
    from floodxai.report import labels

    x, y = points.x.to_numpy(), points.y.to_numpy()
    if points.crs and points.crs.is_geographic:
        x = np.where(x < axes.get_xlim()[0], x + 360, x)
    axes.scatter(x, y, zorder=4, **look)
    labels.add(axes, names, x, y)


def outline(axes: Any, polygons: Any) -> None:
    """Draw a GeoSeries of polygons, such as districts, as thin borders under a map's features."""
    from floodxai.report.plotted import standing_for

    if len(polygons):
        with standing_for(axes, pd.DataFrame):
            _lines(axes, polygons.boundary.to_numpy(), color="#b8bec4", linewidth=0.4, zorder=0.5)


def _colours(style: Style | None) -> list[Any]:
    from matplotlib.colors import LinearSegmentedColormap

    if isinstance(style, Ramp):
        blend = LinearSegmentedColormap.from_list("", style.colours, _RAMP_STEPS)
        return list(blend(np.arange(_RAMP_STEPS)))
    colours = style.colours if style else []
    return [_GROUND if colour == "transparent" else colour for colour in colours]


def _classes(layer: Any, style: Style | None) -> np.ndarray:
    """Each cell's or feature's place among the style's colours, or -1."""
    if style is None:
        return np.full(len(layer), -1)
    values = layer.values if isinstance(layer, Band) else layer[style.column]
    if isinstance(style, Ramp):
        edges = np.linspace(style.low, style.high, _RAMP_STEPS + 1)
        return Ranges(edges.tolist(), ()).class_of(values)
    return style.class_of(values)


def _mapped_values(layer: Any, style: Style | None) -> pd.DataFrame:
    """The centre of each cell, or a point on each feature, with its value and its class."""
    from floodxai.report.plotted import cells

    if isinstance(layer, Band):
        grid = layer.grid
        table = cells(
            layer.values, grid.transform @ (0, 0), grid.transform @ (grid.width, grid.height)
        )
        values = table["value"]
    else:
        points = shapely.point_on_surface(layer.geometry.to_numpy())
        places, row = shapely.get_coordinates(points, return_index=True)
        table = pd.DataFrame(places, columns=["x", "y"])
        if style is None:
            return table
        values = layer[style.column].take(row).reset_index(drop=True)
        if pd.api.types.is_numeric_dtype(values):
            table["value"] = values.astype(float)
    if isinstance(style, Categories | Ranges) and len(style.names):
        table["series"] = pd.Categorical(style.names).take(style.class_of(values), allow_fill=True)
    return table


def _image(axes: Any, band: Band, colours: list[Any], classes: np.ndarray) -> None:
    from matplotlib.colors import to_rgba_array

    left, top = band.grid.transform @ (0, 0)
    right, bottom = band.grid.transform @ (band.grid.width, band.grid.height)
    pixels = (255 * to_rgba_array(colours)).round().astype(np.uint8)[classes]
    axes.imshow(pixels, extent=(left, right, bottom, top), interpolation="nearest")


def _features(axes: Any, layer: Any, style: Style | None, colours: list[Any]) -> Bounds:
    """Draw points, lines and polygons, and return the bounds that frame them."""
    from matplotlib.colors import to_rgba_array

    shapes, owner = shapely.get_parts(layer.geometry.to_numpy(), return_index=True)
    if layer.crs and layer.crs.is_geographic:
        shapes = _joined_across_date_line(shapes)
    classes, fills = _classes(layer, style)[owner], to_rgba_array(colours)
    widths_mm = getattr(style, "widths", ())
    if widths_mm:
        # Roads given as polygons are too thin for a fill to show.
        shapes = np.where(shapely.get_dimensions(shapes) == 2, shapely.boundary(shapes), shapes)
    shown = (fills[classes, 3] > 0) & ~shapely.is_empty(shapes)
    points, lines, polygons = (shown & (shapely.get_dimensions(shapes) == n) for n in range(3))
    outline = {"edgecolors": INK, "linewidths": 0.4}
    if polygons.any():
        _polygons(axes, shapes[polygons], facecolors=fills[classes[polygons]], **outline)
    for index in np.unique(classes[lines]):
        width = _POINTS_PER_MM * (widths_mm[index] if widths_mm else _LINE_MM)
        _lines(axes, shapes[lines & (classes == index)], color=fills[index], linewidth=width)
    if points.any():
        x, y = shapely.get_coordinates(shapes[points]).T
        size = np.clip(3000 / len(x), 14, 45)
        axes.scatter(x, y, s=size, c=fills[classes[points]], zorder=3, **outline)
    return _with_margin(shapely.total_bounds(shapes), bool(layer.crs and layer.crs.is_geographic))


def _joined_across_date_line(shapes: np.ndarray) -> np.ndarray:
    """With longitudes from 0 to 360, where that keeps the layer together."""
    longitude = shapely.get_coordinates(shapes)[:, 0]
    if longitude.size and np.ptp(longitude % 360) < 180 < np.ptp(longitude):
        return shapely.transform(shapes, lambda xy: np.column_stack([xy[:, 0] % 360, xy[:, 1]]))
    return shapes


def _lines(axes: Any, lines: np.ndarray, **look: Any) -> None:
    """As one broken line, which is many times quicker than a line for each feature."""
    vertices, owner = shapely.get_coordinates(shapely.get_parts(lines), return_index=True)
    broken = np.insert(vertices, np.flatnonzero(np.diff(owner)) + 1, np.nan, axis=0)
    axes.plot(*broken.T, solid_capstyle="round", **look)


def _polygons(axes: Any, polygons: np.ndarray, **look: Any) -> None:
    """In the layer's order, so that a small basin can lie on a large one."""
    from matplotlib.collections import PathCollection
    from matplotlib.path import Path

    # A hole stays open only if it winds against its shell, which normalize sees to.
    rings, owner = shapely.get_rings(shapely.normalize(polygons), return_index=True)
    vertices, ring = shapely.get_coordinates(rings, return_index=True)
    codes = np.where(np.diff(ring, prepend=-1), Path.MOVETO, Path.LINETO)
    starts = np.flatnonzero(np.diff(owner[ring])) + 1
    paths = map(Path, np.split(vertices, starts), np.split(codes, starts))
    axes.add_collection(PathCollection(list(paths), **look), autolim=False)


def _with_margin(bounds: np.ndarray, in_degrees: bool) -> Bounds:
    """Room around the features, and more where they lie in one row or on one spot."""
    low, high = np.nan_to_num(bounds).reshape(2, 2)
    centre, least_span = (low + high) / 2, 0.02 if in_degrees else 100
    # Degrees of longitude shrink towards the poles.
    on_ground = np.array([max(np.cos(np.radians(centre[1])), 0.1) if in_degrees else 1, 1])
    span = (high - low) * on_ground
    reach = (0.5 + _MARGIN) * np.maximum(span, _NARROWEST * span.max() or least_span) / on_ground
    (west, south), (east, north) = centre - reach, centre + reach
    return west, south, east, north


def _frame(axes: Any, crs: Any, bounds: Bounds) -> None:
    west, south, east, north = bounds
    axes.set(xlim=(west, east), ylim=(south, north), aspect=1)
    axes.spines[:].set(visible=True, color="#999999")
    axes.tick_params(labelsize=7, color="#999999")
    axes.tick_params("y", labelrotation=90)
    axes.locator_params(nbins=4)
    for label in axes.get_yticklabels():
        label.set_verticalalignment("center")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda coordinate, _: f"{coordinate:.10g}")
    if not crs or not (crs.is_geographic or crs.is_projected):
        return
    metres_east, metres_north, unit = _ground_scale(crs, bounds)
    if crs.is_geographic:
        axes.set_aspect(metres_north / metres_east)
        axes.xaxis.set_major_formatter(lambda x, _: _degrees(180 - (180 - x) % 360, "E", "W"))
        axes.yaxis.set_major_formatter(lambda y, _: _degrees(y, "N", "S"))
    else:
        axes.set_xlabel(f"Easting ({unit})", fontsize=8)
        axes.set_ylabel(f"Northing ({unit})", fontsize=8)
    _scale_bar(axes, (east - west) * metres_east, metres_east)


def _degrees(angle: float, positive: str, negative: str) -> str:
    return f"{abs(round(angle, 6)):.9g}°{positive if angle >= 0 else negative}"


def _ground_scale(crs: Any, bounds: Bounds) -> tuple[float, float, str]:
    """Metres on the ground for one unit east and one north in mid-map, and that unit's name."""
    from affine import Affine
    from rasterio.crs import CRS

    from floodxai.io.grid import Grid

    west, south, east, north = bounds
    side = (east - west) / 1000
    corner = Affine.translation((west + east) / 2, (south + north) / 2)
    cell = Grid(CRS.from_user_input(crs), corner @ Affine.scale(side, -side), height=1, width=1)
    width_m, height_m = cell.spacing_m
    return width_m[0] / side, height_m[0] / side, cell.crs.linear_units.replace("metre", "m")


def _scale_bar(axes: Any, map_width_m: float, metres_per_unit: float) -> None:
    """The longest bar of 1, 2 or 5 times a power of ten that takes under a quarter of the map."""
    from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

    power = 10 ** math.floor(math.log10(map_width_m / 4))
    length_m = max(n * power for n in (1, 2, 5) if n == 1 or n * power <= map_width_m / 4)
    label = f"{length_m / 1000:,g} km" if length_m >= 1000 else f"{length_m:g} m"
    length = length_m / metres_per_unit
    bar = AnchoredSizeBar(
        axes.transData, length, label, "lower left", pad=0.3, fontproperties={"size": 7}
    )
    bar.patch.set(alpha=0.7, linewidth=0)
    # Over lines and under points, since it could hide a whole gauge.
    bar.set_zorder(2.5)
    axes.add_artist(bar).set_in_layout(False)


def _keys(style: Categories | Ranges, layers: Sequence[Any]) -> list[Any]:
    """A legend's entries: every range, but only the categories that occur."""
    from matplotlib.patches import Patch

    keys = [
        Patch(facecolor=colour, edgecolor=INK, linewidth=0.4, label=label)
        for colour, label in zip(_colours(style), style.names, strict=True)
    ]
    if isinstance(style, Ranges):
        return keys
    classes = [_classes(layer, style) for layer in layers]
    return [key for n, key in enumerate(keys) if any((own == n).any() for own in classes)]


def _colour_bar(row: Sequence[Any], style: Ramp, label: str) -> None:
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import ListedColormap, Normalize

    scale = ScalarMappable(Normalize(style.low, style.high), ListedColormap(_colours(style)))
    row[-1].figure.colorbar(scale, ax=row, label=label, pad=0.02)
