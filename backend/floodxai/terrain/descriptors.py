"""The size, shape, drainage and relief of basins, and their means of other rasters."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import geopandas
import numpy as np
import pandas as pd
from rasterio import windows
from rasterio.windows import Window

from floodxai.io.aligning import align
from floodxai.io.grid import Grid
from floodxai.io.points import WGS84
from floodxai.io.rasters import Raster
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.memory import require_memory
from floodxai.runtime.words import some_of
from floodxai.terrain.basins import Basins, step_lengths_km
from floodxai.terrain.dem import Dem, edge_cells
from floodxai.terrain.flow import Flow
from floodxai.terrain.outlets import STATED_AREA
from floodxai.terrain.surface import gradient

SMALLEST_COVER = 0.5
_STRIP_CELLS = 2**19
_BYTES_PER_CELL, _BYTES_PER_BASIN_CELL = 32, 60


def basin_layer(
    basins: Basins, outlets: pd.DataFrame, measured: dict[str, np.ndarray]
) -> tuple[geopandas.GeoDataFrame, geopandas.GeoSeries]:
    """The basins with their descriptors and their outlets' other columns, and the outlets' points.

    The largest comes first, so that a nested basin is drawn on top of the one that holds it.
    """
    crs = basins.grid.crs.to_wkt()
    x, y = basins.grid.centres(*np.divmod(basins.outlet_cells, basins.grid.width))
    points = geopandas.GeoSeries.from_xy(x, y, crs=crs)
    in_degrees = points.to_crs(WGS84)
    described = pd.DataFrame(measured).assign(latitude=in_degrees.y, longitude=in_degrees.x)
    unwanted = [name for name in outlets if name.lower() in (*described.columns, "site", "fid")]
    if outlets[STATED_AREA].isna().all():
        unwanted.append(STATED_AREA)
    table = pd.concat([outlets["site"], described, outlets.drop(columns=unwanted)], axis=1)
    layer = geopandas.GeoDataFrame(table, geometry=basins.polygons(), crs=crs)
    layer = layer.sort_values("area_km2", ascending=False, kind="stable")
    if len(cut := layer["site"][layer["may_be_cut_off"]]):
        feedback.warn(
            f"{len(cut)} of the basins reach the edge of the grid or its nodata, and may be cut "
            f"off: {some_of(cut)}. The column may_be_cut_off marks them."
        )
    return layer.reset_index(drop=True), points[layer.index].reset_index(drop=True)


def network_descriptors(
    basins: Basins, flow: Flow, upstream_km2: np.ndarray, river_km2: float
) -> dict[str, np.ndarray]:
    """Size, shape and drainage, and whether the grid's edge may have cut a basin off."""
    basin_cells = int(np.count_nonzero(basins.piece))
    needed = _BYTES_PER_CELL * flow.grid.cells + _BYTES_PER_BASIN_CELL * basin_cells
    require_memory(needed, "Describing these basins", "Use fewer at a time, or larger cells.")
    cells, area = basins.cells, basins.area_km2
    distance = basins.distance_km.ravel()[cells].astype(float)
    at_outlet = basins.distance_km.ravel()[basins.outlet_cells]
    mean, mean_square = basins.mean(distance)[0], basins.mean(distance**2)[0]
    # From the divide to the basin's edge: half a cell more at each end than between the centres.
    length = basins.largest(distance) - at_outlet + flow.grid.cell_size_m / 1000
    steps = step_lengths_km(flow.grid)[cells // flow.grid.width, flow.direction.ravel()[cells]]
    on_river = upstream_km2.ravel()[cells] >= river_km2
    # Near its outlet a basin may well touch the coast or the border; further up, it was clipped.
    near_edge = _near_edge(upstream_km2).ravel()[cells]
    furthest_at_edge = basins.largest(np.where(near_edge, distance, -np.inf)) - at_outlet
    return {
        "area_km2": area,
        "cells": basins.total(np.ones(len(cells))).astype(int),
        "river_length_km": length,
        "flow_distance_mean_km": mean - at_outlet,
        "flow_distance_std_km": np.sqrt((mean_square - mean**2).clip(0)),
        "shape_factor": area / length**2,
        "drainage_density": basins.total(steps * on_river) / area,
        "may_be_cut_off": furthest_at_edge > 0.1 * length,
    }


def _near_edge(upstream_km2: np.ndarray) -> np.ndarray:
    """Water may leave a DEM at its edge, so a clipped basin can stop one cell short of it."""
    edge = edge_cells(upstream_km2)
    return edge | edge_cells(np.where(edge, np.float32(np.nan), upstream_km2))


def relief_descriptors(
    basins: Basins, dem: Dem, network: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Schumm's relief ratio along the river, and Strahler's ruggedness number."""
    elevation, slope = (_on_cells(basins, dem, values) for values in (dem.elevation, gradient(dem)))
    mean_elevation = _covered_mean(basins, elevation, "the DEM")
    highest, lowest = basins.largest(elevation), -basins.largest(-elevation)
    relief = highest - lowest
    relief[np.isnan(mean_elevation)] = np.nan
    return {
        "elevation_m": mean_elevation,
        "relief_m": relief,
        "relief_ratio": relief / 1000 / network["river_length_km"],
        "ruggedness": relief / 1000 * network["drainage_density"],
        "slope_percent": 100 * _covered_mean(basins, slope, "the DEM"),
    }


def _on_cells(basins: Basins, dem: Dem, values: np.ndarray) -> np.ndarray:
    if dem.grid == basins.grid:
        return values.ravel()[basins.cells]
    return _sampled(basins, partial(align, lambda part: values[None, *part.toslices()], dem.grid))


def raster_means(
    basins: Basins, rasters: Sequence[Raster], taken: Sequence[str]
) -> dict[str, np.ndarray]:
    """A column per band, named after its file.

    Unlike ``zonal_means`` it works on the flow grid, where a basin is whole cells and each cell is
    read once, however many basins are nested over it.
    """
    means: dict[str, np.ndarray] = {}
    for raster in rasters:
        for band, band_name in enumerate(raster.band_names, 1):
            suffix = f"_{band_name or band}" if len(raster.band_names) > 1 else ""
            name = re.sub(r"\W+", "_", raster.path.stem + suffix).lower()
            if name in means or name in map(str.lower, taken):
                raise InputError(
                    f"{raster.path.name} would give a second column {name}. Rename it."
                )
            values = _sampled(basins, partial(raster.read_onto, bands=[band]))
            means[name] = _covered_mean(basins, values, raster.path.name)
            if np.isnan(means[name]).all():
                raise InputError(f"{raster.path.name} covers none of the basins.")
    return means


def _sampled(basins: Basins, read_onto: Callable[[Grid, Window], np.ndarray]) -> np.ndarray:
    """A value for each of the basins' cells, read in strips."""
    width = int(basins.window.width)
    strips = windows.subdivide(basins.window, max(1, _STRIP_CELLS // width), width)
    return np.concatenate(
        [read_onto(basins.grid, strip)[0][basins.piece[strip.toslices()] > 0] for strip in strips]
    )


def _covered_mean(basins: Basins, values: np.ndarray, source: str) -> np.ndarray:
    mean, cover = basins.mean(values)
    if (partly := cover < 0.9).any():
        feedback.warn(
            f"Under 90% of {partly.sum()} of the basins is covered by {source}. A mean is left "
            "empty where that is under 50%."
        )
    return np.where(cover >= SMALLEST_COVER, mean, np.nan)
