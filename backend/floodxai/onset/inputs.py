"""Reads the series and the sites, for the tools and the model alike."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Literal, TypeVar

import numpy as np
import pandas as pd

from floodxai.onset.slips import without_slips
from floodxai.onset.station_years import RIVER_VARIABLES, WEATHER, StationYears, station_years
from floodxai.runtime import feedback
from floodxai.runtime.inputs import Input
from floodxai.runtime.words import some_of
from floodxai.series.sites import (
    check_catchment_balance,
    match_ids,
    read_sites,
    site_names,
    sites_in_order,
)
from floodxai.series.table import read_with_unstated
from floodxai.series.variables import ICE_CODE

Columns = Mapping[str, str] | None
Hemisphere = Literal["auto", "north", "south"]
Value = TypeVar("Value")


def read_record(
    series: Input,
    sites: Input | None = None,
    columns: Columns = None,
    *,
    until: date | None = None,
    to_last_year: bool = False,
    hemisphere: Hemisphere = "auto",
    known_south: Mapping[str, bool] | None = None,
) -> tuple[StationYears, pd.DataFrame]:
    """The station-years, and a row for each of their gauges, by id; a layer if there are sites.

    With ``to_last_year`` a gauge that fell silent still has a row in the last year read.
    ``known_south`` gives the hemisphere of the gauges that a model was trained on.
    """
    variables = (*RIVER_VARIABLES, *WEATHER, ICE_CODE)
    daily, unstated = read_with_unstated(series, (), variables, columns, until=until)
    gauges = pd.DataFrame({"site": daily["site"].unique()})
    if sites is not None:
        check_catchment_balance(daily, table := read_sites(sites, columns))
        gauges = sites_in_order(table, list(gauges["site"]))
        if unplaced := gauges["site"][gauges.geometry.isna()].tolist():
            feedback.warn(f"The map lacks {some_of(unplaced)}, for want of a position.")
    gauges = gauges.set_index("site")
    is_south = _is_south(daily, gauges, hemisphere, known_south or {})
    through = (until or daily["date"].max().date()) if to_last_year else None
    years = station_years(daily, through, is_south.index[is_south])
    return without_slips(replace(years, unstated=unstated)), gauges


def _is_south(
    daily: pd.DataFrame, gauges: pd.DataFrame, hemisphere: Hemisphere, known: Mapping[str, bool]
) -> pd.Series:
    """By the model, the user, the latitude or the colder season; failing those, as the others."""
    latitude = pd.DataFrame(gauges).reindex(columns=["latitude"])["latitude"]
    stored = pd.Series(under_series_ids(known, gauges.index.to_numpy()), dtype=float)
    is_south = stored.reindex(gauges.index)
    if hemisphere != "auto":
        is_south = is_south.fillna(float(hemisphere == "south"))
    is_south = is_south.fillna((latitude < 0).astype(float)[latitude.notna()])
    if is_south.hasnans and "temperature" in daily:
        month = daily["date"].dt.month
        january, july = (
            daily["temperature"][rows].groupby(daily["site"][rows]).mean()
            for rows in (month.isin([12, 1, 2]), month.isin([6, 7, 8]))
        )
        is_south = is_south.fillna(((january - july).dropna() > 0).astype(float))
    if is_south.isna().all() and ICE_CODE not in daily:
        feedback.warn(
            "With no latitude, temperature or ice, the rivers are taken to be northern and fed by "
            "snow. Give the sites or the hemisphere."
        )
    return is_south.fillna(is_south.mean()) > 0.5


def under_series_ids(by_site: Mapping[str, Value], sites: np.ndarray) -> dict[str, Value]:
    """What a model knows of its gauges, under the ids as a series spells them."""
    wanted, known = pd.Index(sites, dtype="str").unique(), pd.Index(list(by_site), dtype="str")
    rows = match_ids(wanted, known).astype(int)
    spelling = dict(zip(known[rows[rows >= 0]], wanted[rows >= 0], strict=True))
    return {spelling.get(site, site): value for site, value in by_site.items()}


def on_map(table: pd.DataFrame, gauges: pd.DataFrame) -> pd.DataFrame:
    """The table with the name and geometry of each row's site, if the gauges have any."""
    if not hasattr(gauges, "crs"):
        return table
    if (names := site_names(gauges)) is not None:
        table = table.copy()
        table.insert(1, "name", names.reindex(table["site"]).array)
    return table.set_geometry(gauges.geometry.reindex(table["site"]).values)
