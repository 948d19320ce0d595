"""The one clock: time zones, time steps, and days from finer steps.

A daily value covers the day of its date. A finer amount, such as rain, fell in the step that ends
at its stamp. A zone that a file states wins over one that the user sets.
"""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from floodxai.io.timestamps import Timestamps, offset_hours
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.variables import READINGS

HOUR = pd.Timedelta(hours=1)
DAY = pd.Timedelta(days=1)
MAX_RECORD_YEARS = 1000
UTC_OFFSET = "utc_offset"

Stamp = Literal["end", "start"]
# "standard" is the local zone without its summer time, which NOAA calls LST; "local" has it.
StatedZone = tzinfo | Literal["standard", "local"] | None

# The share of its hours that a day needs to give a mean. A total needs them all.
_MEAN_COVERAGE = 0.5
_STEP_WINDOW = 49
# One zone for each of the widespread rules of summer time.
_SUMMER_TIME_RULES = (
    *("America/New_York", "Europe/London", "Europe/Berlin", "Europe/Helsinki"),
    *("Australia/Sydney", "Pacific/Auckland", "America/Santiago"),
)
_ZONES_BY_PAIR = {
    "EST/EDT": "America/New_York",
    "CST/CDT": "America/Chicago",
    "MST/MDT": "America/Denver",
    "PST/PDT": "America/Los_Angeles",
    "GMT/BST": "Europe/London",
    "CET/CEST": "Europe/Berlin",
    "MEZ/MESZ": "Europe/Berlin",
    "AEST/AEDT": "Australia/Sydney",
    "NZST/NZDT": "Pacific/Auckland",
}
ZONED = "have a time zone"
_CLOCK_KINDS: dict[object, str] = {"standard": "are in standard time", "local": "have none"}
# A reading that comes this much later than usual is late, and leaves no gap.
_LATEST_READING = 1.1


def parse_zone(name: str | None) -> tzinfo | None:
    """A zone from its name, such as ``America/New_York``, or its offset, such as ``UTC-5``."""
    if not name:
        return None
    try:
        return ZoneInfo(name.strip())
    except (ZoneInfoNotFoundError, ValueError, OSError):
        if (hours := offset_hours(name)) is None:
            raise InputError(
                f"{name} is not a time zone. Write one such as UTC, UTC-5 or America/New_York."
            ) from None
    return timezone(timedelta(hours=hours))


def zone_in(text: str) -> StatedZone:
    """The zone that a header or a remark states, as in ``Time (GMT)`` or ``date_utc``."""
    for pair, zone in _ZONES_BY_PAIR.items():
        if re.search(rf"(?i)(?<![a-z]){pair.replace('/', ' ?[/_] ?')}", text):
            return ZoneInfo(zone)
    if re.search(r"(?i)[A-Z]ST ?[/_] ?[A-Z]+DT", text):
        return "local"
    if named := re.search(r"\b(?:Africa|America|Asia|Australia|Europe|Pacific)/[\w/-]+", text):
        return parse_zone(named[0])
    for word in re.findall(r"(?i)(?:UTC|GMT)\s*[+−-]\s*[\d:]+|[a-z]{3,4}(?![a-z])", text):
        hours = offset_hours(word) if word.upper() not in ("WET", "WEST") else None
        if hours is not None and re.search(rf"(?<![A-Za-z]){re.escape(word)}", text):
            return timezone(timedelta(hours=hours))
    is_standard = re.search(r"(?i)(?<![a-z])([LCAI]ST|standard time)(?![a-z])", text)
    if is_standard:
        return "standard"
    return "local" if re.search(r"(?i)(?<![a-z])local(?![a-z])", text) else None


