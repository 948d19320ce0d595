"""Means of a raster over polygons."""

import geopandas
import numpy as np
from exactextract import exact_extract
from exactextract.raster import NumPyRasterSource

from floodxai.io.rasters import Raster


def zonal_means(raster: Raster, polygons: geopandas.GeoSeries, band: int = 1) -> np.ndarray:
    """Each cell counts by the share of it that is covered. NaN where a polygon has no values."""
    zones = geopandas.GeoDataFrame(geometry=polygons.to_crs(raster.grid.crs.to_wkt()).values)
    sums = np.zeros((len(zones), 2))
    for window in raster.grid.windows(16):
        part = raster.grid.part(window)
        if (near := zones.sindex.query(part.outline())).size:
            values = raster.read(window, [band])[0]
            north_up = values[:: -int(np.sign(part.transform.e)), :: int(np.sign(part.transform.a))]
            source = NumPyRasterSource(north_up, *part.bounds)
            found = exact_extract(source, zones.iloc[near], ["sum", "count"], output="pandas")
            sums[near] += found[["sum", "count"]].to_numpy()
    return sums[:, 0] / np.where(sums[:, 1] > 0, sums[:, 1], np.nan)
