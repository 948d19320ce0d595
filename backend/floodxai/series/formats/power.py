"""Daily point files of NASA POWER."""

import re

import pandas as pd

from floodxai.io.tables import Column, read_table
from floodxai.io.timestamps import dates_from_parts
from floodxai.runtime.errors import InputError
from floodxai.series.formats.delivery import Delivery, Format, one_site
from floodxai.series.readings import Readings
from floodxai.series.sources import Source

_COLUMNS = {
    "PRECTOT": "precipitation",
    "PRECTOTCORR": "precipitation",
    "T2M": "temperature",
    "T2M_MIN": "minimum_temperature",
    "T2M_MAX": "maximum_temperature",
    "ALLSKY_SFC_SW_DWN": "radiation",
}


def _recognises(source: Source) -> bool:
    return "-BEGIN HEADER-" in source.head[:20]


def _read(source: Source) -> Delivery:
    header = source.head.partition("-END HEADER-")[0]
    place = re.search(r"(?i)latitude\s+(-?[\d.]+)\s+longitude\s+(-?[\d.]+)", header)
    if not place or "daily" not in header.lower():
        raise InputError(f"{source.name} is not a daily file of a single point. Request one.")
    names = ("YEAR", "MO", "DY", "DOY", *_COLUMNS)
    rows = read_table(source.path, {name: Column("number", required=False) for name in names})
    if "DOY" in rows:
        dates = dates_from_parts(rows["YEAR"], 1, 1) + pd.to_timedelta(rows["DOY"] - 1, "D")
    else:
        dates = dates_from_parts(rows["YEAR"], rows["MO"], rows["DY"])
    values = {variable: rows[name] for name, variable in _COLUMNS.items() if name in rows}
    if not values:
        raise InputError(f"{source.name} has none of {', '.join(_COLUMNS)}.")
    units = {}
    if "radiation" in values:
        units["radiation"] = re.findall(r"ALLSKY_SFC_SW_DWN\s.*\((.*)\)", header)[0]
    site = source.site_from_name()
    series = pd.DataFrame({"site": site, "date": dates, **values})
    return Delivery(
        [Readings.in_units(series, units, source.name)],
        one_site(site, latitude=float(place[1]), longitude=float(place[2])),
        is_point_weather=not source.choices.site,
    )


FORMATS = [Format("NASA POWER", _recognises, _read)]
