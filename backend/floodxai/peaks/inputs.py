"""Reads and checks sites and their series, floods to train on, and storms to predict."""

import re
from collections.abc import Mapping, Sequence
from functools import partial

import geopandas
import numpy as np
import pandas as pd

from floodxai.io.cells import Cells
from floodxai.io.missing import FILL_VALUES, NEGATIVE_FILL_VALUES
from floodxai.io.paths import split_layer
from floodxai.io.tables import Column, read_table, unique_rows
from floodxai.learn.model_file import Record
from floodxai.peaks import columns
from floodxai.peaks.columns import (
    ANTECEDENT,
    DISCHARGE_STEP,
    FLOODED,
    FROM_A_RECORD,
    RAIN,
    RAIN_STEP,
    STORM_PEAK,
    WINDOW_LAG,
)
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.series.attributes import AREA, BASIN_GROUP, world_record_flood
from floodxai.series.readings import SITE_NAMES
from floodxai.series.sites import (
    area_column,
    check_areas,
    check_catchment_balance,
    match_ids,
    read_sites,
    sites_in_order,
    with_points,
)
from floodxai.series.table import read_series
from floodxai.series.time import to_daily

FEWEST_EVENTS = 30
# How far a peak may pass the world's largest for its area, and a basin's rain.
_MOST_OF_RECORD, _MOST_RUNOFF_PER_RAIN, _MOST_MELT_MM = 2, 3, 100
_HOW_ROWS_WERE_MADE = {
    RAIN_STEP: Column("number", required=False, unit="h"),
    DISCHARGE_STEP: Column("number", required=False, unit="h"),
    WINDOW_LAG: Column("text", required=False),
}
_OUTCOMES = {
    STORM_PEAK: Column("number", required=False, unit="m³/s", fill_values=FILL_VALUES),
    FLOODED: Column("number", required=False),
}
_SNOW_COLUMNS = ("snow_frac", "frac_snow", "snow_fraction", "snow_share", "snow_percent")
_YES = ("yes", "y", "true", "t", "regulated")
_NO = ("no", "n", "false", "f", "unregulated", "natural")


def read_basins(path: Input, names: Mapping[str, str]) -> geopandas.GeoDataFrame:
    """The sites table, with each gauge's flood threshold and the descriptors in their units."""
    limit = partial(Column, "number", required=False, fill_values=NEGATIVE_FILL_VALUES)
    settings = {
        "action_stage": limit(source=names.get("stage"), unit="cm"),
        "threshold": limit(source=names.get("threshold"), unit="m³/s"),
        "regulated": Column("text", names.get("regulated"), required=False, aliases=["regulation"]),
    }
    return read_sites(path, names, settings | columns.descriptor_columns())


def read_records(
    path: Input, names: Mapping[str, str], sites: pd.DataFrame, *, needs_water: bool
) -> pd.DataFrame:
    water = ["precipitation", "discharge", "runoff"]
    series = read_series(path, [], [*water, "temperature", "level"], names, daily=False)
    if needs_water and series.columns.intersection(water).empty:
        raise InputError(
            "The series has no precipitation, discharge or runoff. Name those columns."
        )
    # A table without a site column is named after its file, and can only be of the one site.
    if len(sites) == 1 and (series["site"] == split_layer(path)[0].stem).all():
        series = series.assign(site=sites["site"].iloc[0])
    daily = to_daily(series.assign(date=series["date"].dt.tz_localize(None)))
    check_catchment_balance(daily, sites)
    return series


def sites_to_build(
    sites: geopandas.GeoDataFrame, recorded: list[str], *, every_site: bool
) -> geopandas.GeoDataFrame:
    if AREA not in sites:
        raise InputError("The sites table has no column called area_km2. Name its area column.")
    if recorded:
        matched = match_ids(pd.Index(recorded, dtype="str"), pd.Index(sites["site"]))
        others = sites["site"][~np.isin(np.arange(len(sites)), matched)] if every_site else []
        known = sites_in_order(sites, [*recorded, *others])
        sites = known[np.append(matched >= 0, np.ones(len(others), bool))]
    feedback.drop("sites", sites[AREA].isna().sum(), "no area")
    return sites[sites[AREA].notna()].reset_index(drop=True)


