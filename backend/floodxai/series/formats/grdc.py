"""Daily exports of the Global Runoff Data Centre."""

import io
import re

import pandas as pd

from floodxai.io.timestamps import to_timestamps
from floodxai.runtime.errors import InputError
from floodxai.series.formats.delivery import Delivery, Source, numbers, one_site

NAME = "GRDC"


def recognises(source: Source) -> bool:
    return "GRDC-No." in source.head and source.head.startswith("#")


def read(source: Source) -> Delivery | None:
    text = source.path.read_text(encoding="latin-1")
    header = dict(
        re.findall(r"(?m)^# ?([A-Za-z][\w .-]*?)(?: \(.*?\))?:[ \t]*(.*?)\r?$", text[:20_000])
    )
    if "MONTHLY" in header.get("Data Set Content", "").upper():
        if source.in_folder:
            return None
        raise InputError(f"{source.name} holds monthly discharge. Use GRDC's daily file.")
    site = header["GRDC-No."].strip()
    rows = pd.read_csv(io.StringIO(text), sep=";", comment="#", skipinitialspace=True).rename(
        columns=str.strip
    )
    if "Value" in rows:
        discharge = numbers(rows["Value"], source)
    else:
        calculated = numbers(rows["Calculated"], source)
        discharge = calculated.where(calculated >= 0, numbers(rows["Original"], source))
    dates = to_timestamps(rows.iloc[:, 0].astype("str"), source.name).instants()
    latitude, longitude, area = (
        pd.to_numeric(header.get(key, ""), errors="coerce")
        for key in ("Latitude", "Longitude", "Catchment area")
    )
    sites = one_site(
        site,
        name=header.get("Station", "").strip(),
        river=header.get("River", "").strip(),
        latitude=latitude if abs(latitude) <= 90 else None,
        longitude=longitude if abs(longitude) <= 180 else None,
        area_km2=area if area > 0 else None,
    )
    series = pd.DataFrame({"site": site, "date": dates, "discharge": discharge})
    return Delivery(NAME, series, sites=sites)
