"""Time steps: daily values from finer ones, and a row for every day."""

import numpy as np
import pandas as pd

from floodxai.runtime.errors import InputError
from floodxai.series.variables import VARIABLES

DAY = pd.Timedelta(days=1)
MAX_RECORD_YEARS = 1000
# The share of its hours that a day needs to give a mean. A total needs them all.
_MEAN_COVERAGE = 0.5


def time_step(dates: pd.Series) -> pd.Timedelta:
    """The usual spacing of one site's sorted times; a day if there is only one."""
    return pd.Timedelta(dates.diff().median()) if len(dates) > 1 else DAY


def to_daily(series: pd.DataFrame) -> pd.DataFrame:
    """One row per site and calendar day, from rows sorted by site and time."""
    times = series["date"].to_numpy("datetime64[us]")
    if series["date"].dtype == times.dtype and (times == times.astype("datetime64[D]")).all():
        return series
    dates = series["date"].dt.tz_localize(None)
    day = dates.dt.floor("D")
    if not (day.eq(day.shift()) & series["site"].eq(series["site"].shift())).any():
        return series.assign(date=day)
    keys = [series["site"], day]
    daily = {}
    for name in series.columns.drop(["site", "date"]):
        values = series[name].groupby(keys)
        if name not in VARIABLES:
            daily[name] = values.first()
        elif VARIABLES[name].is_amount:
            daily[name] = values.sum().where(_coverage(series, name, dates, keys) > 0.999)
        else:
            daily[name] = values.mean().where(
                _coverage(series, name, dates, keys) >= _MEAN_COVERAGE
            )
    return pd.DataFrame(daily).reset_index()


def _coverage(
    series: pd.DataFrame, name: str, dates: pd.Series, keys: list[pd.Series]
) -> pd.Series:
    """The share of each day that has values, at the step that the site used in that month."""
    known = series[name].notna()
    site, times = series["site"][known], dates[known]
    gaps = times.groupby(site).diff().groupby(site).bfill()
    step = gaps.groupby([site, times.dt.to_period("M")]).transform("median")
    return (step / DAY).fillna(1).reindex(series.index).groupby(keys).sum()


def every_day(series: pd.DataFrame, source: str) -> pd.DataFrame:
    """Add empty rows so that each site runs day by day from its first date to its last."""
    site, names = pd.factorize(series["site"])
    day = series["date"].to_numpy("datetime64[D]").astype(np.int64)
    starts = np.flatnonzero(np.diff(site, prepend=-1))
    first, last = day[starts], day[np.append(starts[1:], len(day)) - 1]
    lengths = last - first + 1
    if lengths.max() > MAX_RECORD_YEARS * 366:
        dates = series["date"][site == lengths.argmax()]
        raise InputError(
            f"In {source}, site {names[lengths.argmax()]} runs from {dates.iloc[0]:%Y-%m-%d} to "
            f"{dates.iloc[-1]:%Y-%m-%d}. A record may span {MAX_RECORD_YEARS:,} years."
        )
    if lengths.sum() == len(series):
        return series.reset_index(drop=True)
    shift = np.cumsum(lengths) - lengths - first
    full = series.set_axis(day + shift[site]).reindex(pd.RangeIndex(lengths.sum()))
    owner = np.repeat(np.arange(len(names)), lengths)
    dates = (np.arange(len(full)) - shift[owner]).astype("datetime64[D]").astype("datetime64[us]")
    return full.assign(site=names.take(owner).array, date=dates)
