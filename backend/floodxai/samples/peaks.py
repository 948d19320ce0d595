"""A simulated island whose rivers come from a curve-number model with a soil store."""

from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
from affine import Affine
from rasterio.crs import CRS
from scipy import ndimage

from floodxai.io.grid import Grid
from floodxai.io.netcdf import write_netcdf
from floodxai.io.rasters import create_raster
from floodxai.io.tables import write_table
from floodxai.terrain.basins import Basins, delineate
from floodxai.terrain.dem import Dem
from floodxai.terrain.flow import OUTLET, Flow, route

FILES = {
    "dem.tif": "elevation of an island, in cells of 1 km",
    "curve_number.tif": "curve numbers",
    "gauges.gpkg": "river gauges, with their stated areas",
    "series.csv": "daily precipitation, temperature and discharge of the gauged basins",
    "ungauged.gpkg": "outlets without a gauge",
    "ungauged_weather.csv": "daily precipitation and temperature of their basins",
    "ungauged_truth.csv": "the discharge that a gauge there would have measured",
    "rain.nc": "the daily rain grids behind the basin means",
}

CELLS, RAIN_CELL = 240, 20
GRID = Grid(CRS.from_epsg(32628), Affine(1000, 0, 380_000, 0, -1000, 4_900_000), CELLS, CELLS)
DATES = pd.date_range("2015-01-01", "2022-12-31")
GAUGED, UNGAUGED = 40, 3


def write(folder: Path, seed: int) -> None:
    generator = np.random.default_rng(seed)
    elevation = _island(generator)
    curve_number = (72 + 8 * _smooth_noise(generator, 18)).clip(45, 95)
    for name, values, unit in (("dem", elevation, "m"), ("curve_number", curve_number, "")):
        with create_raster(folder / f"{name}.tif", GRID, {name: unit}, overviews=False) as raster:
            raster.write(values)
    flow = route(Dem(GRID, elevation))
    basins = delineate(flow, _outlet_cells(flow, generator))
    rain = _rain(elevation, generator)
    _write_rain(folder / "rain.nc", rain)

    sites = [f"SIM{n:02d}" for n in range(1, GAUGED + 1)] + [f"NEW{n + 1}" for n in range(UNGAUGED)]
    x, y = GRID.centres(*np.divmod(basins.outlet_cells, CELLS)) + generator.normal(
        0, 200, (2, len(sites))
    )
    outlets = geopandas.GeoDataFrame(
        {"site": sites, "area_km2": basins.area_km2},
        geometry=geopandas.points_from_xy(x, y, crs=GRID.crs.to_wkt()),
    ).round(1)
    write_table(outlets[:GAUGED], folder / "gauges.gpkg")
    write_table(outlets[GAUGED:], folder / "ungauged.gpkg")

    values = _rivers(basins, rain, elevation, curve_number, generator)
    series = pd.DataFrame({"site": np.repeat(sites, len(DATES))})
    series["date"] = np.tile(DATES.strftime("%Y-%m-%d"), len(sites))
    series = series.assign(**{name: v.T.ravel().round(2) for name, v in values.items()})
    gauged, new = series[: GAUGED * len(DATES)], series[GAUGED * len(DATES) :]
    write_table(gauged, folder / "series.csv")
    write_table(new.drop(columns="discharge"), folder / "ungauged_weather.csv")
    write_table(new, folder / "ungauged_truth.csv")


def _smooth_noise(generator: np.random.Generator, cells: float) -> np.ndarray:
    noise = ndimage.gaussian_filter(generator.normal(size=GRID.shape), cells, mode="wrap")
    return noise / noise.std()


def _island(generator: np.random.Generator) -> np.ndarray:
    north, east = np.meshgrid(*[np.linspace(-1, 1, CELLS)] * 2, indexing="ij")
    inland = 0.88 - np.hypot(north, east)
    hills = sum(
        size * _smooth_noise(generator, cells) for cells, size in ((12, 110), (4, 55), (1.3, 18))
    )
    elevation = 1300 * inland + hills
    return np.where((elevation > 0) & (inland > -0.09), elevation, np.nan).astype(np.float32)


