"""A simulated coastal town: its ground, its streets, and a year of its rain and tide."""

from dataclasses import dataclass
from typing import Self

import geopandas
import numpy as np
import pandas as pd
import shapely
from affine import Affine
from pyproj import Transformer
from rasterio.crs import CRS
from scipy import ndimage

from floodxai.io.grid import Grid
from floodxai.roads.segments import WGS84
from floodxai.terrain.dem import Dem

CELL_M = 10.0
BLOCK_M = 140.0
# In the open Atlantic, so that nobody takes it for a real place.
_CRS, _WEST, _NORTH = CRS.from_epsg(32620), 400_000.0, 4_080_000.0
_LOWEST_STREET_M = 0.35
START = pd.Timestamp("2023-01-01")
HOURS = 365 * 24
GAUGES = {"north": (0.45, 0.1), "west": (0.1, 0.65), "east": (0.9, 0.6)}
# Amplitude in metres and period in hours of the constituents M2, S2, N2 and K1.
_CONSTITUENTS = ((0.36, 12.4206), (0.07, 12.0), (0.08, 12.6583), (0.05, 23.9345))
_OUTAGE = slice(3000, 3500)


def _noise(generator: np.random.Generator, shape: tuple[int, ...], length_m: float) -> np.ndarray:
    field = ndimage.gaussian_filter(generator.normal(size=shape), length_m / CELL_M, mode="wrap")
    return field / field.std()


def ground(generator: np.random.Generator, size: float) -> Dem:
    """A low plain with hollows, the sea to its south, and tidal creeks. ``size`` scales it."""
    height, width = round(220 * size), round(300 * size)
    inland = CELL_M * (height - 25 - np.arange(height))[:, None] + 70 * _noise(
        generator, (width,), 250
    )
    for mouth in np.arange(generator.uniform(50, 90), width - 30, 150):
        course = mouth + 9 * _noise(generator, (height,), 200)
        off_creek = CELL_M * np.abs(np.arange(width) - course[:, None]) - 25
        beyond_its_head = np.maximum(inland - generator.uniform(0.5, 0.75) * CELL_M * height, 0)
        inland = np.minimum(inland, np.hypot(off_creek + 25, beyond_its_head) - 25)
    plain = 0.45 + 2.6 * (1 - np.exp(-inland.clip(0) / 650))
    hollows = 0.3 * _noise(generator, inland.shape, 120) + 0.13 * _noise(
        generator, inland.shape, 40
    )
    land = np.maximum(plain + hollows * (0.5 + np.minimum(inland, 300) / 400), 0.25)
    elevation = np.where(inland > 0, land, np.maximum(inland / 20, -3) - 0.3)
    grid = Grid(_CRS, Affine(CELL_M, 0, _WEST, 0, -CELL_M, _NORTH), height, width)
    return Dem(grid, elevation.round(2).astype(np.float32))


def streets(dem: Dem) -> geopandas.GeoDataFrame:
    """A gently bent grid that stops at the shore. Every fourth street bridges the creeks."""
    west, south, east, north = dem.grid.bounds
    xs, ys = np.arange(west + 63, east - 30, BLOCK_M), np.arange(north - 63, south, -BLOCK_M)
    x, y = np.meshgrid(xs, ys)
    corners = np.stack([x + 25 * np.sin((y - north) / 450), y + 25 * np.sin((x - west) / 600)], -1)
    rows = []
    for kind, lines in (("Street", corners), ("Avenue", corners.swapaxes(0, 1))):
        for number, line in enumerate(lines, 1):
            along = np.linspace(line[:-1], line[1:], 29, axis=1)
            cells = dem.grid.locate(along[..., 0], along[..., 1])
            wet = (dem.elevation[cells[:2]] < _LOWEST_STREET_M) | ~cells[2]
            dry = ~wet.any(axis=1)
            between_dry = (dry.cumsum() > 0) & (dry[::-1].cumsum()[::-1] > 0)
            may_bridge = between_dry & (kind == "Street" and number % 4 == 0)
            for block in np.flatnonzero(dry | may_bridge):
                bridge = "yes" if wet[block].any() else "no"
                rows.append(
                    (f"{kind} {number}", bridge, shapely.LineString(line[block : block + 2]))
                )
    return geopandas.GeoDataFrame(rows, columns=["name", "bridge", "geometry"], crs=_CRS.to_wkt())


