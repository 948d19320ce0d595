"""Tells voids, which water crosses, from the sea and the outside of a clip, where it leaves.

A void is nodata that ground encloses, such as a speckle or a masked lake, or that is long and
narrow, such as a stripe or a masked river, even if it reaches the border.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

# Narrow nodata is sought at each of these widths, in cells, since a stripe may end in a wide bay.
_WIDTHS = (250, 32, 8, 3)
# Banks must be this many times as long as the mouth, which a notch in a clip's outline is not.
_BANK_TO_MOUTH = 4
# An inlet wider than a stripe is the sea if this share of its banks is this low.
_STRIPE_CELLS, _SHORE_SHARE, _SHORE_M = 8, 0.25, 5.0
# It is another catchment if the ground falls away behind this share. Along a stripe, half does.
_CREST_SHARE = 0.6
# Deep in a void, low levels widen this much with each ring, or a valley's sides would meet and dam
# a lake. In a stripe that would join one valley to the next.
_SIDEWAYS_STEPS = 3

_UNBOUNDED = 255
_GROUND, _UNDECIDED, _OUTSIDE, _VOID, _SEEN = range(5)


class Voids(NamedTuple):
    """Flat cells, and the level in metres at which water crosses each."""

    cells: np.ndarray
    levels: np.ndarray


NO_VOIDS = Voids(np.empty(0, np.int32), np.empty(0, np.float32))


def find_voids(elevation: np.ndarray) -> Voids:
    """The voids of a DEM, each cell at the level of the lowest bank nearby.

    An interpolated surface would dam a river that is narrower than the void. The lowest bank never
    stands above the water that arrives there.

    Args:
        elevation: Float32 heights in metres, with NaN for nodata.

    Example:
        >>> hillside = np.arange(20, dtype=np.float32).reshape(4, 5)
        >>> hillside[0, 0] = hillside[2, 2] = np.nan
        >>> voids = find_voids(hillside)
        >>> print(voids.cells, voids.levels)
        [12] [6.]
    """
    missing = np.isnan(elevation)
    if not missing.any():
        return NO_VOIDS
    # A rim of outside spares the kernels any test for the border.
    state = np.pad(missing.view(np.uint8), 1, constant_values=_OUTSIDE)
    del missing
    row_length, gap = state.shape[1], _gap_widths(state).ravel()
    state, ground = state.ravel(), np.pad(elevation, 1, constant_values=np.nan).ravel()
    # Untouched pages of this buffer take no memory.
    queue = np.empty(len(state), np.int32)
    _spread_outside(state, gap, _WIDTHS[0], _border_cells(*elevation.shape), queue, row_length)
    for width in _WIDTHS:
        undecided = np.flatnonzero(state == _UNDECIDED).astype(np.int32)
        _spread_outside(state, gap, width, undecided, queue, row_length)
        _mark_voids(state, ground, width > _STRIPE_CELLS, undecided, queue, row_length)
    del gap, undecided
    padded = np.flatnonzero(state == _VOID).astype(np.int32)
    _level_from_banks(state, ground, padded, queue, row_length)
    rows, cols = np.divmod(padded, row_length)
    return Voids((rows - 1) * elevation.shape[1] + cols - 1, ground[padded])


def _border_cells(height: int, width: int) -> np.ndarray:
    """The outermost cells of a grid, as flat cells of that grid with a rim."""
    rows, cols = np.arange(1, height + 1) * (width + 2), np.arange(1, width + 1)
    sides = [rows + 1, rows + width, rows[0] + cols, rows[-1] + cols]
    return np.concatenate(sides).astype(np.int32)


@njit(cache=True, nogil=True)
def _gap_widths(state: np.ndarray) -> np.ndarray:
    """For each nodata cell, the shorter gap from ground to ground along its row or its column."""
    height, width = state.shape
    gap = np.full(state.shape, _UNBOUNDED, np.uint8)
    ground_above = np.full(width, -_UNBOUNDED - 1)
    for row in range(height):
        ground_left = -_UNBOUNDED - 1
        for col in range(width):
            if state[row, col] != _GROUND:
                continue
            across, down = col - ground_left - 1, row - ground_above[col] - 1
            if 0 < across < _UNBOUNDED:
                for between in range(ground_left + 1, col):
                    gap[row, between] = min(gap[row, between], across)
            if 0 < down < _UNBOUNDED:
                for between in range(ground_above[col] + 1, row):
                    gap[between, col] = min(gap[between, col], down)
            ground_left, ground_above[col] = col, row
    return gap


@njit(cache=True, nogil=True)
def _spread_outside(
    state: np.ndarray,
    gap: np.ndarray,
    width: int,
    starts: np.ndarray,
    stack: np.ndarray,
    row_length: int,
) -> None:
    """Let the outside run into all nodata that is wider than ``width``."""
    for start in starts:
        if state[start] != _UNDECIDED or gap[start] <= width:
            continue
        beside = state[start - 1], state[start + 1], state[start - row_length]
        if _OUTSIDE not in beside and state[start + row_length] != _OUTSIDE:
            continue
        state[start], stack[0], waiting = _OUTSIDE, start, 1
        while waiting:
            waiting -= 1
            cell = stack[waiting]
            # The neighbours in the row go on last, and so are taken first.
            for other in (cell - row_length, cell + row_length, cell - 1, cell + 1):
                if state[other] == _UNDECIDED and gap[other] > width:
                    state[other], stack[waiting] = _OUTSIDE, other
                    waiting += 1


@njit(cache=True, nogil=True)
def _mark_voids(
    state: np.ndarray,
    ground: np.ndarray,
    is_wide: bool,
    starts: np.ndarray,
    queue: np.ndarray,
    row_length: int,
) -> None:
    """Judge each patch of undecided nodata by its banks, and by its mouth on the outside."""
    for start in starts:
        if state[start] != _UNDECIDED:
            continue
        state[start], queue[0] = _SEEN, start
        head, tail = 0, 1
        bank = shore = crest = mouth = 0
        while head < tail:
            cell = queue[head]
            head += 1
            for other in (cell - 1, cell + 1, cell - row_length, cell + row_length):
                if state[other] == _UNDECIDED:
                    state[other], queue[tail] = _SEEN, other
                    tail += 1
                elif state[other] == _OUTSIDE:
                    mouth += 1
                elif state[other] == _GROUND:
                    bank += 1
                    shore += abs(ground[other]) <= _SHORE_M
                    behind = other + (other - cell)
                    crest += ground[other] > ground[behind]
        is_sea, is_beyond_divide = shore >= _SHORE_SHARE * bank, crest >= _CREST_SHARE * bank
        is_inlet = is_wide and (is_sea or is_beyond_divide)
        if not mouth or (bank >= _BANK_TO_MOUTH * mouth and not is_inlet):
            for cell in queue[:tail]:
                state[cell] = _VOID
    for cell in starts:
        if state[cell] == _SEEN:
            state[cell] = _UNDECIDED


@njit(cache=True, nogil=True)
def _level_from_banks(
    state: np.ndarray, ground: np.ndarray, cells: np.ndarray, queue: np.ndarray, row_length: int
) -> None:
    """Fill from the banks inwards, a ring at a time: each cell takes its lowest neighbour."""
    up, down = -row_length, row_length
    steps = np.array([-1, 1, up, down, up - 1, up + 1, down - 1, down + 1])
    head = tail = depth = 0
    for cell in cells:
        for step in steps:
            if state[cell + step] == _GROUND:
                state[cell], queue[tail] = _SEEN, cell
                tail += 1
                break
    while head < tail:
        ring = queue[head:tail]
        head = tail
        for cell in ring:
            lowest = np.inf
            for step in steps:
                other = cell + step
                if state[other] == _GROUND:
                    lowest = min(lowest, ground[other])
                elif state[other] == _VOID:
                    state[other], queue[tail] = _SEEN, other
                    tail += 1
            ground[cell] = lowest
        for cell in ring:
            state[cell] = _GROUND
        depth += 1
        if depth == 1:
            # A few voids in a row on a narrow bed would otherwise stand as high as its sides.
            _lower_to_neighbours(state, ground, ring, steps)
        elif depth > _STRIPE_CELLS:
            for _ in range(_SIDEWAYS_STEPS):
                _lower_to_neighbours(state, ground, ring, steps)


@njit(cache=True, nogil=True)
def _lower_to_neighbours(
    state: np.ndarray, ground: np.ndarray, ring: np.ndarray, steps: np.ndarray
) -> None:
    lowest = ground[ring]
    for index, cell in enumerate(ring):
        for step in steps:
            if state[cell + step] == _GROUND:
                lowest[index] = min(lowest[index], ground[cell + step])
    ground[ring] = lowest
