"""Reads and checks gauges' records, their sites, and the mechanisms of their floods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd

from floodxai.frequency import floods
from floodxai.frequency.floods import DISCHARGE_UNIT, AnnualFloods
from floodxai.io.missing import FILL_VALUES
from floodxai.io.paths import split_layer
from floodxai.io.tables import Column, find_columns, open_table, read_columns, read_table
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.words import some_of
from floodxai.series.attributes import AREA, BASIN_GROUP, BASINS, POSITION, world_record_flood
from floodxai.series.predictors import without_fill_values
from floodxai.series.readings import SITE_NAMES
from floodxai.series.sites import check_catchment_balance, match_ids, read_sites, sites_in_order
from floodxai.series.table import read_series
from floodxai.series.time import to_daily

_PEAK_NAMES = (
    "peak_flow",
    "peak_discharge",
    "annual_peak",
    "annual_maximum",
    "amax",
    "discharge",
    "flow",
    "q",
)
_USGS_PEAK = "peak_va"
_MOST_OF_RECORD = 2
# Such as 1976, or 1976/77 for a water year.
_YEAR = r"(\d{4})(?:\.0|\s*[-/–]\s*\d\d(?:\d\d)?)?"


@dataclass(frozen=True)
class Records:
    """Where the floods come from, and how to read them. ``names`` are the user's column names."""

    series: Input | None
    peaks: Input | None
    names: Mapping[str, str]
    first_month: int | None
    peak_kind: str
    min_years: int
    only: Sequence[str] = ()


def read_floods(records: Records, sites: geopandas.GeoDataFrame | None) -> AnnualFloods:
    """The annual floods. A site takes the id that ``sites`` has for it, as with leading zeros."""
    if records.series and not records.peaks:
        source, table = records.series, _read_flows(records.series, records.names, sites)
    elif records.peaks and not records.series:
        source, table = records.peaks, read_peaks(records.peaks, records.names)
    else:
        raise InputError("Give either a series or a table of annual peaks.")
    file, areas_km2 = split_layer(source)[0], pd.Series(dtype=float)
    if records.only:
        table = _of_sites(table, records.only, file.name)
    if sites is not None:
        # A table without a site column is named after its file, and can only be of the one site.
        if len(sites) == 1 and (table["site"] == file.stem).all():
            table = table.assign(site=sites["site"].iloc[0])
        table = _with_ids_of(sites, table)
        areas_km2 = pd.DataFrame(sites).set_index("site").get(AREA, areas_km2)
    if records.series:
        if sites is not None:
            check_catchment_balance(to_daily(table), sites)
        annual = floods.of_series(table, areas_km2, records.first_month)
    else:
        annual = floods.of_peaks(table, records.first_month, records.peak_kind)
    _check_size(annual.floods, areas_km2, file.name)
    return floods.fit_to_use(annual, records.min_years)


def _with_ids_of(sites: geopandas.GeoDataFrame, table: pd.DataFrame) -> pd.DataFrame:
    codes, own = pd.factorize(table["site"])
    listed = sites_in_order(sites.assign(listed_as=sites["site"]), own.tolist())
    return table.assign(site=listed["listed_as"].fillna(listed["site"]).array.take(codes))


def _of_sites(table: pd.DataFrame, only: Sequence[str], source: str) -> pd.DataFrame:
    known = pd.Index(table["site"].unique())
    rows = match_ids(pd.Index(only, dtype="str"), known)
    if (rows < 0).any():
        raise InputError(
            f"{source} has no site {only[int(rows.argmin())]}. It has {some_of(known)}."
        )
    return table[table["site"].isin(known[rows])].reset_index(drop=True)


def _read_flows(
    source: Input, names: Mapping[str, str], sites: pd.DataFrame | None
) -> pd.DataFrame:
    # With an area, the precipitation shows whether the discharge is in another unit.
    check = ["precipitation"] if sites is not None and AREA in sites else []
    own = {name: names[name] for name in ("site", "date", "discharge", "runoff") if name in names}
    series = read_series(source, [], ["discharge", "runoff", *check], own, daily=False)
    if series.columns.intersection(["discharge", "runoff"]).empty:
        raise InputError("The series has neither discharge nor runoff. Name the column with it.")
    return series.assign(date=series["date"].dt.tz_localize(None))


