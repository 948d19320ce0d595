"""Trend tests, and how the mechanisms' shares change, in each catchment and pooled."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from floodxai.mechanisms.regimes import ANTECEDENT, MECHANISMS, RECENT, SNOWMELT
from floodxai.runtime.errors import InputError

ALPHA = 0.05
# Every pair of values is held in memory.
MIN_VALUES, MAX_VALUES = 10, 5000
POINTS_PER_DECADE = 1000
NO_CHANGE = "none"
EVERYWHERE = "All catchments"
DRIVERS = {
    "max_7day_precipitation": ("Wettest 7 days", "mm"),
    "spring_temperature": ("Spring temperature", "°C"),
    "prior_30day_precipitation": ("Prior 30 days' rain", "mm"),
}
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


def moving_share(counts: np.ndarray, totals: np.ndarray, window: int, least: int) -> np.ndarray:
    """``counts`` over ``totals`` in each whole window, placed at its middle year; else NaN.

    A window needs ``least`` years with a total above zero.
    """
    shares = np.full(len(counts), np.nan)
    if len(counts) >= window:
        part, whole, years = (
            np.convolve(v, np.ones(window), "valid") for v in (counts, totals, totals > 0)
        )
        middle = shares[window // 2 : window // 2 + len(whole)]
        np.divide(part, whole, out=middle, where=years >= least)
    return shares


@dataclass(frozen=True)
class TrendSettings:
    """``paper`` tests the overlapping windows, and pools without regard to who has a record."""

    window_years: int = 20
    min_floods: int = 10
    paper: bool = False


def flood_grid(events: pd.DataFrame) -> pd.DataFrame:
    """The number of each flood's mechanism, as site by year; NaN for a year without a flood."""
    codes = events.assign(code=events["mechanism"].map(MECHANISMS.index).astype(float))
    years = range(events["year"].min(), events["year"].max() + 1)
    return codes.pivot(index="site", columns="year", values="code").reindex(columns=years)


def catchment_trend(codes: np.ndarray, mechanism: int, settings: TrendSettings) -> Trend:
    """The slope of the moving windows' shares. By default the years themselves are tested.

    Neighbouring windows share all but one flood, which no variance correction makes up for.
    """
    recorded = np.flatnonzero(np.isfinite(codes))
    codes = codes[recorded[0] : recorded[-1] + 1]
    known, hits = np.isfinite(codes), codes == mechanism
    shares = moving_share(hits, known, settings.window_years, settings.min_floods)
    of_windows = mann_kendall(shares, as_published=True)
    if settings.paper or of_windows is NO_TEST:
        return of_windows
    return mann_kendall(np.where(known, hits, np.nan))._replace(slope=of_windows.slope)


def catchment_trends(grid: pd.DataFrame, settings: TrendSettings) -> pd.DataFrame:
    """Slopes in points per decade, p values, and the clearest significant ``change``."""
    rows = []
    for codes in grid.to_numpy():
        found = [catchment_trend(codes, index, settings) for index in range(len(MECHANISMS))]
        row: dict[str, object] = {"change": _change(found, np.unique(codes[np.isfinite(codes)]))}
        for name, trend in zip(MECHANISMS, found, strict=True):
            row |= {f"slope_{name}": POINTS_PER_DECADE * trend.slope, f"p_{name}": trend.p}
        rows.append(row)
    return pd.DataFrame(rows, grid.index).astype({"change": "str"})


def _change(found: list[Trend], present: np.ndarray) -> str | None:
    if found[0] is NO_TEST:
        return None
    # With two mechanisms, one's rise is the other's fall: one test. With three, Bonferroni's rule.
    level = ALPHA / 3 if len(present) == 3 else ALPHA
    significant = [index for index, trend in enumerate(found) if trend.p < level]
    if not significant:
        return NO_CHANGE
    # Two mirror images have the same p.
    preferred = [MECHANISMS.index(name) for name in (SNOWMELT, RECENT, ANTECEDENT)]
    best = min(significant, key=lambda index: (round(found[index].p, 9), preferred.index(index)))
    return f"{'more' if found[best].z > 0 else 'less'}_{MECHANISMS[best]}"


