"""How the mechanisms' shares change, in each catchment and pooled."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from floodxai.mechanisms.regimes import ANTECEDENT, MECHANISMS, RECENT, SNOWMELT
from floodxai.series.trend import ALPHA, NO_TEST, Trend, mann_kendall

POINTS_PER_DECADE = 1000
NO_CHANGE = "none"
EVERYWHERE = "All catchments"
DRIVERS = {
    "max_7day_precipitation": ("Wettest 7 days", "mm"),
    "spring_temperature": ("Spring temperature", "°C"),
    "prior_30day_precipitation": ("Prior 30 days' rain", "mm"),
}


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
