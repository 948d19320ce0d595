"""What is usual at each gauge: its onsets, its flood and its weather."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat, model_validator

from floodxai.learn.model_file import Record
from floodxai.onset.rule import Onsets
from floodxai.onset.station_years import AUTUMN_DAYS, WIDTH, StationYears, column
from floodxai.series.snow import banded_pack

MINIMUM_ONSETS = 4
PAST_YEARS = 20
# Without any precipitation record, snow gathers at this rate and only temperature varies.
STAND_IN_MM = 1.5
_ANGLE = 2 * np.pi * (np.arange(WIDTH) - AUTUMN_DAYS) / 365.25
_SEASONS = np.stack([np.ones(WIDTH), np.cos(_ANGLE), np.sin(_ANGLE)], axis=1)
SNOW_STEP, _SNOW_DAYS = 5, 98
# A gauge's spread of onsets is drawn towards that of all gauges by this many years.
_SPREAD_PRIOR = 8
# The margin of a confirmed start, in standard deviations of the logarithm of the amplitude.
_MARGIN_DEVIATIONS, _WIDEST_MARGIN = 0.85, 2
# Past weather takes a byte a value: half degrees, and eighths of the root of a day's millimetres.
_STEPS_PER_DEGREE, _STEPS_PER_ROOT_MM = 2, 8


class Gauge(Record):
    """A gauge's record, as far as a forecast needs it. Models of 0.1.0 end at ``snow``.

    Attributes:
        onsets: One for each of its ``years``.
        amplitude: The median, for each variable; ``baseline`` is the same for its winter median.
        waits_for_breakup: Whether most years have a breakup date, which holds the onset back.
        temperature: The mean, cosine and sine of the year.
        precipitation: The daily mean from autumn to late spring.
        snow: The mean simulated snowpack on every fifth day.
        rise_at_onset: How far it has usually climbed in the month to its onset, × its amplitude.
        margin: A start is confirmed once it would count in a flood this many times the likely one.
        past_weather: Some of its years' temperature and precipitation, packed.
    """

    onsets: Annotated[list[FiniteFloat], Field(min_length=1)]
    amplitude: dict[str, Annotated[FiniteFloat, Field(gt=0)]]
    waits_for_breakup: bool
    temperature: tuple[FiniteFloat, FiniteFloat, FiniteFloat] | None
    precipitation: FiniteFloat | None
    snow: Annotated[list[FiniteFloat], Field(min_length=_SNOW_DAYS, max_length=_SNOW_DAYS)] | None
    years: list[int] = Field(default_factory=list)
    baseline: dict[str, FiniteFloat] = Field(default_factory=dict)
    rise_at_onset: Annotated[FiniteFloat, Field(gt=0)] | None = None
    margin: Annotated[float, Field(ge=1, le=_WIDEST_MARGIN)] = 1
    past_weather: str = ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(set(self.years)) != len(self.years) or len(self.years) not in (0, len(self.onsets)):
            raise ValueError("each onset needs a year of its own")
        self.weather()
        return self

    def weather(self) -> tuple[np.ndarray, np.ndarray]:
        """The (past year, day) temperature and precipitation."""
        packed = np.frombuffer(base64.b64decode(self.past_weather), np.int8)
        temperature, root_mm = packed.reshape(2, -1, WIDTH).astype(np.float32)
        return temperature / _STEPS_PER_DEGREE, (root_mm / _STEPS_PER_ROOT_MM) ** 2


def _packed(temperature: np.ndarray, precipitation: np.ndarray) -> str:
    steps = np.stack([temperature * _STEPS_PER_DEGREE, np.sqrt(precipitation) * _STEPS_PER_ROOT_MM])
    return base64.b64encode(steps.round().clip(-127, 127).astype(np.int8).tobytes()).decode()


def recent_rise(filled: np.ndarray) -> np.ndarray:
    """How far each row's last day is above its lowest of 30, since rivers sink through a winter."""
    return filled[:, -1] - filled[:, -30:].min(axis=1)


