"""The one reader of timed tables, as loggers, agencies and spreadsheets write them."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta, timezone, tzinfo

import pandas as pd

from floodxai.io.cells import Cells, bare_key, blank_missing_words, name_key, name_words
from floodxai.io.tables import open_table
from floodxai.io.timestamps import ZONE_HOURS, Timestamps, dates_from_parts, to_timestamps
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.series.time import DAY, Clock, StatedZone, zone_in

TIME_NAMES = ("datetime", "timestamp", "dt", "validtime", "date", "time")
DATE_PARTS = ("year", "month", "day")
_HOUR_NAMES = ("hour", "hr", "hh", "hourofday", "hourending", "hourbeginning")
_ZONE_NAMES = ("tz_cd", "tz", "timezone")
_ZONE_ENDING = re.compile(rf"(?i)[\s_,]+({'|'.join(ZONE_HOURS)}|lst|local)([+-][\d:]+)?$")
_TIME_OF_DAY = r"\d{1,2}:\d\d.*"
_ANY_DAY = "2000-01-01"
_START_WORDS = {"start", "starting", "begin", "beginning"}
_MISSING_REMARK = re.compile(r"(missing|nodata|fill)(data)?(value|code|flag|marker)?s?")
_STATION = re.compile(
    r"(monitoring|climate|weather|rain|tide)?"
    r"(site|station|stn|gauge|gage|location|catchment|basin|climate)"
    r"(id|no|nr|num|number|code|ref|reference|name|#)?"
)


@dataclass(frozen=True)
class Log:
    """A table, and the time of each row as it is written.

    ``zone`` is what a header or a remark above the table says of the times, and ``time_headers``
    are the columns that they came from. ``marks_start`` is true where a header says that each time
    starts its step, as ``Time (start)`` does.
    """

    cells: Cells
    stamps: Timestamps
    zone: StatedZone
    time_headers: list[str]
    marks_start: bool = False

    def times(
        self,
        clock: Clock,
        *,
        assumed: tzinfo | None = None,
        groups: pd.Series | None = None,
        is_log: bool = True,
        zone_option: str = "time_zone",
    ) -> pd.Series:
        """The times on the clock, of the rows that have one; see ``Clock.place``."""
        placed = clock.place(
            self.stamps,
            self.cells.name,
            stated=self.zone,
            assumed=assumed,
            groups=groups,
            is_log=is_log,
            zone_option=zone_option,
        )
        return placed.dropna()


def read_log(path: Input, time_column: str | None = None, expected: Collection[str] = ()) -> Log:
    """Open a timed table. ``expected`` are other columns that help to find its header."""
    names = [*([time_column] if time_column else []), *TIME_NAMES, *DATE_PARTS, *expected]
    cells = open_table(path, names)
    if (log := as_log(cells, time_column) or as_log(cells, typed_time(cells))) is None:
        raise InputError(
            f"{cells.name} has no column called date, time or datetime. {cells.listing()}"
        )
    return log


def as_log(cells: Cells, time_column: str | None = None) -> Log | None:
    """The table with its times, or None if it has none.

    They may be in one column, in a date and a time of day, or in year, month, day and hour.
    """
    usual = [header for name in TIME_NAMES for header in cells.headers if time_key(header) == name]
    chosen = [cells.named(time_column)] if time_column and time_key(time_column) != "date" else []
    of_day = [header for header in (*chosen, *usual) if _is_time_of_day(cells, header)]
    dated = [header for header in usual if header not in of_day]
    if (dates := _dates(cells, [h for h in chosen if h not in of_day] or dated)) is None:
        return None
    stamps, headers = dates
    if (stamps.local == stamps.local.dt.floor("D")).all():
        stamps, added = _with_time_of_day(cells, stamps, of_day)
        headers += added
    if stamps.local.hasnans:
        raise InputError(f"Row {stamps.local.isna().idxmax()} of {cells.name} has no valid date.")
    zone = stated_zone(cells, headers)
    if stamps.utc_offset is None and (column := cells.find(_ZONE_NAMES)):
        stamps, zone = _with_zone_column(cells, column, stamps, zone)
        headers.append(column)
    marks_start = any(_START_WORDS.intersection(name_words(header)) for header in headers)
    return Log(cells, stamps, zone, list(dict.fromkeys([*headers, *usual])), marks_start)


def typed_time(cells: Cells) -> str | None:
    """The only column of datetimes, such as a frame's DatetimeIndex, whatever it is called."""
    typed = cells.frame.select_dtypes(["datetime", "datetimetz"]).columns
    return typed[0] if len(typed) == 1 else None


def column_of_stations(cells: Cells, files: pd.Series | None = None) -> str | None:
    """A column such as ``Station Name`` that tells several stations of one file apart.

    ``files`` says which file each row is from, where the table joins several.
    """
    for header in cells.headers:
        key = name_key(header)
        if not _STATION.fullmatch(key) or key.endswith("climate"):
            continue
        names = cells.text(header)
        # A gauge is also what a gauge reads.
        is_reading = key.endswith(("gauge", "gage")) and not names.str.match(r"0\d|[^\d.+-]").any()
        count = names.nunique() if files is None else names.groupby(files).nunique().max()
        if count > 1 and not is_reading:
            return header
    return None


