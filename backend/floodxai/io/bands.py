"""What a raster file states about each of its bands: the name, the unit and the nodata values."""

import html
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import rasterio
from rasterio.crs import CRS

from floodxai.io import units
from floodxai.io.units import Conversion
from floodxai.runtime.errors import InputError

_UNIT_TAGS = ("units", "unit", "unittype", "grib_unit")
_VERTICAL_UNIT_TAGS = ("verticalunits", "verticalunit", "zunits", "zunit", "elevationunits")
_NODATA_TAGS = ("_FillValue", "missing_value")
_NOT_STATED = ("", "unknown", "unspecified", "undefined", "none", "no", "n/a", "-")


@dataclass(frozen=True)
class Band:
    """``unit`` is the band's own, as written. ``vertical_unit`` is that of the file's heights.

    ``packing``, the file's scale and offset, is applied on reading, and then ``conversion``.
    ``kept`` are values that are never taken for nodata. ``tags`` are the band's and the file's.
    """

    name: str = ""
    unit: str = ""
    vertical_unit: str = ""
    positive_down: bool = False
    is_integer: bool = False
    nodata: tuple[float, ...] = ()
    kept: tuple[float, ...] = ()
    packing: Conversion = field(default_factory=Conversion)
    conversion: Conversion = field(default_factory=Conversion)
    tags: Mapping[str, str] = field(default_factory=dict, repr=False)


def describe_bands(dataset: Any) -> tuple[Band, ...]:
    """The bands of an open dataset. A virtual raster inherits what only its sources state."""
    bands = _own_bands(dataset)
    if dataset.driver != "VRT":
        return bands
    sources = [_sources(dataset, number) for number in dataset.indexes]
    described = {}
    for path in {path for of_band in sources for path, _ in of_band}:
        with rasterio.open(path) as source:
            described[path] = describe_bands(source)
    return tuple(
        _inherit(band, [described[path][n - 1] for path, n in of_band], Path(dataset.name).name)
        for band, of_band in zip(bands, sources, strict=True)
    )


def horizontal_crs(crs: CRS) -> CRS:
    """The CRS for outputs, which must not claim heights in feet or depths when they hold metres."""
    unit, positive_down = _vertical_axis(crs)
    if not positive_down and (not unit or same_unit(unit, "m")):
        return crs
    import pyproj

    return CRS.from_wkt(pyproj.CRS(crs.to_wkt()).to_2d().to_wkt())


def plain_unit(stated: str, target: str) -> str:
    """A unit without remarks such as "above sea level" or a datum."""
    without_remarks = units.split_header(f"({stated})", target).unit
    if units.parse(stated) or not units.parse(without_remarks or ""):
        return stated
    return without_remarks or stated


def same_unit(first: str, second: str) -> bool:
    """Whether two spellings mean one unit. The two kinds of foot count as one."""
    one, other = (units.parse(plain_unit(stated, "m")) for stated in (first, second))
    if one is None or other is None:
        return _label(first) == _label(second)
    return one[1:] == other[1:] and math.isclose(one.size, other.size, rel_tol=1e-5)


def _label(stated: str) -> str:
    """One spelling for a unit that is not in the table, and so can only be compared."""
    label = re.sub(r"[\s_]", "", stated.casefold())
    return re.sub(r"^(deg(rees?)?|°)$", "°", re.sub(r"^(percent(age)?|pct)$", "%", label))


def to_metres(band: Band, crs: CRS, where: str, *, given: str | None, option: str) -> Conversion:
    """How a band of heights or depths becomes metres.

    The band's own unit comes first, then the vertical CRS. With neither it is metres, except on a
    grid in feet, where heights are published in both.
    """
    given = given and plain_unit(given, "m")
    stated = plain_unit(band.unit, "m") or band.vertical_unit
    disagree = band.vertical_unit and _is_imperial(stated) != _is_imperial(band.vertical_unit)
    if disagree and not given:
        raise InputError(
            f"{where} states {band.unit} for its values and {band.vertical_unit} in its CRS. "
            f"Give the right one in {option}."
        )
    if not (stated or given) and crs.is_projected and crs.linear_units_factor[1] != 1:
        raise InputError(
            f"{where} is on a grid in {crs.linear_units}, and does not say whether its values are "
            f"in feet or metres. Set {option} to foot or metre."
        )
    return units.conversion(None if disagree else stated, "m", where, given=given, option=option)


def _is_imperial(stated: str) -> bool:
    return any(same_unit(stated, unit) for unit in ("ft", "in", "yd"))


