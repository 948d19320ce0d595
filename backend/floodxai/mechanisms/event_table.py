"""The table of annual floods, which flood-mechanisms writes and the other tools read."""

from collections.abc import Mapping
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd

from floodxai.explain.explanation import BASE, PREFIX
from floodxai.io.missing import NEGATIVE_FILL_VALUES
from floodxai.io.paths import split_layer
from floodxai.io.tables import Column, read_table, unique_rows, write_table
from floodxai.mechanisms import contributions, regimes
from floodxai.mechanisms.catchment import Catchment, windows
from floodxai.mechanisms.legend import write_legend
from floodxai.mechanisms.network import DRIVERS, WINDOW_DAYS
from floodxai.runtime.errors import InputError
from floodxai.series.readings import SITE_NAMES
from floodxai.series.sites import read_sites, sites_in_order, with_points

POSITION = ["latitude", "longitude"]
_ORDER = [
    *("site", "date", "year", "mechanism", "cluster", "agreement", "near_boundary"),
    *("observed_peak", "simulated_peak", "held_out_peak", "unit", "missed", "completeness_error"),
    *contributions.SCALED_COLUMNS,
    *contributions.WHY_COLUMNS,
    BASE,
    *contributions.NAMES,
    *("snowfall", "max_7day_precipitation", "spring_temperature", "prior_30day_precipitation"),
    *("nse", "recent_days", *POSITION, contributions.MEMBERS_COLUMN),
]


def read_events(path: Path, columns: Mapping[str, Column]) -> pd.DataFrame:
    """Sorted by site and date, without geometry. Required columns may have no empty cell."""
    source = split_layer(path)[0].name
    wanted = {
        "site": Column("text", aliases=SITE_NAMES),
        "date": Column("date"),
        "year": Column("number", required=False),
        **columns,
    }
    table = read_table(path, wanted)
    table = with_points(table, source)
    table = pd.DataFrame(table.drop(columns=table.geometry.name))
    table = unique_rows(table, ["site", "date"], source)
    table["date"] = table["date"].dt.tz_localize(None)
    if "year" not in table:
        table["year"] = table["date"].dt.year
    needed = ["year", *(name for name, column in columns.items() if column.required)]
    if (empty := table[needed].isna()).to_numpy().any():
        row = empty.any(axis=1).idxmax()
        raise InputError(f"Row {row} of {source} has no {empty.loc[row].idxmax()}.")
    if (astray := (table["year"] - table["date"].dt.year).abs() > 1).any():
        raise InputError(f"In row {astray.idxmax()} of {source}, the year does not fit the date.")
    return table.astype({"year": int}).reset_index(drop=True)


def read_classified(path: Path, drivers: Mapping[str, tuple[str, str]]) -> pd.DataFrame:
    """Floods with a known mechanism, one for each site and year. A driver has a label and unit."""
    optional = {
        name: Column("number", required=False, unit=unit, fill_values=NEGATIVE_FILL_VALUES)
        for name, (_, unit) in drivers.items()
    }
    events = read_events(path, {"mechanism": Column("text"), **optional})
    names = events["mechanism"].str.lower().str.replace(r"[\s-]+", "_", regex=True)
    if (unknown := ~names.isin(regimes.MECHANISMS)).any():
        raise InputError(
            f"{events['mechanism'][unknown].iloc[0]!r} is not a mechanism. They are "
            f"{', '.join(regimes.MECHANISMS)}."
        )
    if (twice := events[events.duplicated(["site", "year"])]).size:
        raise InputError(
            f"Site {twice['site'].iloc[0]} has two floods in {twice['year'].iloc[0]}. Keep each "
            "year's largest, or add a column year that names the water year."
        )
    return events.assign(mechanism=names)


def places_of(
    events: pd.DataFrame, sites: Path | None, columns: Mapping[str, str]
) -> geopandas.GeoDataFrame:
    """A row for each site of the events: from a sites table, or else at the events' position."""
    if sites:
        return sites_in_order(read_sites(sites, columns), events["site"].unique().tolist())
    firsts = events.drop_duplicates("site").filter(["site", *POSITION])
    return with_points(firsts.reset_index(drop=True), "the events")


def write_events(events: pd.DataFrame, path: Path) -> None:
    order = [*_ORDER, *events.columns.difference(_ORDER, sort=False)]
    write_table(with_points(events.filter(order), "the events"), path, regimes.style("mechanism"))
    write_legend(path)


def daily_table(catchment: Catchment, flood_dates: pd.Series, daily: np.ndarray) -> pd.DataFrame:
    """A row for each flood and day of its window, with the drivers and their attributions."""
    days = catchment.dates.get_indexer(flood_dates)
    weather = windows(catchment.drivers, days).reshape(-1, len(DRIVERS))
    return pd.DataFrame(
        {
            "site": catchment.site,
            "date": flood_dates.to_numpy().repeat(WINDOW_DAYS),
            "days_before": np.tile(np.arange(WINDOW_DAYS)[::-1], len(days)),
            **dict(zip(DRIVERS, weather.T, strict=True)),
            **{PREFIX + name: daily[..., index].ravel() for index, name in enumerate(DRIVERS)},
        }
    )
