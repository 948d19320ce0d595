"""Maps and plots that the peak reports share."""

from itertools import pairwise
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import shapely

from floodxai.io.styles import Ranges
from floodxai.report.theme import GREY

_BLUES = ("#deebf7", "#b3d3e8", "#6baed6", "#3182bd", "#08519c")


def size_classes(values: pd.Series, column: str, unit: str) -> Ranges:
    """Up to five classes of about equal count, between round numbers."""
    inner = {float(f"{edge:.2g}") for edge in values.quantile([0.2, 0.4, 0.6, 0.8])}
    low, high = 0.999 * values.min(), 1.001 * values.max()
    edges = [low, *sorted(edge for edge in inner if low * 1.01 < edge < high * 0.99), high]
    names = [short_number(edge) for edge in (values.min(), *edges[1:-1], values.max())]
    labels = [f"{a} to {b} {unit}" for a, b in pairwise(names)]
    return Ranges(edges, _BLUES[: len(labels)], labels, column)


def short_number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def plain_log_axes(axes: Any, which: str = "xy") -> None:
    """Logarithmic axes with ordinary numbers."""
    from matplotlib import ticker

    for name in which:
        axes.set(**{f"{name}scale": "log"})
        axis = getattr(axes, f"{name}axis")
        low, high = axis.get_view_interval()
        steps = (1, 2, 5) if high / low < 300 else (1,)
        axis.set_major_locator(ticker.LogLocator(subs=steps))
        axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: short_number(value)))
        axis.set_minor_formatter(ticker.NullFormatter())


def class_map(axes: Any, layer: geopandas.GeoDataFrame, style: Ranges, title: str) -> None:
    """Points or polygons, in the order of the layer, coloured as QGIS will show them."""
    from matplotlib.collections import PolyCollection
    from matplotlib.patches import Patch

    layer = layer[layer.geometry.notna()]
    chosen = np.searchsorted(style.edges[1:-1], layer[style.column].to_numpy())
    shapes, owner = shapely.get_parts(np.asarray(layer.geometry.values), return_index=True)
    colours, is_point = np.array(style.colours)[chosen][owner], shapely.get_dimensions(shapes) == 0
    rings = [np.asarray(polygon.exterior.coords) for polygon in shapes[~is_point]]
    outline: dict[str, Any] = {"edgecolors": "#444444", "linewidths": 0.4}
    axes.add_collection(PolyCollection(rings, facecolors=colours[~is_point], **outline))
    axes.scatter(*shapely.get_coordinates(shapes[is_point]).T, c=colours[is_point], s=30, **outline)
    axes.autoscale_view()
    _, south, _, north = layer.total_bounds
    geographic = layer.crs.is_geographic
    axes.set_aspect(1 / np.cos(np.radians((south + north) / 2)) if geographic else 1, "datalim")
    axes.ticklabel_format(style="plain", useOffset=False)
    axes.locator_params(nbins=5)
    unit = layer.crs.axis_info[0].unit_name
    axes.set_xlabel("Longitude" if geographic else f"Easting ({unit})")
    axes.set_ylabel("Latitude" if geographic else f"Northing ({unit})")
    keys = [Patch(facecolor=c, edgecolor=GREY, label=label) for *_, c, label in style.classes()]
    axes.legend(handles=keys, title=title, loc="upper left", bbox_to_anchor=(1, 1))


def against_observed(axes: Any, observed: np.ndarray, predicted: np.ndarray, what: str) -> None:
    axes.scatter(observed, predicted, s=7, alpha=0.3 if len(observed) > 500 else 0.7, linewidths=0)
    ends = 0.8 * min(observed.min(), predicted.min()), 1.2 * max(observed.max(), predicted.max())
    axes.plot(ends, ends, color="#333333", linewidth=0.8)
    axes.set(xlim=ends, ylim=ends, xlabel=f"Observed {what}", ylabel=f"Predicted {what}")
    plain_log_axes(axes)
    axes.set_aspect("equal")
