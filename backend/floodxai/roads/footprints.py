"""Reads grids over the ground that each segment covers."""

from dataclasses import dataclass
from typing import Any, Self

import geopandas
import numpy as np
import pandas as pd
import shapely
from pyproj import Transformer

from floodxai.io.grid import Grid
from floodxai.io.rasters import Raster
from floodxai.roads.cutting import Lines, ranks_within

_ACROSS = np.array([-1, 0, 1]) / 3
_CLOSEST_SECTIONS_M = 2.0
_MOST_SECTIONS = 50
_TANGENT_M = 0.5


@dataclass(frozen=True)
class Footprints:
    """Cross-sections along the segments, each of three points in the CRS of a grid.

    ``segment`` is each section's segment; the other arrays are (section, 3).
    """

    count: int
    segment: np.ndarray
    x: np.ndarray
    y: np.ndarray
    grid: Grid

    @classmethod
    def on(cls, grid: Grid, segments: geopandas.GeoSeries, width_m: np.ndarray) -> Self:
        """Sections lie half a cell apart, so that every cell on the way is met."""
        parts, owner = shapely.get_parts(segments.to_numpy(), return_index=True)
        lines = Lines(parts, segments.crs)
        spacing = max(grid.cell_size_m / 2, _CLOSEST_SECTIONS_M)
        counts = np.ceil(lines.lengths_m / spacing).clip(1, _MOST_SECTIONS).astype(int)
        line, rank = ranks_within(counts)
        fraction = (rank + 0.5) / counts[line]
        x, y = lines.points(lines.position(line, fraction))
        sideways = _sideways(lines, line, fraction, y, segments.crs)
        reach = np.asarray(width_m)[owner[line], None] * _ACROSS
        x, y = x[:, None] + sideways[0][:, None] * reach, y[:, None] + sideways[1][:, None] * reach
        return cls(len(segments), owner[line], *_moved(x, y, segments.crs, grid), grid)

    def onto(self, grid: Grid) -> Self:
        """The same points, for reading another grid."""
        x, y = _moved(self.x, self.y, self.grid.crs.to_wkt(), grid)
        return type(self)(self.count, self.segment, x, y, grid)

    def inside(self) -> np.ndarray:
        return self.grid.locate(self.x, self.y)[2]

    def values(self, cells: np.ndarray) -> np.ndarray:
        rows, cols, inside = self.grid.locate(self.x, self.y)
        return np.where(inside, cells[rows, cols], np.nan)

    def highest_values(self, raster: Raster) -> np.ndarray:
        """The highest of the raster's bands at each point, reading a window at a time."""
        rows, cols, inside = self.grid.locate(self.x, self.y)
        highest = np.full(rows.shape, np.nan, np.float32)
        for window in self.grid.windows(bytes_per_cell=4):
            down, across = rows - window.row_off, cols - window.col_off
            here = inside & (down >= 0) & (down < window.height)
            here &= (across >= 0) & (across < window.width)
            if here.any():
                cells = down[here], across[here]
                for band in range(1, len(raster.band_names) + 1):
                    highest[here] = np.fmax(highest[here], raster.read(window, [band])[0][cells])
        return highest

    def median(self, values: np.ndarray) -> np.ndarray:
        """NaN where under half of a segment has values. A wall or a ditch does not move it."""
        by_segment = pd.Series(values.ravel()).groupby(np.repeat(self.segment, len(_ACROSS)))
        medians = by_segment.median().where(2 * by_segment.count() >= by_segment.size())
        return medians.reindex(range(self.count)).to_numpy(float)

    def deepest(self, depths: np.ndarray) -> np.ndarray:
        """The mean depth of the deepest cross-section; NaN where under half of them is known."""
        across = sum(depths.T) / len(_ACROSS)
        deepest = np.full(self.count, np.nan)
        firsts = np.flatnonzero(np.diff(self.segment, prepend=-1))
        deepest[self.segment[firsts]] = np.fmax.reduceat(across, firsts)
        known = np.bincount(self.segment, np.where(np.isnan(across), -1, 1), self.count) >= 0
        return np.where(known, deepest, np.nan)


def _sideways(
    lines: Lines, line: np.ndarray, fraction: np.ndarray, y: np.ndarray, crs: Any
) -> tuple[np.ndarray, np.ndarray]:
    """A metre at right angles to the road, in the units of its CRS."""
    half = np.minimum(_TANGENT_M, lines.lengths_m[line] * np.minimum(fraction, 1 - fraction))
    middle = lines.position(line, fraction)
    behind, ahead = np.array(lines.points(middle - half)), np.array(lines.points(middle + half))
    east, north = (ahead - behind) / np.maximum(2 * half, 1e-9)
    narrowing = np.cos(np.radians(y)) if crs.is_geographic else 1.0
    return -north / narrowing, east * narrowing


def _moved(x: np.ndarray, y: np.ndarray, crs: Any, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    return Transformer.from_crs(crs, grid.crs.to_wkt(), always_xy=True).transform(x, y)