@dataclass(frozen=True)
class Weather:
    """Hour ``h`` has the rain up to ``START + h`` hours, and the tide at that time.

    ``tilt`` is how much each hour's rain grows across the town, eastward and southward.
    """

    grid: Grid
    rain_mm: np.ndarray
    tilt: np.ndarray
    astronomical_m: np.ndarray
    surge_m: np.ndarray

    @classmethod
    def simulate(cls, generator: np.random.Generator, grid: Grid) -> Self:
        hours = np.arange(HOURS)
        rain, tilt, surge = np.zeros(HOURS), np.zeros((HOURS, 2)), np.zeros(HOURS)
        for peak in generator.uniform(100, HOURS - 50, 90):
            width_h = generator.uniform(0.6, 3.5)
            shape = np.exp(-0.5 * ((hours - peak) / width_h) ** 2)
            wet = shape > 0.02
            intensity = generator.gamma(1.1, 17) / width_h**0.5
            rain[wet] += intensity * shape[wet] * generator.lognormal(0, 0.25, wet.sum())
            tilt[wet] = generator.normal(0, 0.3, 2)
            # Heavy rain often comes with a surge.
            if generator.random() < 0.12 + intensity / 120:
                surge += _surge(generator, hours - peak)
        for peak in generator.uniform(100, HOURS - 50, 14):
            surge += _surge(generator, hours - peak)
        tide = sum(
            a * np.cos(2 * np.pi * (hours / t + generator.random())) for a, t in _CONSTITUENTS
        )
        return cls(grid, rain, tilt, np.round(tide - 0.05, 3), surge.round(3))

    def rain_at(self, east: np.ndarray, south: np.ndarray, hours: slice) -> np.ndarray:
        """As (hour, place); places are shares of the town's width and height."""
        pattern = np.exp(self.tilt[hours] @ (np.array([east, south]) - 0.5))
        return self.rain_mm[hours, None] * pattern

    @property
    def gauges(self) -> pd.DataFrame:
        east, south = np.array(list(GAUGES.values())).T
        x, y = self.grid.centres(south * self.grid.height, east * self.grid.width)
        to_degrees = Transformer.from_crs(self.grid.crs.to_wkt(), WGS84, always_xy=True)
        lon, lat = np.round(to_degrees.transform(x, y), 6)
        return pd.DataFrame({"gauge": list(GAUGES), "longitude": lon, "latitude": lat})

    def gauge_rain(self) -> pd.DataFrame:
        east, south = np.array(list(GAUGES.values())).T
        readings = self.rain_at(east, south, slice(None)).round(1)
        readings[_OUTAGE, 0] = np.nan
        return _timed(START, dict(zip(GAUGES, readings.T, strict=True)))

    def tide_table(self) -> pd.DataFrame:
        return _timed(START, {"tide_m": (self.astronomical_m + self.surge_m).round(3)})

    @staticmethod
    def forecast() -> tuple[pd.DataFrame, pd.DataFrame]:
        """A night on which a downpour meets a surge."""
        evening, hours = pd.Timestamp("2024-09-14 18:00"), np.arange(15)
        rain = 27 * np.exp(-0.5 * ((hours - 6) / 1.7) ** 2)
        tide = 0.62 + 0.45 * np.cos(2 * np.pi * (hours - 7) / _CONSTITUENTS[0][1])
        return _timed(evening, {"rain_mm": rain.round(1)}), _timed(
            evening, {"tide_m": tide.round(2)}
        )


def _surge(generator: np.random.Generator, hours: np.ndarray) -> np.ndarray:
    shape = np.exp(-0.5 * ((hours - generator.normal(0, 3)) / generator.uniform(5, 12)) ** 2)
    return generator.uniform(0.2, 0.95) * shape


def _timed(start: pd.Timestamp, columns: dict[str, np.ndarray]) -> pd.DataFrame:
    table = pd.DataFrame(columns)
    times = pd.date_range(start, periods=len(table), freq="h").strftime("%Y-%m-%d %H:%M")
    table.insert(0, "time", times)
    return table
