"""Turns the text of table cells into numbers and dates, and refuses to guess."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from floodxai.runtime.errors import InputError

MISSING_WORDS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "\\n")

_GAPS = " \u00a0\u202f'’"  # noqa: RUF001
_EXPONENT = r"(?:[eE][+-]?\d+)?"
_WITH_POINT = rf"[+-]?(?:[1-9]\d{{0,2}}(?:[,{_GAPS}]\d{{3}})+|\d+|\B)(?:\.\d*)?{_EXPONENT}"
_WITH_COMMA = rf"[+-]?(?:[1-9]\d{{0,2}}(?:[.{_GAPS}]\d{{3}})+|\d+|\B)(?:,\d*)?{_EXPONENT}"
_YEAR_LAST = r"^(\d{1,2})([./-])(\d{1,2})[./-](\d{4}|\d{2})\b(.*)$"


def _distinct(cells: pd.Series) -> pd.Series:
    return pd.Series(cells.dropna().unique(), dtype="str").str.replace("−", "-")


def decimal_mark(columns: Iterable[pd.Series], separator: str, source: str) -> str:
    """The table's decimal mark, from the cells that can be read only one way."""
    only_point, only_comma, either = [], [], []
    columns = list(columns)
    if not any(cells.str.contains(",", regex=False).any() for cells in columns):
        return "."
    for cells in map(_distinct, columns):
        point, comma = cells.str.fullmatch(_WITH_POINT), cells.str.fullmatch(_WITH_COMMA)
        if (point | comma).mean() > 0.5:
            only_point += cells[point & ~comma].head(1).tolist()
            only_comma += cells[comma & ~point].head(1).tolist()
            either += cells[point & comma & cells.str.contains(",", regex=False)].head(1).tolist()
    if only_point and only_comma:
        raise InputError(
            f"{source} mixes decimal points ({only_point[0]}) and decimal commas "
            f"({only_comma[0]}). Use one of them throughout."
        )
    if either and not only_point and not only_comma and separator != ";":
        raise InputError(
            f"In {source}, {either[0]} could have a decimal comma or a thousands separator. "
            "Write numbers with a decimal point and no separators."
        )
    return "," if only_comma or (either and not only_point) else "."


def to_numbers(cells: pd.Series, mark: str = ".") -> pd.Series:
    """Floats, with NaN wherever a cell is not a finite number."""
    codes, distinct = pd.factorize(cells)
    text = pd.Series(distinct, dtype="str").str.replace("−", "-")
    text = text.where(text.str.fullmatch(_WITH_POINT if mark == "." else _WITH_COMMA))
    grouping = "," if mark == "." else "."
    text = text.str.replace(f"[{grouping}{_GAPS}]", "", regex=True).str.replace(",", ".")
    text = text.where(text.str.contains(r"^[+-]?\.?\d"))
    numbers = np.append(text.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan), np.nan)
    numbers[np.isinf(numbers)] = np.nan
    return pd.Series(numbers[codes], index=cells.index)


def to_dates(cells: pd.Series, where: str) -> pd.Series:
    """Timestamps, with NaT wherever a cell is not a date. Times with an offset come in UTC."""
    codes, distinct = pd.factorize(cells)
    text = _year_first(pd.Series(distinct, dtype="str"), where)
    zoned = text.str.contains(r":\d\d(?:\.\d+)?\s*(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$")
    if zoned.any() and not zoned.all():
        raise InputError(
            f"{where} has times with a time zone ({text[zoned].iloc[0]}) and without "
            f"({text[~zoned].iloc[0]}). Write them all the same way."
        )
    # A whole date needs a year in full, and a month and a day beside it.
    whole = text.str.contains(r"^\d{8}|^\d{4}\D+\w+\D+\d|^\D*\d{1,2}\D+\d{4}") & ~text.str.contains(
        r"^\d{1,2}[^A-Za-z\d]+\d{4}$"
    )
    text = text.where(whole)
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    if (spelled := dates.isna() & whole).any():
        others = pd.to_datetime(text[spelled], format="mixed", errors="coerce", utc=True)
        # The lenient parser would swap an impossible month with the day.
        swapped = text[spelled].str.contains(r"^\d{4}\D(?:1[3-9]|[2-9]\d)\D")
        dates[spelled] = others.mask(swapped).dt.as_unit("us")
    if not zoned.any():
        dates = dates.dt.tz_localize(None)
    return pd.Series(dates.array.take(codes, allow_fill=True), index=cells.index)


def _year_first(text: pd.Series, where: str) -> pd.Series:
    """Rewrite 31/01/2024 and 01/31/2024 as 2024-01-31, if the column shows which is meant."""
    year_last = text.str.match(_YEAR_LAST)
    if not year_last.any():
        return text
    # Unlike extract, replace stays inside Arrow, and is many times faster.
    parts = (text[year_last].str.replace(_YEAR_LAST, rf"\{n}", regex=True) for n in range(1, 6))
    first, mark, second, year, time = parts
    example = text[year_last].iloc[0]
    if (year.str.len() == 2).any():
        raise InputError(f"{where} has years of two digits ({example}). Write them as YYYY-MM-DD.")
    day_first, month_first = (first.astype(int) > 12).any(), (second.astype(int) > 12).any()
    if day_first and month_first:
        raise InputError(
            f"{where} mixes day-first and month-first dates. Write them as YYYY-MM-DD."
        )
    same_either_way = (first.astype(int) == second.astype(int)).all()
    if not (day_first or month_first or same_either_way or (mark == ".").all()):
        raise InputError(
            f"{where} has dates such as {example}, which could be day-first or month-first. "
            "Write them as YYYY-MM-DD."
        )
    month, day = (first, second) if month_first else (second, first)
    return text.mask(year_last, year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + time)
