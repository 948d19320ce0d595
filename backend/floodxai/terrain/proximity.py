"""How far each cell is from water: in a straight line, or by the least climbing."""

import numpy as np
from numba import njit

from floodxai.io.grid import Grid
from floodxai.terrain.dem import Dem, over_rows

_NONE = -(2**30)
_SETTLED_M = np.float32(1e-3)
_TILE = 62
# A tile with a rim of its neighbours' cells.
_SIDE = _TILE + 2


def distance_to(targets: np.ndarray, grid: Grid) -> np.ndarray:
    """Straight-line metres to the nearest target cell."""
    return _nearest(targets, grid, np.empty((0, 0), np.float32))


def value_at_nearest(targets: np.ndarray, grid: Grid, values: np.ndarray) -> np.ndarray:
    return _nearest(targets, grid, values)


def depth_to_water(
    dem: Dem, gradient: np.ndarray, water: np.ndarray, outlets: np.ndarray
) -> np.ndarray:
    """Metres of slope accumulated along the cheapest path to water (Murphy et al. 2007,
    doi:10.1672/0277-5212(2007)27[846:MWACOT]2.0.CO;2). Ground that nodata cuts off
    from all water takes its ``outlets``, given as flat cells, instead.
    """
    depth = np.where(water, np.float32(0), np.float32(np.inf))
    _sweep_until_settled(depth, gradient, *dem.grid.spacing_m)
    if len(cut_off := outlets[np.isinf(depth.flat[outlets])]):
        depth.flat[cut_off] = 0
        _sweep_until_settled(depth, gradient, *dem.grid.spacing_m)
    depth[np.isnan(gradient)] = np.nan
    return depth


def _nearest(targets: np.ndarray, grid: Grid, values: np.ndarray) -> np.ndarray:
    """Felzenszwalb and Huttenlocher's exact transform (doi:10.4086/toc.2012.v008a019).

    It works in four bytes a cell and takes each row's own cell size, which SciPy's cannot.
    """
    nearest_row = _nearest_in_column(targets)
    result = nearest_row.view(np.float32)
    over_rows(_nearest_in_row, grid, nearest_row, *grid.spacing_m, values, result)
    return result


@njit(cache=True, nogil=True)
def _nearest_in_column(targets: np.ndarray) -> np.ndarray:
    height, width = targets.shape
    nearest = np.empty((height, width), np.int32)
    last = np.full(width, _NONE, np.int32)
    for row in range(height):
        for col in range(width):
            last[col] = row if targets[row, col] else last[col]
            nearest[row, col] = last[col]
    for row in range(height - 2, -1, -1):
        for col in range(width):
            below, own = nearest[row + 1, col], nearest[row, col]
            nearest[row, col] = below if abs(below - row) < abs(own - row) else own
    return nearest


@njit(cache=True, nogil=True, error_model="numpy")
def _nearest_in_row(
    top: int,
    bottom: int,
    nearest_row: np.ndarray,
    dx: np.ndarray,
    dy: np.ndarray,
    values: np.ndarray,
    result: np.ndarray,
) -> None:
    width = nearest_row.shape[1]
    # The lower envelope of one parabola for each column: its target, height and first cell.
    cols, rows = np.empty(width, np.int64), np.empty(width, np.int64)
    heights, starts = np.empty(width), np.empty(width)
    for row in range(top, bottom):
        count, stretch = 0, dy[row] / dx[row]
        for col in range(width):
            if nearest_row[row, col] == _NONE:
                continue
            height, start = ((nearest_row[row, col] - row) * stretch) ** 2 + col * col, -np.inf
            while count:
                start = (height - heights[count - 1]) / (2 * (col - cols[count - 1]))
                if start > starts[count - 1]:
                    break
                count -= 1
            cols[count], rows[count] = col, nearest_row[row, col]
            heights[count], starts[count] = height, start
            count += 1
        own = 0
        for col in range(width):
            while own + 1 < count and starts[own + 1] < col:
                own += 1
            if count == 0:
                result[row, col] = np.nan
            elif values.size:
                result[row, col] = values[rows[own], cols[own]]
            else:
                across, down = col - cols[own], (row - rows[own]) * stretch
                result[row, col] = dx[row] * np.sqrt(across * across + down * down)


