"""Reads outlets, and moves each onto its river."""

from collections.abc import Mapping
from functools import partial

import geopandas
import numpy as np
import pandas as pd

from floodxai.io.grid import Grid
from floodxai.io.paths import split_layer
from floodxai.io.points import as_points, coordinate_columns
from floodxai.io.tables import Column, read_table, unique_rows
from floodxai.io.vectors import clean_geometry
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.words import some_of
from floodxai.series.readings import SITE_NAMES
from floodxai.series.sites import area_column

STATED_AREA = "stated_area_km2"
DOUBTFUL_AREA_RATIO, WRONG_AREA_RATIO = 1.2, 2.0
# Moving the whole snap distance costs as much as an area that is this far off.
_DISTANCE_AS_AREA_ERROR = 0.1


def read_outlets(path: Input, names: Mapping[str, str], grid: Grid) -> geopandas.GeoDataFrame:
    """Points in the grid's CRS: a layer's own, or from degrees, or from the grid's x and y."""
    source = split_layer(path)[0].name
    wanted = {
        "site": Column("text", names.get("site"), required=False, aliases=SITE_NAMES),
        "area_km2": area_column(names.get("area"), required=False),
        **{axis: Column("number", names[axis]) for axis in "xy" if axis in names},
    }
    table = read_table(path, wanted)
    if "site" not in table:
        feedback.warn(f"{source} has no site column, so its outlets were numbered from 1.")
        table.insert(0, "site", np.arange(1, len(table) + 1).astype(str))
    table = unique_rows(table, ["site"], source)
    x, y = (axis if axis in names else None for axis in "xy")
    pair = coordinate_columns(table.columns, source, x, y)
    table = as_points(table, source, x=x, y=y, crs=grid.crs.to_wkt())
    table = clean_geometry(table, f"outlets ({source})", ("point",), grid.crs.to_wkt())
    stated = table["area_km2"].where(table["area_km2"] > 0) if "area_km2" in table else np.nan
    table = table.drop(columns=["area_km2", *(pair or ())], errors="ignore")
    return table.assign(**{STATED_AREA: stated})


def snap_outlets(
    outlets: geopandas.GeoDataFrame,
    grid: Grid,
    upstream_km2: np.ndarray,
    *,
    river_km2: float,
    reach_m: float,
) -> pd.DataFrame:
    """The outlets that find their river, with its flat ``cell`` and how far they moved."""
    points = outlets.geometry.representative_point()
    cols, rows = ~grid.transform @ (grid.own_longitudes(points.x.to_numpy()), points.y.to_numpy())
    stated = outlets[STATED_AREA].to_numpy()
    snap = partial(
        _snap, grid=grid, upstream_km2=upstream_km2, river_km2=river_km2, reach_m=reach_m
    )
    cell, moved = np.array(list(map(snap, rows, cols, stated))).T
    table = pd.DataFrame(outlets.drop(columns=outlets.geometry.name))
    table = table.assign(cell=cell.astype(int), snapped_m=moved.round(1))
    drained = upstream_km2.ravel()[table["cell"]]
    ratio = np.maximum(drained / stated, stated / drained)
    problems = {
        "off the grid, or on nodata": cell < 0,
        f"no river within {reach_m:,.0f} m has between half and twice the stated area": (cell >= 0)
        & (ratio > WRONG_AREA_RATIO),
    }
    lost = np.logical_or(*problems.values())
    told = [
        f"{some_of(table['site'][wrong])}: {why}" for why, wrong in problems.items() if wrong.any()
    ]
    if lost.all():
        raise InputError(
            f"No outlet is on a river. {'. '.join(told)}. Check the reference system, the unit of "
            "the areas, the snap distance, and that the grid covers the whole basins."
        )
    for why, wrong in problems.items():
        feedback.drop("outlets", wrong.sum(), f"{why} ({some_of(table['site'][wrong])})")
    if lost.any():
        feedback.warn(f"Some outlets have no basin. {'. '.join(told)}.")
    if (doubtful := ~lost & (ratio > DOUBTFUL_AREA_RATIO)).any():
        feedback.warn(
            f"The area is over 20% from the stated one at {some_of(table['site'][doubtful])}."
        )
    if (dry := ~lost & np.isnan(stated) & (drained < river_km2)).any():
        dry_sites = some_of(table["site"][dry])
        feedback.warn(
            f"No river of {river_km2:.3g} km² is within {reach_m:,.0f} m of {dry_sites}, "
            "so the largest flow there was taken."
        )
    return table[~lost].reset_index(drop=True)


def _snap(
    row: float,
    col: float,
    stated_km2: float,
    *,
    grid: Grid,
    upstream_km2: np.ndarray,
    river_km2: float,
    reach_m: float,
) -> tuple[int, float]:
    """The cell that best fits the stated area, or else the nearest on a river.

    The largest flow nearby would put a tributary's gauge on the main stem.
    """
    width, height = (size[int(np.clip(row, 0, grid.height - 1))] for size in grid.spacing_m)

    def around(centre: float, size: float, count: int) -> np.ndarray:
        low, high = np.clip([centre - reach_m / size - 1, centre + reach_m / size + 1], 0, count)
        return np.arange(int(low), int(high))

    rows, cols = np.meshgrid(around(row, height, grid.height), around(col, width, grid.width))
    distance = np.hypot((rows + 0.5 - row) * height, (cols + 0.5 - col) * width)
    own_cell = (rows == np.floor(row)) & (cols == np.floor(col))
    near = ((distance <= reach_m) | own_cell) & np.isfinite(upstream_km2[rows, cols])
    rows, cols, distance = rows[near], cols[near], distance[near]
    if not len(rows):
        return -1, np.nan
    area = upstream_km2[rows, cols]
    if np.isfinite(stated_km2):
        area_error = np.abs(np.log(area / stated_km2))
        cost = area_error + _DISTANCE_AS_AREA_ERROR * distance / max(reach_m, 1)
    else:
        cost = np.where(area >= min(river_km2, area.max()), distance, np.inf)
    best = cost.argmin()
    return int(rows[best] * grid.width + cols[best]), float(distance[best])
