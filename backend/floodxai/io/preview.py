"""A small copy of a map, gathered as its windows pass, for the report."""

import math
from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window

from floodxai.io.grid import Grid

_LONGEST_SIDE = 700


@dataclass(frozen=True)
class Preview:
    grid: Grid
    step: int
    bands: np.ndarray

    @classmethod
    def of(cls, grid: Grid, bands: int) -> "Preview":
        step = math.ceil(max(grid.shape) / _LONGEST_SIDE)
        shape = (math.ceil(side / step) for side in grid.shape)
        return cls(grid, step, np.full((bands, *shape), np.nan, np.float32))

    def add(self, values: np.ndarray, window: Window) -> None:
        part = thinned(values, window, self.step)
        top, left = math.ceil(window.row_off / self.step), math.ceil(window.col_off / self.step)
        self.bands[:, top : top + part.shape[1], left : left + part.shape[2]] = part


def thinned(values: np.ndarray, window: Window, step: int) -> np.ndarray:
    """A window's share of every ``step``-th row and column of the whole grid."""
    return values[..., -window.row_off % step :: step, -window.col_off % step :: step]
