"""How far each cell is from the drainage: in a straight line, and in accumulated slope."""

import numpy as np
from numba import njit

from floodxai.io.grid import Grid
from floodxai.terrain.dem import Dem
from floodxai.terrain.rows import over_rows

_NONE = -(2**30)
_SETTLED_M = 1e-3
_TILE = 64


def distance_to(targets: np.ndarray, grid: Grid) -> np.ndarray:
    """Straight-line metres to the nearest target cell."""
    return _nearest(targets, grid, np.empty((0, 0), np.float32))


def value_at_nearest(targets: np.ndarray, grid: Grid, values: np.ndarray) -> np.ndarray:
    return _nearest(targets, grid, values)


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


@njit(cache=True, nogil=True)
def _sweep_until_settled(
    depth: np.ndarray, slope: np.ndarray, dx: np.ndarray, dy: np.ndarray
) -> None:
    """Relax one tile at a time, again whenever a neighbouring tile has changed."""
    height, width = depth.shape
    pending = np.ones((-(-height // _TILE) + 2, -(-width // _TILE) + 2), np.bool_)
    step = 1
    while pending[1:-1, 1:-1].any():
        for i in np.arange(1, pending.shape[0] - 1)[::step]:
            for j in np.arange(1, pending.shape[1] - 1)[::step]:
                if pending[i, j]:
                    # The tile with a rim of its neighbours' cells.
                    top, bottom = max((i - 1) * _TILE - 1, 0), min(i * _TILE + 1, height)
                    left, right = max((j - 1) * _TILE - 1, 0), min(j * _TILE + 1, width)
                    tile = depth[top:bottom, left:right].copy()
                    cost = slope[top:bottom, left:right] * np.float32(0.5)
                    if _relax(tile, cost, dx[top:bottom], dy[top:bottom]):
                        depth[top:bottom, left:right] = tile
                        pending[i - 1 : i + 2, j - 1 : j + 2] = True
                    else:
                        pending[i, j] = False
        step = -step


@njit(cache=True, nogil=True)
def _relax(depth: np.ndarray, cost: np.ndarray, dx: np.ndarray, dy: np.ndarray) -> bool:
    """Sweep down, up, right and left once. NaN costs compare false, so nodata blocks paths."""
    height, width = depth.shape
    before = depth.copy()
    for step in (1, -1):
        for row in range(1 if step > 0 else height - 2, height if step > 0 else -1, step):
            for shift in (-1, 0, 1):
                length = np.float32(np.hypot(shift * dx[row], dy[row]))
                first, last = max(0, -shift), width - max(0, shift)
                here, own = depth[row, first:last], cost[row, first:last]
                there, other = depth[row - step, first + shift :], cost[row - step, first + shift :]
                for i in range(last - first):
                    through = there[i] + (own[i] + other[i]) * length
                    here[i] = through if through < here[i] else here[i]
        for col in range(1 if step > 0 else width - 2, width if step > 0 else -1, step):
            for row in range(height):
                rise = (cost[row, col] + cost[row, col - step]) * np.float32(dx[row])
                through = depth[row, col - step] + rise
                depth[row, col] = through if through < depth[row, col] else depth[row, col]
    return bool((depth < before - np.float32(_SETTLED_M)).any())
