"""Marks the cells of a grid that geometries cover."""

from functools import partial

import numpy as np
import shapely
from rasterio import features

from floodxai.io.grid import Grid


def burn(geometries: np.ndarray, grid: Grid) -> np.ndarray:
    """True where a polygon holds a cell's centre, or a line or point touches the cell."""
    nearby = on_grid(geometries, grid)
    burnt = np.zeros(grid.shape, np.uint8)
    is_polygon = shapely.get_dimensions(nearby) == 2
    for shapes, all_touched in ((nearby[is_polygon], False), (nearby[~is_polygon], True)):
        if len(shapes):
            features.rasterize(shapes, out=burnt, transform=grid.transform, all_touched=all_touched)
    return burnt.view(bool)


def on_grid(geometries: np.ndarray, grid: Grid) -> np.ndarray:
    """The geometries whose bounds meet the grid, moved to its way of counting longitude."""
    geometries = np.asarray(geometries)
    west, south, east, north = grid.bounds
    envelopes, found = shapely.envelope(geometries), []
    for turn in (0, -360, 360) if grid.crs.is_geographic else (0,):
        outline = shapely.box(west - turn, south, east - turn, north)
        near = geometries[shapely.intersects(envelopes, outline)]
        found.append(shapely.transform(near, partial(np.add, (turn, 0))) if turn else near)
    return np.concatenate(found)
