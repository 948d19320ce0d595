"""One catchment's record: its daily arrays, and the windows that the LSTM reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from floodxai.mechanisms.lstm import FORCINGS, WINDOW_DAYS
from floodxai.series.variables import VARIABLES

FLOWS = ("discharge", "runoff")
LONGEST_FILLED_GAP_DAYS = 3
YEAR_DAYS = 365.25
RESPONSE_DAYS = 7
MAX_MEMORY_DAYS = 1095
# Room before a record for the longest memory and a stretch of training.
LEAD_DAYS = MAX_MEMORY_DAYS + 365
_CYCLE, _MONTH_DAYS = 366, 31


@dataclass(frozen=True)
class Catchment:
    """``forcings`` are mm, °C, hours above the mean day length, and then the further ``drivers``.

    ``filled`` marks the days whose precipitation and temperature were filled in. ``normal`` is the
    mean of each forcing on each day of the year.
    """

    site: str
    latitude: float
    unit: str
    dates: pd.DatetimeIndex
    forcings: np.ndarray
    discharge: np.ndarray
    filled: np.ndarray
    normal: np.ndarray
    drivers: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return FORCINGS + self.drivers

    @property
    def baseline(self) -> np.ndarray:
        """The weather that explains nothing: dry, and as cold as the coldest month or 0 °C.

        Where winters freeze that is the paper's. In the tropics 0 °C is weather that no network
        has seen, and the warmth of every day would count against the flood.
        """
        coldest = max(self.normal[:, 1].min(), 0)
        return np.array([0, coldest, 0, *self.normal[:, len(FORCINGS) :].mean(axis=0)], np.float32)

    def completed(self) -> np.ndarray:
        """The forcings from ``LEAD_DAYS`` before the record, with normal weather where unknown."""
        days = pd.date_range(end=self.dates[-1], periods=LEAD_DAYS + len(self.dates))
        known = np.pad(self.forcings, ((LEAD_DAYS, 0), (0, 0)), constant_values=np.nan)
        return np.where(np.isnan(known), self.normal[days.day_of_year.to_numpy() - 1], known)

    def weather(self, last_days: np.ndarray, length: int) -> np.ndarray:
        """What a network reads up to each of the days, as (window, day, forcing)."""
        return windows(self.completed(), last_days + LEAD_DAYS, length)

    @cached_property
    def has_window(self) -> np.ndarray:
        """Whether the weather is known for the ``WINDOW_DAYS`` that end on each day."""
        known = pd.Series(np.isfinite(self.forcings).all(axis=1))
        return (known.rolling(WINDOW_DAYS).sum() == WINDOW_DAYS).to_numpy()

    @cached_property
    def usable_days(self) -> np.ndarray:
        return np.flatnonzero(self.has_window & np.isfinite(self.discharge))

    @property
    def years(self) -> float:
        """The length of the record, counting days with both discharge and weather."""
        known = np.isfinite(self.forcings[:, :2]).all(axis=1) & np.isfinite(self.discharge)
        return float(known.sum() / YEAR_DAYS)


def from_rows(
    site: str, rows: pd.DataFrame, latitude: float, drivers: tuple[str, ...] = ()
) -> Catchment:
    """Short gaps in the weather are filled, since each would cost a whole window of days."""
    counts = rows.filter(FLOWS).count()
    flow = str(counts.idxmax()) if len(counts) else FLOWS[0]
    columns = ["precipitation", "temperature", *drivers, flow]
    daily = rows.set_index("date").reindex(columns=columns).asfreq("D")
    dates = pd.DatetimeIndex(daily.index)
    rain, day_of_year = daily["precipitation"], dates.day_of_year.to_numpy()
    gaps = [_in_short_gap(daily[name]) for name in columns[:-1]]
    smooth = [
        daily[name].mask(gap, daily[name].interpolate())
        for name, gap in zip(columns[1:-1], gaps[1:], strict=True)
    ]
    hours = day_length(np.arange(1, _CYCLE + 1), latitude)
    hours -= hours[:365].mean()
    forcings = np.column_stack(
        [rain.mask(gaps[0], rain.mean()), smooth[0], hours[day_of_year - 1], *smooth[1:]]
    ).astype(np.float32)
    normal = _normal_year(forcings, day_of_year)
    normal[:, 2] = hours
    discharge, filled = daily[flow].to_numpy(float), np.column_stack(gaps[:2])
    unit = VARIABLES[flow].unit
    return Catchment(site, latitude, unit, dates, forcings, discharge, filled, normal, drivers)


def _normal_year(forcings: np.ndarray, day_of_year: np.ndarray) -> np.ndarray:
    """The mean over the month around each day of the year, as (day, forcing)."""
    means = pd.DataFrame(forcings).groupby(day_of_year).mean().reindex(range(1, _CYCLE + 1))
    thrice = pd.concat([means] * 3, ignore_index=True).interpolate()
    smoothed = thrice.rolling(_MONTH_DAYS, center=True).mean()
    return smoothed[_CYCLE : 2 * _CYCLE].to_numpy(np.float32, copy=True)


def _in_short_gap(values: pd.Series) -> np.ndarray:
    missing = values.isna().to_numpy()
    gap = np.cumsum(~missing)
    inside = (gap > 0) & (gap < gap[-1])
    return missing & inside & (np.bincount(gap, missing)[gap] <= LONGEST_FILLED_GAP_DAYS)


def day_length(day_of_year: np.ndarray, latitude: float) -> np.ndarray:
    """Hours by Brock's model, as in Forsythe et al. 1995, doi:10.1016/0304-3800(94)00034-F."""
    declination = np.radians(23.45) * np.sin(2 * np.pi * (283 + day_of_year) / 365)
    cosine = -np.tan(np.radians(latitude)) * np.tan(declination)
    return 24 / np.pi * np.arccos(np.clip(cosine, -1, 1))


def windows(values: np.ndarray, last_days: np.ndarray, length: int = WINDOW_DAYS) -> np.ndarray:
    """The ``length`` days up to and including each last day, as (window, day, ...)."""
    return values.take(last_days[:, None] + np.arange(1 - length, 1), axis=0)
