"""One site's rain and flow in whole seconds since 1970, so that windows are integer arithmetic.

Steps and the meaning of a stamp are those of ``series.time``.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from floodxai.runtime.errors import InputError
from floodxai.series import time

HOUR_S = int(time.HOUR.total_seconds())
DAY_S = int(time.DAY.total_seconds())
YEAR_S = 365.25 * DAY_S
STEPS_H = (1, 2, 3, 4, 6, 8, 12, 24)
MAX_STEPS = 10_000_000


def to_seconds(dates: pd.Series | np.ndarray) -> np.ndarray:
    return pd.DatetimeIndex(dates).tz_localize(None).to_numpy("datetime64[s]").astype(np.int64)


def from_seconds(seconds: np.ndarray) -> np.ndarray:
    return np.asarray(seconds, np.int64).astype("datetime64[s]").astype("datetime64[us]")


def step_in_seconds(times: np.ndarray, what: str) -> int:
    """The median spacing of sorted times, which must be a day or less."""
    step = int((time.usual_step(from_seconds(times)) or time.DAY).total_seconds())
    if step > DAY_S:
        raise InputError(
            f"The {what} has a value about every {step / DAY_S:.3g} days. Floods need daily or "
            "finer values, with dry steps written as 0."
        )
    return step


def middles_in_seconds(times: np.ndarray, step: int) -> np.ndarray:
    """The middle of the period in which each amount fell."""
    return to_seconds(time.step_middles(from_seconds(times), pd.Timedelta(seconds=step)))


@dataclass(frozen=True)
class Steps:
    """Even steps. Step ``i`` runs from ``time(i)`` to ``time(i + 1)``."""

    start: int
    length: int
    count: int

    @classmethod
    def covering(cls, middles: np.ndarray, length: int) -> "Steps":
        first, last = middles[0] // length, middles[-1] // length
        if last - first > MAX_STEPS:
            raise InputError(
                f"A rain record runs from {from_seconds(middles[0])} to "
                f"{from_seconds(middles[-1])}. It may span {MAX_STEPS:,} steps."
            )
        return cls(int(first * length), length, int(last - first + 1))

    def time(self, index: np.ndarray) -> np.ndarray:
        return self.start + index * self.length

    def index(self, times: np.ndarray) -> np.ndarray:
        return (times - self.start) // self.length

    def totals(self, middles: np.ndarray, amounts: np.ndarray, own_step: int) -> np.ndarray:
        """Amounts added up by step. A step that they do not fill is a gap, never a dry step."""
        index = self.index(middles)
        filled = np.bincount(index, minlength=self.count) * own_step > 0.999 * self.length
        return np.where(filled, np.bincount(index, amounts, self.count), np.nan)

    def means(self, times: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Values averaged by day, and given to each step of that day."""
        days = self.time(np.arange(self.count)) // DAY_S
        return pd.Series(values).groupby(times // DAY_S).mean().reindex(days).to_numpy()


@dataclass(frozen=True)
class Weather:
    """Basin-mean precipitation in mm per step, and the day's mean temperature if it is known."""

    steps: Steps
    rain: np.ndarray
    temperature: np.ndarray | None = None

    @cached_property
    def rain_sums(self) -> "RunningSums":
        return RunningSums(self.rain)

    @property
    def years(self) -> float:
        return float(np.isfinite(self.rain).sum() * self.steps.length / YEAR_S)


class RunningSums:
    """Totals and means of any stretches of a record with gaps."""

    def __init__(self, values: np.ndarray) -> None:
        self._sums = np.append(0, np.nancumsum(values))
        self._known = np.append(0, np.isfinite(values).cumsum())

    def mean(self, first: np.ndarray, stop: np.ndarray, coverage: float = 1.0) -> np.ndarray:
        """NaN where less than ``coverage`` of the stretch has values."""
        low, high = (np.clip(index, 0, len(self._sums) - 1) for index in (first, stop))
        known = self._known[high] - self._known[low]
        means = (self._sums[high] - self._sums[low]) / np.maximum(known, 1)
        return np.where(known >= coverage * (stop - first), means, np.nan)

    def total(self, first: np.ndarray, stop: np.ndarray, coverage: float = 1.0) -> np.ndarray:
        # Rounding makes equal totals compare equal, whatever came before them in the record.
        return np.round(self.mean(first, stop, coverage) * (stop - first), 5)


@dataclass(frozen=True)
class Hydrograph:
    """Discharge in m³/s at the times that have a value. A daily mean stands at its day's noon."""

    times: np.ndarray
    discharge: np.ndarray
    step: int

    @classmethod
    def of(cls, times: np.ndarray, discharge: np.ndarray, site: str) -> "Hydrograph":
        step = step_in_seconds(times, f"discharge of site {site}")
        one_a_day = step == DAY_S and (np.diff(times // DAY_S) > 0).all()
        return cls(middles_in_seconds(times, DAY_S) if one_a_day else times, discharge, step)

    def dates(self, index: np.ndarray) -> np.ndarray:
        times = self.times[index]
        return from_seconds(times // DAY_S * DAY_S if self.step == DAY_S else times)
