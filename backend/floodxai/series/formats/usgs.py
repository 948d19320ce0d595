"""The USGS's downloads: the Water Data API's CSV and GeoJSON, and the older RDB and JSON.

Each is first brought to the API's own shape, a row for each value, which one function then reads.
"""

import csv
import io
import json
import re
from collections.abc import Iterator

import pandas as pd

from floodxai.io import units
from floodxai.io.cells import Cells
from floodxai.io.timestamps import ZONE_HOURS, Timestamps
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.formats import usgs_peaks
from floodxai.series.formats.delivery import ICE_SYMBOLS, Delivery, Format, one_site, sites_of
from floodxai.series.readings import Readings
from floodxai.series.screening import WORD
from floodxai.series.sources import Source
from floodxai.series.time import UTC_OFFSET

# The variable of each parameter code, and its unit.
_PARAMETERS = {
    "00060": ("discharge", "ft3/s"),
    "30208": ("discharge", "m3/s"),
    "00065": ("level", "ft"),
    "30207": ("level", "m"),
    "00045": ("precipitation", "in"),
    "00020": ("temperature", "degC"),
    "00021": ("temperature", "degF"),
}
_INSTANT = "00000"
# Instantaneous values by their two codes, daily means and daily sums.
_STATISTICS = (_INSTANT, "00011", "00003", "00006")
_EXTREMES = {"00001": "maximum_temperature", "00002": "minimum_temperature"}
# Elsewhere some of these mean other zones.
_ZONE_HOURS = ZONE_HOURS | {"CST": -6, "AST": -4, "HDT": -9, "SST": -11, "GST": 10}
_SQUARE_MILES = units.conversion("mi2", "km2", "A drainage area")
_NO_SERIES = (
    "has no daily or finer series of discharge, gauge height, precipitation or air temperature."
)


def _api_values(source: Source) -> Delivery | None:
    cells = source.cells

    def text(name: str, default: str | None = None) -> pd.Series:
        header = cells.find([name])
        return cells.text(header) if header else pd.Series(default, cells.frame.index, "str")

    site = text("monitoring_location_id").str.removeprefix("USGS-")
    values = pd.DataFrame(
        {
            "site": site,
            # A spreadsheet drops the codes' leading zeros.
            "parameter": text("parameter_code").str.zfill(5),
            "statistic": text("statistic_id").fillna(_INSTANT).str.zfill(5),
            "series": text("time_series_id", ""),
            "unit": text("unit_of_measure"),
            "value": cells.numbers(cells.named("value"), word=WORD),
            "remarks": text("qualifier"),
        }
    )
    sites = sites_of(cells, site, latitude="y", longitude="x")
    if cells.find(["water_year", "peak_since"]):
        return Delivery(sites=sites, peaks=usgs_peaks.of_api(cells, values), format="USGS peaks")
    if cells.find(["field_visit_id"]):
        source.pass_over("holds measurements from field visits, which are not a series.")
        return None
    values = values.assign(**_times(cells.timestamps(cells.named("time"))))
    choices = source.choices
    is_timed = values["statistic"].isin([_INSTANT, "00011"]).any() and UTC_OFFSET in values
    if is_timed and not (choices.keep_times or choices.layout.zone or values[UTC_OFFSET].any()):
        feedback.warn(
            f"The times of {source.name} are in UTC, and so its days begin at midnight UTC. Set "
            "time_zone for local days, as the USGS's own daily values have."
        )
    return _delivery(values, sites, source)


def _api_locations(source: Source) -> Delivery:
    cells = source.cells
    site = cells.text(cells.named("monitoring_location_number"))
    headers = {"name": "monitoring_location_name", "latitude": "y", "longitude": "x"}
    return _site_list(sites_of(cells, site, **headers, area_km2="drainage_area"))


def _site_list(sites: pd.DataFrame) -> Delivery:
    if "area_km2" in sites:
        sites["area_km2"] = _SQUARE_MILES.apply(sites["area_km2"])
    return Delivery(sites=sites, format="USGS sites")


def _rdb(source: Source) -> Delivery | None:
    text = source.text().replace("\r\n", "\n")
    # A file of several sites repeats the header, with other columns, for each.
    tables = [_rdb_table(block) for block in re.split(r"\n(?=agency_cd\t)", "\n" + text)[1:]]
    if tables and "dec_lat_va" in tables[0]:
        cells = Cells(source.name, pd.concat(tables, ignore_index=True), decimal_mark=".")
        headers = {"name": "station_nm", "latitude": "dec_lat_va", "longitude": "dec_long_va"}
        return _site_list(
            sites_of(cells, cells.text("site_no"), **headers, area_km2="drain_area_va")
        )
    names = re.findall(r"(?m)^#\s+USGS (\d{8,15}) (.+?)\s*$", source.head)
    sites = pd.DataFrame(names, columns=["site", "name"])
    if tables and "peak_va" in tables[0]:
        cells = Cells(source.name, pd.concat(tables, ignore_index=True), decimal_mark=".")
        return Delivery(sites=sites, peaks=usgs_peaks.of_rdb(cells), format="USGS peaks")
    timed = (Cells(source.name, table, decimal_mark=".") for table in tables if "datetime" in table)
    if not (parts := [part for cells in timed for part in _rdb_values(cells)]):
        source.pass_over(_NO_SERIES)
        return None
    return _delivery(pd.concat(parts), sites, source)


def _rdb_table(block: str) -> pd.DataFrame:
    rows = io.StringIO(re.sub(r"(?m)\n#.*|\t+$", "", block))
    return pd.read_csv(rows, sep="\t", dtype="str", skiprows=[1], quoting=csv.QUOTE_NONE)


