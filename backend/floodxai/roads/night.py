"""A forecast's rain and tide in the steps of the water balance, from records or typed numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from floodxai.roads import factors
from floodxai.roads.weather import HALF_TIDE, LONGEST_FORECAST, Event, Gauge, Rain, Tide
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.time import DAY, HOUR, spoken
from floodxai.terrain.pools.balance import STEP_S

STEP = pd.Timedelta(seconds=STEP_S)
# How long ponds are followed after the rain, where no tide record ends the forecast.
DRAINING = DAY


def typed_rain(total_mm: float, hours: float, peak: pd.Timestamp) -> Rain:
    """Rain that grows evenly to twice its mean rate at ``peak``, and dies away as it came."""
    steps = max(1, round(hours * HOUR / STEP))
    start = peak - steps // 2 * STEP
    ends = pd.Series(pd.date_range(start + STEP, periods=steps, freq=STEP))
    shape = np.minimum(np.arange(steps), np.arange(steps)[::-1]) + 0.5
    gauge = Gauge.of(ends, pd.Series(STEP, ends.index), pd.Series(total_mm * shape / shape.sum()))
    return Rain({"": gauge}, np.ones((1, 1)), start, ends.iloc[-1])


def typed_tide(high_m: float, low_m: float, peak: pd.Timestamp) -> Tide:
    """One tide from low water to low water, which then stays out while the land drains."""
    half = HALF_TIDE.ceil(STEP)
    times = pd.Series(pd.date_range(peak - half, peak + DRAINING, freq=STEP))
    phase = np.pi * ((times - peak) / half).clip(-1, 1)
    levels = high_m - max(high_m - low_m, 0) * (1 - np.cos(phase)) / 2
    return Tide(times, levels, pd.Series(STEP, times.index))


@dataclass(frozen=True)
class Night:
    """The rain of each step and the tide at its end, which is at ``times``."""

    times: pd.DatetimeIndex
    rain_mm_h: np.ndarray
    tide_m: np.ndarray | None

    @classmethod
    def of(cls, rain: Rain | None, tide: Tide | None) -> Self:
        """Over the span of both. Beyond its record there is no rain, and the tide stands still."""
        records = [record for record in (rain, tide) if record]
        start, end = min(r.start for r in records), max(r.end for r in records)
        if end - start > LONGEST_FORECAST + DRAINING:
            raise InputError(
                f"The forecast runs from {spoken(start)} to {spoken(end)}; the limit is "
                f"{(LONGEST_FORECAST + DRAINING).days} days. Cut the files to the storm, and check "
                "their dates."
            )
        if rain and tide and min(rain.end, tide.end) <= max(rain.start, tide.start):
            raise InputError("The rain and the tide do not overlap. Check their dates.")
        # Hours are counted from a full hour, as those of a model's training events were.
        start -= (start - start.normalize()) % HOUR
        edges = pd.date_range(
            start, end + (STEP if tide else DRAINING), freq=STEP, inclusive="left"
        )
        rain_mm = _rain_mm(rain, edges) if rain else np.zeros(len(edges) - 1)
        return cls(edges[1:], rain_mm * (HOUR / STEP), _tide_m(tide, edges[1:]) if tide else None)

    @classmethod
    def during(cls, event: Event, rain: Rain, tide: Tide) -> Self:
        """One event of longer records, with the area's mean rain."""
        edges = pd.date_range(event.start, event.end, freq=STEP)
        # Between whole hours a gauge may have a gap that the event's own check lets pass.
        rain_mm = np.nan_to_num(rain.over_the_area(edges))
        levels = pd.Series(tide.levels(edges[1:])).ffill().bfill().to_numpy()
        return cls(edges[1:], rain_mm * (HOUR / STEP), levels)

    @property
    def rain_mm(self) -> float:
        return float(self.rain_mm_h.sum() * (STEP / HOUR))

    def factors(
        self, calm_tide_m: float, high_tide_m: float, earlier_mm: float
    ) -> dict[str, float]:
        """A model's rain and tide factors. Without a tide the sea stands at ``calm_tide_m``."""
        ends, steps = pd.Series(self.times), pd.Series(STEP, range(len(self.times)))
        event = Event("forecast", self.times[0] - STEP, self.times[-1], closed=True)
        gauge = Gauge.of(ends, steps, pd.Series(self.rain_mm_h * (STEP / HOUR)))
        rain = Rain({"": gauge}, np.ones((1, 1)), event.start, event.end)
        found = {name: v[0] for name, v in factors.rain_factors(rain, event, earlier_mm).items()}
        if self.tide_m is None:
            return found | {"Max_1TD": calm_tide_m, "TD_Count": 0}
        tide = Tide(ends, pd.Series(self.tide_m), steps)
        return found | factors.tide_factors(tide, event, high_tide_m)


def _within(times: pd.DatetimeIndex, record: Rain | Tide) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(pd.Series(times).clip(record.start, record.end))


def _rain_mm(rain: Rain, edges: pd.DatetimeIndex) -> np.ndarray:
    amounts = rain.over_the_area(_within(edges, rain))
    if (gaps := np.isnan(amounts)).any():
        raise InputError(
            f"The rain has a gap at {spoken(edges[gaps.argmax()])}, and a gap is not taken as dry."
        )
    return amounts


def _tide_m(tide: Tide, times: pd.DatetimeIndex) -> np.ndarray:
    levels = tide.levels(_within(times, tide))
    if (gaps := np.isnan(levels)).any():
        raise InputError(
            f"There is no tide for {spoken(times[gaps.argmax()])}. Fill the gap or, if the file "
            "lists high waters alone, set low_water."
        )
    if times[0] < tide.start - 2 * HOUR or times[-1] > tide.end + 2 * HOUR:
        feedback.warn(
            f"The tide is known from {spoken(tide.start)} to {spoken(tide.end)} only. For the rain "
            "beyond that, it was held at the nearest reading."
        )
    return levels
