"""terrain-factors against Whitebox Workflows, file to file, on 16 million simulated cells."""

import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks.landscapes import fractal_dem
from benchmarks.support import command_line, measured_command, seconds

SIDE = 4000
SHARED_FACTORS = "slope aspect curvature convergence tpi tri spi sti twi river_distance hand"


def against_whitebox(folder: Path) -> list[dict[str, Any]]:
    job = {"output": folder / "ours.tif", "factors": SHARED_FACTORS.split()}
    command_line("terrain_factors", dem=fractal_dem(folder / "warm.tif", 300), **job)
    dem = fractal_dem(folder / "dem.tif", SIDE)
    ours = seconds(lambda: command_line("terrain_factors", dem=dem, **job))
    peer = [sys.executable, "-m", "benchmarks.peers", "whitebox_factors", dem, folder]
    theirs = seconds(lambda: subprocess.run(peer, check=True, capture_output=True))
    return [{"Flood XAI s": ours, "Whitebox s": theirs, "ratio": theirs / ours}]


def memory(folder: Path) -> list[dict[str, Any]]:
    """The growth of peak memory from a small DEM to a large one, over the added cells."""
    peaks = [
        measured_command(
            "terrain_factors", dem=fractal_dem(folder / "dem.tif", side), output=folder / "f.tif"
        )[1]
        for side in (SIDE // 2, SIDE)
    ]
    per_cell = (peaks[1] - peaks[0]) / (0.75 * SIDE**2)
    return [{"peak GB at 16 million cells": peaks[1] / 1e9, "bytes for each added cell": per_cell}]


CASES = [against_whitebox, memory]
