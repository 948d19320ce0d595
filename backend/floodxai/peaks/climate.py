"""A basin's climate from its own weather record, after the paper's WorldClim variables."""

import numpy as np
import pandas as pd

from floodxai.peaks.records import DAY_S, Weather, from_seconds

SHORTEST_RECORD_YEARS = 3


def climate_of(weather: Weather) -> dict[str, float]:
    """Nothing for a record under three years, whose means would pass for a climate."""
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
        climate |= {
            "climate_temperature_c": warmth.mean(),
            "climate_warm_quarter_c": quarters.max(),
            "climate_snow_share": rain[weather.temperature < 0].sum() / (rain.sum() or np.nan),
        }
    return {name: float(value) for name, value in climate.items()}


def _monthly_means(values: np.ndarray, month: np.ndarray) -> np.ndarray:
    known = np.isfinite(values)
    counts = pd.Series(np.bincount(month[known], minlength=12)).replace(0, np.nan).to_numpy()
    return np.bincount(month[known], values[known], 12) / counts
