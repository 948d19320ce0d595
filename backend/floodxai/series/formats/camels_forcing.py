"""CAMELS-US basin means: latitude, elevation and area on three lines, then the days."""

import re

import pandas as pd

from floodxai.io.timestamps import dates_from_parts
from floodxai.series.formats.delivery import (
    Delivery,
    Source,
    mean_temperature,
    one_site,
)

NAME = "CAMELS-US forcing"
PRODUCTS = ("daymet", "maurer_extended", "maurer", "nldas_extended", "nldas")


def recognises(source: Source) -> bool:
    return bool(re.match(r"(\s*-?[\d.]+\s*\n){3}Year\s+Mnth\s+Day", source.head))


def read(source: Source) -> Delivery:
    site = source.site_from_name(r"^\d{8,15}")
    latitude, _, area_m2 = map(float, source.head.split()[:3])
    rows = pd.read_csv(source.path, sep=r"\s+", skiprows=3).rename(columns=str.lower)
    series = pd.DataFrame(
        {
            "site": site,
            "date": dates_from_parts(rows["year"], rows["mnth"], rows["day"]),
            "precipitation": rows["prcp(mm/day)"],
            "temperature": mean_temperature(rows["tmax(c)"], rows["tmin(c)"]),
            # The flux is the mean over the hours of daylight.
            "radiation": rows["srad(w/m2)"] * rows["dayl(s)"] / 1e6,
        }
    )
    clues = "/".join(source.origin.parts[-3:]).lower().replace("cida", "daymet")
    product = next((product for product in PRODUCTS if product in clues), None)
    sites = one_site(site, latitude=latitude, area_km2=area_m2 / 1e6)
    return Delivery(NAME, series, sites=sites, product=product)
