"""Yearly series of groups of catchments: the mechanisms' shares beside their likely drivers."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd

from floodxai.io.points import WGS84
from floodxai.io.tables import Column, read_table
from floodxai.io.vectors import clean_geometry
from floodxai.mechanisms import trends
from floodxai.mechanisms.regimes import MECHANISMS
from floodxai.mechanisms.trend_tests import Trend, moving_share
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.readings import SITE_NAMES
from floodxai.series.sites import match_ids

EVERYWHERE = "All catchments"
DRIVERS = {
    "max_7day_precipitation": ("Wettest 7 days", "mm"),
    "spring_temperature": ("Spring temperature", "°C"),
    "prior_30day_precipitation": ("Prior 30 days' rain", "mm"),
}


@dataclass(frozen=True)
class Region:
    """``yearly`` and ``smoothed`` have a column for each mechanism's share and each driver."""

    name: str
    sites: int
    floods: pd.Series
    yearly: pd.DataFrame
    smoothed: pd.DataFrame
    trends: Mapping[str, Trend]

    def table(self) -> pd.DataFrame:
        names = {name: f"share_{name}" for name in MECHANISMS}
        smoothed = self.smoothed.rename(columns=names).add_prefix("smoothed_")
        table = pd.concat(
            [self.floods.rename("floods"), self.yearly.rename(columns=names), smoothed], axis=1
        )
        table = table.reset_index()
        table.insert(0, "region", self.name)
        return table


def read_members(path: Path, column: str, places: pd.DataFrame) -> dict[str, list[str]]:
    """The sites of each region, from a table with a site column, or else from polygons."""
    table = read_table(
        path,
        {
            "region": Column("text", column),
            "site": Column("text", required=False, aliases=SITE_NAMES),
        },
    )
    if "site" in table:
        rows = match_ids(pd.Index(table["site"]), pd.Index(places["site"]))
        pairs = table[rows >= 0].assign(site=places["site"].to_numpy()[rows[rows >= 0]])
    else:
        shapes = clean_geometry(table, "regions layer, which has no site column,", ["polygon"])
        points = geopandas.points_from_xy(places["longitude"], places["latitude"], crs=WGS84)
        sites = geopandas.GeoDataFrame(places[["site"]], geometry=points).to_crs(shapes.crs)
        pairs = sites.sjoin(shapes[["region", shapes.geometry.name]])
    if (pairs := pairs.dropna(subset="region")).empty:
        raise InputError(f"None of the floods' sites is in a region of {path.name}.")
    outside = (~places["site"].isin(pairs["site"])).sum()
    feedback.drop("catchments from the regional series", outside, "in no region")
    return {str(name): own["site"].unique().tolist() for name, own in pairs.groupby("region")}


def pool(name: str, events: pd.DataFrame, rules: trends.Rules) -> Region:
    grid = trends.flood_grid(events)
    series = {
        mechanism: trends.pooled_shares(grid.to_numpy(), index, rules)
        for index, mechanism in enumerate(MECHANISMS)
    }
    for driver in events.columns.intersection(list(DRIVERS)):
        values = events.pivot(index="site", columns="year", values=driver).reindex_like(grid)
        series[driver] = trends.yearly_mean(values.to_numpy(), adjusted=not rules.paper)
    floods = grid.count()

    def smooth(values: np.ndarray) -> np.ndarray:
        weights = floods.to_numpy() * np.isfinite(values)
        sums = weights * np.nan_to_num(values)
        return moving_share(sums, weights, rules.window_years, rules.min_floods)

    smoothed = {key: smooth(values) for key, values in series.items()}
    found = {key: trends.yearly_trend(values, rules) for key, values in series.items()}
    for key, trend in found.items():
        # With few catchments most years tie, and the median slope is 0 whatever the trend.
        if trend.slope == 0 and not rules.paper:
            found[key] = trend._replace(slope=trends.yearly_trend(smoothed[key], rules).slope)
    yearly, moving = (pd.DataFrame(table, grid.columns) for table in (series, smoothed))
    return Region(name, len(grid), floods, yearly, moving, found)
