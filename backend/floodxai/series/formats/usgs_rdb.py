"""The USGS's tab-separated RDB files: daily values, instantaneous values and sites."""

import csv
import io
import re

import pandas as pd

from floodxai.io.timestamps import to_timestamps
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.formats.delivery import Delivery, Source, numbers

NAME = "USGS RDB"
PARAMETERS = {
    "00060": "discharge",
    "00065": "level",
    "00045": "precipitation",
    "00020": "temperature",
}
UNITS = {"discharge": "ft3/s", "level": "ft", "precipitation": "in"}
# Instantaneous values, daily means and daily sums; not daily extremes.
STATISTICS = ("00000", "00003", "00006")

_SQUARE_MILE_KM2 = 2.589988
_HOURS_BEHIND_UTC = {"A": 4, "E": 5, "C": 6, "M": 7, "P": 8, "AK": 9, "H": 10, "S": 11, "G": -10}


def recognises(source: Source) -> bool:
    return bool(re.search(r"(?m)^agency_cd\tsite_no\t|\A#.*\n(#.*\n)*#.*USGS \d{8}", source.head))


def read(source: Source) -> Delivery | None:
    text = source.path.read_text(encoding="latin-1")
    # A file of several sites repeats the header, with other columns, for each.
    tables = [_table(block) for block in re.split(r"\n(?=agency_cd\t)", "\n" + text)[1:]]
    if tables and "dec_lat_va" in tables[0]:
        return Delivery("USGS sites", sites=_sites(pd.concat(tables)))
    parts = [_series(table, source) for table in tables if "datetime" in table]
    if not any(len(part.columns) > 2 for part in parts):
        if source.in_folder:
            return None
        raise InputError(
            f"{source.name} has no daily or finer series of discharge, gauge height, precipitation "
            "or air temperature. Annual peaks and statistics are not series."
        )
    names = re.findall(r"(?m)^#\s+USGS (\d{8,15}) (.+?)\s*$", source.head)
    sites = pd.DataFrame(names, columns=["site", "name"])
    return Delivery(NAME, pd.concat(parts, ignore_index=True), UNITS, sites)


def _table(block: str) -> pd.DataFrame:
    rows = io.StringIO(re.sub(r"(?m)\n#.*|\t+$", "", block))
    return pd.read_csv(rows, sep="\t", dtype="str", skiprows=[1], quoting=csv.QUOTE_NONE)


def _series(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    series = pd.DataFrame({"site": table["site_no"], "date": _times(table, source)})
    for column in table:
        code = re.fullmatch(r".*?_(\d{5})(?:_(\d{5}))?", column)
        if code and code[1] in PARAMETERS and (code[2] or "00000") in STATISTICS:
            variable = PARAMETERS[code[1]]
            if variable in series:
                feedback.warn(f"{source.name} has several series of {variable}; the first is used.")
                continue
            series[variable] = numbers(table[column], source)
            if variable == "discharge":
                remarks = table[column].fillna("") + table.get(
                    f"{column}_cd", table[column]
                ).fillna("")
                series["ice_symbols"] = pd.Series("Ice", table.index).where(
                    remarks.str.contains("Ice")
                )
    return series


def _times(table: pd.DataFrame, source: Source) -> pd.Series:
    """Local standard time, which has no repeated hour, or UTC where times are kept."""
    times = to_timestamps(table["datetime"], source.name).instants()
    if "tz_cd" not in table:
        return times
    zones = table["tz_cd"].str.replace(r"^(UTC|GMT)$", "ZST", regex=True)
    hours = -zones.str.endswith("DT").astype(int)
    if source.choices.keep_times:
        hours += zones.str[:-2].map({**_HOURS_BEHIND_UTC, "Z": 0})
    return times + pd.to_timedelta(hours, "h")


def _sites(table: pd.DataFrame) -> pd.DataFrame:
    columns = {"dec_lat_va": "latitude", "dec_long_va": "longitude", "drain_area_va": "area_km2"}
    sites = table.reindex(columns=list(columns)).rename(columns=columns).astype(float)
    sites["area_km2"] *= _SQUARE_MILE_KM2
    return sites.assign(site=table["site_no"], name=table["station_nm"])
