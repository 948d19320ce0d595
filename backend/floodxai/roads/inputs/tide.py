"""Reads tides: gauge records, forecasts, and tables of high and low waters."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import tzinfo

import numpy as np
import pandas as pd

from floodxai.io.cells import Cells, name_key
from floodxai.io.units import find_conversion, split_header
from floodxai.roads.inputs import columns
from floodxai.roads.inputs.columns import HIGHEST_M
from floodxai.roads.weather import HIGH, LOW, Tide, with_low_waters
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.series.logs import Log, column_of_stations, read_log
from floodxai.series.stated_units import stated_unit
from floodxai.series.time import HOUR, Clock, spoken, usual_step

# High and low waters, the coarsest record that still shows the curve, are about 6.2 hours apart.
_LONGEST_STEP = 7.5 * HOUR
# High waters follow the moon, so readings exactly 12 hours apart are something else.
_HIGH_WATER_STEPS = (11.5 * HOUR, 13.5 * HOUR)
_USUAL_NAMES = ("tide", "water level", "verified", "predicted", "prediction", "pred", "height")
_LEVEL = re.compile(r"tide|level|height|stage|elev|\b(wl|twl|sl|hw|high water)\b")
_NO_LEVEL = re.compile(r"resid|surge|anomal|wave|swell|range|temp|wind|press|rain|precip|datum")
# From the best knowledge of the water to the worst. A plain level stands in the middle.
_VERIFIED, _PRELIMINARY, _OBSERVED, _PLAIN, _FORECAST, _PREDICTED = range(6)
_KINDS = {
    _PREDICTED: re.compile(r"\bpred|astro|harmonic"),
    _FORECAST: re.compile(r"forecast|guidance|\bfcst"),
    _PRELIMINARY: re.compile(r"prelim|provisional|unverified"),
    _VERIFIED: re.compile(r"(?<!for )verified"),
    _OBSERVED: re.compile(r"\bobs|measured|recorded"),
}
_TURN_HEADERS = ("high/low", "highlow", "hilo", "h/l", "type", "ty", "tide_type", "event", "tide")
_TURN = r"(?i)(h|l){1,2}w?|lo|hi|((higher|lower) )?(high|low)([ _]?(water|tide))?"


@dataclass(frozen=True)
class TideFormat:
    """What the user has said about the tide files.

    Attributes:
        offsets_m: Added to reach the DEM's datum: one for all files, or one for each.
        low_water_m: The level between high waters that come alone, in the DEM's datum.
        ground_datum: Looks up the datum of the roads, which is needed only now and then.
    """

    unit: str | None = None
    zone: tzinfo | None = None
    column: str | None = None
    offsets_m: Sequence[float] = ()
    low_water_m: float | None = None
    ground_datum: Callable[[], str | None] = lambda: None


def read_tide(files: Sequence[Input], clock: Clock, form: TideFormat, rise_m: float = 0.0) -> Tide:
    """The tide of all the files in the DEM's datum, raised by ``rise_m``."""
    if len(form.offsets_m) not in (0, 1, len(files)):
        raise InputError(
            f"There are {len(files)} tide files and {len(form.offsets_m)} offsets. Give one for "
            "all files, or one for each."
        )
    logs = [read_log(file, expected=_USUAL_NAMES) for file in files]
    headers = [_level_headers(log, form) for log in logs]
    _check_datums(logs, headers, form)
    offsets = np.broadcast_to(form.offsets_m or 0.0, len(files))
    parts = [
        _readings(log, own_headers, clock, form, offset)
        for log, own_headers, offset in zip(logs, headers, offsets, strict=True)
    ]
    readings = columns.unique_readings(parts, "level", "the tide")
    if form.low_water_m is not None:
        readings = with_low_waters(readings, form.low_water_m)
    levels = (readings["level"] + rise_m).round(6)
    return Tide(readings["time"], levels, readings["step"], readings["turn"])


def _kind(header: str) -> int:
    name = columns.words(header)
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(name)), _PLAIN)


def _level_headers(log: Log, form: TideFormat) -> list[str]:
    """The columns to take levels from, the best first. Predictions serve only if they are alone."""
    if form.column:
        return [log.cells.named(form.column, "m")]
    numeric = columns.reading_headers(log.cells, besides=log.time_headers)
    numeric = [h for h in numeric if not _NO_LEVEL.search(columns.words(h))]
    levels = [h for h in numeric if _kind(h) != _PLAIN or _LEVEL.search(columns.words(h))]
    # A column of 0 and 1 that is called verified is a flag.
    levels = [h for h in levels if not log.cells.text(h).isin(["0", "1"]).all()] or levels
    kinds = sorted({_kind(header) for header in levels})
    if not kinds:
        return [columns.only_header(log, numeric, "tide", "tide_column")]
    if kinds[0] < _PLAIN:
        kinds = [kind for kind in kinds if kind != _PLAIN]
    kinds = [kind for kind in kinds if kind != _PREDICTED] or kinds
    return [_one_of(log, [h for h in levels if _kind(h) == kind], form.unit) for kind in kinds]


def _one_of(log: Log, headers: list[str], given_unit: str | None) -> str:
    """Tide tables give the same level in feet and in centimetres."""
    headings = [split_header(header, "m") for header in headers]
    if len({name_key(heading.name) for heading in headings}) == 1:
        for unit in (given_unit, "m", "cm", "mm"):
            fitting = [
                header
                for header, heading in zip(headers, headings, strict=True)
                if unit and (same := find_conversion(heading.unit or "", "m"))
                if same == find_conversion(unit, "m")
            ]
            if len(fitting) == 1:
                return fitting[0]
    return columns.only_header(log, headers, "tide", "tide_column")


