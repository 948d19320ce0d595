"""Which days of a record are its floods, and the weather that came with them."""

from collections import Counter
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from floodxai.mechanisms.catchment import LEAD_DAYS, RESPONSE_DAYS, Catchment, windows
from floodxai.series.snow import melt, snowfall
from floodxai.series.years import MIN_DAYS_IN_YEAR, annual_maxima, quietest_month, year_of

SOIL_DAYS = 30
# Two peaks are one flood unless they are so many days apart and the river falls to this share.
APART_DAYS, TROUGH_SHARE = 7, 0.75
RAIN_ON_SNOW_MM, MELT_SHARE = 10, 0.2
_NO_WEATHER = "weather is missing before the flood"


class WaterYear(NamedTuple):
    """It is named for the calendar year in which it ends, or else for that in which it starts."""

    first_month: int = 1
    named_for_end: bool = True

    def of(self, dates: pd.DatetimeIndex) -> np.ndarray:
        return year_of(dates, self.first_month) - (not self.named_for_end)


def water_year(catchment: Catchment, first_month: int | None = None) -> WaterYear:
    """By default it starts when the river is quiet, and has the number of most of its months."""
    if first_month:
        return WaterYear(first_month)
    quietest = quietest_month(catchment.dates, catchment.discharge)
    return WaterYear(quietest, named_for_end=not 1 < quietest <= 6)


def independent_peaks(discharge: np.ndarray) -> np.ndarray:
    """The days of the peaks that are not part of a larger flood."""
    from scipy.signal import find_peaks

    # The record's ends count as low water, and a gap as the straight line across it.
    flow = np.pad(pd.Series(discharge).interpolate().fillna(0).to_numpy(), 1)
    flow[1:-1][np.isnan(discharge)] *= 1 - 1e-9
    # Earlier days are a hair higher, so that of two equal peaks one is the larger.
    flow *= 1 - 1e-14 * np.arange(len(flow))
    peaks, _ = find_peaks(flow, distance=APART_DAYS, prominence=(1 - TROUGH_SHARE) * flow)
    return peaks[np.isfinite(discharge[peaks - 1])] - 1


def observed_maxima(catchment: Catchment, year: WaterYear) -> tuple[np.ndarray, Counter[str]]:
    """The day of each year's flood, and how many years give none, by reason."""
    flow, years = catchment.discharge, year.of(catchment.dates)
    _, peaks, faults = annual_maxima(catchment.dates, flow, year.first_month)
    repeated = np.zeros(len(peaks), bool)
    for pair in pairwise(range(len(peaks))):
        larger, smaller = sorted(pair, key=lambda index: -flow[peaks[index]])
        if abs(peaks[larger] - peaks[smaller]) >= MIN_DAYS_IN_YEAR:
            continue
        own = np.flatnonzero(years == years[peaks[smaller]])
        if len(apart := own[_apart_from(flow, peaks[larger])[own]]):
            peaks[smaller] = apart[flow[apart].argmax()]
        else:
            repeated[smaller] = True
    reasons = np.select(
        [faults != "", flow[peaks] <= 0, repeated],
        [faults, "the river was dry", "its only flood belongs to the year before or after"],
        "",
    )
    return peaks[reasons == ""], Counter(reasons[reasons != ""].tolist())


def _apart_from(flow: np.ndarray, peak: int) -> np.ndarray:
    """Which days have a flow that is neither the rise nor the tail of the flood at ``peak``."""
    before, after = np.fmin.accumulate(flow[peak::-1])[:0:-1], np.fmin.accumulate(flow[peak:])
    days = np.abs(np.arange(len(flow)) - peak)
    has_trough = np.concatenate([before, after]) <= TROUGH_SHARE * flow
    return (days >= APART_DAYS) & (has_trough | (days >= MIN_DAYS_IN_YEAR)) & np.isfinite(flow)


def explainable(
    catchment: Catchment, year: WaterYear, recent_days: int, per_year: float | None = None
) -> tuple[np.ndarray, Counter[str]]:
    """The annual maxima, or ``per_year`` peaks over a threshold, whose weather is known.

    With them comes the number of years or peaks that are left out, by reason.
    """
    if per_year:
        peaks = independent_peaks(catchment.discharge)
        largest = peaks[np.argsort(-catchment.discharge[peaks], kind="stable")]
        days, skipped = np.sort(largest[: round(per_year * catchment.years)]), Counter[str]()
    else:
        days, skipped = observed_maxima(catchment, year)
    known = has_weather(catchment, recent_days)[days]
    return days[known], skipped + Counter({_NO_WEATHER: int((~known).sum())})


def has_weather(catchment: Catchment, recent_days: int) -> np.ndarray:
    """The days that can be explained: none of their recent precipitation is a guess."""
    guessed = pd.Series(catchment.filled[:, 0]).rolling(recent_days, 1).sum().to_numpy() > 0
    return catchment.has_window & ~guessed


def severity(catchment: Catchment, recent_days: int) -> np.ndarray:
    """As (day, measure): the wettest day and recent period of the last month, and the recent means
    of temperature and the further drivers.
    """
    weather = pd.DataFrame(np.delete(catchment.forcings, 2, axis=1), dtype=float)
    recent = weather.rolling(recent_days).mean()
    storms = pd.concat([weather[0], recent.pop(0)], axis=1).rolling(SOIL_DAYS, 1).max()
    return np.column_stack([storms, recent])


def describe(catchment: Catchment, days: np.ndarray, recent_days: int) -> pd.DataFrame:
    """A row for each flood, with its snow."""
    rain, temperature = catchment.completed()[:, :2].astype(float).T
    snow, melted, last = snowfall(rain, temperature), melt(temperature, rain), days + LEAD_DAYS
    on_snow, released = (
        windows(water, last, recent_days).sum(axis=1)
        for water in ((rain - snow) * (melted > 0), melted)
    )
    enough_melt = released >= np.maximum(RAIN_ON_SNOW_MM, MELT_SHARE * (on_snow + released))
    return pd.DataFrame(
        {
            "site": catchment.site,
            "date": catchment.dates[days],
            "observed_peak": catchment.discharge[days],
            "unit": catchment.unit,
            "snowfall": windows(snow, last).sum(axis=1),
            "rain_on_snow": (on_snow >= RAIN_ON_SNOW_MM) & enough_melt,
        }
    )


def yearly_weather(catchment: Catchment, days: np.ndarray, year: WaterYear) -> dict[str, Any]:
    """Each flood's year, and the weather against which trends are read."""
    dates, (rain, temperature) = catchment.dates, catchment.forcings[:, :2].astype(float).T
    years = year.of(dates)
    week = pd.Series(rain).rolling(RESPONSE_DAYS).sum()
    wettest = week.groupby(years).max().where(week.groupby(years).count() >= MIN_DAYS_IN_YEAR)
    first = 7 if catchment.latitude < 0 else 1
    in_spring = (dates.month >= first) & (dates.month < first + 4)
    spring = pd.Series(temperature[in_spring]).groupby(years[in_spring])
    spring_mean = spring.mean().where(spring.count() >= 100)
    before = windows(rain, days - RESPONSE_DAYS, SOIL_DAYS)
    return {
        "year": years[days],
        "max_7day_precipitation": wettest.reindex(years[days]).array,
        "spring_temperature": spring_mean.reindex(years[days]).array,
        "prior_30day_precipitation": before.sum(axis=1),
    }
