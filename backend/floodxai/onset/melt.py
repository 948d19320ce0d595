"""The weather of the days to come: a forecast, then past years, run on from today's snowpack."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from floodxai.onset.forecast_predictors import FORECAST_DAYS, FORECAST_ERROR_C
from floodxai.onset.normals import PAST_YEARS, Gauge, Normals
from floodxai.onset.station_years import WIDTH, StationYears, column
from floodxai.series.snow import BANDS, next_pack

DRIVERS = ("warmth_3d", "warmth_10d", "quick_flow", "slow_flow")
# The days over which warmth is remembered, and over which two reservoirs drain melt and rain.
_MEMORY_DAYS = np.array([10, 4, 15], np.float32)[:, None]
_TRICKLE_MM = 0.5
# The share of a warm or cold spell that is left a day later, and the usual size of one in °C.
_PERSISTENCE, _SPELL_C = 0.75, 4
# The onset is found on a centred mean, so it answers to the weather of the next days too.
_LOOK_AHEAD = 2


class State(NamedTuple):
    """The (band, row) ``pack``, and the (3, row) ``stores`` of warmth, quick flow and slow flow."""

    pack: np.ndarray
    stores: np.ndarray


def _run(
    temperature: np.ndarray,
    precipitation: np.ndarray,
    state: State | None = None,
    keep: Sequence[int] = (),
) -> tuple[np.ndarray, dict[int, State]]:
    """The (driver, row, day) values under (row, day) weather, and the states of some columns."""
    rows, days = temperature.shape
    pack, stores = state or (np.zeros((BANDS, rows), np.float32), np.zeros((3, rows), np.float32))
    degrees, falling = (np.ascontiguousarray(a.T, np.float32) for a in (temperature, precipitation))
    history, states, snow = np.empty((days, 4, rows), np.float32), {}, pack.mean(axis=0)
    for day in range(days):
        pack, before = next_pack(pack, degrees[day], falling[day]), snow
        snow = pack.mean(axis=0)
        released = np.maximum(falling[day] + before - snow, 0)
        stores = stores + (np.stack([degrees[day], released, released]) - stores) / _MEMORY_DAYS
        history[day, 1:] = stores
        if day in keep:
            states[day] = State(pack, stores)
    # Flows are those of the next day, and warmth that of the day and the next two.
    history[:-1, 2:] = np.log(history[1:, 2:] + _TRICKLE_MM)
    history[:, 0] = degrees
    history[:-2, 0] = (degrees[:-2] + degrees[1:-1] + degrees[2:]) / 3
    return history.transpose(1, 2, 0), states


class Melt:
    """The hazard's weather drivers for station-years, as departures from their gauge's mean.

    They are 0 at a gauge that has no past weather.
    """

    def __init__(
        self,
        years: StationYears,
        gauges: Mapping[str, Gauge],
        normals: Normals,
        issue_days: Sequence[int],
    ) -> None:
        sites, self._gauge = np.unique(years.site, return_inverse=True)
        self._past = np.zeros((2, len(sites), PAST_YEARS, WIDTH), np.float32)
        has_past = np.zeros(len(sites), bool)
        for index, site in enumerate(sites):
            if site in gauges and gauges[site].past_weather:
                weather = np.stack(gauges[site].weather())
                self._past[:, index] = weather[:, np.arange(PAST_YEARS) % weather.shape[1]]
                has_past[index] = True
        self.has_weather = has_past[self._gauge]
        past = _run(*self._past.reshape(2, -1, WIDTH))[0]
        past = past.reshape(len(DRIVERS), len(sites), PAST_YEARS, WIDTH)
        self._mean = past.mean(axis=2)
        self._usual = past - self._mean[:, :, None]
        temperature, precipitation = map(np.nan_to_num, normals.weather(years))
        self._temperature = temperature
        keep = [column(day) for day in issue_days]
        self._actual, self._states = _run(temperature, precipitation, keep=keep)

    def actual(self, rows: np.ndarray, days: np.ndarray) -> np.ndarray:
        """(driver, pair) under the weather that came, for pairs of a row and a day."""
        mean = self._mean[:, self._gauge[rows], column(days)]
        return (self._actual[:, rows, column(days)] - mean) * self.has_weather[rows]

    def usual(self, rows: np.ndarray, days: range) -> np.ndarray:
        """(driver, row, past year, day) as the past years were, each from its own snowpack."""
        return self._usual[:, self._gauge[rows], :, column(days.start) : column(days.stop)]

    def ahead(
        self, rows: np.ndarray, issue_day: int, days: range, forecast: np.ndarray | None = None
    ) -> np.ndarray:
        """(driver, row, trace, day) from the state on the issue day.

        Args:
            rows: The station-years.
            issue_day: No later day of their own weather is used.
            days: Those wanted, after the issue day.
            forecast: (temperature or precipitation, row, member, day after the issue day). An
                ensemble of more members than there are past years gives as many traces.
        """
        count = PAST_YEARS if forecast is None else max(forecast.shape[2], PAST_YEARS)
        today, last = column(issue_day), column(days.stop) + _LOOK_AHEAD
        past = self._past[:, self._gauge[rows], :, today:last][:, :, np.arange(count) % PAST_YEARS]
        spell = self._temperature[rows, today, None, None] - past[0, ..., :1]
        temperature = (past[0] + spell * _PERSISTENCE ** np.arange(past.shape[3]))[..., 1:]
        precipitation = past[1, ..., 1:]
        if forecast is not None:
            _follow(forecast, temperature, precipitation)
        state = State(*(own[:, rows].repeat(count, axis=1) for own in self._states[today]))
        flat = (own.reshape(len(rows) * count, -1) for own in (temperature, precipitation))
        drivers = _run(next(flat), next(flat), state)[0]
        drivers = drivers.reshape(len(DRIVERS), len(rows), count, -1)
        drivers = drivers[..., days.start - issue_day - 1 : days.stop - issue_day - 1]
        mean = self._mean[:, self._gauge[rows], None, column(days.start) : column(days.stop)]
        return (drivers - mean) * self.has_weather[rows, None, None]


def _follow(forecast: np.ndarray, temperature: np.ndarray, precipitation: np.ndarray) -> None:
    """Put a forecast into the (row, trace, day) weather.

    An ensemble's members are taken as they are. A single forecast counts less with each day, and
    the past years' scatter stands for its error.
    """
    reach, traces = min(FORECAST_DAYS, temperature.shape[2]), temperature.shape[1]
    degrees, falling = forecast[:, :, np.arange(traces) % forecast.shape[2], :reach]
    is_ensemble = np.isfinite(forecast).any(axis=(0, 3)).sum(axis=1)[:, None, None] > 1
    weight = np.where(is_ensemble, 1, _SPELL_C**2 / (_SPELL_C**2 + FORECAST_ERROR_C[:reach] ** 2))
    own = temperature[..., :reach]
    mean = own.mean(axis=1, keepdims=True)
    wanted = weight * degrees + (1 - weight) * mean + np.sqrt(1 - weight) * (own - mean) - own
    change = np.zeros(temperature.shape[:2])
    for day in range(temperature.shape[2]):
        change = _PERSISTENCE * change
        if day < reach:
            change = np.where(np.isnan(wanted[..., day]), change, wanted[..., day])
        temperature[..., day] += change
    precipitation[..., :reach] += weight * np.nan_to_num(falling - precipitation[..., :reach])
