"""One catchment's record: its daily arrays, the windows that the LSTM reads, and its floods."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from floodxai.mechanisms.lstm import FORCINGS, WINDOW_DAYS
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.snow import snowfall
from floodxai.series.variables import VARIABLES

FLOWS = ("discharge", "runoff")
LONGEST_FILLED_GAP_DAYS = 3
YEAR_DAYS = 365.25
MIN_USABLE_DAYS = 730
MIN_DAYS_IN_YEAR = 180
NEARLY_COMPLETE_DAYS = 350
MAX_MISSING_SEASON = 0.2
SEASON_SPREAD_DAYS = 15
RESPONSE_DAYS, SOIL_DAYS = 7, 30
_CYCLE = 366


@dataclass(frozen=True)
class Catchment:
    """``forcings`` are mm, °C and hours above the mean day length: zero is the baseline.

    ``filled`` marks the days whose precipitation and temperature were filled in.
    """

    site: str
    latitude: float
    unit: str
    dates: pd.DatetimeIndex
    forcings: np.ndarray
    discharge: np.ndarray
    filled: np.ndarray

    @cached_property
    def has_window(self) -> np.ndarray:
        """Whether the weather is known for the whole window that ends on each day."""
        known = pd.Series(np.isfinite(self.forcings).all(axis=1))
        return (known.rolling(WINDOW_DAYS).sum() == WINDOW_DAYS).to_numpy()

    @cached_property
    def usable_days(self) -> np.ndarray:
        return np.flatnonzero(self.has_window & np.isfinite(self.discharge))

    @property
    def years(self) -> float:
        """The length of the record, counting days with both discharge and weather."""
        known = np.isfinite(self.forcings[:, :2]).all(axis=1) & np.isfinite(self.discharge)
        return float(known.sum() / YEAR_DAYS)


def from_rows(site: str, rows: pd.DataFrame, latitude: float) -> Catchment:
    """Short gaps in the weather are filled, since each would cost a whole window of days."""
    flow = max((name for name in FLOWS if name in rows), key=lambda name: rows[name].count())
    daily = rows.set_index("date")[["precipitation", "temperature", flow]].asfreq("D")
    dates = pd.DatetimeIndex(daily.index)
    rain, temperature = daily["precipitation"], daily["temperature"]
    no_rain, no_temperature = _in_short_gap(rain), _in_short_gap(temperature)
    hours = day_length(dates.day_of_year.to_numpy(), latitude)
    forcings = np.column_stack(
        [
            rain.mask(no_rain, rain.mean()),
            temperature.mask(no_temperature, temperature.interpolate()),
            hours - day_length(np.arange(1, 366), latitude).mean(),
        ]
    ).astype(np.float32)
    discharge, filled = daily[flow].to_numpy(float), np.column_stack([no_rain, no_temperature])
    return Catchment(site, latitude, VARIABLES[flow].unit, dates, forcings, discharge, filled)


def _in_short_gap(values: pd.Series) -> np.ndarray:
    missing = values.isna().to_numpy()
    gap = np.cumsum(~missing)
    inside = (gap > 0) & (gap < gap[-1])
    return missing & inside & (np.bincount(gap, missing)[gap] <= LONGEST_FILLED_GAP_DAYS)


def day_length(day_of_year: np.ndarray, latitude: float) -> np.ndarray:
    """Hours by Brock's model, as in Forsythe et al. 1995, doi:10.1016/0304-3800(94)00034-F."""
    declination = np.radians(23.45) * np.sin(2 * np.pi * (283 + day_of_year) / 365)
    cosine = -np.tan(np.radians(latitude)) * np.tan(declination)
    return 24 / np.pi * np.arccos(np.clip(cosine, -1, 1))


def windows(values: np.ndarray, last_days: np.ndarray, length: int = WINDOW_DAYS) -> np.ndarray:
    """The ``length`` days up to and including each last day, as (window, day, ...)."""
    return values.take(last_days[:, None] + np.arange(1 - length, 1), axis=0)


