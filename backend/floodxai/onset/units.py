"""Holds today's readings against the gauges' normals, where a unit that no header states shows."""

import numpy as np
import pandas as pd

from floodxai.onset.forecast_predictors import coming_days
from floodxai.onset.normals import Normals
from floodxai.onset.station_years import StationYears, row_means
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.words import some_of

# Over all of a forecast's gauges and days, no warm spell reaches this. °F does, down to -15 °C.
_WARMEST_SPELL_C = 20
# Real winters stay well within this factor of the usual. Inches are 25 mm, and a m³ is 35 ft³.
_WIDEST_FACTOR = 10


def check_levels(years: StationYears, normals: Normals) -> None:
    """Before the flood, metres show as a hundredth of the usual winter level and of its range."""
    river = pd.DataFrame(years.daily["river"])
    share = river.median(axis=1) / np.where(normals.baseline == 0, np.nan, normals.baseline)
    is_still = river.max(axis=1) - river.min(axis=1) < 0.02 * normals.amplitude
    has_fractions = (river % 1 > 0).any(axis=1)
    in_metres = (years.variable == "level") & (share.abs() < 0.03) & is_still & has_fractions
    if sites := years.site[in_metres].tolist():
        raise InputError(
            f"The river is at a hundredth of its usual level at {some_of(sites)}. The levels "
            "look like metres. Name their column level (m), or give them in cm."
        )


def check_weather_forecast(temperature: np.ndarray, cases: pd.DataFrame, normals: Normals) -> None:
    """For a (case, member, day) forecast, which is too short to show °F by its values alone."""
    warmth = temperature - coming_days(normals.temperature, cases)[:, None]
    if (spell := row_means(warmth.reshape(1, -1), 1e-9)[0]) > _WARMEST_SPELL_C:
        raise InputError(
            f"The weather forecast is {spell:.0f} °C warmer than usual, and looks like °F. Name "
            "its column temperature (°F), or give it in °C."
        )


def check_amounts(years: StationYears, cases: pd.DataFrame, normals: Normals) -> None:
    """One gauge may have a freak winter, so it takes most of them, and a stated unit is obeyed."""
    flow = pd.DataFrame(years.days("river", 1, 90)).median(axis=1)
    flow /= np.where(normals.baseline > 0, normals.baseline, np.nan)
    amounts = (
        ("discharge", "The winter's discharge", flow[years.variable == "discharge"], "cfs", "m³/s"),
        ("runoff", "The winter's runoff", flow[years.variable == "runoff"], "in", "mm"),
        ("precipitation", "Precipitation since autumn", cases["winter_precipitation"], "in", "mm"),
    )
    for name, what, by_gauge, likely_unit, usual_unit in amounts:
        share = by_gauge.dropna().median()
        if not (share > _WIDEST_FACTOR or share < 1 / _WIDEST_FACTOR):
            continue
        odd = f"{what} is {share:.2g} times the usual"
        if name in years.unstated:
            raise InputError(
                f"{odd}, and states no unit. Name its column {name} ({likely_unit}) or the like, "
                f"or {name} ({usual_unit}) if the values are right."
            )
        feedback.warn(f"{odd}. If the model was trained in another unit, the forecast is wrong.")