def read_peaks(source: Input, names: Mapping[str, str]) -> pd.DataFrame:
    """``site, date, year, peak``, in order. Each row has a date or a year."""
    wanted = {
        "site": Column("text", names.get("peak_site"), required=False, aliases=SITE_NAMES),
        "date": Column(
            "date", names.get("peak_date"), required=False, aliases=["peak_date", "time"]
        ),
        "water_year": Column("text", required=False, aliases=["year", "hydrological_year", "wy"]),
        "peak": Column(
            "number",
            names.get("peak"),
            aliases=_PEAK_NAMES,
            unit=DISCHARGE_UNIT,
            fill_values=FILL_VALUES,
        ),
        "systematic": Column("text", required=False),
    }
    cells = open_table(
        source, [name for key, column in wanted.items() for name in column.names(key)]
    )
    peak = cells.find(wanted["peak"].names("peak"), DISCHARGE_UNIT)
    if _USGS_PEAK in cells.headers and peak in (None, _USGS_PEAK):
        raise InputError(
            f"{cells.name} has the USGS's {_USGS_PEAK}, which is in cfs and may hold historic "
            "floods. Run import-series on the USGS's file, or rename the column 'peak (cfs)'."
        )
    date = find_columns(cells, wanted).get("date")
    if date and cells.text(date).dropna().str.fullmatch(_YEAR).all():
        wanted["water_year"] = Column("text", date)
        del wanted["date"]
    rows = pd.DataFrame(read_columns(cells, wanted)).filter(list(wanted))
    if "systematic" in rows:
        is_historic = rows["systematic"].str.lower().isin(["false", "no", "0"])
        feedback.drop("peaks", is_historic.sum(), "historic, or else not of the systematic record")
        rows = rows[~is_historic]
    feedback.drop(f"rows of {cells.name}", rows["peak"].isna().sum(), "no peak")
    absent = {"site": Path(cells.name).stem, "date": pd.NaT, "water_year": np.nan}
    rows = rows.assign(**{name: value for name, value in absent.items() if name not in rows})
    rows = rows.dropna(subset="peak")
    rows["year"] = rows["water_year"].astype("str").str.extract(f"^{_YEAR}$")[0].astype(float)
    if rows.empty:
        raise InputError(f"{cells.name} has no peak.")
    faults = {
        "no site": rows["site"].isna(),
        "neither a date nor a year": rows["date"].isna() & rows["year"].isna(),
        "a peak that is below zero or infinite": ~rows["peak"].between(0, np.inf, inclusive="left"),
    }
    for fault, has_it in faults.items():
        if has_it.any():
            raise InputError(f"Row {has_it.idxmax()} of {cells.name} has {fault}.")
    rows = rows[["site", "date", "year", "peak"]]
    feedback.drop(f"rows of {cells.name}", rows.duplicated().sum(), "exact repeats")
    return rows.drop_duplicates().sort_values(["site", "date", "year"], ignore_index=True)


def _check_size(annual: pd.DataFrame, areas_km2: pd.Series, source: str) -> None:
    area = annual["site"].map(areas_km2).astype(float)
    if (impossible := annual["peak"] > _MOST_OF_RECORD * world_record_flood(area)).any():
        row = impossible.idxmax()
        raise InputError(
            f"In {source}, site {annual.at[row, 'site']} has a peak of "
            f"{annual.at[row, 'peak']:,.0f} m³/s from {area[row]:,.4g} km², which is over twice "
            "the world's record for that area. Check the area, and state the unit in the header, "
            "as in 'peak (cfs)'."
        )


def read_events(source: Input, sites: pd.Index) -> pd.DataFrame:
    """Each year's largest flood in the events of flood-mechanisms, for those of ``sites`` in it."""
    wanted = {
        "site": Column("text", aliases=SITE_NAMES),
        "date": Column("date"),
        "year": Column("number", required=False),
        "observed_peak": Column("number", aliases=["peak"]),
        "mechanism": Column("text"),
    }
    events = pd.DataFrame(read_table(source, wanted)).filter(list(wanted))
    if "year" not in events:
        events["year"] = events["date"].dt.year
    is_usable = events.notna().all(axis=1) & (events["observed_peak"] > 0)
    feedback.drop("events", (~is_usable).sum(), "no site, date, peak or mechanism")
    events = events[is_usable]
    own = pd.Index(events["site"].unique())
    matched = match_ids(own, sites)
    if (matched < 0).all():
        raise InputError(
            f"No site of the events ({', '.join(own[:3])}) has a curve ({', '.join(sites[:3])}). "
            "Give the events that flood-mechanisms wrote for these gauges."
        )
    renamed = events["site"].map(
        dict(zip(own[matched >= 0], sites[matched[matched >= 0]], strict=True))
    )
    words = events["mechanism"].str.lower().str.replace(r"[\s-]+", "_", regex=True)
    events = events.assign(site=renamed, mechanism=words).dropna(subset="site")
    return events.loc[events.groupby(["site", "year"])["observed_peak"].idxmax()]


def read_gauged_sites(source: Input, names: Mapping[str, str]) -> geopandas.GeoDataFrame:
    """The gauges' attributes, in their units, and any groups that the user has made."""
    group = Column("text", names.get("group"), required=False)
    return _read_attributes(source, names, {BASIN_GROUP: group})


def read_ungauged(
    source: Input, predictors: Sequence[str], names: Mapping[str, str]
) -> tuple[geopandas.GeoDataFrame, pd.DataFrame]:
    """The sites, and by their ids their predictors and positions."""
    numbers = BASINS.columns(name for name in predictors if name not in (AREA, *POSITION))
    sites = _read_attributes(source, names, numbers)
    if absent := [name for name in predictors if name not in sites]:
        raise InputError(
            f"{split_layer(source)[0].name} lacks these predictors of the model: "
            f"{', '.join(absent)}. Add them, or train again with them excluded."
        )
    values = sites.set_index("site")[list(dict.fromkeys([*predictors, *POSITION]))]
    return sites, without_fill_values(values)


def _read_attributes(
    source: Input, names: Mapping[str, str], more: Mapping[str, Column]
) -> geopandas.GeoDataFrame:
    known = BASINS.columns(name for name in BASINS.known if name not in (AREA, *POSITION))
    sites = read_sites(source, names, known | dict(more))
    if AREA not in sites:
        raise InputError(
            f"{split_layer(source)[0].name} has no column called {AREA}. Name its area column. "
            f"Its columns are: {some_of(sites.columns.drop([*POSITION, sites.geometry.name]), 40)}."
        )
    return sites
