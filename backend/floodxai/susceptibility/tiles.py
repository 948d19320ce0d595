"""Tiles for the networks that see a neighbourhood: drawn for training, and blended for maps.

Maps use tiles on one lattice fixed to the grid, fading into each other where they overlap. So a
map has no seams and does not depend on the windows in which it was made.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from rasterio.windows import Window

from floodxai.io.grid import overlap, widen
from floodxai.susceptibility.labels import UNKNOWN
from floodxai.susceptibility.sampling import Cells, by_window

TILE = 32
OVERLAP = 8
STRIDE = TILE - OVERLAP
# A training tile holds its sample in its middle half, so it reaches no further than this.
REACH = TILE * 3 // 4

_TILES_PER_BATCH = 256
_RAMP = np.minimum(np.minimum(np.arange(TILE) + 0.5, TILE - 0.5 - np.arange(TILE)) / OVERLAP, 1)
_FADE = np.outer(_RAMP, _RAMP)


def blend(
    function: Callable[[np.ndarray], np.ndarray],
    bands: int,
    values: np.ndarray,
    window: Window,
    wanted: np.ndarray,
) -> np.ndarray:
    """Apply a function of tiles over a window, as (band, row, column); right where ``wanted``.

    ``values`` covers the window widened by TILE. The function maps (tile, factor, row, column)
    to (tile, band, row, column).
    """
    needed = sliding_window_view(np.pad(wanted, TILE), (TILE, TILE))
    tops, lefts = (
        range((TILE - OVERLAP - int(offset)) % STRIDE, side, STRIDE)
        for offset, side in zip((window.row_off, window.col_off), needed.shape[:2], strict=True)
    )
    corners = [(top, left) for top in tops for left in lefts if needed[top, left].any()]
    blended = np.zeros((bands, *values.shape[1:]))
    for start in range(0, len(corners), _TILES_PER_BATCH):
        parts = [
            np.s_[:, r : r + TILE, c : c + TILE]
            for r, c in corners[start : start + _TILES_PER_BATCH]
        ]
        results = function(np.stack([values[part] for part in parts]))
        for part, result in zip(parts, results, strict=True):
            blended[part] += result * _FADE
    return blended[:, TILE:-TILE, TILE:-TILE]


def around_samples(cells: Cells, generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The factors and the labels of a tile at a random offset around each sample."""
    count = len(cells.rows)
    tops, lefts = [cells.rows, cells.cols] - generator.integers(TILE - REACH, REACH, (2, count))
    values = np.empty((count, len(cells.stack.features), TILE, TILE), np.float32)
    labels = np.full((count, TILE, TILE), UNKNOWN, np.uint8)
    for window, own in by_window(cells.stack, cells.rows, cells.cols):
        wide = widen(window, TILE)
        views = sliding_window_view(cells.stack.read(wide), (TILE, TILE), axis=(1, 2))
        values[own] = views[:, tops[own] - wide.row_off, lefts[own] - wide.col_off].swapaxes(0, 1)
    for tile, top, left in zip(labels, tops, lefts, strict=True):
        on_grid, in_tile = overlap(Window(left, top, TILE, TILE), cells.labels.shape)
        tile[in_tile] = cells.labels[on_grid]
    labels[np.isnan(values).any(axis=1)] = UNKNOWN
    return values, labels
