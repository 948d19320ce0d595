"""A basin's storms, the weather before them and its climate.

All come from weather alone, so that an ungauged basin gets the same predictors as a gauged one.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from floodxai.peaks.records import DAY_S, HOUR_S, RunningSums, Steps, Weather, from_seconds
from floodxai.peaks.soil import WaterBalance
from floodxai.series import snow

WINDOW_LAGS = 1.5
SMALLEST_STORM_MM = 1.0
BURSTS_H = (1, 6, 24, 72)
ANTECEDENT_DAYS = (7, 30, 90)
_ANTECEDENT_COVERAGE = 0.8
SHORTEST_RECORD_YEARS = 3
LARGE_STORMS_PER_YEAR = 8


@dataclass(frozen=True)
class Windows:
    """Stretches of a weather record, each from step ``first`` up to step ``stop``."""

    first: np.ndarray
    stop: np.ndarray

    def __len__(self) -> int:
        return len(self.first)

    def where(self, keep: np.ndarray) -> "Windows":
        return Windows(self.first[keep], self.stop[keep])


def estimate_lag_h(area_km2: np.ndarray, river_length_km: np.ndarray) -> np.ndarray:
    """A rough lag that only sizes the rain window: 16 hours for a river of 64 km.

    An unknown length comes from the area, by Hack's law.
    """
    length_km = np.where(river_length_km > 0, river_length_km, 1.4 * area_km2**0.6)
    return length_km ** (2 / 3)


def window_steps(lag_h: np.ndarray, steps: Steps) -> np.ndarray:
    """How many whole steps hold 1.5 lag times."""
    return np.ceil(WINDOW_LAGS * lag_h * HOUR_S / steps.length - 1e-9).clip(1).astype(int)


def find_storms(weather: Weather, lag_h: float) -> Windows:
    """Windows of 1.5 lags with more rain than any that overlaps them or ends within a day."""
    from scipy.ndimage import maximum_filter1d

    width = int(window_steps(np.array(lag_h), weather.steps))
    stop = np.arange(1, weather.steps.count + 1)
    depth = np.nan_to_num(weather.rain_sums.total(stop - width, stop))
    reach = max(width, DAY_S // weather.steps.length)
    highest = depth == maximum_filter1d(depth, 2 * reach + 1, mode="constant")
    stop = stop[highest & (depth >= SMALLEST_STORM_MM)]
    # Of the windows that hold the same burst, the first ends when the rain does.
    stop = stop[np.diff(stop, prepend=-reach - 1) > reach]
    return Windows(stop - width, stop)


def largest_storms(weather: Weather, storms: Windows, per_year: float) -> Windows:
    depth = weather.rain_sums.total(storms.first, storms.stop)
    count = math.ceil(per_year * weather.years)
    return storms.where(np.sort(np.argsort(-depth, kind="stable")[:count]))


def storm_behind(
    weather: Weather, storms: Windows, since: np.ndarray, peak_times: np.ndarray
) -> np.ndarray:
    """For each flood, the largest storm that was wettest between ``since`` and the peak, or -1."""
    depth = weather.rain_sums.total(storms.first, storms.stop)
    wettest = weather.steps.time(wettest_step(weather, storms))
    spans = zip(np.searchsorted(wettest, since), np.searchsorted(wettest, peak_times), strict=True)
    return np.array([a + depth[a:b].argmax() if b > a else -1 for a, b in spans], int)


def wettest_step(weather: Weather, windows: Windows) -> np.ndarray:
    widths = windows.stop - windows.first
    offsets = np.minimum(np.arange(widths.max(initial=1)), widths[:, None] - 1)
    return windows.first + weather.rain[windows.first[:, None] + offsets].argmax(axis=1)


def storm_depths(weather: Weather, windows: Windows, area_km2: float) -> dict[str, np.ndarray]:
    """The window's rain, and the largest total of each duration around its wettest step."""
    depth = weather.rain_sums.total(windows.first, windows.stop)
    columns = {"rain_mm": depth, "rain_volume_hm3": depth * area_km2 / 1000}
    wettest = wettest_step(weather, windows)[:, None]
    for hours in BURSTS_H:
        width, remainder = divmod(hours * HOUR_S, weather.steps.length)
        if not remainder:
            first = wettest - np.arange(width)
            totals = weather.rain_sums.total(first, first + width)
            columns[f"rain_{hours}h_mm"] = np.fmax.reduce(totals, axis=1)
    return columns


