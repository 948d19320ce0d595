"""Reads rain and its gauges: a gauge column, a column for each gauge, or a file for each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timezone, tzinfo

import numpy as np
import pandas as pd
import shapely

from floodxai.io.cells import Cells, name_key
from floodxai.io.points import as_points
from floodxai.io.tables import Column, read_table, unique_rows
from floodxai.io.units import Conversion, find_conversion, split_header
from floodxai.io.vectors import clean_geometry
from floodxai.roads.inputs import columns
from floodxai.roads.segments import local_plane
from floodxai.roads.weather import MAX_HOURLY_MM, Gauge, Rain, inverse_distance_weights
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.series.logs import Log, column_of_stations, read_log, remarks
from floodxai.series.rain_logs import SAYS_RUNNING, Totals, step_amounts, tips_by_step
from floodxai.series.readings import SITE_NAMES
from floodxai.series.stated_units import stated_unit
from floodxai.series.time import DAY, HOUR, Clock, Stamp, is_midnight, periods, usual_step

_ONE_SERIES = ""
_USUAL_NAMES = ("rain", "rainfall", "precipitation", "precip", "prcp")
_RAIN = re.compile(
    r"rain(?:fall)?|precip\w*|prcp|showers|\b(?:qpf|ppt|pcp|apcp|tp|rr|pluie|lluvia|regen|neerslag"
    r"|niederschlag)\b"
)
_NO_RAIN = re.compile(
    r"snow|temp|wind|humid|press|level|tide|stage|flow|discharge|batt|volt|duration|drain|terrain"
    r"|evap|soil|cover|^(?:record|index|no|id)$|(?<!\d )\b(?:hours|days)\b"
)
_TIPS = re.compile(r"\b(?:tips?|counts?|pulses?|events?)\b")
_RATE = re.compile(r"rate\b|intens")
_PERIOD = re.compile(r"(?<![\d.])(\d+) ?(min|h|hr|hour|d|day)(?:ute)?s?\b")
FARTHEST_GAUGE_KM = 100
_ID_NAMES = ("gauge", "gauge_id", *SITE_NAMES, "location_id", "code")


@dataclass(frozen=True)
class RainFormat:
    """What the user has said about the rain files."""

    unit: str | None = None
    zone: tzinfo | None = None
    column: str | None = None
    stamp: Stamp = "end"
    totals: Totals = "auto"
    tip_mm: float | None = None


@dataclass(frozen=True)
class _Column:
    """A column of rain in the file's unit. A log of times alone has no header."""

    header: str
    values: pd.Series
    to_mm: Conversion