def regulated(sites: pd.DataFrame) -> pd.Series:
    """Yes, true or any number above zero means regulated; an empty cell does not."""
    if "regulated" not in sites:
        return pd.Series(False, sites.index)
    words = sites["regulated"].astype("str").str.strip().str.lower()
    numbers = pd.to_numeric(words, errors="coerce")
    if (unknown := words.notna() & numbers.isna() & ~words.isin(_YES + _NO)).any():
        raise InputError(
            f"The regulation column of the sites has {words[unknown].iloc[0]!r}. Write yes or no."
        )
    return words.isin(_YES) | (numbers > 0)


def snow_shares(sites: pd.DataFrame, given: str | None) -> pd.Series:
    cells = Cells("The sites table", sites)
    column = cells.named(given) if given else cells.find(_SNOW_COLUMNS)
    if column is None:
        return pd.Series(np.nan, sites.index)
    shares = cells.numbers(column).where(lambda share: share >= 0)
    in_percent = shares.max() > 1 or re.search("percent|pct|%", column.lower())
    return shares / 100 if in_percent else shares


class Resolution(Record):
    """How flood-events made the rows. A table from elsewhere states none of it."""

    rain_steps_h: list[float]
    discharge_steps_h: list[float]
    observed_windows: bool

    @classmethod
    def of(cls, events: pd.DataFrame) -> "Resolution":
        def distinct(name: str) -> list:
            return sorted(events[name].dropna().unique()) if name in events else []

        return cls(
            rain_steps_h=distinct(RAIN_STEP),
            discharge_steps_h=distinct(DISCHARGE_STEP),
            observed_windows="observed" in distinct(WINDOW_LAG),
        )

    @property
    def caveat(self) -> str:
        if not self.discharge_steps_h:
            return "If the training peaks were daily means, so are the predictions."
        if max(self.discharge_steps_h) < 24:
            return ""
        return "Daily data give daily-mean peaks, which are below instantaneous ones."


def read_training_events(path: Input, names: Mapping[str, str]) -> pd.DataFrame:
    """The floods, which have a ``peak``, and then the other storms that have a ``storm_peak``.

    Their order does not depend on the file's.
    """
    source = split_layer(path)[0].name
    wanted = {
        "site": Column("text", names.get("site"), aliases=SITE_NAMES),
        "date": Column("date", names.get("date"), required=False),
        AREA: area_column(names.get("area")),
        "peak": peak_column(names.get("peak")),
        BASIN_GROUP: Column("text", names.get("group"), required=False),
    }
    known = {name: how for name, how in columns.EVENTS.columns().items() if name not in wanted}
    events = read_table(path, wanted | known | _OUTCOMES | _HOW_ROWS_WERE_MADE)
    is_storm = has_outcome(events)
    feedback.drop("events", (~(events["peak"] > 0) & ~is_storm).sum(), "no peak above zero")
    events = events[(events["peak"] > 0) | is_storm]
    feedback.drop("events", (~(events[AREA] > 0)).sum(), "no area above zero")
    events = events[events[AREA] > 0]
    floods = _checked_floods(_in_order(events[events["peak"] > 0], "peak", source), source)
    if (others := events[~(events["peak"] > 0)]).empty:
        return floods.reset_index(drop=True)
    others = _in_order(others, STORM_PEAK, source).assign(peak=np.nan)
    check_peaks(others.assign(peak=others[STORM_PEAK]), source)
    return pd.concat([floods, others], ignore_index=True)


def has_outcome(rows: pd.DataFrame) -> pd.Series:
    """Which rows are large storms at a gauge, with their rain and what the river did."""
    known = rows.reindex(columns=[STORM_PEAK, RAIN, FLOODED])
    return (known[STORM_PEAK] >= 0) & (known[RAIN] > 0) & known[FLOODED].isin([0, 1])


def known_floods(rows: pd.DataFrame) -> pd.Series:
    """Which rows are known to have flooded: they say so, or were cut from a gauge's record."""
    known = rows.reindex(columns=["peak", DISCHARGE_STEP, FLOODED])
    was_gauged = (known["peak"] > 0) | known[DISCHARGE_STEP].notna()
    return known[FLOODED].eq(1) | (known[FLOODED].isna() & was_gauged)


