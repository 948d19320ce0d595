"""Puts the values of one grid onto the cells of another.

GDAL's ``WarpedVRT`` is not used. It takes one nodata value for all bands and knows none of the
undeclared ones, so a fill value would be blended into its neighbours. And from a finer source its
bilinear value for a cell changes with the window that is read.
"""

from collections.abc import Callable

import numpy as np
from rasterio.windows import Window

from floodxai.io.grid import Grid, overlap

# Gives the values of a window of the source as (band, row, column), with NaN for nodata.
Reader = Callable[[Window], np.ndarray]

_LATTICE_M = 500
_CELLS_PER_READ = 2**22


def align(
    read: Reader, source: Grid, grid: Grid, window: Window, *, bands: int = 1, nearest: bool = False
) -> np.ndarray:
    """The source's values on a window of ``grid``; the answer does not depend on the window.

    Each cell takes the value at its centre: the ``nearest``, or else bilinear. For bilinear values
    a source with much finer cells is first averaged in blocks.
    """
    if grid == source:
        return read(window)
    values = np.full((bands, int(window.height), int(window.width)), np.nan, np.float32)
    block = 1 if nearest else max(1, int(grid.cell_size_m / source.cell_size_m))
    all_rows, all_cols = _positions(source, grid, window)
    inside = (all_rows >= 0) & (all_rows < source.height)
    inside &= (all_cols >= 0) & (all_cols < source.width)
    # A window across the seam of a global source lies on both its ends, and not on its middle.
    first_half = all_cols < source.width / 2
    parts = [inside & first_half, inside & ~first_half] if source.circles_earth else [inside]
    for part in filter(np.any, parts):
        rows, cols = all_rows[part] / block, all_cols[part] / block
        top, left = max(int(rows.min()) - 1, 0), int(cols.min()) - 1
        needed = Window(left, top, int(cols.max()) + 2 - left, int(rows.max()) + 2 - top)
        blocks = _block_means(read, source, needed, bands, block)
        rows, cols = rows - top, cols - left
        closest = blocks[:, rows.astype(int), cols.astype(int)]
        values[:, part] = closest if nearest else _bilinear(blocks, rows, cols, closest)
    return values


def _positions(source: Grid, grid: Grid, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """The source's fractional rows and columns under the centres of the window's cells."""
    rows, cols = (np.arange(part.start, part.stop) for part in window.toslices())
    if grid.crs == source.crs:
        x, y = grid.centres(*np.meshgrid(rows, cols, indexing="ij"))
    else:
        x, y = _reprojected_centres(grid, rows, cols, source)
    source_cols, source_rows = ~source.transform @ (source.own_longitudes(x), y)
    return source_rows, source_cols


def _reprojected_centres(
    grid: Grid, rows: np.ndarray, cols: np.ndarray, target: Grid
) -> tuple[np.ndarray, np.ndarray]:
    """Exact on a lattice fixed to the grid, and linear in between."""
    from pyproj import Transformer

    gap = int(np.clip(_LATTICE_M / grid.cell_size_m, 1, 32))
    node_rows, node_cols = (np.arange(a[0] // gap, a[-1] // gap + 2) * gap for a in (rows, cols))
    nodes = grid.centres(*np.meshgrid(node_rows, node_cols, indexing="ij"))
    transformer = Transformer.from_crs(grid.crs.to_wkt(), target.crs.to_wkt(), always_xy=True)
    exact = np.array(transformer.transform(*nodes))
    exact[~np.isfinite(exact)] = np.nan

    def between(start: np.ndarray, end: np.ndarray, share: np.ndarray) -> np.ndarray:
        change = end - start
        if target.crs.is_geographic:
            # From 179.9° to -179.9° the way is short.
            change[0] -= 360 * np.round(change[0] / 360)
        return start + change * share

    row, down = np.divmod(rows - node_rows[0], gap)
    col, right = np.divmod(cols - node_cols[0], gap)
    along = between(exact[:, :, col], exact[:, :, col + 1], right / gap)
    x, y = between(along[:, row], along[:, row + 1], (down / gap)[:, None])
    return x, y


def _block_means(read: Reader, source: Grid, blocks: Window, bands: int, block: int) -> np.ndarray:
    """``blocks`` counts squares of ``block`` cells a side, and may reach past the source."""
    height, width = int(blocks.height), int(blocks.width)
    means = np.empty((bands, height, width), np.float32)
    strip = max(1, _CELLS_PER_READ // (width * block * block))
    for row in range(0, height, strip):
        count = min(strip, height - row)
        top, left = (blocks.row_off + row) * block, blocks.col_off * block
        fine = _read_padded(read, source, Window(left, top, width * block, count * block), bands)
        if block > 1:
            fine = fine.reshape(bands, count, block, width, block)
            with np.errstate(invalid="ignore"):
                fine = np.nansum(fine, (2, 4), float) / np.isfinite(fine).sum((2, 4))
        means[:, row : row + count] = fine
    return means


def _read_padded(read: Reader, source: Grid, window: Window, bands: int) -> np.ndarray:
    """Past its edge a source is NaN, or begins again if it circles the Earth."""
    values = np.full((bands, int(window.height), int(window.width)), np.nan, np.float32)
    for shift in (-source.width, 0, source.width) if source.circles_earth else (0,):
        shifted = Window(window.col_off + shift, window.row_off, window.width, window.height)
        (rows, cols), in_window = overlap(shifted, source.shape)
        if rows.start < rows.stop and cols.start < cols.stop:
            values[:, *in_window] = read(Window.from_slices(rows, cols))
    return values


def _bilinear(
    source: np.ndarray, rows: np.ndarray, cols: np.ndarray, nearest: np.ndarray
) -> np.ndarray:
    """Blend the four cells around each position, leaving out those without data."""
    total, weights = np.zeros(nearest.shape), np.zeros(nearest.shape)
    (top, down), (left, right) = np.divmod(rows - 0.5, 1), np.divmod(cols - 0.5, 1)
    for row, row_weight in ((top, 1 - down), (top + 1, down)):
        for col, col_weight in ((left, 1 - right), (left + 1, right)):
            corner = source[:, row.clip(0).astype(int), col.clip(0).astype(int)]
            weight = np.where(np.isnan(corner), 0, row_weight * col_weight)
            total += weight * np.nan_to_num(corner)
            weights += weight
    return np.divide(total, weights, out=np.full(total.shape, np.nan), where=~np.isnan(nearest))
