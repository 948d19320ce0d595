"""One site's rain and flow in whole seconds since 1970, so that windows are integer arithmetic.

Steps and the meaning of a stamp are those of ``series.time``.
"""

from collections.abc import Iterable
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
# A river above its flood threshold for longer than this has a threshold in another unit.
_LONGEST_SHARE_IN_FLOOD = 0.5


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
class Rainfall:
    """Known amounts in mm, each of a period of ``step`` seconds around its middle."""

    middles: np.ndarray
    amounts: np.ndarray
    step: int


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

    def totals(self, rainfall: Rainfall) -> np.ndarray:
        """Amounts added up by step. A step that they do not fill is a gap, never a dry step."""
        index = self.index(rainfall.middles)
        filled = np.bincount(index, minlength=self.count) * rainfall.step > 0.999 * self.length
        return np.where(filled, np.bincount(index, rainfall.amounts, self.count), np.nan)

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


@dataclass(frozen=True)
class SiteRecord:
    """One site's rows of the series table."""

    site: str
    times: np.ndarray
    values: dict[str, np.ndarray]

    def known(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The times at which a variable has a value, and the values."""
        values = self.values.get(name, np.full(len(self.times), np.nan))
        known = np.isfinite(values)
        return self.times[known], values[known]

    def rain_step(self) -> int:
        """The spacing of the precipitation in seconds, or 0 if there is none."""
        times, _ = self.known("precipitation")
        return step_in_seconds(times, f"precipitation of site {self.site}") if len(times) else 0

    def rainfall(self) -> Rainfall:
        (times, amounts), step = self.known("precipitation"), self.rain_step() or DAY_S
        return Rainfall(middles_in_seconds(times, step), amounts, step)

    def weather(self, rainfall: Rainfall, step: int) -> Weather | None:
        """The site's own rainfall or that of grids, in even steps, with the site's temperature."""
        if not len(rainfall.middles):
            return None
        steps, (times, warmth) = Steps.covering(rainfall.middles, step), self.known("temperature")
        temperature = steps.means(times, warmth) if len(times) else None
        if temperature is not None and np.isnan(temperature).all():
            temperature = None
        return Weather(steps, steps.totals(rainfall), temperature)

    def hydrograph(self, area_km2: float) -> Hydrograph | None:
        times, discharge = self._discharge(area_km2)
        return Hydrograph.of(times, discharge, self.site) if len(times) else None

    def _discharge(self, area_km2: float) -> tuple[np.ndarray, np.ndarray]:
        times, discharge = self.known("discharge")
        if len(times):
            return times, discharge
        times, runoff = self.known("runoff")
        return times, runoff * area_km2 / 86.4

    def in_flood(
        self, area_km2: float, stage_cm: float, threshold: float, quantile: float
    ) -> np.ndarray:
        """For each discharge: above the action stage, else the threshold, else the quantile."""
        times, discharge = self._discharge(area_km2)
        if np.isfinite(stage_cm):
            level_times, level = self.known("level")
            if not len(level):
                raise InputError(
                    f"Site {self.site} has an action stage, but the series has no level for it. "
                    "Add its level in cm, or give its threshold in m³/s instead."
                )
            above = np.interp(times, level_times, level, -np.inf, -np.inf) > stage_cm
            limit = f"action stage of {stage_cm:g} cm"
        elif np.isfinite(threshold):
            above, limit = discharge > threshold, f"threshold of {threshold:g} m³/s"
        else:
            return discharge > np.quantile(discharge, quantile)
        if above.mean() > _LONGEST_SHARE_IN_FLOOD and times[-1] - times[0] > 90 * DAY_S:
            raise InputError(
                f"Site {self.site} is above its {limit} for {above.mean():.0%} of its record. "
                "Check that value's unit."
            )
        return above


def split_by_site(series: pd.DataFrame) -> dict[str, SiteRecord]:
    """The series must be sorted by site and date."""
    times = to_seconds(series["date"])
    values = {name: series[name].to_numpy() for name in series.columns.drop(["site", "date"])}
    codes, sites = pd.factorize(series["site"])
    edges = np.searchsorted(codes, np.arange(len(sites) + 1))
    return {
        site: SiteRecord(
            site, times[first:stop], {name: own[first:stop] for name, own in values.items()}
        )
        for site, first, stop in zip(sites, edges[:-1], edges[1:], strict=True)
    }


def common_step(own_steps: Iterable[int], wanted_h: int | None) -> int:
    """The step of every site's rain: as asked, or else the coarsest site's, and an hour or more."""
    coarsest = max(own_steps, default=0)
    if wanted_h is None:
        fitting = (h * HOUR_S for h in STEPS_H if coarsest and h * HOUR_S % coarsest == 0)
        return next(fitting, 24 * HOUR_S)
    if wanted_h not in STEPS_H:
        raise InputError(f"The rain step must be one of {', '.join(map(str, STEPS_H))} hours.")
    if coarsest and wanted_h * HOUR_S % coarsest:
        raise InputError(
            f"Rain that comes every {coarsest / HOUR_S:g} h cannot be put into steps of "
            f"{wanted_h} h."
        )
    return wanted_h * HOUR_S
