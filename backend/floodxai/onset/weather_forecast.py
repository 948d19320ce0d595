"""Reads a weather forecast or an ensemble, from a plain table or as Open-Meteo delivers it."""

import re
from collections import defaultdict
from dataclasses import replace

import pandas as pd

from floodxai.io.cells import name_key
from floodxai.io.frames import as_input
from floodxai.io.paths import split_layer
from floodxai.io.staging import scratch_folder
from floodxai.io.tables import Column, read_table
from floodxai.onset.inputs import Columns
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.series.formats import open_meteo
from floodxai.series.merging import WEATHER_REACH_KM, Piece, gauges_of_points, merge
from floodxai.series.readings import Layout, tidy, with_mean_temperature
from floodxai.series.screening import report_gaps
from floodxai.series.sources import Choices, Source, opened
from floodxai.series.table import read_series
from floodxai.series.time import to_daily

MOST_MEMBERS = 200
_MEMBER_NAMES = ("ensemble_member", "ensemble", "realization", "number")
_VARIABLES = {
    "temperature": "temperature",
    "temperature_2m": "temperature",
    "temperature_2m_mean": "temperature",
    "temperature_2m_min": "minimum_temperature",
    "temperature_2m_max": "maximum_temperature",
    "precipitation": "precipitation",
    "precipitation_sum": "precipitation",
}
# A download of several weather models adds the model's name after the member's number.
_MEMBER_HEADER = re.compile(rf"\b({'|'.join(_VARIABLES)})_member(\d\w*)")
_OPEN_METEO = open_meteo.FORMATS[0]


def read_weather_forecast(
    source: Input, gauges: pd.DataFrame, columns: Columns = None
) -> list[pd.DataFrame]:
    """A series table for each member of an ensemble, or the one of a single forecast.

    ``gauges`` has a row for each id, and their positions if they are known. ``columns`` are the
    series' own names, which hold for a table that has them too.
    """
    with scratch_folder() as scratch, opened(source, False, Choices(), scratch) as file:
        if file.path.is_file() and _OPEN_METEO.recognises(file):
            return [_from_open_meteo(file, own, gauges) for own in _member_columns(file.text())]
    table = read_table(source, {"member": Column("text", required=False, aliases=_MEMBER_NAMES)})
    headers = set(map(name_key, table.columns))
    named = {name: own for name, own in (columns or {}).items() if name_key(own) in headers}
    if "member" not in table:
        members = _member_columns(" ".join(map(str, table.columns)))
        return [_from_table(source, named | own, gauges) for own in members]
    _check_count(table["member"].nunique(dropna=False))
    groups = table.drop(columns="member").groupby(table["member"], dropna=False)
    return [_from_table(as_input(rows, "weather_forecast"), named, gauges) for _, rows in groups]


def _member_columns(headers: str) -> list[dict[str, str]]:
    """Each member's columns by variable, where members stand side by side."""
    members: dict[str, dict[str, str]] = defaultdict(dict)
    for header in _MEMBER_HEADER.finditer(headers):
        members[header[2]][_VARIABLES[header[1]]] = header[0]
    has_control = re.search(rf"\b({'|'.join(_VARIABLES)})\b", headers)
    found = [*([{}] if has_control or not members else []), *members.values()]
    _check_count(len(found))
    return found


def _check_count(members: int) -> None:
    if members > MOST_MEMBERS:
        raise InputError(f"An ensemble may have {MOST_MEMBERS} members, and this has {members:,}.")


def _from_table(source: Input, columns: dict[str, str], gauges: pd.DataFrame) -> pd.DataFrame:
    """One without a site column holds for every gauge."""
    weather = read_series(source, ("temperature",), ("precipitation",), columns)
    # The reader names the only site of such a table after its source.
    name = split_layer(source)[0].stem
    if (weather["site"] == name).all() and name not in gauges.index:
        return pd.concat(weather.assign(site=site) for site in gauges.index)
    return weather


def _from_open_meteo(file: Source, columns: dict[str, str], gauges: pd.DataFrame) -> pd.DataFrame:
    """One location holds for every gauge. Of several, each gauge takes the nearest."""
    layout = Layout(columns=columns)
    delivery = _OPEN_METEO.read(replace(file, choices=Choices(layout=layout)))
    if delivery is None or delivery.sites is None:
        raise InputError(f"{file.name} has no temperature or precipitation.")
    pieces = []
    for readings in delivery.readings:
        rows, gaps = tidy(readings, file.name, layout)
        report_gaps(gaps)
        pieces.append(Piece(to_daily(rows), file.name))
    weather, points = with_mean_temperature(merge(pieces)), delivery.sites
    if "temperature" not in weather:
        raise InputError(f"{file.name} has no temperature, which is what melts the snow.")
    if len(points) == 1:
        served = {points["site"].iloc[0]: list(gauges.index)}
    elif not (served := gauges_of_points(points, pd.DataFrame(gauges).reset_index())):
        raise InputError(
            f"{file.name} has {len(points)} locations, and no gauge is known to lie within "
            f"{WEATHER_REACH_KM} km of one. Give the sites."
        )
    return pd.concat(
        weather[weather["site"] == point].assign(site=site)
        for point, sites in served.items()
        for site in sites
    )
