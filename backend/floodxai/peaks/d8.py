"""Reads a D8 grid in any of the usual codings."""

from pathlib import Path
from typing import Literal

import numpy as np

from floodxai.io.rasters import open_raster
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.memory import require_memory
from floodxai.terrain.dem import BYTES_PER_CELL, MAX_CELLS
from floodxai.terrain.depressions import COL_STEP, ROW_STEP
from floodxai.terrain.flow import NO_GROUND, OUTLET, Flow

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


def read_d8(path: Path, coding: Coding) -> Flow:
    raster = open_raster(path, "D8 grid")
    grid, advice = raster.grid, "Clip it to the basins."
    if grid.cells > MAX_CELLS:
        raise InputError(
            f"The D8 grid has {grid.cells:,} cells; the limit is {MAX_CELLS:,}. {advice}"
        )
    require_memory(grid.cells * BYTES_PER_CELL, f"A D8 grid of {grid.cells:,} cells", advice)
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


def _stop_at_edges(direction: np.ndarray) -> None:
    """Flow that would leave the ground ends where it is."""
    height, width = direction.shape
    padded = np.pad(direction, 1, constant_values=NO_GROUND)
    for heading, (down, right) in enumerate(zip(ROW_STEP, COL_STEP, strict=True)):
        target = padded[1 + down : 1 + down + height, 1 + right : 1 + right + width]
        direction[(direction == heading) & (target == NO_GROUND)] = OUTLET
