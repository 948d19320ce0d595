"""What the columns of a table of basins mean, as far as their names tell."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from floodxai.io import units
from floodxai.io.cells import Cells
from floodxai.io.tables import Column
from floodxai.learn.model_file import Feature

AREA = "area_km2"
BASIN_GROUP = "basin_group"
POSITION = ["latitude", "longitude"]
DESCRIPTORS = {
    AREA: ("Basin area", "km²"),
    "river_length_km": ("River length", "km"),
    "flow_distance_mean_km": ("Mean flow distance", "km"),
    "flow_distance_std_km": ("Spread of flow distance", "km"),
    "shape_factor": ("Shape factor", ""),
    "drainage_density": ("Drainage density", "km/km²"),
    "elevation_m": ("Mean elevation", "m"),
    "relief_m": ("Relief", "m"),
    "relief_ratio": ("Relief ratio", ""),
    "ruggedness": ("Ruggedness number", ""),
    "slope_percent": ("Mean slope", "%"),
    "latitude": ("Latitude", "°"),
    "longitude": ("Longitude", "°"),
}

_WEATHER = r"(rain\w*|precip\w*|prcp|intensity|snow\w*|temp\w*|wind)"
_HONEST_PHRASES = re.compile(
    r"\b(runoff curve|flow (distance|length|path|acc\w*|dir\w*)|(sea|ground) level|bfi host"
    rf"|flood plain|peak (elev\w*|altitude)|storm duration|{_WEATHER} q)\b"
)
_ALWAYS_DISCHARGE = re.compile(
    r"\b(q|q(mean|max|min|avg|med|p|bar|peak)|m?[hn]q|mq|maf|discharges?|runoff|hydrograph"
    r"|(stream|base|quick|storm|peak|out)?flows?|bfi|fdc|hfd|elas|flashiness|recession|to peak"
    r"|l ?(cv|skew\w*|kurt\w*)|cms|cfs|cumecs|caudal|debit|\w*abfluss|vazao|portata)\b"
)
# Rain has peaks, durations and return periods too.
_DISCHARGE_UNLESS_WEATHER = re.compile(
    r"\b(am|amax|peaks?|floods?|lag|duration|threshold|stage|level|dis|run|return)\b"
)
_LAND_OR_WEATHER = re.compile(
    r"\b(rain|precip|prcp|saar|arid|snow|temp|evap|soil|sand|silt|clay|curve|forest|urban|imperv"
    r"|slope|elev|height|relief|length|area|drain)|\b(p|pet|pre|ppt|cn|lai)\b"
)
_BOOKKEEPING = re.compile(
    r"\b(f?id|objectid|code|huc|unnamed|years?|date|start|end|missing|complete"
    r"|gaps?|step|cells|snapped|stated|regulated|group|why|error|feature number|outside)\b"
)
_GROUP_WORDS = {
    "Soil and land cover": r"soil|sand|silt|clay|poros|conduct|bedrock|geol|curve|\bcn\b|erod"
    r"|forest|urban|imperv|crop|land|veg|lai\b|green|root",
    "Climate": r"clim|arid|snow|season|annual|temp|\bpet\b|\bbio\b|\b[pt] mean|prec (freq|dur)",
    "Storm rain": r"(?<!d)rain|precip|prcp|storm",
    "Geomorphology": r"area|slope|elev|relief|length|rugged|shape|drain|distance|elong|perim",
}


@dataclass(frozen=True)
class Vocabulary:
    """The columns that a workflow knows.

    ``known`` gives each predictor's label and unit. ``causes`` bring floods about, so no fit of
    theirs is too good. ``reserved`` columns are never predictors.
    """

    known: Mapping[str, tuple[str, str]]
    causes: frozenset[str] = frozenset()
    reserved: frozenset[str] = frozenset()

    def feature(self, name: str) -> Feature:
        label, unit = self.known.get(name, (name, ""))
        return Feature(name=name, label=label, unit=unit)

    def columns(self, names: Iterable[str] | None = None) -> dict[str, Column]:
        """How to read these predictors, or all. Those with a known unit are converted to it."""
        return {
            name: Column("number", required=False, unit=self.convertible_unit(name))
            for name in (self.known if names is None else names)
        }

    def convertible_unit(self, name: str) -> str | None:
        unit = self.feature(name).unit
        # The table of units has no products, such as mm km.
        return unit if unit and " " not in unit and units.parse(unit) else None

    def usual_name(self, header: str) -> str:
        """The name that a column has once it is read: ``relief_m`` for ``Relief (ft)``."""
        alone = Cells("", pd.DataFrame(columns=[header]))
        found = (name for name in self.known if alone.find([name], self.convertible_unit(name)))
        return next(found, header)

    def describes_land_or_weather(self, name: str) -> bool:
        return name in self.known or bool(_LAND_OR_WEATHER.search(spaced_words(name)))


BASINS = Vocabulary(DESCRIPTORS)


def spaced_words(name: str) -> str:
    return " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def comes_from_discharge(name: str) -> bool:
    """Whether the name says so."""
    words = spaced_words(name)
    rest = _HONEST_PHRASES.sub(" ", words)
    if _ALWAYS_DISCHARGE.search(rest):
        return True
    return bool(_DISCHARGE_UNLESS_WEATHER.search(rest)) and not re.search(rf"\b{_WEATHER}\b", words)


def is_bookkeeping(name: str) -> bool:
    """Ids, counts and notes on the record, which say nothing about a basin or a storm."""
    words = spaced_words(name)
    return bool(_BOOKKEEPING.search(words)) and not re.search(r"\b(per|mm) year", words)


def group_of(name: str) -> str:
    """The subject of a predictor, for adding up importances."""
    if name in POSITION:
        return "Position"
    words = spaced_words(name)
    return next((group for group, sign in _GROUP_WORDS.items() if re.search(sign, words)), "Other")


def world_record_flood(area_km2: pd.Series) -> pd.Series:
    """In m³/s. The largest lie near 100 A^0.8 in small basins and 500 A^0.43 in the others."""
    return (100 * area_km2**0.8).clip(upper=500 * area_km2**0.43)
