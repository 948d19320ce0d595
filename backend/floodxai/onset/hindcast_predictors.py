"""Predictors that are known only after the spring: those of the hindcast, and of the paper.

The hindcast sees the whole spring's weather, and nothing that the river did that year. Two of the
paper's predictors define the onset itself.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Annotated, Self

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field, FiniteFloat

from floodxai.learn.model_file import Record
from floodxai.onset.normals import STAND_IN_MM
from floodxai.onset.rule import Hydrographs, OnsetRule, Onsets, fill_gaps, first_day
from floodxai.onset.station_years import WEATHER, WIDTH, StationYears, column, row_means
from floodxai.series.snow import banded_pack, drain

# The simulated catchments: (offset, degree-day factor, spread) of the snowpack, the days that
# runoff takes, and the multiple of the rise fraction at which it counts as rising.
_SNOWPACKS = list(product((-6, -4, -2, 0, 2), (1.5, 3), (2, 5)))
_DELAYS, _THRESHOLDS = (4, 12, 30), (1, 2)
_SIMULATIONS = len(_SNOWPACKS) * len(_DELAYS) * len(_THRESHOLDS)
_BEST_SIMULATIONS = 20
# A simulation that never rises counts as this late.
_NEVER_DAYS = 30
# Each is a variable's mean from its first day to its last, counted from the gauge's usual onset.
_WINDOWS = {
    "temperature_winter": ("temperature", -90, -46),
    "temperature_45_31": ("temperature", -45, -31),
    "temperature_30_21": ("temperature", -30, -21),
    "temperature_20_11": ("temperature", -20, -11),
    "temperature_10_1": ("temperature", -10, -1),
    "temperature_after_10": ("temperature", 0, 9),
    "temperature_after_25": ("temperature", 10, 24),
    "winter_precipitation": ("precipitation", -200, -41),
    "precipitation_40_16": ("precipitation", -40, -16),
    "precipitation_15_1": ("precipitation", -15, -1),
    "precipitation_after": ("precipitation", 0, 19),
    "radiation_30_1": ("radiation", -30, -1),
    "snowpack": ("snow", -21, -21),
}
_THAW_DAYS = 3
# The share of its days that a window needs, and that a month does.
_WINDOW_COVERAGE, _MONTH_COVERAGE = 0.5, 0.8
# A river's mean onset is drawn towards that of all rivers by this many station-years.
_RIVER_PRIOR = 5

# Each predictor's label and unit.
_DAY, _RIVER = "day of year", "cm or as discharge"
SITE_ATTRIBUTES = {
    "latitude": ("Latitude", "°"),
    "longitude": ("Longitude", "°"),
    "area_km2": ("Catchment area", "km²"),
    "distance_from_source_km": ("Distance from the source", "km"),
    "distance_to_mouth_km": ("Distance to the mouth", "km"),
    "gauge_zero_m": ("Gauge zero", "m"),
}
PAPER = SITE_ATTRIBUTES | {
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


def _window_label(variable: str, first: int, last: int) -> tuple[str, str]:
    days = f"{-first} to {-last} days before" if first < 0 else f"{first} to {last} days after"
    unit = "°C above normal" if variable == "temperature" else "× usual"
    return f"{variable.capitalize()} {days}", unit


HINDCAST = {name: _window_label(*window) for name, window in _WINDOWS.items()} | {
    "melt_timing": ("Timing of simulated melt", "days after the usual")
}


def has_weather(years: StationYears, rule: OnsetRule) -> np.ndarray:
    spring = years.days("temperature", rule.search_start - 30, rule.search_end)
    return np.isfinite(spring).mean(axis=1) >= 0.7


class SpringNormals(Record):
    """What a hindcast learns of a gauge.

    ``biases`` are the days from each of its best simulations, by number, to its onsets, and
    ``weather`` is its mean in each window.
    """

    usual_onset: Annotated[float, Field(ge=1, le=366)]
    biases: dict[Annotated[int, Field(ge=0, lt=_SIMULATIONS)], FiniteFloat] = Field(min_length=1)
    weather: dict[str, FiniteFloat]


@dataclass(frozen=True)
class Springs:
    """The weather of station-years, and the onsets of a range of simulated catchments under it."""

    years: StationYears
    weather: dict[str, np.ndarray]
    simulated: np.ndarray

    @classmethod
    def of(cls, years: StationYears, rule: OnsetRule) -> Self:
        temperature, _ = fill_gaps(years.daily["temperature"])
        measured = years.daily["precipitation"]
        usual = pd.DataFrame(measured).mean(axis=1).fillna(STAND_IN_MM).to_numpy()
        precipitation = np.where(np.isnan(measured), usual[:, None], measured)
        simulated, is_level = [], np.zeros(len(years), bool)
        for settings in _SNOWPACKS:
            released, _ = banded_pack(temperature, precipitation, *settings)
            for delay in _DELAYS:
                flow = drain(released, delay)
                curves = Hydrographs.of(flow[:, column(1) :], is_level, rule)
                simulated += [curves.first_rise(rule, k * curves.amplitude) for k in _THRESHOLDS]
        weather = {name: years.daily[name] for name in WEATHER}
        snow = banded_pack(temperature, precipitation)[1]
        weather["snow"] = np.where(np.isnan(measured).all(axis=1)[:, None], np.nan, snow)
        return cls(years, weather, np.array(simulated).T)

    def normals(self, onset: np.ndarray, train: np.ndarray) -> dict[str, SpringNormals]:
        """Only the onsets of the ``train`` rows are looked at."""
        found = {}
        for site, rows in self.years.by_site(train).items():
            usual = float(np.median(onset[rows]))
            lags = onset[rows, None] - np.nan_to_num(self.simulated[rows], nan=usual + _NEVER_DAYS)
            biases = np.median(lags, axis=0)
            errors = np.abs(lags - biases).mean(axis=0)
            best = np.argsort(errors, kind="stable")[:_BEST_SIMULATIONS].tolist()
            weather = pd.DataFrame(self._window_means(rows, usual)).mean().dropna()
            found[site] = SpringNormals(
                usual_onset=usual, biases={k: biases[k] for k in best}, weather=weather.to_dict()
            )
        return found

    def cases(self, normals: Mapping[str, SpringNormals]) -> pd.DataFrame:
        """A case for each station-year of the gauges that have normals, indexed by its row."""
        parts = []
        for site, rows in self.years.by_site(np.arange(len(self.years))).items():
            if not (gauge := normals.get(site)):
                continue
            usual = gauge.usual_onset
            best = np.nan_to_num(
                self.simulated[rows][:, list(gauge.biases)], nan=usual + _NEVER_DAYS
            )
            melt = np.median(best + list(gauge.biases.values()), axis=1)
            columns = {"melt_timing": melt - usual, "usual_onset": usual}
            for name, mean in self._window_means(rows, usual).items():
                normal = gauge.weather.get(name, np.nan)
                is_difference = _WINDOWS[name][0] == "temperature"
                columns[name] = mean - normal if is_difference else mean / np.maximum(normal, 1e-3)
            parts.append(
                pd.DataFrame(columns, rows).assign(row=rows, base=usual, climatology=usual)
            )
        return pd.concat(parts).sort_index() if parts else pd.DataFrame()

    def _window_means(self, rows: np.ndarray, usual_onset: float) -> dict[str, np.ndarray]:
        means = {}
        for name, (variable, first, last) in _WINDOWS.items():
            days = column(int(usual_onset) + np.arange(first, last + 1)).clip(0, WIDTH - 1)
            means[name] = row_means(self.weather[variable][np.ix_(rows, days)], _WINDOW_COVERAGE)
        return means


class RiverNormals(Record):
    """What paper mode learns: the median onset, each gauge's, and each river's mean.

    A river's name enters as that mean, so that any learner can use it. ``sites`` keeps each gauge's
    river and attributes, for when no sites table is given.
    """

    median_onset: FiniteFloat
    by_gauge: dict[str, FiniteFloat]
    by_river: dict[str, FiniteFloat]
    sites: dict[str, dict[str, FiniteFloat | str]]

    @classmethod
    def of(cls, site: np.ndarray, onset: np.ndarray, gauges: pd.DataFrame) -> Self:
        onsets, median = pd.Series(onset), np.median(onset)
        rivers = onsets.groupby(river_names(gauges, site))
        means = (rivers.sum() + _RIVER_PRIOR * median) / (rivers.count() + _RIVER_PRIOR)
        sites = _attributes(gauges).replace([np.inf, -np.inf], np.nan)
        sites["river"] = river_names(gauges, gauges.index)
        return cls(
            median_onset=median,
            by_gauge=onsets.groupby(site).median().to_dict(),
            by_river=means.to_dict(),
            sites={
                site: {name: value for name, value in own.items() if pd.notna(value)}
                for site, own in sites.to_dict("index").items()
            },
        )

    def cases(
        self, predictors: pd.DataFrame, site: np.ndarray, gauges: pd.DataFrame
    ) -> pd.DataFrame:
        median = self.median_onset
        return predictors.assign(
            river=[self.by_river.get(name, median) for name in river_names(gauges, site)],
            row=np.arange(len(site)),
            base=median,
            climatology=[self.by_gauge.get(name, median) for name in site],
        )


def river_names(gauges: pd.DataFrame, site: np.ndarray | pd.Index) -> np.ndarray:
    """Each site's river, or an empty name."""
    return (
        gauges.reindex(index=site, columns=["river"])["river"].astype(object).fillna("").to_numpy()
    )


