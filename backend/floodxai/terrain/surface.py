"""Factors of a cell's 3 x 3 neighbourhood. Slope, aspect, TPI and TRI equal GDAL's.

Beside nodata and the border the ground is continued as a plane, so edges have no false cliffs.
"""

from collections.abc import Callable

import numpy as np
from numba import njit

from floodxai.terrain.dem import Dem
from floodxai.terrain.depressions import COL_STEP, ROW_STEP
from floodxai.terrain.rows import over_rows

FLAT_ASPECT = -1.0

# Takes the rise to each of the eight neighbours as (8, row, column), and the cell's size.
_Formula = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
_CELLS_IN_CACHE = 2**15


def gradient(dem: Dem) -> np.ndarray:
    """The tangent of the slope, by Horn's method."""
    return _evaluate(dem, lambda *cell: np.sqrt(np.add(*np.square(_horn(*cell)))))


def aspect(dem: Dem) -> np.ndarray:
    """The downhill direction in degrees clockwise from north; -1 on flats."""
    east, north = np.sign([dem.grid.transform.a, dem.grid.transform.e]).astype(np.float32)

    def formula(*cell: np.ndarray) -> np.ndarray:
        along_row, down_column = _horn(*cell)
        degrees = np.degrees(np.arctan2(east * along_row, north * down_column)) + 180
        degrees[degrees >= 360] = 0
        return np.where((along_row == 0) & (down_column == 0), FLAT_ASPECT, degrees)

    return _evaluate(dem, formula)


def curvature(dem: Dem) -> np.ndarray:
    """Zevenbergen and Thorne's total curvature per 100 m: positive on crests, as in ArcGIS."""
    return _evaluate(dem, lambda r, dx, dy: -100 * ((r[0] + r[4]) / dx**2 + (r[2] + r[6]) / dy**2))


def position_index(dem: Dem) -> np.ndarray:
    """Height above the mean of the eight neighbours."""
    return _evaluate(dem, lambda rise, dx, dy: rise.sum(axis=0) / -8)


def ruggedness_index(dem: Dem) -> np.ndarray:
    """Riley's root of the summed squared differences from the eight neighbours."""
    return _evaluate(dem, lambda rise, dx, dy: np.sqrt(np.einsum("kij,kij->ij", rise, rise)))


def convergence_index(dem: Dem) -> np.ndarray:
    """From -100, where all neighbours slope towards the cell, to 100, where all slope away."""
    index = np.empty_like(dem.elevation)
    width, height = dem.grid.spacing_m
    east, north = np.sign([dem.grid.transform.a, dem.grid.transform.e])
    towards = np.arctan2(-east * np.outer(width, COL_STEP), -north * np.outer(height, ROW_STEP))
    bearings = (np.degrees(towards) % 360).astype(np.float32)
    over_rows(_convergence, dem.grid, aspect(dem), bearings, index)
    return index


def _horn(rise: np.ndarray, dx: np.ndarray, dy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    falling, rising = rise[1] - rise[5], rise[7] - rise[3]
    return (
        (2 * (rise[0] - rise[4]) + falling + rising) / (8 * dx),
        (2 * (rise[2] - rise[6]) + falling - rising) / (8 * dy),
    )


def _evaluate(dem: Dem, formula: _Formula) -> np.ndarray:
    result = np.empty_like(dem.elevation)
    dx, dy = (size.astype(np.float32)[:, None] for size in dem.grid.spacing_m)
    rows = max(1, _CELLS_IN_CACHE // dem.grid.width)

    def band(top: int, bottom: int) -> None:
        for first in range(top, bottom, rows):
            part = slice(first, min(first + rows, bottom))
            result[part] = formula(_rises(dem.elevation, part.start, part.stop), dx[part], dy[part])

    over_rows(band, dem.grid)
    return result


@njit(cache=True, nogil=True)
def _rises(z: np.ndarray, top: int, bottom: int) -> np.ndarray:
    height, width = z.shape
    rises = np.empty((8, bottom - top, width), np.float32)
    known = np.empty(width, np.float32)
    for row in range(top, bottom):
        line = row - top
        known[:] = 0
        for k in range(8):
            rises[k, line, 0] = rises[k, line, width - 1] = np.nan
            if 0 <= row + ROW_STEP[k] < height:
                first, last = max(0, -COL_STEP[k]), width - max(0, COL_STEP[k])
                here, there = z[row, first:last], z[row + ROW_STEP[k], first + COL_STEP[k] :]
                rise = rises[k, line, first:last]
                for i in range(last - first):
                    rise[i] = there[i] - here[i]
            else:
                rises[k, line] = np.nan
            for col in range(width):
                known[col] += rises[k, line, col]
        for col in range(width):
            if np.isnan(known[col]) and not np.isnan(z[row, col]):
                _continue_as_plane(rises[:, line, col])
    return rises


@njit(cache=True, nogil=True)
def _continue_as_plane(rise: np.ndarray) -> None:
    for k in range(0, 8, 2):
        if np.isnan(rise[k]):
            rise[k] = 0 if np.isnan(rise[(k + 4) % 8]) else -rise[(k + 4) % 8]
    for k in range(1, 8, 2):
        if np.isnan(rise[k]):
            rise[k] = rise[k - 1] + rise[(k + 1) % 8]


@njit(cache=True, nogil=True)
def _convergence(
    top: int, bottom: int, aspects: np.ndarray, bearings: np.ndarray, index: np.ndarray
) -> None:
    height, width = aspects.shape
    turn, right_angle = np.float32(360), np.float32(90)
    for row in range(top, bottom):
        for col in range(width):
            index[row, col] = 0 * aspects[row, col]
        for k in range(8):
            if 0 <= row + ROW_STEP[k] < height:
                first, last = max(0, -COL_STEP[k]), width - max(0, COL_STEP[k])
                there, sums = (
                    aspects[row + ROW_STEP[k], first + COL_STEP[k] :],
                    index[row, first:last],
                )
                bearing = bearings[row, k]
                for i in range(last - first):
                    angle = abs(there[i] - bearing)
                    away = (min(angle, turn - angle) - right_angle) * np.float32(100 / 90 / 8)
                    # Flat and missing neighbours are neutral.
                    sums[i] += away if there[i] >= 0 else np.float32(0)