def describe_gauges(years: StationYears, onsets: Onsets, rows: np.ndarray) -> dict[str, Gauge]:
    """From the given station-years, which must have onsets."""
    groups = years.by_site(rows)
    gauges = {site: _gauge(years, onsets, own) for site, own in groups.items()}
    if not any(gauge.temperature for gauge in gauges.values()):
        return gauges
    temperature, precipitation = Normals.of(gauges, years).weather(years)
    snow = banded_pack(temperature, precipitation)[1][:, ::SNOW_STEP]
    spring_is_known = np.isfinite(years.days("temperature", 60, 180)).mean(axis=1) >= 0.7
    for site, gauge in gauges.items():
        if gauge.temperature:
            own = groups[site]
            known = own[spring_is_known[own]]
            # Spread over the record, like the onsets that the season is learnt from.
            kept = known[
                np.linspace(0, len(known) - 1, min(len(known), PAST_YEARS)).round().astype(int)
            ]
            usual_snow = snow[own].mean(axis=0).astype(float).round(2).tolist()
            learnt = {
                "snow": usual_snow if gauge.precipitation else None,
                "past_weather": _packed(temperature[kept], precipitation[kept]),
            }
            gauges[site] = gauge.model_copy(update=learnt)
    return gauges


def _medians(values: np.ndarray, variable: np.ndarray) -> dict[str, float]:
    known = np.isfinite(values)
    names = np.unique(variable[known]).tolist()
    return {name: np.median(values[known & (variable == name)]) for name in names}


def _gauge(years: StationYears, onsets: Onsets, rows: np.ndarray) -> Gauge:
    curves, variable = onsets.hydrographs, years.variable[rows]
    amplitude = _medians(curves.amplitude[rows], variable)
    amplitude = {name: median for name, median in amplitude.items() if median > 0}
    month = (onsets.day[rows, None].astype(int) + np.arange(-30, 0)).clip(0)
    usual = np.array([amplitude.get(name, np.nan) for name in variable])
    climb = recent_rise(curves.filled[rows[:, None], month]) / usual
    scatter = np.log(pd.Series(curves.amplitude[rows] / usual).clip(lower=0.1)).std()
    temperature = years.daily["temperature"][rows]
    counts = np.isfinite(temperature).sum(axis=0)
    seasons = None
    if (counts[column(1) :] > 0).sum() >= 120:
        weight, mean = np.sqrt(counts), np.nansum(temperature, axis=0) / np.maximum(counts, 1)
        seasons = tuple(np.linalg.lstsq(_SEASONS * weight[:, None], mean * weight)[0])
    cold_half = years.daily["precipitation"][rows, : column(150)]
    cold_half = cold_half[np.isfinite(cold_half)]
    return Gauge(
        onsets=onsets.day[rows].tolist(),
        amplitude=amplitude,
        waits_for_breakup=bool(np.isfinite(onsets.breakup_day[rows]).mean() >= 0.5),
        temperature=seasons,
        precipitation=cold_half.mean() if cold_half.size >= 120 and cold_half.any() else None,
        snow=None,
        years=years.year[rows].tolist(),
        baseline=_medians(curves.baseline[rows], variable),
        rise_at_onset=np.fmax(pd.Series(climb).median(), 0.05),
        margin=min(np.exp(_MARGIN_DEVIATIONS * np.fmax(scatter, 0)), _WIDEST_MARGIN),
    )


