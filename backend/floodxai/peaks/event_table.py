"""Reads a table of events, and decides which of its columns predict."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api import types
from pydantic import BaseModel, ConfigDict

from floodxai.io.cells import Cells, name_key, to_numbers
from floodxai.io.missing import FILL_VALUES, NEGATIVE_FILL_VALUES, is_fill
from floodxai.io.paths import split_layer
from floodxai.io.tables import Column, read_table, unique_rows
from floodxai.peaks import columns
from floodxai.peaks.columns import AREA, BASIN_GROUP, DISCHARGE_STEP, RAIN_STEP, WINDOW_LAG
from floodxai.peaks.leaks import comes_from_discharge, find_leaks
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.readings import SITE_NAMES
from floodxai.series.sites import area_column, check_areas

FEWEST_EVENTS = 30
MAX_PREDICTORS = 500
_NOT_NUMBERS = "not numbers"
# How far a peak may pass the world's largest for its area, and a basin's rain.
_MOST_OF_RECORD, _MOST_RUNOFF_PER_RAIN, _MOST_MELT_MM = 2, 3, 100
_NOT_PREDICTORS = ("site", "date", "peak", BASIN_GROUP, RAIN_STEP, DISCHARGE_STEP, WINDOW_LAG)
HOW_ROWS_WERE_MADE = {
    RAIN_STEP: Column("number", required=False, unit="h"),
    DISCHARGE_STEP: Column("number", required=False, unit="h"),
    WINDOW_LAG: Column("text", required=False),
}


class Resolution(BaseModel):
    """How flood-events made the rows. A table from elsewhere states none of it."""

    model_config = ConfigDict(extra="forbid", frozen=True)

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
        given = "Predictions hold given that a flood occurs."
        if not self.discharge_steps_h:
            return f"{given} If the training peaks were daily means, so are the predictions."
        if max(self.discharge_steps_h) < 24:
            return given
        return f"{given} Daily data give daily-mean peaks, which are below instantaneous ones."


def read_training_events(path: Path, names: Mapping[str, str]) -> pd.DataFrame:
    """The events that have a peak and an area, in an order that does not depend on the file's."""
    source = split_layer(path)[0].name
    wanted = {
        "site": Column("text", names.get("site"), aliases=SITE_NAMES),
        "date": Column("date", names.get("date"), required=False),
        AREA: area_column(names.get("area")),
        "peak": peak_column(names.get("peak")),
        BASIN_GROUP: Column("text", names.get("group"), required=False),
    }
    known = {name: how for name, how in columns.predictor_columns().items() if name not in wanted}
    events = read_table(path, wanted | known | HOW_ROWS_WERE_MADE)
    for name, words in (("peak", "peak"), (AREA, "area")):
        usable = events[name] > 0
        feedback.drop("events", (~usable).sum(), f"no {words} above zero")
        events = events[usable]
    if "date" in events and events["date"].notna().all():
        events = unique_rows(events, ["site", "date"], source)
    elif (unnamed := events["site"].isna()).any():
        raise InputError(f"Row {unnamed.idxmax()} of {source} has no site.")
    else:
        events = events.sort_values(["site", "peak"], kind="stable")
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
    return events.reset_index(drop=True)


def peak_column(source: str | None = None, *, required: bool = True) -> Column:
    aliases = ("peak_flow_m3s", "peak_discharge_m3s")
    return Column("number", source, required, aliases=aliases, unit="m³/s", fill_values=FILL_VALUES)


def check_peaks(events: pd.DataFrame, source: str) -> None:
    """Refuse peaks that their basin cannot give, which are the mark of a wrong unit.

    The world's largest floods lie near 100 A^0.8 m³/s in small basins and 500 A^0.43 in the others.
    """
    peak, area = events["peak"], events[AREA]
    record = np.minimum(100 * area**0.8, 500 * area**0.43)
    impossible, why = peak > _MOST_OF_RECORD * record, "over twice the world's record for that area"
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


