"""Tells running totals from the amounts of single steps, and takes them apart.

ERA5 gives the amount of the hour before each stamp, whichever hours were downloaded. ERA5-Land
gives the total since midnight UTC, so 00:00 holds all of the day before. Their files look alike.
"""

import numpy as np
import pandas as pd

from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.grids.source import Accumulation, Timing
from floodxai.series.time import DAY, HOUR, is_midnight

# Packing lets a running total fall by a little.
_TOLERATED_FALL = 0.01
# Amounts of single steps do not go this many wet steps without ever falling.
_STEPS_OF_PROOF = 8
_MOST_PLACES = 200


def kind_of(
    timing: Timing, stamps: np.ndarray, values: np.ndarray, step: pd.Timedelta, *, is_bounded: bool
) -> Accumulation:
    """What the (step, place) amounts are, if the file, the user or the values settle it."""
    convention = timing.convention
    if convention.accumulation != "auto":
        return convention.accumulation
    # CDO gives the same bounds to a daily mean of hourly amounts as to their sum.
    if is_bounded and not (convention.is_from_grib and step == DAY):
        return "step"
    if step == DAY and convention.is_from_grib:
        raise InputError(
            f"{timing.name} has one value a day, and does not say what it covers. Set accumulation "
            "to since_midnight for ERA5-Land at 00:00, step for daily sums, or hourly_mean for "
            "daily means of hourly amounts. One hour of each day of ERA5 gives no daily total: "
            "download all 24."
        )
    kind = "step" if step == DAY else _by_values(stamps, values, step, convention.is_from_grib)
    if kind == "step" and convention.is_from_grib and step > HOUR:
        raise InputError(
            f"{timing.name} has a value every {step / HOUR:g} hours, and in ERA5 each is "
            "one hour's amount. Download every hour. If each covers its whole step, set "
            "accumulation to step; hourly_mean takes each for its step's usual hour."
        )
    if kind == "auto":
        raise InputError(
            f"{timing.name} may be a running total. Set accumulation to since_midnight, "
            "since_start or step."
        )
    return kind


def kind_by_bounds(bounds: np.ndarray, name: str) -> Accumulation | None:
    """The running total that (step, 2) time bounds state by sharing their start, if they do."""
    starts = np.unique(bounds[:, 0])
    if len(starts) == len(np.unique(bounds, axis=0)):
        return None
    if is_midnight(starts).all() and (bounds[:, 1] - bounds[:, 0]).max() <= DAY:
        return "since_midnight"
    if len(starts) > 1:
        raise InputError(f"The time bounds of {name} overlap. Take its running totals apart.")
    return "since_start"


def _by_values(
    stamps: np.ndarray, values: np.ndarray, step: pd.Timedelta, is_from_grib: bool
) -> Accumulation:
    """A running total never falls within a day. ``auto`` means that the values leave it open."""
    values = values[:, np.argsort(-np.fmax.reduce(values, axis=0))[:_MOST_PLACES]]
    change, was_wet = np.diff(values, axis=0), values[:-1] > 0
    days = (stamps - np.timedelta64(1, "s")).astype("datetime64[D]")
    same_day = days[1:] == days[:-1]
    rises, falls = (np.nansum(np.maximum(sign * change[same_day], 0)) for sign in (1, -1))
    wet_steps = (was_wet & np.isfinite(change))[same_day].any(axis=1).sum()
    if falls > _TOLERATED_FALL * rises or not wet_steps:
        return "step"
    overnight = change[~same_day][was_wet[~same_day]]
    overnight = overnight[np.isfinite(overnight)]
    restarts = -overnight.clip(max=0).sum() > _TOLERATED_FALL * np.nanmax(values)
    if not (rises or restarts):
        return "step"
    is_proven = wet_steps >= _STEPS_OF_PROOF
    if is_from_grib:
        return "since_midnight" if is_proven and (restarts or not overnight.size) else "auto"
    return "auto" if is_proven and rises and overnight.size else "step"


def taken_apart(
    stamps: np.ndarray, totals: np.ndarray, step: pd.Timedelta, kind: Accumulation, name: str
) -> tuple[np.ndarray, pd.Timedelta, np.ndarray]:
    """The ends of the steps, their length, and the amount of each; a gap after a missing step."""
    length, at_midnight = step.to_timedelta64(), is_midnight(stamps)
    amounts = np.diff(totals, axis=0, prepend=np.float32(np.nan))
    amounts[1:][np.diff(stamps) != length] = np.nan
    if kind == "since_start":
        if np.nansum(-amounts.clip(max=0)) > _TOLERATED_FALL * np.nansum(amounts.clip(0)):
            raise InputError(f"{name} falls, so it is no total since_start. Check accumulation.")
        return stamps, step, amounts.clip(0)
    feedback.say(f"{name} is a running total of each day; taking its differences.")
    hours = np.unique(stamps - stamps.astype("datetime64[D]"))
    if len(stamps) > len(hours) and len(hours) * step != DAY and at_midnight.any():
        # Hours that were picked unevenly still hold each day's total at midnight.
        return stamps[at_midnight], DAY, totals[at_midnight]
    if step == DAY and not at_midnight.all():
        raise InputError(f"{name} lacks 00:00, at which a running total holds the whole day.")
    first_of_day = is_midnight(stamps - length)
    amounts[first_of_day] = totals[first_of_day]
    return stamps, step, amounts.clip(0)
