"""The hourly layout of the Norfolk studies: a row for each segment and hour."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from floodxai.io.tables import Column, read_table, unique_rows
from floodxai.io.timestamps import Timestamps
from floodxai.roads.events import Event
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.time import HOUR, Clock

_COLUMNS = {
    "FID_": Column("text"),
    "DateTime": Column("time"),
    **{n: Column("number") for n in ("RH", "HR_2", "HR_72", "TD_HR", "ELV", "DTW", "TWI")},
    "w_depth": Column("number", required=False),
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


def read_hours(path: Path, clock: Clock) -> pd.DataFrame:
    hours = read_table(path, _COLUMNS)
    hours = pd.DataFrame(hours[[name for name in _COLUMNS if name in hours]])
    keys = [name for name in ("event", "FID_", "DateTime") if name in hours]
    hours = unique_rows(hours, keys, path.name)
    hours["DateTime"] = clock.place(Timestamps.of(hours["DateTime"]), path.name, is_log=False)
    for name in ("RH", "HR_2", "HR_72"):
        hours[name] = hours[name].where(hours[name] > -1e-6).clip(lower=0)
    return hours.dropna(subset="DateTime")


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
    *,
    rain_mm: float,
    tide_m: float,
    tide_offset_m: float,
    depth_m: float,
    high_tide_m: float,
) -> pd.DataFrame:
    """A row for each segment and event. ``rain_mm``, ``tide_m`` and ``depth_m`` are unit sizes."""
    parts = []
    for done, file in enumerate(files):
        hours = read_hours(file, clock)
        hours[["RH", "HR_2", "HR_72"]] *= rain_mm
        hours["TD_HR"] = (hours["TD_HR"] * tide_m + tide_offset_m).round(6)
        if "w_depth" in hours:
            hours["w_depth"] *= depth_m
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
