"""The shape of the ground around each cell, from its eight neighbours to a whole plain.

Slope, aspect, TPI and TRI equal GDAL's. Beside nodata and the border the ground is continued as a
plane, so edges have no false cliffs. A wide neighbourhood is summarised on a coarser grid, four to
seven blocks to its radius, so the cost does not grow with the radius.
"""

from collections.abc import Callable

import numpy as np
from affine import Affine
from numba import njit
from scipy import ndimage

from floodxai.io.grid import Grid
from floodxai.terrain.dem import COL_STEP, ROW_STEP, Dem, over_rows

FLAT_ASPECT = -1.0

# Takes the rise to each of the eight neighbours as (8, row, column), and the cell's size.
_Formula = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
_CELLS_IN_CACHE = 2**15
_BLOCKS_PER_RADIUS = 4
_EAST, _SOUTH_EAST, _SOUTH, _SOUTH_WEST, _WEST, _NORTH_WEST, _NORTH, _NORTH_EAST = range(8)


def gradient(dem: Dem) -> np.ndarray:
    """The tangent of the slope, by Horn's method."""

    def formula(*cell: np.ndarray) -> np.ndarray:
        along_row, down_column = _horn(*cell)
        return np.sqrt(along_row * along_row + down_column * down_column)

    return _evaluate(dem, formula)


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

    def formula(rise: np.ndarray, dx: np.ndarray, dy: np.ndarray) -> np.ndarray:
        along_row = (rise[_EAST] + rise[_WEST]) / dx**2
        down_column = (rise[_SOUTH] + rise[_NORTH]) / dy**2
        return -100 * (along_row + down_column)

    return _evaluate(dem, formula)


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


def above_mean(dem: Dem, radius_m: float) -> np.ndarray:
    """Height above the mean of the square that reaches ``radius_m`` each way."""
    block, size = _scale(dem, radius_m)
    return above_blocks(dem, _mean_around(dem, block, size), block)


def above_lowest(dem: Dem, radius_m: float) -> np.ndarray:
    """Height above the lowest ground of that square."""
    block, size = _scale(dem, radius_m)
    return above_blocks(dem, _least_around(dem, block, size), block)


