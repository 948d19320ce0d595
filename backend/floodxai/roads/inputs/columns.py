"""Finds the column of a log that holds its readings, and the unit that they are in."""

import re
from collections.abc import Sequence

import pandas as pd

from floodxai.io import units
from floodxai.io.cells import Cells
from floodxai.io.missing import is_fill
from floodxai.io.tables import TEXT_EXTENSIONS, unique_rows
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.logs import Log, remarks

TABLE_ENDINGS = (*TEXT_EXTENSIONS, ".xlsx", ".parquet")
# Columns that say something about a reading, and are not one.
ABOUT_A_READING = re.compile(
    r"%|probab|\b(prob|pop|chance|likelihood|risk|percent|pct|flags?|qc|qa|qual|quality|qualifiers?"
    r"|code|status|type|form|indicator|ind|is|has|bool|sigma|std|error|uncertainty|units?)\b"
)
# What NOAA's downloads mean by a system of units, for rain and for levels.
_SYSTEMS = {
    "mm": {"metric": "mm", "english": "inch", "imperial": "inch"},
    "m": {"metric": "m", "english": "ft", "imperial": "ft"},
}


def words(header: str) -> str:
    """``PrecipProb_1h`` as ``precip prob 1h``, for patterns of whole words."""
    return " ".join(re.findall(r"[^\W_]+|%", re.sub("(?<=[a-z])(?=[A-Z])", " ", header))).lower()


def whole_word(word: str, text: str) -> bool:
    """Whether ``word`` is in a file's name, not as a part of a longer number or word."""
    return bool(re.search(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", text, re.IGNORECASE))


def reading_headers(cells: Cells, besides: Sequence[str | None]) -> list[str]:
    """The columns that could hold readings: any with a digit, but for flags and ``besides``."""
    return [
        header
        for header in cells.headers
        if header not in (*besides, "geometry")
        and not ABOUT_A_READING.search(words(header))
        and cells.text(header).str.contains(r"\d").any()
    ]


def only_header(log: Log, candidates: Sequence[str], what: str, option: str) -> str:
    if len(candidates) != 1:
        raise InputError(
            f"Name the {what} column of {log.cells.name} in {option}. {log.cells.listing()}"
        )
    return candidates[0]


def stated_unit(cells: Cells, header: str, target: str, *, stepped: bool = False) -> str | None:
    """The unit with the header, or else in a column of units or a remark above the table."""
    if units.find_conversion(header, target, stepped=stepped):
        return header
    if stated := cells.stated_unit(header, target, stepped=stepped):
        return stated
    above = remarks(cells)
    stated = above.get("units") or above.get("unit")
    if column := cells.find(["unit", "units"]):
        listed = cells.text(column).dropna().unique()
        if len(listed) > 1:
            raise InputError(f"{cells.name} mixes {listed[0]} and {listed[1]}. Split it by unit.")
        stated = next(iter(listed), stated)
    if not stated:
        return None
    stated = _SYSTEMS.get(target, {}).get(stated.lower(), stated)
    return units.split_header(f"values [{stated}]", target, stepped).unit


def conversion_of(
    cells: Cells, header: str, target: str, given: str | None, option: str, *, stepped: bool = False
) -> units.Conversion:
    stated = stated_unit(cells, header, target, stepped=stepped)
    return units.conversion(
        stated, target, cells.where(header), given=given, option=option, stepped=stepped
    )


def known_numbers(cells: Cells, header: str, lowest: float, highest: float) -> pd.Series:
    """The column without its codes for missing data. The limits are in its own unit."""
    values = cells.numbers(header)
    impossible = ((values < lowest) | (values > highest)).to_numpy()
    filled = is_fill(values.to_numpy(), impossible=impossible)
    feedback.drop(f"readings of {cells.name}", filled.sum(), "a code for no data, such as -999")
    return values.mask(filled)


def metres(
    cells: Cells, header: str, given: str | None, option: str, *, plausible_m: float
) -> pd.Series:
    """A column of levels or depths in metres, with NaN for a gap."""
    to_metres = conversion_of(cells, header, "m", given, option)
    limit = plausible_m / to_metres.factor
    return to_metres.apply(known_numbers(cells, header, -limit, limit))


def unique_readings(parts: Sequence[pd.DataFrame], value: str, source: str) -> pd.DataFrame:
    """The known readings of several files in order of ``time``. Files may overlap if they agree."""
    readings = pd.concat(parts).dropna(subset=value).drop_duplicates(["time", value])
    return unique_rows(readings, ["time"], source)
