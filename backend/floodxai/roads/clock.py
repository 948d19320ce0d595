"""Puts times from different files on one clock, and refuses to guess a time zone."""

import re
from dataclasses import dataclass, field
from datetime import UTC, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from floodxai.runtime.errors import InputError

HOUR = pd.Timedelta(hours=1)
DAY = pd.Timedelta(days=1)
_OFFSET = re.compile(r"(?:UTC|GMT)?\s*(?:([+-])(0?\d|1[0-4])(?::?([0-5]\d))?)?", re.IGNORECASE)


def parse_zone(name: str | None) -> tzinfo | None:
    if not name:
        return None
    if fixed := _OFFSET.fullmatch(name.strip().replace("−", "-")):
        sign, hours, minutes = fixed.groups()
        offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
        return timezone(-offset if sign == "-" else offset)
    try:
        return ZoneInfo(name.strip())
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f"{name} is not a time zone. Write one such as UTC, UTC-5 or America/New_York."
        ) from None


@dataclass
class Clock:
    """The zone in which days begin. Without one, all files must state theirs, or none of them."""

    zone: tzinfo | None = None
    _first_source: dict[bool, str] = field(default_factory=dict)

    @property
    def local(self) -> tzinfo:
        return self.zone or UTC

    def place(self, times: pd.Series, source: str, zone: tzinfo | None = None) -> pd.Series:
        """The times on this clock. One that a change to or from summer time blurs becomes NaT."""
        self._first_source.setdefault(bool(times.dt.tz or zone), source)
        if self.zone is None and len(self._first_source) == 2:
            raise InputError(
                f"The times of {self._first_source[True]} have a time zone, and those of "
                f"{self._first_source[False]} have none. Set the time zone."
            )
        if times.dt.tz is None:
            times = times.dt.tz_localize(zone or self.local, ambiguous="NaT", nonexistent="NaT")
        return times.dt.tz_convert(self.local).dt.as_unit("us")

    def begin(self, times: pd.DatetimeIndex) -> pd.DatetimeIndex:
        """The first moment at which this clock shows each of the times, or has passed it."""
        first = np.ones(len(times), bool)
        return times.tz_localize(self.local, ambiguous=first, nonexistent="shift_forward")


def in_hours(times: pd.Series | pd.DatetimeIndex) -> np.ndarray:
    """Hours since 1970, for interpolation."""
    return ((pd.DatetimeIndex(times) - pd.Timestamp(0, tz=UTC)) / HOUR).to_numpy()


def spoken(time: pd.Timestamp) -> str:
    return f"{time:%Y-%m-%d %H:%M}"