def paper_predictors(
    years: StationYears, onsets: Onsets, rule: OnsetRule, gauges: pd.DataFrame
) -> pd.DataFrame:
    attributes = _attributes(gauges).reindex(years.site).reset_index(drop=True)
    river, ice = _river_predictors(onsets, rule), _ice_predictors(years, onsets, rule)
    return attributes.assign(**weather_predictors(years), **river, **ice)


def _attributes(gauges: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(gauges).filter(SITE_ATTRIBUTES).apply(pd.to_numeric, errors="coerce")


def weather_predictors(years: StationYears) -> dict[str, np.ndarray]:
    def months(name: str, first: int, last: int) -> np.ndarray:
        """Days are numbered as in a common year, from March on."""
        shifted = years.days(name, first + 1, last + 1)
        return np.where(years.is_leap[:, None], shifted, years.days(name, first, last))

    mean = partial(row_means, least_share=_MONTH_COVERAGE)
    warm = years.days("temperature", 1, 366) > 0
    thaw = first_day(sliding_window_view(warm, _THAW_DAYS, axis=1).min(axis=2), 1)
    degree_days = 61 * mean(months("temperature", 60, 120).clip(0))
    return {
        "march_temperature": mean(months("temperature", 60, 90)),
        "april_temperature": mean(months("temperature", 91, 120)),
        "april_precipitation": 30 * mean(months("precipitation", 91, 120)),
        "may_precipitation": 31 * mean(months("precipitation", 121, 151)),
        "degree_days": degree_days,
        "radiation": 61 * mean(months("radiation", 60, 120)),
        "first_thaw_day": np.where(np.isfinite(degree_days), thaw, np.nan),
    }


def _river_predictors(onsets: Onsets, rule: OnsetRule) -> dict[str, np.ndarray]:
    curves = onsets.hydrographs
    smooth = np.where((onsets.coverage >= rule.min_coverage)[:, None], curves.smooth, np.nan)
    winter = curves.smooth[:, rule.winter_start - 1 : rule.winter_end]
    return {
        "winter_median": curves.baseline,
        "winter_deviation": np.where(np.isnan(curves.baseline), np.nan, winter.std(axis=1, ddof=1)),
        "largest_rise_7d": (smooth[:, 7:] - smooth[:, :-7]).max(axis=1),
        "largest_rise_14d": (smooth[:, 14:] - smooth[:, :-14]).max(axis=1),
        "amplitude": np.where(np.isnan(smooth[:, 0]), np.nan, curves.amplitude),
        "rise_candidate_day": onsets.rise_day,
    }


def _ice_predictors(years: StationYears, onsets: Onsets, rule: OnsetRule) -> dict[str, np.ndarray]:
    ice, breakup, jam = (years.days(state, 1, 366) for state in ("stable_ice", "breakup", "jam"))
    has_codes = pd.Series((ice | breakup | jam).any(axis=1)).groupby(years.site).transform("any")
    predictors = {
        # The ice of the next winter does not count.
        "last_ice_day": rule.search_end - first_day(ice[:, rule.search_end - 1 :: -1], 0),
        "breakup_day": onsets.breakup_day,
        "ice_days": ice.sum(axis=1),
        "transition_days": (breakup | jam).sum(axis=1),
        "ice_jam": jam.any(axis=1),
    }
    return {name: np.where(has_codes, values, np.nan) for name, values in predictors.items()}
