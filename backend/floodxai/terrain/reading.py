"""Reads a DEM, its mapped rivers and its inflow points into arrays."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from floodxai.io.burning import burn
from floodxai.io.grid import Grid
from floodxai.io.rasters import Raster
from floodxai.io.tiles import grid_around, open_tiles, read_placed
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.memory import require_memory
from floodxai.terrain.dem import BYTES_PER_CELL, MAX_CELLS, Dem
from floodxai.terrain.drainage import Rivers, valley_radius_cells

LAND_RANGE_M = (-500.0, 9000.0)
# Undeclared zeros are the sea or the outside of a clip if they fill this much.
_ZERO_SHARE_OF_BORDER, _ZERO_SHARE_OF_DEM = 0.2, 0.02


def open_dem(paths: Path | Sequence[Path]) -> tuple[list[Raster], Grid]:
    """A DEM's tiles and their common grid. One that cannot be routed here is refused."""
    tiles = open_tiles([paths] if isinstance(paths, Path) else paths, "DEM")
    grid = grid_around(tiles) if len(tiles) > 1 else tiles[0].grid
    check_routable(grid, "DEM", "Clip it, or resample it to larger cells.")
    if min(grid.shape) < 3:
        raise InputError(f"The DEM has {grid.width} by {grid.height} cells; it needs 3 each way.")
    return tiles, grid


def check_routable(grid: Grid, what: str, advice: str) -> None:
    if grid.cells > MAX_CELLS:
        raise InputError(
            f"The {what} has {grid.cells:,} cells; the limit is {MAX_CELLS:,}. {advice}"
        )
    require_memory(grid.cells * BYTES_PER_CELL, f"A {what} of {grid.cells:,} cells", advice)


def read_dem(paths: Path | Sequence[Path], unit: str = "auto") -> Dem:
    """The DEM in metres. ``unit`` is any unit of length, for a file that states none."""
    tiles, grid = open_dem(paths)
    elevation = _joined(_in_metres(tiles, unit), grid)
    impossible = _is_impossible(elevation)
    why = "below -500 m or above 9,000 m, so taken for undeclared nodata"
    feedback.drop("DEM cells", np.count_nonzero(impossible), why)
    elevation[impossible] = np.nan
    _blank_outer_zeros(elevation)
    if np.isnan(elevation).all():
        name = tiles[0].path.name
        raise InputError(f"The DEM ({name}) has no cells with an elevation in metres or feet.")
    return Dem(grid, elevation)


def _in_metres(tiles: list[Raster], unit: str) -> list[Raster]:
    converted = [tile.in_metres(given=unit, option="--elevation-unit") for tile in tiles]
    silent = [tile for tile in tiles if not (tile.units[0] or tile.bands[0].vertical_unit)]
    others = [tile for tile in converted if abs(tile.bands[0].conversion.factor) != 1]
    if unit == "auto" and silent and others:
        raise InputError(
            f"{others[0].path.name} is not in metres, and {silent[0].path.name} states no unit. "
            "Give it in --elevation-unit."
        )
    return converted


def _joined(tiles: list[Raster], grid: Grid) -> np.ndarray:
    """Where tiles overlap the first counts, unless it has only its collar of zeros or nodata."""
    if len(tiles) == 1:
        return tiles[0].read()[0]
    elevation = np.full(grid.shape, np.nan, np.float32)
    for tile in tiles:
        for window, values in read_placed(tile, grid):
            own = elevation[window.toslices()]
            is_ground = ~np.isnan(values) & ~_is_impossible(values)
            is_collar = (own == 0) | _is_impossible(own)
            np.copyto(own, values, where=np.isnan(own) | (is_collar & is_ground))
    widths = [tile.grid.transform.a for tile in tiles]
    if any(tile.grid.crs != grid.crs for tile in tiles) or not np.allclose(widths, widths[0]):
        feedback.say(f"The tiles were resampled to the cells of {tiles[0].path.name}.")
    return elevation


def _is_impossible(elevation: np.ndarray) -> np.ndarray:
    return (elevation < LAND_RANGE_M[0]) | (elevation > LAND_RANGE_M[1])


def _blank_outer_zeros(elevation: np.ndarray) -> None:
    """Zeros that fill much of the border are sea or the outside of a clip, declared or not."""
    sides = elevation[0], elevation[-1], elevation[:, 0], elevation[:, -1]
    if np.mean(np.concatenate(sides) == 0) < _ZERO_SHARE_OF_BORDER:
        return
    zero = elevation == 0
    if not _ZERO_SHARE_OF_DEM < zero.mean() < 1:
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


def read_river_network(
    dem: Dem,
    *,
    area_km2: float,
    rivers: Input | None,
    inflows: Input | None,
    inflow_area_column: str,
) -> Rivers:
    """Where a DEM's rivers are: mapped, entering at points, or draining ``area_km2``."""
    return Rivers(
        area_km2=area_km2,
        mapped_cells=read_rivers(rivers, dem) if rivers else None,
        inflows_km2=read_inflows(inflows, inflow_area_column, dem) if inflows else {},
    )


def read_rivers(path: Input, dem: Dem) -> np.ndarray:
    """The flat cells that a layer's rivers cover, on the ground or in a void."""
    from floodxai.io.vectors import read_vector

    layer = read_vector(path, "river layer", ["line", "polygon"], dem.grid.crs)
    with dem.bridged() as whole:
        rivers = burn(layer.geometry.to_numpy(), dem.grid) & ~np.isnan(whole.elevation)
    if not rivers.any():
        raise InputError(f"No river of {path.name} lies on the DEM. Check both layers' CRS.")
    return np.flatnonzero(rivers)


def read_inflows(path: Input, area_column: str, dem: Dem) -> dict[int, float]:
    """Each point's area in km², by the flat cell of the lowest ground close to it."""
    from floodxai.io.points import as_points
    from floodxai.io.tables import Column, read_table
    from floodxai.io.vectors import clean_geometry

    table = read_table(path, {"area_km2": Column("number", area_column, unit="km²")})
    points = clean_geometry(
        as_points(table, path.name), f"inflow layer ({path.name})", ["point"], dem.grid.crs
    )
    places = points.geometry.representative_point()
    x, y = dem.grid.own_longitudes(places.x.to_numpy()), places.y.to_numpy()
    cols, rows = np.floor(~dem.grid.transform @ (x, y))
    snap = max(2, valley_radius_cells(dem.grid) // 5)
    if empty := int(points["area_km2"].isna().sum()):
        feedback.warn(f"Inflow points with no area were not used: {empty} of {len(points)}.")
    entering: dict[int, float] = {}
    for number, (row, col, area) in enumerate(zip(rows, cols, points["area_km2"], strict=True), 1):
        if area < 0:
            raise InputError(f"Inflow point {number} of {path.name} has an area below 0 km².")
        if np.isnan(area):
            continue
        top, left = max(int(row) - snap, 0), max(int(col) - snap, 0)
        bottom, right = max(int(row) + snap + 1, 0), max(int(col) + snap + 1, 0)
        with dem.bridged() as whole:
            near = whole.elevation[top:bottom, left:right].copy()
        if np.isnan(near).all():
            raise InputError(f"Inflow point {number} of {path.name} is not on the DEM.")
        down, across = np.unravel_index(np.nanargmin(near), near.shape)
        cell = int((top + down) * dem.grid.width + left + across)
        entering[cell] = entering.get(cell, 0) + area
    return entering
