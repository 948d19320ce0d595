"""Reads a DEM as metres, with NaN wherever there is no ground."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from floodxai.io.grid import Grid
from floodxai.io.rasters import Raster, open_raster
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.memory import require_memory

# "auto", or any unit of length.
ElevationUnit = str

BYTES_PER_CELL = 20
MAX_CELLS = 2_000_000_000
LAND_RANGE_M = (-500.0, 9000.0)


@dataclass(frozen=True)
class Dem:
    grid: Grid
    elevation: np.ndarray


def open_dem(path: Path) -> Raster:
    """Describe a DEM, and refuse one that cannot be routed here."""
    raster = open_raster(path, "DEM")
    grid = raster.grid
    advice = "Clip it, or resample it to larger cells."
    if grid.cells > MAX_CELLS:
        raise InputError(f"The DEM has {grid.cells:,} cells; the limit is {MAX_CELLS:,}. {advice}")
    require_memory(grid.cells * BYTES_PER_CELL, f"A DEM of {grid.cells:,} cells", advice)
    if min(grid.shape) < 3:
        raise InputError(f"The DEM has {grid.width} by {grid.height} cells; it needs 3 each way.")
    return raster


def read_dem(path: Path, unit: ElevationUnit = "auto") -> Dem:
    raster = open_dem(path).in_metres(given=unit, option="--elevation-unit")
    elevation = raster.read()[0]
    impossible = (elevation < LAND_RANGE_M[0]) | (elevation > LAND_RANGE_M[1])
    why = "below -500 m or above 9,000 m, so taken for undeclared nodata"
    feedback.drop("DEM cells", np.count_nonzero(impossible), why)
    elevation[impossible] = np.nan
    _blank_fill_value(elevation)
    if np.isnan(elevation).all():
        raise InputError(f"The DEM ({path.name}) has no cells with an elevation in metres or feet.")
    return Dem(raster.grid, elevation)


def _blank_fill_value(elevation: np.ndarray) -> None:
    """Zeros that fill much of the border are sea or the outside of a clip, declared or not."""
    sides = elevation[0], elevation[-1], elevation[:, 0], elevation[:, -1]
    if np.mean(np.concatenate(sides) == 0) < 0.2:
        return
    zero = elevation == 0
    if not 0.02 < zero.mean() < 1:
        return
    from scipy import ndimage

    border = np.ones(zero.shape, bool)
    border[1:-1, 1:-1] = False
    outside = ndimage.binary_propagation(zero & border, mask=zero)
    elevation[outside] = np.nan
    feedback.warn(
        f"{outside.mean():.0%} of the DEM is exactly 0 and joined to its border. Those cells were "
        "taken for sea or undeclared nodata, and left out."
    )
