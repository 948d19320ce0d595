"""What is known on an issue day: whether the rise has started, and how river and weather depart.

Every array is cut at the issue day before it is used.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from floodxai.onset.normals import SNOW_STEP, Normals, recent_rise
from floodxai.onset.rule import Hydrographs, OnsetRule, first_day
from floodxai.onset.station_years import WIDTH, StationYears, column, row_means
from floodxai.series.snow import banded_pack

FORECAST_DAYS = 14
# The standard deviation that a forecast of temperature is taken to have on each of its days.
FORECAST_ERROR_C = 1 + 0.3 * np.arange(1, FORECAST_DAYS + 1)
# A reading older than this says nothing about today's river.
FRESH_DAYS = 5
_OCTOBER_FIRST = -91
# The share of a window's days that its weather needs.
_COVERAGE = 0.4
# The flood's discharge grows with this power of the snowpack, and its level with half of it.
_SNOW_POWER = 0.7
# A pack thinner than this says little of the flood.
_THIN_SNOW_MM = 30
# Where breakup sets the onset, it follows the last stable ice within this many days.
_LOOSE_ICE_DAYS = 7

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
FOR_HAZARD = {
    "recent_rise": ("Rise of the river so far", "× usual at onset"),
    "ice_state": ("River ice", "(0 stable, 1 loose, 2 broken up)"),
    "snow_store": ("Snow of this winter", _SHARE),
    "other_gauges": ("Timing of other gauges", "days late"),
    "linked_rise": ("Rise at linked gauges", "× likely range"),
    "recent_weather": ("Warmth and melt so far", "°C above normal, last 5 days"),
    "coming_weather": ("Weather forecast", "°C above normal, next 7 days"),
}
COMING = {
    "coming_temperature_3d": ("Forecast temperature, 3 days", "°C above normal"),
    "coming_temperature_7d": ("Forecast temperature, 7 days", "°C above normal"),
    "coming_temperature_14d": ("Forecast temperature, 14 days", "°C above normal"),
    "coming_precipitation": ("Forecast precipitation, 7 days", _SHARE),
}


def forecast_cases(
    years: StationYears, normals: Normals, rule: OnsetRule, issue_days: Sequence[int]
) -> pd.DataFrame:
    """A case for each station-year on each day.

    ``started_day`` is NaN until it has ``started``, and after that if the start was not seen.
    The river is described as it was on ``seen_day``: that of its last reading, if that is fresh.
    """
    has_snow = np.isfinite(normals.snow).any()
    snow = banded_pack(*normals.weather(years))[1] if has_snow else np.zeros((len(years), WIDTH))
    each_day = [
        _river_on(day, years, normals, rule, _weather_on(day, years, normals, snow))
        for day in issue_days
    ]
    return pd.DataFrame(
        {name: np.concatenate([own[name] for own in each_day]) for name in each_day[0]}
    )


def _river_on(
    day: int, years: StationYears, normals: Normals, rule: OnsetRule, weather: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    river = years.days("river", 1, day)
    curves = Hydrographs.of(river, years.variable == "level", rule)
    has_winter = np.isfinite(curves.baseline)
    curves = curves.with_baseline(np.where(has_winter, curves.baseline, normals.baseline))
    last_reading = np.nan_to_num(day - first_day(np.isfinite(river[:, ::-1]), 0))
    is_fresh = (last_reading > 0) & (day - last_reading <= FRESH_DAYS)
    per_range = np.where(is_fresh, 1 / normals.amplitude, np.nan)
    power = np.where(curves.is_level, _SNOW_POWER / 2, _SNOW_POWER)
    likely_size = np.nan_to_num(weather["snow_store"], nan=1) ** power
    start = _start(day, years, curves, normals, rule, likely_size, has_winter & is_fresh)

    quiet_until = np.where(last_reading >= rule.search_start, last_reading, 0)
    base = normals.expected(quiet_until)
    rows, seen_day = np.arange(len(years)), np.where(is_fresh, last_reading, day).astype(int)
    latest, day_ago, days_ago = (
        curves.filled[rows, (seen_day - 1 - lag).clip(0)] for lag in (0, 1, 3)
    )
    height = (latest - curves.baseline) * per_range
    ice = years.days("stable_ice", _OCTOBER_FIRST, day)
    breaking_up = years.days("breakup", rule.search_start, day).any(axis=1)
    lately_frozen = ice[:, -FRESH_DAYS - 1 :].any(axis=1)
    ice_is_known = np.where(breaking_up | lately_frozen | ice.any(axis=1) & is_fresh, 1, np.nan)
    # A day that has no report yet is no sign that the ice has gone.
    ice_gone = ~(ice[:, -1] | lately_frozen & (last_reading < day))
    columns = {
        "row": rows,
        "seen_day": seen_day,
        "last_reading": last_reading,
        "base": base,
        "climatology": normals.climatology(np.full(len(years), float(day))),
        "climatology_chance": normals.chance(day, day + 7),
        "spread": normals.spread,
        "usual_onset": normals.usual,
        "issue_day": np.full(len(years), day),
        "days_to_usual": normals.usual - day,
        "usual_wait": base - day,
        "height": height,
        "height_for_snow": height / np.nan_to_num(weather["winter_precipitation"], nan=1).clip(0.2),
        "height_for_flood": height / likely_size,
        "highest": np.where(has_winter, curves.amplitude / normals.amplitude, np.nan),
        "recent_rise": recent_rise(curves.filled) * per_range / normals.rise_at_onset,
        "change_1d": (latest - day_ago) * per_range,
        "change_3d": (latest - days_ago) * per_range,
        "under_ice": ice[:, -3:].any(axis=1).astype(float),
        "breaking_up": breaking_up.astype(float),
        "ice_broken": breaking_up * ice_is_known,
        "ice_gone": ice_gone * ice_is_known,
        "ice_state": np.where(breaking_up, 2, ice_gone) * ice_is_known,
    }
    return columns | start | weather


def _start(
    day: int,
    years: StationYears,
    curves: Hydrographs,
    normals: Normals,
    rule: OnsetRule,
    likely_size: np.ndarray,
    can_see_rise: np.ndarray,
) -> dict[str, np.ndarray]:
    """The rule on the days so far. A likely amplitude stands in until the river passes it."""
    likely = np.fmax(normals.amplitude * likely_size, curves.amplitude)
    ample = np.fmax(normals.amplitude * likely_size * normals.margin, curves.amplitude)
    breakup = first_day(years.days("breakup", rule.search_start, day), rule.search_start)
    lately_frozen = years.days("stable_ice", day + 1 - _LOOSE_ICE_DAYS, day).any(axis=1)
    is_free = ~(normals.waits_for_breakup & lately_frozen & np.isnan(breakup))
    rise = curves.first_rise(rule, ample)
    emerged = curves.high_after_gap(rule, ample)
    is_hidden = np.isfinite(emerged) & ~(rise < emerged)
    rose = np.where(
        is_hidden | np.isnan(rise), np.nan, np.fmax(rise, breakup - rule.breakup_lead_days)
    )
    breakup_alone = np.isnan(rose) & (~can_see_rise | (day > rule.search_end))
    started_day = np.where(breakup_alone, breakup, np.where(is_free, rose, np.nan))
    started = np.isfinite(started_day) | is_hidden & is_free
    probably = ~started & is_free & np.isfinite(curves.first_rise(rule, likely))
    return {"started": started, "started_day": started_day, "probably_started": probably}


def _weather_on(
    day: int, years: StationYears, normals: Normals, snow: np.ndarray
) -> dict[str, np.ndarray]:
    temperature = years.days("temperature", day - 13, day)
    departure = temperature - normals.temperature[:, column(day - 13) : column(day) + 1]
    since_autumn = years.days("precipitation", _OCTOBER_FIRST, day)
    wetness = row_means(since_autumn, _COVERAGE) / normals.precipitation
    usual_snow = normals.snow[:, : round(column(day) / SNOW_STEP) + 1]
    snowpack = (snow[:, column(day)] + 1) / (usual_snow[:, -1] + 1)
    # The deepest pack so far, and the usual growth for what is left of the winter.
    surplus = snow[:, : column(day) + 1].max(axis=1) - usual_snow.max(axis=1)
    store = (1 + surplus / (normals.snow.max(axis=1) + _THIN_SNOW_MM)).clip(0.3, 3)
    return {
        "winter_precipitation": wetness,
        "snowpack": np.where(np.isnan(wetness), np.nan, snowpack),
        "snow_store": np.where(np.isnan(wetness), np.nan, store),
        "temperature_1d": np.where(np.isnan(departure[:, -1]), departure[:, -2], departure[:, -1]),
        "temperature_5d": row_means(departure[:, -5:], _COVERAGE),
        "thaw_14d": 14 * row_means(temperature.clip(0), _COVERAGE),
    }


def coming_days(daily: np.ndarray, cases: pd.DataFrame) -> np.ndarray:
    """(case, day): a (station-year, day) array on the days that follow each case's issue date."""
    days = cases["issue_day"].to_numpy()[:, None] + np.arange(1, FORECAST_DAYS + 1)
    return daily[cases["row"].to_numpy()[:, None], np.minimum(column(days), WIDTH - 1)]


def with_weather_forecast(
    cases: pd.DataFrame, normals: Normals, temperature: np.ndarray, precipitation: np.ndarray
) -> pd.DataFrame:
    """Add what a (case, day) weather forecast says. Days that it lacks count as normal."""
    warmth = np.nan_to_num(temperature - coming_days(normals.temperature, cases))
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
    temperature = coming_days(years.daily["temperature"], cases) + FORECAST_ERROR_C * drift[0]
    factor = np.exp(scatter * drift[1] - scatter**2 / 2)
    return temperature * reach, coming_days(years.daily["precipitation"], cases) * factor * reach
