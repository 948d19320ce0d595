"""Snowfall and degree-day melt.

The two packs differ on purpose: ``melt`` is one store at any time step and takes gaps, and
``banded_pack`` runs many daily records at once over a range of elevations.
"""

import numpy as np

BANDS = 5
_BAND_STEPS = np.linspace(-1, 1, BANDS)[:, None]
_OFFSET_C, _MM_PER_DEGREE_DAY, _SPREAD_C = -2.0, 2.5, 4.0
# In the bands, precipitation is all snow at 0 °C and all rain from here.
_ALL_RAIN_C = 2.0


def snowfall(precipitation: np.ndarray, temperature: np.ndarray) -> np.ndarray:
    """The precipitation that falls below 0 °C. A gap in it stays a gap."""
    return precipitation * (temperature < 0)


def melt(
    temperature: np.ndarray,
    precipitation: np.ndarray,
    step_days: float = 1.0,
    mm_per_degree_day: float = 3.0,
) -> np.ndarray:
    """Each step's melt in mm, from a pack that starts empty; NaN where the temperature is."""
    fallen = np.nan_to_num(snowfall(precipitation, temperature))
    potential_melt = mm_per_degree_day * np.nan_to_num(temperature).clip(0) * step_days
    balance = np.append(0, np.cumsum(fallen - potential_melt))
    # Melt that finds no snow is forgotten, so the pack is the rise since the lowest balance.
    pack = balance - np.minimum.accumulate(balance)
    return np.where(np.isnan(temperature), np.nan, (fallen - np.diff(pack)).clip(0))


def banded_pack(
    temperature: np.ndarray,
    precipitation: np.ndarray,
    offset_c: float = _OFFSET_C,
    mm_per_degree_day: float = _MM_PER_DEGREE_DAY,
    spread_c: float = _SPREAD_C,
) -> tuple[np.ndarray, np.ndarray]:
    """Each (row, day)'s melt plus rain, and the snow left, in mm. A day depends on no later one.

    The five bands are ``offset_c`` warmer than ``temperature``, give or take ``spread_c``.
    """
    daily_temperature = np.ascontiguousarray(temperature.T, np.float32)
    daily_precipitation = np.ascontiguousarray(precipitation.T, np.float32)
    pack = np.zeros((BANDS, len(temperature)), np.float32)
    stored = np.empty_like(daily_temperature)
    for day, falling in enumerate(daily_precipitation):
        pack = next_pack(
            pack, daily_temperature[day], falling, offset_c, mm_per_degree_day, spread_c
        )
        stored[day] = pack.sum(axis=0)
    stored /= BANDS
    released = daily_precipitation - np.diff(stored, axis=0, prepend=np.float32(0))
    return released.T.clip(0), stored.T


def next_pack(
    pack: np.ndarray,
    temperature: np.ndarray,
    precipitation: np.ndarray,
    offset_c: float = _OFFSET_C,
    mm_per_degree_day: float = _MM_PER_DEGREE_DAY,
    spread_c: float = _SPREAD_C,
) -> np.ndarray:
    """One day of ``banded_pack``: the (band, row) snow after each row's weather."""
    band_temperature = temperature + (offset_c + spread_c * _BAND_STEPS).astype(np.float32)
    fallen = precipitation * (1 - band_temperature / _ALL_RAIN_C).clip(0, 1)
    return np.maximum(pack + fallen - mm_per_degree_day * np.maximum(band_temperature, 0), 0)


def drain(released: np.ndarray, delay_days: float) -> np.ndarray:
    """The (row, day) outflow of a linear reservoir that takes what a pack releases."""
    flow = released.T / np.float64(delay_days)
    for day in range(1, len(flow)):
        flow[day] += flow[day - 1] * (1 - 1 / delay_days)
    return flow.T
