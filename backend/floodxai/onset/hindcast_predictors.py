"""Predictors from the whole spring's weather, and from nothing that the river did that year."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from floodxai.onset.predictors import Cases
from floodxai.onset.rule import Hydrographs, Rule, fill_gaps
from floodxai.onset.station_years import WEATHER, WIDTH, StationYears, column
from floodxai.series.snow import banded_pack, drain

# The simulated catchments: (offset, degree-day factor, spread) of the snowpack, the days that
# runoff takes, and the multiple of the rise fraction at which it counts as rising.
_SNOWPACKS = list(product((-6, -4, -2, 0, 2), (1.5, 3), (2, 5)))
_DELAYS, _THRESHOLDS = (4, 12, 30), (1, 2)
_BEST_SIMULATIONS = 20
# Without any precipitation record, snow gathers at this rate and only temperature varies.
_STAND_IN_MM = 1.5
# Each is a mean over days counted from the gauge's usual onset, without the last.
_WINDOWS = {
    "temperature_winter": ("temperature", -90, -45),
    "temperature_45_31": ("temperature", -45, -30),
    "temperature_30_21": ("temperature", -30, -20),
    "temperature_20_11": ("temperature", -20, -10),
    "temperature_10_1": ("temperature", -10, 0),
    "temperature_after_10": ("temperature", 0, 10),
    "temperature_after_25": ("temperature", 10, 25),
    "winter_precipitation": ("precipitation", -200, -40),
    "precipitation_40_16": ("precipitation", -40, -15),
    "precipitation_15_1": ("precipitation", -15, 0),
    "precipitation_after": ("precipitation", 0, 20),
    "radiation_30_1": ("radiation", -30, 0),
    "snowpack": ("snow", -21, -20),
}


def has_weather(years: StationYears, rule: Rule) -> np.ndarray:
    spring = years.days("temperature", rule.search_start - 30, rule.search_end)
    return np.isfinite(spring).mean(axis=1) >= 0.7


@dataclass(frozen=True)
class Springs:
    """The weather of station-years, and the onsets of a range of simulated catchments under it."""

    site: np.ndarray
    weather: dict[str, np.ndarray]
    simulated: np.ndarray

    @classmethod
    def of(cls, years: StationYears, rule: Rule) -> "Springs":
        temperature, _ = fill_gaps(years.daily["temperature"])
        measured = years.daily["precipitation"]
        usual = pd.DataFrame(measured).mean(axis=1).fillna(_STAND_IN_MM).to_numpy()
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
        return cls(years.site, weather, np.array(simulated).T)

    def cases(self, onset: np.ndarray, train: np.ndarray) -> Cases:
        """Only the onsets of the ``train`` rows are looked at."""

        def of_gauge(values: np.ndarray, statistic: str) -> np.ndarray:
            by_site = pd.DataFrame(values[train]).groupby(self.site[train]).agg(statistic)
            return by_site.reindex(self.site).to_numpy().reshape(values.shape)

        usual = of_gauge(onset, "median")
        late = np.where(np.isnan(self.simulated), usual[:, None] + 30, self.simulated)
        unbiased = late + of_gauge(onset[:, None] - late, "median")
        errors = of_gauge(np.abs(onset[:, None] - unbiased), "mean")
        best = np.argsort(errors, axis=1, kind="stable")[:, :_BEST_SIMULATIONS]
        timing = np.median(np.take_along_axis(unbiased, best, axis=1), axis=1) - usual
        x = {"melt_timing": timing, "usual_onset": usual}
        centre = column(np.nan_to_num(usual).astype(int))
        for name, (variable, first, last) in _WINDOWS.items():
            days = (centre[:, None] + np.arange(first, last)).clip(0, WIDTH - 1)
            values = pd.DataFrame(np.take_along_axis(self.weather[variable], days, axis=1))
            mean = values.mean(axis=1).where(values.notna().mean(axis=1) >= 0.5).to_numpy()
            normal = of_gauge(mean, "mean")
            x[name] = (
                mean - normal if variable == "temperature" else mean / np.maximum(normal, 1e-3)
            )
        about = {"row": np.arange(len(onset)), "base": usual, "climatology": usual}
        return Cases(pd.DataFrame(about), pd.DataFrame(x))
