"""Means of a weather grid over polygons, weighted by the area that they cover of each cell."""

import geopandas
import numpy as np
import pandas as pd
import shapely
from exactextract import exact_extract
from exactextract.raster import NumPyRasterSource
from rasterio.windows import Window
from scipy import sparse

from floodxai.io.grid import Grid
from floodxai.runtime import feedback
from floodxai.series.gridded import WeatherGrid

_WINDOW_VALUES = 8_000_000


def cell_shares(polygons: geopandas.GeoSeries, grid: Grid) -> sparse.csr_array:
    """(polygon, cell): the share of each polygon's area that lies in each cell, row by row.

    A polygon's shares add up to less than 1 where it leaves the grid.
    """
    projected = polygons.to_crs(grid.crs.to_wkt())
    shapes, crs = np.array(projected.values), projected.crs
    shapes[~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = shapely.Polygon()
    west, south, east, north = grid.bounds
    cell_numbers = np.arange(grid.cells).reshape(grid.shape)
    covered = sparse.csr_array((len(shapes), grid.cells))
    bounds = shapely.bounds(shapes)
    # Longitudes may run from 0 to 360, and a polygon may lie across their seam.
    for turn in (-360, 0, 360) if crs.is_geographic else (0,):
        near = np.flatnonzero((bounds[:, 0] < east + turn) & (bounds[:, 2] > west + turn))
        if near.size:
            raster = NumPyRasterSource(cell_numbers, west + turn, south, east + turn, north)
            features = geopandas.GeoDataFrame(geometry=shapes[near], crs=crs)
            found = exact_extract(raster, features, ["values", "coverage"], output="pandas")
            owner = np.repeat(near, found["values"].map(len))
            cells, fractions = (np.concatenate(found[c].tolist()) for c in ("values", "coverage"))
            covered += sparse.csr_array((fractions, (owner, cells.astype(int))), covered.shape)
    on_grid = (
        covered.sum(axis=1)
        * abs(grid.transform.determinant)
        / np.maximum(shapely.area(shapes), 1e-300)
    )
    if crs.is_geographic:
        latitude = north + grid.transform.e * (covered.indices // grid.width + 0.5)
        covered.data *= np.cos(np.radians(latitude))
    return sparse.diags_array(on_grid / np.maximum(covered.sum(axis=1), 1e-300)) @ covered


def area_means(
    grid: WeatherGrid, shares: sparse.csr_array, min_cover: float
) -> tuple[pd.DataFrame, np.ndarray]:
    """(time, polygon) means of the cells that have values, and each polygon's largest cover.

    A step at which such cells cover less than ``min_cover`` of the polygon is a gap.
    """
    means = np.full((len(grid.times), shares.shape[0]), np.nan)
    best_cover = np.zeros(shares.shape[0])
    if (used := np.unique(shares.indices)).size:
        row, column = np.divmod(used, grid.cells.width)
        window = Window(column.min(), row.min(), np.ptp(column) + 1, np.ptp(row) + 1)
        weights = shares[:, used]
        length = max(1, _WINDOW_VALUES // int(window.width * window.height))
        for start in range(0, len(means), length):
            steps = slice(start, start + length)
            values = grid.read(steps, window)[:, row - row.min(), column - column.min()].T
            known = np.isfinite(values)
            cover = weights @ (known[:, :1] if (known == known[:, :1]).all() else known)
            enough = np.where(cover >= max(min_cover - 1e-6, 1e-9), cover, np.nan)
            means[steps] = (weights @ np.where(known, values, 0) / enough).T
            best_cover = np.maximum(best_cover, cover.max(axis=1))
            feedback.advance(start / len(means))
    return pd.DataFrame(means, grid.times), best_cover.clip(0, 1)
