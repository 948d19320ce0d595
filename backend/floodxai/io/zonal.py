"""Means of a raster over polygons."""

import geopandas
import numpy as np

from floodxai.io.cell_shares import covered_areas, on_plane_of
from floodxai.io.rasters import Raster


def zonal_means(raster: Raster, polygons: geopandas.GeoSeries, band: int = 1) -> np.ndarray:
    """Each cell counts by the area of it that is covered. NaN where a polygon has no values."""
    shapes = on_plane_of(polygons, raster.grid)
    total, area = np.zeros(len(shapes)), np.zeros(len(shapes))
    for window in raster.grid.windows(32):
        weights, _ = covered_areas(shapes, raster.grid.part(window))
        if weights.nnz:
            values = raster.read(window, [band]).ravel()
            known = np.isfinite(values)
            total += weights @ np.where(known, values, 0)
            area += weights @ known
    return total / np.where(area > 0, area, np.nan)
