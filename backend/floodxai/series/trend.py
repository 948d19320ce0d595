"""The trend of one series: the Mann-Kendall test and Sen's slope."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from floodxai.runtime.errors import InputError

ALPHA = 0.05
# Every pair of values is held in memory.
MIN_VALUES, MAX_VALUES = 10, 5000
_SIGNIFICANT_Z = 1.959963984540054


class Trend(NamedTuple):
    """What ``mann_kendall`` gives. Each is NaN where there is no test.

    Attributes:
        slope: Sen's slope, per year.
        z: It has the sign of the trend, even where ties make the slope 0.
        p: Two-sided.

    Example:
        >>> import floodxai
        >>> floodxai.mann_kendall([7] * 12)
        Trend(slope=0.0, z=0.0, p=1.0)
    """

    slope: float
    z: float
    p: float


NO_TEST = Trend(np.nan, np.nan, np.nan)


def sens_slope(values: ArrayLike, years: ArrayLike | None = None) -> float:
    """The Theil-Sen slope per year: the median over all pairs, which an outlier hardly moves.

    Args:
        values: At most 5,000. NaN is a missing year.
        years: The year of each value, in any order. By default the values are a year apart.

    Source:
        As in Jiang et al. 2022, doi:10.5194/hess-26-6339-2022.

    Example:
        >>> import floodxai
        >>> floodxai.sens_slope([10, 12, 500, 20, 22], years=[2000, 2001, 2002, 2005, 2006])
        2.0
    """
    slopes = _pair_slopes(*_known_years(values, years))
    return float(np.median(slopes)) if slopes.size else np.nan


def mann_kendall(
    values: ArrayLike, years: ArrayLike | None = None, *, as_published: bool = False
) -> Trend:
    """The Mann-Kendall test with Hamed and Rao's allowance for autocorrelation, and Sen's slope.

    By default two faults of that allowance are mended. Chance negative autocorrelations shrink the
    variance and cause false alarms, so it is only ever widened. And ties make Sen's slope 0, so
    that a real trend stays in and passes for autocorrelation; a straight line is taken from the
    ranks instead.

    Args:
        values: At most 5,000. NaN is a missing year. Fewer than 10 give no test.
        years: The year of each value, in any order. By default the values are a year apart.
        as_published: Leave both faults in, as ``pymannkendall`` does.

    Source:
        Hamed and Rao 1998, doi:10.1016/S0022-1694(97)00125-X.

    Example:
        >>> import floodxai
        >>> trend = floodxai.mann_kendall([3, 1, 4, 1, 5, 9, 2, 6, 8, 7, 9, 12])
        >>> trend.slope > 0, trend.p < 0.05
        (True, True)
    """
    values, years = _known_years(values, years)
    if (count := len(values)) < MIN_VALUES:
        return NO_TEST
    slopes = _pair_slopes(values, years)
    slope, score = float(np.median(slopes)), np.sign(slopes).sum()
    if score == 0:
        return Trend(slope, 0.0, 1.0)
    ties = np.unique(values, return_counts=True)[1]
    variance = (count * (count - 1) * (2 * count + 5) - ties @ ((ties - 1) * (2 * ties + 5))) / 18
    if as_published:
        variance *= _variance_factor(_centred_ranks(values - (years - years[0] + 1) * slope))
    else:
        ranks, time = _centred_ranks(values), years - years.mean()
        variance *= max(_variance_factor(ranks - time * (time @ ranks) / (time @ time)), 1)
    if variance <= 0:
        return Trend(slope, np.nan, np.nan)
    z = float(score - np.sign(score)) / math.sqrt(variance)
    return Trend(slope, z, math.erfc(abs(z) / math.sqrt(2)))


def _known_years(values: ArrayLike, years: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    """The values that are known and their years, in the order of time."""
    values = np.ma.filled(np.ma.asarray(values, float), np.nan)
    years = np.arange(values.size) if years is None else np.asarray(years)
    if values.ndim != 1 or values.size > MAX_VALUES:
        raise InputError(f"values must be one series of at most {MAX_VALUES:,} numbers.")
    is_numeric = years.dtype.kind in "iuf" and np.isfinite(years).all()
    if not is_numeric or years.shape != values.shape or np.unique(years).size < years.size:
        raise InputError("years must hold a different number, such as 1998, for each value.")
    order = years.argsort()
    known = order[np.isfinite(values[order])]
    return values[known], years[known].astype(float)


def _pair_slopes(values: np.ndarray, years: np.ndarray) -> np.ndarray:
    spans = years[:, None] - years
    return (values[:, None] - values)[spans > 0] / spans[spans > 0]


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right") - len(values)) / 2


def _variance_factor(ranks: np.ndarray) -> float:
    count = len(ranks)
    if np.abs(ranks).max() < 1e-9:
        return 1
    correlations = np.correlate(ranks, ranks, "full")[count:] / (ranks @ ranks)
    correlations[np.abs(correlations) <= _SIGNIFICANT_Z / math.sqrt(count)] = 0
    pairs = count - np.arange(1, count)
    weighted = (pairs * (pairs - 1) * (pairs - 2)) @ correlations
    return 1 + 2 * weighted / (count * (count - 1) * (count - 2))
