"""Water years, and the largest flow of each."""

from typing import NamedTuple

import numpy as np
import pandas as pd

MIN_DAYS_IN_YEAR = 180
NEARLY_COMPLETE_DAYS = 350
MAX_MISSING_SEASON = 0.2
SEASON_SPREAD_DAYS = 15
_CYCLE = 366


class AnnualMaxima(NamedTuple):
    """For each year with any flow: its name, its largest flow's position, and its fault or ""."""

    years: np.ndarray
    positions: np.ndarray
    faults: np.ndarray


def year_of(dates: pd.DatetimeIndex, first_month: int) -> np.ndarray:
    """A water year is named after the calendar year in which it ends."""
    return dates.year.to_numpy() + ((dates.month.to_numpy() >= first_month) & (first_month > 1))


def quietest_month(dates: pd.DatetimeIndex, flow: np.ndarray) -> int:
    """The first month of a water year that cuts no flood in two.

    It and the month before have the lowest mean flow of any two months in a row.
    """
    known = np.isfinite(flow)
    month = dates.month.to_numpy()[known] - 1
    # A month that is never measured, as under ice, counts as dry.
    means = np.bincount(month, flow[known], 12) / np.maximum(np.bincount(month, minlength=12), 1)
    return int(np.argmin(means + np.roll(means, 1))) + 1


def annual_maxima(dates: pd.DatetimeIndex, flow: np.ndarray, first_month: int) -> AnnualMaxima:
    """Each year's largest flow, from one value a day in the order of time. NaN is a gap.

    A year is at fault if gaps may hide its flood: it is too short, or they cover much of the
    season in which the other years have theirs.
    """
    known = np.flatnonzero(np.isfinite(flow))
    year = year_of(dates, first_month)[known]
    years, starts, days = np.unique(year, return_index=True, return_counts=True)
    largest = [
        start + flow[known[start : start + n]].argmax()
        for start, n in zip(starts, days, strict=True)
    ]
    positions = known[np.array(largest, int)]
    day_of_year = dates.day_of_year.to_numpy() - 1
    complete = days >= NEARLY_COMPLETE_DAYS
    typical = complete if complete.sum() >= 5 else days >= MIN_DAYS_IN_YEAR
    # A dry year has no flood, and so says nothing of the season.
    season = _flood_season(day_of_year[positions[typical & (flow[positions] > 0)]])
    covered = np.bincount(years.searchsorted(year), season[day_of_year[known]], len(years))
    faults = {
        f"fewer than {MIN_DAYS_IN_YEAR} days of discharge": days < MIN_DAYS_IN_YEAR,
        "discharge is missing in the flood season": covered
        < (1 - MAX_MISSING_SEASON) * season.sum(),
    }
    return AnnualMaxima(years, positions, np.select(list(faults.values()), list(faults), ""))


def _flood_season(flood_days: np.ndarray) -> np.ndarray:
    """The chance that the annual maximum falls on each day of the year."""
    nearby = flood_days[:, None] + np.arange(-SEASON_SPREAD_DAYS, SEASON_SPREAD_DAYS + 1)
    return np.bincount(nearby.ravel() % _CYCLE, minlength=_CYCLE) / max(nearby.size, 1)
