"""Finds rivers that enter across the edge of a clipped DEM, and would pass for headwaters."""

import numpy as np
from scipy import ndimage

from floodxai.io.grid import Grid
from floodxai.terrain import relief
from floodxai.terrain.dem import Dem
from floodxai.terrain.flow import Flow

VALLEY_RADIUS_M = 1000.0
MIN_VALLEY_DEPTH_M = 1.0
# Over one radius, a river's floor falls by less than this share of its valley's depth.
MAX_FALL_SHARE = 0.5
# A dam or a bridge may stand this share of the valley's depth above the floor.
MAX_BARRIER_SHARE = 0.5
MIN_RUN_RADII = 3
_SEARCH_RADII = 8
_MAX_CANDIDATES = 500
_EIGHT_WAYS = np.ones((3, 3), bool)


def valley_radius_cells(grid: Grid) -> int:
    """Wide enough to span a valley, and small beside the DEM."""
    return int(max(2, min(max(VALLEY_RADIUS_M / grid.cell_size_m, 20), min(grid.shape) / 15)))


def suspected_entries(dem: Dem, flow: Flow, edge: np.ndarray) -> dict[int, int]:
    """Where the floor of a gentle valley crosses the edge and drains far inwards.

    Maps the flat cell of each crossing to the first cell whose water does run inwards. The crossing
    itself may drain back over the edge, on a flat reach or behind a dam.
    """
    reach = valley_radius_cells(dem.grid)
    depth = -relief.above_mean(dem, reach * dem.grid.cell_size_m).ravel()[edge]
    above_floor = relief.above_lowest(dem, reach * dem.grid.cell_size_m).ravel()[edge]
    on_floor = (depth >= MIN_VALLEY_DEPTH_M) & (above_floor <= MAX_FALL_SHARE * depth)
    cells, depth = edge[on_floor], depth[on_floor]
    starts = {
        int(cells[i]): _inward_start(dem, flow, cells[i], MAX_BARRIER_SHARE * depth[i], reach)
        for i in _spread_out(cells, -depth, dem.grid.width, 2 * reach)
    }
    return {cell: start for cell, start in starts.items() if start is not None}


def mapped_entries(dem: Dem, rivers: np.ndarray, edge: np.ndarray) -> list[int]:
    """The flat cells at which mapped rivers come in.

    A connected network leaves by its lowest crossing of the edge, and enters by higher ones.
    """
    network = ndimage.label(rivers, _EIGHT_WAYS)[0]
    crossings = edge[rivers.ravel()[edge]]
    heights, owners = dem.elevation.ravel()[crossings], network.ravel()[crossings]
    del network
    reach = valley_radius_cells(dem.grid)
    entries = []
    for i in _spread_out(crossings, heights, dem.grid.width, reach):
        lowest = np.flatnonzero(owners == owners[i])[heights[owners == owners[i]].argmin()]
        apart = np.subtract(*np.transpose(np.divmod(crossings[[i, lowest]], dem.grid.width)))
        if heights[i] > heights[lowest] and np.hypot(*apart) > MIN_RUN_RADII * reach:
            entries.append(int(crossings[i]))
    return entries


def around(cell: int, reach: int, width: int) -> tuple[slice, slice]:
    row, col = divmod(int(cell), width)
    return np.s_[max(row - reach, 0) : row + reach + 1, max(col - reach, 0) : col + reach + 1]


def _spread_out(cells: np.ndarray, rank: np.ndarray, width: int, gap: int) -> list[int]:
    """Positions of cells more than ``gap`` apart, taking the lowest ranks first."""
    left = np.argsort(rank, kind="stable")
    rows, cols = np.divmod(cells, width)
    kept: list[int] = []
    while len(left) and len(kept) < _MAX_CANDIDATES:
        kept.append(left[0])
        left = left[np.hypot(rows[left] - rows[left[0]], cols[left] - cols[left[0]]) > gap]
    return kept


def _inward_start(dem: Dem, flow: Flow, cell: int, barrier_m: float, reach: int) -> int | None:
    width, level = dem.grid.width, dem.elevation.flat[cell]
    row, col = divmod(cell, width)
    window = around(cell, _SEARCH_RADII * reach, width)
    top, left = window[0].start, window[1].start
    # On fine grids every few cells will do; the lattice passes through the crossing itself.
    step = max(1, reach // 30)
    top, left = top + (row - top) % step, left + (col - left) % step
    near = dem.elevation[top : window[0].stop : step, left : window[1].stop : step]
    pools = ndimage.label(near <= level + barrier_m, _EIGHT_WAYS)[0]
    own_pool = pools == pools[(row - top) // step, (col - left) // step]
    rows, cols = np.nonzero(own_pool & (near <= level))
    rows, cols = rows * step + top, cols * step + left
    nearest_first = np.argsort(np.hypot(rows - row, cols - col), kind="stable")
    for index in nearest_first[np.unique(np.geomspace(1, len(rows), 40).astype(int) - 1)]:
        start = int(rows[index] * width + cols[index])
        outlet = int(flow.path(start)[-1])
        starts = np.array([(row, col), (rows[index], cols[index])])
        run = np.hypot(*(starts - divmod(outlet, width)).T).min()
        if run > MIN_RUN_RADII * reach and dem.elevation.flat[outlet] < level - barrier_m:
            return start
    return None
