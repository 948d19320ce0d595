"""Reads the assets, the people and the zones whose exposure is counted."""

import re
from collections.abc import Iterator
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely
from rasterio.warp import transform_bounds

from floodxai.io.grid import Grid
from floodxai.io.paths import split_layer
from floodxai.io.points import as_points
from floodxai.io.rasters import is_raster, open_raster
from floodxai.io.tables import TEXT_EXTENSIONS, Column, read_table
from floodxai.io.vectors import clean_geometry, read_layer, read_vector
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input

_PEOPLE = ("pop", "people", "residents", "inhabitants", "persons", "total_population", "count")
_PER_AREA = re.compile(r"km|\bha\b|hectare|m2|m²|m-2|mile", re.IGNORECASE)


def read_assets(source: Input, grid: Grid) -> tuple[geopandas.GeoDataFrame, np.ndarray]:
    """Every row as it was given, and its shape in the grid's CRS, or None."""
    is_sheet = split_layer(source)[0].suffix.lower() in (*TEXT_EXTENSIONS, ".xlsx")
    table = read_table(source, {}) if is_sheet else read_layer(source)
    if table.empty:
        raise InputError(f"The asset layer ({source.name}) has no features.")
    layer = as_points(table, source.name, crs=grid.crs).reset_index(drop=True)
    return layer, _shapes(layer, f"asset layer ({source.name})", grid)


def read_zones(source: Input, column: str | None, grid: Grid) -> tuple[list[str], np.ndarray]:
    """Names and polygons. By default the names are the text that best tells zones apart."""
    zones = read_vector(source, "zone layer", ["polygon"], grid.crs)
    if not zones.intersects(grid.outline()).any():
        raise InputError(f"No zone of {source.name} lies on the map. Check its CRS.")
    attributes = pd.DataFrame(zones.drop(columns="geometry"))
    if column and column not in attributes:
        listed = ", ".join(attributes) or "none"
        raise InputError(f"{source.name} has no column called {column}. It has: {listed}.")
    texts = [name for name in attributes if pd.api.types.is_string_dtype(attributes[name])]
    column = column or max(texts, key=lambda name: attributes[name].nunique(), default=None)
    given = attributes[column] if column else [None] * len(zones)
    names = [f"Zone {n}" if pd.isna(name) else str(name) for n, name in enumerate(given, 1)]
    return names, zones.geometry.to_numpy()


def read_population(
    source: Input, column: str | None, grid: Grid, zones: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Shapes in the grid's CRS and their people, in parts. People far away have no shape."""
    if isinstance(source, Path) and is_raster(source):
        yield from _populated_cells(source, grid, shapely.total_bounds([grid.outline(), *zones]))
        return
    table = read_table(source, {"population": Column("number", column, aliases=_PEOPLE)})
    layer = as_points(table, source.name, crs=grid.crs).reset_index(drop=True)
    counts = layer["population"].to_numpy(float)
    if unknown := int(np.isnan(counts).sum()):
        feedback.warn(f"{unknown:,} features of {source.name} have no count, and add no people.")
    yield _shapes(layer, f"population layer ({source.name})", grid), _checked(counts, source)


def _shapes(layer: geopandas.GeoDataFrame, what: str, grid: Grid) -> np.ndarray:
    numbered = layer[["geometry"]].assign(row=np.arange(len(layer)))
    clean = clean_geometry(numbered, what, ["point", "line", "polygon"], grid.crs)
    shapes = np.full(len(layer), None)
    shapes[clean["row"]] = clean.geometry.to_numpy()
    return shapes


def _populated_cells(
    path: Path, grid: Grid, bounds: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each cell as a polygon, so that its people are shared out and never resampled."""
    raster = open_raster(path, "population raster")
    if len(raster.bands) > 1 or _PER_AREA.search(raster.units[0]):
        raise InputError(f"{path.name} must be one band of people in each cell, not a density.")
    own = raster.grid
    west, south, east, north = transform_bounds(grid.crs, own.crs, *bounds)
    half_x, half_y = abs(own.transform.a) / 2, abs(own.transform.e) / 2
    for window in own.windows(256):
        people = _checked(raster.read(window)[0].astype(float), path)
        rows, cols = np.nonzero(people)
        x, y = own.part(window).centres(rows, cols)
        near = (y + half_y >= south) & (y - half_y <= north)
        if own.crs.is_geographic:
            near &= (x + half_x - west) % 360 <= (east - west) % 360 + 2 * half_x
        else:
            near &= (x + half_x >= west) & (x - half_x <= east)
        x, y, counts = x[near], y[near], people[rows, cols]
        boxes = shapely.box(x - half_x, y - half_y, x + half_x, y + half_y)
        cells = geopandas.GeoSeries(boxes, crs=own.crs.to_wkt()).to_crs(grid.crs.to_wkt())
        yield np.append(cells.to_numpy(), [None]), np.append(counts[near], counts[~near].sum())


def _checked(counts: np.ndarray, source: Input) -> np.ndarray:
    if (counts < 0).any():
        raise InputError(
            f"{source.name} has a count of {np.nanmin(counts):g} people. If that stands for no "
            "data, declare it as such or leave it empty."
        )
    return np.nan_to_num(counts)
