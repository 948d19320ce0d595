"""The rain on the cells of each basin, through time."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

import geopandas
import numpy as np
import pandas as pd
from pyproj import Transformer
from rasterio.features import geometry_mask
from rasterio.windows import Window
from scipy import ndimage

from floodxai.io.cell_shares import cell_shares
from floodxai.io.grid import Grid
from floodxai.io.longitudes import areas_km2
from floodxai.io.mesh import Mesh
from floodxai.io.rasters import Raster
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.memory import require_memory
from floodxai.series.grids.periods import Sample, join
from floodxai.series.grids.source import GridSource, report_false_values
from floodxai.series.time import DAY, standard_time

_DAY_S = int(DAY.total_seconds())
SMALLEST_COVER = 0.8
# Rounding gives a basin slivers of the cells that it only touches.
_SLIVER = 1e-9
_WETTEST_MONTH_MM_PER_DAY = 100


@dataclass(frozen=True)
class Footprint:
    """A basin as the rain grid sees it.

    ``sums[k]`` holds, for each of the rain ``cells``, the sum of area (km²) times flow distance
    (km) to the power k. Five rows give four moments exactly, however fine the DEM is. Without flow
    distances there is only the first row.
    """

    cells: np.ndarray
    sums: np.ndarray

    @classmethod
    def of(
        cls, rain_cell: np.ndarray, area_km2: np.ndarray, distance_km: np.ndarray | None
    ) -> "Footprint":
        cells, owner = np.unique(rain_cell, return_inverse=True)
        powers = [1.0] if distance_km is None else (distance_km**k for k in range(5))
        return cls(cells, np.array([np.bincount(owner, area_km2 * power) for power in powers]))

    @property
    def area_km2(self) -> np.ndarray:
        return self.sums[0]


@dataclass(frozen=True)
class BasinRain:
    """``depths`` is (time, cell of the footprint) in mm. Times are in seconds since 1970."""

    middles: np.ndarray
    step: int
    depths: np.ndarray
    footprint: Footprint

    def means(self) -> tuple[np.ndarray, np.ndarray]:
        """The times at which 80% of the basin has a value, and its mean at each."""
        share = self.footprint.area_km2 / self.footprint.area_km2.sum()
        covered = np.isfinite(self.depths) @ share
        known = covered >= SMALLEST_COVER
        return self.middles[known], (np.nan_to_num(self.depths) @ share)[known] / covered[known]

    def totals(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Each cell's rain from each start to its end, as (period, cell)."""
        spans = zip(*np.searchsorted(self.middles, [starts, ends]), strict=True)
        totals = [self.depths[first:stop].sum(axis=0, dtype=float) for first, stop in spans]
        return np.reshape(totals, (-1, self.depths.shape[1]))


class GriddedRain:
    """Reads every rain cell that some basin needs, once.

    With a ``zone``, steps finer than a day are moved from UTC to its standard time.
    """

    def __init__(
        self,
        sources: Iterable[GridSource],
        basins: geopandas.GeoDataFrame,
        flow_distance: Raster | None,
        zone: tzinfo | None = None,
    ) -> None:
        samples, steps, false_values = list[Sample](), 0, 0
        for source in sources:
            if not samples:
                self._footprints = _footprints(basins, source.timing.cells, flow_distance)
                needed = [footprint.cells for footprint in self._footprints.values()]
                self._cells = np.unique(np.concatenate(needed))
            elif source.timing.cells != samples[0].timing.cells:
                raise InputError("The rain files differ in their grid.")
            steps += len(source.timing.stamps)
            what = f"{steps:,} steps of rain on {len(self._cells):,} cells"
            require_memory(20 * steps * len(self._cells), what, "Run fewer basins or years.")
            depths = np.concatenate(list(source.read_cells(self._cells)), dtype=np.float32)
            samples.append(Sample(source.timing, depths))
            false_values += source.false_values
        if not samples:
            raise InputError(
                "The rain grids hold no GeoTIFF with a time in its name, and no NetCDF with "
                "precipitation under a usual name. Give the name in rain_variable."
            )
        report_false_values(false_values)
        rain = join(samples)
        self.step, self._depths = int(rain.step.total_seconds()), rain.values
        self._middles = rain.starts.astype("datetime64[s]").astype(np.int64) + self.step // 2
        if zone and self.step < _DAY_S:
            first = pd.Timestamp(rain.starts[0])
            offset = first.tz_localize(standard_time(zone, first)).utcoffset()
            self._middles += int(offset.total_seconds())
        self._check_average()

    def __contains__(self, site: str) -> bool:
        return site in self._footprints

    def of(self, site: str) -> BasinRain:
        footprint = self._footprints[site]
        depths = self._depths[:, np.searchsorted(self._cells, footprint.cells)]
        return BasinRain(self._middles, self.step, depths, footprint)

    def _check_average(self) -> None:
        depths, days = self._depths, len(self._middles) * self.step / _DAY_S
        per_step = np.nansum(depths, dtype=float) / max(np.isfinite(depths).sum(), 1)
        per_day = per_step * _DAY_S / self.step
        wettest = _WETTEST_MONTH_MM_PER_DAY * (30 / days) ** 0.35
        average = f"The rain grids average {per_day:.3g} mm a day over {days:,.0f} days"
        if days >= 30 and not 0.02 < per_day < wettest:
            raise InputError(f"{average}, which is not plausible. Check the rain unit.")
        if per_day > 0.4 * wettest:
            feedback.warn(f"{average}, which is very rare. Check the rain unit.")


