"""Finds a plain table's coordinate columns, and gives it a point geometry."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import geopandas
import numpy as np
import pandas as pd
import shapely

from floodxai.io.cells import Cells, name_words
from floodxai.io.missing import NEGATIVE_FILL_VALUES, is_fill
from floodxai.runtime.errors import InputError

WGS84 = "EPSG:4326"
# The words for x and for y, with the most trusted pair first.
_AXES = (
    (
        r"(dec)?(longitude?|longitudine|lon|long|lng|l(ä|ae)nge(ngrad)?|долгота)(dd|deg)?",
        r"(dec)?(latitude?|latitudine|lat|breite(ngrad)?|широта)(dd|deg)?",
    ),
    (r"eastings?|east|rechtswert|ostwert", r"northings?|north|hochwert|nordwert"),
    (r"(point|coord|utm)?x(coord(inate)?)?", r"(point|coord|utm)?y(coord(inate)?)?"),
)
_SAYS_NOTHING = re.compile(
    r"dec(imal)?|deg(rees?)?|dd|va|in|[nsewm]|north|south|east|west|wgs|nad|utm|epsg|\d+|geo"
    r"|point|coord(inate)?s?|pos(ition)?|measure"
)
# Of gauge_lat and centroid_lat, the first is where the row is.
_THE_PLACE_ITSELF = re.compile(r"gauge|gage|station|stn|site|outlet|")
_COUNTS_BACKWARDS = {"w", "west", "s", "south"}
# No slip in a latitude is this large, and few projected coordinates are smaller.
_SURELY_PROJECTED = 1000


class Coordinates(NamedTuple):
    """``columns`` are the headers that ``x`` and ``y`` were read from."""

    x: np.ndarray
    y: np.ndarray
    in_degrees: bool
    columns: tuple[str, str]


def coordinate_columns(
    headers: Iterable[Any], source: str, x: str | None = None, y: str | None = None
) -> tuple[str, str] | None:
    """The x and y columns: those given, or else a pair whose names differ only in the axis.

    Example:
        >>> coordinate_columns(["site_no", "dec_lat_va", "dec_long_va"], "sites.txt")
        ('dec_long_va', 'dec_lat_va')
    """
    if x and y:
        return x, y
    headers = [str(header) for header in headers]
    for x_word, y_word in _AXES:
        xs, ys = _by_subject(headers, x_word), _by_subject(headers, y_word)
        subjects = [subject for subject in xs if subject in ys]
        own = [subject for subject in subjects if _THE_PLACE_ITSELF.fullmatch(subject)]
        # slope_x and slope_y are no position, though any latitude is one.
        subjects = [""] if "" in own else own or (subjects if x_word == _AXES[0][0] else [])
        if len(subjects) > 1:
            raise InputError(
                f"In {source}, {ys[subjects[0]]} or {ys[subjects[1]]} could give the position. "
                "Call the right pair latitude and longitude."
            )
        if subjects:
            return x or xs[subjects[0]], y or ys[subjects[0]]
        if x and ys:
            return x, next(iter(ys.values()))
        if y and xs:
            return next(iter(xs.values())), y
    return None


def _by_subject(headers: Iterable[str], axis: str) -> dict[str, str]:
    """The headers that name this axis, by what else they say: gauge for ``gauge_lat``."""
    found: dict[str, str] = {}
    for header in sorted(headers, key=len):
        words = name_words(re.sub(r"[(\[].*", "", header))
        others = [word for word in words if not re.fullmatch(axis, word)]
        if len(others) == len(words) - 1:
            subject = " ".join(word for word in others if not _SAYS_NOTHING.fullmatch(word))
            found.setdefault(subject, header)
    return found


def read_coordinates(
    table: pd.DataFrame, source: str, x: str | None = None, y: str | None = None
) -> Coordinates | None:
    """The numbers of the coordinate columns. Longitudes come back between -180 and 180."""
    pair = coordinate_columns(table.columns, source, x, y)
    if pair is None:
        return None
    cells = Cells(source, pd.DataFrame(table[list(pair)]))
    east, north = (_axis_values(cells, header) for header in pair)
    if (np.fmax(np.abs(east), np.abs(north)) > _SURELY_PROJECTED).any():
        return Coordinates(east, north, False, pair)
    if (wrong := (np.abs(north) > 90) | (east < -180) | (east > 360)).any():
        if not _by_subject(pair, _AXES[0][1]):
            return Coordinates(east, north, False, pair)
        raise InputError(
            f"{source} has latitude {north[wrong][0]:g} and longitude {east[wrong][0]:g}. They "
            "must be degrees, and may have been swapped."
        )
    return Coordinates(np.where(east > 180, east - 360, east), north, True, pair)


def _axis_values(cells: Cells, header: str) -> np.ndarray:
    values = cells.numbers(header).to_numpy(float, copy=True)
    # -99 is a longitude in Texas.
    codes = [code for code in NEGATIVE_FILL_VALUES if code < -180]
    values[is_fill(values, codes=codes)] = np.nan
    backwards = _COUNTS_BACKWARDS.intersection(name_words(header)) and not (values < 0).any()
    return -values if backwards else values


def has_geometry(table: pd.DataFrame) -> bool:
    return isinstance(table, geopandas.GeoDataFrame) and bool(table.geometry.notna().any())


def as_points(
    table: pd.DataFrame,
    source: str,
    *,
    x: str | None = None,
    y: str | None = None,
    crs: Any = None,
) -> geopandas.GeoDataFrame:
    """A layer as it is, or a table as points. A row without coordinates has no geometry.

    Args:
        table: A layer, or a table with coordinate columns.
        source: Names the table in messages.
        x: The column of longitudes or eastings, if it has no usual name.
        y: The column of latitudes or northings.
        crs: Of coordinates that are not degrees. Without it, those are refused.
    """
    if has_geometry(table):
        return table
    found = read_coordinates(table, source, x, y)
    if found is None or not (found.in_degrees or crs):
        raise InputError(
            f"{source} has neither a geometry nor longitude and latitude columns in degrees. "
            "Add it to QGIS as points with their CRS, and use that layer."
        )
    return at_points(table, found.x, found.y, WGS84 if found.in_degrees else crs)


def at_points(table: pd.DataFrame, x: Any, y: Any, crs: Any) -> geopandas.GeoDataFrame:
    points = np.where(np.isfinite(x + y), shapely.points(x, y), None)
    flat = pd.DataFrame(table).drop(columns="geometry", errors="ignore")
    return geopandas.GeoDataFrame(flat, geometry=points, crs=crs)
