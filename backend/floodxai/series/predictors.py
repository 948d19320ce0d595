"""Chooses the columns that may predict: none that an ungauged basin will lack.

A column's name can say that it was made from discharge. So can a fit that is too good.
"""

from collections.abc import Sequence

import pandas as pd
from pandas.api import types

from floodxai.io.cells import Cells, name_key, to_numbers
from floodxai.io.missing import NEGATIVE_FILL_VALUES, is_fill
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.attributes import (
    AREA,
    BASIN_GROUP,
    BASINS,
    Vocabulary,
    comes_from_discharge,
    is_bookkeeping,
)
from floodxai.series.leaks import find_leaks

MAX_PREDICTORS = 500
_NOT_NUMBERS = "not numbers"
_NOT_PREDICTORS = ("site", "date", "peak", BASIN_GROUP)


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
    events: pd.DataFrame,
    only: Sequence[str] = (),
    exclude: Sequence[str] = (),
    *,
    vocabulary: Vocabulary = BASINS,
) -> list[str]:
    """The area, then by name the other numeric columns that an ungauged basin could have.

    ``events`` has ``site``, ``peak`` and ``area_km2``, in one row for each basin or several.
    """
    skipped = {
        AREA,
        *_NOT_PREDICTORS,
        *vocabulary.reserved,
        *_find_columns(events, exclude, vocabulary),
    }
    offered = [
        name
        for name in _find_columns(events, only, vocabulary) or events.columns
        if name not in skipped
    ]
    kept: list[str] = []
    left_out: dict[str, list[str]] = {}
    for name in sorted(offered, key=name_key):
        if only and not types.is_numeric_dtype(events[name]):
            raise InputError(f"The predictor {name} must hold only numbers.")
        if only and comes_from_discharge(name):
            feedback.warn(f"If {name} comes from discharge, an ungauged basin will not have it.")
        if reason := _why_unusable(events, name, was_named=bool(only)):
            left_out.setdefault(reason, []).append(name)
        else:
            kept.append(name)
    for name in _leaks_to_drop(events, kept, vocabulary, were_named=bool(only)):
        left_out.setdefault("they give the peak away", []).append(name)
        kept.remove(name)
    for reason, names in left_out.items():
        if reason != _NOT_NUMBERS:
            feedback.drop("columns", len(names), f"{reason}: {', '.join(names)}")
    if len(kept) > MAX_PREDICTORS:
        raise InputError(f"There are {len(kept):,} predictors; the limit is {MAX_PREDICTORS}.")
    return [AREA, *kept]


def _leaks_to_drop(
    events: pd.DataFrame, predictors: Sequence[str], vocabulary: Vocabulary, were_named: bool
) -> list[str]:
    """The predictors to leave out for what they do. The user is told of each."""
    with feedback.recording():
        values = without_fill_values(events[list(predictors)])
    leaks = find_leaks(
        pd.concat([events[["site", "peak", AREA]], values], axis=1), predictors, vocabulary
    )
    for name, leak in leaks.items():
        if leak.certain:
            outcome = "so it was not used as a predictor"
        elif were_named:
            outcome = "so the scores hold only if an ungauged basin has it"
        else:
            outcome = "so it was not used. If an ungauged basin has it, list it in predictors"
        feedback.warn(f"{name} {leak.reason}, {outcome}.")
    return [name for name, leak in leaks.items() if leak.certain or not were_named]


def _find_columns(events: pd.DataFrame, names: Sequence[str], vocabulary: Vocabulary) -> list[str]:
    cells = Cells("The table", events)
    found = (cells.find([name]) or cells.named(vocabulary.usual_name(name)) for name in names)
    return list(dict.fromkeys(found))


def _why_unusable(events: pd.DataFrame, name: str, was_named: bool) -> str | None:
    values = events[name]
    numeric = types.is_numeric_dtype(values) and not types.is_bool_dtype(values)
    if not was_named and comes_from_discharge(name):
        return "they come from discharge" if numeric else _NOT_NUMBERS
    if not was_named and is_bookkeeping(name):
        return "ids or notes on the record" if numeric else _NOT_NUMBERS
    if not numeric and not was_named:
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
