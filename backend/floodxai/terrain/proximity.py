"""The nearest target cell in a straight line."""

import numpy as np
from numba import njit

from floodxai.io.grid import Grid
from floodxai.terrain.rows import over_rows

_NONE = -(2**30)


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
