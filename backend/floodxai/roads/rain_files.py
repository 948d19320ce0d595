"""Reads rain files: a gauge column, a column for each gauge, or a file for each gauge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import shapely

from floodxai.io.cells import name_key
from floodxai.io.points import as_points
from floodxai.io.tables import Column, read_table, unique_rows
from floodxai.io.vectors import clean_geometry
from floodxai.roads import places
from floodxai.roads.logs import Log, read_log, unique_readings, usual_step, whole_word
from floodxai.roads.rain import MAX_HOURLY_MM, Gauge, Rain, inverse_distance_weights
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.time import HOUR, Clock

RainUnit = Literal["auto", "mm", "inch", "mm/h", "inch/h"]
MILLIMETRES = {"mm": 1.0, "inch": 25.4, "mm/h": 1.0, "inch/h": 25.4}
FARTHEST_GAUGE_KM = 100
_ID_NAMES = ("gauge", "gaugeid", "site", "station", "code", "id", "name")
_RAIN_NAMES = ("rain", "rainfall", "precipitation", "precip", "prcp")
_ONE_SERIES = ""


@dataclass(frozen=True)
class RainFormat:
    unit: RainUnit = "auto"
    zone: tzinfo | None = None
    column: str | None = None
    stamp: Literal["end", "start"] = "end"


def read_gauges(path: Path, column: str | None, segments: pd.DataFrame) -> pd.DataFrame:
    names = {"gauge": Column("text", column)} if column else _id_columns(_ID_NAMES)
    table = read_table(path, names)
    if not (found := [name for name in names if name in table]):
        raise InputError(f"Name the id column of {path.name}. It has: {', '.join(table.columns)}.")
    return gauge_weights(unique_rows(table, found[:1], path.name), found[0], segments, path.name)


def gauge_weights(
    table: pd.DataFrame, id_column: str, segments: pd.DataFrame, source: str
) -> pd.DataFrame:
    """The inverse-distance weight of each gauge (a column) at each segment (a row)."""
    plane = places.local_plane(segments, "Interpolating between gauges")
    gauges = clean_geometry(as_points(table, source), f"gauge table ({source})", ["point"], plane)
    middles, sites = (
        shapely.get_coordinates(shapely.centroid(layer.geometry.to_crs(plane).to_numpy())).T
        for layer in (segments, gauges)
    )
    weights = inverse_distance_weights(middles, sites)
    if (nearest_km := weights.max() ** -0.5 / 1000) > FARTHEST_GAUGE_KM:
        raise InputError(
            f"The closest gauge of {source} is {nearest_km:,.0f} km from the roads. Check its "
            "CRS, and that longitude and latitude are not swapped."
        )
    return pd.DataFrame(weights, columns=gauges[id_column])


def read_rain(
    files: Sequence[Path],
    clock: Clock,
    form: RainFormat,
    weights: pd.DataFrame | None = None,
    scale: float = 1.0,
) -> Rain:
    """Without ``weights`` from ``read_gauges``, the files hold one series for all segments."""
    ids = [] if weights is None else list(weights.columns)
    parts: dict[str, list[pd.DataFrame]] = {}
    for file in files:
        log = read_log(file, clock, form.zone, columns=_id_columns(_ID_NAMES[:-2]))
        for gauge, column, rows in _series_in(log, ids, form.column):
            parts.setdefault(gauge, []).append(_readings(log, column, rows, form))
    readings = {
        gauge: unique_readings(frames, "mm", f"the rain of gauge {gauge}" if gauge else "the rain")
        for gauge, frames in parts.items()
    }
    readings = {gauge: rows for gauge, rows in readings.items() if len(rows)}
    if not readings:
        raise InputError("The rain files hold no readings.")
    if weights is None and len(readings) > 1:
        raise InputError(
            f"The rain is from {len(readings)} gauges ({', '.join(list(readings)[:4])}). Give a "
            "gauge table with their positions, or one series."
        )
    feedback.drop("gauges", len(set(ids) - set(readings)), "no rain series")
    known = pd.concat(readings.values())
    return Rain(
        {gauge: Gauge.of(r["time"], r["step"], r["mm"]) for gauge, r in readings.items()},
        np.ones((1, 1)) if weights is None else weights[list(readings)].to_numpy(),
        (known["time"] - known["step"]).min(),
        known["time"].max(),
        scale,
    )


def _id_columns(names: Sequence[str]) -> dict[str, Column]:
    return {name: Column("text", required=False) for name in names}


def _series_in(
    log: Log, ids: Sequence[str], chosen: str | None
) -> Iterator[tuple[str, str, pd.Index]]:
    """Each series of a file: its gauge, its column and its rows."""
    spelled = {name_key(gauge): gauge for gauge in ids}
    wide = {name: spelled.get(name_key(name.split("(")[0])) for name in log.rows}
    id_column = next((name for name in _ID_NAMES[:-2] if name in log.rows), None)
    if any(wide.values()) and not id_column:
        yield from ((gauge, name, log.rows.index) for name, gauge in wide.items() if gauge)
        return
    column = log.column(chosen, _RAIN_NAMES, "rain")
    if id_column:
        for name, rows in log.rows.groupby(id_column, dropna=False).groups.items():
            if ids and name_key(name) not in spelled:
                raise InputError(
                    f"Gauge {name} of {log.source} is not in the gauge table, which has "
                    f"{', '.join(ids[:6])}."
                )
            yield spelled.get(name_key(name), str(name)), column, rows
        return
    named = [gauge for gauge in ids if len(ids) == 1 or whole_word(gauge, log.source)]
    if ids and len(named) != 1:
        raise InputError(
            f"{log.source} does not say which gauge it is from. Put one of the ids "
            f"({', '.join(ids[:6])}) in its name or in a gauge column, or give no gauge table."
        )
    yield named[0] if ids else _ONE_SERIES, column, log.rows.index


def _readings(log: Log, column: str, rows: pd.Index, form: RainFormat) -> pd.DataFrame:
    times, unit = log.times[rows], log.unit(column, form.unit, MILLIMETRES)
    step = usual_step(times, f"The rain of {log.source}")
    spans = _spans(times, step, form.stamp)
    amounts = log.numbers(column)[rows] * MILLIMETRES[unit] * (spans / HOUR if "/" in unit else 1)
    feedback.say(f"{log.source}: column {column}, unit {unit}, step {step / HOUR * 60:g} min.")
    if step > HOUR:
        feedback.warn(
            f"The rain of {log.source} comes every {step / HOUR:g} hours and was spread evenly "
            "over them, which understates the hourly peak and so the flooding."
        )
    impossible = (amounts < -1e-6) | (amounts > MAX_HOURLY_MM * max(1, step / HOUR) ** 0.5)
    feedback.drop(f"readings of {log.source}", impossible.sum(), "negative or impossibly large")
    amounts = amounts.mask(impossible).clip(lower=0)
    _refuse_running_total(amounts[times.sort_values().index].dropna(), log.source)
    ends = times + spans if form.stamp == "start" else times
    return pd.DataFrame({"time": ends, "step": spans, "mm": amounts})


def _spans(times: pd.Series, step: pd.Timedelta, stamp: str) -> pd.Series:
    """How long each reading lasts: a step, or less where readings come closer together."""
    distinct = times.drop_duplicates().sort_values()
    apart = distinct.diff(1 if stamp == "end" else -1).abs()
    spans = apart.bfill().ffill().clip(upper=step).set_axis(distinct)
    return spans.reindex(times).set_axis(times.index)


def _refuse_running_total(amounts: pd.Series, source: str) -> None:
    rises = amounts.diff().iloc[1:]
    if len(rises) > 6 and rises.min() == 0 and (rises > 0).sum() > 2 and rises.iloc[-1] == 0:
        raise InputError(
            f"The rain of {source} rises to {amounts.iloc[-1]:g} mm and never falls, like a "
            "running total. Give the rain of each time step."
        )
