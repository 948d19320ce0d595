"""The gauged basins of an event table: where they are, and which are nested."""

from pathlib import Path

import geopandas
import numpy as np
import pandas as pd

from floodxai.peaks import nesting
from floodxai.peaks.columns import AREA, BASIN_GROUP
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.sites import read_sites, sites_in_order, with_points


def gauges_of(
    events: pd.DataFrame, basins: Path | None, id_column: str
) -> tuple[geopandas.GeoDataFrame, str]:
    """A row per site with its geometry and ``basin_group``, and what the groups come from."""
    firsts = events.drop_duplicates("site").reset_index(drop=True)
    if basins:
        located = sites_in_order(read_sites(basins, {"site_id": id_column}), firsts["site"])
    else:
        located = with_points(firsts, "the table")
    gauges = geopandas.GeoDataFrame(firsts[["site", AREA]], geometry=located.geometry.values)
    gauges = gauges.assign(latitude=located["latitude"], longitude=located["longitude"])
    area_km2, has_polygons = gauges[AREA].to_numpy(), nesting.are_polygons(gauges)
    if BASIN_GROUP in events and events[BASIN_GROUP].notna().any() and not basins:
        return gauges.assign(**{BASIN_GROUP: _stated_groups(events, gauges)}), "the group column"
    if has_polygons:
        pairs, source = nesting.pairs_that_overlap(gauges.geometry), "the basin polygons"
    else:
        latitude, longitude = gauges["latitude"].to_numpy(), gauges["longitude"].to_numpy()
        pairs, source = nesting.pairs_within_reach(latitude, longitude, area_km2), "gauge proximity"
    if (unplaced := gauges.geometry.isna()).any():
        feedback.warn(
            f"{unplaced.sum()} of {len(gauges)} basins have no position, polygon or group, so they "
            "were taken to be independent. If some are nested, the scores are too high."
        )
    groups = nesting.nested_groups(gauges["site"], area_km2, pairs)
    return gauges.assign(**{BASIN_GROUP: groups}), "nothing" if unplaced.all() else source


def _stated_groups(events: pd.DataFrame, gauges: pd.DataFrame) -> np.ndarray:
    stated = events.groupby("site")[BASIN_GROUP]
    if (split := stated.nunique() > 1).any():
        raise InputError(
            f"Site {split.idxmax()} is in more than one basin group. A basin is held out whole, so "
            "give each site one group."
        )
    return gauges["site"].map(stated.first()).fillna(gauges["site"]).to_numpy()
