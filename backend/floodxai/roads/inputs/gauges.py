"""Reads where the rain gauges are."""

from pathlib import Path

import pandas as pd
import shapely

from floodxai.io.points import as_points
from floodxai.io.tables import Column, read_table, unique_rows
from floodxai.io.vectors import clean_geometry
from floodxai.roads import places
from floodxai.roads.rain import inverse_distance_weights
from floodxai.runtime.errors import InputError
from floodxai.series.readings import SITE_NAMES

FARTHEST_GAUGE_KM = 100
ID_NAMES = ("gauge", "gauge_id", *SITE_NAMES, "location_id", "code")


def read_gauges(path: Path, column: str | None, segments: pd.DataFrame) -> pd.DataFrame:
    ids = Column("text", column, required=False, aliases=(*ID_NAMES, "id", "name"))
    table = read_table(path, {"gauge": ids})
    if "gauge" not in table:
        has = ", ".join(table.columns)
        raise InputError(f"Name the id column of {path.name} in gauge_column. It has: {has}.")
    return gauge_weights(unique_rows(table, ["gauge"], path.name), "gauge", segments, path.name)


def gauge_weights(
    table: pd.DataFrame, id_column: str, segments: pd.DataFrame, source: str
) -> pd.DataFrame:
    """The inverse-distance weight of each gauge (a column) at each segment (a row)."""
    plane = places.local_plane(segments, "Interpolating between gauges")
    gauges = clean_geometry(as_points(table, source), f"gauge table ({source})", ["point"], plane)
    middles, sites = (
        shapely.get_coordinates(shapely.centroid(layer.geometry.to_crs(plane).to_numpy())).T
        for layer in (segments, gauges)
    )
    weights = inverse_distance_weights(middles, sites)
    if (nearest_km := weights.max() ** -0.5 / 1000) > FARTHEST_GAUGE_KM:
        raise InputError(
            f"The closest gauge of {source} is {nearest_km:,.0f} km from the roads. Check its "
            "CRS, and that longitude and latitude are not swapped."
        )
    return pd.DataFrame(weights, columns=gauges[id_column])