def below_highest(dem: Dem, radius_m: float) -> np.ndarray:
    """Depth below the highest ground of a disc. A square would stamp its edges on a map."""
    block, size = _scale(dem, radius_m)
    down, across = np.ogrid[tuple(slice(-(side // 2), side // 2 + 1) for side in size)]
    half_widths = (np.hypot(down / size[0], across / size[1]) <= 0.5).sum(axis=1) // 2
    negated = _block_minima(dem.elevation, *block, -1)
    highest = np.empty_like(negated)
    over_rows(_highest_of_disc, _block_grid(dem, block, negated), negated, half_widths, highest)
    del negated
    above = above_blocks(dem, highest, block)
    return np.negative(above, out=above)


def relief(dem: Dem, radius_m: float) -> np.ndarray:
    """The mean of that square above its lowest ground: how rugged the surroundings are."""
    block, size = _scale(dem, radius_m)
    negated = _mean_around(dem, block, size)
    np.subtract(_least_around(dem, block, size), negated, out=negated)
    above = above_blocks(dem, negated, block)
    return np.subtract(above, dem.elevation, out=above)


def _mean_around(dem: Dem, block: tuple[int, int], size: tuple[int, int]) -> np.ndarray:
    total, count = _block_sums(dem.elevation, *block)
    for summed in (total, count):
        ndimage.uniform_filter(summed, size, output=summed, mode="constant")
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.divide(total, count, out=total)


def _least_around(dem: Dem, block: tuple[int, int], size: tuple[int, int]) -> np.ndarray:
    least = _block_minima(dem.elevation, *block, 1)
    return ndimage.minimum_filter(least, size, output=least, mode="nearest")


def lowest_of_blocks(dem: Dem, block: int) -> Dem:
    """A coarser DEM without voids, in which every valley keeps its floor."""
    with dem.bridged() as whole:
        lowest = _block_minima(whole.elevation, block, block, 1)
    lowest[np.isinf(lowest)] = np.nan
    return Dem(_block_grid(dem, (block, block), lowest), lowest, is_bridged=True)


def _block_grid(dem: Dem, block: tuple[int, int], coarse: np.ndarray) -> Grid:
    return Grid(dem.grid.crs, dem.grid.transform @ Affine.scale(*block[::-1]), *coarse.shape)


def above_blocks(dem: Dem, coarse: np.ndarray, block: tuple[int, int]) -> np.ndarray:
    """Height above a level that is given for each block. ``coarse`` may be overwritten."""
    if block == (1, 1):
        return np.subtract(dem.elevation, coarse, out=coarse)
    result = np.empty_like(dem.elevation)
    over_rows(_subtract_blocks, dem.grid, dem.elevation, coarse, *block, result)
    return result


def _horn(rise: np.ndarray, dx: np.ndarray, dy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradient along a row and down a column."""
    to_south_east = rise[_SOUTH_EAST] - rise[_NORTH_WEST]
    to_north_east = rise[_NORTH_EAST] - rise[_SOUTH_WEST]
    return (
        (2 * (rise[_EAST] - rise[_WEST]) + to_south_east + to_north_east) / (8 * dx),
        (2 * (rise[_SOUTH] - rise[_NORTH]) + to_south_east - to_north_east) / (8 * dy),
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
    summed = np.empty(width, np.float32)
    for row in range(top, bottom):
        line = row - top
        # A sum is NaN wherever a neighbour is missing.
        summed[:] = 0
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
                summed[col] += rises[k, line, col]
        for col in range(width):
            if np.isnan(summed[col]) and not np.isnan(z[row, col]):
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
            index[row, col] = np.nan if np.isnan(aspects[row, col]) else 0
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


def _scale(dem: Dem, radius_m: float) -> tuple[tuple[int, int], tuple[int, int]]:
    """The block and the filter, in cells and in blocks, as (rows, columns)."""
    width, height = (float(size.mean()) for size in dem.grid.spacing_m)
    radii = radius_m / height, radius_m / width
    down, across = (max(1, int(radius / _BLOCKS_PER_RADIUS)) for radius in radii)
    rows, cols = (2 * max(1, round(r / b)) + 1 for r, b in zip(radii, (down, across), strict=True))
    return (down, across), (rows, cols)


@njit(cache=True, nogil=True)
def _block_sums(z: np.ndarray, down: int, across: int) -> tuple[np.ndarray, np.ndarray]:
    shape = -(-z.shape[0] // down), -(-z.shape[1] // across)
    total, count = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    column_sums, column_cells = np.empty(z.shape[1]), np.empty(z.shape[1], np.int32)
    for i in range(shape[0]):
        column_sums[:], column_cells[:] = 0, 0
        for row in range(i * down, min((i + 1) * down, z.shape[0])):
            for col in range(z.shape[1]):
                is_ground = not np.isnan(z[row, col])
                column_sums[col] += z[row, col] if is_ground else 0
                column_cells[col] += is_ground
        for j in range(shape[1]):
            summed, cells = 0.0, 0
            for col in range(j * across, min((j + 1) * across, z.shape[1])):
                summed, cells = summed + column_sums[col], cells + column_cells[col]
            total[i, j], count[i, j] = summed, cells
    return total, count


@njit(cache=True, nogil=True)
def _block_minima(z: np.ndarray, down: int, across: int, sign: int) -> np.ndarray:
    """The least of ``sign`` × z in each block; infinite where it has no ground."""
    lowest = np.full((-(-z.shape[0] // down), -(-z.shape[1] // across)), np.inf, np.float32)
    columns = np.empty(z.shape[1], np.float32)
    for i in range(len(lowest)):
        # Down the columns first, which runs as vectors.
        columns[:] = np.inf
        for row in range(i * down, min((i + 1) * down, z.shape[0])):
            for col in range(z.shape[1]):
                value = np.float32(sign) * z[row, col]
                columns[col] = value if value < columns[col] else columns[col]
        for j in range(lowest.shape[1]):
            for col in range(j * across, min((j + 1) * across, z.shape[1])):
                lowest[i, j] = min(lowest[i, j], columns[col])
    return lowest


@njit(cache=True, nogil=True)
def _highest_of_disc(
    top: int, bottom: int, negated: np.ndarray, half_widths: np.ndarray, highest: np.ndarray
) -> None:
    """Whole rows are shifted and compared, which runs as vectors, unlike SciPy's footprints."""
    height, width = negated.shape
    highest[top:bottom] = -np.inf
    for row in range(top, bottom):
        for other, half in enumerate(half_widths, row - len(half_widths) // 2):
            if not 0 <= other < height:
                continue
            for shift in range(max(-half, 1 - width), min(half, width - 1) + 1):
                here, there = highest[row, max(-shift, 0) :], negated[other, max(shift, 0) :]
                for col in range(width - abs(shift)):
                    here[col] = -there[col] if -there[col] > here[col] else here[col]


@njit(cache=True, nogil=True)
def interpolate_blocks(
    coarse: np.ndarray, down: int, across: int, top: int, bottom: int, width: int
) -> np.ndarray:
    """Some rows of the fine grid, bilinear between the centres of its blocks."""
    result = np.empty((bottom - top, width))
    for row, (upper, lower, share) in enumerate(_between(coarse, down, across, top, bottom, width)):
        for col in range(width):
            result[row, col] = upper[col] + (lower[col] - upper[col]) * share
    return result


@njit(cache=True, nogil=True)
def _subtract_blocks(
    top: int,
    bottom: int,
    z: np.ndarray,
    coarse: np.ndarray,
    down: int,
    across: int,
    result: np.ndarray,
) -> None:
    rows = _between(coarse, down, across, top, bottom, z.shape[1])
    for row, (upper, lower, share) in enumerate(rows, top):
        for col in range(z.shape[1]):
            result[row, col] = z[row, col] - (upper[col] + (lower[col] - upper[col]) * share)


@njit(cache=True, nogil=True)
def _between(
    coarse: np.ndarray, down: int, across: int, top: int, bottom: int, width: int
) -> list[tuple[np.ndarray, np.ndarray, float]]:
    """For each fine row: the widened coarse rows above and below it, and the lower one's share."""
    last_row, last_col = coarse.shape[0] - 1, coarse.shape[1] - 1
    columns = np.clip((np.arange(width) + 0.5) / across - 0.5, 0, last_col)
    left = columns.astype(np.uint32)
    right, share = np.minimum(left + 1, last_col).astype(np.uint32), columns - left
    rows = np.clip((np.arange(top, bottom) + 0.5) / down - 0.5, 0, last_row)
    first = int(rows[0])
    wide = np.empty((int(rows[-1]) + 2 - first, width))
    for i in range(len(wide)):
        line = coarse[min(first + i, last_row)]
        for col in range(width):
            wide[i, col] = line[left[col]] + (line[right[col]] - line[left[col]]) * share[col]
    return [(wide[int(at) - first], wide[int(at) + 1 - first], at - int(at)) for at in rows]