def yearly_mean(values: np.ndarray, adjusted: bool) -> np.ndarray:
    """The mean over sites of (site, year), for years with a quarter of the best-covered's sites.

    If ``adjusted``, each site counts by its departure from its own mean. Gauges that open or close
    then make no trend: three new alpine gauges are not a rise in snowmelt.
    """
    known = np.isfinite(values)
    filled, sites = np.where(known, values, 0), known.sum(axis=0)
    total = filled.sum(axis=0)
    if adjusted and known.any():
        own_mean = filled.sum(axis=1) / np.maximum(known.sum(axis=1), 1)
        total = total - own_mean @ known + sites * filled.sum() / known.sum()
    # Rounding keeps equal shares tied.
    means = (total / np.maximum(sites, 1)).round(12)
    return np.where(sites >= max(sites.max() / 4, 1), means, np.nan)


def pooled_shares(codes: np.ndarray, mechanism: int, settings: TrendSettings) -> np.ndarray:
    return yearly_mean(np.where(np.isnan(codes), np.nan, codes == mechanism), not settings.paper)


@dataclass(frozen=True)
class Region:
    """``yearly`` and ``smoothed`` have a column for each mechanism's share and each driver."""

    name: str
    sites: int
    floods: pd.Series
    yearly: pd.DataFrame
    smoothed: pd.DataFrame
    trends: Mapping[str, Trend]

    def table(self) -> pd.DataFrame:
        names = {name: f"share_{name}" for name in MECHANISMS}
        yearly, smoothed = self.yearly.rename(columns=names), self.smoothed.rename(columns=names)
        parts = [self.floods.rename("floods"), yearly, smoothed.add_prefix("smoothed_")]
        table = pd.concat(parts, axis=1).reset_index()
        table.insert(0, "region", self.name)
        return table


def pool(name: str, events: pd.DataFrame, settings: TrendSettings) -> Region:
    grid = flood_grid(events)
    series = {
        mechanism: pooled_shares(grid.to_numpy(), index, settings)
        for index, mechanism in enumerate(MECHANISMS)
    }
    for driver in events.columns.intersection(list(DRIVERS)):
        values = events.pivot(index="site", columns="year", values=driver).reindex_like(grid)
        series[driver] = yearly_mean(values.to_numpy(), adjusted=not settings.paper)
    floods = grid.count()

    def smooth(values: np.ndarray) -> np.ndarray:
        weights = floods.to_numpy() * np.isfinite(values)
        sums = weights * np.nan_to_num(values)
        return moving_share(sums, weights, settings.window_years, settings.min_floods)

    smoothed = {key: smooth(values) for key, values in series.items()}
    found = {key: mann_kendall(own, as_published=settings.paper) for key, own in series.items()}
    for key, trend in found.items():
        # With few catchments most years tie, and the median slope is 0 whatever the trend.
        if trend.slope == 0 and not settings.paper:
            found[key] = trend._replace(slope=mann_kendall(smoothed[key]).slope)
    yearly, moving = (pd.DataFrame(table, grid.columns) for table in (series, smoothed))
    return Region(name, len(grid), floods, yearly, moving, found)


def false_alarms(
    grid: pd.DataFrame, settings: TrendSettings, seed: int, catchments: int = 600, pools: int = 200
) -> dict[str, float]:
    """How often the tests find a trend once the years are shuffled, so that there is none.

    Only mechanisms that occur in some floods but not all are counted. The pooled test shuffles
    whole years, which keeps the catchments' floods as correlated as they are.
    """
    generator, codes = np.random.default_rng(seed), grid.to_numpy()
    mixed = [row for row in codes if np.nanmin(row) < np.nanmax(row)]
    own, pooled = [], []
    for index in generator.integers(len(mixed), size=catchments) if mixed else ():
        row, known = mixed[index].copy(), np.isfinite(mixed[index])
        row[known] = generator.permutation(row[known])
        own.append(catchment_trend(row, generator.choice(np.unique(row[known])), settings).p)
    shares = [pooled_shares(codes, index, settings) for index in range(len(MECHANISMS))]
    varying = [share for share in shares if np.nanmin(share) < np.nanmax(share)]
    for index in generator.integers(len(varying), size=pools) if varying else ():
        shuffled = generator.permutation(varying[index])
        pooled.append(mann_kendall(shuffled, as_published=settings.paper).p)
    tests = {"catchment": pd.Series(own, dtype=float), "pooled": pd.Series(pooled, dtype=float)}
    return {name: (p.dropna() < ALPHA).mean() for name, p in tests.items()}
