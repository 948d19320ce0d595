"""What is known on an issue day: each gauge's normals, and how its river and weather depart.

Every array is cut at the issue day before it is used.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat

from floodxai.learn.model_file import Record
from floodxai.onset.rule import Hydrographs, OnsetRule, Onsets, first_day
from floodxai.onset.station_years import AUTUMN_DAYS, WIDTH, StationYears, column, row_means
from floodxai.series.snow import banded_pack

MINIMUM_ONSETS = 4
FORECAST_DAYS = 14
# A reading older than this says nothing about today's river.
FRESH_DAYS = 5
_OCTOBER_FIRST = -91
# The share of a window's days that its weather needs.
_COVERAGE = 0.4
_ANGLE = 2 * np.pi * (np.arange(WIDTH) - AUTUMN_DAYS) / 365.25
_SEASONS = np.stack([np.ones(WIDTH), np.cos(_ANGLE), np.sin(_ANGLE)], axis=1)
_SNOW_STEP, _SNOW_DAYS = 5, 98
# A gauge's spread of onsets is drawn towards that of all gauges by this many years.
_SPREAD_PRIOR = 8

# Each predictor's label and unit.
_DAY, _SHARE = "day of year", "× usual"
ON_ISSUE_DATE = {
    "usual_onset": ("Usual onset", _DAY),
    "winter_precipitation": ("Precipitation since autumn", _SHARE),
    "snowpack": ("Snowpack", _SHARE),
    "issue_day": ("Issue date", _DAY),
    "days_to_usual": ("Time to the usual onset", "days"),
    "usual_wait": ("Usual wait from here", "days"),
    "height": ("River above its winter median", "× usual range"),
    "height_for_snow": ("River height, allowing for snow", "× likely range"),
    "highest": ("Highest so far", "× usual range"),
    "change_1d": ("Change of the river in a day", "× usual range"),
    "change_3d": ("Change of the river in 3 days", "× usual range"),
    "under_ice": ("Stable ice", ""),
    "breaking_up": ("Breakup seen", ""),
    "temperature_1d": ("Today's temperature", "°C above normal"),
    "temperature_5d": ("Temperature of the last 5 days", "°C above normal"),
    "thaw_14d": ("Degree days of the last 14 days", "°C days"),
}
COMING = {
    "coming_temperature_3d": ("Forecast temperature, 3 days", "°C above normal"),
    "coming_temperature_7d": ("Forecast temperature, 7 days", "°C above normal"),
    "coming_temperature_14d": ("Forecast temperature, 14 days", "°C above normal"),
    "coming_precipitation": ("Forecast precipitation, 7 days", _SHARE),
}


class Gauge(Record):
    """``temperature`` is the mean, cosine and sine of the year; ``snow`` is of every fifth day."""

    onsets: Annotated[list[FiniteFloat], Field(min_length=1)]
    amplitude: dict[str, Annotated[FiniteFloat, Field(gt=0)]]
    waits_for_breakup: bool
    temperature: tuple[FiniteFloat, FiniteFloat, FiniteFloat] | None
    precipitation: FiniteFloat | None
    snow: Annotated[list[FiniteFloat], Field(min_length=_SNOW_DAYS, max_length=_SNOW_DAYS)] | None


def describe_gauges(years: StationYears, onsets: Onsets, rows: np.ndarray) -> dict[str, Gauge]:
    """From the given station-years, which must have onsets."""
    groups = years.by_site(rows)
    gauges = {site: _gauge(years, onsets, own) for site, own in groups.items()}
    snow = Normals.of(gauges, years).snow_on_ground(years)[:, ::_SNOW_STEP]
    for site, gauge in gauges.items():
        if gauge.temperature and gauge.precipitation:
            usual_snow = snow[groups[site]].mean(axis=0).astype(float).round(2)
            gauges[site] = gauge.model_copy(update={"snow": usual_snow.tolist()})
    return gauges


def _gauge(years: StationYears, onsets: Onsets, rows: np.ndarray) -> Gauge:
    amplitude = pd.Series(onsets.hydrographs.amplitude[rows]).groupby(years.variable[rows]).median()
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
        amplitude=amplitude[amplitude > 0].to_dict(),
        waits_for_breakup=bool(np.isfinite(onsets.breakup_day[rows]).mean() >= 0.5),
        temperature=seasons,
        precipitation=cold_half.mean() if cold_half.size >= 120 and cold_half.any() else None,
        snow=None,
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
    waits_for_breakup: np.ndarray
    temperature: np.ndarray
    precipitation: np.ndarray
    snow: np.ndarray

    @classmethod
    def of(cls, gauges: Mapping[str, Gauge], years: StationYears) -> "Normals":
        def per_row(values: list[object]) -> np.ndarray:
            return pd.DataFrame(values, list(gauges), dtype=float).reindex(years.site).to_numpy()

        each = gauges.values()
        onsets = pd.DataFrame({site: pd.Series(gauge.onsets) for site, gauge in gauges.items()}).T
        usual = onsets.median(axis=1)
        days_late = onsets.sub(usual, axis=0)
        prior = _SPREAD_PRIOR * np.nanmean(days_late.abs())
        spread = (days_late.abs().sum(axis=1) + prior) / (days_late.count(axis=1) + _SPREAD_PRIOR)
        spread = spread.clip(lower=1)
        departures = days_late.div(spread, axis=0).to_numpy()
        amplitudes = [
            gauges[site].amplitude.get(variable, np.nan) if site in gauges else np.nan
            for site, variable in zip(years.site, years.variable, strict=True)
        ]
        return cls(
            onsets=onsets.reindex(years.site).to_numpy(),
            usual=usual.reindex(years.site).to_numpy(),
            spread=spread.reindex(years.site).to_numpy(),
            departures=np.sort(departures[np.isfinite(departures)]),
            amplitude=np.array(amplitudes),
            waits_for_breakup=per_row([gauge.waits_for_breakup for gauge in each])[:, 0] == 1,
            temperature=per_row([gauge.temperature or [np.nan] * 3 for gauge in each]) @ _SEASONS.T,
            precipitation=per_row([gauge.precipitation for gauge in each])[:, 0],
            snow=per_row([gauge.snow or [np.nan] * _SNOW_DAYS for gauge in each]),
        )

    def snow_on_ground(self, years: StationYears) -> np.ndarray:
        """Gaps in the weather take the normals, which keeps each day free of later ones."""
        temperature, precipitation = years.daily["temperature"], years.daily["precipitation"]
        return banded_pack(
            np.where(np.isnan(temperature), self.temperature, temperature),
            np.where(np.isnan(precipitation), self.precipitation[:, None], precipitation),
        )[1]

    def climatology(self, after: np.ndarray) -> np.ndarray:
        """The median of the gauge's own onsets that came later than the day ``after``."""
        later = np.ma.array(self.onsets, mask=~(self.onsets > after[:, None]))
        next_day = np.where(np.isnan(self.usual), np.nan, after + 1)
        return np.ma.median(later, axis=1).filled(next_day)

    def expected(self, after: np.ndarray) -> np.ndarray:
        """As ``climatology``, but from all gauges' departures: steady where few years are left."""
        passed = np.searchsorted(self.departures, (after - self.usual) / self.spread, "right")
        passed[after == 0] = 0
        middle = np.minimum((passed + len(self.departures)) // 2, len(self.departures) - 1)
        return np.maximum(self.usual + self.spread * self.departures[middle], after + 1)


def forecast_cases(
    years: StationYears, normals: Normals, rule: OnsetRule, issue_days: Sequence[int]
) -> pd.DataFrame:
    """A case for each station-year on each day. ``started_day`` is NaN until it has risen."""
    snow = normals.snow_on_ground(years)
    each_day = [
        _river_on(day, years, normals, rule, _weather_on(day, years, normals, snow))
        for day in issue_days
    ]
    return pd.concat(each_day, ignore_index=True)


def _river_on(
    day: int, years: StationYears, normals: Normals, rule: OnsetRule, weather: dict[str, np.ndarray]
) -> pd.DataFrame:
    river = years.days("river", 1, day)
    curves = Hydrographs.of(river, years.variable == "level", rule)
    last_reading = np.nan_to_num(day - first_day(np.isfinite(river[:, ::-1]), 0))
    per_range = np.where(day - last_reading <= FRESH_DAYS, 1 / normals.amplitude, np.nan)
    breakup = first_day(years.days("breakup", rule.search_start, day), rule.search_start)
    under_ice = years.days("stable_ice", day - 2, day).any(axis=1)
    # The year's amplitude is not known yet, so the usual one stands in until the river passes it.
    rise = curves.first_rise(rule, np.fmax(normals.amplitude, curves.amplitude))
    held_by_ice = normals.waits_for_breakup & under_ice & np.isnan(breakup)
    onset = np.fmax(rise, breakup - rule.breakup_lead_days)
    quiet_until = np.where(last_reading >= rule.search_start, last_reading, 0)
    base = normals.expected(quiet_until)
    latest, day_ago, days_ago = (curves.filled[:, max(day - 1 - lag, 0)] for lag in (0, 1, 3))
    height = (latest - curves.baseline) * per_range
    columns = {
        "row": np.arange(len(years)),
        "started_day": np.where(np.isnan(rise) | held_by_ice, np.nan, onset),
        "last_reading": last_reading,
        "base": base,
        "climatology": normals.climatology(quiet_until),
        "spread": normals.spread,
        "usual_onset": normals.usual,
        "issue_day": day,
        "days_to_usual": normals.usual - day,
        "usual_wait": base - day,
        "height": height,
        "height_for_snow": height / np.nan_to_num(weather["winter_precipitation"], nan=1).clip(0.2),
        "highest": curves.amplitude / normals.amplitude,
        "change_1d": (latest - day_ago) * per_range,
        "change_3d": (latest - days_ago) * per_range,
        "under_ice": under_ice.astype(float),
        "breaking_up": np.isfinite(breakup).astype(float),
    }
    return pd.DataFrame(columns | weather)


def _weather_on(
    day: int, years: StationYears, normals: Normals, snow: np.ndarray
) -> dict[str, np.ndarray]:
    temperature = years.days("temperature", day - 13, day)
    departure = temperature - normals.temperature[:, column(day - 13) : column(day) + 1]
    since_autumn = years.days("precipitation", _OCTOBER_FIRST, day)
    wetness = row_means(since_autumn, _COVERAGE) / normals.precipitation
    usual_snow = normals.snow[:, min(round(column(day) / _SNOW_STEP), _SNOW_DAYS - 1)]
    snowpack = (snow[:, column(day)] + 1) / (usual_snow + 1)
    return {
        "winter_precipitation": wetness,
        "snowpack": np.where(np.isnan(wetness), np.nan, snowpack),
        "temperature_1d": np.where(np.isnan(departure[:, -1]), departure[:, -2], departure[:, -1]),
        "temperature_5d": row_means(departure[:, -5:], _COVERAGE),
        "thaw_14d": 14 * row_means(temperature.clip(0), _COVERAGE),
    }


def _coming_days(daily: np.ndarray, cases: pd.DataFrame) -> np.ndarray:
    """(case, day): a (station-year, day) array on the days that follow each case's issue date."""
    days = cases["issue_day"].to_numpy()[:, None] + np.arange(1, FORECAST_DAYS + 1)
    return daily[cases["row"].to_numpy()[:, None], np.minimum(column(days), WIDTH - 1)]


def with_weather_forecast(
    cases: pd.DataFrame, normals: Normals, temperature: np.ndarray, precipitation: np.ndarray
) -> pd.DataFrame:
    """Add what a (case, day) weather forecast says. Days that it lacks count as normal."""
    warmth = np.nan_to_num(temperature - _coming_days(normals.temperature, cases))
    usual_mm = normals.precipitation[cases["row"]]
    wetness = np.nan_to_num(precipitation[:, :7] / usual_mm[:, None], nan=1).mean(axis=1)
    coming = {f"coming_temperature_{days}d": warmth[:, :days].mean(axis=1) for days in (3, 7, 14)}
    return cases.assign(**coming, coming_precipitation=wetness)


def simulate_weather_forecasts(
    years: StationYears, cases: pd.DataFrame, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """For training: the weather that came, for 3 to 14 days, with errors that grow with the lead.

    Temperature is off by 1.3 °C on the first day and 5.2 °C on the last, as a standard deviation.
    """
    generator, count = np.random.default_rng(seed), len(cases)
    lead = np.arange(1, FORECAST_DAYS + 1)
    drift = generator.normal(size=(2, count, FORECAST_DAYS)).cumsum(axis=2) / np.sqrt(lead)
    reach = np.where(lead <= generator.integers(3, FORECAST_DAYS + 1, (count, 1)), 1, np.nan)
    scatter = 0.3 + 0.08 * lead
    temperature = _coming_days(years.daily["temperature"], cases) + (1 + 0.3 * lead) * drift[0]
    factor = np.exp(scatter * drift[1] - scatter**2 / 2)
    return temperature * reach, _coming_days(years.daily["precipitation"], cases) * factor * reach
