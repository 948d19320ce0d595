"""Chooses the columns that may predict: none that an ungauged basin will lack.

A column's name can say that it was made from discharge. So can a fit that is too good: of the
scatter in the log peak that area leaves, the best rainfall or soil attribute of the NRFA and
CAMELS-US tables leaves half or more, and statistics of the floods themselves leave 5 to 40%.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from floodxai.io.cells import Cells, name_key, to_numbers
from floodxai.io.missing import NEGATIVE_FILL_VALUES, is_fill
from floodxai.peaks import columns
from floodxai.peaks.columns import (
    AREA,
    BASIN_GROUP,
    DISCHARGE_STEP,
    RAIN_STEP,
    WATER_INPUTS,
    WINDOW_LAG,
)
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError

MAX_PREDICTORS = 500
_NOT_NUMBERS = "not numbers"
_NOT_PREDICTORS = ("site", "date", "peak", BASIN_GROUP, RAIN_STEP, DISCHARGE_STEP, WINDOW_LAG)
# Shares of the scatter that a predictor, or a pair of them, may not get below.
_SUSPECT, _CERTAIN, _CERTAIN_FOR_A_PAIR = 0.45, 0.2, 0.1
# With few basins an honest predictor can fit well by luck, so the share is judged by its bound.
_STANDARD_ERRORS = 2.5
_FEWEST_CASES = 10
_MOST_CASES = 3000
_WEATHER = r"(rain\w*|precip\w*|prcp|intensity|snow\w*|temp\w*|wind)"
_HONEST_PHRASES = re.compile(
    r"\b(runoff curve|flow (distance|length|path|acc\w*|dir\w*)|(sea|ground) level|bfi host"
    rf"|flood plain|peak (elev\w*|altitude)|storm duration|{_WEATHER} q)\b"
)
_ALWAYS_DISCHARGE = re.compile(
    r"\b(q|q(mean|max|min|avg|med|p|bar|peak)|m?[hn]q|mq|maf|discharges?|runoff|hydrograph"
    r"|(stream|base|quick|storm|peak|out)?flows?|bfi|fdc|hfd|elas|flashiness|recession|to peak"
    r"|l ?(cv|skew\w*|kurt\w*)|cms|cfs|cumecs|caudal|debit|\w*abfluss|vazao|portata)\b"
)
# Rain has peaks, durations and return periods too.
_DISCHARGE_UNLESS_WEATHER = re.compile(
    r"\b(am|amax|peaks?|floods?|lag|duration|threshold|stage|level|dis|run|return)\b"
)


class Leak(NamedTuple):
    """A leak that is not ``certain`` is kept if the user asks for that predictor by name."""

    reason: str
    certain: bool


class _View(NamedTuple):
    """One way to compare peaks, with what area or the basin explains already taken out."""

    peak: pd.Series
    predictors: pd.DataFrame
    spent: float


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
    skipped = {AREA, *_NOT_PREDICTORS, *_find_columns(events, exclude)}
    offered = [
        name for name in _find_columns(events, only) or events.columns if name not in skipped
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
    for name in _leaks_to_drop(events, kept, were_named=bool(only)):
        left_out.setdefault("they give the peak away", []).append(name)
        kept.remove(name)
    for reason, names in left_out.items():
        if reason != _NOT_NUMBERS:
            feedback.drop("columns", len(names), f"{reason}: {', '.join(names)}")
    if len(kept) > MAX_PREDICTORS:
        raise InputError(f"There are {len(kept):,} predictors; the limit is {MAX_PREDICTORS}.")
    return [AREA, *kept]


def _leaks_to_drop(events: pd.DataFrame, predictors: Sequence[str], were_named: bool) -> list[str]:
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


def _find_columns(events: pd.DataFrame, names: Sequence[str]) -> list[str]:
    cells = Cells("The table", events)
    found = (cells.find([name]) or cells.named(columns.usual_name(name)) for name in names)
    return list(dict.fromkeys(found))


def _why_unusable(events: pd.DataFrame, name: str, was_named: bool) -> str | None:
    values = events[name]
    numeric = types.is_numeric_dtype(values) and not types.is_bool_dtype(values)
    if not was_named and comes_from_discharge(name):
        return "they come from discharge" if numeric else _NOT_NUMBERS
    if not was_named and columns.is_bookkeeping(name):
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


def comes_from_discharge(name: str) -> bool:
    """Whether the name says so."""
    words = columns.spaced_words(name)
    rest = _HONEST_PHRASES.sub(" ", words)
    if _ALWAYS_DISCHARGE.search(rest):
        return True
    return bool(_DISCHARGE_UNLESS_WEATHER.search(rest)) and not re.search(rf"\b{_WEATHER}\b", words)


def find_leaks(events: pd.DataFrame, predictors: Sequence[str]) -> dict[str, Leak]:
    """The predictors that follow the peak more closely than any cause of floods does.

    Fits are in logarithms and allow for area, so a unit or a form per area makes no difference.
    """
    values = events[list(predictors)].astype(float)
    logarithms = np.log(values.where(values > 0))
    mostly_positive = logarithms.count() > 0.9 * values.count()
    logarithms = logarithms.where(np.broadcast_to(mostly_positive, values.shape), values)
    log_views = list(_views(events, logarithms))
    shares = pd.DataFrame(
        [_share_left(view) for view in (*log_views, *_views(events, values))],
        columns=values.columns,
    ).min()
    leaks = {}
    for name in (name for name in predictors if name not in WATER_INPUTS):
        if shares[name] < _CERTAIN or _has_the_ranks_of_the_peak(events, values[name]):
            leaks[name] = Leak("is the peak in another form", certain=True)
        elif shares[name] < _SUSPECT and not columns.describes_land_or_weather(name):
            reason = "follows the peak as closely as only a measure of discharge does"
            leaks[name] = Leak(reason, certain=False)
    for view in log_views:
        for name, partner in _telling_pairs(view, without=list(leaks)):
            if not columns.describes_land_or_weather(name):
                leaks.setdefault(name, Leak(f"gives the peak together with {partner}", False))
    return leaks


def _views(events: pd.DataFrame, values: pd.DataFrame) -> Iterator[_View]:
    """Between basins, for a statistic of a record, and within them, for a measure of an event."""
    site, peak = events["site"], np.log(events["peak"])
    area = np.log(events[AREA]).groupby(site).mean()
    basin_peak, basin_values = peak.groupby(site).mean(), values.groupby(site).mean()
    beyond_area = basin_values.apply(_beyond, area=area)
    yield _View(_beyond(basin_peak, area), _if_varying(beyond_area, values), spent=2)
    rows = slice(None, None, len(events) // _MOST_CASES + 1)
    within_peak = (peak - peak.groupby(site).transform("mean"))[rows]
    within = (values - values.groupby(site).transform("mean"))[rows]
    if len(area) < len(events):
        yield _View(within_peak, _if_varying(within, values), len(area) / rows.step)


def _beyond(values: pd.Series, area: pd.Series) -> pd.Series:
    """The residuals of a straight line on the log area."""
    own_area = area.where(values.notna())
    own_area, values = own_area - own_area.mean(), values - values.mean()
    spread = (own_area**2).sum()
    return values - own_area * (own_area * values).sum() / spread if spread > 1e-12 else values


def _if_varying(residuals: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """Without the columns of which only rounding error is left."""
    return residuals.loc[:, residuals.std() > 1e-6 * values.std()]


def _share_left(view: _View) -> pd.Series:
    with np.errstate(invalid="ignore", divide="ignore"):
        enough = view.predictors.loc[:, view.predictors.count() >= _FEWEST_CASES]
        explained = enough.corrwith(view.peak).astype(float) ** 2
    return pd.Series(_upper_bound(explained, enough.count() - view.spent), enough.columns)


def _upper_bound(explained: pd.Series | np.ndarray, cases: pd.Series | np.ndarray) -> np.ndarray:
    """Of the share of the scatter that is left, whose logarithm has an error of 1 / √cases."""
    freedom = np.where(cases >= _FEWEST_CASES, cases - 1, np.nan)
    left = np.sqrt(np.clip(1 - np.asarray(explained), 0, 1))
    return left * np.exp(_STANDARD_ERRORS / np.sqrt(freedom))


def _telling_pairs(view: _View, without: Sequence[str]) -> list[tuple[str, str]]:
    """Both orders of each pair whose product or ratio gives the peak, and neither alone."""
    values = view.predictors.drop(columns=list(without), errors="ignore")
    values = values.loc[:, values.count() >= max(0.9 * len(values), _FEWEST_CASES)]
    if values.shape[1] < 2 or not view.peak.std() > 0:
        return []
    complete = values.notna().all(axis=1)
    rows = complete if complete.mean() > 0.5 else slice(None)
    with np.errstate(invalid="ignore", divide="ignore"):
        known = np.column_stack([view.peak[rows], values[rows].fillna(0)])
        correlations = np.corrcoef(known, rowvar=False)
        own, mutual = correlations[0, 1:], correlations[1:, 1:]
        shared = own[:, None] ** 2 + own**2 - 2 * np.outer(own, own) * mutual
        explained = np.where(np.abs(mutual) < 0.9999, shared / (1 - mutual**2), 0)
    cases = np.array(len(known) - view.spent * len(known) / len(values) - 1)
    together, alone = _upper_bound(explained, cases), _upper_bound(own**2, cases)
    needs_both = np.minimum.outer(alone, alone) > 2 * together
    pairs = np.argwhere((together < _CERTAIN_FOR_A_PAIR) & needs_both)
    return [(values.columns[first], values.columns[second]) for first, second in pairs]


def _has_the_ranks_of_the_peak(events: pd.DataFrame, values: pd.Series) -> bool:
    known = values.notna()
    ranks, peak, area = values[known].rank(), events["peak"][known], events[AREA][known]
    with np.errstate(invalid="ignore", divide="ignore"):
        return len(ranks) >= 3 * _FEWEST_CASES and any(
            abs(ranks.corr(target.rank())) > 0.999 for target in (peak, peak / area)
        )