@dataclass
class Clock:
    """The zone in which days begin. Without one, all files must state theirs, or none of them."""

    zone: tzinfo | None = None
    _first_source: dict[str, str] = field(default_factory=dict)

    @property
    def local(self) -> tzinfo:
        return self.zone or UTC

    @property
    def name(self) -> str | None:
        """The zone that its times are in, unless they stay as files without one gave them."""
        return str(self.local) if self.zone or ZONED in self._first_source else None

    def place(
        self,
        stamps: Timestamps,
        source: str,
        *,
        stated: StatedZone = None,
        assumed: tzinfo | None = None,
        groups: pd.Series | None = None,
        is_log: bool = True,
        zone_option: str = "time_zone",
    ) -> pd.Series:
        """The times on this clock, with NaT for one that the end of summer time leaves open.

        Args:
            stamps: The times in the order of the file, which tells the repeated hours apart.
            source: The file's name.
            stated: The zone that the file states, other than in the times themselves.
            assumed: The zone of a file that states none, if it is not this clock's.
            groups: The gauge of each row, where a file has several.
            is_log: Whether the rows are a gauge's readings, rather than single reports.
            zone_option: The setting that gives the file's zone, for messages.
        """
        if stamps.utc_offset is None and assumed is None:
            self._check_is_local(stated, source, zone_option)
        zone = stated if isinstance(stated, tzinfo) else assumed or self.zone
        if stated == "standard" and zone:
            zone = standard_time(zone, stamps.local.min())
        if stamps.utc_offset is None and zone:
            stamps = in_zone(stamps.local, zone, source, groups=groups, is_log=is_log)
        elif stamps.utc_offset is None and is_log and summer_time_rule(stamps.local, groups):
            raise InputError(f"The times of {source} change with summer time. Set the time zone.")
        is_zoned = stamps.utc_offset is not None
        self.note(ZONED if is_zoned else _CLOCK_KINDS.get(stated, "local"), source)
        times = stamps.instants() if is_zoned else stamps.local.dt.tz_localize(UTC)
        return times.dt.tz_convert(self.local).dt.as_unit("us")

    def _check_is_local(self, stated: StatedZone, source: str, option: str) -> None:
        """UTC is nobody's local time, and a fixed offset has no summer time."""
        is_utc = str(self.zone) in ("UTC", "Etc/UTC", "GMT")
        is_fixed = isinstance(self.zone, timezone)
        if (stated == "standard" and is_utc) or (stated == "local" and (is_utc or is_fixed)):
            raise InputError(
                f"{source} says that it is in {stated} time, and {self.zone} does not tell what "
                f"that is. Set {option} to the zone of the place, such as America/New_York."
            )

    def note(self, kind: object, source: str) -> None:
        """Record what a file's times are, and refuse files that cannot be set side by side."""
        kind = _CLOCK_KINDS.get(kind, kind)
        self._first_source.setdefault(str(kind), source)
        if self.zone is None and len(self._first_source) > 1:
            (kind, first), (other_kind, other) = list(self._first_source.items())[:2]
            raise InputError(
                f"The times of {first} {kind}, and those of {other} {other_kind}. "
                "Set the time zone."
            )

    def begin(self, times: pd.DatetimeIndex) -> pd.DatetimeIndex:
        """The first moment at which this clock shows each of the times, or has passed it."""
        first = np.ones(len(times), bool)
        return times.tz_localize(self.local, ambiguous=first, nonexistent="shift_forward")


def standard_time(zone: tzinfo, when: pd.Timestamp) -> tzinfo:
    """The zone without its summer time."""
    solstices = (datetime(when.year, month, 21) for month in (6, 12))
    return timezone(min(zone.utcoffset(day) or timedelta() for day in solstices))


def in_zone(
    local: pd.Series,
    zone: tzinfo,
    source: str,
    *,
    groups: pd.Series | None = None,
    is_log: bool = True,
) -> Timestamps:
    """Local times with their offsets. The order of the rows tells the repeated hours apart."""
    offset, skipped = _offsets(local, zone, groups)
    if is_log and _runs_through(local, skipped, groups):
        raise InputError(
            f"{source} has readings at {spoken(local[skipped].iloc[0])}, which the clocks of "
            f"{zone} skipped, so it does not follow summer time. Set a fixed time zone for it, "
            f"such as {standard_time(zone, local.min())}."
        )
    left_open = offset.isna() & local.notna()
    feedback.drop(f"rows of {source}", left_open.sum(), "in the hour that summer time repeats")
    return Timestamps(local, offset)


def summer_time_rule(local: pd.Series, groups: pd.Series | None = None) -> tzinfo | None:
    """A zone whose changes of the clock these readings show, to the step; else None."""
    steps = local.diff().abs()
    usual = steps.median()
    if not pd.Timedelta(0) < usual <= HOUR or (steps.dropna() == usual).all():
        return None
    weekends = local[(local.dt.day_of_week >= 5) & local.dt.month.isin([3, 4, 9, 10, 11])]
    groups = None if groups is None else groups[weekends.index]
    for zone in map(ZoneInfo, _SUMMER_TIME_RULES if len(weekends) else ()):
        offset, skipped = _offsets(weekends, zone, groups)
        unbroken = (offset.diff().abs() == HOUR) & ((weekends - offset).diff().abs() <= usual)
        if unbroken.any() and not skipped.any():
            return zone
    return None


