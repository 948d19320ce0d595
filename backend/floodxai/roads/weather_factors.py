"""The rain and tide factors of an event."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from floodxai.roads.events import Event
from floodxai.roads.rain import Rain
from floodxai.roads.tide import HALF_TIDE, Tide
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.time import spoken

LEAD_HOURS = 72
MOST_MISSING_LEAD_HOURS = 12
_SECOND = pd.Timedelta(seconds=1)


class GapError(InputError):
    """The records do not cover an event."""


def rain_factors(
    rain: Rain, event: Event, earlier_mm: float | None = None
) -> dict[str, np.ndarray]:
    """A value for each segment, or one for all. ``earlier_mm`` fell before the record starts."""
    edges = event.hour_edges(LEAD_HOURS)
    hourly = rain.at_segments(edges)
    missing = np.isnan(hourly[0])
    if missing[LEAD_HOURS:].any():
        hour = edges[LEAD_HOURS + missing[LEAD_HOURS:].argmax()]
        raise GapError(f"no gauge has rain for the hour from {spoken(hour)}")
    unrecorded = edges[:-1] < rain.start
    if (gaps := missing & ~unrecorded).sum() > MOST_MISSING_LEAD_HOURS:
        raise GapError(f"no gauge has rain for {gaps.sum()} of the {LEAD_HOURS} hours before it")
    if gaps.any():
        hourly[:, gaps] = np.nanmean(hourly, axis=1, keepdims=True)
        feedback.warn(
            f"No gauge has rain for {gaps.sum()} hours before event {event.name}. They were given "
            "the mean of the other hours."
        )
    hourly[:, unrecorded] = 0
    peak = LEAD_HOURS + hourly[:, LEAD_HOURS:].round(6).argmax(axis=1)
    fallen = np.pad(hourly.cumsum(axis=1), ((0, 0), (1, 0)))
    rows = np.arange(len(hourly))
    reaches_back = unrecorded[peak - LEAD_HOURS]
    if reaches_back.any() and earlier_mm is None:
        feedback.warn(
            f"The rain starts less than {LEAD_HOURS} hours before the peak of event {event.name}, "
            "and the time before it was taken as dry. If it was not, give the earlier rain."
        )
    earlier = (earlier_mm or 0) * rain.scale * reaches_back
    return {
        "Max_1HR": hourly[rows, peak].round(3),
        "Max_1HR_2": (fallen[rows, peak] - fallen[rows, peak - 2]).round(3),
        "Max_1HR_72": (fallen[rows, peak] - fallen[rows, peak - LEAD_HOURS] + earlier).round(3),
        "RH_Count": (hourly[:, LEAD_HOURS:] > 0).sum(axis=1),
    }


def tide_factors(tide: Tide, event: Event, high_tide_m: float) -> dict[str, float]:
    times = event.tide_times()
    if event.closed:
        times = times[(times >= tide.start) & (times <= tide.end)]
    levels = tide.levels(times)
    unknown = np.isnan(levels)
    if (gaps := unknown & ~tide.shows_only_peaks(times)).any():
        raise GapError(f"there is no tide for {spoken(times[gaps.argmax()])}")
    between = tide.highest_reading(event.start, event.end + int(event.closed) * _SECOND)
    peak = levels[~unknown].max(initial=between)
    if np.isinf(peak):
        raise GapError("the tide has high waters alone, and none falls in it: set low_water")
    if unknown.any():
        # High waters tell how long the tide stays above a level only if it never gets there.
        nearby = tide.highest_reading(event.start - HALF_TIDE, event.end + HALF_TIDE)
        return {"Max_1TD": peak, "TD_Count": 0 if nearby <= high_tide_m else np.nan}
    return {"Max_1TD": peak, "TD_Count": int((levels > high_tide_m).sum())}


def factors_by_event(
    events: Sequence[Event],
    segments: int,
    rain: Rain,
    tide: Tide,
    high_tide_m: float,
    earlier_mm: float | None,
) -> dict[Event, pd.DataFrame]:
    """A row for each segment, for the events that the records cover."""
    found, problems = {}, []
    for done, event in enumerate(events):
        try:
            tidal = tide_factors(tide, event, high_tide_m)
            factors: dict[str, Any] = {**rain_factors(rain, event, earlier_mm), **tidal}
        except GapError as gap:
            problems.append(f"{event.name}: {gap}")
            continue
        found[event] = pd.DataFrame({n: np.broadcast_to(v, segments) for n, v in factors.items()})
        feedback.advance(done / len(events))
    if not found:
        first = f" Event {problems[0]}." if problems else ""
        raise InputError(f"The series cover no event, and a gap is not taken as zero.{first}")
    if uncounted := sum(rows["TD_Count"].hasnans for rows in found.values()):
        feedback.warn(
            f"High waters alone do not tell how long the tide stays high, so TD_Count is empty in "
            f"{uncounted} events, and a model will not assess them. Give the low waters too, or "
            "set low_water."
        )
    for problem in problems:
        feedback.drop("events", 1, problem)
    if problems:
        feedback.warn(
            f"{len(problems)} of {len(events)} events were left out for gaps in the series."
        )
    return found
