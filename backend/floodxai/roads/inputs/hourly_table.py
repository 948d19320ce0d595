"""The hourly layout of the Norfolk studies: a row for each segment and hour."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from floodxai.io.cells import Cells
from floodxai.io.missing import FILL_VALUES
from floodxai.io.tables import Column, read_columns, unique_rows
from floodxai.roads.events import Event
from floodxai.roads.inputs import columns, datums
from floodxai.roads.inputs.depths import DEEPEST_M
from floodxai.roads.inputs.tide import HIGHEST_M
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.logs import read_log
from floodxai.series.time import HOUR, Clock

_RAIN_NAMES = ["RH", "HR_2", "HR_72"]
_COLUMNS = {
    "FID_": Column("text"),
    "ELV": Column("number", unit="m", fill_values=FILL_VALUES),
    "DTW": Column("number", unit="cm", fill_values=FILL_VALUES),
    "TWI": Column("number", fill_values=FILL_VALUES),
    "event": Column("text", required=False),
}
_AT_THE_PEAK = {
    "FID_": "segment",
    "RH": "Max_1HR",
    "HR_2": "Max_1HR_2",
    "HR_72": "Max_1HR_72",
    "ELV": "EV",
    "DTW": "DTW",
    "TWI": "TWI",
}
# Hours further apart than this belong to different events.
_EVENT_BREAK = 3 * HOUR


@dataclass(frozen=True)
class HourlyFormat:
    """What the user has said about the tables' units and datum."""

    rain_unit: str | None = None
    tide_unit: str | None = None
    depth_unit: str | None = None
    tide_offset_m: float | None = None


def read_hours(path: Path, clock: Clock, form: HourlyFormat) -> pd.DataFrame:
    """The table in millimetres and metres, with its tide in the datum of the ground."""
    log = read_log(path, expected=[*_COLUMNS, *_RAIN_NAMES])
    cells = log.cells
    table = read_columns(cells, _COLUMNS)
    hours = pd.DataFrame(table[[name for name in _COLUMNS if name in table]])
    hours["DateTime"] = log.times(clock, groups=hours["FID_"], is_log=False)
    hours[_RAIN_NAMES] = _rain_mm(cells, form.rain_unit)
    tide = cells.named("TD_HR", "m")
    if form.tide_offset_m is None:
        ground = datums.datum_of_column(cells, cells.named("ELV", "m"))
        datums.require_offset(cells.where(tide), datums.datum_of_column(cells, tide), ground)
    hours["TD_HR"] = columns.metres(cells, tide, form.tide_unit, "tide_unit", plausible_m=HIGHEST_M)
    hours["TD_HR"] += form.tide_offset_m or 0.0
    if depth := cells.find(["w_depth"], "m"):
        unit = form.depth_unit
        hours["w_depth"] = columns.metres(cells, depth, unit, "depth_unit", plausible_m=DEEPEST_M)
    keys = [name for name in ("event", "FID_", "DateTime") if name in hours]
    return unique_rows(hours.dropna(subset="DateTime"), keys, cells.name)


def _rain_mm(cells: Cells, given: str | None) -> pd.DataFrame:
    """The hour's rain and its two totals. A rate per hour is the amount of that hour."""
    rain, sizes, unstated = {}, set(), []
    for name in _RAIN_NAMES:
        header = cells.named(name, "mm", stepped=True)
        to_mm = columns.conversion_of(cells, header, "mm", given, "rain_unit", stepped=True)
        stated = columns.stated_unit(cells, header, "mm", stepped=True)
        if stated and to_mm.step_power and name != "RH":
            raise InputError(f"{cells.where(header)} must be a total, and not a rate.")
        sizes.add(round(float(to_mm.apply(1, HOUR)), 6))
        unstated += [] if stated else [header]
        values = columns.known_numbers(cells, header, -1e-6, np.inf)
        rain[name] = to_mm.apply(values.where(values > -1e-6).clip(lower=0), HOUR)
    if unstated and len(sizes) > 1:
        raise InputError(
            f"{cells.where(unstated[0])} states no unit, though other rain there does. Put it in "
            "the header, or set rain_unit."
        )
    return pd.DataFrame(rain)


def hours_by_event(hours: pd.DataFrame, events: Sequence[Event]) -> dict[str, pd.DataFrame]:
    """Split by the list of events, else by the event column, else wherever the hours break off."""
    times = hours["DateTime"]
    if events:
        parts = {event.name: hours[event.holds(times)] for event in events}
        return {name: part for name, part in parts.items() if len(part)}
    if "event" in hours:
        return dict(iter(hours.groupby("event")))
    distinct = times.drop_duplicates().sort_values()
    starts = pd.DatetimeIndex(distinct[~(distinct.diff() <= _EVENT_BREAK)])
    names = starts.strftime("%Y-%m-%d" if starts.normalize().is_unique else "%Y-%m-%d %H:%M")
    return {names[i]: part for i, part in hours.groupby(starts.searchsorted(times, "right") - 1)}


def event_rows(hours: pd.DataFrame, high_tide_m: float) -> pd.DataFrame:
    """The nine factors, and the depth if there is one, of each segment in one event."""
    hours = hours.assign(rainy=hours["RH"] > 0, high=hours["TD_HR"] > high_tide_m)
    gaps = hours[["RH", "TD_HR"]].isna().any(axis=1).groupby(hours["FID_"]).any()
    segments = hours.groupby("FID_")
    gaps |= segments.size() < hours["DateTime"].nunique()
    peaks = hours.loc[hours["RH"].fillna(0).groupby(hours["FID_"]).idxmax()]
    rows = peaks[list(_AT_THE_PEAK)].rename(columns=_AT_THE_PEAK).set_index("segment")
    rows = rows.assign(
        RH_Count=segments["rainy"].sum(),
        Max_1TD=segments["TD_HR"].max(),
        TD_Count=segments["high"].sum(),
    )
    if "w_depth" in hours:
        rows["depth"] = segments["w_depth"].max()
    rows.loc[gaps, ["Max_1HR", "Max_1TD"]] = np.nan
    return rows.reset_index()


def read_hourly_tables(
    files: Sequence[Path],
    clock: Clock,
    events: Sequence[Event],
    form: HourlyFormat,
    *,
    rain_scale: float,
    rise_m: float,
    high_tide_m: float,
) -> pd.DataFrame:
    """A row for each segment and event. ``rain_scale`` and ``rise_m`` make a what-if."""
    parts = []
    for done, file in enumerate(files):
        hours = read_hours(file, clock, form)
        hours[_RAIN_NAMES] *= rain_scale
        hours["TD_HR"] = (hours["TD_HR"] + rise_m).round(6)
        if hours["RH"].max() > 0 and (hours["HR_2"] >= hours["RH"] - 1e-6).all():
            feedback.warn(
                "HR_2 seems to include the hour's own rain. Events made from gauges leave it out, "
                "so use hourly tables both to train and to predict."
            )
        for name, part in hours_by_event(hours, events).items():
            parts.append(event_rows(part, high_tide_m).assign(event=name))
        feedback.advance(done / len(files))
    if not parts:
        raise InputError("No hour of the hourly tables falls in an event. Check the time zone.")
    rows = pd.concat(parts, ignore_index=True)
    if (twice := rows.duplicated(["segment", "event"])).any():
        segment, event = rows.loc[twice.idxmax(), ["segment", "event"]]
        raise InputError(f"Segment {segment} of event {event} is in two files. Join them into one.")
    if gaps := rows["Max_1HR"].isna().sum():
        feedback.warn(f"{gaps:,} segments miss hours of an event, and will not be assessed in it.")
    return rows