def _footprints(
    basins: geopandas.GeoDataFrame, rain: Grid | Mesh, distance: Raster | None
) -> dict[str, Footprint]:
    shapes = basins.set_index("site").geometry.dropna()
    if distance:
        found = [_by_flow_cells(s, rain, distance) for s in shapes.to_crs(distance.grid.crs)]
    else:
        found = _by_cover(shapes, rain)
    footprints = {site: own for site, own in zip(shapes.index, found, strict=True) if own}
    if not footprints:
        covers = "the rain grids" + (" and the flow distances" if distance else "")
        raise InputError(f"No basin lies within {covers}. Check their reference systems.")
    outside = len(basins) - len(footprints)
    feedback.drop("basins", outside, "not within the rain grids or the flow distances")
    return footprints


def _by_cover(shapes: geopandas.GeoSeries, rain: Grid | Mesh) -> list[Footprint | None]:
    shares, footprints = cell_shares(shapes, rain), []
    for row, area_km2 in enumerate(areas_km2(shapes)):
        own = slice(*shares.indptr[row : row + 2])
        cells, share = shares.indices[own], shares.data[own]
        cells, share = cells[share > _SLIVER], share[share > _SLIVER]
        is_covered = share.sum() >= SMALLEST_COVER
        footprints.append(Footprint.of(cells, share * area_km2, None) if is_covered else None)
    return footprints


def _by_flow_cells(shape: Any, rain: Grid | Mesh, distance: Raster) -> Footprint | None:
    """Each cell of the flow grid belongs to the rain cell that holds its centre."""
    west, south, east, north = shape.bounds
    if not (east > west and north > south):
        return None
    cols, rows = ~distance.grid.transform @ (np.array([west, east]), np.array([south, north]))
    rows = rows.clip(0, distance.grid.height - 1).astype(int)
    cols = cols.clip(0, distance.grid.width - 1).astype(int)
    window = Window.from_slices((rows.min(), rows.max() + 1), (cols.min(), cols.max() + 1))
    grid, distance_km = distance.grid.part(window), distance.read(window)[0].astype(float)
    inside = geometry_mask([shape], grid.shape, grid.transform, invert=True)
    rows, cols = np.nonzero(inside)
    to_rain = Transformer.from_crs(grid.crs, rain.crs, always_xy=True)
    x, y = to_rain.transform(*grid.centres(rows, cols))
    if isinstance(rain, Grid) and rain.crs.is_geographic:
        x = rain.bounds[0] + (x - rain.bounds[0]) % 360
    rain_rows, rain_cols, on_grid = rain.locate(x, y)
    whole, gaps = shape.area / abs(grid.transform.determinant), np.isnan(distance_km)
    if np.count_nonzero(on_grid & ~gaps[inside]) < max(SMALLEST_COVER * whole, 1):
        return None
    if gaps[inside].any():
        # Rain on a cell without a distance still falls in the basin, so it takes the nearest one.
        nearest = ndimage.distance_transform_edt(gaps, return_distances=False, return_indices=True)
        distance_km = distance_km[tuple(nearest)]
    rain_cell = rain_rows * rain.width + rain_cols
    area_km2 = np.multiply(*grid.spacing_m)[rows] / 1e6
    to_outlet_km = distance_km[rows, cols] - distance_km[rows, cols].min()
    return Footprint.of(rain_cell[on_grid], area_km2[on_grid], to_outlet_km[on_grid])
