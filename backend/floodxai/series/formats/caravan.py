"""Caravan's series, as CSV or NetCDF. Its radiation is net, not incoming, and is left out."""

import re

import pandas as pd

from floodxai.io.netcdf import open_netcdf
from floodxai.series.formats.delivery import Delivery, Source

NAME = "Caravan"
COLUMNS = {
    "total_precipitation_sum": "precipitation",
    "temperature_2m_mean": "temperature",
    "streamflow": "runoff",
}


def recognises(source: Source) -> bool:
    as_published = re.match(r"date,.*total_precipitation_sum.*\n\d{4}-\d\d-\d\d,", source.head)
    return source.path.suffix.lower() == ".nc" or bool(as_published)


def read(source: Source) -> Delivery | None:
    if source.path.suffix.lower() == ".nc":
        with open_netcdf(source.path) as dataset:
            held = [name for name in COLUMNS if name in dataset and dataset[name].dims == ("date",)]
            if not held:
                return None
            rows = dataset[held].to_dataframe().reset_index()
    else:
        held = [name for name in source.head.splitlines()[0].split(",") if name in COLUMNS]
        rows = pd.read_csv(source.path, usecols=["date", *held], engine="pyarrow")
    series = rows[held].astype(float).rename(columns=COLUMNS)
    dates = rows["date"].astype("datetime64[us]")
    return Delivery(NAME, series.assign(site=source.site_from_name(), date=dates))
