"""How much of each cell of a grid each polygon covers. Cells are numbered row by row."""

from collections.abc import Iterator

import geopandas
import numpy as np
import shapely
import shapely.affinity
from exactextract import exact_extract
from exactextract.raster import NumPyRasterSource
from scipy import sparse

from floodxai.io.grid import Grid
from floodxai.io.longitudes import unwrapped
from floodxai.io.mesh import Mesh

# Longitudes may run from 0 to 360, and a polygon may lie across their seam.
_TURNS = (-360, 0, 360)
# A polygon's number, its cells, the area that it has in each, and their latitudes.
_Overlap = tuple[int, np.ndarray, np.ndarray, np.ndarray | float]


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
    cells, weights = [np.empty(0, int)], [np.empty(0)]
    counts, on_grid = np.zeros(len(shapes), int), np.zeros(len(shapes))
    for shape, own_cells, areas, latitude in sorted(overlaps, key=lambda overlap: overlap[0]):
        cells.append(own_cells)
        weights.append(areas * np.cos(np.radians(latitude)))
        counts[shape] += len(own_cells)
        on_grid[shape] += areas.sum()
    rows = np.concatenate(weights), np.concatenate(cells), np.append(0, counts.cumsum())
    return sparse.csr_array(rows, (len(shapes), grid.cells)), on_grid


def _on_grid(shapes: np.ndarray, grid: Grid) -> Iterator[_Overlap]:
    west, south, east, north = grid.bounds
    left, bottom, right, top = shapely.bounds(shapes).T
    blank, in_degrees = np.zeros(grid.shape, np.uint8), grid.crs.is_geographic
    for turn in _TURNS if in_degrees else (0,):
        meets = (left < east + turn) & (right > west + turn) & (bottom < north) & (top > south)
        if not meets.any():
            continue
        raster = NumPyRasterSource(blank, west + turn, south, east + turn, north)
        features = geopandas.GeoDataFrame(geometry=shapes[meets], crs=grid.crs.to_wkt())
        found = exact_extract(raster, features, ["cell_id", "coverage"], output="pandas")
        for shape, cells, cover in zip(
            np.flatnonzero(meets), found["cell_id"], found["coverage"], strict=True
        ):
            cells = _in_order_of(grid, cells.astype(int, copy=False))
            latitude = grid.centres(cells // grid.width, np.zeros(1))[1] if in_degrees else 0.0
            yield shape, cells, cover.astype(float) * abs(grid.transform.determinant), latitude


def _in_order_of(grid: Grid, cells: np.ndarray) -> np.ndarray:
    """From numbers that start in the north-west to the grid's own."""
    if grid.transform.e > 0:
        cells = (grid.height - 1 - cells // grid.width) * grid.width + cells % grid.width
    if grid.transform.a < 0:
        cells = cells + grid.width - 1 - 2 * (cells % grid.width)
    return cells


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
            yield index, cells, shapely.area(outlines), mesh.latitude.ravel()[cells]
