"""A degree-day snowpack, in five bands that stand for a catchment's range of elevations."""

import numpy as np

_BANDS = np.linspace(-1, 1, 5)[:, None]
# Precipitation is all snow at 0 °C and all rain from here.
_RAIN_C = 2.0


def melt(
    temperature: np.ndarray,
    precipitation: np.ndarray,
    offset_c: float = -2.0,
    mm_per_degree_day: float = 2.5,
    spread_c: float = 4.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Each (row, day)'s melt plus rain, and the snow left, in mm. A day depends on no later one.

    The bands are ``offset_c`` warmer than ``temperature``, give or take ``spread_c``.
    """
    days_t, days_p = (np.ascontiguousarray(a.T, np.float32) for a in (temperature, precipitation))
    bands = (offset_c + spread_c * _BANDS).astype(np.float32)
    snow = np.zeros((len(bands), len(temperature)), np.float32)
    stored = np.empty_like(days_t)
    for day, (mean, falling) in enumerate(zip(days_t, days_p, strict=True)):
        band = mean + bands
        snow += falling * (1 - band / _RAIN_C).clip(0, 1)
        snow = np.maximum(snow - mm_per_degree_day * np.maximum(band, 0), 0)
        stored[day] = snow.sum(axis=0)
    stored /= len(bands)
    released = days_p - np.diff(stored, axis=0, prepend=np.float32(0))
    return released.T.clip(0), stored.T


def drain(released: np.ndarray, delay_days: float) -> np.ndarray:
    """The (row, day) outflow of a linear reservoir."""
    flow = released.T / np.float64(delay_days)
    for day in range(1, len(flow)):
        flow[day] += flow[day - 1] * (1 - 1 / delay_days)
    return flow.T