def antecedents(weather: Weather, windows: Windows) -> dict[str, np.ndarray]:
    """How wet, warm and snowy the basin was as each storm came."""
    per_day, first = DAY_S // weather.steps.length, windows.first
    columns = {
        f"rain_before_{days}d_mm": weather.rain_sums.total(
            first - days * per_day, first, _ANTECEDENT_COVERAGE
        )
        for days in ANTECEDENT_DAYS
    }
    if weather.temperature is None:
        return columns
    melted = snow.melt(weather.temperature, weather.rain, step_days=weather.steps.length / DAY_S)
    warmth, melt = RunningSums(weather.temperature), RunningSums(melted)
    return columns | {
        "storm_temperature_c": warmth.mean(first, windows.stop, 0.5),
        "temperature_before_30d_c": warmth.mean(first - 30 * per_day, first, 0.5),
        "snowmelt_mm": melt.total(first - 3 * per_day, windows.stop, 0.5),
    }


def soil_states(
    weather: Weather, balance: WaterBalance, windows: Windows, large: Windows
) -> dict[str, np.ndarray]:
    """The soil store as each storm came, and the excess that the storm drew from it.

    The wetness percentile ranks the store among its states before the ``large`` storms. A rank is
    comparable between records with and without temperature, and the amounts are not.
    """
    first, per_day = windows.first, DAY_S // weather.steps.length
    before = first - max(ANTECEDENT_DAYS) * per_day
    has_settled = np.isfinite(weather.rain_sums.total(before, first, _ANTECEDENT_COVERAGE))
    columns = {}
    if weather.years >= SHORTEST_RECORD_YEARS:
        met = np.sort(balance.fill[large.first])
        columns["wetness_percentile"] = 100 * np.searchsorted(met, balance.fill[first]) / len(met)
    if weather.temperature is not None:
        spans = zip(first, windows.stop + 2, strict=True)
        columns |= {
            "soil_moisture_percent": 100 * balance.fill[first],
            "excess_before_mm": balance.slow[first - 1],
            "excess_rain_mm": np.array([balance.quick[a:b].max() for a, b in spans]),
        }
    return {name: np.where(has_settled, values, np.nan) for name, values in columns.items()}


def climate_of(weather: Weather, balance: WaterBalance) -> dict[str, float]:
    """After the paper's WorldClim variables. Nothing for a record under three years."""
    if weather.years < SHORTEST_RECORD_YEARS:
        return {}
    times = weather.steps.time(np.arange(weather.steps.count))
    month = from_seconds(times).astype("datetime64[M]").astype(int) % 12
    daily = np.bincount(times // DAY_S - times[0] // DAY_S, weather.rain)
    monthly = _monthly_means(weather.rain, month) * DAY_S / weather.steps.length
    if np.isnan(monthly).any() or not monthly.any():
        return {}
    climate = {
        "climate_precipitation_mm": monthly.mean() * 365.25,
        "climate_heavy_day_mm": np.nanquantile(daily, 0.995),
        "climate_seasonality": monthly.std() / monthly.mean(),
    }
    if weather.temperature is not None:
        warmth = _monthly_means(weather.temperature, month)
        quarters = (warmth + np.roll(warmth, 1) + np.roll(warmth, 2)) / 3
        rain = np.nan_to_num(weather.rain) * np.isfinite(weather.temperature)
        snowfall = snow.snowfall(rain, weather.temperature)
        climate |= {
            "climate_temperature_c": warmth.mean(),
            "climate_warm_quarter_c": quarters.max(),
            "climate_snow_share": snowfall.sum() / (rain.sum() or np.nan),
            "climate_excess_mm": balance.quick[np.isfinite(weather.rain)].mean() * 365.25,
            "climate_heavy_excess_mm": np.quantile(balance.quick[np.isfinite(weather.rain)], 0.99),
        }
    return {name: float(value) for name, value in climate.items()}


def relative_sizes(rows: pd.DataFrame, climate: Mapping[str, float]) -> dict[str, pd.Series]:
    """How large each storm is for its own basin, which means the same in any climate."""
    ratios = {
        "relative_rain": ("rain_72h_mm", "climate_heavy_day_mm"),
        "relative_excess": ("excess_rain_mm", "climate_heavy_excess_mm"),
    }
    return {
        name: rows[own] / climate[usual]
        for name, (own, usual) in ratios.items()
        if own in rows and climate.get(usual, 0) > 0
    }


def _monthly_means(values: np.ndarray, month: np.ndarray) -> np.ndarray:
    known = np.isfinite(values)
    counts = np.bincount(month[known], minlength=12)
    return np.bincount(month[known], values[known], minlength=12) / np.where(counts, counts, np.nan)
