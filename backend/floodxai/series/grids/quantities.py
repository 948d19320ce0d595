"""Which quantity a variable or a file holds, by the names that the usual products give it."""

import re
from collections.abc import Mapping
from typing import Any

# In order of preference. CF standard names are among them.
NAMES = {
    "precipitation": "precipitation pr tp rr prcp precip rainfall rain precipitation_amount "
    "precipitationcal total_precipitation total_precipitation_sum pre prec ppt apcp apcp_surface "
    "rhiresd mtpr avg_tprate prate prectotcorr prectot rainfall_amount precipitation_flux "
    "lwe_thickness_of_precipitation_amount thickness_of_rainfall_amount lwe_precipitation_rate",
    "temperature": "temperature tas t2m 2t tg tmean tavg air_temperature tair tabsd "
    "2m_temperature temperature_2m",
    "maximum_temperature": "tasmax tmax tx mx2t tmmx tmaxd t2mmax",
    "minimum_temperature": "tasmin tmin tn mn2t tmmn tmind t2mmin",
    "radiation": "radiation rsds ssrd qq swdown msdwswrf avg_sdswrf "
    "surface_downwelling_shortwave_flux_in_air surface_solar_radiation_downwards",
}
_RAIN_PRODUCTS = r"chirps?|3?imerg|mswep|gsmap|cmorph|persiann|radolan|qpe"


def variable_of(quantity: str) -> str:
    """The extremes belong to temperature."""
    return quantity.rpartition("_")[2]


def time_method(attributes: Mapping[str, Any]) -> str:
    """The first of CF's ``cell_methods`` along time, such as ``sum`` or ``point``."""
    methods = str(attributes.get("cell_methods", ""))
    found = re.search(r"\b(?:\w*time|day|t):(?:\s*\w+:)*\s*(\w+)", methods)
    return found[1].lower() if found else ""


def kind_of_temperature(name: str, attributes: Mapping[str, Any], source: str) -> str:
    """gridMET and the CDS give a daily extreme the same name as a mean."""
    method = time_method(attributes)
    described = (attributes.get(key, "") for key in ("long_name", "standard_name", "description"))
    from_cds = re.findall(r"daily[-_](max|min)", source)
    for clue in (method, name, " ".join(map(str, described)), " ".join(from_cds)):
        words = set(re.findall(r"[a-z\d]+", re.sub(r"\d[ -]?min", "", clue.lower())))
        extremes = [
            quantity
            for quantity in ("maximum_temperature", "minimum_temperature")
            if words & {quantity[:3], quantity[:7], *NAMES[quantity].split()}
        ]
        if len(extremes) == 1:
            return extremes[0]
    return "temperature"


def quantity_in_name(name: str) -> str | None:
    """What a file's name says that it holds."""
    words = set(re.findall(r"t2m|[a-z]+", name.lower()))
    named = [quantity for quantity, usual in NAMES.items() if words & set(usual.split())]
    if any(variable_of(quantity) == "temperature" for quantity in named):
        return kind_of_temperature(name, {}, name)
    if named:
        return named[0]
    return "precipitation" if re.search(_RAIN_PRODUCTS, name.lower()) else None