def _offsets(
    local: pd.Series, zone: tzinfo, groups: pd.Series | None
) -> tuple[pd.Series, pd.Series]:
    """Each time's offset from UTC, and whether the zone's clocks skipped it."""

    def offsets(times: pd.Series, in_summer: object) -> pd.Series:
        zoned = times.dt.tz_localize(zone, ambiguous=in_summer, nonexistent="NaT")
        return times - zoned.dt.tz_convert(None)

    offset = offsets(local, "NaT")
    unplaced = local[offset.isna() & local.notna()]
    skipped = pd.Series(False, local.index)
    if unplaced.empty:
        return offset, skipped
    summer, winter = (offsets(unplaced, np.full(len(unplaced), s)) for s in (True, False))
    skipped[unplaced.index] = summer.isna()
    # A step that ends as the clocks go forward may still carry the old time.
    offset[skipped] = offsets(local[skipped] - 2 * HOUR, "NaT")
    twice = unplaced[summer.notna()]
    twice = twice[::-1] if (local.diff() < pd.Timedelta(0)).mean() > 0.5 else twice
    keys = [twice.dt.floor("D"), *([] if groups is None else [groups[twice.index]])]
    for _, times in twice.groupby(keys, dropna=False):
        second_time = times.duplicated() | (times < times.shift()).cummax()
        if second_time.any():
            offset[times.index] = summer[times.index].mask(second_time, winter[times.index])
    return offset, skipped


def _runs_through(local: pd.Series, skipped: pd.Series, groups: pd.Series | None) -> bool:
    """Whether a gauge has readings both in the skipped hour and exactly an hour later."""
    if not skipped.any():
        return False
    gauge = pd.Series(0, local.index) if groups is None else groups
    later = pd.MultiIndex.from_arrays([gauge[skipped], local[skipped] + HOUR])
    return bool(later.isin(pd.MultiIndex.from_arrays([gauge, local])).any())


def in_hours(times: pd.Series | pd.DatetimeIndex) -> np.ndarray:
    """Hours since 1970, for interpolation."""
    return ((pd.DatetimeIndex(times) - pd.Timestamp(0, tz=UTC)) / HOUR).to_numpy()


def spoken(time: pd.Timestamp) -> str:
    return f"{time:%Y-%m-%d %H:%M}"


