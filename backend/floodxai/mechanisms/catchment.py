"""One catchment's record as daily arrays, and the windows that the LSTM reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from floodxai.mechanisms.network import WINDOW_DAYS
from floodxai.series.variables import VARIABLES

FLOWS = ("discharge", "runoff")
LONGEST_FILLED_GAP_DAYS = 3
YEAR_DAYS = 365.25


@dataclass(frozen=True)
class Catchment:
    """``drivers`` are mm, °C and hours above the mean day length: zero is the baseline.

    ``filled`` marks the days whose precipitation and temperature were filled in.
    """

    site: str
    latitude: float
    unit: str
    dates: pd.DatetimeIndex
    drivers: np.ndarray
    discharge: np.ndarray
    filled: np.ndarray

    @cached_property
    def has_window(self) -> np.ndarray:
        """Whether the weather is known for the whole window that ends on each day."""
        known = pd.Series(np.isfinite(self.drivers).all(axis=1))
        return (known.rolling(WINDOW_DAYS).sum() == WINDOW_DAYS).to_numpy()

    @cached_property
    def usable_days(self) -> np.ndarray:
        return np.flatnonzero(self.has_window & np.isfinite(self.discharge))

    @property
    def years(self) -> float:
        """The length of the record, counting days with both discharge and weather."""
        known = np.isfinite(self.drivers[:, :2]).all(axis=1) & np.isfinite(self.discharge)
        return float(known.sum() / YEAR_DAYS)


def from_rows(site: str, rows: pd.DataFrame, latitude: float) -> Catchment:
    """Short gaps in the weather are filled, since each would cost a whole window of days."""
    flow = max((name for name in FLOWS if name in rows), key=lambda name: rows[name].count())
    daily = rows.set_index("date")[["precipitation", "temperature", flow]].asfreq("D")
    dates = pd.DatetimeIndex(daily.index)
    rain, warmth = daily["precipitation"], daily["temperature"]
    no_rain, no_warmth = _in_short_gap(rain), _in_short_gap(warmth)
    hours = day_length(dates.day_of_year.to_numpy(), latitude)
    drivers = np.column_stack(
        [
            rain.mask(no_rain, rain.mean()),
            warmth.mask(no_warmth, warmth.interpolate()),
            hours - day_length(np.arange(1, 366), latitude).mean(),
        ]
    ).astype(np.float32)
    discharge, filled = daily[flow].to_numpy(float), np.column_stack([no_rain, no_warmth])
    return Catchment(site, latitude, VARIABLES[flow].unit, dates, drivers, discharge, filled)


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
