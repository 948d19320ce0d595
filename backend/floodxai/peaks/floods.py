"""What a river did: its floods, their lag behind the rain, and its answer to any storm."""

from dataclasses import dataclass

import numpy as np

from floodxai.peaks.records import DAY_S, HOUR_S, Hydrograph, Weather
from floodxai.peaks.storms import Windows, wettest_step

SEPARATION = DAY_S
# Readings this close together still show a peak; beside a longer gap it may have been missed.
_TOLERATED_GAP = 3 * HOUR_S


@dataclass(frozen=True)
class Floods:
    """Positions in a hydrograph: the first and last reading above the threshold, and the peak."""

    first: np.ndarray
    last: np.ndarray
    peak: np.ndarray

    def __len__(self) -> int:
        return len(self.peak)

    def where(self, chosen: np.ndarray) -> "Floods":
        return Floods(self.first[chosen], self.last[chosen], self.peak[chosen])


def find_floods(flow: Hydrograph, above: np.ndarray) -> Floods:
    """Spells of readings ``above`` the threshold. Less than 24 hours below it splits nothing."""
    high = np.flatnonzero(above)
    if not len(high):
        return Floods(high, high, high)
    below = np.diff(flow.times[high]) - flow.step
    starts = np.append(0, np.flatnonzero(below >= SEPARATION) + 1)
    first, last = high[starts], high[np.append(starts[1:], len(high)) - 1]
    peak = [a + flow.discharge[a : b + 1].argmax() for a, b in zip(first, last, strict=True)]
    return Floods(first, last, np.array(peak))


def peak_was_seen(flow: Hydrograph, floods: Floods) -> np.ndarray:
    """False where the highest reading lies beside a gap or an end of the record."""
    gaps = np.concatenate([[np.inf], np.diff(flow.times), [np.inf]])
    longest = np.maximum(gaps[floods.peak], gaps[floods.peak + 1])
    return longest <= max(1.5 * flow.step, _TOLERATED_GAP)


def rise_start(flow: Hydrograph, floods: Floods) -> np.ndarray:
    """When the flood last rose past half its peak, or else past the threshold.

    A long flood can hold several storms, and only those from about then on made its peak.
    """
    starts = floods.first.copy()
    for number, (first, peak) in enumerate(zip(floods.first, floods.peak, strict=True)):
        if (low := np.flatnonzero(flow.discharge[first:peak] < flow.discharge[peak] / 2)).size:
            starts[number] += low[-1] + 1
    return flow.times[starts]


def observed_lag_h(
    flow: Hydrograph, floods: Floods, weather: Weather, area_km2: float, since: np.ndarray
) -> np.ndarray:
    """Hours from the centroid of effective rain to each peak, or NaN without rain or in a gap.

    Effective rain is what fell, from ``since`` to the peak, above a constant loss rate (the phi
    index). The rate makes it equal the flood's runoff above the lowest flow before the peak.
    """
    steps, lags = weather.steps, np.full(len(floods), np.nan)
    firsts, stops = steps.index(since).clip(0), steps.index(flow.times[floods.peak] - 1) + 1
    for number, (first, stop) in enumerate(zip(firsts, stops, strict=True)):
        if not first < stop <= steps.count or not (rain := weather.rain[first:stop]).sum() > 0:
            continue
        peak, last = floods.peak[number], floods.last[number]
        begin = np.searchsorted(flow.times, since[number])
        begin += flow.discharge[begin : peak + 1].argmin()
        direct = (flow.discharge[begin : last + 2] - flow.discharge[begin]).clip(0)
        runoff_mm = np.trapezoid(direct, flow.times[begin : last + 2]) / (area_km2 * 1000)
        middles = steps.time(np.arange(first, stop)) + steps.length / 2
        centroid = np.average(middles, weights=effective_rain(rain, max(runoff_mm, 1e-6)))
        lags[number] = max(flow.times[peak] - centroid, 0) / HOUR_S
    return lags


def effective_rain(rain: np.ndarray, runoff_mm: float) -> np.ndarray:
    """The rain above the constant loss that leaves ``runoff_mm``; all of it if that is more."""
    wettest_first = np.sort(rain)[::-1]
    loss = ((wettest_first.cumsum() - runoff_mm) / np.arange(1, len(rain) + 1)).max()
    return (rain - max(loss, 0)).clip(0)


def response_time(lag_h: float, weather: Weather, flow: Hydrograph) -> int:
    """The seconds within which a storm raises its river."""
    return int(2 * lag_h * HOUR_S) + 2 * max(weather.steps.length, flow.step, 6 * HOUR_S)


def responses(
    flow: Hydrograph, above: np.ndarray, weather: Weather, storms: Windows, lag_h: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each storm's highest discharge, or NaN for a gap, and whether it was ``above`` the threshold.

    Rain alone sets the span: from the storm's wettest step, for the response time or until a
    larger storm. The storms must be in order of time.
    """
    depth = weather.rain_sums.total(storms.first, storms.stop)
    starts = weather.steps.time(wettest_step(weather, storms))
    ends = starts + weather.steps.length + response_time(lag_h, weather, flow)
    overtaken = np.flatnonzero(depth[1:] > depth[:-1])
    ends[overtaken] = np.minimum(ends[overtaken], starts[overtaken + 1])
    peaks, flooded = np.full(len(storms), np.nan), np.zeros(len(storms), bool)
    spans = zip(*np.searchsorted(flow.times, [starts, ends]), strict=True)
    for number, (first, stop) in enumerate(spans):
        times = np.concatenate([starts[[number]], flow.times[first:stop], ends[[number]]])
        if first < stop and np.diff(times).max() <= max(1.4 * flow.step, _TOLERATED_GAP):
            peaks[number] = flow.discharge[first:stop].max()
            flooded[number] = above[first:stop].any()
    return peaks, flooded
