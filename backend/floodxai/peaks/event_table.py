"""Reads a table of events, and decides which of its columns predict."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api import types
from pydantic import BaseModel, ConfigDict

from floodxai.io.cells import name_key, to_numbers
from floodxai.io.paths import split_layer
from floodxai.io.tables import Column, read_table, unique_rows
from floodxai.peaks import columns
from floodxai.peaks.columns import AREA, BASIN_GROUP, DISCHARGE_STEP, RAIN_STEP, WINDOW_LAG
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError

FEWEST_EVENTS = 30
MAX_PREDICTORS = 500
_NOT_NUMBERS = "not numbers"
LARGEST_BASIN_KM2 = 7_500_000
_FILL_VALUES = (-999, -9999, -99999, -32768)
_NOT_PREDICTORS = ("site", "date", "peak", BASIN_GROUP, RAIN_STEP, DISCHARGE_STEP, WINDOW_LAG)
HOW_ROWS_WERE_MADE = {
    RAIN_STEP: Column("number", required=False),
    DISCHARGE_STEP: Column("number", required=False),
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
        "site": Column("text", names.get("site")),
        "date": Column("date", names.get("date"), required=False),
        AREA: Column("number", names.get("area")),
        "peak": Column("number", names.get("peak")),
        BASIN_GROUP: Column("text", names.get("group"), required=False),
    }
    events = read_table(path, wanted | HOW_ROWS_WERE_MADE)
    events = events.rename(columns=columns.usual_spellings(events.columns))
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
    return events.reset_index(drop=True)


def check_areas(area_km2: pd.Series, source: str) -> None:
    if area_km2.max() > LARGEST_BASIN_KM2:
        raise InputError(
            f"{source} has an area of {area_km2.max():,.0f}, which is larger than any basin. "
            "Areas must be in km²."
        )


def without_fill_values(values: pd.DataFrame) -> pd.DataFrame:
    values = values.astype(float)
    filled = values.isin(_FILL_VALUES) | (values.abs() > 1e30)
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
        if only and columns.comes_from_discharge(name):
            feedback.warn(f"If {name} comes from discharge, an ungauged basin will not have it.")
        if reason := _objection(events, name, trust_name=bool(only)):
            left_out.setdefault(reason, []).append(name)
        else:
            kept.append(name)
    for reason, names in left_out.items():
        if reason != _NOT_NUMBERS:
            feedback.drop("columns", len(names), f"{reason}: {', '.join(names)}")
    if len(kept) > MAX_PREDICTORS:
        raise InputError(f"There are {len(kept):,} predictors; the limit is {MAX_PREDICTORS}.")
    return [AREA, *kept]


def _find(events: pd.DataFrame, names: Sequence[str]) -> list[str]:
    by_key = {name_key(name): name for name in events.columns}
    if unknown := [name for name in names if name_key(name) not in by_key]:
        raise InputError(f"The table has no column called {unknown[0]}.")
    return list(dict.fromkeys(by_key[name_key(name)] for name in names))


def _objection(events: pd.DataFrame, name: str, trust_name: bool) -> str | None:
    values = events[name]
    numeric = types.is_numeric_dtype(values) and not types.is_bool_dtype(values)
    if not trust_name and columns.comes_from_discharge(name):
        return "they come from discharge" if numeric else _NOT_NUMBERS
    if not trust_name and columns.is_bookkeeping(name):
        return "ids or notes on the record" if numeric else _NOT_NUMBERS
    if not numeric and not trust_name:
        _refuse_mistyped_numbers(values, name)
        return _NOT_NUMBERS
    if values.nunique() < 2:
        return "the same in every row"
    if name not in columns.STORM_DEPTHS and _copies_the_peak(events, values):
        feedback.warn(f"{name} is the peak in another form, so it was not used as a predictor.")
        return "copies of the peak"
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


def _copies_the_peak(events: pd.DataFrame, values: pd.Series) -> bool:
    known = values.notna()
    ranks = values[known].astype(float).rank()
    with np.errstate(invalid="ignore", divide="ignore"):
        return len(ranks) >= FEWEST_EVENTS and any(
            abs(ranks.corr(target[known].rank())) > 0.999
            for target in (events["peak"], events["peak"] / events[AREA])
        )
