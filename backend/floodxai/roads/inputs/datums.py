"""The vertical datum that a table or a raster states, so that tide and ground share one zero."""

import re
from pathlib import Path
from typing import Any

import rasterio
from pyproj import CRS

from floodxai.io.cells import Cells
from floodxai.io.rasters import is_raster
from floodxai.io.tables import open_table
from floodxai.io.units import DATUMS
from floodxai.runtime.errors import InputError
from floodxai.series.logs import remarks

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
_ABOUT_THE_DATUM = re.compile(r"(?i)datum|relative to|referenced|referred|above|heights|levels")
_DATUM_HEADERS = (DATUM_COLUMN, "datum", "vdatum", "tide_datum", "datum_name")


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
    sentences = filter(_ABOUT_THE_DATUM.search, map(" ".join, cells.preamble))
    return next(filter(None, map(datum_in, sentences)), None)


def datum_of_crs(crs: Any) -> str | None:
    parts = CRS.from_user_input(crs).sub_crs_list if crs else []
    return next((datum_in(part.name) or part.name for part in parts if part.is_vertical), None)


def datum_of_raster(path: Path) -> str | None:
    # A raster's grid keeps only the horizontal part of a CRS with heights in feet.
    with rasterio.open(path) as dataset:
        return datum_of_crs(dataset.crs) or datum_in(dataset.units[0] or "")


def datum_of_ground(segments: Path | None, dem: Path | None) -> str | None:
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
