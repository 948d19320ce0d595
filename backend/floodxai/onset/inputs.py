"""Reads the series, the sites and a weather forecast, for the tools and the model alike."""

from collections.abc import Mapping
from datetime import date
from typing import TypeVar

import numpy as np
import pandas as pd

from floodxai.io.paths import split_layer
from floodxai.onset.station_years import RIVER_VARIABLES, WEATHER, StationYears, station_years
from floodxai.runtime import feedback
from floodxai.runtime.inputs import Input
from floodxai.series.sites import check_catchment_balance, match_ids, read_sites, sites_in_order
from floodxai.series.table import read_series
from floodxai.series.variables import ICE_CODE

Columns = Mapping[str, str] | None
Value = TypeVar("Value")


def read_record(
    series: Input,
    sites: Input | None = None,
    columns: Columns = None,
    *,
    until: date | None = None,
    to_last_year: bool = False,
) -> tuple[StationYears, pd.DataFrame]:
    """The station-years, and a row for each of their gauges, by id; a layer if there are sites.

    With ``to_last_year`` a gauge that fell silent still has a row in the last year read.
    """
    daily = read_series(series, (), (*RIVER_VARIABLES, *WEATHER, ICE_CODE), columns, until=until)
    gauges = pd.DataFrame({"site": daily["site"].unique()})
    if sites is not None:
        check_catchment_balance(daily, table := read_sites(sites, columns))
        gauges = sites_in_order(table, list(gauges["site"]))
        if unplaced := gauges.geometry.isna().sum():
            feedback.warn(f"{unplaced} of the gauges have no position, and are not on the map.")
    through = (until or daily["date"].max()).year if to_last_year else None
    return station_years(daily, through), gauges.set_index("site")


def read_weather_forecast(source: Input, sites: np.ndarray) -> pd.DataFrame:
    """A series table. One without a site column holds for each of ``sites``."""
    weather = read_series(source, optional=("temperature", "precipitation"))
    # The reader names the only site of such a table after its source.
    name = split_layer(source)[0].stem
    if (weather["site"] == name).all() and name not in sites:
        return pd.concat(weather.assign(site=site) for site in pd.unique(sites))
    return weather


def under_series_ids(by_site: Mapping[str, Value], sites: np.ndarray) -> dict[str, Value]:
    """What a model knows of its gauges, under the ids as a series spells them."""
    wanted, known = pd.Index(sites, dtype="str").unique(), pd.Index(list(by_site), dtype="str")
    rows = match_ids(wanted, known)
    spelling = dict(zip(known[rows[rows >= 0]], wanted[rows >= 0], strict=True))
    return {spelling.get(site, site): value for site, value in by_site.items()}


def on_map(table: pd.DataFrame, gauges: pd.DataFrame) -> pd.DataFrame:
    """The table with the geometry of each row's site, if the gauges have any."""
    if not hasattr(gauges, "crs"):
        return table
    return table.set_geometry(gauges.geometry.reindex(table["site"]).values)
