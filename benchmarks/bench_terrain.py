"""terrain-factors against outside tools, as programs from file to file, on simulated cells."""

from functools import partial
from pathlib import Path

from benchmarks.landscapes import fractal_dem
from benchmarks.support import (
    Rows,
    command_line,
    compared,
    measured_command,
    peer_script,
    side_by_side,
)

SIDE = 3000
# Each tool's script, and the factors that it shares with ours.
PEERS = {
    "Whitebox Workflows": (
        "whitebox_factors",
        "slope aspect curvature convergence tpi tri spi sti twi river_distance hand",
    ),
    "TopoToolbox": ("topotoolbox_factors", "slope aspect curvature tpi spi twi hand"),
}


def against_outside_tools(folder: Path) -> Rows:
    dem, rows = fractal_dem(folder / "dem.tif", SIDE), []
    for tool, (script, names) in PEERS.items():
        job = {"dem": dem, "output": folder / "ours.tif", "factors": names.split()}
        ours = partial(command_line, "terrain_factors", **job)
        times = side_by_side(ours, partial(peer_script, script, dem, folder), rounds=2)
        rows.append(compared(f"{len(job['factors'])} factors of {SIDE**2:,} cells", tool, *times))
    return rows


def memory(folder: Path) -> Rows:
    """The growth of peak memory from a small DEM to a large one, over the added cells."""
    peaks = [
        measured_command(
            "terrain_factors", dem=fractal_dem(folder / "dem.tif", side), output=folder / "f.tif"
        )[1]
        for side in (SIDE // 2, SIDE)
    ]
    per_cell = (peaks[1] - peaks[0]) / (0.75 * SIDE**2)
    return [{"cells": SIDE**2, "peak GB": peaks[1] / 1e9, "bytes for each added cell": per_cell}]


CASES = [against_outside_tools, memory]
