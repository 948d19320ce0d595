"""The files of the road sample: a simulated coastal town, its weather and its floods."""

from pathlib import Path

import geopandas
import numpy as np
import pandas as pd

from floodxai.io.rasters import create_raster
from floodxai.io.tables import write_table
from floodxai.roads import factors, table
from floodxai.roads.events import events_table
from floodxai.roads.reports import styles
from floodxai.samples.roads_floods import Simulation, simulate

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
        "road_events": town.rows.drop(columns=[*table.CARRIED, *table.SETTINGS], errors="ignore"),
        "true_drivers": town.truth.dropna(),
    }
    tables["forecast_rain"], tables["forecast_tide"] = weather.forecast()
    for name, rows in tables.items():
        write_table(rows, folder / f"{name}.csv")
    write_table(
        town.segments, folder / "segments.gpkg", styles.elevation_style(town.segments["EV"])
    )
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
