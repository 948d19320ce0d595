"""What is known on an issue date. Every array here is cut at that day before it is used."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from floodxai.onset.normals import Normals
from floodxai.onset.predictors import Cases
from floodxai.onset.rule import Hydrographs, Rule, first_day
from floodxai.onset.station_years import WIDTH, StationYears, column

FORECAST_DAYS = 14
# A reading older than this says nothing about today's river.
FRESH_DAYS = 5
_OCTOBER_FIRST = -91


def forecast_cases(
    years: StationYears, normals: Normals, rule: Rule, issue_days: Sequence[int]
) -> Cases:
    """Each station-year on each day. ``about["started_day"]`` is NaN until it has risen."""
    snow = normals.snow_on_ground(years)
    parts = [_on_day(years, normals, snow[:, column(day)], rule, day) for day in issue_days]
    about, x = (
        pd.DataFrame({name: np.concatenate([part[name] for part in side]) for name in side[0]})
        for side in zip(*parts, strict=True)
    )
    return Cases(about, x)


def _on_day(
    years: StationYears, normals: Normals, snow: np.ndarray, rule: Rule, day: int
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    river = years.days("river", 1, day)
    curves = Hydrographs.of(river, years.variable == "level", rule)
    last_reading = np.nan_to_num(day - first_day(np.isfinite(river[:, ::-1]), 0))
    fresh = np.where(day - last_reading <= FRESH_DAYS, 1 / normals.amplitude, np.nan)
    breakup = first_day(years.days("breakup", rule.search_start, day), rule.search_start)
    under_ice = years.days("stable_ice", day - 2, day).any(axis=1)
    # The year's amplitude is not known yet, so the usual one stands in until the river passes it.
    rise = curves.first_rise(rule, np.fmax(normals.amplitude, curves.amplitude))
    held_by_ice = normals.waits_for_breakup & under_ice & np.isnan(breakup)
    started = np.where(
        np.isnan(rise) | held_by_ice, np.nan, np.fmax(rise, breakup - rule.breakup_lead_days)
    )
    quiet_until = np.where(last_reading >= rule.search_start, last_reading, 0)
    base = normals.expected(quiet_until)
    about = {
        "row": np.arange(len(years)),
        "issue_day": np.full(len(years), day),
        "started_day": started,
        "last_reading": last_reading,
        "base": base,
        "climatology": normals.climatology(quiet_until),
        "usual": normals.usual,
        "spread": normals.spread,
    }
    weather = _past_weather(years, normals, snow, day)
    latest, day_ago, days_ago = (curves.filled[:, max(day - 1 - lag, 0)] for lag in (0, 1, 3))
    height = (latest - curves.baseline) * fresh
    x = {
        "usual_onset": normals.usual,
        "issue_day": about["issue_day"],
        "days_to_usual": normals.usual - day,
        "usual_wait": base - day,
        "height": height,
        "height_for_snow": height / np.nan_to_num(weather["winter_precipitation"], nan=1).clip(0.2),
        "highest": curves.amplitude / normals.amplitude,
        "change_1d": (latest - day_ago) * fresh,
        "change_3d": (latest - days_ago) * fresh,
        "under_ice": under_ice.astype(float),
        "breaking_up": np.isfinite(breakup).astype(float),
    }
    return about, x | weather


def _past_weather(
    years: StationYears, normals: Normals, snow: np.ndarray, day: int
) -> dict[str, np.ndarray]:
    temperature = years.days("temperature", day - 13, day)
    departure = temperature - normals.temperature[:, column(day - 13) : column(day) + 1]
    wetness = _mean(years.days("precipitation", _OCTOBER_FIRST, day)) / normals.precipitation
    return {
        "winter_precipitation": wetness,
        "snowpack": np.where(np.isnan(wetness), np.nan, (snow + 1) / (normals.usual_snow(day) + 1)),
        "temperature_1d": np.where(np.isnan(departure[:, -1]), departure[:, -2], departure[:, -1]),
        "temperature_5d": _mean(departure[:, -5:]),
        "thaw_14d": 14 * _mean(temperature.clip(0)),
    }


def _mean(values: np.ndarray) -> np.ndarray:
    """Of each row that has at least 40% of its values."""
    known = np.isfinite(values).sum(axis=1)
    return np.nansum(values, axis=1) / np.where(known >= 0.4 * values.shape[1], known, np.nan)


def coming_days(daily: np.ndarray, cases: Cases) -> np.ndarray:
    """(case, day): a (station-year, day) array on the days that follow each case's issue date."""
    days = cases.about["issue_day"].to_numpy()[:, None] + np.arange(1, FORECAST_DAYS + 1)
    return daily[cases.about["row"].to_numpy()[:, None], np.minimum(column(days), WIDTH - 1)]


def with_weather_forecast(
    cases: Cases, normals: Normals, temperature: np.ndarray, precipitation: np.ndarray
) -> Cases:
    """Add what a (case, day) weather forecast says. Days that it lacks count as normal."""
    warmth = np.nan_to_num(temperature - coming_days(normals.temperature, cases))
    usual_mm = normals.precipitation[cases.about["row"]]
    wetness = np.nan_to_num(precipitation[:, :7] / usual_mm[:, None], nan=1).mean(axis=1)
    coming = {f"coming_temperature_{days}d": warmth[:, :days].mean(axis=1) for days in (3, 7, 14)}
    return Cases(cases.about, cases.x.assign(**coming, coming_precipitation=wetness))


def simulate_weather_forecasts(
    years: StationYears, cases: Cases, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """For training: the weather that came, for 3 to 14 days, with errors that grow with the lead.

    Temperature is off by 1.3 °C on the first day and 5.2 °C on the last, as a standard deviation.
    """
    generator, count = np.random.default_rng(seed), len(cases.about)
    lead = np.arange(1, FORECAST_DAYS + 1)
    drift = generator.normal(size=(2, count, FORECAST_DAYS)).cumsum(axis=2) / np.sqrt(lead)
    reach = np.where(lead <= generator.integers(3, FORECAST_DAYS + 1, (count, 1)), 1, np.nan)
    scatter = 0.3 + 0.08 * lead
    temperature = coming_days(years.daily["temperature"], cases) + (1 + 0.3 * lead) * drift[0]
    factor = np.exp(scatter * drift[1] - scatter**2 / 2)
    return temperature * reach, coming_days(years.daily["precipitation"], cases) * factor * reach