def _own_bands(dataset: Any) -> tuple[Band, ...]:
    axis_unit, axis_down = _vertical_axis(dataset.crs)
    file_unit = axis_unit or _arcinfo_z_unit(dataset)
    file_tags, scales, offsets = dataset.tags(), dataset.scales, dataset.offsets
    described = zip(dataset.descriptions, dataset.units, dataset.nodatavals, strict=True)
    bands = []
    for number, (name, unit, nodata) in enumerate(described, 1):
        band_tags = dataset.tags(number)
        tags = {_tag_key(key): value for key, value in (file_tags | band_tags).items()}
        # GDAL gives every band of a GeoTIFF its vertical CRS's unit, whatever the band holds.
        own_unit = None if unit == axis_unit else unit
        bands.append(
            Band(
                name=name or "",
                unit=_first_stated(own_unit, *(tags.get(_tag_key(key)) for key in _UNIT_TAGS)),
                vertical_unit=_first_stated(file_unit, *map(tags.get, _VERTICAL_UNIT_TAGS)),
                positive_down=axis_down or tags.get("positive", "").lower() == "down",
                is_integer="int" in dataset.dtypes[number - 1],
                nodata=_numbers(nodata, *map(band_tags.get, _NODATA_TAGS)),
                packing=Conversion(scales[number - 1], offsets[number - 1]),
                tags=file_tags | band_tags,
            )
        )
    return tuple(bands)


def _tag_key(key: str) -> str:
    return re.sub(r"[\s_]", "", key.lower())


def _first_stated(*spellings: str | None) -> str:
    bare = ((spelling or "").strip(" []") for spelling in spellings)
    return next((spelling for spelling in bare if spelling.lower() not in _NOT_STATED), "")


def _numbers(*values: float | str | None) -> tuple[float, ...]:
    numbers = set()
    for value in values:
        with suppress(ValueError):
            numbers.add(float("nan" if value is None else value))
    return tuple(sorted(filter(math.isfinite, numbers)))


def _vertical_axis(crs: CRS | None) -> tuple[str, bool]:
    """The unit of a compound CRS's third axis, and whether that points down."""
    if not crs or "VERT" not in crs.to_wkt():
        return "", False
    import pyproj

    axis = pyproj.CRS(crs.to_wkt()).axis_info[-1]
    is_foot = math.isclose(axis.unit_conversion_factor, units.FOOT_M, rel_tol=1e-4)
    name = "ft" if is_foot and not units.parse(axis.unit_name) else axis.unit_name
    return name, axis.direction == "down"


def _arcinfo_z_unit(dataset: Any) -> str:
    """GDAL passes over the ``Zunits`` line of an ArcInfo projection file."""
    for file in map(Path, dataset.files):
        if (file.suffix.lower() == ".prj" or file.name == "prj.adf") and file.is_file():
            found = re.search(r"(?im)^zunits\s+(\S+)", file.read_text("latin-1"))
            return found[1] if found else ""
    return ""


def _sources(dataset: Any, number: int) -> list[tuple[Path, int]]:
    """The local files and bands whose values a virtual band passes on unchanged."""
    definition = dataset.tags(ns="xml:VRT").get("xml:VRT", "")
    if "VRTWarpedDataset" in definition:
        return [(Path(file), number) for file in dataset.files[1:2] if _is_source(Path(file))]
    if "PixelFunctionType" in definition:
        return []
    sources = []
    for source in dataset.tags(number, ns="vrt_sources").values():
        name = re.search(r"([^>]+)</SourceFilename>", source)
        band = re.search(r"<SourceBand>(\d+)<", source)
        is_rescaled = re.search(r"<ScaleRatio>(?!1<)|<LUT>|<Exponent>", source)
        path = Path(dataset.name).parent / html.unescape(name[1]) if name else None
        if path and band and not is_rescaled and _is_source(path):
            sources.append((path, int(band[1])))
    return sources


def _is_source(path: Path) -> bool:
    return path.is_file() and path.suffix not in (".xml", ".ovr", ".msk")


def _inherit(band: Band, sources: list[Band], file_name: str) -> Band:
    stated = [unit for source in sources if (unit := source.unit or source.vertical_unit)]
    if others := [unit for unit in stated if not same_unit(unit, stated[0])]:
        raise InputError(
            f"{file_name} joins rasters in {stated[0]} and in {others[0]}. Give them one unit."
        )
    return replace(
        band,
        unit=_first_stated(band.unit, *(source.unit for source in sources)),
        vertical_unit=_first_stated(band.vertical_unit, *(s.vertical_unit for s in sources)),
        positive_down=band.positive_down or any(source.positive_down for source in sources),
        tags={**(sources[0].tags if sources else {}), **band.tags},
    )