@dataclass(frozen=True)
class Normals:
    """The normals of each station-year's gauge, with NaN where it has none.

    ``departures`` are all gauges' onsets from their own usual one, in units of their ``spread``.
    """

    onsets: np.ndarray
    usual: np.ndarray
    spread: np.ndarray
    departures: np.ndarray
    amplitude: np.ndarray
    baseline: np.ndarray
    rise_at_onset: np.ndarray
    margin: np.ndarray
    waits_for_breakup: np.ndarray
    temperature: np.ndarray
    precipitation: np.ndarray
    snow: np.ndarray

    @classmethod
    def of(cls, gauges: Mapping[str, Gauge], years: StationYears) -> "Normals":
        def per_row(values: list[object]) -> np.ndarray:
            return pd.DataFrame(values, list(gauges), dtype=float).reindex(years.site).to_numpy()

        def per_variable(values: list[dict[str, float]]) -> np.ndarray:
            by_site = dict(zip(gauges, values, strict=True))
            pairs = zip(years.site, years.variable, strict=True)
            return np.array([by_site.get(site, {}).get(name, np.nan) for site, name in pairs])

        each = gauges.values()
        onsets = pd.DataFrame({site: pd.Series(gauge.onsets) for site, gauge in gauges.items()}).T
        usual = onsets.median(axis=1)
        days_late = onsets.sub(usual, axis=0)
        prior = _SPREAD_PRIOR * np.nanmean(days_late.abs())
        spread = (days_late.abs().sum(axis=1) + prior) / (days_late.count(axis=1) + _SPREAD_PRIOR)
        spread = spread.clip(lower=1)
        departures = days_late.div(spread, axis=0).to_numpy()
        return cls(
            onsets=onsets.reindex(years.site).to_numpy(),
            usual=usual.reindex(years.site).to_numpy(),
            spread=spread.reindex(years.site).to_numpy(),
            departures=np.sort(departures[np.isfinite(departures)]),
            amplitude=per_variable([gauge.amplitude for gauge in each]),
            baseline=per_variable([gauge.baseline for gauge in each]),
            rise_at_onset=per_row([gauge.rise_at_onset for gauge in each])[:, 0],
            margin=per_row([gauge.margin for gauge in each])[:, 0],
            waits_for_breakup=per_row([gauge.waits_for_breakup for gauge in each])[:, 0] == 1,
            temperature=per_row([gauge.temperature or [np.nan] * 3 for gauge in each]) @ _SEASONS.T,
            precipitation=per_row([gauge.precipitation for gauge in each])[:, 0],
            snow=per_row([gauge.snow or [np.nan] * _SNOW_DAYS for gauge in each]),
        )

    def weather(self, years: StationYears) -> tuple[np.ndarray, np.ndarray]:
        """Temperature and precipitation. Gaps take the normals, and never a later day."""
        usual_mm = np.nan_to_num(self.precipitation, nan=STAND_IN_MM)[:, None]
        temperature, precipitation = years.daily["temperature"], years.daily["precipitation"]
        return (
            np.where(np.isnan(temperature), self.temperature, temperature),
            np.where(np.isnan(precipitation), usual_mm, precipitation),
        )

    def climatology(self, after: np.ndarray) -> np.ndarray:
        """The median of the gauge's own onsets that came later than the day ``after``."""
        later = np.ma.array(self.onsets, mask=~(self.onsets > after[:, None]))
        next_day = np.where(np.isnan(self.usual), np.nan, after + 1)
        return np.ma.median(later, axis=1).filled(next_day).round()

    def chance(self, after: int, by: int) -> np.ndarray:
        """Of the gauge's onsets later than ``after``, the share ``by`` a day; 1 if none."""
        later = self.onsets > after
        count = later.sum(axis=1)
        return np.where(count, (later & (self.onsets <= by)).sum(axis=1) / count.clip(1), 1)

    def expected(self, after: np.ndarray) -> np.ndarray:
        """As ``climatology``, but from all gauges' departures: steady where few years are left."""
        passed = np.searchsorted(self.departures, (after - self.usual) / self.spread, "right")
        passed[after == 0] = 0
        middle = np.minimum((passed + len(self.departures)) // 2, len(self.departures) - 1)
        return np.maximum(self.usual + self.spread * self.departures[middle], after + 1)
