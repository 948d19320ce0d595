"""The Water Survey of Canada: HYDAT and its exports, the web service, Datamart and GeoMet."""

import json
import re
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd

from floodxai.io.cells import Cells, bare_key
from floodxai.io.table_layout import cells_of_text
from floodxai.io.timestamps import dates_from_parts
from floodxai.runtime import feedback
from floodxai.runtime.memory import require_memory
from floodxai.series.formats.delivery import ICE_SYMBOLS, Delivery, Format, sites_of
from floodxai.series.readings import Readings
from floodxai.series.screening import WORD
from floodxai.series.sources import Source
from floodxai.series.time import UTC_OFFSET

_UNITS = {"discharge": "m3/s", "level": "m"}
# HYDAT's codes, the web service's for daily and for finer values, and its words.
_HYDAT_PARAMETERS = {"discharge": "1", "level": "2"}
_SERVICE_PARAMETERS = {
    "discharge": "6|47|(discharge|flow|débit).*",
    "level": "3|46|.*(level|niveau).*",
}
# The newer services spell out what HYDAT has a letter for.
_LETTERS = {
    "B": r"\bice\b|glace",
    "D": r"\bdry\b|\bsec\b",
    "E": "estim",
    "A": "partial|partiel",
    "R": "r[eé]vis",
}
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


def _hydat_export(source: Source) -> Delivery:
    return _row_per_value(source, "PARAM", _HYDAT_PARAMETERS)


def _web_service(source: Source) -> Delivery:
    return _row_per_value(source, "Parameter/Paramètre", _SERVICE_PARAMETERS)


def _row_per_value(source: Source, parameter: str, patterns: dict[str, str]) -> Delivery:
    codes = source.cells.text(source.cells.named(parameter))
    value = source.cells.find(["Value/Valeur", "Flow", "Level"]) or "Value"
    symbol = source.cells.find(["SYM", "Symbol/Symbole"])
    readings = []
    # The disclaimer below HYDAT's data has no parameter.
    for code, rows in source.cells.frame.groupby(codes):
        cells = Cells(source.name, rows, source.cells.separator)
        names = [name for name, known in patterns.items() if re.fullmatch(f"(?i){known}", code)]
        if names:
            readings.append(_readings(cells, "ID", "Date", names[0], cells.named(value), symbol))
        else:
            feedback.drop(f"rows of {source.name}", len(rows), f"parameter {code} is no variable")
    # Ice is noted on the discharge, so its symbols come first.
    return Delivery(sorted(readings, key=lambda part: "discharge" not in part.rows))


def _datamart(source: Source) -> Delivery:
    """Level and discharge are each followed by a column of the same name for their symbols."""
    text = re.sub(r"(Discharge ?/.*?)Symbol ?/ ?Symbole", r"\1Flow symbol", source.text(), count=1)
    cells = cells_of_text(text, source.name, ["ID", "Date"])
    keys = {bare_key(header): header for header in cells.headers}
    columns = {
        "discharge": ("discharge/débit", "flowsymbol"),
        "level": ("waterlevel/niveaud'eau", "symbol/symbole"),
    }
    return Delivery(
        [
            _readings(cells, "ID", "Date", name, keys[value], keys.get(symbol))
            for name, (value, symbol) in columns.items()
            if value in keys
        ]
    )


def _geomet(source: Source) -> Delivery | None:
    cells = source.cells
    headers = {"name": "STATION_NAME", "latitude": "y", "longitude": "x"}
    site = cells.text(cells.named("STATION_NUMBER"))
    sites = sites_of(cells, site, **headers, area_km2="DRAINAGE_AREA_GROSS")
    date = cells.find(["DATETIME_LST", "DATETIME", "DATE"])
    readings = [
        _readings(cells, "STATION_NUMBER", date, name, value, cells.find([f"{name}_symbol_en"]))
        for name in _UNITS
        if date and (value := cells.find([name]))
    ]
    if date and not readings:
        source.pass_over("has no daily or finer series of discharge or level.")
        return None
    return Delivery(readings, sites)


def _is_geomet(source: Source) -> bool:
    marks = ("IDENTIFIER", "PROV_TERR_STATE_LOC", "DISCHARGE_SYMBOL_EN", "LEVEL_SYMBOL_EN")
    return any(source.has_columns("STATION_NUMBER", mark) for mark in marks)


def _readings(
    cells: Cells, site: str, date: str, name: str, value: str, symbol: str | None
) -> Readings:
    stamps = cells.timestamps(cells.named(date))
    rows = pd.DataFrame({"site": cells.text(cells.named(site)), "date": stamps.local})
    rows[name] = cells.numbers(value, word=WORD)
    if stamps.utc_offset is not None:
        rows[UTC_OFFSET] = stamps.utc_offset
    if symbol:
        symbols = cells.text(symbol)
        letters = {word: _letter(word) for word in symbols.dropna().unique()}
        rows[ICE_SYMBOLS] = symbols.map(letters).astype("str")
    stated = cells.stated_unit(value, _UNITS[name])
    return Readings.in_units(rows, {name: stated or _UNITS[name]}, cells.name)


def _letter(symbol: str) -> str:
    return next(
        (key for key, words in _LETTERS.items() if re.search(f"(?i){words}", symbol)), symbol
    )


def _hydat_database(source: Source) -> Delivery:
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
    return Delivery([Readings.in_units(series, _UNITS, source.name)], sites)


def _days(months: pd.DataFrame, word: str, variable: str) -> pd.DataFrame:
    days = np.arange(1, 32)
    year, month = (months[[part]].to_numpy() for part in ("YEAR", "MONTH"))
    rows = {
        "site": months["STATION_NUMBER"].to_numpy().repeat(len(days)),
        "date": dates_from_parts(year, month, days).ravel(),
        variable: months[[f"{word}{day}" for day in days]].astype(float).to_numpy().ravel(),
        ICE_SYMBOLS: months[[f"{word}_SYMBOL{day}" for day in days]].to_numpy().ravel(),
    }
    return pd.DataFrame(rows).astype({ICE_SYMBOLS: "str"}).dropna(subset="date")


FORMATS = [
    Format(
        "HYDAT database",
        lambda source: source.head.startswith("SQLite format 3"),
        _hydat_database,
    ),
    Format("HYDAT CSV", lambda source: source.has_columns("ID", "PARAM", "Date"), _hydat_export),
    Format(
        "Water Survey of Canada, web service",
        lambda source: source.has_columns("ID", "Date", "Parameter/Paramètre"),
        _web_service,
    ),
    Format(
        "Water Survey of Canada, Datamart",
        lambda source: source.has_columns("ID", "Date", "Discharge / Débit"),
        _datamart,
    ),
    Format("Water Survey of Canada, GeoMet", _is_geomet, _geomet),
]
