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
    is_still = np.nanmax(beside, axis=1) - np.nanmin(beside, axis=1) < _STIRRED * leap[row, day]
    least = np.where(years.variable[row] == "level", _LEAST_SLIP_CM, around[row, day])
    # A dry bed can carry water for one day.
    is_slip = is_still & (leap[row, day] > least) & (least > 0)
    if not is_slip.any():
        return years
    row, day, river = row[is_slip], day[is_slip], river.copy()
    river[row, day] = np.nan
    slips = zip(years.site[row], years.new_year[row] + (day - column(1)), strict=True)
    named = list(dict.fromkeys(f"{site} on {date}" for site, date in slips))
    feedback.warn(f"A lone reading far from those around it was left out at {some_of(named)}.")
    return replace(years, daily=years.daily | {"river": river})
