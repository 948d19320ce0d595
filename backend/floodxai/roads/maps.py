"""The look of the road maps, in QGIS and in the reports."""

from itertools import pairwise
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import shapely

from floodxai.io.styles import BLUES, VIRIDIS, Categories, Ranges
from floodxai.report.theme import BLUE, GREEN, ORANGE, PINK, RED, SKY
from floodxai.roads import factors
from floodxai.runtime.result import Figure, Section, Table

DRY, UNKNOWN = "#c9c9c9", "#5a5a5a"
_THIN_MM, _THICK_MM = 0.3, 1.1
_POINTS_PER_MM = 2.2

DRIVERS = Categories(
    [
        ("dry", DRY, "Dry"),
        ("not assessed", UNKNOWN, "Not assessed (bridge, tunnel, no data)"),
        ("undetermined", PINK, "Flooded, driver undetermined"),
        ("rain, compound", SKY, "Rain, only with the tide"),
        ("tide, compound", ORANGE, "Tide, only with the rain"),
        ("rain", BLUE, "Rain"),
        ("tide", RED, "Tide"),
    ],
    "status",
    widths=[_THIN_MM] * 2 + [_THICK_MM] * 5,
)
OUTCOMES = Categories(
    [
        ("TN", DRY, "TN: rightly dry"),
        ("TP", GREEN, "TP: rightly flooded"),
        ("FP", ORANGE, "FP: false alarm"),
        ("FN", "#000000", "FN: missed flood"),
    ],
    "outcome",
    widths=[_THIN_MM] + [_THICK_MM] * 3,
)


def status(verdict: pd.DataFrame) -> pd.Series:
    """The class of ``DRIVERS`` that each row is drawn in."""
    both = (verdict["compound"].fillna(0) == 1) & (verdict["driver"] != "undetermined")
    named = verdict["driver"].mask(both, verdict["driver"] + ", compound").fillna("dry")
    return named.mask(verdict["flooded"].isna(), "not assessed")


def elevation_style(elevation: pd.Series) -> Ranges | None:
    return _quantile_style(elevation, "EV", "m")


def events_style(rows: pd.DataFrame, flood_depth_m: float) -> Categories | Ranges | None:
    if "reported" in rows:
        entries = [(0, DRY, "Not reported"), (1, BLUE, "Reported")]
        return Categories(entries, "reported", widths=[_THIN_MM, _THICK_MM])
    if "depth" in rows:
        labels = [f"Under {flood_depth_m:g} m", f"{flood_depth_m:g} m or more"]
        return Ranges([-1e3, flood_depth_m - 1e-6, 1e3], [DRY, BLUES[3]], labels, "depth")
    return _quantile_style(rows["Max_1HR"], "Max_1HR", "mm")


def _quantile_style(values: pd.Series, column: str, unit: str) -> Ranges | None:
    if values.isna().all():
        return None
    edges = np.unique(np.nanquantile(values, np.linspace(0, 1, 6))).tolist()
    edges = edges if len(edges) > 1 else edges * 2
    labels = [f"{a:.2f} to {b:.2f} {unit}" for a, b in pairwise(edges)]
    return Ranges(edges, VIRIDIS[: len(labels)], labels, column)


def draw_classes(axes: Any, rows: geopandas.GeoDataFrame, style: Categories, title: str) -> None:
    for (value, colour, label), width in zip(style.entries, style.widths, strict=True):
        if len(shapes := rows.geometry[rows[style.column] == value]):
            _draw_lines(axes, shapes, color=colour, label=label, linewidth=width * _POINTS_PER_MM)
    _frame(axes, rows, title)


def _draw_lines(axes: Any, shapes: geopandas.GeoSeries, **look: Any) -> None:
    """As one broken line, which is many times quicker than a line for each segment."""
    lines = shapes.to_numpy()
    lines = np.where(shapely.get_dimensions(lines) == 2, shapely.boundary(lines), lines)
    points, owner = shapely.get_coordinates(shapely.get_parts(lines), return_index=True)
    broken = np.insert(points, np.flatnonzero(np.diff(owner)) + 1, np.nan, axis=0)
    axes.plot(*broken.T, solid_capstyle="round", **look)


def _frame(axes: Any, rows: geopandas.GeoDataFrame, title: str) -> None:
    in_degrees = rows.crs is not None and rows.crs.is_geographic
    axes.set_aspect(1 / np.cos(np.radians(rows.total_bounds[1])) if in_degrees else 1)
    axes.set_title(title)
    axes.margins(0.01)
    axes.set_axis_off()


def legend_below(figure: Any, style: Categories) -> None:
    """One legend of the classes that any of the figure's maps shows."""
    drawn = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    labels = [label for _, _, label in reversed(style.entries) if label in drawn]
    figure.legend([drawn[label] for label in labels], labels, loc="outside lower center", ncols=3)


def terrain_section(segments: geopandas.GeoDataFrame) -> Section:
    def draw(figure: Any) -> None:
        for axes, feature in zip(figure.subplots(1, 3), factors.TERRAIN, strict=True):
            values = segments[feature.name]
            _draw_lines(axes, segments.geometry[values.isna()], color=RED, linewidth=1)
            if style := _quantile_style(values, feature.name, feature.unit):
                kind = np.searchsorted(style.edges[1:-1], values)
                for index, (_, _, colour, label) in enumerate(style.classes()):
                    shapes = segments.geometry[(kind == index) & values.notna()]
                    _draw_lines(axes, shapes, color=colour, label=label, linewidth=1)
                axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0))
            _frame(axes, segments, feature.label)

    ranges = [
        {
            "Factor": f"{feature.label} ({feature.name})",
            "Unit": feature.unit,
            "Lowest": segments[feature.name].min(),
            "Median": segments[feature.name].median(),
            "Highest": segments[feature.name].max(),
        }
        for feature in factors.TERRAIN
    ]
    caption = "Each colour holds a fifth of the segments. Red ones have no terrain factors."
    parts: list[Figure | Table] = [
        Figure(caption, draw, (9, 3.8)),
        Table("Medians over each segment's width.", ranges),
    ]
    return Section("Terrain factors", parts)