def screen(
    series: pd.DataFrame, latitudes: pd.Series, min_years: float
) -> tuple[list[Catchment], pd.DataFrame]:
    """The catchments that can be modelled, and each site's years and reason if it cannot."""
    if not series.columns.isin(FLOWS).any():
        raise InputError("The series have neither discharge nor runoff. Name the column with it.")
    every = [from_rows(str(site), rows, latitudes[site]) for site, rows in series.groupby("site")]
    sites = pd.DataFrame(
        {"years": [c.years for c in every], "left_out": [_why_unfit(c, min_years) for c in every]},
        [c.site for c in every],
    ).astype({"left_out": "str"})
    fit = [c for c in every if pd.isna(sites.at[c.site, "left_out"])]
    if not fit:
        site = sites["years"].idxmax()
        raise InputError(
            f"No catchment can be modelled. The longest record, {site}, has "
            f"{sites.at[site, 'years']:.1f} years with both weather and discharge, and is left "
            f"out for: {sites.at[site, 'left_out']}."
        )
    for index, name in enumerate(FORCINGS[:2]):
        if filled := sum(c.filled[:, index].sum() for c in fit):
            feedback.warn(
                f"Gaps of up to {LONGEST_FILLED_GAP_DAYS} days in {name} were filled in "
                f"(days: {filled:,})."
            )
    return fit, sites


def _why_unfit(catchment: Catchment, min_years: float) -> str | None:
    if np.isnan(catchment.latitude):
        return "no latitude"
    # Rounded, so that 20 calendar years count as 20 wherever their leap days fall.
    if round(catchment.years, 2) < min_years:
        return f"under {min_years:g} years of record"
    if len(catchment.usable_days) < MIN_USABLE_DAYS:
        return f"too few days after {WINDOW_DAYS} days of unbroken weather"
    if np.ptp(catchment.discharge[catchment.usable_days]) == 0:
        return "constant discharge"
    return None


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
    complete = values >= NEARLY_COMPLETE_DAYS
    typical = complete if complete.sum() >= 5 else values >= MIN_DAYS_IN_YEAR
    season = _flood_season(day_of_year[peaks[typical]])
    covered = pd.Series(season[day_of_year[flow.index]]).groupby(years).sum().to_numpy()
    guessed = pd.Series(catchment.filled[:, 0]).rolling(recent_days, 1).sum().to_numpy() > 0
    faults = {
        f"fewer than {MIN_DAYS_IN_YEAR} days of discharge": values < MIN_DAYS_IN_YEAR,
        "discharge is missing in the flood season": covered < 1 - MAX_MISSING_SEASON,
        "the river was dry": catchment.discharge[peaks] <= 0,
        "weather is missing before the flood": ~catchment.has_window[peaks] | guessed[peaks],
    }
    reasons = np.select(list(faults.values()), list(faults), "")
    return peaks[reasons == ""], Counter(reasons[reasons != ""].tolist())


def _flood_season(flood_days: np.ndarray) -> np.ndarray:
    """The chance that the annual maximum falls on each day of the year."""
    nearby = flood_days[:, None] + np.arange(-SEASON_SPREAD_DAYS, SEASON_SPREAD_DAYS + 1)
    return np.bincount(nearby.ravel() % _CYCLE, minlength=_CYCLE) / max(nearby.size, 1)


def describe_floods(catchment: Catchment, days: np.ndarray, first_month: int) -> pd.DataFrame:
    """A row for each flood, with the weather against which trends are read."""
    dates, (rain, temperature, _) = catchment.dates, catchment.forcings.astype(float).T
    years = year_of(dates, first_month)
    week = pd.Series(rain).rolling(RESPONSE_DAYS).sum()
    wettest = week.groupby(years).max().where(week.groupby(years).count() >= MIN_DAYS_IN_YEAR)
    first = 7 if catchment.latitude < 0 else 1
    in_spring = (dates.month >= first) & (dates.month < first + 4)
    spring = pd.Series(temperature[in_spring]).groupby(years[in_spring])
    spring_mean = spring.mean().where(spring.count() >= 100)
    before = windows(rain, days - RESPONSE_DAYS, SOIL_DAYS)
    return pd.DataFrame(
        {
            "site": catchment.site,
            "date": dates[days],
            "year": years[days],
            "observed_peak": catchment.discharge[days],
            "snowfall": windows(snowfall(rain, temperature), days).sum(axis=1),
            "max_7day_precipitation": wettest.reindex(years[days]).array,
            "spring_temperature": spring_mean.reindex(years[days]).array,
            "prior_30day_precipitation": before.sum(axis=1),
        }
    )
