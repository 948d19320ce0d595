"""Finds the columns that follow a peak so closely that they must be made from discharge.

Of the scatter in the log peak that area leaves, the best rainfall or soil attribute of the NRFA and
CAMELS-US tables leaves half or more, and statistics of the floods themselves leave 5 to 40%.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from floodxai.series.attributes import AREA, Vocabulary

# Shares of the scatter that a predictor, or a pair of them, may not get below.
_SUSPECT, _CERTAIN, _CERTAIN_FOR_A_PAIR = 0.45, 0.2, 0.1
# With few basins an honest predictor can fit well by luck, so the share is judged by its bound.
_STANDARD_ERRORS = 2.5
_FEWEST_CASES = 10
_MOST_CASES = 3000


class Leak(NamedTuple):
    """A leak that is not ``certain`` is kept if the user asks for that predictor by name."""

    reason: str
    certain: bool


class _View(NamedTuple):
    """One way to compare peaks, with what area or the basin explains already taken out."""

    peak: pd.Series
    predictors: pd.DataFrame
    spent: float


def find_leaks(
    events: pd.DataFrame, predictors: Sequence[str], vocabulary: Vocabulary
) -> dict[str, Leak]:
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
    for name in (name for name in predictors if name not in vocabulary.causes):
        if shares[name] < _CERTAIN or _has_the_ranks_of_the_peak(events, values[name]):
            leaks[name] = Leak("is the peak in another form", certain=True)
        elif shares[name] < _SUSPECT and not vocabulary.describes_land_or_weather(name):
            reason = "follows the peak as closely as only a measure of discharge does"
            leaks[name] = Leak(reason, certain=False)
    for view in log_views:
        for name, partner in _telling_pairs(view, without=list(leaks)):
            if not vocabulary.describes_land_or_weather(name):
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
