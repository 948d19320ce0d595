"""Lists of gauges with their positions, such as the attribute files of CAMELS and Caravan."""

import re

from floodxai.io.cells import bare_key
from floodxai.io.tables import Column, read_columns
from floodxai.series.formats.delivery import Delivery, Format
from floodxai.series.formats.plain import has_dates
from floodxai.series.readings import SITE_NAMES
from floodxai.series.sources import Source

_PATTERNS = {
    "site": "|".join(map(bare_key, (*SITE_NAMES, "sta_code_h3"))),
    "latitude": "(gauge|station|settlement)?lat(itude)?|stayw84",
    "longitude": "(gauge|station|settlement)?lon(g|gitude)?|staxw84",
    "name": "(gauge|station)?name|stalabel",
    "river": "river|waterbodyname",
    "distance_from_source_km": "distancefromsourcekm",
    "distance_to_mouth_km": "distancetomouthkm",
    "gauge_zero_m": "gaugezerom",
}
_TEXT = ("site", "name", "river")
_AREAS = ("area", "area_gages2", "sta_area_snap", "catchment_area", "basin_area")


def _recognises(source: Source) -> bool:
    def has(row: set[str], *keys: str) -> bool:
        return all(any(re.fullmatch(_PATTERNS[key], name) for name in row) for key in keys)

    def has_area(row: set[str]) -> bool:
        return not source.in_folder and any(name.startswith("area") for name in row)

    return any(
        has(row, "site")
        and (has(row, "latitude", "longitude") or has_area(row))
        and not has_dates(row, source)
        for row in source.header_rows
    )


def _read(source: Source) -> Delivery:
    cells = source.cells
    columns = {
        key: Column("text" if key in _TEXT else "number", header)
        for key, pattern in _PATTERNS.items()
        for header in reversed(cells.headers)
        if re.fullmatch(pattern, bare_key(header))
    }
    # Without a unit, a drainage area is as likely to be in square miles.
    area = cells.find(["area_km2", *_AREAS, "drainage_area (km2)"], "km2")
    columns |= {"area_km2": Column("number", area, unit="km2")} if area else {}
    sites = read_columns(cells, columns)[list(columns)]
    return Delivery(sites=sites, format="site list")


FORMATS = [Format("a list of sites", _recognises, _read)]
