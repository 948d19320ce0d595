"""How time and memory grow with the input, and shrink with workers. All inputs are simulated."""

import os
import shutil
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.landscapes import fractal_dem, simulated_floods
from benchmarks.support import MissingDataError, command_line, measured_command, seconds
from benchmarks.workloads import catchments

# 10 and 100 million cells.
SIDES = (3163, 10_000)
_DISK_BYTES_PER_CELL = 250


def _map(folder: Path, side: int) -> dict[str, Any]:
    dem = fractal_dem(folder / "dem.tif", side)
    job = {"dem": dem, "inventory": simulated_floods(dem, folder / "floods.tif")}
    took, peak = measured_command(
        "map_susceptibility", **job, work_folder=folder, output=folder / "map.tif"
    )
    return {"cells": side**2, "s": took, "µs a cell": 1e6 * took / side**2, "peak GB": peak / 1e9}


def large_map(folder: Path) -> list[dict[str, Any]]:
    """From a DEM to the map and its report. The factors wait on disk, in the case's own folder."""
    if shutil.disk_usage(folder).free < (needed := _DISK_BYTES_PER_CELL * max(SIDES) ** 2):
        raise MissingDataError(f"it takes {needed / 1e9:.0f} GB of free disk")
    _map(folder, 500)
    rows = [_map(folder, side) for side in SIDES]
    return [row | {"cost of a cell": row["µs a cell"] / rows[0]["µs a cell"]} for row in rows]


def workers(folder: Path) -> list[dict[str, Any]]:
    output = {"output": folder / "sites.gpkg"}
    command_line("flood_mechanisms", **catchments(folder, 1), **output, folds=2)
    job = catchments(folder, 30) | output
    one, two = (
        seconds(lambda n=jobs: command_line("flood_mechanisms", **job, jobs=n)) for jobs in (1, 2)
    )
    return [{"catchments": 30, "one worker s": one, "two workers s": two, "ratio": one / two}]


def first_run(folder: Path) -> list[dict[str, Any]]:
    """Numba compiles each kernel once for an installation."""
    with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / "compiled")):
        first, second = (_map(folder, 1000)["s"] for _ in range(2))
    return [{"first map s": first, "second map s": second}]


CASES = [large_map, workers, first_run]
