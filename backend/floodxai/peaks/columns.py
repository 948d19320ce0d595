"""What the columns of an event table mean, and which of them may be predictors."""

import re
from collections.abc import Iterable

import pandas as pd

from floodxai.io import units
from floodxai.io.cells import Cells
from floodxai.io.tables import Column
from floodxai.learn.model_file import Feature
from floodxai.peaks.storms import ANTECEDENT_DAYS, BURSTS_H

AREA = "area_km2"
BASIN_GROUP = "basin_group"
RAIN_STEP, DISCHARGE_STEP, WINDOW_LAG = "rain_step_h", "discharge_step_h", "window_lag"
STATISTICS = ("mean", "std", "skewness", "kurtosis")

_DESCRIPTORS = {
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
STORM_DEPTHS = {
    "rain_mm": ("Storm rain", "mm"),
    "rain_volume_hm3": ("Rain volume", "hm³"),
    **{f"rain_{hours}h_mm": (f"Largest {hours}-hour rain", "mm") for hours in BURSTS_H},
}
_WETNESS = {
    **{f"rain_before_{n}d_mm": (f"Rain in the {n} days before", "mm") for n in ANTECEDENT_DAYS},
    "snowmelt_mm": ("Snowmelt", "mm"),
}
_WARMTH = {
    "storm_temperature_c": ("Temperature in the storm", "°C"),
    "temperature_before_30d_c": ("Temperature in the 30 days before", "°C"),
}
_CLIMATE = {
    "climate_precipitation_mm": ("Annual precipitation", "mm"),
    "climate_heavy_day_mm": ("Usual heavy daily rain", "mm"),
    "climate_seasonality": ("Seasonality of precipitation", ""),
    "climate_temperature_c": ("Annual temperature", "°C"),
    "climate_warm_quarter_c": ("Temperature of the warmest quarter", "°C"),
    "climate_snow_share": ("Share of snow", ""),
}
_QUANTITIES = {
    "wet_rain": ("Rain on the wet area", "mm"),
    "wet_distance": ("Flow distance of the wet area", "km"),
    "rain_distance": ("Rain × flow distance", "mm km"),
}
_MOMENTS = {
    "activated_share": ("Activated share of the basin", ""),
    **{
        f"{name}_{statistic}": (f"{label}, {statistic}", unit if order < 2 else "")
        for name, (label, unit) in _QUANTITIES.items()
        for order, statistic in enumerate(STATISTICS)
    },
}
_KNOWN = _DESCRIPTORS | STORM_DEPTHS | _WETNESS | _WARMTH | _CLIMATE | _MOMENTS

# More of these never lowers a peak.
WATER_INPUTS = frozenset(STORM_DEPTHS | _WETNESS)
# A model is trained without each of these sets, for rows that lack them: a basin with no rain
# grids, a design storm, and a basin with no long weather record.
LACKING = {
    "main": frozenset[str](),
    "no_grids": frozenset(_MOMENTS),
    "design": frozenset(_MOMENTS | _WETNESS | _WARMTH),
    "no_record": frozenset(_MOMENTS | _WETNESS | _WARMTH | _CLIMATE),
}
FROM_A_RECORD = LACKING["no_record"]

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
    "Storm rain": r"rain|precip|prcp|storm",
    "Geomorphology": r"area|slope|elev|relief|length|rugged|shape|drain|distance|elong|perim",
}


def feature(name: str) -> Feature:
    label, unit = _KNOWN.get(name, (name, ""))
    return Feature(name=name, label=label, unit=unit)


def predictor_columns(names: Iterable[str] = _KNOWN) -> dict[str, Column]:
    """How to read these predictors. Those with a known unit are converted to it."""
    return {name: Column("number", required=False, unit=_convertible_unit(name)) for name in names}


def descriptor_columns() -> dict[str, Column]:
    """The basin's attributes that have a unit, besides its area."""
    names = [name for name in _DESCRIPTORS | _CLIMATE if name != AREA and _convertible_unit(name)]
    return predictor_columns(names)


def _convertible_unit(name: str) -> str | None:
    unit = feature(name).unit
    # The table of units has no products, such as mm km.
    return unit if unit and " " not in unit and units.parse(unit) else None


def usual_name(header: str) -> str:
    """The name that a column has once it is read: ``rain_mm`` for ``Rain (in)``."""
    alone = Cells("", pd.DataFrame(columns=[header]))
    return next((name for name in _KNOWN if alone.find([name], _convertible_unit(name))), header)


def spaced_words(name: str) -> str:
    return " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def describes_land_or_weather(name: str) -> bool:
    return name in _KNOWN or bool(_LAND_OR_WEATHER.search(spaced_words(name)))


def is_bookkeeping(name: str) -> bool:
    """Ids, counts and notes on the record, which say nothing about a basin or a storm."""
    words = spaced_words(name)
    return bool(_BOOKKEEPING.search(words)) and not re.search(r"\b(per|mm) year", words)


def group_of(name: str) -> str:
    if name in _WETNESS or name in _WARMTH:
        return "State before the storm"
    if name in _MOMENTS:
        return "Storm rain"
    if name in ("latitude", "longitude"):
        return "Position"
    words = spaced_words(name)
    return next((group for group, sign in _GROUP_WORDS.items() if re.search(sign, words)), "Other")
