"""The road forecast of a large town, the first night and the next."""

import os
from pathlib import Path
from typing import Any
from unittest.mock import patch

import geopandas
import numpy as np
import shapely
from affine import Affine

from benchmarks.norfolk_storms import HIGHEST_GROUND_M
from benchmarks.support import command_line, measured_command, shared
from floodxai.io.grid import Grid
from floodxai.io.rasters import create_raster
from floodxai.terrain.reading import read_dem

CELLS_ACROSS, CELL_M, STREETS_EACH_WAY = 3163, 3.5, 39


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


CASES = [large_town]
