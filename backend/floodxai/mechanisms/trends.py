"""How floods change in mechanism, size and date: in each catchment, and pooled over regions."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from floodxai.mechanisms.catchment import YEAR_DAYS
from floodxai.mechanisms.regimes import (
    ANTECEDENT,
    MECHANISMS,
    RECENT,
    SNOWMELT,
    days_later,
    seasons,
)
from floodxai.series.trend import ALPHA, NO_TEST, Trend, mann_kendall, regional_kendall

POINTS_PER_DECADE = 1000
NO_CHANGE = "none"
EVERYWHERE = "All catchments"
SIZE, DATE = "flood_size", "flood_date"
DRIVERS = {
    "max_7day_precipitation": ("Wettest 7 days", "mm"),
    "spring_temperature": ("Spring temperature", "°C"),
    "prior_30day_precipitation": ("Prior 30 days' rain", "mm"),
}
# Dates spread evenly give floods times squared concentration above this in 5% of cases (Rayleigh).
_CLEAR_SEASON = -np.log(ALPHA)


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
    seed: int = 0


def per_decade(name: str, slope: float) -> float:
    """A yearly slope as users read it: points of a share, per cent of a size, or its own unit."""
    if name == SIZE:
        return 100 * np.expm1(10 * slope)
    return slope * (POINTS_PER_DECADE if name in MECHANISMS else 10)


def yearly_grids(events: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each series that can be tested, as site by year; NaN for a year without a flood.

    A year counts once, however many floods it has. It gives each mechanism's share of them, and
    the size and date of the largest.
    """
    flags = {name: (events["mechanism"] == name).astype(float) for name in MECHANISMS}
    columns = [*MECHANISMS, *(name for name in DRIVERS if name in events)]
    by_year = events.assign(**flags).groupby(["site", "year"])[columns].mean()
    by_year = by_year.join(_sizes_and_dates(events)).dropna(axis=1, how="all").astype(float)
    years = pd.RangeIndex(events["year"].min(), events["year"].max() + 1, name="year")
    return {str(name): own.unstack().reindex(columns=years) for name, own in by_year.items()}


def _sizes_and_dates(events: pd.DataFrame) -> pd.DataFrame:
    """The logarithm of each year's largest peak, and its days after the site's mean flood date.

    A site without a clear season has no mean date to depart from.
    """
    events = events.reindex(columns=["site", "year", "date", "observed_peak"])
    peaks = events["observed_peak"].astype(float)
    ranked = events.assign(peak=peaks.where(peaks > 0)).sort_values("peak", ascending=False)
    is_one_of_several = ranked.duplicated(["site", "year"], keep=False)
    largest = ranked[ranked["peak"].notna() | ~is_one_of_several].drop_duplicates(["site", "year"])
    season = seasons(largest)
    is_clear = largest.groupby("site").size() * season["concentration"] ** 2 > _CLEAR_SEASON
    usual = largest.join(season.where(is_clear), on="site")["mean_flood_day"]
    found = {
        SIZE: np.log(largest["peak"]),
        DATE: days_later(usual, largest["date"].dt.day_of_year).round(6),
    }
    return largest.assign(**found).set_index(["site", "year"])[list(found)]


def significance_level(shares: np.ndarray) -> float:
    """The level for each of three tests, of (mechanism, ...), that keeps all together at 5%.

    Where one mechanism's rise is another's fall there is but one test; otherwise Bonferroni's rule.
    """
    known = shares[:, np.isfinite(shares[0])]
    tests = (np.ptp(known, axis=1) > 0).sum()
    are_mirrored = tests == 2 and np.allclose(known.sum(axis=0), 1)
    return ALPHA if are_mirrored else ALPHA / max(tests, 1)


def catchment_trend(shares: np.ndarray, settings: TrendSettings) -> Trend:
    """The slope of the moving windows' shares. By default the years themselves are tested.

    Neighbouring windows share all but one year, which no variance correction makes up for.
    """
    recorded = np.flatnonzero(np.isfinite(shares))
    shares = shares[recorded[0] : recorded[-1] + 1]
    known = np.isfinite(shares)
    windows = moving_share(np.nan_to_num(shares), known, settings.window_years, settings.min_floods)
    # Rounding keeps equal shares tied.
    of_windows = mann_kendall(windows.round(12), as_published=True)
    if settings.paper or of_windows is NO_TEST:
        return of_windows
    return mann_kendall(shares)._replace(slope=of_windows.slope)


