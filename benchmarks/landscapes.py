"""The real and simulated areas that the cases run on."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rasterio.shutil
import xarray as xr
from affine import Affine
from rasterio.crs import CRS
from scipy import ndimage

from benchmarks.support import shared
from floodxai.io.grid import Grid
from floodxai.io.rasters import create_raster, open_raster
from floodxai.runtime import workspace
from floodxai.susceptibility.card import TrainingSettings
from floodxai.susceptibility.sampling import Samples
from floodxai.susceptibility.tools.compare_learners import Parameters

FLOOD_AREAS = (
    "buscot_1992",
    "kelowna_lake",
    "mission_200yr",
    "campo_grande_rain",
    "selinsgrove_fema",
    "houston_sims_fema",
    "sao_paulo_rain",
    "jakarta_2007",
    "lyons_2013",
    "fredericton_2018",
    "beira_2019",
    "muncy_fema",
    "red_river_2011",
    "calgary_2013",
    "chennai_2015",
    "norfolk_2010_2016",
)


def real_areas() -> dict[str, dict[str, Any]]:
    calgary, red_river = shared("calgary_2013"), shared("red_river_2011")
    return {
        "Calgary": {
            "dem": calgary / "dem.tif",
            "inventory": calgary / "inundation.tif",
            "flood_values": [2],
            "dry_values": [0],
        },
        "Red River": {"dem": red_river / "dem.tif", "inventory": red_river / "flood_2011.tif"},
    }


def flood_area(name: str) -> dict[str, Any]:
    """The inputs of one of the ``FLOOD_AREAS``."""
    if name == "calgary_2013":
        return real_areas()["Calgary"]
    if name == "red_river_2011":
        return real_areas()["Red River"]
    if name == "fredericton_2018":
        folder = shared(name)
        return {
            "dem": folder / "dem.tif",
            "inventory": folder / "flood_extent.geojson",
            "permanent_water": folder / "waterbodies.geojson",
        }
    folder = shared(f"areas/{name}")
    area = {"dem": folder / "dem.tif", "elevation_unit": "metre"}
    if (folder / "floods.gpkg").exists():
        return area | {"inventory": folder / "floods.gpkg", "all_flooded": True}
    water = {"permanent_water": folder / "water.tif"} if (folder / "water.tif").exists() else {}
    return area | water | {"inventory": folder / "flood.tif"}


@contextmanager
def study_samples(area: dict[str, Any]) -> Iterator[tuple[TrainingSettings, Samples]]:
    """Default settings for an area, and the samples that the tools draw with them."""
    p = Parameters(**area | {"dem": [area["dem"]]}, output=Path("unused.csv"))
    with workspace.opened():
        yield p.training(), p.read_samples()[0]


def fractal_dem(path: Path, side: int, seed: int = 1) -> Path:
    """Simulated hills on a tilted plain, with cells of 30 m and many closed depressions."""
    random = np.random.default_rng(seed)
    frequency = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side))
    spectrum = np.fft.rfft2(random.normal(size=(side, side))) / (frequency + 1 / 300) ** 2
    hills = np.fft.irfft2(spectrum, (side, side))
    elevation = 500 + 40 * hills / hills.std() + 0.3 * np.arange(side)[:, None]
    grid = Grid(CRS.from_epsg(32631), Affine(30, 0, 440_000, 0, -30, 5_000_000), side, side)
    with create_raster(path, grid, {"elevation": "m"}, overviews=False) as raster:
        raster.write(elevation)
    # Deflate, which every peer reads.
    plain = path.with_name(f"{path.stem}_deflate.tif")
    rasterio.shutil.copy(path, plain, compress="deflate", tiled=True)
    return plain


def simulated_floods(dem: Path, path: Path) -> Path:
    """An inventory raster in which the ground well below its surroundings is flooded."""
    source = open_raster(dem, "DEM")
    elevation = source.read()[0]
    with create_raster(path, source.grid, {"flooded": ""}, classes=True, overviews=False) as raster:
        raster.write(elevation < ndimage.uniform_filter(elevation, 151) - 22)
    return path


def simulated_rain_grids(path: Path, days: int) -> Path:
    """Daily noise on a 0.25° grid of the United States."""
    lat, lon = np.arange(49.875, 24, -0.25), np.arange(-124.875, -66, 0.25)
    rain = np.random.default_rng(0).exponential(3, (days, len(lat), len(lon))).astype(np.float32)
    coordinates = {"time": pd.date_range("2001", periods=days), "lat": lat, "lon": lon}
    xr.Dataset({"pr": (list(coordinates), rain, {"units": "mm"})}, coordinates).to_netcdf(path)
    return path
