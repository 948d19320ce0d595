"""The part of a DEM that is mapped, and whether enough land lies around it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from rasterio.windows import Window

from floodxai.io.burning import burn, on_grid
from floodxai.io.grid import Grid
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input

_RADIUS = re.compile(r"_(\d+)m$")
_SHARE_OFF_GRID_WARNED = 0.01


@dataclass(frozen=True)
class StudyArea:
    """A window of the wide grid, and which of its cells are inside."""

    wide: Grid
    window: Window
    inside: np.ndarray

    @classmethod
    def read(cls, source: Input, wide: Grid) -> "StudyArea":
        from floodxai.io.vectors import read_vector

        polygons = read_vector(source, "study area", ["polygon"], wide.crs).geometry.to_numpy()
        inside = burn(polygons, wide)
        rows, cols = (np.flatnonzero(inside.any(axis=axis)) for axis in (1, 0))
        if not rows.size:
            raise InputError(f"The study area ({source.name}) is not on the DEM. Check its CRS.")
        covered = shapely.area(shapely.intersection(on_grid(polygons, wide), wide.outline())).sum()
        if (beyond := 1 - covered / shapely.area(polygons).sum()) > _SHARE_OFF_GRID_WARNED:
            feedback.warn(f"{beyond:.0%} of the study area lies beyond the DEM, and has no map.")
        top, bottom, left, right = map(int, (rows[0], rows[-1] + 1, cols[0], cols[-1] + 1))
        window = Window.from_slices((top, bottom), (left, right))
        return cls(wide, window, inside[top:bottom, left:right].copy())

    def clip(self, values: np.ndarray) -> np.ndarray:
        """A copy, so that the wide grid can be freed."""
        return values[self.window.toslices()].copy()


def check_reach(grid: Grid, factors: Sequence[str]) -> None:
    """Warn if factors look further around a cell than the DEM is wide."""
    reach_m = max((int(found[1]) for name in factors if (found := _RADIUS.search(name))), default=0)
    width_m, height_m = grid.spacing_m
    across_m, along_m = grid.width * width_m.mean(), height_m.sum()
    if min(across_m, along_m) < reach_m:
        feedback.warn(
            f"The DEM is {across_m / 1000:.3g} by {along_m / 1000:.3g} km, narrower than the "
            f"{reach_m / 1000:g} km that its factors reach. The same ground can get another class "
            "in a wider DEM, and maps of neighbouring tiles will not join. Give all the tiles "
            "around it as the DEM, and the place itself as the study area."
        )