@njit(cache=True, nogil=True)
def _sweep_until_settled(
    depth: np.ndarray, slope: np.ndarray, dx: np.ndarray, dy: np.ndarray
) -> None:
    """Settle one tile at a time in the cache, and again whenever a neighbour has lowered it."""
    height, width = depth.shape
    pending = np.ones((-(-height // _TILE) + 2, -(-width // _TILE) + 2), np.bool_)
    tile, cost = np.empty((2, _SIDE, _SIDE), np.float32), np.empty((2, _SIDE, _SIDE), np.float32)
    step = 1
    while pending[1:-1, 1:-1].any():
        for i in np.arange(1, pending.shape[0] - 1)[::step]:
            for j in np.arange(1, pending.shape[1] - 1)[::step]:
                if not pending[i, j]:
                    continue
                top, left = max((i - 1) * _TILE - 1, 0), max((j - 1) * _TILE - 1, 0)
                rows, cols = min(i * _TILE + 1, height) - top, min(j * _TILE + 1, width) - left
                tile[0], cost[0] = np.inf, np.inf
                for row in range(rows):
                    for col in range(cols):
                        half = slope[top + row, left + col] / np.float32(2)
                        tile[0, row, col] = depth[top + row, left + col]
                        cost[0, row, col] = half if half == half else np.float32(np.inf)
                _settle(tile, cost, dx[top + rows // 2], dy[top + rows // 2])
                for row in range(rows):
                    down = -1 if row < 2 else 1 if row >= rows - 2 else 0
                    for col in range(cols):
                        if tile[0, row, col] < depth[top + row, left + col] - _SETTLED_M:
                            depth[top + row, left + col] = tile[0, row, col]
                            across = -1 if col < 2 else 1 if col >= cols - 2 else 0
                            pending[i + down, j] = pending[i, j + across] = True
                            pending[i + down, j + across] = True
                pending[i, j] = False
        step = -step


@njit(cache=True, nogil=True)
def _settle(tile: np.ndarray, cost: np.ndarray, dx: float, dy: float) -> None:
    """Sweep along columns, then along rows in a transposed copy, so that both run as vectors."""
    diagonal = np.float32(np.hypot(dx, dy))
    _transpose(cost[0], cost[1])
    moved = True
    while moved:
        moved = _sweep(tile[0], cost[0], np.float32(dy), diagonal)
        _transpose(tile[0], tile[1])
        moved |= _sweep(tile[1], cost[1], np.float32(dx), diagonal)
        _transpose(tile[1], tile[0])


@njit(cache=True, nogil=True, inline="always")
def _transpose(source: np.ndarray, target: np.ndarray) -> None:
    for row in range(_SIDE):
        for col in range(_SIDE):
            target[row, col] = source[col, row]


@njit(cache=True, nogil=True)
def _sweep(depth: np.ndarray, cost: np.ndarray, straight: float, diagonal: float) -> bool:
    """Carry depths down the rows and back up; say whether any fell."""
    last, last_cost = np.full(_SIDE + 2, np.inf, np.float32), np.zeros(_SIDE + 2, np.float32)
    fallen = 0
    for visit in range(2 * _SIDE - 1):
        row = np.uint32(min(visit, 2 * _SIDE - 2 - visit))
        for col in range(_SIDE):
            own, before = cost[row, col], depth[row, col]
            best = last[col + 1] + (own + last_cost[col + 1]) * straight
            left = last[col] + (own + last_cost[col]) * diagonal
            right = last[col + 2] + (own + last_cost[col + 2]) * diagonal
            best = left if left < best else best
            best = right if right < best else best
            fallen += best < before - _SETTLED_M
            depth[row, col] = best if best < before else before
        for col in range(_SIDE):
            last[col + 1], last_cost[col + 1] = depth[row, col], cost[row, col]
    return fallen > 0
