"""The HYDAT SQLite database, which has a row per station and month."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd

from floodxai.io.timestamps import dates_from_parts
from floodxai.runtime.memory import require_memory
from floodxai.series.formats.delivery import Delivery, Source

NAME = "HYDAT database"
_CHOSEN = " WHERE :sites = '[]' OR STATION_NUMBER IN (SELECT value FROM json_each(:sites))"
_TABLES = {"discharge": ("DLY_FLOWS", "FLOW"), "level": ("DLY_LEVELS", "LEVEL")}
_STATIONS = {
    "STATION_NUMBER": "site",
    "STATION_NAME": "name",
    "LATITUDE": "latitude",
    "LONGITUDE": "longitude",
    "DRAINAGE_AREA_GROSS": "area_km2",
}
_BYTES_PER_MONTH = 12_000


def recognises(source: Source) -> bool:
    return source.head.startswith("SQLite format 3") and source.path.suffix.lower() != ".gpkg"


def read(source: Source) -> Delivery:
    chosen = {"sites": json.dumps(list(source.choices.only_sites))}
    with closing(sqlite3.connect(f"{source.path.as_uri()}?mode=ro", uri=True)) as database:

        def select(what: str, table: str) -> pd.DataFrame:
            rows = database.execute(f"SELECT {what} FROM {table}{_CHOSEN}", chosen)  # nosec B608
            return pd.DataFrame(rows.fetchall(), columns=[column[0] for column in rows.description])

        months = sum(select("count(*)", table).iloc[0, 0] for table, _ in _TABLES.values())
        require_memory(months * _BYTES_PER_MONTH, source.name, "Name the stations in only_sites.")
        parts = [_days(select("*", table), word, name) for name, (table, word) in _TABLES.items()]
        sites = select("*", "STATIONS")[list(_STATIONS)].rename(columns=_STATIONS)
    series = pd.concat(parts).groupby(["site", "date"], as_index=False).first()
    sites["river"] = sites["name"].str.replace(r" (AT|NEAR|ABOVE|BELOW) .*", "", regex=True)
    return Delivery(NAME, series, {"level": "m"}, sites)


def _days(months: pd.DataFrame, word: str, variable: str) -> pd.DataFrame:
    days = np.arange(1, 32)
    year, month = (months[[part]].to_numpy() for part in ("YEAR", "MONTH"))
    rows = {
        "site": months["STATION_NUMBER"].to_numpy().repeat(len(days)),
        "date": dates_from_parts(year, month, days).ravel(),
        variable: months[[f"{word}{day}" for day in days]].astype(float).to_numpy().ravel(),
        "ice_symbols": months[[f"{word}_SYMBOL{day}" for day in days]].to_numpy().ravel(),
    }
    return pd.DataFrame(rows).astype({"ice_symbols": "str"}).dropna(subset="date")
