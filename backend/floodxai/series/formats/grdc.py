"""Daily exports of the Global Runoff Data Centre, as text or NetCDF."""

import io
import re

import numpy as np
import pandas as pd

from floodxai.io.cells import Cells
from floodxai.io.netcdf import open_netcdf
from floodxai.series.formats.delivery import Delivery, Format, one_site
from floodxai.series.readings import Readings
from floodxai.series.screening import WORD
from floodxai.series.sources import Source
from floodxai.series.time import DAY, usual_step

_MONTHLY = "holds monthly discharge. Use GRDC's daily file."
_DETAILS = {
    "station_name": "name",
    "river_name": "river",
    "geo_y": "latitude",
    "geo_x": "longitude",
    "area": "area_km2",
}


def _recognises(source: Source) -> bool:
    return "GRDC-No." in source.head and source.head.startswith("#")


def _read(source: Source) -> Delivery | None:
    text = source.text()
    header = dict(
        re.findall(r"(?m)^# ?([A-Za-z][\w .-]*?)(?: \(.*?\))?:[ \t]*(.*?)\r?$", text[:20_000])
    )
    if "MONTHLY" in header.get("Data Set Content", "").upper():
        source.pass_over(_MONTHLY)
        return None
    site = header["GRDC-No."].strip()
    rows = pd.read_csv(io.StringIO(text), sep=";", comment="#", skipinitialspace=True).rename(
        columns=str.strip
    )
    cells = Cells(source.name, rows, decimal_mark=".")
    if "Value" in rows:
        discharge = cells.numbers("Value", word=WORD)
    else:
        calculated = cells.numbers("Calculated", word=WORD)
        discharge = calculated.where(calculated >= 0, cells.numbers("Original", word=WORD))
    dates = cells.timestamps(cells.headers[0]).local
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
    return Delivery([Readings(series)], sites)


def _is_netcdf(source: Source) -> bool:
    if source.extension != ".nc":
        return False
    with open_netcdf(source.path) as dataset:
        return "runoff_mean" in dataset and set(dataset["runoff_mean"].dims) == {"time", "id"}


def _read_netcdf(source: Source) -> Delivery | None:
    """What it calls ``runoff_mean`` is the discharge."""
    with open_netcdf(source.path) as dataset:
        ids = pd.Index(dataset["id"].to_numpy().astype(int), dtype="str")
        wanted = ids.isin(source.choices.only_sites or ids)
        flow = dataset["runoff_mean"].isel(id=wanted).transpose("id", "time")
        dates = flow["time"].to_numpy()
        if (usual_step(dates) or DAY) > 20 * DAY:
            source.pass_over(_MONTHLY)
            return None
        values, unit = flow.to_numpy(), flow.attrs.get("units", "m3/s")
        details = {new: dataset[old].to_numpy() for old, new in _DETAILS.items() if old in dataset}
    # All stations share one time axis, far longer than most of their records.
    known = ~np.isnan(values)
    in_record = known.cumsum(axis=1).astype(bool) & known[:, ::-1].cumsum(axis=1)[:, ::-1].astype(
        bool
    )
    station, day = np.nonzero(in_record)
    discharge = values[in_record].astype(float)
    series = pd.DataFrame(
        {"site": ids[wanted][station], "date": dates[day], "discharge": discharge}
    )
    sites = pd.DataFrame({"site": ids, **details})
    if "area_km2" in sites:
        sites["area_km2"] = sites["area_km2"].where(sites["area_km2"] > 0)
    return Delivery([Readings.in_units(series, {"discharge": unit}, source.name)], sites)


FORMATS = [Format("GRDC", _recognises, _read), Format("GRDC NetCDF", _is_netcdf, _read_netcdf)]