def _check_datums(logs: Sequence[Log], headers: Sequence[list[str]], form: TideFormat) -> None:
    stated: dict[str, str] = {}
    for log, own_headers in zip(logs, headers, strict=True):
        own = {d: h for h in own_headers if (d := columns.datum_of_column(log.cells, h))}
        if len(own) > 1:
            raise InputError(
                f"{log.cells.name} has levels on {' and '.join(own)}. Set tide_column."
            )
        stated |= {datum: log.cells.where(header) for datum, header in own.items()}
        is_from_noaa = _is_from_noaa_api(log.cells) or log.cells.find(["verified"], "m")
        if is_from_noaa and not own and not form.offsets_m:
            feedback.warn(
                f"{log.cells.name} does not state its datum, and was taken to be on the DEM's. "
                "NOAA's downloads are on MLLW unless another was chosen: if so, set tide_offset."
            )
    if len(stated) > 1 and len(form.offsets_m) == 1:
        raise InputError(
            f"The tide files are on {' and '.join(stated)}. Give tide_offset a value for each file."
        )
    if not form.offsets_m:
        for datum, where in stated.items():
            columns.require_offset(where, datum, form.ground_datum())


def _is_from_noaa_api(cells: Cells) -> bool:
    """Its CSV has the same header in feet as in metres."""
    return cells.headers[:2] == ["Date Time", "Prediction"] or (
        cells.headers[:2] == ["Date Time", "Water Level"] and bool(cells.find(["sigma", "ty"]))
    )


def _readings(
    log: Log, headers: list[str], clock: Clock, form: TideFormat, offset_m: float
) -> pd.DataFrame:
    cells = log.cells
    if stations := column_of_stations(cells):
        raise InputError(
            f"{cells.where(stations)} names several stations, and one tide serves all roads. "
            "Keep the rows of one."
        )
    if _is_from_noaa_api(cells) and not (form.unit or stated_unit(cells, headers[0], "m")):
        raise InputError(
            f"{cells.name} is from NOAA's API, which does not say whether it is in feet or metres. "
            "Set tide_unit."
        )
    times = log.times(clock, assumed=form.zone, zone_option="tide_time_zone")
    levels = _best_levels(cells, headers, times, form.unit) + offset_m
    readings = pd.DataFrame({"time": times, "level": levels.round(6)}).dropna()
    if (step := usual_step(readings["time"])) is None:
        raise InputError(f"The tide of {cells.name} has fewer than two readings.")
    if (sizes := readings["level"].abs()).max() > HIGHEST_M:
        raise InputError(
            f"The tide of {cells.name} reaches {readings['level'][sizes.idxmax()]:g} m in the "
            "DEM's datum. Check its unit and offset."
        )
    if not form.column:
        _warn_of_predictions(log, headers, times, readings["time"].max())
    feedback.say(f"{cells.name}: column {' and '.join(headers)}, {offset_m:+g} m added.")
    return readings.assign(step=step, turn=_turns(cells, readings["time"], step))


def _best_levels(cells: Cells, headers: list[str], times: pd.Series, unit: str | None) -> pd.Series:
    """Observations fill each other's gaps. A forecast only carries on where they end."""
    best = pd.Series(np.nan, times.index)
    for header in headers:
        levels = columns.metres(cells, header, unit, "tide_unit", plausible_m=HIGHEST_M)
        if _kind(header) == _FORECAST and best.notna().any():
            last_observed = times[best.notna()].max()
            levels = levels[times.index[times > last_observed]]
            if levels.notna().any():
                feedback.warn(f"After {spoken(last_observed)}, the tide is column {header}.")
        best = best.fillna(levels)
    return best


def _warn_of_predictions(log: Log, used: list[str], times: pd.Series, last: pd.Timestamp) -> None:
    cells = log.cells
    kinds = {_kind(header): header for header in cells.headers}
    if _kind(used[0]) == _PREDICTED and min(kinds) < _PLAIN:
        feedback.warn(
            f"{cells.name} has no observed level, so the tide is column {used[0]}, which leaves "
            "out any storm surge."
        )
    elif _kind(used[0]) != _PREDICTED and _PREDICTED in kinds and times.max() > last:
        feedback.warn(
            f"The levels of {cells.name} end at {spoken(last)}. Its predictions were not used, as "
            f"they leave out any storm surge; to use them, set tide_column to {kinds[_PREDICTED]}."
        )


def _turns(cells: Cells, times: pd.Series, step: pd.Timedelta) -> pd.Series:
    """``HIGH`` or ``LOW`` where a reading is known to be a turn of the tide, and else empty."""
    for header in filter(None, (cells.find([name]) for name in _TURN_HEADERS)):
        marks = cells.text(header)[times.index]
        if marks.str.fullmatch(_TURN).all():
            # NOAA writes HH for higher high water; LH is lower high water.
            is_high = marks.str.contains(r"(?i)hw?$|hi$|high(?!er)")
            if not is_high.any():
                raise InputError(f"{cells.name} has low waters only, which hide the tide's peaks.")
            return is_high.map({True: HIGH, False: LOW})
    if step <= _LONGEST_STEP:
        return pd.Series("", times.index)
    if _HIGH_WATER_STEPS[0] <= step <= _HIGH_WATER_STEPS[1] and step != 12 * HOUR:
        return pd.Series(HIGH, times.index)
    raise InputError(
        f"The tide of {cells.name} comes every {step / HOUR:g} hours, which hides its peaks. Give "
        "readings at least as often as high and low water, or mark high waters H in a column type."
    )