def read_rain(
    files: Sequence[Input],
    clock: Clock,
    form: RainFormat,
    weights: pd.DataFrame | None = None,
    scale: float = 1.0,
) -> Rain:
    """Without ``weights`` from ``read_gauges``, the files hold one series for all segments."""
    ids = [] if weights is None else list(weights.columns)
    expected = [*_USUAL_NAMES, *_ID_NAMES, *filter(None, [form.column])]
    parts: dict[str, list[pd.DataFrame]] = {}
    for file in files:
        log = read_log(file, expected=expected)
        for gauge, column, times in _series_in(log, clock, ids, form):
            parts.setdefault(gauge, []).append(_readings(log, column, times, form))
    readings = {
        gauge: columns.unique_readings(
            frames, "mm", f"the rain of gauge {gauge}" if gauge else "the rain"
        )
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


def _series_in(
    log: Log, clock: Clock, ids: Sequence[str], form: RainFormat
) -> Iterator[tuple[str, _Column, pd.Series]]:
    """Each series of a file: its gauge, its column, and the times of its rows."""
    cells = log.cells
    id_header = cells.find(_ID_NAMES) or column_of_stations(cells)
    owners = cells.text(id_header) if id_header else None
    times = log.times(clock, assumed=form.zone, groups=owners, zone_option="rain_time_zone")
    if owners is None and (wide := _gauge_headers(log, ids)):
        yield from ((gauge, _column(cells, [h], form), times) for gauge, h in wide.items())
        return
    column = _column(cells, _rain_headers(log, id_header, form.column), form)
    if owners is None:
        yield _gauge_in_name(cells.name, ids), column, times
        return
    spelled = {name_key(gauge): gauge for gauge in ids}
    for name, own_times in times.groupby(owners[times.index], dropna=False):
        if ids and name_key(name) not in spelled:
            raise InputError(
                f"Gauge {name} of {cells.name} is not in the gauge table, which has "
                f"{', '.join(ids[:6])}."
            )
        yield spelled.get(name_key(name), str(name)), column, own_times


def _gauge_in_name(file_name: str, ids: Sequence[str]) -> str:
    named = [gauge for gauge in ids if len(ids) == 1 or columns.whole_word(gauge, file_name)]
    if ids and len(named) != 1:
        raise InputError(
            f"{file_name} does not say which gauge it is from. Put one of the ids "
            f"({', '.join(ids[:6])}) in its name or in a gauge column, or give no gauge table."
        )
    return named[0] if ids else _ONE_SERIES


def _column(cells: Cells, headers: Sequence[str], form: RainFormat) -> _Column:
    """The sum of the columns, in the unit of the first."""
    if not headers:
        return _Column("", pd.Series(1.0, cells.frame.index), _tip_size(cells, form))
    header, *others = headers
    to_mm = _to_mm(cells, header, form)
    if any(_to_mm(cells, other, form) != to_mm for other in others):
        raise InputError(f"{' and '.join(headers)} of {cells.name} must be in the same unit.")
    parts = [columns.rain_amounts(cells, h) for h in headers]
    return _Column(header, pd.concat(parts, axis=1).sum(axis=1, skipna=False), to_mm)


def _to_mm(cells: Cells, header: str, form: RainFormat) -> Conversion:
    if _counts_tips(cells, header) and (form.tip_mm or not form.unit):
        return _tip_size(cells, form)
    if form.tip_mm and not stated_unit(cells, header, "mm", stepped=True):
        return _tip_size(cells, form)
    return columns.conversion_of(cells, header, "mm", form.unit, "rain_unit", stepped=True)


def _tip_size(cells: Cells, form: RainFormat) -> Conversion:
    if form.tip_mm is None:
        raise InputError(
            f"{cells.name} has no depth of rain. If it logs the tips of a bucket, set "
            f"rain_per_tip. {cells.listing()}"
        )
    return Conversion(form.tip_mm)


def _readings(log: Log, column: _Column, times: pd.Series, form: RainFormat) -> pd.DataFrame:
    """One gauge's ``mm`` in each ``step`` that ends at ``time``."""
    source = log.cells.name
    rows = pd.DataFrame({"time": times, "value": column.values[times.index]})
    rows = rows.sort_values("time", kind="stable")
    negative = rows["value"] < -1e-6
    feedback.drop(f"readings of {source}", negative.sum(), "negative")
    rows["value"] = rows["value"].mask(negative).clip(lower=0)
    is_dated = is_midnight(log.stamps.local[rows.index].to_numpy()).all()
    even = _from_totals_or_tips(rows.dropna(), column, form, source)
    rows = rows if even is None else even
    if (step := usual_step(rows["time"])) is None:
        raise InputError(f"The rain of {source} has only one time, so its time step is unknown.")
    if even is None:
        _check_header_fits_step(log.cells, column, step, form)
    _check_step(step, source)
    stated: Stamp = "start" if log.marks_start else form.stamp
    stamp: Stamp = "start" if is_dated else stated if even is None else "end"
    ends, lengths = periods(rows["time"], stamp)
    amounts = column.to_mm.apply(rows["value"], lengths)
    impossible = amounts > MAX_HOURLY_MM * np.maximum(lengths / HOUR, 1) ** 0.5
    feedback.drop(f"readings of {source}", impossible.sum(), "impossibly large")
    feedback.say(f"{source}: column {column.header or 'none'}, step {step / HOUR * 60:g} min.")
    return pd.DataFrame({"time": ends, "step": lengths, "mm": amounts.mask(impossible)})


def _from_totals_or_tips(
    rows: pd.DataFrame, column: _Column, form: RainFormat, source: str
) -> pd.DataFrame | None:
    """The rain of even steps, or None if the readings are that already."""
    where = f"The rain of {source}"
    if column.to_mm.step_power and form.totals == "running":
        raise InputError(f"{where} is a rate, so it cannot be a running total.")
    if column.to_mm.step_power or len(rows) < 2:
        return None
    # On a clock without summer time, the days are nearly the local ones and no hour repeats.
    steady = timezone(rows["time"].iloc[0].utcoffset())
    times = rows["time"].dt.tz_convert(steady).dt.tz_localize(None).to_numpy()
    values = rows["value"].to_numpy()
    if not column.header:
        steps = tips_by_step(times, values, where)
    elif found := step_amounts(
        times,
        values,
        header=column.header,
        where=where,
        to_mm=column.to_mm.factor,
        totals=form.totals,
        option="rain_totals",
    ):
        steps = found
    else:
        return None
    ends = pd.DatetimeIndex(steps[0]).tz_localize(steady).tz_convert(rows["time"].dt.tz)
    even = pd.DataFrame({"time": ends, "value": steps[1]})
    return even.groupby("time", as_index=False).sum(min_count=1)


def _check_header_fits_step(
    cells: Cells, column: _Column, step: pd.Timedelta, form: RainFormat
) -> None:
    """Refuse amounts whose header says that they are not the rain of one step."""
    if column.to_mm.step_power or form.totals == "step":
        return
    where, minutes = cells.where(column.header), step / HOUR * 60
    if _says_rate(column.header) and step != HOUR:
        raise InputError(
            f"{where} is called a rate, but its unit has no time. Put one such as mm/h in its "
            f"header or in rain_unit, or set rain_totals to step if it is the rain of {minutes:g} "
            "minutes."
        )
    period = _stated_period(column.header)
    if period and not 0.9 < period / step < 1.1:
        raise InputError(
            f"{where} sums up {period / HOUR * 60:g} minutes, but has a row every {minutes:g}. "
            "Give the rain of each step; if that is what it holds, set rain_totals to step."
        )


def _check_step(step: pd.Timedelta, source: str) -> None:
    if step > 1.2 * DAY:
        raise InputError(
            f"The rain of {source} comes every {step / DAY:g} days. Give it for each day at least."
        )
    if step > HOUR:
        feedback.warn(
            f"The rain of {source} comes every {step / HOUR:g} hours and was spread evenly over "
            "them, which understates the hourly peak and so the flooding."
        )


def _rain_headers(log: Log, id_header: str | None, chosen: str | None) -> list[str]:
    """The column of the rain, or those that add up to it. Empty for a log of times alone."""
    cells = log.cells
    if chosen:
        header = cells.named(chosen, "mm", stepped=True)
        if re.search(r"%|probab|chance|\b(prob|pop|flag)\b", columns.words(header)):
            raise InputError(f"{cells.where(header)} is a probability or a flag, and not rain.")
        return [header]
    if set(cells.headers) <= {*log.time_headers, id_header}:
        return []
    numeric = columns.reading_headers(cells, besides=[*log.time_headers, id_header])
    numeric = [header for header in numeric if not _NO_RAIN.search(columns.words(header))]
    named = [header for header in numeric if _RAIN.search(columns.words(header))]
    by_name = {_name(header): header for header in named}
    # Open-Meteo's rain leaves out showers, which bring the heaviest hours.
    if "rain" in by_name and "showers" in by_name:
        return [by_name["rain"], by_name["showers"]]
    if "precipitation" in by_name and "utcoffsetseconds" in remarks(cells):
        return [by_name["precipitation"]]
    named = [header for header in named if _name(header) != "showers"]
    best = min(map(_indirectness, named), default=0)
    candidates = [header for header in named if _indirectness(header) == best]
    candidates = candidates or [header for header in numeric if header not in by_name.values()]
    if len(candidates) > 1 and named:
        candidates = _without_repeats(cells, candidates)
    return [columns.only_header(log, candidates, "rain", "rain_column")]


def _name(header: str) -> str:
    return name_key(split_header(header, "mm", True).name)


def _indirectness(header: str) -> int:
    """The rain of each step is better than a running total, and that than a sampled rate."""
    if _RATE.search(columns.words(header)):
        return 3
    if SAYS_RUNNING.search(header):
        return 2
    return int(_name(header).removeprefix("total") not in _USUAL_NAMES)


def _without_repeats(cells: Cells, headers: list[str]) -> list[str]:
    """One of several columns will do if they hold the same rain, or differ only by snow."""
    liquid = [header for header in headers if _name(header).removeprefix("total") == "rain"]
    if len(liquid) == 1 and any("snow" in header.lower() for header in cells.headers):
        return liquid
    stated = [cells.stated_unit(header, "mm", stepped=True) or "mm" for header in headers]
    to_mm = [find_conversion(unit, "mm") for unit in stated]
    if not all(to_mm) or any(map(_indirectness, headers)):
        return headers
    in_mm = [
        size.apply(columns.rain_amounts(cells, h))
        for h, size in zip(headers, to_mm, strict=True)
        if size
    ]
    # Half of a hundredth of an inch is lost to rounding.
    if all(np.allclose(in_mm[0], other, rtol=0, atol=0.13, equal_nan=True) for other in in_mm):
        return [headers[stated.index("mm") if "mm" in stated else 0]]
    return headers


def _gauge_headers(log: Log, ids: Sequence[str]) -> dict[str, str]:
    """The column of each gauge, in a table with one for each: ``G1``, ``G1 (in)``, ``rain_G1``."""
    headers = [header for header in log.cells.headers if header not in log.time_headers]
    found = {}
    for gauge in ids:
        key = name_key(gauge)
        own = [header for header in headers if name_key(header) == key]
        own = own or [h for h in headers if name_key(re.split(r"[(\[]", h)[0]) == key]
        own = own or [h for h in headers if key in (_name(h), _without_rain_words(h))]
        if len(own) > 1:
            raise InputError(f"{log.cells.name} has both {own[0]} and {own[1]}. Keep one.")
        if own:
            found[gauge] = own[0]
    return found


def _without_rain_words(header: str) -> str:
    return name_key(_RAIN.sub("", columns.words(split_header(header, "mm", True).name)))


def _counts_tips(cells: Cells, header: str) -> bool:
    is_count = _TIPS.search(columns.words(header))
    stated = stated_unit(cells, header, "mm", stepped=True)
    return bool(is_count) and not find_conversion(stated or "", "mm", stepped=True)


def _says_rate(header: str) -> bool:
    return bool(_RATE.search(columns.words(header)))


def _stated_period(header: str) -> pd.Timedelta | None:
    """The time that each value sums up, from a header such as ``rain_24h``."""
    name = columns.words(header)
    if found := _PERIOD.search(name):
        return pd.Timedelta(int(found[1]), {"m": "min", "h": "h", "d": "D"}[found[2][0]])
    return HOUR if re.search(r"hourly|(last|past) hour", name) else None


def read_gauges(path: Input, column: str | None, segments: pd.DataFrame) -> pd.DataFrame:
    ids = Column("text", column, required=False, aliases=(*_ID_NAMES, "id", "name"))
    table = read_table(path, {"gauge": ids})
    if "gauge" not in table:
        has = ", ".join(table.columns)
        raise InputError(f"Name the id column of {path.name} in gauge_column. It has: {has}.")
    return gauge_weights(unique_rows(table, ["gauge"], path.name), "gauge", segments, path.name)


def gauge_weights(
    table: pd.DataFrame, id_column: str, segments: pd.DataFrame, source: str
) -> pd.DataFrame:
    """The inverse-distance weight of each gauge (a column) at each segment (a row)."""
    plane = local_plane(segments, "Interpolating between gauges")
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
