"""Where gauges, reports and segments are, on a common plane of metres."""

import geopandas
import pandas as pd
from pyproj import CRS

from floodxai.roads.cutting import WGS84
from floodxai.runtime.errors import InputError


def local_plane(segments: pd.DataFrame, purpose: str) -> CRS:
    """An equidistant projection around the first segment."""
    if not isinstance(segments, geopandas.GeoDataFrame):
        raise InputError(f"{purpose} needs segments with their lines. Save them as a GeoPackage.")
    lon, lat = segments.geometry.iloc[:1].to_crs(WGS84).total_bounds[:2]
    return CRS.from_dict({"proj": "aeqd", "lon_0": lon, "lat_0": lat, "datum": "WGS84"})
