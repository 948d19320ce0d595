"""Finds the tiles of a raster, and the one grid that holds them all."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from rasterio.warp import transform_bounds
from rasterio.windows import Window

from floodxai.io.grid import Grid
from floodxai.io.paths import expand
from floodxai.io.rasters import Raster, is_raster, open_raster
from floodxai.runtime.errors import InputError

_ENDINGS = (".tif", ".tiff", ".asc", ".img", ".hgt", ".dem", ".bil", ".flt", ".dt1", ".dt2")
# Of a cell: a corner that was rounded in a header is still on the lattice.
_TOLERANCE = 0.01


def tile_files(paths: Sequence[Path]) -> list[Path]:
    """A folder stands for the rasters in it, unless it is one itself, as an ArcInfo grid is."""
    files: list[Path] = []
    for path in paths:
        is_folder = path.is_dir() and not is_raster(path)
        files += expand([path], endings=_ENDINGS, recursive=False) if is_folder else [path]
    return list(dict.fromkeys(files))


def open_tiles(paths: Sequence[Path], what: str) -> list[Raster]:
    """The finest first, and those alike in the order given."""
    tiles = [open_raster(file, what) for file in tile_files(paths)]
    if not tiles:
        raise InputError(f"Give at least one file of the {what}.")
    if len(tiles) == 1:
        return tiles
    for tile in tiles:
        if len(tile.bands) > 1:
            raise InputError(
                f"{tile.path.name} has {len(tile.bands)} bands, so it is no tile of a {what}. Name "
                "the tiles, or keep them in a folder of their own."
            )
    finest_m = min(tile.grid.cell_size_m for tile in tiles)
    return sorted(tiles, key=lambda tile: round(tile.grid.cell_size_m / finest_m, 1))


def grid_around(tiles: Sequence[Raster]) -> Grid:
    """The first tile's grid, grown to hold the others."""
    first = tiles[0].grid
    return first.part(_union([window_of(_bounds_in(tile.grid, first), first) for tile in tiles]))


def window_of(bounds: Sequence[float], grid: Grid) -> Window:
    """The whole cells around west, south, east and north. It may reach past the grid."""
    west, south, east, north = bounds
    if grid.crs.is_geographic:
        width = east - west if east > west else east - west + 360
        west = float(grid.own_longitudes(np.array(west + width / 2))) - width / 2
        east = west + width
    cols, rows = ~grid.transform @ (np.array([west, east]), np.array([south, north]))
    left, top = (math.floor(each.min() + _TOLERANCE) for each in (cols, rows))
    right, bottom = (math.ceil(each.max() - _TOLERANCE) for each in (cols, rows))
    return Window(left, top, right - left, bottom - top)


def read_placed(tile: Raster, grid: Grid) -> Iterator[tuple[Window, np.ndarray]]:
    """A tile on windows of a grid that holds it: as it is if their cells agree, else bilinear."""
    place = window_of(_bounds_in(tile.grid, grid), grid)
    part = grid.part(place)
    corners = np.array([[0, part.width], [0, part.height]])
    is_aligned = (part.crs, part.shape) == (tile.grid.crs, tile.grid.shape) and np.allclose(
        ~part.transform @ tile.grid.transform @ corners, corners, rtol=0, atol=_TOLERANCE
    )
    for window in part.windows(64):
        values = tile.read(window) if is_aligned else tile.read_onto(part, window)
        left, top = place.col_off + window.col_off, place.row_off + window.row_off
        yield Window(left, top, window.width, window.height), values[0]


def _bounds_in(source: Grid, grid: Grid) -> Sequence[float]:
    if source.crs == grid.crs:
        return source.bounds
    bounds = transform_bounds(source.crs, grid.crs, *source.bounds)
    if not np.isfinite(bounds).all():
        raise InputError("The tiles lie too far apart to join. Check the CRS of each.")
    return bounds


def _union(windows: Sequence[Window]) -> Window:
    left, top = min(w.col_off for w in windows), min(w.row_off for w in windows)
    right = max(w.col_off + w.width for w in windows)
    bottom = max(w.row_off + w.height for w in windows)
    return Window(left, top, right - left, bottom - top)
