"""Places the gauges of a table, and groups those that must be held out together."""

import geopandas
import numpy as np
import pandas as pd

from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.series.attributes import AREA, BASIN_GROUP
from floodxai.series.sites import read_sites, sites_in_order, with_points
from floodxai.terrain import nesting


def gauges_of(
    events: pd.DataFrame, basins: Input | None, id_column: str
) -> tuple[geopandas.GeoDataFrame, str]:
    """A row per site with its geometry and ``basin_group``, and what the groups come from."""
    firsts = events.drop_duplicates("site").reset_index(drop=True)
    if basins:
        located = sites_in_order(read_sites(basins, {"site_id": id_column}), firsts["site"])
    else:
        located = with_points(firsts, "the table")
    gauges = geopandas.GeoDataFrame(firsts[["site", AREA]], geometry=located.geometry.values)
    gauges = gauges.assign(latitude=located["latitude"], longitude=located["longitude"])
    if BASIN_GROUP in events and events[BASIN_GROUP].notna().any() and not basins:
        return gauges.assign(**{BASIN_GROUP: _stated_groups(events, gauges)}), "the group column"
    if unplaced := gauges.geometry.isna().sum():
        feedback.warn(
            f"{unplaced} of {len(gauges)} basins have no position, polygon or group, so they "
            "were taken to be independent. If some are nested, the scores are too high."
        )
    groups, grouped_by = nesting.basin_groups(gauges)
    return gauges.assign(**{BASIN_GROUP: groups}), grouped_by


def _stated_groups(events: pd.DataFrame, gauges: pd.DataFrame) -> np.ndarray:
    stated = events.groupby("site")[BASIN_GROUP]
    if (split := stated.nunique() > 1).any():
        raise InputError(
            f"Site {split.idxmax()} is in more than one basin group. A basin is held out whole, so "
            "give each site one group."
        )
    return gauges["site"].map(stated.first()).fillna(gauges["site"]).to_numpy()
