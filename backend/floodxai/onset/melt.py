"""The weather of the days to come: a forecast, then past years, run on from today's snowpack."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from floodxai.onset.forecast_predictors import FORECAST_DAYS, FORECAST_ERROR_C
from floodxai.onset.normals import PAST_YEARS, Gauge, Normals
from floodxai.onset.station_years import WIDTH, StationYears, column
from floodxai.series.snow import BANDS, next_pack

STORES = ("warmth_10d", "quick_flow", "slow_flow")
# Warmth counts as the mean of three days that start this long after the day.
_WARMTH_LEADS = (-3, 0, 3)
DRIVERS = (*STORES, *(f"warmth_{lead}" for lead in _WARMTH_LEADS))
# The days over which warmth is remembered, and over which two reservoirs drain melt and rain.
_MEMORY_DAYS = np.array([10, 4, 15], np.float32)[:, None]
_TRICKLE_MM = 0.5
# The share that is left a day later: of a warm or cold spell, and of a forecast's error.
_PERSISTENCE, _ERROR_PERSISTENCE = 0.75, 0.85
# A single forecast of precipitation counts by this much less with each day.
_RAIN_WEIGHT = 0.93
# A rise must go on to count as the onset, so it answers to the weather of the next days too.
_LOOK_AHEAD, _LOOK_BACK = 5, 3


class State(NamedTuple):
    """The (band, row) ``pack``, and the (3, row) ``stores`` of warmth, quick flow and slow flow."""

    pack: np.ndarray
    stores: np.ndarray


def _run(
    temperature: np.ndarray,
    precipitation: np.ndarray,
    state: State | None = None,
    keep: Sequence[int] = (),
    earlier: np.ndarray | None = None,
) -> tuple[np.ndarray, dict[int, State]]:
    """The (driver, row, day) values under (row, day) weather, and the states of some columns.

    A run that goes on from a ``state`` needs the temperature of the three ``earlier`` days.
    """
    rows, days = temperature.shape
    pack, stores = state or (np.zeros((BANDS, rows), np.float32), np.zeros((3, rows), np.float32))
    degrees, falling = (np.ascontiguousarray(a.T, np.float32) for a in (temperature, precipitation))
    history, states, snow = np.empty((days, len(DRIVERS), rows), np.float32), {}, pack.mean(axis=0)
    for day in range(days):
        pack, before = next_pack(pack, degrees[day], falling[day]), snow
        snow = pack.mean(axis=0)
        released = np.maximum(falling[day] + before - snow, 0)
        stores = stores + (np.stack([degrees[day], released, released]) - stores) / _MEMORY_DAYS
        history[day, : len(STORES)] = stores
        if day in keep:
            states[day] = State(pack, stores)
    # Flows are those of the next day.
    history[:, 1:3] = np.log(np.concatenate([history[1:, 1:3], history[-1:, 1:3]]) + _TRICKLE_MM)
    before_start = degrees[[0] * _LOOK_BACK] if earlier is None else earlier.T.astype(np.float32)
    padded = np.concatenate([before_start, degrees, degrees[[-1] * _LOOK_AHEAD]])
    warmth = (padded[:-2] + padded[1:-1] + padded[2:]) / 3
    for place, lead in enumerate(_WARMTH_LEADS, len(STORES)):
        history[:, place] = warmth[_LOOK_BACK + lead :][:days]
    return history.transpose(1, 2, 0), states


def _lingering(years: StationYears, normals: Normals) -> np.ndarray:
    """In a gap of the temperature, the degrees that are left of the spell before it."""
    spell = years.daily["temperature"] - normals.temperature
    days = np.arange(WIDTH)
    last = np.maximum.accumulate(np.where(np.isnan(spell), 0, days), axis=1)
    left = np.take_along_axis(spell, last, axis=1) * (_PERSISTENCE**days)[days - last]
    return np.where(np.isnan(spell), np.nan_to_num(left), 0)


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
        self._temperature = temperature = temperature + _lingering(years, normals)
        keep = [column(day) for day in issue_days]
        self._actual, self._states = _run(temperature, precipitation, keep=keep)

    def actual(self, rows: np.ndarray, days: np.ndarray) -> np.ndarray:
        """(driver, pair) under the weather that came, for pairs of a row and a day."""
        mean = self._mean[:, self._gauge[rows], column(days)]
        return (self._actual[:, rows, column(days)] - mean) * self.has_weather[rows]

    def stores(self, rows: np.ndarray, issue_days: np.ndarray) -> np.ndarray:
        """(store, pair) as known on the issue days."""
        return self.actual(rows, issue_days - 1)[: len(STORES)]

    def usual_stores(self, rows: np.ndarray, issue_day: int) -> np.ndarray:
        """(store, row, past year) on the issue day."""
        return self.usual(rows, range(issue_day - 1, issue_day))[: len(STORES), ..., 0]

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
        earlier = self._temperature[rows, today + 1 - _LOOK_BACK : today + 1].repeat(count, axis=0)
        flat = (own.reshape(len(rows) * count, -1) for own in (temperature, precipitation))
        drivers = _run(next(flat), next(flat), state, earlier=earlier)[0]
        drivers = drivers.reshape(len(DRIVERS), len(rows), count, -1)
        drivers = drivers[..., days.start - issue_day - 1 : days.stop - issue_day - 1]
        mean = self._mean[:, self._gauge[rows], None, column(days.start) : column(days.stop)]
        return (drivers - mean) * self.has_weather[rows, None, None]


def _follow(forecast: np.ndarray, temperature: np.ndarray, precipitation: np.ndarray) -> None:
    """Put a forecast into the (row, trace, day) weather.

    An ensemble's members are taken as they are. A single forecast has errors, and is weighed
    against the past years.
    """
    reach, traces = min(FORECAST_DAYS, temperature.shape[2]), temperature.shape[1]
    degrees, falling = forecast[:, :, np.arange(traces) % forecast.shape[2], :reach]
    is_ensemble = np.isfinite(forecast).any(axis=(0, 3)).sum(axis=1)[:, None, None] > 1
    own = temperature[..., :reach]
    single = _weighed(np.fmax.reduce(degrees, axis=1), own)
    wanted = np.where(is_ensemble, degrees, single) - own
    change = np.zeros(temperature.shape[:2])
    for day in range(temperature.shape[2]):
        change = _PERSISTENCE * change
        if day < reach:
            change = np.where(np.isnan(wanted[..., day]), change, wanted[..., day])
        temperature[..., day] += change
    weight = np.where(is_ensemble, 1, _RAIN_WEIGHT ** np.arange(1, reach + 1))
    precipitation[..., :reach] += weight * np.nan_to_num(falling - precipitation[..., :reach])


def _weighed(forecast: np.ndarray, traces: np.ndarray) -> np.ndarray:
    """The (row, trace, day) temperatures after a (row, day) forecast; NaN where it has none.

    This is a square-root Kalman update: the traces move towards the forecast, and keep as much of
    their scatter as its errors leave open.
    """
    lead = np.arange(1, forecast.shape[1] + 1)
    apart, error = np.abs(lead - lead[:, None]), FORECAST_ERROR_C[: len(lead)]
    spells = np.linalg.cholesky(_PERSISTENCE**apart - _PERSISTENCE ** (lead + lead[:, None]))
    spell_c = np.sqrt(traces.var(axis=1)[:, len(lead) // 2 :].mean(axis=1)).clip(1)
    unknown = 1e6 * np.isnan(forecast)[:, None] * np.eye(len(lead))
    precision = np.linalg.inv(np.outer(error, error) * _ERROR_PERSISTENCE**apart + unknown)
    news, axes = np.linalg.eigh(spell_c[:, None, None] ** 2 * (spells.T @ precision @ spells))
    left, right = spells @ axes, axes.mT @ np.linalg.inv(spells)
    mean = traces.mean(axis=1, keepdims=True)
    gain = (left * (news / (1 + news))[:, None]) @ right
    scatter = (left / np.sqrt(1 + news)[:, None]) @ right
    updated = (
        mean + np.nan_to_num(forecast[:, None] - mean) @ gain.mT + (traces - mean) @ scatter.mT
    )
    return np.where(np.isnan(forecast)[:, None], np.nan, updated)