def catchment_trends(grids: Mapping[str, pd.DataFrame], settings: TrendSettings) -> pd.DataFrame:
    """Slopes per decade, p values, and the clearest significant ``change`` of mechanism."""
    rows, values = [], {name: grid.to_numpy() for name, grid in grids.items()}
    for site, shares in enumerate(np.stack([values[name] for name in MECHANISMS], axis=1)):
        found = {
            n: catchment_trend(own, settings) for n, own in zip(MECHANISMS, shares, strict=True)
        }
        row: dict[str, object] = {"change": _change(found, significance_level(shares))}
        for name in (SIZE, DATE):
            found[name] = mann_kendall(values[name][site]) if name in values else NO_TEST
        for name, trend in found.items():
            row |= {f"slope_{name}": per_decade(name, trend.slope), f"p_{name}": trend.p}
        rows.append(row)
    return pd.DataFrame(rows, grids[RECENT].index).astype({"change": "str"})


def _change(found: Mapping[str, Trend], level: float) -> str | None:
    if found[RECENT] is NO_TEST:
        return None
    # Two mirror images have the same p, and the first of them is named.
    significant = [name for name in (SNOWMELT, RECENT, ANTECEDENT) if found[name].p < level]
    if not significant:
        return NO_CHANGE
    best = min(significant, key=lambda name: round(found[name].p, 9))
    return f"{'more' if found[best].z > 0 else 'less'}_{best}"


def _departures(values: np.ndarray) -> np.ndarray:
    """Each of (site, year) less its site's mean."""
    count = np.maximum(np.isfinite(values).sum(axis=1, keepdims=True), 1)
    return values - np.nansum(values, axis=1, keepdims=True) / count


def yearly_mean(values: np.ndarray, adjusted: bool) -> np.ndarray:
    """The mean over sites of (site, year), for years with a quarter of the best-covered's sites.

    If ``adjusted``, each site counts by its departure from its own mean, so that three new alpine
    gauges do not look like a rise in snowmelt.
    """
    sites = np.isfinite(values).sum(axis=0)
    if adjusted and sites.any():
        values = _departures(values) + np.nanmean(values)
    # Rounding keeps equal shares tied.
    means = (np.nansum(values, axis=0) / np.maximum(sites, 1)).round(12)
    return np.where(sites >= max(sites.max() / 4, 1), means, np.nan)


def share_trend(shares: np.ndarray, settings: TrendSettings, **shuffling: int) -> Trend:
    """The pooled trend of one mechanism, from (site, year).

    Most pairs of years tie, which makes Sen's slope 0 whatever the trend. So the default slope is
    that of least squares, with a level of its own for each site.
    """
    if settings.paper:
        return mann_kendall(yearly_mean(shares, adjusted=False), as_published=True)
    if (trend := regional_kendall(shares, **shuffling)) is NO_TEST:
        return trend
    time = _departures(np.where(np.isfinite(shares), np.arange(shares.shape[1]), np.nan))
    slope = np.nansum(time * _departures(shares)) / np.nansum(time**2)
    return trend._replace(slope=round(float(slope), 12))


@dataclass(frozen=True)
class Region:
    """Catchments taken together.

    Attributes:
        yearly: A column for each mechanism's share and each driver; the size, in per cent above
            the catchments' usual; and the date, in days after it.
        smoothed: The same over moving windows.
        level: A mechanism's trend is significant below this p.
    """

    name: str
    sites: int
    floods: pd.Series
    yearly: pd.DataFrame
    smoothed: pd.DataFrame
    trends: Mapping[str, Trend]
    level: float

    def table(self) -> pd.DataFrame:
        names = {name: f"share_{name}" for name in MECHANISMS}
        yearly, smoothed = self.yearly.rename(columns=names), self.smoothed.rename(columns=names)
        parts = [self.floods.rename("floods"), yearly, smoothed.add_prefix("smoothed_")]
        table = pd.concat(parts, axis=1).reset_index()
        table.insert(0, "region", self.name)
        return table


def _year_shifts(events: pd.DataFrame) -> np.ndarray:
    """What to add to each site's years, from 0 up, so that neighbours' floods share a year.

    A June flood is of 2000 in a water year from January, but of 2001 in one from February.
    """
    dates = events["date"].dt
    into_year = dates.year + dates.day_of_year / YEAR_DAYS - events["year"]
    usual = into_year.groupby(events["site"]).mean().to_numpy()
    common = np.angle(np.exp(2j * np.pi * usual).sum()) / (2 * np.pi)
    shifts = np.round(usual - common).astype(int)
    return shifts - shifts.min()


