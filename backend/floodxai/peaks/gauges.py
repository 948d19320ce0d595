"""The gauged basins of an event table: where they are, and which are nested."""

from pathlib import Path

import geopandas
import numpy as np
import pandas as pd

from floodxai.io.vectors import clean_geometry
from floodxai.peaks import nesting
from floodxai.peaks.columns import AREA, BASIN_GROUP
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.sites import WGS84, read_sites, sites_in_order, with_points


def gauges_of(
    events: pd.DataFrame, basins: Path | None, id_column: str
) -> tuple[geopandas.GeoDataFrame, str]:
    """A row per site with its geometry and ``basin_group``, and what the groups come from."""
    firsts = events.drop_duplicates("site").reset_index(drop=True)
    if basins:
        located = sites_in_order(read_sites(basins, {"site_id": id_column}), firsts["site"])
    else:
        located = locate(firsts)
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


def locate(rows: pd.DataFrame) -> geopandas.GeoDataFrame:
    """The rows with their own geometry, or else points at their latitude and longitude."""
    if not isinstance(rows, geopandas.GeoDataFrame) or rows.geometry.isna().all():
        flat = pd.DataFrame(rows).drop(columns="geometry", errors="ignore")
        for name in flat.columns.intersection(["latitude", "longitude"]):
            flat[name] = pd.to_numeric(flat[name], errors="coerce")
        return with_points(flat, "the table")
    shapes = rows[[rows.geometry.name]].assign(row=rows.index)
    shapes = clean_geometry(shapes, "table", ("point", "polygon")).set_index("row")
    geometry = shapes.geometry.reindex(rows.index)
    centres = geometry.representative_point().to_crs(WGS84)
    return rows.set_geometry(geometry.values).assign(latitude=centres.y, longitude=centres.x)


def _stated_groups(events: pd.DataFrame, gauges: pd.DataFrame) -> np.ndarray:
    stated = events.groupby("site")[BASIN_GROUP]
    if (split := stated.nunique() > 1).any():
        raise InputError(
            f"Site {split.idxmax()} is in more than one basin group. A basin is held out whole, so "
            "give each site one group."
        )
    return gauges["site"].map(stated.first()).fillna(gauges["site"]).to_numpy()