def _outlet_cells(flow: Flow, generator: np.random.Generator) -> np.ndarray:
    """Points on rivers of many sizes, 15 km apart and away from the coast."""
    area = flow.upstream_area_km2()
    inland = ndimage.binary_erosion(flow.direction < OUTLET, iterations=4)
    rivers = np.flatnonzero((area > 40) & inland)
    chance = np.sqrt(area.ravel()[rivers], dtype=float)
    chosen: list[int] = []
    for cell in generator.choice(rivers, len(rivers), replace=False, p=chance / chance.sum()):
        offsets = np.subtract(np.divmod(np.array(chosen), CELLS), np.divmod([cell], CELLS))
        if (np.hypot(*offsets) >= 15).all():
            chosen.append(cell)
            if len(chosen) == GAUGED + UNGAUGED:
                break
    return generator.permutation(chosen)


def _rain(elevation: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """(day, row, column) in mm: patchy storms that are heavier on high ground."""
    side = CELLS // RAIN_CELL
    height = np.nan_to_num(elevation).reshape(side, RAIN_CELL, side, RAIN_CELL).mean(axis=(1, 3))
    field = ndimage.gaussian_filter(
        generator.normal(size=(len(DATES), side, side)), (0.5, 2, 2), mode="wrap"
    )
    wetness = (
        field / field.std()
        + 0.3 * np.cos(2 * np.pi * DATES.day_of_year.to_numpy() / 365)[:, None, None]
    )
    return (9 * (wetness - 0.25).clip(0) ** 1.8 * (0.8 + height / 2000)).round(1)


def _write_rain(path: Path, rain: np.ndarray) -> None:
    import pyproj
    import xarray

    middles = (np.arange(rain.shape[1]) + 0.5) * RAIN_CELL - 0.5
    x, y = GRID.centres(middles, middles)
    dataset = xarray.Dataset(
        {
            "precipitation": (("time", "y", "x"), rain, {"units": "mm", "grid_mapping": "crs"}),
            "crs": ((), 0, pyproj.CRS(GRID.crs.to_wkt()).to_cf()),
        },
        {"time": DATES, "y": y, "x": x},
        {"title": "Simulated rain"},
    )
    write_netcdf(dataset, path, encoding={"precipitation": {"dtype": "float32", "zlib": True}})


def _rivers(
    basins: Basins,
    rain_grids: np.ndarray,
    elevation: np.ndarray,
    curve_number: np.ndarray,
    generator: np.random.Generator,
) -> dict[str, np.ndarray]:
    """Each variable as (day, basin)."""
    area = basins.area_km2
    rows, cols = np.divmod(basins.cells, CELLS)
    rain_cell = rows // RAIN_CELL * (CELLS // RAIN_CELL) + cols // RAIN_CELL
    shares = np.array([basins.mean(rain_cell == cell)[0] for cell in range(rain_grids[0].size)])
    rain = rain_grids.reshape(len(DATES), -1) @ shares
    height, number = (basins.mean(v.ravel()[basins.cells])[0] for v in (elevation, curve_number))
    season = -7 * np.cos(2 * np.pi * (DATES.day_of_year.to_numpy() - 15) / 365)
    temperature = (19 + season + generator.normal(0, 2, len(DATES)))[:, None] - 0.006 * height
    # No descriptor shows this part of a basin's response, so no model can be perfect.
    retention = (25400 / number - 254) * generator.lognormal(0, 0.2, len(area))
    release = 1 - np.exp(-1 / (0.25 * area**0.3))
    true_rain = rain * generator.lognormal(0, 0.12, rain.shape)
    soil, channel, runoff = np.full(len(area), 0.5), np.zeros(len(area)), np.empty_like(rain)
    for day, fallen in enumerate(true_rain):
        quick = fallen**2 / (fallen + retention * (1.6 - 1.3 * soil))
        drained = 2 * soil**3
        evaporated = 0.25 * temperature[day].clip(0) * soil
        soil = (soil + (fallen - quick - drained - evaporated) / 200).clip(0, 1)
        outflow = release * (channel + quick)
        channel, runoff[day] = channel + quick - outflow, outflow + drained
    return {"precipitation": rain, "temperature": temperature, "discharge": runoff * area / 86.4}