def without_fill_values(values: pd.DataFrame) -> pd.DataFrame:
    values = values.astype(float)
    filled = values.abs() > 1e30
    for name, column in values.items():
        # -99 is a longitude in Texas.
        limit = -180 if "lon" in str(name).lower() else 0
        codes = [code for code in NEGATIVE_FILL_VALUES if code < limit]
        filled[name] |= is_fill(column.to_numpy(), codes=codes)
    feedback.drop("predictor values", filled.to_numpy().sum(), "codes for missing data")
    return values.mask(filled)


def choose_predictors(
    events: pd.DataFrame, only: Sequence[str] = (), exclude: Sequence[str] = ()
) -> list[str]:
    """The area, then by name the other numeric columns that an ungauged basin could have."""
    skipped = {AREA, *_NOT_PREDICTORS, *_find(events, exclude)}
    offered = [name for name in _find(events, only) or events.columns if name not in skipped]
    kept: list[str] = []
    left_out: dict[str, list[str]] = {}
    for name in sorted(offered, key=name_key):
        if only and not types.is_numeric_dtype(events[name]):
            raise InputError(f"The predictor {name} must hold only numbers.")
        if only and comes_from_discharge(name):
            feedback.warn(f"If {name} comes from discharge, an ungauged basin will not have it.")
        if reason := _objection(events, name, trust_name=bool(only)):
            left_out.setdefault(reason, []).append(name)
        else:
            kept.append(name)
    for name in _leaks(events, kept, were_named=bool(only)):
        left_out.setdefault("they give the peak away", []).append(name)
        kept.remove(name)
    for reason, names in left_out.items():
        if reason != _NOT_NUMBERS:
            feedback.drop("columns", len(names), f"{reason}: {', '.join(names)}")
    if len(kept) > MAX_PREDICTORS:
        raise InputError(f"There are {len(kept):,} predictors; the limit is {MAX_PREDICTORS}.")
    return [AREA, *kept]


def _leaks(events: pd.DataFrame, predictors: Sequence[str], were_named: bool) -> list[str]:
    """The predictors to leave out for what they do. The user is told of each."""
    with feedback.recording():
        values = without_fill_values(events[list(predictors)])
    leaks = find_leaks(pd.concat([events[["site", "peak", AREA]], values], axis=1), predictors)
    for name, leak in leaks.items():
        if leak.certain:
            outcome = "so it was not used as a predictor"
        elif were_named:
            outcome = "so the scores hold only if an ungauged basin has it"
        else:
            outcome = "so it was not used. If an ungauged basin has it, list it in predictors"
        feedback.warn(f"{name} {leak.reason}, {outcome}.")
    return [name for name, leak in leaks.items() if leak.certain or not were_named]


def _find(events: pd.DataFrame, names: Sequence[str]) -> list[str]:
    cells = Cells("The table", events)
    found = (cells.find([name]) or cells.named(columns.usual_name(name)) for name in names)
    return list(dict.fromkeys(found))


def _objection(events: pd.DataFrame, name: str, trust_name: bool) -> str | None:
    values = events[name]
    numeric = types.is_numeric_dtype(values) and not types.is_bool_dtype(values)
    if not trust_name and comes_from_discharge(name):
        return "they come from discharge" if numeric else _NOT_NUMBERS
    if not trust_name and columns.is_bookkeeping(name):
        return "ids or notes on the record" if numeric else _NOT_NUMBERS
    if not numeric and not trust_name:
        _refuse_mistyped_numbers(values, name)
        return _NOT_NUMBERS
    if values.nunique() < 2:
        return "the same in every row"
    return None


def _refuse_mistyped_numbers(cells: pd.Series, name: str) -> None:
    """One slip in a column of numbers must not silently remove a predictor."""
    if not types.is_string_dtype(cells):
        return
    distinct = pd.Series(cells.dropna().unique(), dtype="str")
    words = distinct[to_numbers(distinct).isna() & to_numbers(distinct, ",").isna()]
    if 0 < len(words) < 0.2 * len(distinct):
        raise InputError(
            f"Column {name} holds numbers, but also {words.iloc[0]!r}. Correct or empty that cell, "
            "or exclude the column."
        )
