"""False alarms and power of the pooled trend test, with staggered records and shared floods."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import norm

from benchmarks import validate_mechanisms
from benchmarks.support import shared
from floodxai.mechanisms import trends
from floodxai.mechanisms.regimes import MECHANISMS
from floodxai.series.trend import ALPHA, mann_kendall, regional_kendall

NULL_REGIONS, OTHER_REGIONS = 2000, 400
# Fewer than the tool draws: the test's level is the same, and its power a little lower.
PERMUTATIONS = 399
Maker = Callable[[np.random.Generator], np.ndarray]


def _rates(make: Maker, regions: int) -> dict[str, Any]:
    """The share of regions, each (site, year), in which each test finds a trend."""
    import pymannkendall

    random, rows = np.random.default_rng(1859), []
    for seed in range(regions):
        values = make(random)
        plain, adjusted = (trends.yearly_mean(values, adjusted=flag) for flag in (False, True))
        p = {
            "regional_kendall": regional_kendall(values, seed=seed, permutations=PERMUTATIONS).p,
            "mean departure": mann_kendall(adjusted).p,
            "paper": mann_kendall(plain, as_published=True).p,
        }
        if seed < OTHER_REGIONS:
            compared = values[np.isfinite(values).sum(axis=1) > 1]
            p["pymannkendall regional"] = pymannkendall.regional_test(compared.T).p
        rows.append({name: float(value <= ALPHA) for name, value in p.items()})
    return {"regions": regions, **pd.DataFrame(rows).mean()}


def _staggered(values: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each record cut to five years or more, anywhere in the period."""
    sites, years = values.shape
    length = random.integers(5, years + 1, (sites, 1))
    age = np.arange(years) - random.integers(0, years - length + 1)
    return np.where((age >= 0) & (age < length), values, np.nan)


def _simulated(
    random: np.random.Generator,
    sites: int = 20,
    years: int = 60,
    correlation: float = 0.5,
    persistence: float = 0,
    points_a_decade: float = 0,
    stagger: bool = True,
) -> np.ndarray:
    """Whether each flood has the mechanism, whose share is 30 to 70% in mid-record."""
    shocks = random.normal(size=(sites + 1, years + 20))
    common, *own = lfilter([np.sqrt(1 - persistence**2)], [1, -persistence], shocks)[:, 20:]
    weather = np.sqrt(correlation) * common + np.sqrt(1 - correlation) * np.array(own)
    drift = points_a_decade / trends.POINTS_PER_DECADE * (np.arange(years) - years / 2)
    floods = (norm.cdf(weather) < random.uniform(0.3, 0.7, (sites, 1)) + drift).astype(float)
    return _staggered(floods, random) if stagger else floods


def _late_alpine_gauge(random: np.random.Generator) -> np.ndarray:
    floods = (random.random((2, 69)) < [[0.02], [0.95]]).astype(float)
    floods[1, : random.integers(15, 45)] = np.nan
    return floods


def simulated_regions(folder: Path) -> list[dict[str, Any]]:
    """Simulated: 20 staggered catchments in 60 years, correlated by 0.5, unless a row says else."""
    nulls: dict[str, Maker] = {
        "no trend": _simulated,
        "no trend, correlation 0.9": partial(_simulated, correlation=0.9),
        "no trend, 5 catchments in 25 years": partial(_simulated, sites=5, years=25),
        "no trend, an alpine gauge opens late": _late_alpine_gauge,
        "no trend, years correlated by 0.3": partial(_simulated, persistence=0.3),
    }
    planted = {
        f"{points} points a decade{', whole records' * (not stagger)}": partial(
            _simulated, points_a_decade=points, stagger=stagger
        )
        for points, stagger in ((3, True), (6, True), (9, True), (6, False))
    }
    return [
        *({"case": name, **_rates(make, NULL_REGIONS)} for name, make in nulls.items()),
        *({"case": name, **_rates(make, OTHER_REGIONS)} for name, make in planted.items()),
    ]


def _neighbours(
    values: np.ndarray, places: np.ndarray, random: np.random.Generator, slope: float = 0
) -> np.ndarray:
    """Twenty real neighbours with whole years shuffled, which leaves their shared floods."""
    nearest = np.linalg.norm(places - random.choice(places), axis=1).argsort()[:20]
    mixed = random.permutation(values[nearest], axis=1)
    return _staggered(mixed + slope * np.arange(mixed.shape[1]), random)


def uk_regions(folder: Path) -> list[dict[str, Any]]:
    """Annual maxima of UK gauges in the water years 1971 to 2020."""
    peaks = pd.read_csv(shared("uk_peaks") / "annual_maxima.csv.gz", parse_dates=["date"])
    peaks["year"] = (peaks["date"] + pd.DateOffset(months=3)).dt.year
    peaks = peaks[peaks["year"].between(1971, 2020)].rename(columns={"peak": "observed_peak"})
    peaks = peaks[peaks.groupby("site")["year"].transform("nunique") >= 45]
    grids = trends.yearly_grids(peaks.assign(mechanism=""))
    sites = pd.read_csv(shared("uk_peaks") / "descriptors.csv", index_col="site")
    cases = [(trends.SIZE, 0.0), (trends.DATE, 0.0), (trends.SIZE, 0.005), (trends.SIZE, 0.01)]
    rows = []
    for name, slope in cases:
        grid = grids[name].dropna(how="all")
        places = sites.loc[grid.index, ["CEast", "CNorth"]].to_numpy()
        make = partial(_neighbours, grid.to_numpy(), places, slope=slope)
        case = {"series": name, "gauges": len(grid), "a decade": trends.per_decade(name, slope)}
        rows.append(case | _rates(make, OTHER_REGIONS if slope else NULL_REGIONS))
    return rows


def mopex_regions(folder: Path) -> list[dict[str, Any]]:
    """The mechanisms of the MOPEX floods with their years shuffled: pooled, and each catchment."""
    events = validate_mechanisms.mopex_floods(folder)
    grids = trends.yearly_grids(events)
    places = events.groupby("site")[["longitude", "latitude"]].first().to_numpy()
    rows = [
        {"test": f"pooled {name}"}
        | _rates(partial(_neighbours, grids[name].to_numpy(), places), NULL_REGIONS)
        for name in MECHANISMS
    ]
    own = {
        preset: trends.false_alarms(grids, trends.TrendSettings(paper=preset == "paper"), 10_000, 0)
        for preset in ("default", "paper")
    }
    return [*rows, {"test": "each catchment", **{k: v["catchment"] for k, v in own.items()}}]


CASES = [simulated_regions, uk_regions, mopex_regions]