def _shifted(values: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    sites, years = np.indices(values.shape)
    moved = np.full((len(values), values.shape[1] + shifts.max()), np.nan)
    moved[sites, years + shifts[:, None]] = values
    return moved


def pool(name: str, events: pd.DataFrame, settings: TrendSettings) -> Region:
    grids = yearly_grids(events)
    years, sites = grids[RECENT].columns, grids[RECENT].count().to_numpy()
    shifts = np.zeros(len(grids[RECENT]), int) if settings.paper else _year_shifts(events)
    yearly, smoothed, found = {}, {}, {}
    for key, grid in grids.items():
        values = _departures(grid.to_numpy()) if key == SIZE else grid.to_numpy()
        as_paper = settings.paper and key not in (SIZE, DATE)
        yearly[key] = means = yearly_mean(values, adjusted=not as_paper)
        weights = sites * np.isfinite(means)
        sums = weights * np.nan_to_num(means)
        smoothed[key] = moving_share(sums, weights, settings.window_years, settings.min_floods)
        if key in MECHANISMS:
            found[key] = share_trend(_shifted(values, shifts), settings, seed=settings.seed)
        elif as_paper:
            found[key] = mann_kendall(means, as_published=True)
        else:
            found[key] = regional_kendall(_shifted(values, shifts), seed=settings.seed)
    shares = np.stack([grids[key] for key in MECHANISMS])
    return Region(
        name,
        sites=len(grids[RECENT]),
        floods=events.groupby("year").size().reindex(years, fill_value=0),
        yearly=_as_shown(pd.DataFrame(yearly, years)),
        smoothed=_as_shown(pd.DataFrame(smoothed, years)),
        trends=found,
        level=ALPHA if settings.paper else significance_level(shares),
    )


def _as_shown(series: pd.DataFrame) -> pd.DataFrame:
    """Shares from 0 to 1, which adjusting them can overstep, and the size in per cent."""
    series = series.assign(**{name: series[name].clip(0, 1) for name in MECHANISMS})
    return series.assign(**{SIZE: 100 * np.expm1(series[SIZE])}) if SIZE in series else series


def false_alarms(
    grids: Mapping[str, pd.DataFrame],
    settings: TrendSettings,
    catchments: int = 600,
    pools: int = 200,
    most_pooled_sites: int = 60,
) -> dict[str, float]:
    """How often the tests find a trend once the years are shuffled, so that there is none.

    Only mechanisms whose share varies are counted. A pool's records stay staggered, and its floods
    shared.
    """
    generator = np.random.default_rng(settings.seed)
    shares = [grids[name].to_numpy() for name in MECHANISMS]
    varies = [np.nanmin(own, axis=1) < np.nanmax(own, axis=1) for own in shares]
    varying = [own[rows] for own, rows in zip(shares, varies, strict=True) if rows.any()]
    tests: dict[str, list[float]] = {"catchment": [], "pooled": []}
    if varying:
        for row in generator.choice(np.concatenate(varying), catchments):
            row[np.isfinite(row)] = generator.permutation(row[np.isfinite(row)])
            tests["catchment"].append(catchment_trend(row, settings).p)
        for seed in range(pools):
            some = generator.permutation(varying[seed % len(varying)])[:most_pooled_sites]
            trend = share_trend(shuffled(some, generator), settings, seed=seed, permutations=199)
            tests["pooled"].append(trend.p)
    return {name: (pd.Series(p, dtype=float).dropna() <= ALPHA).mean() for name, p in tests.items()}


def shuffled(values: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """The well-covered years of (site, year) in a random order, with each site's gaps in place.

    A shared flood moves to one year for all sites. Where it lands in a site's gap, it goes to one
    of the years that the site has left over.
    """
    values = values[:, np.isfinite(yearly_mean(values, adjusted=False))]
    mixed = generator.permutation(values, axis=1)
    has_record, is_filled = np.isfinite(values), np.isfinite(mixed)
    site, year = np.nonzero(is_filled & ~has_record)
    homeless = mixed[site, year][np.lexsort([generator.random(len(site)), site])]
    mixed[has_record & ~is_filled] = homeless
    return np.where(has_record, mixed, np.nan)
