"""The terrain factors of each segment."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import ndimage

from floodxai.io.burning import burn
from floodxai.io.vectors import read_vector
from floodxai.roads.footprints import Footprints
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.terrain.dem import Dem
from floodxai.terrain.drainage import Drainage, Rivers
from floodxai.terrain.factors import FACTORS, Terrain
from floodxai.terrain.flow import route

STREAM_AREA_KM2 = 1.0
# Where the sea is nodata, the first land beside it lies a little above the water.
SHORE_HEIGHT_M = 0.5
_MOST_ROADS_IN_THE_SEA = 0.25


def mapped_water(path: Path, dem: Dem) -> np.ndarray:
    layer = read_vector(path, "water layer", ["line", "polygon"], dem.grid.crs)
    water = burn(layer.geometry.to_numpy(), dem.grid)
    # Water is often nodata in a DEM, and then its bank stands for it.
    ground = ~np.isnan(dem.elevation)
    water = (water | ndimage.binary_dilation(water & ~ground, iterations=2)) & ground
    if not water.any():
        raise InputError(f"No water of {path.name} lies on the DEM. Check both layers' CRS.")
    return water


def find_sea(dem: Dem, sea_level_m: float) -> np.ndarray:
    """Ground at or below sea level that is joined to the edge of the DEM, and low shores."""
    edge, low = dem.coast(), dem.elevation <= sea_level_m
    patches, count = ndimage.label(low, np.ones((3, 3)))
    open_to_the_edge = np.bincount(patches[edge & low], minlength=count + 1) > 0
    shore = edge & (dem.elevation <= sea_level_m + SHORE_HEIGHT_M)
    shore[[0, -1]] = shore[:, [0, -1]] = False
    return open_to_the_edge[patches] | shore


def terrain_factors(
    dem: Dem, footprints: Footprints, water: np.ndarray | None = None, sea_level_m: float = 0.0
) -> pd.DataFrame:
    """``EV``, ``DTW`` and ``TWI``. Without ``water``, the sea and routed streams stand for it."""
    elevation = footprints.median(footprints.values(dem.elevation))
    if np.isnan(elevation).all():
        raise InputError("No road lies on the DEM. Check both layers' CRS and extent.")
    outlets = find_sea(dem, sea_level_m) if water is None else water
    if water is None:
        _check_sea(footprints.median(footprints.values(outlets)), sea_level_m)
    flow = route(dem, dem.exits() | outlets)
    feedback.advance(0.5)
    area_km2 = flow.upstream_area_km2()
    if water is None and outlets.any():
        water = outlets | (area_km2 >= STREAM_AREA_KM2)
    terrain = Terrain(dem, Rivers())
    # Streets drain into pipes, so rivers that enter the DEM are not sought.
    water_cells = None if water is None else np.flatnonzero(water)
    terrain.drainage = Drainage(flow, area_km2, STREAM_AREA_KM2, water_cells)
    wetness = footprints.median(footprints.values(FACTORS["twi"].compute(terrain)))
    depth_cm = 100 * footprints.median(footprints.values(terrain.depth_to_water()))
    factors = pd.DataFrame({"EV": elevation, "DTW": depth_cm, "TWI": wetness})
    return factors.round({"EV": 3, "DTW": 1, "TWI": 3})


def _check_sea(in_the_sea: np.ndarray, sea_level_m: float) -> None:
    if (share := np.nanmean(in_the_sea)) > _MOST_ROADS_IN_THE_SEA:
        raise InputError(
            f"{share:.0%} of the segments lie below the sea level of {sea_level_m:g} m and open to "
            "the DEM's edge. Give a water layer, or the sea level in the DEM's datum."
        )
