"""Marks the cells of a grid that geometries cover."""

import numpy as np
import shapely
from rasterio import features

from floodxai.io.grid import Grid


def burn(geometries: np.ndarray, grid: Grid) -> np.ndarray:
    """True where a polygon holds a cell's centre, or a line or point touches the cell."""
    nearby = np.asarray(geometries)[
        shapely.intersects(shapely.envelope(geometries), grid.outline())
    ]
    burnt = np.zeros(grid.shape, np.uint8)
    is_polygon = shapely.get_dimensions(nearby) == 2
    for shapes, all_touched in ((nearby[is_polygon], False), (nearby[~is_polygon], True)):
        if len(shapes):
            features.rasterize(shapes, out=burnt, transform=grid.transform, all_touched=all_touched)
    return burnt.view(bool)
