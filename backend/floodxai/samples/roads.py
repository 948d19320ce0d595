"""The road sample: the floods of a simulated coastal town, and its files.

The floods come from a small physical model, run with rain alone, tide alone and both.

Each road cell is a store. Rain runs into it from the ground above, the more so the wetter the soil.
A drain empties it at a rate that falls as the tide backs up, and a hollow spills when it is full.
The sea fills it once the tide, which weakens inland, tops the lowest sill on the way. Drains differ
at random from place to place, which no factor shows.
"""

from dataclasses import dataclass
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
from scipy import ndimage

from floodxai.io.rasters import create_raster
from floodxai.io.tables import write_table
from floodxai.roads import factors
from floodxai.roads.inputs.rain import gauge_weights
from floodxai.roads.inputs.tables import CARRIED, SETTINGS, in_order
from floodxai.roads.reports.events import segments_style
from floodxai.roads.segments import Footprints, cut_roads
from floodxai.roads.weather import Event, Gauge, Rain, Tide, events_table, pick_events
from floodxai.runtime import feedback
from floodxai.samples import roads_town
from floodxai.samples.roads_town import GAUGES, START, Weather
from floodxai.series.time import HOUR, Clock
from floodxai.terrain.dem import Dem
from floodxai.terrain.flow import fill_depressions, route

_SOIL_MEMORY_H = 72
_TIDE_LOSS_PER_M = 0.00015
_TIDAL_FILLING_PER_H = 0.7
FILES = {
    "roads.gpkg": "street centre lines, with name and bridge",
    "dem.tif": "bare-earth elevation, 10 m cells",
    "gauges.csv": "the positions of three rain gauges",
    "rain.csv": "a year of hourly rain in mm, a column for each gauge, with one outage",
    "tide.csv": "a year of hourly tide in metres, in the DEM's datum",
    "events.csv": "the top rain days, the top tide days and some quiet ones",
    "depths/": "each event's greatest water depth along the roads",
    "flood_reports.gpkg": "reports of some of those floods",
    "forecast_rain.csv": "the rain of a stormy night",
    "forecast_tide.csv": "the tide of that night",
    "segments.gpkg": "what segment-roads makes of the roads and the DEM",
    "road_events.csv": "what road-events makes of the events, for training",
    "true_drivers.csv": "for each flood, whether rain alone or tide alone causes it",
}
_REPORTED_SHARE = 0.1


@dataclass(frozen=True)
class Simulation:
    """``truth`` has the true driver of each flooded row: rain, tide, either, or both together."""

    dem: Dem
    roads: geopandas.GeoDataFrame
    weather: Weather
    segments: geopandas.GeoDataFrame
    events: list[Event]
    rows: pd.DataFrame
    truth: pd.DataFrame
    depth_grids: dict[str, np.ndarray]


class Stores:
    """The cells under the roads."""

    def __init__(
        self, dem: Dem, cells: tuple[np.ndarray, ...], generator: np.random.Generator
    ) -> None:
        sea = dem.elevation < 0
        flow = route(dem, sea)
        above = ndimage.uniform_filter(flow.accumulate(np.ones(sea.shape, np.float32)) ** 0.35, 3)
        drains = ndimage.gaussian_filter(generator.normal(size=sea.shape), 3)
        self.elevation = dem.elevation[cells]
        self.sill = fill_depressions(dem.elevation, sea)[cells]
        self.tide_loss = (
            _TIDE_LOSS_PER_M * roads_town.CELL_M * ndimage.distance_transform_edt(~sea)[cells]
        )
        self.catchment = 1.3 * above[cells]
        self.drain_m_per_h = 0.06 * np.exp(0.25 * drains[cells] / drains.std())
        self.capacity_m = 0.38 + self.sill - self.elevation
        self.place = cells[1] / dem.grid.width, cells[0] / dem.grid.height

    def deepest(self, rain_mm: np.ndarray, tide_m: np.ndarray, soil_mm: float) -> np.ndarray:
        """From each hour's rain on every cell, each hour's tide, and the earlier days' rain."""
        depth, deepest = np.zeros((2, len(self.elevation)))
        for rain, tide in zip(rain_mm, tide_m, strict=True):
            runoff = 0.45 + 0.5 * (1 - np.exp(-soil_mm / 60))
            soil_mm += rain.mean()
            head = np.clip(self.elevation + depth - tide, 0, 1.5)
            gain = rain / 1000 * runoff * self.catchment - self.drain_m_per_h * np.sqrt(head)
            depth = np.clip(depth + gain, 0, np.maximum(self.capacity_m, depth))
            level = tide - self.tide_loss
            rise = np.where(level > self.sill, level - self.elevation - depth, 0)
            # Rain on top of the sea's water leaves more slowly than the sea comes in.
            depth += _TIDAL_FILLING_PER_H * np.where(rise > 0, rise, 0.3 * rise)
            np.maximum(deepest, depth, out=deepest)
        return deepest.round(3)


