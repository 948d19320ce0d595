"""A soil-moisture store that is run through a basin's weather, and the rain that it cannot hold.

The store is the production store of GR4J (Perrin et al. 2003, J. Hydrol. 279, 275) with one
capacity for every basin. Nothing is fitted to discharge, so an ungauged basin has it too.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from floodxai.peaks.records import DAY_S, HOUR_S, Weather
from floodxai.series import snow

CAPACITY_MM = 150.0
_EVAPORATION_WITHOUT_TEMPERATURE_MM = 2.0
_SLOW_DAYS = 20.0


@dataclass(frozen=True)
class WaterBalance:
    """For each step: the store's fill at its start (0 to 1), and its excess in mm per day.

    ``quick`` is the excess after the basin's lag has smoothed it, and ``slow`` after some weeks.
    """

    fill: np.ndarray
    quick: np.ndarray
    slow: np.ndarray


def water_balance(weather: Weather, lag_h: float) -> WaterBalance:
    """A gap in the rain counts as dry, and one in the temperature is bridged."""
    step_days, water = weather.steps.length / DAY_S, np.nan_to_num(weather.rain)
    demand = np.full(len(water), _EVAPORATION_WITHOUT_TEMPERATURE_MM)
    if weather.temperature is not None:
        known = np.flatnonzero(np.isfinite(weather.temperature))
        warmth = np.interp(np.arange(len(water)), known, weather.temperature[known])
        water = water - snow.snowfall(water, warmth) + snow.melt(warmth, water, step_days)
        demand = potential_evaporation(warmth)
    quick_days = 1.5 * lag_h * HOUR_S / DAY_S + step_days / 2
    return WaterBalance(*_run_store(water - demand * step_days, step_days, quick_days))


def potential_evaporation(temperature_c: np.ndarray) -> np.ndarray:
    """In mm per day: 1.2 at 10 °C and 4.1 at 25 °C. A site need not have a latitude for it."""
    return 0.3 + 0.0042 * (temperature_c + 5).clip(0) ** 2


@njit(cache=True, nogil=True)
def _run_store(net_mm: np.ndarray, step_days: float, quick_days: float) -> np.ndarray:
    states = np.empty((3, len(net_mm)))
    fill, quick, slow = 0.5, 0.0, 0.0
    quick_share = 1 - np.exp(-step_days / quick_days)
    slow_share = 1 - np.exp(-step_days / _SLOW_DAYS)
    for step, net in enumerate(net_mm):
        states[0, step] = fill
        pull, excess = np.tanh(abs(net) / CAPACITY_MM), 0.0
        if net > 0:
            stored = (1 - fill**2) * pull / (1 + fill * pull)
            fill, excess = fill + stored, net - stored * CAPACITY_MM
        else:
            fill -= fill * (2 - fill) * pull / (1 + (1 - fill) * pull)
        percolated = fill * (1 - (1 + step_days * (4 / 9 * fill) ** 4) ** -0.25)
        fill -= percolated
        rate = (excess + percolated * CAPACITY_MM) / step_days
        quick += quick_share * (rate - quick)
        slow += slow_share * (rate - slow)
        states[1, step], states[2, step] = quick, slow
    return states
