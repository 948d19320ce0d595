"""Finds the column of a log that holds its readings, and their unit and vertical datum."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from pyproj import CRS

from floodxai.io import units
from floodxai.io.cells import Cells
from floodxai.io.missing import is_fill
from floodxai.io.rasters import is_raster, open_raster
from floodxai.io.tables import TEXT_EXTENSIONS, open_table, unique_rows
from floodxai.io.units import DATUMS
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.series.logs import Log, remarks, stated_missing_values
from floodxai.series.rain_logs import with_traces_as_zero
from floodxai.series.stated_units import stated_unit

# No tide is higher, and no flood on a road deeper.
HIGHEST_M, DEEPEST_M = 20.0, 50.0
TABLE_ENDINGS = (*TEXT_EXTENSIONS, ".xlsx", ".parquet")
# Columns that say something about a reading, and are not one.
_QUALIFIER = re.compile(
    r"%|probab|\b(prob|pop|chance|likelihood|risk|percent|pct|flags?|qc|qa|qual|quality|qualifiers?"
    r"|code|status|type|form|indicator|ind|is|has|bool|sigma|std|error|uncertainty|units?)\b"
)
DATUM_COLUMN = "vertical_datum"
_IN_WORDS = {
    "mean lower low water": "MLLW",
    "mean low water": "MLW",
    "mean higher high water": "MHHW",
    "mean high water": "MHW",
    "mean sea level": "MSL",
    "lowest astronomical tide": "LAT",
    "north american vertical datum( of)? (19)?88": "NAVD88",
    "ordnance datum( newlyn)?": "ODN",
    "australian height datum": "AHD",
    "chart datum": "CD",
    "(station|gauge|gage) (datum|zero)": "STND",
}
_SHORT = re.compile(rf"(?i)(?<![^\W_])(?:ft|c?m)??({DATUMS}|acd|pnp|skn|taw)(?![^\W_])")
_SYNONYMS = {
    **dict.fromkeys(("NAVD", "NAVD1988"), "NAVD88"),
    **dict.fromkeys(("NGVD", "NGVD1929"), "NGVD29"),
    **dict.fromkeys(("OD", "AOD"), "ODN"),
    **dict.fromkeys(("AMSL", "ASL"), "MSL"),
    "ACD": "CD",
}
_NAMES_A_DATUM = re.compile(r"(?i)datum|relative to|referenced|referred|above|heights|levels")
_DATUM_HEADERS = (DATUM_COLUMN, "datum", "vdatum", "tide_datum", "datum_name")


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
        and not _QUALIFIER.search(words(header))
        and cells.text(header).str.contains(r"\d").any()
    ]


def only_header(log: Log, candidates: Sequence[str], what: str, option: str) -> str:
    if len(candidates) != 1:
        raise InputError(
            f"Name the {what} column of {log.cells.name} in {option}. {log.cells.listing()}"
        )
    return candidates[0]


def conversion_of(
    cells: Cells, header: str, target: str, given: str | None, option: str, *, stepped: bool = False
) -> units.Conversion:
    stated = stated_unit(cells, header, target, stepped=stepped)
    return units.conversion(
        stated, target, cells.where(header), given=given, option=option, stepped=stepped
    )


def _known_numbers(cells: Cells, header: str, lowest: float, highest: float) -> pd.Series:
    """The column without its codes for missing data. The limits are in its own unit."""
    values = cells.numbers(header)
    impossible = ((values < lowest) | (values > highest)).to_numpy()
    filled = is_fill(values.to_numpy(), impossible=impossible)
    filled |= values.isin(stated_missing_values(cells)).to_numpy()
    feedback.drop(f"readings of {cells.name}", filled.sum(), "a code for no data, such as -999")
    return values.mask(filled)


def rain_amounts(cells: Cells, header: str) -> pd.Series:
    """A column of rain in its own unit."""
    return _known_numbers(with_traces_as_zero(cells, header), header, 0, math.inf)


def metres(
    cells: Cells, header: str, given: str | None, option: str, *, plausible_m: float
) -> pd.Series:
    """A column of levels or depths in metres, with NaN for a gap."""
    to_metres = conversion_of(cells, header, "m", given, option)
    limit = plausible_m / to_metres.factor
    return to_metres.apply(_known_numbers(cells, header, -limit, limit))


def unique_readings(parts: Sequence[pd.DataFrame], value: str, source: str) -> pd.DataFrame:
    """The known readings of several files in order of ``time``. Files may overlap if they agree."""
    readings = pd.concat(parts).dropna(subset=value).drop_duplicates(["time", value])
    return unique_rows(readings, ["time"], source)


def datum_in(text: str) -> str | None:
    """The short name of the datum in a header or a remark, as ``MLLW`` in ``Level (ft MLLW)``."""
    for wording, name in _IN_WORDS.items():
        if re.search(wording, text.replace("_", " "), re.IGNORECASE):
            return name
    if not (found := _SHORT.search(re.sub("(?<=[a-z]{2})(?=[A-Z]{2})", " ", text))):
        return None
    name = found[1].upper().replace(" ", "")
    return _SYNONYMS.get(name, name)


def datum_of_column(cells: Cells, header: str) -> str | None:
    """From the header, a datum column or a remark above the table. An unknown name is kept."""
    if beside := datum_in(f"{header} {cells.unit_row.get(header, '')}"):
        return beside
    if column := cells.find(_DATUM_HEADERS):
        names = cells.text(column).dropna()
        # In German and Dutch, Datum is the date.
        listed = sorted({datum_in(name) or name for name in names.unique() if name[0].isalpha()})
        if len(listed) > 1:
            raise InputError(
                f"{cells.name} mixes the datums {listed[0]} and {listed[1]}. Split it by datum."
            )
        if listed:
            return listed[0]
    above = remarks(cells)
    if named := above.get("datum") or above.get("verticaldatum"):
        return datum_in(named) or named
    sentences = filter(_NAMES_A_DATUM.search, map(" ".join, cells.preamble))
    return next(filter(None, map(datum_in, sentences)), None)


def datum_of_crs(crs: Any) -> str | None:
    parts = CRS.from_user_input(crs).sub_crs_list if crs else []
    return next((datum_in(part.name) or part.name for part in parts if part.is_vertical), None)


def datum_of_raster(path: Path) -> str | None:
    raster = open_raster(path, "raster of heights")
    return datum_of_crs(raster.stated_crs) or datum_in(raster.units[0])


def datum_of_ground(segments: Input | None, dem: Path | None) -> str | None:
    """The datum of the roads' elevation, where the segments or the DEM state it."""
    if segments:
        cells = open_table(segments, ["segment", "EV"])
        stated = datum_of_column(cells, cells.find(["EV"], "m") or "")
        if stated := stated or datum_of_crs(getattr(cells.frame, "crs", None)):
            return stated
    return datum_of_raster(dem) if dem and is_raster(dem) else None


def require_offset(where: str, datum: str | None, ground: str | None) -> None:
    """Refuse a tide that has no offset, unless it states no datum or that of the ground."""
    if datum and datum != ground:
        other = f"the ground on {ground}" if ground else "the ground's datum is not stated"
        raise InputError(
            f"{where} is on the datum {datum}, and {other}. Set tide_offset to the height of "
            f"{datum} in the DEM's datum, in metres, or to 0 if they are the same."
        )
