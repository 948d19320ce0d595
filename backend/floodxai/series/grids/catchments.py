"""Daily weather of catchments, from grids."""

from collections.abc import Iterable, Mapping
from datetime import tzinfo

import geopandas
import numpy as np
import pandas as pd
from scipy import sparse

from floodxai.io.cell_shares import cell_shares
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.words import some_of
from floodxai.series.grids.periods import Periods, Sample, join
from floodxai.series.grids.source import GridSource, report_false_values
from floodxai.series.readings import with_mean_temperature
from floodxai.series.screening import report_gaps, screen
from floodxai.series.time import DAY, Clock
from floodxai.series.variables import EXTREMES, READINGS, VARIABLES


def area_means(
    source: GridSource, shares: sparse.csr_array, min_cover: float
) -> tuple[np.ndarray, np.ndarray]:
    """(step, polygon) means of the cells that have values, and each polygon's largest cover.

    A step at which such cells cover less than ``min_cover`` of the polygon is a gap.
    """
    used, best_cover = np.unique(shares.indices), np.zeros(shares.shape[0])
    if not used.size:
        return np.full((len(source.timing.stamps), shares.shape[0]), np.nan), best_cover
    weights, means = shares[:, used], []
    for part in source.read_cells(used):
        values = part.T
        known = np.isfinite(values)
        cover = weights @ (known[:, :1] if (known == known[:, :1]).all() else known)
        enough = np.where(cover >= max(min_cover - 1e-6, 1e-9), cover, np.nan)
        means.append((weights @ np.where(known, values, 0) / enough).T)
        best_cover = np.maximum(best_cover, cover.max(axis=1))
    return np.concatenate(means), best_cover.clip(0, 1)


def by_day(periods: Periods, quantity: str, zone: tzinfo | None = None) -> pd.DataFrame:
    """(day, place). A day needs all its steps, and a step across midnight is shared by two."""
    if periods.step == DAY:
        return pd.DataFrame(periods.values, periods.starts)
    starts, length = periods.starts, periods.step.to_timedelta64()
    dates = pd.date_range(starts[0] - 2 * DAY, starts[-1] + 3 * DAY, normalize=True, unit="us")
    midnights = Clock(zone).begin(dates).tz_convert(None).to_numpy()
    day = np.searchsorted(midnights, starts, side="right") - 1
    before_midnight = np.minimum((midnights[day + 1] - starts) / length, 1)
    steps = np.arange(len(starts))
    shares = sparse.csr_array(
        (
            np.append(before_midnight, 1 - before_midnight),
            (np.append(day, day + 1), np.tile(steps, 2)),
        ),
        (len(dates) - 1, len(starts)),
    )
    known = np.isfinite(periods.values)
    covered = shares @ known
    is_whole = covered > 0.9999 * (np.diff(midnights) / length)[:, None]
    if quantity.startswith(("maximum", "minimum")):
        extremes = pd.DataFrame(periods.values).groupby(day).agg(quantity[:3])
        values = extremes.reindex(range(len(dates) - 1)).to_numpy()
    else:
        values = shares @ np.where(known, periods.values, 0)
        values = values if READINGS[quantity].is_amount else values / np.maximum(covered, 1e-9)
    return pd.DataFrame(np.where(is_whole, values, np.nan), dates[:-1])[shares.sum(axis=1) > 0]


def catchment_series(
    sources: Iterable[GridSource],
    polygons: geopandas.GeoSeries,
    *,
    min_cover: float,
    zone: tzinfo | None = None,
) -> tuple[pd.DataFrame, pd.Series]:
    """The series of ``polygons``, which are indexed by site, and the share of each with values."""
    shares: dict[object, sparse.csr_array] = {}
    samples: dict[str, list[Sample]] = {}
    covers: dict[str, np.ndarray] = {}
    false_values = 0
    for source in sources:
        cells, quantity = source.timing.cells, source.timing.quantity
        if cells not in shares:
            shares[cells] = cell_shares(polygons, cells)
        means, covered = area_means(source, shares[cells], min_cover)
        samples.setdefault(quantity, []).append(Sample(source.timing, means))
        covers[quantity] = np.maximum(covers.get(quantity, 0), covered)
        false_values += source.false_values
    report_false_values(false_values)
    _require_weather(set(samples))
    cover = pd.Series(np.min(list(covers.values()), axis=0), polygons.index)
    _check_cover(cover, min_cover)
    daily = {quantity: _daily(quantity, parts, zone) for quantity, parts in samples.items()}
    series = with_mean_temperature(_long_table(daily, polygons.index))
    series, gaps = screen(series, "the grids", fill_values=())
    report_gaps(gaps)
    return series[["site", "date", *(name for name in VARIABLES if name in series)]], cover


def _require_weather(quantities: set[str]) -> None:
    if not quantities:
        raise InputError(
            "The grids have no precipitation, temperature or radiation under a usual name. Give "
            "the name in precipitation_variable, temperature_variable or radiation_variable."
        )
    if quantities < set(EXTREMES):
        raise InputError(
            f"The grids have only the {quantities.pop().replace('_', ' ')}. Temperature needs the "
            "daily mean, or both the maximum and the minimum."
        )


def _daily(quantity: str, samples: list[Sample], zone: tzinfo | None) -> pd.DataFrame:
    periods = join(samples)
    if zone and periods.step == DAY:
        feedback.warn(f"The {quantity} is daily, so it keeps its own days in any time zone.")
    return by_day(periods, quantity, zone)


def _check_cover(cover: pd.Series, min_cover: float) -> None:
    short = cover.index[(cover < min_cover - 1e-6) | (cover == 0)]
    if len(short) == len(cover):
        raise InputError(
            f"The grids have values over at most {cover.max():.0%} of any catchment, and "
            f"{min_cover:.0%} is needed. Check the catchments' coordinate reference system."
        )
    if len(short):
        feedback.warn(
            f"The grids cover less than {min_cover:.0%} of these catchments, whose weather is "
            f"left empty: {some_of(short)}."
        )


def _long_table(daily: Mapping[str, pd.DataFrame], sites: pd.Index) -> pd.DataFrame:
    """From the first day with a value to the last."""
    filled = {name: table.index[table.notna().any(axis=1)] for name, table in daily.items()}
    if empty := [name for name, dates in filled.items() if dates.empty]:
        message = f"No day has all its steps of {' or '.join(empty)}."
        if len(empty) == len(daily):
            raise InputError(f"{message} Give grids of every hour, up to 00:00 of the next day.")
        feedback.warn(message)
    known = np.concatenate(list(filled.values()))
    days = pd.DatetimeIndex(np.unique(np.concatenate([table.index for table in daily.values()])))
    days = days[(days >= known.min()) & (days <= known.max())]
    values = {n: daily[n].reindex(days).to_numpy().T.ravel() for n in READINGS if n in daily}
    return pd.DataFrame(
        {"site": sites.repeat(len(days)), "date": np.tile(days, len(sites)), **values}
    )
