"""Annual maximum floods, and the weather of their years."""

from collections import Counter

import numpy as np
import pandas as pd

from floodxai.mechanisms.catchment import Catchment, windows
from floodxai.series.snow import snowfall

MIN_VALUES = 180
NEARLY_COMPLETE_VALUES = 350
MAX_MISSING_SEASON = 0.2
SEASON_SPREAD_DAYS = 15
RESPONSE_DAYS, SOIL_DAYS = 7, 30
_CYCLE = 366


def year_of(dates: pd.DatetimeIndex, first_month: int) -> np.ndarray:
    """A water year is named after the calendar year in which it ends."""
    return dates.year.to_numpy() + ((dates.month.to_numpy() >= first_month) & (first_month > 1))


def annual_maxima(
    catchment: Catchment, first_month: int, recent_days: int
) -> tuple[np.ndarray, Counter[str]]:
    """The day of each year's flood, and how many years give none, by reason."""
    flow = pd.Series(catchment.discharge).dropna()
    years = year_of(catchment.dates, first_month)[flow.index]
    by_year = flow.groupby(years)
    peaks, values = by_year.idxmax().to_numpy(), by_year.size().to_numpy()
    day_of_year = catchment.dates.day_of_year.to_numpy() - 1
    complete = values >= NEARLY_COMPLETE_VALUES
    typical = complete if complete.sum() >= 5 else values >= MIN_VALUES
    season = _flood_season(day_of_year[peaks[typical]])
    covered = np.bincount(np.unique(years, return_inverse=True)[1], season[day_of_year[flow.index]])
    guessed = pd.Series(catchment.filled[:, 0]).rolling(recent_days, 1).sum().to_numpy() > 0
    reasons = np.select(
        [
            values < MIN_VALUES,
            covered < 1 - MAX_MISSING_SEASON,
            catchment.discharge[peaks] <= 0,
            ~catchment.has_window[peaks] | guessed[peaks],
        ],
        [
            f"fewer than {MIN_VALUES} days of discharge",
            "discharge is missing in the flood season",
            "the river was dry",
            "weather is missing before the flood",
        ],
        "",
    )
    return peaks[reasons == ""], Counter(reasons[reasons != ""].tolist())


def _flood_season(flood_days: np.ndarray) -> np.ndarray:
    """The chance that the annual maximum falls on each day of the year."""
    nearby = flood_days[:, None] + np.arange(-SEASON_SPREAD_DAYS, SEASON_SPREAD_DAYS + 1)
    return np.bincount(nearby.ravel() % _CYCLE, minlength=_CYCLE) / max(nearby.size, 1)


def describe(catchment: Catchment, days: np.ndarray, first_month: int) -> pd.DataFrame:
    """A row for each flood, with the drivers against which trends are read."""
    dates, (rain, warmth, _) = catchment.dates, catchment.drivers.astype(float).T
    years = year_of(dates, first_month)
    week = pd.Series(rain).rolling(RESPONSE_DAYS).sum()
    wettest = week.groupby(years).max().where(week.groupby(years).count() >= MIN_VALUES)
    first = 7 if catchment.latitude < 0 else 1
    in_spring = (dates.month >= first) & (dates.month < first + 4)
    spring = pd.Series(warmth[in_spring]).groupby(years[in_spring])
    before = windows(rain, days - RESPONSE_DAYS, SOIL_DAYS)
    return pd.DataFrame(
        {
            "site": catchment.site,
            "date": dates[days],
            "year": years[days],
            "observed_peak": catchment.discharge[days],
            "snowfall": windows(snowfall(rain, warmth), days).sum(axis=1),
            "max_7day_precipitation": wettest.reindex(years[days]).array,
            "spring_temperature": spring.mean()
            .where(spring.count() >= 100)
            .reindex(years[days])
            .array,
            "prior_30day_precipitation": before.sum(axis=1),
        }
    )
