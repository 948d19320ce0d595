"""The rain on the cells of each basin, through time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import geopandas
import numpy as np
from affine import Affine
from pyproj import Transformer
from rasterio.crs import CRS
from rasterio.features import geometry_mask
from rasterio.windows import Window

from floodxai.io.grid import WINDOW_BUDGET_BYTES, Grid
from floodxai.io.rasters import Raster
from floodxai.peaks.moments import Footprint, storm_moments
from floodxai.peaks.rain_files import RainSource
from floodxai.peaks.records import DAY, to_dates
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.memory import require_memory
from floodxai.series.variables import VARIABLES

SMALLEST_COVER = 0.8
_SAMPLES_ACROSS = 300
_WETTEST_MONTH_MM_PER_DAY = 100


@dataclass(frozen=True)
class BasinRain:
    """``depths`` is (time, cell of the footprint) in mm."""

    middles: np.ndarray
    step: int
    depths: np.ndarray
    footprint: Footprint

    def means(self) -> np.ndarray:
        """The basin's mean at each time; a gap where under 80% of it has a value."""
        share = self.footprint.area_km2 / self.footprint.area_km2.sum()
        covered = np.isfinite(self.depths) @ share
        return (
            np.nan_to_num(self.depths)
            @ share
            / np.where(covered >= SMALLEST_COVER, covered, np.nan)
        )

    def moments(self, starts: np.ndarray, ends: np.ndarray) -> dict[str, np.ndarray]:
        spans = zip(*np.searchsorted(self.middles, [starts, ends]), strict=True)
        totals = [self.depths[first:stop].sum(axis=0, dtype=float) for first, stop in spans]
        return storm_moments(np.reshape(totals, (-1, self.depths.shape[1])), self.footprint)


class GriddedRain:
    """Reads every rain cell that some basin needs, once."""

    def __init__(
        self,
        sources: Sequence[RainSource],
        basins: geopandas.GeoDataFrame,
        flow_distance: Raster | None,
    ) -> None:
        grid, self.step = sources[0].grid, sources[0].step
        shapes = (
            basins.geometry.to_crs(flow_distance.grid.crs) if flow_distance else basins.geometry
        )
        self._footprints = {
            site: footprint
            for site, shape in zip(basins["site"], shapes, strict=True)
            if shape is not None
            and (footprint := _footprint(shape, shapes.crs, grid, flow_distance))
        }
        if not self._footprints:
            covers = "the rain grids" + (" and the flow distances" if flow_distance else "")
            raise InputError(f"No basin lies within {covers}. Check their reference systems.")
        outside = len(basins) - len(self._footprints)
        feedback.drop("basins", outside, "not within the rain grids or the flow distances")
        self._cells = np.unique(np.concatenate([f.cells for f in self._footprints.values()]))
        middles = np.concatenate([source.middles for source in sources])
        order = np.argsort(middles)
        self._middles = middles[order]
        if (twice := np.diff(self._middles) == 0).any():
            raise InputError(f"Two rain grids cover {to_dates(self._middles[twice.argmax()])}.")
        self._depths = _read_cells(sources, self._cells, np.argsort(order))
        self._screen()

    def __contains__(self, site: str) -> bool:
        return site in self._footprints

    def of(self, site: str) -> BasinRain:
        footprint = self._footprints[site]
        depths = self._depths[:, np.searchsorted(self._cells, footprint.cells)]
        return BasinRain(self._middles, self.step, depths, footprint)

    def _screen(self) -> None:
        depths, days = self._depths, len(self._middles) * self.step / DAY
        impossible = (depths < -1e-3) | (depths > VARIABLES["precipitation"].high)
        feedback.drop("rain grid values", impossible.sum(), "impossible, so taken for nodata")
        depths[impossible] = np.nan
        per_day = (
            np.nansum(depths, dtype=float) / max(np.isfinite(depths).sum(), 1) * DAY / self.step
        )
        wettest = _WETTEST_MONTH_MM_PER_DAY * (30 / days) ** 0.35
        average = f"The rain grids average {per_day:.3g} mm a day over {days:,.0f} days"
        if days >= 30 and not 0.02 < per_day < wettest:
            raise InputError(f"{average}, which is not plausible. Check the rain unit.")
        if per_day > 0.4 * wettest:
            feedback.warn(f"{average}, which is very rare. Check the rain unit.")


def _read_cells(sources: Sequence[RainSource], cells: np.ndarray, place: np.ndarray) -> np.ndarray:
    """``place`` is the row that each of the sources' steps takes in the result."""
    what = f"{len(place):,} steps of rain on {len(cells):,} cells"
    require_memory(12 * len(place) * len(cells), what, "Run fewer basins or years at a time.")
    rows, cols = np.divmod(cells, sources[0].grid.width)
    window = Window.from_slices((rows.min(), rows.max() + 1), (cols.min(), cols.max() + 1))
    chunk = int(np.clip(WINDOW_BUDGET_BYTES // (8 * window.width * window.height), 1, 500))
    depths, done = np.empty((len(place), len(cells)), np.float32), 0
    for source in sources:
        for first in range(0, len(source.middles), chunk):
            part = source.read(slice(first, first + chunk), window)
            depths[place[done : done + len(part)]] = part[:, rows - rows.min(), cols - cols.min()]
            done += len(part)
            feedback.advance(done / len(place))
    return depths


def _footprint(shape: Any, crs: CRS, rain: Grid, distance: Raster | None) -> Footprint | None:
    """From the flow-distance cells in the basin, or else from a fine lattice over it."""
    west, south, east, north = shape.bounds
    if not (east > west and north > south):
        return None
    if distance:
        cols, rows = ~distance.grid.transform @ (np.array([west, east]), np.array([south, north]))
        rows = rows.clip(0, distance.grid.height - 1).astype(int)
        cols = cols.clip(0, distance.grid.width - 1).astype(int)
        window = Window.from_slices((rows.min(), rows.max() + 1), (cols.min(), cols.max() + 1))
        grid, distance_km = distance.grid.part(window), distance.read(window)[0].astype(float)
    else:
        width, height = (east - west) / _SAMPLES_ACROSS, (north - south) / _SAMPLES_ACROSS
        corner = Affine(width, 0, west, 0, -height, north)
        grid = Grid(CRS.from_user_input(crs), corner, _SAMPLES_ACROSS, _SAMPLES_ACROSS)
        distance_km = np.zeros(grid.shape)
    inside = geometry_mask([shape], grid.shape, grid.transform, invert=True)
    rows, cols = np.nonzero(inside & np.isfinite(distance_km))
    x, y = Transformer.from_crs(grid.crs, rain.crs, always_xy=True).transform(
        *grid.centres(rows, cols)
    )
    if rain.crs.is_geographic and rain.bounds[2] > 181:
        x = x % 360
    rain_rows, rain_cols, on_grid = rain.locate(x, y)
    whole = shape.area / abs(grid.transform.determinant)
    if on_grid.sum() < max(SMALLEST_COVER * whole, 1):
        return None
    along = distance_km[rows, cols] - distance_km[rows, cols].min()
    return Footprint.of(
        (rain_rows * rain.width + rain_cols)[on_grid],
        (np.multiply(*grid.spacing_m) / 1e6)[rows[on_grid]],
        along[on_grid] if distance else None,
    )
