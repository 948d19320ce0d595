"""Turns the text of table cells into dates and times, and refuses to guess."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from floodxai.runtime.errors import InputError

ZONE_HOURS = {
    **dict.fromkeys(("Z", "UTC", "GMT", "WET"), 0),
    "WEST": 1,
    "CET": 1,
    "MEZ": 1,
    "CEST": 2,
    "MESZ": 2,
    "EET": 2,
    "EEST": 3,
    "MSK": 3,
    "AWST": 8,
    "JST": 9,
    "ACST": 9.5,
    "ACDT": 10.5,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
    "ADT": -3,
    "EDT": -4,
    "EST": -5,
    "CDT": -5,
    "MDT": -6,
    "MST": -7,
    "PDT": -7,
    "PST": -8,
    "AKDT": -8,
    "AKST": -9,
    "HST": -10,
}
# Several countries use these. The other half of the year shows which is meant.
_ZONES_BY_PARTNER = {"CST": ("CDT", -6), "AST": ("ADT", -4), "BST": ("GMT", 1), "IST": ("GMT", 1)}

_YEAR_LAST = r"^(\d{1,2})([./-])(\d{1,2})[./-](\d{4}|\d{2})\b(.*)$"
_ZONED = (
    r"^(.*\d:\d\d(?:\.\d+)?(?: ?[AaPp][Mm])?)\s*"
    r"((?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|Z|[A-Z]{3,4})$"
)
_SERIAL = r"\d{1,5}(?:[.,]\d+)?"
_SERIAL_ZERO = pd.Timestamp("1899-12-30")
# 1927 to 2050. Smaller numbers could be years, and larger ones modified Julian days.
_SURE_SERIALS = (10_000, 55_000)


class Timestamps(NamedTuple):
    """What the clock on the wall showed, and how far that was ahead of UTC if it is known."""

    local: pd.Series
    utc_offset: pd.Series | None = None

    @classmethod
    def of(cls, times: pd.Series) -> "Timestamps":
        """From pandas timestamps, with or without a time zone."""
        local = times.dt.tz_localize(None).dt.as_unit("us")
        return cls(local, local - times.dt.tz_convert(None) if times.dt.tz else None)

    def instants(self) -> pd.Series:
        """In UTC if the offset is known, and else as written."""
        if self.utc_offset is None:
            return self.local
        return (self.local - self.utc_offset).dt.tz_localize("UTC").dt.as_unit("us")


def to_timestamps(cells: pd.Series, where: str) -> Timestamps:
    """NaT wherever a cell is not a date. Each distinct value is read once."""
    codes, distinct = pd.factorize(cells)
    text = pd.Series(distinct, dtype="str")
    text, offset = _without_zone(text, where)
    is_serial = len(text) and text.str.fullmatch(_SERIAL).all()
    local = _from_serials(text) if is_serial else _from_text(text, where)

    def spread(values: pd.Series) -> pd.Series:
        return pd.Series(values.array.take(codes, allow_fill=True), index=cells.index)

    return Timestamps(spread(local), None if offset is None else spread(offset))


def dates_from_parts(year: object, month: object, day: object) -> np.ndarray:
    """Dates, with NaT for days such as 30 February."""
    parts = (np.nan_to_num(np.asarray(part, float)).clip(0, 10_000) for part in (year, month, day))
    years, months, days = (part.astype(np.int64) for part in parts)
    start = ((years - 1970) * 12 + months - 1).astype("datetime64[M]")
    dates = start.astype("datetime64[D]") + (days - 1)
    real = (dates.astype("datetime64[M]") == start) & (months >= 1) & (months <= 12)
    real &= (years >= 1) & (years <= 9999)
    return np.where(real, dates, np.datetime64("NaT", "D")).astype("datetime64[us]")


def offset_hours(text: str) -> float | None:
    """Hours ahead of UTC, from ``-05:00``, ``UTC+1`` or ``CET``."""
    text = text.strip().upper().replace("−", "-")
    found = re.fullmatch(r"(?:UTC|GMT)?\s*([+-])\s*(0?\d|1[0-4])(?::?([0-5]\d))?", text)
    if not found:
        return ZONE_HOURS.get(text)
    hours = int(found[2]) + int(found[3] or 0) / 60
    return -hours if found[1] == "-" else hours


def _without_zone(text: pd.Series, where: str) -> tuple[pd.Series, pd.Series | None]:
    zoned = text.str.match(_ZONED)
    if not zoned.any():
        return text, None
    if not zoned.all():
        raise InputError(
            f"{where} has times with a time zone ({text[zoned].iloc[0]}) and without "
            f"({text[~zoned].iloc[0]}). Write them all the same way."
        )
    zones = text.str.replace(_ZONED, r"\2", regex=True)
    hours = {zone: offset_hours(zone) for zone in zones.unique()}
    for zone, (partner, meant) in _ZONES_BY_PARTNER.items():
        if zone in hours and partner in hours:
            hours[zone] = meant
    if unknown := [zone for zone, known in hours.items() if known is None]:
        raise InputError(
            f"{where} has the time zone {unknown[0]}, which is unknown or has several meanings. "
            "Write its offset instead, such as -06:00."
        )
    offsets = pd.to_timedelta(zones.map(hours).astype(float) * 60, "min")
    return text.str.replace(_ZONED, r"\1", regex=True), offsets


def _from_serials(text: pd.Series) -> pd.Series:
    """A spreadsheet's dates that have lost their format: days since 1900."""
    days = text.str.replace(",", ".").astype(float)
    days = days.where(days.between(*_SURE_SERIALS).any() & (days > 60))
    times = _SERIAL_ZERO + pd.to_timedelta(days, "D")
    # Four decimals of a day miss the minute by up to 4 seconds.
    on_the_minute = not ((times - times.dt.round("min")).abs() > pd.Timedelta(seconds=5)).any()
    return times.dt.round("min" if on_the_minute else "s").dt.as_unit("us")