def simulate(seed: int, year: int = 0, size: float = 1.0) -> Simulation:
    """``seed`` gives the town, ``year`` its weather, and ``size`` scales its sides."""
    generator = np.random.default_rng([seed, 4])
    dem = roads_town.ground(generator, size)
    roads = roads_town.streets(dem)
    weather = Weather.simulate(np.random.default_rng([seed, 5, year]), dem.grid)
    with feedback.recording():
        segments, footprints = _segments(roads, dem)
        events, rows = _events(weather, segments)
    under_roads = np.zeros(dem.grid.shape, bool)
    under_roads[dem.grid.locate(footprints.x, footprints.y)[:2]] = True
    cells = np.nonzero(under_roads & (dem.elevation >= 0))
    stores, store_of = Stores(dem, cells, generator), np.full(dem.grid.shape, -1)
    store_of[cells] = range(len(cells[0]))
    sections = store_of[dem.grid.locate(footprints.x, footprints.y)[:2]]
    grids, depths = {}, []
    for event in events:
        runs = _three_runs(stores, weather, event)
        depths.append([footprints.deepest(np.append(run, 0)[sections]) for run in runs])
        grids[event.name] = np.append(runs[0], np.nan).astype(np.float32)[store_of]
    depth, by_rain, by_tide = np.where(rows["EV"].isna(), np.nan, np.hstack(depths).round(4))
    flooded, rain, tide = (d >= factors.FLOOD_DEPTH_M for d in (depth, by_rain, by_tide))
    cause = np.select([rain & tide, rain, tide], ["either", "rain", "tide"], "both")
    truth = rows[["segment", "event"]].assign(true_driver=pd.Series(cause).where(flooded))
    rows = in_order(rows.assign(depth=depth))
    return Simulation(dem, roads, weather, segments, events, rows, truth, grids)


def _three_runs(stores: Stores, weather: Weather, event: Event) -> list[np.ndarray]:
    """Both; rain alone, over the tide without its surge; and tide alone."""
    first = int((event.start.tz_localize(None) - START) / HOUR)
    hours = slice(first, first + event.hours)
    rain = weather.rain_at(*stores.place, slice(first + 1, first + 1 + event.hours))
    soil_mm = weather.rain_mm[max(first + 1 - _SOIL_MEMORY_H, 0) : first + 1].sum()
    calm = weather.astronomical_m[hours]
    tide = calm + weather.surge_m[hours]
    return [
        stores.deepest(r, t, soil_mm) for r, t in ((rain, tide), (rain, calm), (0 * rain, tide))
    ]


def _segments(roads: geopandas.GeoDataFrame, dem: Dem) -> tuple[geopandas.GeoDataFrame, Footprints]:
    segments = cut_roads(roads.geometry, factors.SEGMENT_LENGTH_M)
    own = roads.iloc[segments.index]
    segments = segments.assign(street=own["name"].array, width_m=factors.SEGMENT_WIDTH_M)
    footprints = Footprints.on(dem.grid, segments)
    terrain = factors.terrain_factors(dem, footprints)
    terrain.loc[own["bridge"].to_numpy() == "yes"] = np.nan
    return segments.reset_index(drop=True).join(terrain), footprints


def _events(weather: Weather, segments: geopandas.GeoDataFrame) -> tuple[list[Event], pd.DataFrame]:
    clock, readings, levels = Clock(), weather.gauge_rain(), weather.tide_table()
    times = pd.to_datetime(readings["time"], utc=True).dt.as_unit("us")
    steps = pd.Series(HOUR, times.index)
    gauges = {}
    for name in GAUGES:
        known = readings[name].notna()
        gauges[name] = Gauge.of(times[known], steps[known], readings[name][known])
    weights = gauge_weights(weather.gauges, "gauge", segments, "the sample").to_numpy()
    rain = Rain(gauges, weights, times.iloc[0] - HOUR, times.iloc[-1])
    tide = Tide(times, levels["tide_m"], steps)
    events = pick_events(rain, tide, clock, **factors.PICKED_DAYS)
    flat = pd.DataFrame(segments.drop(columns="geometry"))
    found = factors.factors_by_event(events, flat, rain, tide)
    return list(found), pd.concat(found.values(), ignore_index=True)


def write(folder: Path, seed: int, size: float = 1.0) -> None:
    town = simulate(seed, size=size)
    write_table(town.roads, folder / "roads.gpkg")
    with create_raster(folder / "dem.tif", town.dem.grid, {"elevation": "m"}) as writer:
        writer.write(town.dem.elevation)
    weather = town.weather
    tables = {
        "gauges": weather.gauges,
        "rain": weather.gauge_rain(),
        "tide": weather.tide_table(),
        "events": events_table(town.events),
        "road_events": town.rows.drop(columns=[*CARRIED, *SETTINGS], errors="ignore"),
        "true_drivers": town.truth.dropna(),
    }
    tables["forecast_rain"], tables["forecast_tide"] = weather.forecast()
    for name, rows in tables.items():
        write_table(rows, folder / f"{name}.csv")
    write_table(town.segments, folder / "segments.gpkg", segments_style(town.segments))
    write_table(_reports(town, seed), folder / "flood_reports.gpkg")
    _write_depths(folder / "depths", town)


def _write_depths(folder: Path, town: Simulation) -> None:
    folder.mkdir()
    for name, depth in town.depth_grids.items():
        file = folder / f"depth_{name}.tif"
        with create_raster(file, town.dem.grid, {"depth": "m"}, overviews=False) as writer:
            writer.write(depth)


def _reports(town: Simulation, seed: int) -> geopandas.GeoDataFrame:
    generator = np.random.default_rng(seed)
    floods = town.rows[town.rows["depth"] >= factors.FLOOD_DEPTH_M]
    floods = floods.sample(frac=_REPORTED_SHARE, random_state=generator)
    lines = town.segments.set_index("segment").geometry[floods["segment"]]
    hours = pd.to_timedelta(generator.integers(8, 24, len(floods)), "h")
    times = (pd.DatetimeIndex(floods["event"]) + hours).strftime("%Y-%m-%d %H:%M")
    points = lines.interpolate(0.5, normalized=True).values
    return geopandas.GeoDataFrame({"time": times}, geometry=points).sort_values("time")
