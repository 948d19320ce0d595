"""The areas that the terrain and susceptibility cases run on."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio.shutil
from affine import Affine
from rasterio.crs import CRS

from benchmarks.support import shared
from floodxai.io.grid import Grid
from floodxai.io.rasters import create_raster
from floodxai.runtime import workspace
from floodxai.susceptibility.sampling import Samples
from floodxai.susceptibility.source import open_samples
from floodxai.susceptibility.tools.compare_learners import Parameters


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


@contextmanager
def study_samples(area: dict[str, Any]) -> Iterator[tuple[Parameters, Samples]]:
    """Default settings for an area, and the samples that the tools draw with them."""
    p = Parameters(**area, output=Path("unused.csv"))
    with workspace.opened():
        yield p, open_samples(p, until=1)[0]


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