def _in_order(events: pd.DataFrame, peak: str, source: str) -> pd.DataFrame:
    if "date" in events and events["date"].notna().all():
        return unique_rows(events, ["site", "date"], source)
    if (unnamed := events["site"].isna()).any():
        raise InputError(f"Row {unnamed.idxmax()} of {source} has no site.")
    return events.sort_values(["site", peak], kind="stable")


def _checked_floods(events: pd.DataFrame, source: str) -> pd.DataFrame:
    if len(events) < FEWEST_EVENTS:
        raise InputError(
            f"{source} has {len(events)} events with a peak and an area. Training needs at least "
            f"{FEWEST_EVENTS}, from several basins."
        )
    check_areas(events[AREA], source)
    if not 1e-5 < (usual := (events["peak"] / events[AREA]).median()) < 50:
        raise InputError(
            f"The usual peak in {source} is {usual:.3g} m³/s per km², which no river has. Peaks "
            "must be in m³/s and areas in km²."
        )
    check_peaks(events, source)
    return events


def peak_column(source: str | None = None, *, required: bool = True) -> Column:
    aliases = ("peak_flow_m3s", "peak_discharge_m3s")
    return Column("number", source, required, aliases=aliases, unit="m³/s", fill_values=FILL_VALUES)


def check_peaks(events: pd.DataFrame, source: str) -> None:
    """Refuse peaks that their basin cannot give, which are the mark of a wrong unit."""
    peak, area = events["peak"], events[AREA]
    impossible = peak > _MOST_OF_RECORD * world_record_flood(area)
    why = "over twice the world's record for that area"
    if not impossible.any() and "rain_mm" in events:
        # A peak of unknown length is taken to last an hour.
        hours = events[DISCHARGE_STEP].fillna(1) if DISCHARGE_STEP in events else 1
        runoff_mm = peak * 3.6 * hours / area
        excess_mm = runoff_mm - _MOST_RUNOFF_PER_RAIN * events["rain_mm"].where(lambda mm: mm >= 0)
        usual_excess_mm = excess_mm.groupby(events["site"]).transform("median")
        impossible = (usual_excess_mm > _MOST_MELT_MM) & (excess_mm > _MOST_MELT_MM)
        why = "far more water than its storm brought"
    if impossible.any():
        row = events[impossible].iloc[0]
        raise InputError(
            f"In {source}, site {row['site']} has a peak of {row['peak']:,.0f} m³/s from "
            f"{row[AREA]:,.4g} km², which is {why}. Check the area, and state the unit in the "
            "header, as in 'peak (cfs)'."
        )


def read_storms(path: Input, predictors: Sequence[str], names: Mapping[str, str]) -> pd.DataFrame:
    """Rows to predict. Only predictors that come from a weather record may be absent."""
    source = split_layer(path)[0].name
    wanted = {"site": Column("text", names.get("site"), required=False, aliases=SITE_NAMES)}
    wanted |= columns.EVENTS.columns(predictors) | {"peak": peak_column(required=False)}
    wanted |= {AREA: area_column(names.get("area")), **_OUTCOMES, **_HOW_ROWS_WERE_MADE}
    wanted[ANTECEDENT] = Column("text", required=False)
    rows = read_table(path, wanted)
    lacking = [name for name in predictors if name not in rows]
    if position := [name for name in ("latitude", "longitude") if name in lacking]:
        rows = rows.join(with_points(rows, source)[position].dropna(axis=1, how="all"))
    if absent := [name for name in lacking if name not in rows and name not in FROM_A_RECORD]:
        raise InputError(
            f"{source} lacks these predictors of the model: {', '.join(absent)}. Add them, or "
            "train again with them excluded."
        )
    check_areas(rows[AREA], source)
    if (no_area := ~(rows[AREA] > 0)).all():
        raise InputError(f"No row of {source} has an area above zero.")
    feedback.drop("predictions", no_area.sum(), "the row has no area above zero")
    return rows
