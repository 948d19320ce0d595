"""Small rasters and layers for tests."""

import geopandas
import numpy as np
import rasterio
from affine import Affine
from rasterio.crs import CRS

from floodxai.io.grid import Grid
from floodxai.terrain.dem import Dem

WEST, NORTH = 500_000, 5_000_000


def utm_grid(shape, cell=10.0):
    return Grid(CRS.from_epsg(32631), Affine(cell, 0, WEST, 0, -cell, NORTH), *shape)


def dem_of(elevation, grid=None):
    return Dem(grid or utm_grid(elevation.shape), np.ascontiguousarray(elevation, np.float32))


def save(path, values, grid=None, **profile):
    grid = grid or utm_grid(values.shape[-2:])
    bands = values.reshape(-1, *values.shape[-2:])
    profile = {"crs": grid.crs, "transform": grid.transform, "dtype": values.dtype} | profile
    with rasterio.open(path, "w", "GTiff", grid.width, grid.height, len(bands), **profile) as file:
        file.write(bands)
    return path


def load(path, band=1):
    with rasterio.open(path) as file:
        return file.read(band)


def save_layer(path, geometry, crs="EPSG:32631", **columns):
    geopandas.GeoDataFrame(columns, geometry=list(geometry), crs=crs).to_file(path)
    return path
