"""How the mechanisms' shares change over the years, in each catchment and pooled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from floodxai.mechanisms.regimes import MECHANISMS
from floodxai.mechanisms.trend_tests import ALPHA, NO_TEST, Trend, hamed_rao, moving_share

POINTS_PER_DECADE = 1000
NO_CHANGE = "none"
SHUFFLED_CATCHMENTS, SHUFFLED_POOLS = 600, 200


@dataclass(frozen=True)
class Rules:
    """``paper`` tests the overlapping windows, and pools without regard to who has a record."""

    window_years: int = 20
    min_floods: int = 10
    paper: bool = False


def flood_grid(events: pd.DataFrame) -> pd.DataFrame:
    """The number of each flood's mechanism, as site by year; NaN for a year without a flood."""
    codes = events.assign(code=events["mechanism"].map(MECHANISMS.index).astype(float))
    years = range(events["year"].min(), events["year"].max() + 1)
    return codes.pivot(index="site", columns="year", values="code").reindex(columns=years)


def catchment_trend(codes: np.ndarray, mechanism: int, rules: Rules) -> Trend:
    """The slope of the moving windows' shares. By default the years themselves are tested.

    Neighbouring windows share all but one flood, which no variance correction makes up for.
    """
    recorded = np.flatnonzero(np.isfinite(codes))
    codes = codes[recorded[0] : recorded[-1] + 1]
    years, known, hits = np.arange(len(codes)), np.isfinite(codes), codes == mechanism
    of_windows = hamed_rao(years, moving_share(hits, known, rules.window_years, rules.min_floods))
    if rules.paper or of_windows is NO_TEST:
        return of_windows
    of_years = hamed_rao(years, np.where(known, hits, np.nan), guarded=True)
    return of_years._replace(slope=of_windows.slope)


def catchment_trends(grid: pd.DataFrame, rules: Rules) -> pd.DataFrame:
    """Slopes in points per decade, p values, and the clearest significant ``change``."""
    rows = []
    for codes in grid.to_numpy():
        found = [catchment_trend(codes, index, rules) for index in range(len(MECHANISMS))]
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
    # Of two mirror images, name snowmelt, or else recent precipitation.
    best = min(significant, key=lambda index: (round(found[index].p, 9), (index + 1) % 3))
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


def pooled_shares(codes: np.ndarray, mechanism: int, rules: Rules) -> np.ndarray:
    return yearly_mean(np.where(np.isnan(codes), np.nan, codes == mechanism), not rules.paper)


def yearly_trend(values: np.ndarray, rules: Rules) -> Trend:
    return hamed_rao(np.arange(len(values)), values, guarded=not rules.paper)


def false_alarms(
    grid: pd.DataFrame,
    rules: Rules,
    seed: int,
    catchments: int = SHUFFLED_CATCHMENTS,
    pools: int = SHUFFLED_POOLS,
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
        own.append(catchment_trend(row, generator.choice(np.unique(row[known])), rules).p)
    shares = [pooled_shares(codes, index, rules) for index in range(len(MECHANISMS))]
    varying = [share for share in shares if np.nanmin(share) < np.nanmax(share)]
    for index in generator.integers(len(varying), size=pools) if varying else ():
        pooled.append(yearly_trend(generator.permutation(varying[index]), rules).p)
    tests = {"catchment": pd.Series(own, dtype=float), "pooled": pd.Series(pooled, dtype=float)}
    return {name: (p.dropna() < ALPHA).mean() for name, p in tests.items()}
