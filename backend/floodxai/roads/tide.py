"""The tide in the DEM's datum, at any time."""

import numpy as np
import pandas as pd
from scipy.interpolate import PchipInterpolator

from floodxai.runtime.errors import InputError
from floodxai.series.time import HOUR, in_hours, spoken

HIGH, LOW = "high", "low"
# From high water to low, where there are two tides a day.
HALF_TIDE = 6.2 * HOUR
LONGEST_BRIDGED_GAP_H = 2.0
# Where there is one tide a day, ebb or flood can last this long. Three half tides last longer.
_LONGEST_EBB_H = 17.5
_LONGEST_TIDE_H = 14.5


class Tide:
    """A curve through the readings that never overshoots them, so high and low waters will do.

    Between two high waters with no low water the curve is unknown, though the peaks are not.

    Args:
        times: Of the readings, in order.
        levels_m: Their levels.
        steps: The usual spacing around each, which tells a gap from a step.
        turns: ``HIGH`` or ``LOW`` for readings that are known to be a turn of the tide.
    """

    def __init__(
        self,
        times: pd.Series,
        levels_m: pd.Series,
        steps: pd.Series,
        turns: pd.Series | None = None,
    ) -> None:
        self._hours, self._levels = in_hours(times), levels_m.to_numpy()
        self._curve = PchipInterpolator(self._hours, self._levels, extrapolate=False)
        turn = np.full(len(times), "") if turns is None else turns.to_numpy(str)
        apart_h = np.diff(self._hours)
        reach_h = np.maximum(1.5 * (steps / HOUR).to_numpy(), LONGEST_BRIDGED_GAP_H)
        no_gap = apart_h <= np.maximum(reach_h[:-1], reach_h[1:]) + 1e-6
        both_turns = (turn[:-1] != "") & (turn[1:] != "")
        ebb_or_flood = (turn[:-1] != turn[1:]) & (apart_h <= _LONGEST_EBB_H)
        self._bridged = np.where(both_turns, ebb_or_flood, no_gap)
        between_highs = _are_successive_highs(turn, apart_h, no_gap)
        # A list of high waters also tells that there is no other for half a tide beyond its ends.
        self._only_peaks = np.concatenate([between_highs[:1], between_highs, between_highs[-1:]])
        self.start = times.iloc[0] - int(between_highs[0]) * HALF_TIDE
        self.end = times.iloc[-1] + int(between_highs[-1]) * HALF_TIDE

    def levels(self, times: pd.DatetimeIndex) -> np.ndarray:
        """NaN in a gap, outside the record, and between high waters that come alone."""
        hours = in_hours(times)
        before = (np.searchsorted(self._hours, hours, side="right") - 1).clip(0)
        known = np.append(self._bridged, False)[before] | (self._hours[before] == hours)
        return np.where(known, self._curve(hours).round(6), np.nan)

    def shows_only_peaks(self, times: pd.DatetimeIndex) -> np.ndarray:
        """Whether each time lies among high waters that come alone."""
        interval = np.searchsorted(self._hours, in_hours(times), side="right")
        return self._only_peaks[interval] & (times >= self.start) & (times <= self.end)

    def highest_reading(self, start: pd.Timestamp, end: pd.Timestamp) -> float:
        """From ``start`` up to, but not at, ``end``."""
        first, last = np.searchsorted(self._hours, in_hours(pd.DatetimeIndex([start, end])))
        return float(self._levels[first:last].max(initial=-np.inf))


def _are_successive_highs(turn: np.ndarray, apart_h: np.ndarray, no_gap: np.ndarray) -> np.ndarray:
    return (turn[:-1] == HIGH) & (turn[1:] == HIGH) & (no_gap | (apart_h <= _LONGEST_TIDE_H))


def with_low_waters(readings: pd.DataFrame, low_water_m: float) -> pd.DataFrame:
    """Put a low water midway between successive high waters, and half a tide beyond the ends.

    ``readings`` has ``time``, ``level``, ``step`` and ``turn``, in order of time.
    """
    times, turn = readings["time"].reset_index(drop=True), readings["turn"].to_numpy(str)
    highs = readings[turn == HIGH]
    if (too_low := highs["level"] <= low_water_m).any():
        raise InputError(
            f"low_water is not below the high water of {spoken(highs['time'][too_low].iloc[0])}. "
            "Give it in metres, in the DEM's datum."
        )
    apart = times.diff().shift(-1).iloc[:-1]
    no_gap = apart.to_numpy() <= 1.5 * readings["step"].to_numpy()[1:]
    alone = _are_successive_highs(turn, (apart / HOUR).to_numpy(), no_gap)
    low_times = pd.concat(
        [
            times.iloc[:1][alone[:1]] - HALF_TIDE,
            (times.iloc[:-1] + apart / 2)[alone],
            times.iloc[-1:][alone[-1:]] + HALF_TIDE,
        ]
    )
    lows = pd.DataFrame({"time": low_times, "level": low_water_m, "step": HALF_TIDE, "turn": LOW})
    return pd.concat([readings, lows]).sort_values("time")
