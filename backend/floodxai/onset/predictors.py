"""The name, label and unit of every predictor, and the cases that are made of them."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from floodxai.learn.model_file import Feature

_DAY, _RIVER, _SHARE = "day of year", "cm or as discharge", "× usual"
_PAPER = {
    "latitude": ("Latitude", "°"),
    "longitude": ("Longitude", "°"),
    "area_km2": ("Catchment area", "km²"),
    "distance_from_source_km": ("Distance from the source", "km"),
    "distance_to_mouth_km": ("Distance to the mouth", "km"),
    "gauge_zero_m": ("Gauge zero", "m"),
    "river": ("River, as its mean onset", _DAY),
    "march_temperature": ("March temperature", "°C"),
    "april_temperature": ("April temperature", "°C"),
    "april_precipitation": ("April precipitation", "mm"),
    "may_precipitation": ("May precipitation", "mm"),
    "degree_days": ("March and April degree days", "°C days"),
    "radiation": ("March and April radiation", "MJ/m²"),
    "first_thaw_day": ("First thaw", _DAY),
    "winter_median": ("Winter median", _RIVER),
    "winter_deviation": ("Winter variability", _RIVER),
    "largest_rise_7d": ("Largest 7-day rise", _RIVER),
    "largest_rise_14d": ("Largest 14-day rise", _RIVER),
    "amplitude": ("Amplitude", _RIVER),
    "rise_candidate_day": ("First rise candidate", _DAY),
    "last_ice_day": ("Last stable ice", _DAY),
    "breakup_day": ("First breakup", _DAY),
    "ice_days": ("Days of stable ice", "days"),
    "transition_days": ("Days of breakup or jam", "days"),
    "ice_jam": ("Ice jam", ""),
}
# Days are counted from the gauge's usual onset.
_HINDCAST = {
    "melt_timing": ("Timing of simulated melt", "days after the usual"),
    "temperature_winter": ("Temperature 90 to 46 days before", "°C above normal"),
    "temperature_45_31": ("Temperature 45 to 31 days before", "°C above normal"),
    "temperature_30_21": ("Temperature 30 to 21 days before", "°C above normal"),
    "temperature_20_11": ("Temperature 20 to 11 days before", "°C above normal"),
    "temperature_10_1": ("Temperature 10 to 1 days before", "°C above normal"),
    "temperature_after_10": ("Temperature 0 to 9 days after", "°C above normal"),
    "temperature_after_25": ("Temperature 10 to 24 days after", "°C above normal"),
    "precipitation_40_16": ("Precipitation 40 to 16 days before", _SHARE),
    "precipitation_15_1": ("Precipitation 15 to 1 days before", _SHARE),
    "precipitation_after": ("Precipitation 0 to 19 days after", _SHARE),
    "radiation_30_1": ("Radiation 30 to 1 days before", _SHARE),
}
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
_DESCRIPTIONS = _PAPER | _HINDCAST | ON_ISSUE_DATE | COMING


def describe(names: Iterable[str]) -> list[Feature]:
    return [Feature(name=n, label=_DESCRIPTIONS[n][0], unit=_DESCRIPTIONS[n][1]) for n in names]


@dataclass(frozen=True)
class Cases:
    """Things to predict. A learner predicts how far the onset is from ``about["base"]``.

    ``about`` also has the station-year's ``row``, and ``climatology``, which is the score to beat.
    """

    about: pd.DataFrame
    x: pd.DataFrame

    def where(self, chosen: pd.Series) -> "Cases":
        return Cases(self.about[chosen], self.x[chosen])
