"""CAMELS-US discharge: id, year, month, day, cubic feet per second and a flag."""

import re

import pandas as pd

from floodxai.io.timestamps import dates_from_parts
from floodxai.series.formats.delivery import Delivery, Source, numbers

NAME = "CAMELS-US discharge"


def recognises(source: Source) -> bool:
    return bool(re.match(r"\d{8,15}\s+\d{4}\s+\d\d?\s+\d\d?\s+-?[\d.]+\s+[A-Z]", source.head))


def read(source: Source) -> Delivery:
    rows = pd.read_csv(source.path, sep=r"\s+", header=None, usecols=range(5), dtype={0: "str"})
    dates = dates_from_parts(rows[1], rows[2], rows[3])
    series = pd.DataFrame({"site": rows[0], "date": dates, "discharge": numbers(rows[4], source)})
    return Delivery(NAME, series, {"discharge": "ft3/s"})
