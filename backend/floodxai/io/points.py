"""Gives a plain table with coordinate columns a point geometry."""

import geopandas
import numpy as np
import pandas as pd

from floodxai.io.cells import name_key
from floodxai.runtime.errors import InputError

_USUAL_PAIRS = (
    ("longitude", "latitude"),
    ("lon", "lat"),
    ("long", "lat"),
    ("lng", "lat"),
    ("pointx", "pointy"),
    ("easting", "northing"),
    ("x", "y"),
)


def coordinate_columns(table: pd.DataFrame) -> tuple[str, str] | None:
    """The table's x and y columns, if they have any of the usual names."""
    names = {name_key(name): name for name in table.select_dtypes("number").columns}
    return next(((names[x], names[y]) for x, y in _USUAL_PAIRS if x in names and y in names), None)


def looks_like_degrees(x: np.ndarray, y: np.ndarray) -> bool:
    return bool(np.nanmax(np.abs(x)) <= 360 and np.nanmax(np.abs(y)) <= 90)


def as_points(table: pd.DataFrame, source: str) -> geopandas.GeoDataFrame:
    """A layer as it is, or a table as points at its longitudes and latitudes."""
    if isinstance(table, geopandas.GeoDataFrame):
        return table
    pair = coordinate_columns(table)
    if pair is None or not looks_like_degrees(*table[list(pair)].to_numpy().T):
        raise InputError(
            f"{source} has neither a geometry nor longitude and latitude columns in degrees. "
            "Add it to QGIS as points with their CRS, and use that layer."
        )
    points = geopandas.GeoSeries.from_xy(table[pair[0]], table[pair[1]], crs="EPSG:4326")
    return geopandas.GeoDataFrame(
        table, geometry=points.where(table[list(pair)].notna().all(axis=1))
    )
