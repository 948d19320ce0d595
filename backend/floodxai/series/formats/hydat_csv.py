"""Daily series exported from the Water Survey of Canada's HYDAT."""

import re

import pandas as pd

from floodxai.io.tables import Column, read_table
from floodxai.io.timestamps import to_timestamps
from floodxai.series.formats.delivery import Delivery, Source

NAME = "HYDAT CSV"
_PARAMETERS = {1: "discharge", 2: "level"}


def recognises(source: Source) -> bool:
    return bool(re.search(r"(?im)^\W*ID\W+PARAM\W+Date\W+(Flow|Level|Value)\W+SYM", source.head))


def read(source: Source) -> Delivery:
    value = re.findall(r"(?i)Date\W+(Flow|Level|Value)\W+SYM", source.head)[0]
    columns = {
        "site": Column("text", "ID"),
        "parameter": Column("number", "PARAM"),
        "date": Column("text"),
        "value": Column("number", value),
        "ice_symbols": Column("text", "SYM"),
    }
    # The disclaimer below the data has no parameter.
    rows = read_table(source.path, columns).dropna(subset="parameter")
    rows["date"] = to_timestamps(rows["date"], source.name).instants()
    parts = [
        rows[rows["parameter"] == code].rename(columns={"value": variable})
        for code, variable in _PARAMETERS.items()
    ]
    series = pd.concat(parts).groupby(["site", "date"], as_index=False, dropna=False).first()
    return Delivery(
        NAME, series[["site", "date", "discharge", "level", "ice_symbols"]], {"level": "m"}
    )
