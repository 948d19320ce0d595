"""Reads the ground that the roads lie on, and checks that the sea meets it."""

from pathlib import Path

import numpy as np

from floodxai.io.burning import burn
from floodxai.io.vectors import read_vector
from floodxai.roads import factors
from floodxai.roads.town import Town
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.memory import require_memory
from floodxai.terrain.dem import Dem
from floodxai.terrain.pools.graph import SEA
from floodxai.terrain.reading import read_dem

_BYTES_PER_CELL = 60
_MOST_ROADS_IN_THE_SEA = 0.25
# Ground seldom rises by a storey from one cell to the next, and at over 60 degrees.
_WALL_M, _WALL_SLOPE, _MOST_WALLS = 3, 2, 0.02


def read_ground(path: Path, elevation_unit: str, highest_m: float | None) -> Dem:
    """The DEM without its cells above ``highest_m``, such as buildings."""
    dem = read_dem(path, elevation_unit)
    cells = dem.grid.cells
    require_memory(cells * _BYTES_PER_CELL, f"A DEM of {cells:,} cells", "Clip it to the town.")
    if highest_m is not None:
        dem.elevation[dem.elevation > highest_m] = np.nan
    return dem


def warn_of_buildings(dem: Dem) -> None:
    steps = np.abs(np.diff(dem.elevation[::5], axis=1))
    walls = np.count_nonzero(steps > max(_WALL_M, _WALL_SLOPE * dem.grid.cell_size_m))
    if walls > _MOST_WALLS * np.count_nonzero(~np.isnan(steps)):
        feedback.warn(
            "Buildings or trees seem to stand in the DEM, and they dam the water. Give bare earth, "
            "or set the highest ground to take them out."
        )


def read_sea(path: Input, dem: Dem) -> np.ndarray:
    layer = read_vector(path, "sea layer", ["line", "polygon"], dem.grid.crs)
    return burn(layer.geometry.to_numpy(), dem.grid)


def read_water(path: Input | None, dem: Dem) -> np.ndarray | None:
    """The cells to which the depth to water is measured."""
    if not path:
        return None
    layer = read_vector(path, "water layer", ["line", "polygon"], dem.grid.crs)
    return factors.mapped_water(layer, dem, path.name)


def check_town(town: Town, *, needs_sea: bool) -> None:
    if not len(town.segment):
        raise InputError("No road lies on the DEM. Check both layers' CRS and extent.")
    if needs_sea and not (town.pools.shores.other == SEA).any():
        raise InputError(
            "No sea meets the DEM's land. Give the sea as a layer that touches it, or the sea "
            "level in the DEM's datum; for an inland town, give neither sea nor tide."
        )
    if (share := np.mean(town.pool == SEA)) > _MOST_ROADS_IN_THE_SEA:
        raise InputError(
            f"{share:.0%} of the roads lie in the sea. Give the sea as a layer that leaves out the "
            "land, or the sea level in the DEM's datum."
        )
