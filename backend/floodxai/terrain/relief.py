"""Height relative to the surroundings, at the scale of a street, a valley or a plain.

A wide neighbourhood is summarised on a coarser grid, four to seven blocks to its radius, so the
cost does not grow with the radius.
"""

import numpy as np
from numba import njit
from scipy import ndimage

from floodxai.terrain.dem import Dem
from floodxai.terrain.rows import over_rows

_BLOCKS_PER_RADIUS = 4


def above_mean(dem: Dem, radius_m: float) -> np.ndarray:
    """Height above the mean of the square that reaches ``radius_m`` each way."""
    block, size = _scale(dem, radius_m)
    total, count = _block_sums(dem.elevation, *block)
    for summed in (total, count):
        ndimage.uniform_filter(summed, size, output=summed, mode="constant")
    with np.errstate(invalid="ignore", divide="ignore"):
        total /= count
    del count
    return _above(dem, total, block)


def above_lowest(dem: Dem, radius_m: float) -> np.ndarray:
    """Height above the lowest ground of the square that reaches ``radius_m`` each way."""
    block, size = _scale(dem, radius_m)
    lowest = _block_minima(dem.elevation, *block)
    ndimage.minimum_filter(lowest, size, output=lowest, mode="nearest")
    return _above(dem, lowest, block)


def _scale(dem: Dem, radius_m: float) -> tuple[tuple[int, int], tuple[int, int]]:
    """The block and the filter, in cells and in blocks, as (rows, columns)."""
    width, height = (float(size.mean()) for size in dem.grid.spacing_m)
    radii = radius_m / height, radius_m / width
    down, across = (max(1, int(radius / _BLOCKS_PER_RADIUS)) for radius in radii)
    rows, cols = (2 * max(1, round(r / b)) + 1 for r, b in zip(radii, (down, across), strict=True))
    return (down, across), (rows, cols)


def _above(dem: Dem, coarse: np.ndarray, block: tuple[int, int]) -> np.ndarray:
    if block == (1, 1):
        return np.subtract(dem.elevation, coarse, out=coarse)
    result = np.empty_like(dem.elevation)
    over_rows(_subtract_interpolated, dem.grid, dem.elevation, coarse, *block, result)
    return result


@njit(cache=True, nogil=True)
def _block_sums(z: np.ndarray, down: int, across: int) -> tuple[np.ndarray, np.ndarray]:
    shape = -(-z.shape[0] // down), -(-z.shape[1] // across)
    total, count = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    for i in range(shape[0]):
        for j in range(shape[1]):
            summed, cells = 0.0, 0
            for row in range(i * down, min((i + 1) * down, z.shape[0])):
                for value in z[row, j * across : (j + 1) * across]:
                    if not np.isnan(value):
                        summed, cells = summed + value, cells + 1
            total[i, j], count[i, j] = summed, cells
    return total, count


@njit(cache=True, nogil=True)
def _block_minima(z: np.ndarray, down: int, across: int) -> np.ndarray:
    lowest = np.full((-(-z.shape[0] // down), -(-z.shape[1] // across)), np.inf, np.float32)
    block_of = np.arange(z.shape[1]) // across
    for row in range(z.shape[0]):
        line = lowest[row // down]
        for col in range(z.shape[1]):
            if z[row, col] < line[block_of[col]]:
                line[block_of[col]] = z[row, col]
    return lowest


@njit(cache=True, nogil=True)
def _subtract_interpolated(
    top: int,
    bottom: int,
    z: np.ndarray,
    coarse: np.ndarray,
    down: int,
    across: int,
    result: np.ndarray,
) -> None:
    last_row, last_col = coarse.shape[0] - 1, coarse.shape[1] - 1
    positions = np.clip((np.arange(z.shape[1]) + 0.5) / across - 0.5, 0, last_col)
    left = positions.astype(np.uint32)
    right, share = np.minimum(left + 1, last_col).astype(np.uint32), positions - left
    for row in range(top, bottom):
        position = min(max((row + 0.5) / down - 0.5, 0), last_row)
        upper, lower = coarse[int(position)], coarse[min(int(position) + 1, last_row)]
        line = upper + (lower - upper) * (position - int(position))
        for col in range(z.shape[1]):
            first = line[left[col]]
            result[row, col] = z[row, col] - (first + (line[right[col]] - first) * share[col])
