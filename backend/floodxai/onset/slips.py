"""Finds slips of the pen among the readings, which would otherwise pass for the rise."""

from dataclasses import replace

import numpy as np

from floodxai.onset.station_years import StationYears, column
from floodxai.runtime import feedback
from floodxai.runtime.words import some_of

# A real one-day flood stirs the two days on each side by more than this share of its height.
_STIRRED = 0.02
_LEAST_SLIP_CM = 50


def without_slips(years: StationYears) -> StationYears:
    """A reading that leaps by half of the gauge's usual range out of a still river is a gap."""
    river = years.daily["river"]
    padded = np.pad(river, ((0, 0), (2, 2)), constant_values=np.nan)
    usual = years.gauge_median(np.fmax.reduce(river, axis=1) - np.fmin.reduce(river, axis=1))
    around = (padded[:, 1:-3] + padded[:, 3:-1]) / 2
    leap = np.abs(river - around)
    row, day = np.nonzero(leap > usual[:, None] / 2)
    beside = padded[row[:, None], day[:, None] + np.array([0, 1, 3, 4])]
    is_slip = _is_slip(leap[row, day], beside, around[row, day], years.variable[row])
    warning = "A lone reading far from those around it was left out at {}."
    return _without(years, row[is_slip], day[is_slip], warning)


def without_latest_leaps(
    years: StationYears, usual_range: np.ndarray
) -> tuple[StationYears, np.ndarray]:
    """The latest reading has no next one to tell a slip from a sudden rise, so such a leap waits.

    It also says which rows leapt upwards.
    """
    river, row = years.daily["river"], np.arange(len(years))
    day = river.shape[1] - 1 - np.isfinite(river[:, ::-1]).argmax(axis=1)
    before = river[row[:, None], (day[:, None] - np.arange(1, 4)).clip(0)]
    rise = river[row, day] - before[:, 0]
    is_leap = _is_slip(np.abs(rise), before, before[:, 0], years.variable)
    is_leap &= (np.abs(rise) > usual_range / 2) & (np.isfinite(before).sum(axis=1) > 1)
    warning = (
        "The latest reading leaps out of a still river at {}, and is left out until the next one "
        "confirms it. Check that reading."
    )
    return _without(years, row[is_leap], day[is_leap], warning), is_leap & (rise > 0)


def _is_slip(
    leap: np.ndarray, beside: np.ndarray, expected: np.ndarray, variable: np.ndarray
) -> np.ndarray:
    is_still = np.fmax.reduce(beside, axis=1) - np.fmin.reduce(beside, axis=1) < _STIRRED * leap
    least = np.where(variable == "level", _LEAST_SLIP_CM, expected)
    # A dry bed can carry water for one day.
    return is_still & (leap > least) & (least > 0)


def _without(years: StationYears, row: np.ndarray, day: np.ndarray, warning: str) -> StationYears:
    if not len(row):
        return years
    river = years.daily["river"].copy()
    river[row, day] = np.nan
    slips = zip(years.site[row], years.new_year[row] + (day - column(1)), strict=True)
    named = list(dict.fromkeys(f"{site} on {date}" for site, date in slips))
    feedback.warn(warning.format(some_of(named)))
    return replace(years, daily=years.daily | {"river": river})
