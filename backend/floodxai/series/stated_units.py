"""Where a timed table states its units: with a header, in a column, or in a remark above it."""

import re

from floodxai.io import units
from floodxai.io.cells import Cells
from floodxai.runtime.errors import InputError
from floodxai.series.logs import remarks

_UNIT_COLUMNS = ("unit", "units", "uom", "unit_of_measure", "unit_code", "unit_name")
# What NOAA's and the USGS's downloads mean by a system of units.
_METRIC = {"mm": "mm", "m": "m", "cm": "m", "°C": "°C", "m³/s": "m3/s"}
_ENGLISH = {"mm": "inch", "m": "ft", "cm": "ft", "°C": "°F", "m³/s": "cfs"}
_SYSTEMS = {"metric": _METRIC, "si": _METRIC, "english": _ENGLISH, "imperial": _ENGLISH}
# After a column's name in a remark, as in "Discharge is in cfs" or "Daily flow (l/s)".
_AFTER_NAME = (
    r"(?: values| units?)?(?: is| are)?(?:,? in |\s*[(\[:=,][\s,]*+|\s++(?!in\b))"
    r"(?![1-9]|in\s)((?:(?! and )[^,;()\[\]])+)"
)
# As people write it, and as WISKI and Aquarius export it.
_UNITS_REMARK = re.compile(
    r"(?i)\W*(?:ts_|value |data )?units?[ _]?(?:symbol|name|code|of measure(?:ment)?)?\s*[:=,](.+)"
)


def stated_unit(cells: Cells, header: str, target: str, *, stepped: bool = False) -> str | None:
    """The unit of a table's one kind of reading, wherever the file states it."""
    own = own_unit(cells, header, target, stepped=stepped)
    return own or common_unit(cells, target, stepped=stepped)


def own_unit(cells: Cells, header: str, target: str, *, stepped: bool = False) -> str | None:
    """The unit that is stated for this column by name."""
    if units.find_conversion(header, target, stepped=stepped):
        return header
    if stated := cells.stated_unit(header, target, stepped=stepped):
        return stated
    names = [name for word in _UNIT_COLUMNS for name in (f"{header} {word}", f"{word} {header}")]
    if column := cells.find(names):
        return _plain(_only(cells, _listed(cells, column)), target, stepped)
    above = ";".join(",".join(row) for row in cells.preamble)
    claims = re.findall(rf"(?i)(?<![^\W_]){re.escape(header)}{_AFTER_NAME}", above)
    bare = (_plain(claim, target, stepped) for claim in claims)
    return next((u for u in bare if u and units.find_conversion(u, target, stepped=stepped)), None)


def common_unit(cells: Cells, target: str, *, stepped: bool = False) -> str | None:
    """The unit in a column ``unit`` or a remark ``Units:``, which do not say whose it is."""
    column = cells.find(_UNIT_COLUMNS)
    listed = _listed(cells, column) if column else []
    # A hydrologic or an administrative unit is a place.
    is_place = not any(units.parse(_plain(name, target, stepped) or "") for name in listed)
    if is_place and (len(listed) > 1 or "".join(listed).isdigit()):
        listed = []
    if listed:
        return _plain(_only(cells, listed), target, stepped)
    lines = (_UNITS_REMARK.fullmatch(",".join(row)) for row in cells.preamble)
    claims = [line[1].strip(", ") for line in lines if line] or [remarks(cells).get("units", "")]
    stated = [unit for claim in claims if (unit := _plain(claim, target, stepped))]
    return next(filter(units.parse, stated), next(iter(stated), None))


def _listed(cells: Cells, column: str) -> list[str]:
    return list(cells.text(column).dropna().unique())


def _only(cells: Cells, listed: list[str]) -> str | None:
    for other in listed[1:]:
        if units.parse(other) is None or units.parse(other) != units.parse(listed[0]):
            raise InputError(f"{cells.name} mixes {listed[0]} and {other}. Split it by unit.")
    return next(iter(listed), None)


def _plain(stated: str | None, target: str, stepped: bool) -> str | None:
    if not stated:
        return None
    if system := _SYSTEMS.get(stated.lower()):
        return system.get(target)
    return units.split_header(f"values [{stated}]", target, stepped).unit
