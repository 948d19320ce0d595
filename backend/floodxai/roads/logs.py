"""Reads tables of timed readings as loggers and agencies write them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, tzinfo
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api import types

from floodxai.io.cells import blank_missing_words, name_key
from floodxai.io.paths import split_layer
from floodxai.io.tables import Column, read_table, unique_rows
from floodxai.io.timestamps import to_timestamps
from floodxai.runtime.errors import InputError
from floodxai.series.time import Clock

TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".parquet")
_TIME_NAMES = ("datetime", "timestamp", "dt", "validtime", "date", "time")
_REMARK = re.compile(r"[(\[]([^)\]]*)[)\]]")
_TIME_OF_DAY = r"\d{1,2}:\d\d.*"
_UNIT_SPELLINGS = {
    "mm": ("mm",),
    "cm": ("cm",),
    "metre": ("m", "metre", "metres", "meter", "meters"),
    "inch": ("in", "inch", "inches"),
    "foot": ("ft", "foot", "feet"),
    "mm/h": ("mm/h", "mm/hr"),
    "inch/h": ("in/h", "in/hr"),
}


def files_in(paths: Iterable[Path], endings: Sequence[str]) -> list[Path]:
    """The paths, with each folder replaced by its files that have one of the endings."""
    files = []
    for path in paths:
        inside = [file for file in sorted(path.glob("*")) if file.suffix.lower() in endings]
        if path.is_dir() and not inside:
            raise InputError(f"The folder {path.name} holds no {' or '.join(endings)} file.")
        files += inside or [path]
    return files


def whole_word(word: str, text: str) -> bool:
    """Whether ``word`` is in a file's name, not as a part of a longer number or word."""
    return bool(re.search(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", text, re.IGNORECASE))


def usual_step(times: pd.Series, source: str) -> pd.Timedelta:
    steps = times.drop_duplicates().sort_values().diff().dropna()
    if steps.empty:
        raise InputError(f"{source} has only one time, so its time step is unknown.")
    return steps.quantile(0.5, interpolation="lower")


def unique_readings(parts: Sequence[pd.DataFrame], value: str, source: str) -> pd.DataFrame:
    """The known readings of several files in order of ``time``. Files may overlap if they agree."""
    readings = pd.concat(parts).dropna(subset=value).drop_duplicates(["time", value])
    return unique_rows(readings, ["time"], source)


def _stated_unit(header: str) -> str | None:
    """The unit of a header such as ``Rain (in)`` or ``level_ft``."""
    remarks = _REMARK.findall(header) or re.split(r"[\s_,]+", header)[1:]
    words = {word for remark in remarks for word in re.split(r"[\s,]+", remark.lower())}
    return next((unit for unit, spellings in _UNIT_SPELLINGS.items() if words & {*spellings}), None)


def _bare(header: str) -> str:
    return name_key(re.sub(r"[\s_](utc|gmt)$", "", _REMARK.sub("", header), flags=re.IGNORECASE))


@dataclass(frozen=True)
class Log:
    """A table's rows, and the time of each."""

    path: Path
    rows: pd.DataFrame
    times: pd.Series

    @property
    def source(self) -> str:
        return split_layer(self.path)[0].name

    def column(self, chosen: str | None, usual: Sequence[str], what: str) -> str:
        """The chosen column, else the only one with a usual name, or with numbers."""
        if chosen:
            return _named(self.rows, chosen, self.source)
        numbers = [name for name in self.rows if types.is_numeric_dtype(self.rows[name])]
        numbers = [name for name in numbers if self.rows[name].notna().any()]
        filled = [name for name in self.rows if self.rows[name].notna().any()]
        choices = [[name for name in filled if _bare(name) == word] for word in usual]
        choices += [[name for name in filled if _bare(name).startswith(tuple(usual))]]
        for names in (*choices, numbers, filled):
            if len(names) == 1:
                return names[0]
        has = ", ".join(self.rows.columns[:20]) or "only times"
        raise InputError(f"Name the {what} column of {self.source}. It has: {has}.")

    def numbers(self, name: str) -> pd.Series:
        if types.is_numeric_dtype(self.rows[name]):
            return self.rows[name].astype(float)
        # Asked for as numbers, the reader names the cell that is not one.
        return read_table(self.path, {name: Column("number")})[name][self.rows.index]

    def unit(self, name: str, chosen: str, known: Mapping[str, object]) -> str:
        """The chosen unit, or for "auto" the header's, or else the first known."""
        stated = _stated_unit(name)
        if stated and (stated not in known or chosen not in ("auto", stated)):
            expected = " or ".join(known) if chosen == "auto" else chosen
            raise InputError(
                f"Column {name} of {self.source} says its unit is {stated}, not {expected}."
            )
        return stated or (next(iter(known)) if chosen == "auto" else chosen)


def read_log(
    path: Path,
    clock: Clock,
    zone: tzinfo | None = None,
    time_column: str | None = None,
    columns: Mapping[str, Column] | None = None,
    timeless: str = "",
) -> Log:
    """The time may be in one column, or in a date column and a time column.

    A table that has the column ``timeless`` may do without, and then has no times.
    """
    source = split_layer(path)[0].name
    usual = {name: Column("text", required=False) for name in _TIME_NAMES}
    chosen = {time_column: Column("text")} if time_column else {}
    usual = {n: c for n, c in usual.items() if n != name_key(time_column)}
    rows = read_table(path, {**usual, **chosen, **(columns or {})})
    timing = [name for word in _TIME_NAMES for name in rows if _bare(name) == word]
    if not timing and timeless in rows:
        return Log(path, rows, pd.Series())
    text, used = _time_text(rows, [*chosen, *timing], source)
    if any(re.search(r"(?<![a-z])(utc|gmt)(?![a-z+-])", name.lower()) for name in used):
        zone = zone or UTC
    times = to_timestamps(text, f"Column {used[0]} of {source}")
    if times.local.isna().any():
        row = times.local.isna().idxmax()
        found = "no time" if pd.isna(text[row]) else repr(text[row])
        raise InputError(f"Row {row} of {source} has {found}, not a time like 2024-01-31 18:00.")
    times = clock.place(times, source, assumed=zone)
    rows = rows.drop(columns=[*chosen, *timing])
    return Log(path, rows[times.notna()], times.dropna())


def _time_text(
    rows: pd.DataFrame, names: Sequence[str], source: str
) -> tuple[pd.Series, list[str]]:
    cells = {name: blank_missing_words(_as_text(rows[name])) for name in names}
    of_day = [n for n in names if cells[n].dropna().head(50).str.fullmatch(_TIME_OF_DAY).all()]
    dated = [name for name in names if name not in of_day]
    if not dated:
        has = ", ".join(map(str, rows.columns[:20]))
        raise InputError(f"{source} has no column called time, date or datetime. It has: {has}.")
    # Spreadsheets give a plain date the time 00:00:00.
    text = cells[dated[0]]
    days = text.str.replace(r"[ T]00:00:00$", "", regex=True)
    of_day = [name for name in of_day if cells[name].notna().any()]
    if not of_day or days.str.contains(":", regex=False).any():
        return text, dated[:1]
    days = days.str.replace(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", regex=True)
    hours = cells[of_day[0]].str.replace(r"^(\d):", r"0\1:", regex=True)
    return days + " " + hours, [dated[0], of_day[0]]


def _as_text(cells: pd.Series) -> pd.Series:
    return (cells.astype("Int64") if cells.dtype == np.float64 else cells).astype("str")


def _named(rows: pd.DataFrame, chosen: str, source: str) -> str:
    for same in (name_key, _bare):
        for name in rows:
            if same(name) == name_key(chosen):
                return name
    has = ", ".join(rows.columns[:20])
    raise InputError(f"{source} has no column called {chosen}. Its columns are: {has}.")
