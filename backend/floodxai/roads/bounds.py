"""What physics says of a road whatever a learner says, and where neither can tell.

Trees answer a record tide as they did the highest one that they saw. These rules only ever add
floods as rain or sea rise, so the flooded length keeps growing where the learner's stops.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from floodxai.learn.model_file import Feature

# More than the error of a lidar DEM and a tide gauge together.
CLEAR_MARGIN_M = 0.3


class Bounds(NamedTuple):
    """For each row: the sea floods it, the rain does, or nothing vouches that it stays dry."""

    by_sea: np.ndarray
    by_rain: np.ndarray
    unknown: np.ndarray


def physical_bounds(
    rows: pd.DataFrame,
    trained: Mapping[str, Feature],
    flood_depth_m: float,
    flood_tide_m: np.ndarray | None = None,
) -> Bounds:
    """Within the training range only the sea overrules the learner, and only by a clear margin.

    Args:
        rows: The nine factors, and ``sea_depth`` and ``pond_depth`` if they are known.
        trained: The factors by name, with their training ranges.
        flood_depth_m: From this depth a road is flooded.
        flood_tide_m: The tide at which each road was seen to flood, or NaN. Without a water
            balance it tells the land behind a dike from open shore.
    """

    def is_record(name: str) -> np.ndarray:
        values = rows[name].to_numpy(float)
        return trained[name].outside(values) & (values > trained[name].maximum)

    record_tide = is_record("Max_1TD")
    record_rain = is_record("Max_1HR") | is_record("Max_1HR_2")
    sea, pond = rows.reindex(columns=["sea_depth", "pond_depth"]).to_numpy(float).T
    tide, ground = rows["Max_1TD"].to_numpy(), rows["EV"].to_numpy()

    floods_from = ground + flood_depth_m
    if flood_tide_m is not None:
        seen_dry_up_to = np.minimum(flood_tide_m, trained["Max_1TD"].maximum or 0.0)
        floods_from = np.fmax(floods_from, seen_dry_up_to)
    by_sea = np.where(
        np.isnan(sea),
        tide >= floods_from + CLEAR_MARGIN_M,
        sea >= flood_depth_m + np.where(record_tide, 0, CLEAR_MARGIN_M),
    )
    by_rain = record_rain & (pond >= flood_depth_m)
    sea_may_reach = np.where(np.isnan(sea), tide > ground, sea > 0)
    rain_may_pond = np.isnan(pond) | (pond > flood_depth_m / 2)
    return Bounds(by_sea, by_rain, (record_tide & sea_may_reach) | (record_rain & rain_may_pond))
