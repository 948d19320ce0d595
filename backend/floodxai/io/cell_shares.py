"""How much of each cell each polygon covers, and zonal means. Cells are numbered row by row."""

from collections.abc import Iterator

import geopandas
import numpy as np
import pandas as pd
import shapely
import shapely.affinity
from exactextract import exact_extract
from exactextract.raster import NumPyRasterSource
from scipy import sparse

from floodxai.io.grid import Grid
from floodxai.io.longitudes import unwrapped
from floodxai.io.mesh import Mesh
from floodxai.io.rasters import Raster

# Longitudes may run from 0 to 360, and a polygon may lie across their seam.
_TURNS = (-360, 0, 360)
# A polygon's number, its cells, their weights, and its area in them on the plane.
_Overlap = tuple[int, np.ndarray, np.ndarray, float]


def cell_shares(polygons: geopandas.GeoSeries, grid: Grid | Mesh) -> sparse.csr_array:
    """(polygon, cell): the share of each polygon's area on the ground that lies in each cell.

    A polygon's shares add up to less than 1 where it leaves the grid.
    """
    shapes = on_plane_of(polygons, grid)
    areas, on_grid = covered_areas(shapes, grid)
    inside = on_grid / np.maximum(shapely.area(shapes), 1e-300)
    return sparse.diags_array(inside / np.maximum(areas.sum(axis=1), 1e-300)) @ areas


