"""Lists of gauges with their positions, such as the attribute files of CAMELS and Caravan."""

import re

from floodxai.io.cells import name_key
from floodxai.io.tables import Column, read_table
from floodxai.series.formats.delivery import Delivery, Source
from floodxai.series.formats.plain import header_candidates, is_series_header
from floodxai.series.readings import SITE_NAMES

NAME = "a list of sites"
_PATTERNS = {
    "site": "|".join(map(name_key, SITE_NAMES)),
    "latitude": "(gauge|station|settlement)?lat(itude)?",
    "longitude": "(gauge|station|settlement)?lon(g|gitude)?",
    "name": "(gauge|station)?name",
    "river": "river",
    "area_km2": "area(km2|gages2)?",
    "distance_from_source_km": "distancefromsourcekm",
    "distance_to_mouth_km": "distancetomouthkm",
    "gauge_zero_m": "gaugezerom",
}
_TEXT = ("site", "name", "river")


def recognises(source: Source) -> bool:
    return bool(_columns(source))


def read(source: Source) -> Delivery:
    columns = {
        key: Column("text" if key in _TEXT else "number", name)
        for key, name in _columns(source).items()
    }
    return Delivery("site list", sites=read_table(source.path, columns)[list(columns)])


def _columns(source: Source) -> dict[str, str]:
    for names in header_candidates(source):
        found = {
            key: name
            for key, pattern in _PATTERNS.items()
            for name in reversed(names)
            if re.fullmatch(pattern, name_key(name))
        }
        if {"site", "latitude", "longitude"} <= found.keys():
            return {} if is_series_header(names, source) else found
    return {}
