"""OpenStreetMap's lines, as GDAL and QGIS open them."""

import pandas as pd

from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError

_NOT_FOR_VEHICLES = (
    *("footway", "path", "cycleway", "steps", "bridleway", "corridor", "elevator", "platform"),
    *("proposed", "construction", "abandoned"),
)


def only_roads(lines: pd.DataFrame) -> pd.DataFrame:
    """An OSM layer's roads, with ``bridge`` and ``tunnel`` columns. Other layers stay whole."""
    if "highway" not in lines or not {"osm_id", "other_tags"} & set(lines):
        return lines
    is_road = lines["highway"].notna() & ~lines["highway"].isin(["", *_NOT_FOR_VEHICLES])
    if not is_road.any():
        raise InputError("None of the OpenStreetMap lines is a road for vehicles.")
    feedback.drop("OpenStreetMap lines", (~is_road).sum(), "not a road for vehicles")
    roads = lines[is_road].reset_index(drop=True)
    for key in ("bridge", "tunnel"):
        if "other_tags" in roads and key not in roads:
            tags = roads["other_tags"].astype("str")
            roads[key] = tags.str.extract(f'(?:^|,)"{key}"=>"([^"]*)"', expand=False)
    return roads
