"""Daily records cut into one row per station and year.

A year starts in midwinter: on 1 January, or in the southern hemisphere on 1 July. Days count from
there, so that the same rule and the same models serve both.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import TypeVar

import numpy as np
import pandas as pd

from floodxai.runtime.errors import InputError
from floodxai.series.ice import STATES, to_states

_SOUTHERN_MONTHS = 6
# Each row starts in the autumn before, for the snowpack: in the north, on 1 September.
AUTUMN_DAYS = 122
WIDTH = AUTUMN_DAYS + 366
RIVER_VARIABLES = ("level", "discharge", "runoff")
WEATHER = ("temperature", "precipitation", "radiation")

Days = TypeVar("Days", int, np.ndarray)


def column(day: Days) -> Days:
    """Where a day of the year is in a row. Days of the autumn before are 0 and below."""
    return day + AUTUMN_DAYS - 1


@dataclass(frozen=True)
class StationYears:
    """``daily`` has a (row, day) array for ``river``, each kind of weather and each ice state.

    ``river`` is the row's ``variable``. Gaps, and day 366 of a common year, are NaN or False.
    ``unstated`` are the variables whose unit the series did not state.
    """

    site: np.ndarray
    year: np.ndarray
    is_south: np.ndarray
    variable: np.ndarray
    daily: dict[str, np.ndarray]
    unstated: frozenset[str] = frozenset()

    def __len__(self) -> int:
        return len(self.year)

    def take(self, rows: np.ndarray) -> "StationYears":
        """The rows that a mask or their numbers choose."""
        daily = {name: values[rows] for name, values in self.daily.items()}
        keys = self.site[rows], self.year[rows], self.is_south[rows], self.variable[rows]
        return StationYears(*keys, daily, self.unstated)

    def last_day(self) -> date:
        """The latest day with a reading or a river state."""
        seen = [
            values if name in STATES else ~np.isnan(values) for name, values in self.daily.items()
        ]
        row, day = np.nonzero(np.any(seen, axis=0)[:, column(1) :])
        return (self.new_year[row] + day).max().item()

    def days(self, name: str, first: int, last: int) -> np.ndarray:
        return self.daily[name][:, column(first) : column(last) + 1]

    @property
    def new_year(self) -> np.ndarray:
        return new_year(self.year, self.is_south)

    @property
    def is_leap(self) -> np.ndarray:
        return (new_year(self.year + 1, self.is_south) - self.new_year).astype(int) == 366

    @property
    def hemisphere(self) -> np.ndarray:
        return np.where(self.is_south, "south", "north")

    def dates(self, day: np.ndarray | pd.Series) -> pd.Series:
        """A day of each row's year as an ISO date."""
        dates = pd.Series(self.new_year) + pd.to_timedelta(np.asarray(day, float) - 1, "D")
        return dates.dt.strftime("%Y-%m-%d")

    def gauge_median(self, values: np.ndarray) -> np.ndarray:
        """For each row, the median over the years in which its gauge measured the same variable."""
        return pd.Series(values).groupby([self.site, self.variable]).transform("median").to_numpy()

    def by_site(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """The given row numbers, gauge by gauge."""
        places = pd.Series(rows).groupby(self.site[rows]).indices
        return {str(site): rows[own] for site, own in places.items()}


def row_means(values: np.ndarray, least_share: float) -> np.ndarray:
    """The mean of each row that has that share of its values, and NaN for the others."""
    known = np.isfinite(values).sum(axis=1)
    is_enough = known >= least_share * values.shape[1]
    return np.nansum(values, axis=1) / np.where(is_enough, known, np.nan)


def new_year(year: np.ndarray, is_south: np.ndarray) -> np.ndarray:
    """The first day of each year: 1 January, or 1 July in the south."""
    months = 12 * (year - 1970) + _SOUTHERN_MONTHS * is_south
    return months.astype("datetime64[M]").astype("datetime64[D]")


def year_of(dates: np.ndarray, is_south: np.ndarray) -> np.ndarray:
    return (dates.astype("datetime64[M]").astype(int) - _SOUTHERN_MONTHS * is_south) // 12 + 1970


def station_years(
    series: pd.DataFrame, through: date | None = None, southern: Collection[str] = ()
) -> StationYears:
    """From ``read_series``: every year of each site's record, or every year up to ``through``."""
    site, names = pd.factorize(series["site"])
    dates, is_south = series["date"].to_numpy("datetime64[D]"), names.isin(southern)
    year = year_of(dates, is_south[site])
    site_starts = np.flatnonzero(np.diff(site, prepend=-1))
    first, last = year[site_starts], np.maximum.reduceat(year, site_starts)
    last = last if through is None else year_of(np.array([through], "datetime64[D]"), is_south)
    counts = last - first + 1
    # A site's offset plus a year is that station-year's row. Autumn days are in two rows.
    offset = np.cumsum(counts) - counts - first
    owner = np.repeat(np.arange(len(names)), counts)
    row_years, row = np.arange(len(owner)) - offset[owner], offset[site] + year
    day = (dates - new_year(row_years, is_south[owner])[row]).astype(int) + 1
    day_of_next = (dates - new_year(row_years + 1, is_south[owner])[row]).astype(int) + 1
    autumn = (day_of_next > -AUTUMN_DAYS) & (year < last[site])
    places = row * WIDTH + column(day), (row[autumn] + 1) * WIDTH + column(day_of_next[autumn])

    def spread(values: np.ndarray, gap: float | bool = np.nan) -> np.ndarray:
        rows = np.full(counts.sum() * WIDTH, gap)
        rows[places[0]], rows[places[1]] = values, values[autumn]
        return rows.reshape(-1, WIDTH)

    absent = np.full(len(series), np.nan)
    daily = {name: spread(np.asarray(series.get(name, absent))) for name in WEATHER}
    codes = to_states(series["ice_code"]) if "ice_code" in series else None
    for state in STATES:
        if codes is None:
            daily[state] = np.zeros((len(owner), WIDTH), bool)
        else:
            daily[state] = spread(codes.str.contains(state).to_numpy(), False)
    candidates = {
        name: spread(series[name].to_numpy()) for name in RIVER_VARIABLES if name in series
    }
    variable, river = _choose_variable(candidates)
    daily["river"] = _still_where_frozen(river, variable, daily["frozen"] | daily["dry"])
    return StationYears(names.to_numpy()[owner], row_years, is_south[owner], variable, daily)


def _choose_variable(candidates: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Level, unless a year has less than half as many days of it as of discharge."""
    if not candidates:
        raise InputError("The series need a column of level, discharge or runoff, with values.")
    rivers = np.stack(list(candidates.values()))
    counts = np.isfinite(rivers[:, :, column(1) :]).sum(axis=2)
    chosen = (counts >= counts.max(axis=0) / 2).argmax(axis=0)
    return np.array(list(candidates))[chosen], rivers[chosen, np.arange(len(chosen))]


def _still_where_frozen(river: np.ndarray, variable: np.ndarray, still: np.ndarray) -> np.ndarray:
    """A frozen or dry river has no reading, but no gap either: it is at its lowest so far."""
    if not still.any():
        return river
    lowest = np.fmin.accumulate(river, axis=1)
    lowest = np.where(np.isnan(lowest), np.nan_to_num(lowest[:, -1:]), lowest)
    return np.where(still & np.isnan(river), lowest * (variable == "level")[:, None], river)
