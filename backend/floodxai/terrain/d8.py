"""Reads a D8 grid in any of the usual codings."""

from pathlib import Path
from typing import Literal

import numpy as np
from scipy import ndimage

from floodxai.io.rasters import open_raster
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.terrain.basins import Basins
from floodxai.terrain.dem import COL_STEP, ROW_STEP
from floodxai.terrain.flow import NO_GROUND, OUTLET, Flow
from floodxai.terrain.reading import check_routable
from floodxai.terrain.voids import find_voids

Coding = Literal["esri", "north-clockwise", "taudem", "grass", "saga", "whitebox", "ldd"]

# The codes for east, south-east, south and so on, clockwise; then those for a pit or the sea.
CODES: dict[Coding, tuple[tuple[int, ...], tuple[int, ...]]] = {
    "esri": ((1, 2, 4, 8, 16, 32, 64, 128), (0, -1, -2, 247, 255)),
    "north-clockwise": ((3, 4, 5, 6, 7, 8, 1, 2), (0, -1)),
    "taudem": ((1, 8, 7, 6, 5, 4, 3, 2), (0, -1)),
    "grass": ((8, 7, 6, 5, 4, 3, 2, 1), tuple(range(-8, 1))),
    "saga": ((2, 3, 4, 5, 6, 7, 0, 1), (-1,)),
    "whitebox": ((2, 4, 8, 16, 32, 64, 128, 1), (0,)),
    "ldd": ((6, 3, 2, 1, 4, 7, 8, 9), (0, 5, 255)),
}
_TOLERATED_SHARE = 0.002
_TOLERATED_LOSS = 0.05
# Directions say nothing of height, so all the ground counts as well above the sea.
_INLAND_M = np.float32(1000)


def read_d8(path: Path, coding: Coding) -> Flow:
    raster = open_raster(path, "D8 grid")
    grid = raster.grid
    check_routable(grid, "D8 grid", "Clip it to the basins.")
    if grid.transform.a < 0 or grid.transform.e > 0:
        raise InputError(f"{path.name} is stored upside down or mirrored. Warp it to north-up.")
    values = raster.read()[0]
    codes, ends = CODES[coding]
    direction = np.where(np.isnan(values) | (values <= -99), NO_GROUND, OUTLET).astype(np.uint8)
    for heading, code in enumerate(codes):
        direction[values == code] = heading
    ground = np.count_nonzero(direction != NO_GROUND)
    others = values[direction == OUTLET]
    unknown = others[~np.isin(others, ends)]
    if len(unknown) > _TOLERATED_SHARE * ground or not ground:
        found = f"the value {unknown[0]:g}, which is no direction" if ground else "no direction"
        raise InputError(f"{path.name} has {found} in the {coding} coding.")
    _stop_at_edges(direction)
    flow = Flow.from_directions(grid, direction)
    looping = int(ground) - len(flow.order)
    # A wrong coding sends 1 to 10% of the cells round in circles.
    if looping > _TOLERATED_SHARE * ground:
        raise InputError(
            f"In the {coding} coding, flow in {path.name} goes round in circles at "
            f"{looping:,} cells. It must have another coding."
        )
    feedback.drop("D8 cells", looping, "flow goes round in a circle")
    return flow


def swallowed_basins(basins: Basins, flow: Flow, upstream_km2: np.ndarray) -> np.ndarray:
    """Which basins begin at a void in the directions, in which a river of some size has ended.

    Without heights there is no telling where that river comes out again.
    """
    in_void = np.zeros(flow.grid.shape, bool)
    no_ground = flow.direction == NO_GROUND
    in_void.flat[find_voids(np.where(no_ground, np.float32(np.nan), _INLAND_M)).cells] = True
    if not in_void.any():
        return np.zeros(len(basins.outlet_cells), bool)
    with_banks = ndimage.maximum_filter(in_void, 3)
    void, count = ndimage.label(with_banks, np.ones((3, 3)))
    ends = np.flatnonzero(with_banks & (flow.direction == OUTLET))
    largest_km2 = np.zeros(count + 1)
    np.maximum.at(largest_km2, void.flat[ends], upstream_km2.flat[ends])
    beside = void.flat[basins.cells]
    # A basin that itself drains into the void lies above it, and has lost nothing.
    drains_into = flow.first_downstream(void, np.zeros_like(in_void)).flat[basins.cells]
    lost_km2 = basins.largest(np.where(beside == drains_into, 0, largest_km2[beside]))
    return lost_km2 > _TOLERATED_LOSS * basins.area_km2


def _stop_at_edges(direction: np.ndarray) -> None:
    """Flow that would leave the ground ends where it is."""
    height, width = direction.shape
    padded = np.pad(direction, 1, constant_values=NO_GROUND)
    for heading, (down, right) in enumerate(zip(ROW_STEP, COL_STEP, strict=True)):
        target = padded[1 + down : 1 + down + height, 1 + right : 1 + right + width]
        direction[(direction == heading) & (target == NO_GROUND)] = OUTLET
