"""Flooded length and area, by driver and by street."""

import geopandas
import numpy as np
import pandas as pd
import shapely

from floodxai.roads import factors
from floodxai.roads.cutting import Lines
from floodxai.roads.drivers import DRIVERS
from floodxai.runtime import feedback

NO_NAME = "(no name)"


def with_sizes(rows: pd.DataFrame) -> pd.DataFrame:
    """Make sure of ``length_m`` and ``width_m``: the table's, else the lines', else the paper's."""
    if "length_m" not in rows:
        rows = rows.assign(length_m=_lengths_m(rows))
    return rows if "width_m" in rows else rows.assign(width_m=factors.SEGMENT_WIDTH_M)


def _lengths_m(rows: pd.DataFrame) -> np.ndarray | float:
    if isinstance(rows, geopandas.GeoDataFrame) and rows.crs:
        parts, owner = shapely.get_parts(rows.geometry.to_numpy(), return_index=True)
        if (shapely.get_dimensions(parts) == 1).all() and not shapely.is_empty(parts).any():
            return np.bincount(owner, Lines(parts, rows.crs).lengths_m, len(rows))
    feedback.say(f"The table has no length_m, so a segment counts {factors.SEGMENT_LENGTH_M:g} m.")
    return factors.SEGMENT_LENGTH_M


def _lengths(rows: pd.DataFrame) -> pd.DataFrame:
    """What each row adds to every total."""
    length, flooded = rows["length_m"], rows["flooded"].fillna(0).astype(int)
    parts = {"segments": flooded, "flooded_m": length * flooded}
    parts |= {f"{driver}_m": length * (rows["driver"] == driver) for driver in DRIVERS}
    parts["compound_m"] = length * rows["compound"].fillna(0).astype(int)
    for name in ("flooded", *DRIVERS):
        parts[f"{name}_m2"] = parts[f"{name}_m"] * rows["width_m"]
    return pd.DataFrame(parts)


def by_event(rows: pd.DataFrame) -> pd.DataFrame:
    """Flooded segments, and metres and square metres in all and by driver."""
    return _lengths(rows).groupby(rows["event"], sort=False).sum().round(1)


def by_street(rows: pd.DataFrame) -> pd.DataFrame:
    """Each event's flooded streets, the longest flooding first, with the driver of most of it."""
    wet = rows[rows["flooded"].fillna(0) == 1]
    street = wet["street"] if "street" in wet else pd.Series(None, wet.index, "str", "street")
    keys = [wet["event"], street.fillna(NO_NAME)]
    streets = _lengths(wet).groupby(keys).sum().round(1)
    lengths = streets[[f"{driver}_m" for driver in DRIVERS]].to_numpy()
    streets.insert(0, "driver", np.array(DRIVERS)[lengths.argmax(axis=1)])
    streets["highest_probability"] = wet["probability"].groupby(keys).max()
    streets = streets.reset_index().sort_values(
        ["event", "flooded_m", "highest_probability"], ascending=[True, False, False], kind="stable"
    )
    streets.insert(1, "rank", streets.groupby("event").cumcount() + 1)
    return streets.reset_index(drop=True)