def _rdb_values(cells: Cells) -> Iterator[pd.DataFrame]:
    table, stamps = cells.frame, cells.timestamps("datetime")
    if "tz_cd" in table:
        hours = table["tz_cd"].map({zone: _ZONE_HOURS[zone] for zone in table["tz_cd"].unique()})
        stamps = Timestamps(stamps.local, pd.to_timedelta(hours, "h"))
    for header in cells.headers:
        code = re.fullmatch(r".*?_(\d{5})(?:_(\d{5}))?", header)
        if code and code[1] in _PARAMETERS:
            remarks = table[header].fillna("") + table.get(f"{header}_cd", table[header]).fillna("")
            yield (
                table[["site_no"]]
                .set_axis(["site"], axis=1)
                .assign(
                    **_times(stamps),
                    parameter=code[1],
                    statistic=code[2] or _INSTANT,
                    series=header,
                    value=cells.numbers(header, word=WORD),
                    remarks=remarks,
                )
            )


def _water_services_json(source: Source) -> Delivery | None:
    parts, sites = [], []
    for entry in json.loads(source.text())["value"]["timeSeries"]:
        _, site, parameter, statistic = entry["name"].split(":")
        about = entry["sourceInfo"]
        place = {
            key: about["geoLocation"]["geogLocation"][key] for key in ("latitude", "longitude")
        }
        sites.append(one_site(site, name=about["siteName"], **place))
        for number, method in enumerate(entry["values"], 1):
            if method["value"] and parameter in _PARAMETERS:
                cells = Cells(source.name, pd.DataFrame(method["value"]), decimal_mark=".")
                codes = {"parameter": parameter, "statistic": statistic, "series": str(number)}
                values = {
                    "value": cells.numbers("value", word=WORD),
                    "remarks": cells.frame["qualifiers"].map(" ".join),
                }
                times = _times(cells.timestamps("dateTime"))
                parts.append(pd.DataFrame({"site": site, **times, **codes, **values}))
    return _delivery(pd.concat(parts), pd.concat(sites), source) if parts else None


def _times(stamps: Timestamps) -> dict[str, pd.Series]:
    offset = {} if stamps.utc_offset is None else {UTC_OFFSET: stamps.utc_offset}
    return {"date": stamps.local, **offset}


def _delivery(values: pd.DataFrame, sites: pd.DataFrame, source: Source) -> Delivery | None:
    """From ``site, date, parameter, statistic, series, value, remarks``, and maybe ``unit``."""
    values = values.assign(unit=values["unit"].fillna("") if "unit" in values else "")
    readings = []
    for (parameter, statistic, stated), rows in values.groupby(["parameter", "statistic", "unit"]):
        name, unit = _PARAMETERS.get(parameter, ("", ""))
        is_extreme = name == "temperature" and statistic in _EXTREMES
        if not name or not (is_extreme or statistic in _STATISTICS):
            why = f"parameter {parameter} with statistic {statistic} is not a variable"
            feedback.drop(f"values of {source.name}", len(rows), why)
            continue
        name = _EXTREMES[statistic] if is_extreme else name
        rows = _of_one_sensor(rows, name, source)
        series = rows.filter(["site", "date", UTC_OFFSET]).assign(**{name: rows["value"]})
        if name == "discharge":
            is_ice = rows["remarks"].str.contains(r"Ice|\bICE\b")
            series[ICE_SYMBOLS] = pd.Series("Ice", rows.index).where(is_ice)
        readings.append(Readings.in_units(series, {name: stated or unit}, source.name))
    if not readings:
        source.pass_over(_NO_SERIES)
        return None
    return Delivery(readings, sites)


def _of_one_sensor(rows: pd.DataFrame, name: str, source: Source) -> pd.DataFrame:
    """A site's sensors may follow one another. Of those that run side by side, the user picks."""
    rows = rows.reset_index(drop=True) if not rows.index.is_unique else rows
    if rows["series"].nunique() < 2:
        return rows
    is_chosen = rows["series"] == source.choices.layout.columns.get(name)
    rows = rows[is_chosen | ~is_chosen.groupby(rows["site"]).transform("any")]
    moment = [key for key in ("site", "date", UTC_OFFSET) if key in rows]
    has_value = rows["value"].notna()
    rows = rows[has_value | ~has_value.groupby([rows[key] for key in moment]).transform("any")]
    distinct = rows.drop_duplicates([*moment, "value"])
    if len(clash := distinct[distinct.duplicated(moment, keep=False)]):
        site = clash["site"].iloc[0]
        sensors = clash["series"][clash["site"] == site].unique()
        raise InputError(
            f"{source.name} has several series of {name} for site {site}, which disagree: "
            f"{', '.join(sensors)}. Name one in {name}_column."
        )
    return distinct


FORMATS = [
    Format(
        "USGS RDB",
        lambda source: re.search(
            r"(?m)^agency_cd\tsite_no\t|\A#.*\n(#.*\n)*#.*USGS \d{8}", source.head
        ),
        _rdb,
    ),
    Format(
        "USGS JSON",
        lambda source: source.head.lstrip()[:1] == "{" and "timeSeriesResponseType" in source.head,
        _water_services_json,
    ),
    Format(
        "USGS Water Data API",
        lambda source: source.has_columns("monitoring_location_id", "parameter_code", "value"),
        _api_values,
    ),
    Format(
        "USGS sites",
        lambda source: source.has_columns("monitoring_location_number"),
        _api_locations,
    ),
]
