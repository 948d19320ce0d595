"""Daily and instantaneous values as the USGS's water services answer in JSON."""

import json

import pandas as pd

from floodxai.series.formats.delivery import Delivery, Source, numbers, one_site
from floodxai.series.formats.usgs_rdb import PARAMETERS, STATISTICS, UNITS

NAME = "USGS JSON"


def recognises(source: Source) -> bool:
    return source.head.lstrip().startswith("{") and "timeSeriesResponseType" in source.head


def read(source: Source) -> Delivery | None:
    parts, sites = [], []
    for entry in json.loads(source.path.read_bytes())["value"]["timeSeries"]:
        _, site, parameter, statistic = entry["name"].split(":")
        rows = next((method["value"] for method in entry["values"] if method["value"]), None)
        if rows and parameter in PARAMETERS and statistic in STATISTICS:
            table, about = pd.DataFrame(rows), entry["sourceInfo"]
            times = pd.to_datetime(table["dateTime"], format="ISO8601", utc=True).dt.tz_localize(
                None
            )
            if statistic == "00000" and not source.choices.keep_times:
                offset = about["timeZoneInfo"]["defaultTimeZone"]["zoneOffset"]
                times += pd.Timedelta(f"{offset}:00")
            values = {PARAMETERS[parameter]: numbers(table["value"], source)}
            ice = table["qualifiers"].map(lambda marks: "Ice" if "Ice" in marks else None)
            parts.append(pd.DataFrame({"site": site, "date": times, **values, "ice_symbols": ice}))
            place = about["geoLocation"]["geogLocation"]
            position = {key: place[key] for key in ("latitude", "longitude")}
            sites.append(one_site(site, name=about["siteName"], **position))
    if not parts:
        return None
    series = pd.concat(parts).groupby(["site", "date"], as_index=False).first()
    return Delivery(NAME, series, UNITS, pd.concat(sites))