def on_plane_of(polygons: geopandas.GeoSeries, grid: Grid | Mesh) -> np.ndarray:
    """The shapes in the grid's coordinates; empty where its projection has no place for them."""
    shapes = np.array(polygons.to_crs(grid.crs.to_wkt()).values)
    shapes[~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = shapely.Polygon()
    return unwrapped(shapes) if grid.crs.is_geographic else shapes


def covered_areas(shapes: np.ndarray, grid: Grid | Mesh) -> tuple[sparse.csr_array, np.ndarray]:
    """(shape, cell) weights in proportion to area on the ground, and each shape's area on the grid.

    The second is on the plane, in the grid's own units, like the ``shapes`` of ``on_plane_of``.
    """
    overlaps = _on_mesh(shapes, grid) if isinstance(grid, Mesh) else _on_grid(shapes, grid)
    cells, weights = [np.empty(0, np.int32)], [np.empty(0)]
    counts, on_grid = np.zeros(len(shapes), int), np.zeros(len(shapes))
    for shape, own_cells, own_weights, on_plane in sorted(overlaps, key=lambda overlap: overlap[0]):
        cells.append(own_cells)
        weights.append(own_weights)
        counts[shape] += len(own_cells)
        on_grid[shape] += on_plane
    rows = np.concatenate(weights), np.concatenate(cells), np.append(0, counts.cumsum())
    return sparse.csr_array(rows, (len(shapes), grid.cells)), on_grid


def covered_sums(
    shapes: np.ndarray, grid: Grid, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each shape's sum of the known values and of their weights, as in ``covered_areas``.

    For one raster this is faster than listing the cells.
    """
    if grid.crs.is_geographic:
        scales = _row_scales(grid)[:, None]
        layers, statistics = [values * scales, np.isfinite(values) * scales], ["sum"]
    else:
        layers, statistics = [values], ["sum", "count"]
    sums = np.zeros((len(shapes), 2))
    for meeting, found in _extracted(shapes, grid, layers, statistics):
        sums[meeting] += found.to_numpy()
    return sums[:, 0], sums[:, 1]


def _on_grid(shapes: np.ndarray, grid: Grid) -> Iterator[_Overlap]:
    numbers = np.arange(grid.cells, dtype=np.int32).reshape(grid.shape)
    cell_area = abs(grid.transform.determinant)
    row_areas = cell_area * _row_scales(grid)
    for meeting, found in _extracted(shapes, grid, [numbers], ["values", "coverage"]):
        for shape, cells, cover in zip(
            meeting.tolist(), found["values"], found["coverage"], strict=True
        ):
            on_plane = cell_area * cover.sum(dtype=float)
            yield shape, cells, cover * row_areas.take(cells // grid.width), on_plane


def _row_scales(grid: Grid) -> np.ndarray:
    latitudes = grid.centres(np.arange(grid.height), np.zeros(grid.height))[1]
    return np.cos(np.radians(latitudes)) if grid.crs.is_geographic else np.ones(grid.height)


def meets_any(shapes: np.ndarray, grid: Grid) -> bool:
    return any(_meetings(shapes, grid))


def _meetings(shapes: np.ndarray, grid: Grid) -> Iterator[tuple[int, np.ndarray]]:
    """Each turn of the Earth at which the bounds of some shapes meet the grid, and which."""
    west, south, east, north = grid.bounds
    left, bottom, right, top = shapely.bounds(shapes).T
    for turn in _TURNS if grid.crs.is_geographic else (0,):
        meets = (left < east + turn) & (right > west + turn) & (bottom < north) & (top > south)
        if meets.any():
            yield turn, meets


def _extracted(
    shapes: np.ndarray, grid: Grid, layers: list[np.ndarray], statistics: list[str]
) -> Iterator[tuple[np.ndarray, pd.DataFrame]]:
    """The positions of the shapes that meet the grid, and their statistics there."""
    west, south, east, north = grid.bounds
    north_up = np.s_[:: -int(np.sign(grid.transform.e)), :: int(np.sign(grid.transform.a))]
    for turn, meets in _meetings(shapes, grid):
        bounds = west + turn, south, east + turn, north
        rasters = [
            NumPyRasterSource(layer[north_up], *bounds, name=f"layer{number}")
            for number, layer in enumerate(layers)
        ]
        features = geopandas.GeoDataFrame(geometry=shapes[meets], crs=grid.crs.to_wkt())
        yield np.flatnonzero(meets), exact_extract(rasters, features, statistics, output="pandas")


def _on_mesh(shapes: np.ndarray, mesh: Mesh) -> Iterator[_Overlap]:
    west, south = (part.min(axis=1) for part in mesh.corners)
    east, north = (part.max(axis=1) for part in mesh.corners)
    for index, (left, bottom, right, top) in enumerate(shapely.bounds(shapes)):
        band = np.flatnonzero((south < top) & (north > bottom))
        for turn in _TURNS:
            cells = band[(west[band] + turn < right) & (east[band] + turn > left)]
            if not cells.size:
                continue
            shape = shapely.make_valid(shapely.affinity.translate(shapes[index], -turn))
            shapely.prepare(shape)
            outlines = mesh.outlines(cells)
            meets = shapely.intersects(shape, outlines)
            cells, outlines = cells[meets], outlines[meets]
            on_edge = ~shapely.contains_properly(shape, outlines)
            outlines[on_edge] = shapely.intersection(outlines[on_edge], shape)
            areas = shapely.area(outlines)
            yield index, cells, areas * np.cos(np.radians(mesh.latitude.flat[cells])), areas.sum()


def zonal_means(raster: Raster, polygons: geopandas.GeoSeries, band: int = 1) -> np.ndarray:
    """Each cell counts by the area of it that is covered. NaN where a polygon has no values."""
    shapes = on_plane_of(polygons, raster.grid)
    total, area = np.zeros(len(shapes)), np.zeros(len(shapes))
    for window in raster.grid.windows(32):
        part = raster.grid.part(window)
        if meets_any(shapes, part):
            sums, weights = covered_sums(shapes, part, raster.read(window, [band])[0])
            total += sums
            area += weights
    return total / np.where(area > 0, area, np.nan)


def known_shares(raster: Raster, polygons: geopandas.GeoSeries, band: int = 1) -> np.ndarray:
    """The share of each polygon's area, on the raster's plane, in which the band has values."""
    shapes = on_plane_of(polygons, raster.grid)
    cells = np.zeros(len(shapes))
    for window in raster.grid.windows(32):
        part = raster.grid.part(window)
        if meets_any(shapes, part):
            layers = list(raster.read(window, [band]))
            for meeting, found in _extracted(shapes, part, layers, ["count"]):
                cells[meeting] += found.to_numpy()[:, 0]
    return cells * abs(raster.grid.transform.determinant) / np.maximum(shapely.area(shapes), 1e-300)
