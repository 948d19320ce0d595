"""The tide in the DEM's datum, at any time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from scipy.interpolate import PchipInterpolator

from floodxai.roads.logs import read_log, unique_readings, usual_step
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.time import HOUR, Clock, in_hours

LengthUnit = Literal["auto", "metre", "cm", "mm", "foot"]
METRES = {"metre": 1.0, "cm": 0.01, "mm": 0.001, "foot": 0.3048}
# High and low waters, the coarsest record that still shows the peaks, are about 6.2 hours apart.
LONGEST_STEP_H = 7.5
LONGEST_BRIDGED_GAP_H = 2.0
_HIGHEST_M = 20
_FILL_VALUES = (99, 99.9, 99.99, 99.999, 999, 999.9, 9999, 99999, 32767)
_TIDE_NAMES = ("tide", "verified", "waterlevel", "sealevel", "level", "prediction", "predicted")


@dataclass(frozen=True)
class TideFormat:
    """``offsets_m`` is added to reach the DEM's datum: one for all files, or one for each."""

    unit: LengthUnit = "auto"
    zone: tzinfo | None = None
    column: str | None = None
    offsets_m: Sequence[float] = ()


class Tide:
    """A curve through the readings that never overshoots them, so high waters alone will do."""

    def __init__(self, times: pd.Series, levels_m: pd.Series, steps: pd.Series) -> None:
        self.start, self.end = times.iloc[0], times.iloc[-1]
        self._hours, self._levels = in_hours(times), levels_m.to_numpy()
        self._curve = PchipInterpolator(self._hours, self._levels, extrapolate=False)
        reach = np.maximum(1.5 * (steps / HOUR).to_numpy(), LONGEST_BRIDGED_GAP_H)
        self._bridged = np.diff(self._hours) <= np.maximum(reach[:-1], reach[1:]) + 1e-6

    def levels(self, times: pd.DatetimeIndex) -> np.ndarray:
        """NaN in a gap and outside the record."""
        hours = in_hours(times)
        before = (np.searchsorted(self._hours, hours, side="right") - 1).clip(0)
        known = np.append(self._bridged, False)[before] | (self._hours[before] == hours)
        return np.where(known, self._curve(hours).round(6), np.nan)

    def highest_reading(self, start: pd.Timestamp, end: pd.Timestamp) -> float:
        """From ``start`` up to, but not at, ``end``."""
        first, last = np.searchsorted(self._hours, in_hours(pd.DatetimeIndex([start, end])))
        return float(self._levels[first:last].max(initial=-np.inf))


def read_tide(files: Sequence[Path], clock: Clock, form: TideFormat, rise_m: float = 0.0) -> Tide:
    offsets = list(form.offsets_m) or [0.0]
    if len(offsets) not in (1, len(files)):
        raise InputError(
            f"There are {len(files)} tide files and {len(offsets)} offsets. Give one for all "
            "files, or one for each."
        )
    parts = [
        _readings(file, clock, form, offset + rise_m)
        for file, offset in zip(files, np.broadcast_to(offsets, len(files)), strict=True)
    ]
    readings = unique_readings(parts, "level", "the tide")
    return Tide(readings["time"], readings["level"], readings["step"])


def _readings(file: Path, clock: Clock, form: TideFormat, offset_m: float) -> pd.DataFrame:
    log = read_log(file, clock, form.zone)
    column = log.column(form.column, _TIDE_NAMES, "tide")
    unit, levels = log.unit(column, form.unit, METRES), log.numbers(column)
    filled = levels.abs().isin(_FILL_VALUES) & (levels.abs() * METRES[unit] > _HIGHEST_M / 4)
    feedback.drop(f"readings of {log.source}", filled.sum(), "a code for no data, such as -99")
    levels = (levels[~filled].dropna() * METRES[unit] + offset_m).round(6)
    step = usual_step(log.times[levels.index], f"The tide of {log.source}")
    if step > LONGEST_STEP_H * HOUR:
        raise InputError(
            f"The tide of {log.source} comes every {step / HOUR:g} hours, which hides its peaks. "
            "Give readings at least as often as high and low water."
        )
    if levels.abs().max() > _HIGHEST_M:
        raise InputError(
            f"The tide of {log.source} reaches {levels[levels.abs().idxmax()]:g} m in the DEM's "
            "datum. Check its unit and offset."
        )
    feedback.say(f"{log.source}: column {column}, unit {unit}, {offset_m:+g} m added.")
    return pd.DataFrame({"time": log.times[levels.index], "level": levels, "step": step})
