"""Kendall's tests for a trend, in one series or in a region's, and Sen's slope."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from floodxai.runtime.errors import InputError

ALPHA = 0.05
# Every pair of values is held in memory.
MIN_VALUES, MAX_VALUES = 10, 5000
MAX_REGIONAL_YEARS = 500
PERMUTATIONS = 4999
# A typical record is cut into about so many runs of years, which are shuffled whole.
_RUNS, _LONGEST_RUN_YEARS = 15, 4
_SIGNIFICANT_Z = 1.959963984540054


class Trend(NamedTuple):
    """What ``mann_kendall`` and ``regional_kendall`` give. Each is NaN where there is no test.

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


def regional_kendall(
    values: ArrayLike,
    years: ArrayLike | None = None,
    *,
    seed: int = 0,
    permutations: int = PERMUTATIONS,
) -> Trend:
    """Whether many sites share a trend: the sum of their Kendall scores, and Sen's slope.

    A value is compared only with others of its own site, so a gauge that opens or closes makes no
    trend. p comes from shuffling the years, alike for all sites, so a storm that floods twenty
    neighbours counts once. Runs of up to four years stay together, since wet years follow wet
    years. Each score is divided by its own standard error, without which staggered records would
    cost the test much of its power.

    Args:
        values: A row for each site and a column for each year, at most 500. NaN is a missing
            year. There is no test unless 10 years have a value to compare.
        years: The year of each column, in any order. By default the columns are a year apart.
        seed: The same seed gives the same p.
        permutations: How many shuffles. p is at least 1 / (permutations + 1).

    Returns:
        The slope is the median over the pairs of all sites, so give them one unit, or logarithms.

    Source:
        The score is that of ``pymannkendall.regional_test``, which credits Helsel and Frans 2006.

    Example:
        >>> import floodxai, numpy as np
        >>> low, high = np.full((2, 40), [[1.0], [9.0]])
        >>> high[:20] = np.nan
        >>> floodxai.regional_kendall([low, high]).p
        1.0
        >>> floodxai.regional_kendall([low + np.arange(40), high + np.arange(40)]).p < 0.001
        True
    """
    values, years = _comparable_years(values, years)
    if len(years) < MIN_VALUES:
        return NO_TEST
    # rises[a, b]: the sites that are higher in year b than in year a, less those that are lower.
    rises, slopes = np.zeros((len(years), len(years)), np.float32), []
    for first, year in enumerate(years[:-1]):
        change = values[:, first + 1 :] - values[:, [first]]
        rises[first, first + 1 :] = (change > 0).sum(axis=0) - (change < 0).sum(axis=0)
        slopes.append((change / (years[first + 1 :] - year))[np.isfinite(change)])
    lengths = np.isfinite(values).sum(axis=1)
    run_years = np.clip(round(np.average(lengths, weights=lengths) / _RUNS), 1, _LONGEST_RUN_YEARS)
    z = _shuffled_scores(rises - rises.T, run_years, permutations, seed)
    p = (np.abs(z) >= abs(z[0]) - 1e-9).mean()
    return Trend(float(np.median(np.concatenate(slopes))), float(z[0]), float(p))


def _comparable_years(values: ArrayLike, years: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    """The sites with two values or more, and the years that they cover, in the order of time."""
    values = np.ma.filled(np.ma.asarray(values, float), np.nan)
    if values.ndim != 2 or values.shape[1] > MAX_REGIONAL_YEARS:
        raise InputError(
            f"values must have a row for each site and a column for each year, at most "
            f"{MAX_REGIONAL_YEARS}."
        )
    values = np.where(np.isfinite(values), values, np.nan)[np.isfinite(values).sum(axis=1) > 1]
    covered = np.where(np.isfinite(values).any(axis=0), np.arange(values.shape[1]), np.nan)
    columns, years = _known_years(covered, years)
    return values[:, columns.astype(int)], years


def _shuffled_scores(rises: np.ndarray, run_years: int, permutations: int, seed: int) -> np.ndarray:
    """Kendall's score over its standard error: as observed, and then for each shuffle."""
    run, place_in_run = np.divmod(np.arange(len(rises)), run_years)
    orders = np.tile(np.arange(run[-1] + 1), (permutations + 1, 1))
    orders[1:] = np.random.default_rng(seed).permuted(orders[1:], axis=1)
    times = (orders[:, run] * run_years + place_in_run).T.astype(np.float32)
    # What each run adds to the score. Without a trend these parts are close to independent.
    parts = np.zeros(orders.T.shape)
    for year, time in enumerate(times):
        parts[run[year]] += rises[year] @ np.sign(times - time)
    return parts.sum(axis=0) / np.sqrt(np.maximum(np.square(parts).sum(axis=0), 1))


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
