"""A small copy of a map, gathered as its windows pass, for the report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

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
        step = -(-max(grid.shape) // _LONGEST_SIDE)
        shape = (-(-side // step) for side in grid.shape)
        return cls(grid, step, np.full((bands, *shape), np.nan, np.float32))

    def add(self, values: np.ndarray, window: Window) -> None:
        part = thinned(values, window, self.step)
        top, left = -(-window.row_off // self.step), -(-window.col_off // self.step)
        self.bands[:, top : top + part.shape[1], left : left + part.shape[2]] = part

    def draw(self, axes: Any, codes: np.ndarray, colours: Sequence[str]) -> None:
        """Show codes from 0 in their colours, north up, on axes in kilometres."""
        from matplotlib.colors import ListedColormap

        width_km, height_km = np.mean(self.grid.spacing_m, axis=1) * self.grid.shape[::-1] / 1000
        axes.imshow(
            codes,
            cmap=ListedColormap(list(colours)),
            vmin=-0.5,
            vmax=len(colours) - 0.5,
            interpolation="nearest",
            origin="upper" if self.grid.transform.e < 0 else "lower",
            extent=(0, width_km, 0, height_km),
        )
        axes.set(xlabel="km east", ylabel="km north")


def thinned(values: np.ndarray, window: Window, step: int) -> np.ndarray:
    """A window's share of every ``step``-th row and column of the whole grid."""
    return values[..., -window.row_off % step :: step, -window.col_off % step :: step]


def add_legend(figure: Any, colours: Sequence[str], labels: Sequence[str]) -> None:
    from matplotlib.patches import Patch

    patches = [Patch(facecolor=colour, edgecolor="#888888", linewidth=0.5) for colour in colours]
    figure.legend(patches, list(labels), loc="outside right center")
