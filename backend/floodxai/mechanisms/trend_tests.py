"""Theil-Sen slopes and Mann-Kendall tests, for series with ties and missing years."""

import math
from typing import NamedTuple

import numpy as np

ALPHA = 0.05
MIN_VALUES = 10
_SIGNIFICANT_Z = 1.959963984540054


class Trend(NamedTuple):
    """``slope`` is per year. ``z`` has the sign of the trend, even where ties make the slope 0."""

    slope: float
    z: float
    p: float


NO_TEST = Trend(np.nan, np.nan, np.nan)


def hamed_rao(years: np.ndarray, values: np.ndarray, guarded: bool = False) -> Trend:
    """Mann-Kendall with the variance of Hamed and Rao 1998, doi:10.1016/S0022-1694(97)00125-X.

    ``guarded`` mends two faults. Chance negative autocorrelations shrink the variance and cause
    false alarms, so it is only ever widened. And ties make the Theil-Sen slope 0, so that a real
    trend stays in and passes for autocorrelation; a straight line is taken from the ranks instead.
    """
    known = np.isfinite(values)
    years, values = years[known], values[known]
    if (count := len(values)) < MIN_VALUES:
        return NO_TEST
    pairs = years[:, None] > years
    rises = (values[:, None] - values)[pairs]
    slope = float(np.median(rises / (years[:, None] - years)[pairs]))
    score, ties = np.sign(rises).sum(), np.unique(values, return_counts=True)[1]
    if score == 0:
        return Trend(slope, 0.0, 1.0)
    variance = (count * (count - 1) * (2 * count + 5) - ties @ ((ties - 1) * (2 * ties + 5))) / 18
    if guarded:
        ranks, time = _centred_ranks(values), years - years.mean()
        variance *= max(_variance_factor(ranks - time * (time @ ranks) / (time @ time)), 1)
    else:
        variance *= _variance_factor(_centred_ranks(values - (years - years[0] + 1) * slope))
    if variance <= 0:
        return Trend(slope, np.nan, np.nan)
    z = float(score - np.sign(score)) / math.sqrt(variance)
    return Trend(slope, z, math.erfc(abs(z) / math.sqrt(2)))


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right") - len(values)) / 2


def _variance_factor(ranks: np.ndarray) -> float:
    count = len(ranks)
    if np.abs(ranks).max() < 1e-9:
        return 1
    correlations = np.correlate(ranks, ranks, "full")[count:] / (ranks @ ranks)
    correlations[np.abs(correlations) <= _SIGNIFICANT_Z / math.sqrt(count)] = 0
    left = count - np.arange(1, count)
    return 1 + 2 * (left * (left - 1) * (left - 2)) @ correlations / (
        count * (count - 1) * (count - 2)
    )


def moving_share(counts: np.ndarray, totals: np.ndarray, window: int, least: int) -> np.ndarray:
    """``counts`` over ``totals`` in each whole window, placed at its middle year; else NaN.

    A window needs ``least`` years with a total above zero.
    """
    shares = np.full(len(counts), np.nan)
    if len(counts) >= window:
        part, whole, years = (
            np.convolve(v, np.ones(window), "valid") for v in (counts, totals, totals > 0)
        )
        middle = shares[window // 2 :][: len(whole)]
        np.divide(part, whole, out=middle, where=years >= least)
    return shares