def _from_text(text: pd.Series, where: str) -> pd.Series:
    text = _year_first(text, where)
    text = text.str.replace(r"^(\d{8})(\d\d(?:\d\d){0,2})$", r"\1T\2", regex=True)
    # Agencies close a day at 24:00, which no parser takes.
    end_of_day = text.str.contains(r"[ T]24(?::?00){0,2}$")
    if end_of_day.any():
        text = text.str.replace(r"[ T]24(?::?00){0,2}$", "", regex=True)
    # A whole date needs a year in full, and a month and a day beside it.
    whole = text.str.contains(r"^\d{8}|^\d{4}\D+\w+\D+\d|^\D*\d{1,2}\D+\d{4}")
    whole &= ~text.str.contains(r"^\d{1,2}[^A-Za-z\d]+\d{4}$")
    text = text.where(whole)
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    if (spelled := dates.isna() & whole).any():
        others = pd.to_datetime(text[spelled], format="mixed", errors="coerce", utc=True)
        # The lenient parser would swap an impossible month with the day.
        swapped = text[spelled].str.contains(r"^\d{4}\D(?:1[3-9]|[2-9]\d)\D")
        dates[spelled] = others.mask(swapped).dt.as_unit("us")
    dates = dates.dt.tz_localize(None)
    return dates.mask(end_of_day, dates + pd.Timedelta(days=1))


def _year_first(text: pd.Series, where: str) -> pd.Series:
    """Rewrite 31/01/2024 and 01/31/2024 as 2024-01-31, if the column shows which is meant."""
    short_year = text.str.match(r"\d{1,2}[./ -](?:\d{1,2}|[A-Za-z]{3,9})[./ -]\d\d(?:\s|$)")
    if short_year.any():
        raise InputError(
            f"{where} has years of two digits ({text[short_year].iloc[0]}). "
            "Write them as YYYY-MM-DD."
        )
    year_last = text.str.match(_YEAR_LAST)
    if not year_last.any():
        return text
    # Unlike extract, replace stays inside Arrow, and is many times faster.
    parts = (text[year_last].str.replace(_YEAR_LAST, rf"\{n}", regex=True) for n in range(1, 6))
    first, mark, second, year, time = parts
    day_first, month_first = (first.astype(int) > 12).any(), (second.astype(int) > 12).any()
    if day_first and month_first:
        raise InputError(
            f"{where} mixes day-first and month-first dates. Write them as YYYY-MM-DD."
        )
    same_either_way = (first.astype(int) == second.astype(int)).all()
    if not (day_first or month_first or same_either_way or (mark == ".").all()):
        raise InputError(
            f"{where} has dates such as {text[year_last].iloc[0]}, which could be day-first or "
            "month-first. Write them as YYYY-MM-DD."
        )
    month, day = (first, second) if month_first else (second, first)
    return text.mask(year_last, year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + time)
