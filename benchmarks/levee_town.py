"""A second simulated town, which shares no flood physics with the sample or the water balance.

Water moves from cell to cell as a diffusive wave, by Manning's formula with a limit on what may
cross in a step. Soil takes less as it fills (Horton). Inlets at hidden places drain to the sea, and
run backwards under a high tide. A levee guards half of the shore. Only the weather's statistics and
the street grid are the sample's.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from affine import Affine
from numba import njit
from rasterio.crs import CRS
from scipy import ndimage

import floodxai
from floodxai.io.grid import Grid
from floodxai.io.rasters import create_raster
from floodxai.roads.factors import FLOOD_DEPTH_M
from floodxai.roads.segments import Footprints
from floodxai.samples.roads_town import START, Weather, streets
from floodxai.series.time import HOUR
from floodxai.terrain.dem import Dem

CELL_M, SHAPE = 20.0, (52, 66)
STEP_S, MANNING_N, _FILM_M = 30.0, 0.04, 0.005
_STEPS_PER_HOUR = round(3600 / STEP_S)
_LEVEE_M, _SEA_ROWS = 1.25, 3
_DRY_SOIL_MM_H, _WET_SOIL_MM_H, _SOIL_MM = 12.0, 1.5, 30.0
_INLET_SHARE, _INLET_MM_H, _BACKFLOW_SHARE = 0.08, 120.0, 0.3


@dataclass(frozen=True)
class LeveeTown:
    dem: Dem
    dem_file: Path
    inlets: np.ndarray
    segments: pd.DataFrame
    seed: int

    @classmethod
    def build(cls, seed: int, folder: Path) -> "LeveeTown":
        generator = np.random.default_rng([seed, 11])

        def bumps(cells: float) -> np.ndarray:
            field = ndimage.gaussian_filter(generator.normal(size=SHAPE), cells)
            return field / field.std()

        inland = np.linspace(1, 0, SHAPE[0])[:, None]
        ground = np.maximum(0.45 + 2.8 * inland**1.5 + 0.25 * bumps(5) + 0.2 * bumps(1.8), 0.36)
        ground[-_SEA_ROWS - 1, : SHAPE[1] // 2] = _LEVEE_M
        ground[:, SHAPE[1] // 2] = np.maximum(ground[:, SHAPE[1] // 2], _LEVEE_M)
        ground[-_SEA_ROWS:] = -0.5
        grid = Grid(CRS.from_epsg(32620), Affine(CELL_M, 0, 4e5, 0, -CELL_M, 4.08e6), *SHAPE)
        dem = Dem(grid, ground.round(2).astype(np.float32))
        with create_raster(file := folder / f"levee_{seed}.tif", grid, {"elevation": "m"}) as out:
            out.write(dem.elevation)
        segments = floodxai.segment_roads(roads=streets(dem), dem=file, jobs=1).table
        inlets = (generator.random(SHAPE) < _INLET_SHARE) * generator.lognormal(0, 0.4, SHAPE)
        return cls(dem, file, inlets, segments, seed)

    def year(self, number: int, **options: Any) -> pd.DataFrame:
        """The picked events from ``road_events``, with ``depth`` and each flood's true driver."""
        weather = Weather.simulate(np.random.default_rng([self.seed, 12, number]), self.dem.grid)
        rows = floodxai.road_events(
            segments=self.segments,
            rain=weather.gauge_rain(),
            gauges=weather.gauges,
            tide=weather.tide_table(),
            jobs=1,
            **options,
        ).table
        footprints = Footprints.on(self.dem.grid, self.segments)
        by_event = [
            [footprints.deepest(footprints.values(run)) for run in self._three_runs(weather, day)]
            for day in rows["event"].unique()
        ]
        depths = np.hstack(by_event)
        flooded, rain, tide = depths >= FLOOD_DEPTH_M
        cause = np.select([rain & tide, rain, tide], ["either", "rain", "tide"], "both")
        return rows.assign(depth=depths[0], true_driver=pd.Series(cause).where(flooded))

    def _three_runs(self, weather: Weather, day: str) -> list[np.ndarray]:
        """Both; rain alone, over the tide without its surge; and tide alone."""
        first = int((pd.Timestamp(day) - START) / HOUR)
        south, east = np.indices(SHAPE).reshape(2, -1) / np.array(SHAPE)[:, None]
        rain = weather.rain_at(east, south, slice(first + 1, first + 25)).reshape(-1, *SHAPE)
        soil_mm = weather.rain_mm[max(first - 71, 0) : first + 1].sum() / 2
        calm = weather.astronomical_m[first : first + 25]
        tide = calm + weather.surge_m[first : first + 25]
        ground = self.dem.elevation.astype(float)

        def run(rain_mm: np.ndarray, tide_m: np.ndarray) -> np.ndarray:
            return _greatest_depths(ground, self.inlets, rain_mm, tide_m, soil_mm)

        both = run(rain, tide)
        by_rain = run(rain, calm) if np.abs(tide - calm).max() > 0 else both
        return [both, by_rain, run(0 * rain, tide) if rain.any() else both]


@njit(cache=True, fastmath=True)
def _greatest_depths(
    ground: np.ndarray, inlets: np.ndarray, rain_mm: np.ndarray, tide_m: np.ndarray, soil_mm: float
) -> np.ndarray:
    depth, greatest = np.zeros_like(ground), np.zeros_like(ground)
    for step in range(len(rain_mm) * _STEPS_PER_HOUR):
        hour, part = divmod(step, _STEPS_PER_HOUR)
        tide = tide_m[hour] + (tide_m[hour + 1] - tide_m[hour]) * part / _STEPS_PER_HOUR
        soaks = _WET_SOIL_MM_H + (_DRY_SOIL_MM_H - _WET_SOIL_MM_H) * np.exp(-soil_mm / _SOIL_MM)
        soil_mm += min(rain_mm[hour, 0, 0], soaks) / _STEPS_PER_HOUR
        depth[-_SEA_ROWS:] = np.maximum(tide - ground[-_SEA_ROWS:], 0)
        for row in range(len(ground) - _SEA_ROWS):
            for col in range(ground.shape[1]):
                gain_mm_h = rain_mm[hour, row, col] - soaks
                if inlets[row, col]:
                    head = ground[row, col] + depth[row, col] - tide
                    flow = _INLET_MM_H * inlets[row, col] * np.sqrt(abs(head))
                    gain_mm_h += -flow if head > 0 else _BACKFLOW_SHARE * flow
                depth[row, col] = max(depth[row, col] + gain_mm_h / 3.6e6 * STEP_S, 0)
                for down, right in ((row + 1, col), (row, min(col + 1, ground.shape[1] - 1))):
                    crossed = _crossing(
                        ground[row, col], depth[row, col], ground[down, right], depth[down, right]
                    )
                    depth[row, col] -= crossed
                    depth[down, right] += crossed
                greatest[row, col] = max(greatest[row, col], depth[row, col])
    return greatest


@njit(inline="always")
def _crossing(ground: float, depth: float, other_ground: float, other_depth: float) -> float:
    """The depth that moves to the other cell in a step: never more than a quarter of the fall."""
    level, other_level = ground + depth, other_ground + other_depth
    over, fall = max(level, other_level) - max(ground, other_ground), abs(level - other_level)
    if over < _FILM_M:
        return 0.0
    manning = over ** (5 / 3) * np.sqrt(fall / CELL_M) / MANNING_N * STEP_S / CELL_M
    return np.copysign(min(manning, fall / 4, over), level - other_level)
