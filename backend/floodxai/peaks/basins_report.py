"""The result, report and style of basin-descriptors."""

from typing import Any

import geopandas

from floodxai.io.styles import Ranges
from floodxai.peaks import figures
from floodxai.peaks.columns import AREA
from floodxai.peaks.outlets import STATED_AREA
from floodxai.runtime import feedback
from floodxai.runtime.result import Figure, Result, Section, Table

_HEADINGS = {
    "site": "Site",
    AREA: "Area (km²)",
    STATED_AREA: "Stated (km²)",
    "snapped_m": "Moved (m)",
    "river_length_km": "River length (km)",
    "shape_factor": "Shape factor",
    "drainage_density": "Drainage density (km/km²)",
    "relief_m": "Relief (m)",
    "slope_percent": "Slope (%)",
}
_MOST_LABELS = 25


def style(basins: geopandas.GeoDataFrame) -> Ranges:
    return figures.size_classes(basins[AREA], AREA, "km²")


def result(basins: geopandas.GeoDataFrame, outlets: geopandas.GeoSeries) -> Result:
    if len(cut := basins["site"][basins["may_be_cut_off"]]):
        feedback.warn(
            f"{len(cut)} of the basins reach the edge of the grid or its nodata, and may be cut "
            f"off: {', '.join(cut[:5])}. The column may_be_cut_off marks them."
        )
    largest, smallest = map(figures.short_number, basins[AREA].iloc[[0, -1]])
    finding = (
        f"Delineated {len(basins):,} basins of {smallest} to {largest} km²."
        if len(basins) > 1
        else f"Delineated a basin of {largest} km²."
    )
    shown = basins[[name for name in _HEADINGS if name in basins]].rename(columns=_HEADINGS)
    parts: list[Figure | Table] = [
        Figure("The basins and their outlets.", lambda f: _draw(f, basins, outlets), (8, 5.5)),
        Table("The main descriptors; the layer has them all.", shown.to_dict("records")),
    ]
    return Result(finding, {"basins": len(basins)}, [Section("Basins", parts)])


def _draw(figure: Any, basins: geopandas.GeoDataFrame, outlets: geopandas.GeoSeries) -> None:
    axes = figure.subplots()
    figures.class_map(axes, basins, style(basins), "Area")
    axes.scatter(outlets.x, outlets.y, s=14, color="#d55e00", edgecolors="white", zorder=3)
    for row, site in basins["site"].items() if len(basins) <= _MOST_LABELS else ():
        position = outlets[row].x, outlets[row].y
        box = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1}
        axes.annotate(site, position, (5, 4), textcoords="offset points", fontsize=8, bbox=box)
