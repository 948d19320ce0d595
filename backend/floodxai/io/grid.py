"""A raster grid: where its cells are, how big they are on the ground, and its windows."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from affine import Affine
from rasterio import warp, windows
from rasterio.crs import CRS
from rasterio.windows import Window

TILE = 256
WINDOW_BUDGET_BYTES = 64 * 2**20

_EQUATOR_RADIUS_M = 6_378_137.0
_ECCENTRICITY_SQUARED = 0.00669438
# Ordinary projections are used at face value, as GDAL does. Web Mercator is far beyond this.
_TOLERATED_SCALE_ERROR = 0.02


@dataclass(frozen=True)
class Grid:
    crs: CRS
    transform: Affine
    height: int
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def cells(self) -> int:
        return self.height * self.width

    @property
    def whole(self) -> Window:
        return Window(0, 0, self.width, self.height)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east, north."""
        x, y = self.transform @ (
            np.array([0, 1, 0, 1]) * self.width,
            np.array([0, 0, 1, 1]) * self.height,
        )
        return x.min(), y.min(), x.max(), y.max()

    def definition(self) -> tuple[object, ...]:
        return self.crs.to_wkt(), tuple(self.transform), self.shape

    def outline(self) -> Any:
        import shapely

        return shapely.box(*self.bounds)

    @cached_property
    def spacing_m(self) -> tuple[np.ndarray, np.ndarray]:
        """The width and the height of a cell on the ground, for each row."""
        rows = np.linspace(0, self.height - 1, min(self.height, 65))
        middle = np.full_like(rows, self.width // 2)
        ground = [self._ground_m(rows, middle, *step) for step in ((0, 0.5), (0.5, 0))]
        if self.crs.is_projected:
            metres = self.crs.linear_units_factor[1]
            stated = [abs(self.transform.a) * metres, abs(self.transform.e) * metres]
            errors = [np.abs(real / size - 1) for real, size in zip(ground, stated, strict=True)]
            if not np.max(errors) > _TOLERATED_SCALE_ERROR:
                ground = [np.full_like(rows, size) for size in stated]
        width, height = (np.interp(np.arange(self.height), rows, size) for size in ground)
        return width, height

    def _ground_m(
        self, rows: np.ndarray, cols: np.ndarray, down: float, right: float
    ) -> np.ndarray:
        ends = [self.centres(rows + sign * down, cols + sign * right) for sign in (-1, 1)]
        (lon0, lat0), (lon1, lat1) = (
            np.radians(warp.transform(self.crs, "EPSG:4326", x, y)) for x, y in ends
        )
        latitude = (lat0 + lat1) / 2
        flattening = 1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
        east = ((lon1 - lon0 + np.pi) % (2 * np.pi) - np.pi) * np.cos(latitude) / flattening**0.5
        north = (lat1 - lat0) * (1 - _ECCENTRICITY_SQUARED) / flattening**1.5
        return _EQUATOR_RADIUS_M * np.hypot(east, north)

    @property
    def cell_size_m(self) -> float:
        width, height = self.spacing_m
        return float(np.sqrt(width * height).mean())

    def centres(self, rows: np.ndarray, cols: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.transform @ (cols + 0.5, rows + 0.5)

    @property
    def circles_earth(self) -> bool:
        cell = abs(self.transform.a)
        return bool(self.crs.is_geographic) and abs(self.width * cell - 360) < cell / 2

    def own_longitudes(self, x: np.ndarray) -> np.ndarray:
        """Longitudes as this grid counts them, be that to 180° or to 360°. Eastings are kept."""
        if not self.crs.is_geographic:
            return x
        west, _, east, _ = self.bounds
        return x - 360 * np.floor((x - (west + east) / 2 + 180) / 360)

    def locate(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows and columns that hold the points, and which points are on the grid."""
        cols, rows = np.floor(~self.transform @ (self.own_longitudes(np.asarray(x)), np.asarray(y)))
        inside = (rows >= 0) & (rows < self.height) & (cols >= 0) & (cols < self.width)
        return np.where(inside, rows, 0).astype(int), np.where(inside, cols, 0).astype(int), inside

    def part(self, window: Window) -> "Grid":
        transform = self.transform @ Affine.translation(window.col_off, window.row_off)
        return Grid(self.crs, transform, int(window.height), int(window.width))

    def windows(self, bytes_per_cell: int) -> list[Window]:
        """Squares of whole tiles that cover the grid, each within the memory budget."""
        side = TILE * max(1, int(math.sqrt(WINDOW_BUDGET_BYTES / bytes_per_cell)) // TILE)
        return list(windows.subdivide(self.whole, side, side))


def widen(window: Window, margin: int) -> Window:
    """The window with a margin all round, which may reach past the grid."""
    return Window(
        window.col_off - margin,
        window.row_off - margin,
        window.width + 2 * margin,
        window.height + 2 * margin,
    )


def overlap(
    window: Window, shape: tuple[int, ...]
) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
    """Where a window and a grid of ``shape`` meet: as slices of the grid, and of the window."""
    top, left = int(window.row_off), int(window.col_off)
    rows = slice(max(top, 0), min(top + int(window.height), shape[-2]))
    cols = slice(max(left, 0), min(left + int(window.width), shape[-1]))
    inner = slice(rows.start - top, rows.stop - top), slice(cols.start - left, cols.stop - left)
    return (rows, cols), inner