def time_key(header: object) -> str:
    """``Date/Time (UTC)`` and ``datetime_utc`` are both ``datetime``."""
    return re.sub("[/&#]|and", "", bare_key(_ZONE_ENDING.sub("", str(header))))


def remarks(cells: Cells) -> dict[str, str]:
    """What stands above the table as ``name: value``, or as a row of names over one of values."""
    rows = [[cell.strip() for cell in row] for row in cells.preamble if any(row)]
    found: dict[str, str] = {}
    for row, below in zip(rows, [*rows[1:], []], strict=False):
        if len(row) == len(below) > 2:
            found |= {name_key(name): value for name, value in zip(row, below, strict=True)}
        pair = re.fullmatch(r"\W*([A-Za-z][\w ]*?)\s*[:=\t]\s*(\S.*?)\s*", "\t".join(row))
        if pair and sum(map(bool, row)) <= 2:
            found[name_key(pair[1])] = pair[2]
    return found


def stated_missing_values(cells: Cells) -> list[float]:
    """The codes in a remark such as ``No data: -1``. Other numbers there count the gaps."""
    said = (text for name, text in remarks(cells).items() if _MISSING_REMARK.fullmatch(name))
    return [float(text) for text in said if re.fullmatch(r"-\d+(\.\d+)?|9{3,}(\.\d+)?", text)]


def _is_time_of_day(cells: Cells, header: str) -> bool:
    column = cells.frame[header]
    filled = column.dropna() if column.hasnans else column
    first = Cells(cells.name, filled.head(50).to_frame())
    pattern = _TIME_OF_DAY + (r"|\d{1,4}" if time_key(header) == "time" else "")
    return bool(blank_missing_words(first.text(header)).dropna().str.fullmatch(pattern).all())


def _dates(cells: Cells, headers: list[str]) -> tuple[Timestamps, list[str]] | None:
    """Of several columns the finest, unless it is not about the same days as the date column."""
    if headers:
        plain = next((header for header in headers if time_key(header) == "date"), headers[0])
        stamps = cells.timestamps(plain)
        for header in (header for header in headers if header != plain):
            with suppress(InputError):
                finer = cells.timestamps(header)
                if ((finer.local - stamps.local).abs() <= 2 * DAY).all():
                    is_finer = finer.local.nunique() > stamps.local.nunique()
                    return (finer, [header]) if is_finer else (stamps, [plain])
        return stamps, [plain]
    parts = [part for name in DATE_PARTS if (part := cells.find([name]))]
    if len(parts) < len(DATE_PARTS):
        return None
    dates = dates_from_parts(*map(cells.numbers, parts))
    return Timestamps(pd.Series(dates, cells.frame.index)), parts


def _with_time_of_day(
    cells: Cells, days: Timestamps, headers: list[str]
) -> tuple[Timestamps, list[str]]:
    headers = [header for header in headers if cells.frame[header].notna().any()][:1]
    headers = headers or [header for header in cells.headers if time_key(header) in _HOUR_NAMES][:1]
    if not headers:
        return days, []
    text = blank_missing_words(cells.text(headers[0]))
    if text.dropna().str.fullmatch(r"\d{1,4}").all():
        number = text.astype(float)
        # Either hours, or hours and minutes as in 0630.
        minutes = number * 60 if number.max() <= 24 else number // 100 * 60 + number % 100
        if minute := cells.find(["minute"]):
            minutes, headers = minutes + cells.numbers(minute), [*headers, minute]
        return Timestamps(days.local + pd.to_timedelta(minutes, "min"), days.utc_offset), headers
    text = text.str.replace(r"^(\d):", r"0\1:", regex=True)
    on_any_day = to_timestamps(f"{_ANY_DAY} " + text, cells.where(headers[0]))
    local = days.local + (on_any_day.local - pd.Timestamp(_ANY_DAY))
    offset = days.utc_offset if on_any_day.utc_offset is None else on_any_day.utc_offset
    return Timestamps(local, offset), headers


def stated_zone(cells: Cells, headers: list[str]) -> StatedZone:
    """The zone that the headers of the times, or a remark above the table, state."""
    above = remarks(cells)
    if re.fullmatch(r"-?\d{1,5}", seconds := above.get("utcoffsetseconds", "")):
        return timezone(timedelta(seconds=int(seconds)))
    sentences = (" ".join(row) for row in cells.preamble)
    clues = [
        *(f"{header} {cells.unit_row.get(header, '')}" for header in headers),
        above.get("timezone", ""),
        *(s for s in sentences if re.search(r"(?i)\btimes (are|in)\b|\ball times\b", s)),
    ]
    return next(filter(None, map(zone_in, clues)), None)


def _with_zone_column(
    cells: Cells, header: str, stamps: Timestamps, zone: StatedZone
) -> tuple[Timestamps, StatedZone]:
    names = cells.text(header)
    if names.nunique() < 2:
        return stamps, zone or next(map(zone_in, names.dropna()), None)
    offset = to_timestamps(f"{_ANY_DAY} 00:00 " + names, cells.where(header)).utc_offset
    return (stamps, zone) if offset is None else (Timestamps(stamps.local, offset), None)
