"""A DEM in memory: metres on a grid, with NaN wherever there is no ground."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from floodxai.io.grid import Grid
from floodxai.runtime import executor, feedback
from floodxai.terrain.voids import NO_VOIDS, Voids, find_voids

BYTES_PER_CELL = 20
MAX_CELLS = 2_000_000_000

# The eight neighbours, clockwise from east; (k + 4) % 8 is the opposite of k.
ROW_STEP = np.array([0, 1, 1, 1, 0, -1, -1, -1])
COL_STEP = np.array([1, 1, 0, -1, -1, -1, 0, 1])

_CELLS_PER_BAND = 2**19


@dataclass(frozen=True)
class Dem:
    """``elevation`` is a contiguous float32 array of the grid's shape."""

    grid: Grid
    elevation: np.ndarray
    is_bridged: bool = field(default=False, kw_only=True)

    @cached_property
    def voids(self) -> Voids:
        """The nodata that water crosses. The rest is the sea or the outside of a clip."""
        return NO_VOIDS if self.is_bridged else find_voids(self.elevation)

    @contextmanager
    def bridged(self) -> Iterator["Dem"]:
        """This DEM with its voids filled in, for routing.

        The elevations are lent rather than copied, which would not fit in ``BYTES_PER_CELL``.
        """
        cells, levels = self.voids
        self.elevation.flat[cells] = levels
        try:
            yield Dem(self.grid, self.elevation, is_bridged=True)
        finally:
            self.elevation.flat[cells] = np.nan

    def exits(self) -> np.ndarray:
        """True where water can leave: beside the border, the sea or the outside of a clip."""
        with self.bridged() as whole:
            return edge_cells(whole.elevation)

    def coast(self) -> np.ndarray:
        """True beside the border and beside nodata that is open to it, however narrow the creek."""
        from scipy import ndimage

        ground = ~np.isnan(self.elevation)
        land = ndimage.binary_fill_holes(ground, np.ones((3, 3)))
        return ground & ~ndimage.minimum_filter(land, 3, mode="constant")

    def without_voids(self, values: np.ndarray) -> np.ndarray:
        """Blank, in place, what was worked out for the voids."""
        values.flat[self.voids.cells] = np.nan
        return values


def edge_cells(elevation: np.ndarray) -> np.ndarray:
    """True on ground beside the grid's border or beside nodata."""
    missing = np.pad(np.isnan(elevation), 1, constant_values=True)
    near = missing[:-2] | missing[1:-1] | missing[2:]
    return (near[:, :-2] | near[:, 1:-1] | near[:, 2:]) & ~missing[1:-1, 1:-1]


def over_rows(kernel: Callable[..., None], grid: Grid, *arguments: Any) -> None:
    """Call ``kernel(top, bottom, *arguments)`` until every row is covered."""
    rows = max(1, _CELLS_PER_BAND // grid.width)
    bands = [(top, min(top + rows, grid.height)) for top in range(0, grid.height, rows)]
    with feedback.step("", 0, 0):
        list(executor.map_threads(lambda band: kernel(*band, *arguments), bands))