def usual_step(times: pd.Series | pd.DatetimeIndex | np.ndarray) -> pd.Timedelta | None:
    """The median spacing of the distinct times, or None if there is only one."""
    spacings = np.diff(np.unique(pd.DatetimeIndex(times).to_numpy("datetime64[us]")))
    return pd.Timedelta(np.sort(spacings)[(len(spacings) - 1) // 2]) if len(spacings) else None


def spans(times: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """How long each of the sorted readings stands for, up to its stamp.

    That is the usual step around it, so a logger may change its step; or less where readings come
    closer together; and at most a day.
    """
    starts = np.flatnonzero(np.diff(groups, prepend=-1)) if groups is not None else np.array([0])
    seconds = np.diff(times, prepend=times[:1]) / np.timedelta64(1, "s")
    for own in np.split(seconds, starts[1:]):
        own[:1] = own[1] if len(own) > 1 else DAY.total_seconds()
        if (own != own[:1]).any():
            around = pd.Series(own).rolling(_STEP_WINDOW, center=True, min_periods=1)
            np.minimum(own, around.quantile(0.5, interpolation="lower"), out=own)
    # Days that are read at uneven hours, or that a change of the clock shortens, are still days.
    seconds[seconds > 0.8 * DAY.total_seconds()] = DAY.total_seconds()
    return (seconds * 1e6).astype("timedelta64[us]")


def periods(times: pd.Series, stamp: Stamp) -> tuple[pd.Series, pd.Series]:
    """The end and the length of the period that each of one gauge's amounts fell in.

    Lengths are those of ``spans``, but a day of 25 hours or a late reading leaves no gap.
    """
    distinct, position = np.unique(times.to_numpy("datetime64[us]"), return_inverse=True)
    # Seen backwards, the start of a period is its end.
    order = slice(None, None, -1 if stamp == "start" else 1)
    elapsed = np.abs(distinct[order] - distinct[order][0])
    usual = spans(elapsed)
    apart = np.diff(elapsed, prepend=-usual[:1])
    length = np.where(apart <= _LATEST_READING * usual, apart, usual)
    lengths = pd.Series(length[order][position], times.index)
    return (times + lengths if stamp == "start" else times), lengths


def step_middles(times: np.ndarray, step: pd.Timedelta | np.ndarray) -> np.ndarray:
    """The middle of the period in which each amount fell."""
    length = np.asarray(step, "timedelta64[us]")
    noon = times.astype("datetime64[D]") + np.timedelta64(12, "h")
    return np.where(length >= DAY, noon, times - length // 2).astype("datetime64[us]")


def to_daily(series: pd.DataFrame) -> pd.DataFrame:
    """One row per site and local day, from rows sorted by site and time.

    ``date`` plus the column ``utc_offset``, if there is one, is the local time. A total needs all
    of its day, and a mean half of it.
    """
    times = series["date"].to_numpy("datetime64[us]")
    if UTC_OFFSET not in series and is_midnight(times).all():
        return series
    offset = series.get(UTC_OFFSET, pd.Series(pd.Timedelta(0), series.index))
    local, site = times + offset.to_numpy("timedelta64[us]"), pd.factorize(series["site"])[0]
    columns = {}
    for name in series.columns.drop(["site", "date", UTC_OFFSET], errors="ignore"):
        known = series[name].notna().to_numpy()
        values, span = series[name][known], spans(times[known], site[known])
        is_amount = name in READINGS and READINGS[name].is_amount
        moment = step_middles(local[known], span) if is_amount else local[known]
        keys = [series["site"][known], _days(moment, values.index)]
        seconds = pd.Series(span / np.timedelta64(1, "s"), values.index)
        covered = seconds.groupby(keys).sum()
        if name not in READINGS:
            columns[name] = values.groupby(keys).first()
        elif is_amount:
            by_day = offset[known].groupby(keys)
            length = (DAY + by_day.first() - by_day.last()).dt.total_seconds()
            is_whole = covered > 0.999 * length
            columns[name] = values.groupby(keys).sum().where(is_whole)
        else:
            means = (values * seconds).groupby(keys).sum() / covered
            columns[name] = means.where(covered >= _MEAN_COVERAGE * DAY.total_seconds())
    daily = pd.DataFrame(columns)
    stamped = pd.MultiIndex.from_arrays([series["site"], _days(local, series.index)]).unique()
    return daily.reindex(stamped.union(daily.dropna(how="all").index)).sort_index().reset_index()


def is_midnight(times: np.ndarray) -> np.ndarray:
    return times.astype("datetime64[us]", copy=False).view(np.int64) % (86_400 * 10**6) == 0


def _days(times: np.ndarray, index: pd.Index) -> pd.Series:
    return pd.Series(times.astype("datetime64[D]").astype("datetime64[us]"), index, name="date")


def every_day(series: pd.DataFrame, source: str) -> pd.DataFrame:
    """Add empty rows so that each site runs day by day from its first date to its last."""
    site, names = pd.factorize(series["site"])
    day = series["date"].to_numpy("datetime64[D]").astype(np.int64)
    starts = np.flatnonzero(np.diff(site, prepend=-1))
    first, last = day[starts], day[np.append(starts[1:], len(day)) - 1]
    lengths = last - first + 1
    if lengths.max() > MAX_RECORD_YEARS * 366:
        dates = series["date"][site == lengths.argmax()]
        raise InputError(
            f"In {source}, site {names[lengths.argmax()]} runs from {dates.iloc[0]:%Y-%m-%d} to "
            f"{dates.iloc[-1]:%Y-%m-%d}. A record may span {MAX_RECORD_YEARS:,} years."
        )
    if lengths.sum() == len(series):
        return series.reset_index(drop=True)
    shift = np.cumsum(lengths) - lengths - first
    full = series.set_axis(day + shift[site]).reindex(pd.RangeIndex(lengths.sum()))
    owner = np.repeat(np.arange(len(names)), lengths)
    dates = (np.arange(len(full)) - shift[owner]).astype("datetime64[D]").astype("datetime64[us]")
    return full.assign(site=names.take(owner).array, date=dates)
