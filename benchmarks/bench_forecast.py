"""The road forecast of a large town, the first night and the next, and beside a 2D engine."""

import os
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import geopandas
import numpy as np
import shapely
from affine import Affine
from threadpoolctl import threadpool_limits

from benchmarks.norfolk_storms import HIGHEST_GROUND_M, HOURS, STORMS, _local_inertia, read_part
from benchmarks.support import command_line, compared, measured_command, shared, side_by_side
from benchmarks.validate_forecast import FLOODED_M
from floodxai.io.grid import Grid
from floodxai.io.rasters import create_raster
from floodxai.runtime import executor
from floodxai.terrain.pools.balance import STEP_S, simulate
from floodxai.terrain.pools.graph import BLOCK_M, find_pools
from floodxai.terrain.reading import read_dem

CELLS_ACROSS, CELL_M, STREETS_EACH_WAY = 3163, 3.5, 39
PART, STORM = "harbour", "cloudburst"


def _write_town(folder: Path) -> dict[str, Path]:
    """A piece of Norfolk, mirrored up a slope from the sea, under a grid of streets."""
    norfolk = read_dem(shared("norfolk") / "hague" / "dem.tif")
    piece = norfolk.elevation[140:460, 130:330]
    piece[piece > HIGHEST_GROUND_M] = np.nan
    ground = np.pad(piece, [(0, CELLS_ACROSS - size) for size in piece.shape], "symmetric")
    ground += np.linspace(-1.5, 3, CELLS_ACROSS, dtype=np.float32)
    ground[:, :10] = -2
    west, north = norfolk.grid.transform @ (0, 0)
    grid = Grid(norfolk.grid.crs, Affine(CELL_M, 0, west, 0, -CELL_M, north), *ground.shape)
    with create_raster(folder / "dem.tif", grid, {"elevation": "m"}, overviews=False) as raster:
        raster.write_band(1, ground)
    at = np.linspace(50, CELLS_ACROSS * CELL_M - 50, STREETS_EACH_WAY)
    lines = [[(west + x, north - at[0]), (west + x, north - at[-1])] for x in at]
    lines += [[(west + at[0], north - y), (west + at[-1], north - y)] for y in at]
    columns = {"name": [f"Street {number}" for number in range(len(lines))], "bridge": "no"}
    roads = geopandas.GeoDataFrame(columns, geometry=shapely.linestrings(lines), crs=grid.crs)
    roads.to_file(folder / "roads.gpkg")
    return {"roads": folder / "roads.gpkg", "dem": folder / "dem.tif"}


def large_town(folder: Path) -> list[dict[str, Any]]:
    """Each night has rain and a tide over 30 hours, and writes the brief and the depths."""
    town, rows = _write_town(folder), []
    outputs = {"output": folder / "tonight.gpkg", "depth_output": folder / "depth.tif"}
    small = {"roads": "storm_drains.gpkg", "dem": "dem.tif"}
    compiling = {name: shared("norfolk") / "hague" / file for name, file in small.items()}
    command_line("forecast_roads", **compiling, tide_peak=1, output=folder / "small.gpkg")
    with patch.dict(os.environ, XDG_CACHE_HOME=str(folder / "cache")):
        for night, rain_mm in (("first", 80), ("next", 100)):
            weather = {"rain_total": rain_mm, "tide_peak": 1.5}
            took, peak = measured_command("forecast_roads", **town, **weather, **outputs, jobs=2)
            segments = len(geopandas.read_file(outputs["output"], layer="tonight"))
            rows.append({"night": night, "segments": segments, "seconds": took, "GB": peak / 1e9})
    return rows


def against_landlab(folder: Path) -> list[dict[str, Any]]:
    """One storm on a part of Norfolk, from the ground in memory to the greatest depths, on one
    thread. Ours is a water balance of pools, and Landlab solves the flow between all cells."""
    part, storm = read_part(PART), STORMS[STORM]
    ends = np.arange(STEP_S, HOURS * 3600 + 1, STEP_S) / 3600
    rain, tide = storm.rain_mm_h(ends - STEP_S / 7200), part.tide_m(storm, ends)

    def in_pools() -> np.ndarray:
        with part.dem.bridged() as whole:
            pools = find_pools(whole.elevation, (whole.grid.cell_size_m,) * 2, part.sea, BLOCK_M)
        flood = simulate(pools, rain, tide, drainage_mm_h=storm.drainage_mm_h)
        return pools.depth(flood.peak, part.dem.elevation, pools.label)

    with executor.budget(1), threadpool_limits(1):
        ours, theirs = side_by_side(in_pools, partial(_local_inertia, part, storm), rounds=2)
    wet, truly_wet = (ours.answer >= FLOODED_M) & ~part.sea, theirs.answer[0] >= FLOODED_M
    row = compared(f"{STORM} on {part.sea.size:,} cells", "Landlab's OverlandFlow", ours, theirs)
    return [row | {"overlap": (wet & truly_wet).sum() / (wet | truly_wet).sum()}]


CASES = [large_town, against_landlab]
