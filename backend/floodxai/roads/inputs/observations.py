"""Reads what was seen on the roads: logs of depths, their sensors, and flood reports.

NaN is unknown, and no report is not proof of a dry road.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import shapely

from floodxai.io.cells import Cells
from floodxai.io.points import as_points
from floodxai.io.tables import open_table, read_columns, unique_rows
from floodxai.io.vectors import clean_geometry
from floodxai.roads.inputs import columns
from floodxai.roads.inputs.columns import DEEPEST_M
from floodxai.roads.inputs.events import Labels, check_depths
from floodxai.roads.segments import local_plane
from floodxai.roads.weather import Event
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.series.logs import TIME_NAMES, Log, as_log, read_log, typed_time
from floodxai.series.time import DAY, HOUR, Clock, is_midnight

Unlisted = Literal["auto", "dry", "unknown"]

_SENSOR_NAMES = ("sensor", "sensor_id", "deployment_id")
_SEGMENT_NAMES = ("segment", "segment_id", "FID_")
_DEPTH_NAMES = ("depth", "w_depth", "water_depth")
# A log of whole floods times each by its peak, or else by its start.
_FLOOD_TIME_NAMES = ("peak", "peak_time", "start", "start_time", "flood_start_time")
_SERVICE_NAMES = {
    "installed": ("installed", "date_installed", "deployed", "start"),
    "removed": ("removed", "date_removed", "retired", "end"),
}
# A log with no reading below this lists only floods.
_DRY_M = 0.01
# Long before the first report or after the last, nobody was collecting them.
_COLLECTING_MARGIN = 90 * DAY


@dataclass(frozen=True)
class DepthLog:
    """Measured depths, and where and when their absence means a dry road.

    Attributes:
        readings: ``segment``, ``depth``, and ``time`` or ``event``.
        service: By segment, when it was ``installed`` and ``removed``, in local days; NaT is open.
            None if whatever the log leaves out is unknown.
        has_hours: Whether the readings are timed more finely than by their day.
    """

    source: str
    readings: pd.DataFrame
    service: pd.DataFrame | None
    has_hours: bool

    def watches(self, segments: pd.Series) -> np.ndarray:
        in_service = [] if self.service is None else self.service.index
        return (segments.isin(self.readings["segment"]) | segments.isin(in_service)).to_numpy()

    def by_event(self, events: Sequence[Event], segments: pd.Series) -> Labels:
        """Each segment's greatest depth in the events that the log covers."""
        readings, is_timed = self.readings, "time" in self.readings
        if is_timed:
            during = {event: readings[event.holds(readings["time"])] for event in events}
        else:
            named = dict(iter(readings.groupby("event")))
            during = {event: named.get(event.name, readings[:0]) for event in events}
        starts = [event.start for event, own in during.items() if len(own)]
        if not starts:
            raise InputError(
                f"No row of {self.source} falls in an event. Check its times and time zone."
            )
        first, last = pd.Series(readings["time"] if is_timed else starts).agg(["min", "max"])
        depths = {}
        for event, own in during.items():
            deepest = own.groupby("segment")["depth"].max()
            if self.service is not None and event.end > first and event.start <= last:
                day = event.start.tz_localize(None)
                is_out = (self.service["installed"] > day) | (self.service["removed"] <= day)
                unlisted = self.service.index[~is_out].difference(deepest.index)
                deepest = pd.concat([deepest, pd.Series(0.0, unlisted)])
            if len(deepest):
                depths[event.name] = deepest.reindex(segments).to_numpy()
        return depths


def read_depth_log(
    path: Input,
    segments: pd.DataFrame,
    clock: Clock,
    *,
    unit: str | None = None,
    sensors: pd.DataFrame | None = None,
    unlisted: Unlisted = "auto",
) -> DepthLog:
    """Rows of a segment or one of ``read_sensors``' sensors, a time or an event, and a depth."""
    id_names = _SEGMENT_NAMES + _SENSOR_NAMES if sensors is None else _SENSOR_NAMES + _SEGMENT_NAMES
    cells = open_table(path, [*id_names, "event", "depth", *TIME_NAMES])
    if (id_header := _first(cells, id_names)) is None:
        raise InputError(f"{cells.name} has no column called segment or sensor. {cells.listing()}")
    ids, log = cells.text(id_header), _timed(cells)
    header = _depth_header(cells, besides=[id_header, *(log.time_headers if log else [])])
    metres = columns.metres(cells, header, unit, "depth_unit", plausible_m=DEEPEST_M).clip(lower=0)
    check_depths(metres.to_numpy(), cells.name)

    places = segments[["segment"]].set_axis(segments["segment"]) if sensors is None else sensors
    what = "segments" if sensors is None else "sensors on a segment"
    readings = pd.DataFrame({"segment": ids.map(places["segment"]), "depth": metres})
    if (strays := readings["segment"].isna()).all():
        raise InputError(
            f"No id of {cells.name} ({ids.iloc[0]}) is among the {what} ({places.index[0]}). "
            "Ids of sensors need a table of the sensors' positions."
        )
    feedback.drop(f"rows of {cells.name}", strays.sum(), f"not one of the {what}")
    if log:
        readings["time"] = log.times(clock, groups=ids, is_log=False)
    else:
        readings["event"] = cells.text(cells.named("event"))

    service = None
    if unlisted == "dry" or (unlisted == "auto" and metres.min() >= _DRY_M):
        service = _service(places)
        _say_what_is_dry(cells.name, has_sensors=sensors is not None)
    has_hours = bool(log and not is_midnight(log.stamps.local.to_numpy()).all())
    return DepthLog(cells.name, readings[~strays], service, has_hours)


def _first(cells: Cells, names: Sequence[str]) -> str | None:
    return next(filter(None, (cells.find([name]) for name in names)), None)


def _timed(cells: Cells) -> Log | None:
    if (log := as_log(cells)) or cells.find(["event"]):
        return log
    return as_log(cells, _first(cells, _FLOOD_TIME_NAMES) or typed_time(cells))


def _depth_header(cells: Cells, besides: Sequence[str]) -> str:
    """The column with a usual name, or else the only one that says depth or holds numbers."""
    if usual := cells.find(_DEPTH_NAMES, "m"):
        return usual
    numeric = columns.reading_headers(cells, besides=[*besides, cells.find(["event"])])
    found = [header for header in numeric if "depth" in header.lower()] or numeric
    if len(found) != 1:
        raise InputError(f"{cells.name} needs one column called depth. {cells.listing()}")
    return found[0]


def _service(places: pd.DataFrame) -> pd.DataFrame:
    """A segment with several sensors is watched from the first one's start to the last's end."""
    days = places.reindex(columns=list(_SERVICE_NAMES)).astype("datetime64[us]")
    by_segment = days.groupby(places["segment"].to_numpy())
    first, last = by_segment["installed"].min(skipna=False), by_segment["removed"].max(skipna=False)
    return pd.DataFrame({"installed": first, "removed": last})


def _say_what_is_dry(source: str, has_sensors: bool) -> None:
    if has_sensors:
        feedback.say(f"{source} lists only floods, so a sensor in service was dry on other days.")
    else:
        feedback.warn(
            f"{source} lists only floods, so every segment was taken as dry wherever it has no "
            "row. If only some were watched, give the sensors, with the dates of their service."
        )


def read_sensors(path: Input, segments: pd.DataFrame, reach_m: float) -> pd.DataFrame:
    """By the sensor's id: its ``segment``, and any dates when ``installed`` and ``removed``."""
    cells = open_table(path, _SENSOR_NAMES)
    if (id_header := _first(cells, [*_SENSOR_NAMES, "id", "name"])) is None:
        raise InputError(f"{cells.name} has no column called sensor. {cells.listing()}")
    listed = pd.DataFrame({"sensor": cells.text(id_header)})
    for name, headers in _SERVICE_NAMES.items():
        if header := _first(cells, headers):
            listed[name] = cells.timestamps(header).local
    closest = _closest_segments(cells, segments, reach_m, "sensors")
    by_position = closest.map(segments["segment"].reset_index(drop=True))
    # Where the segments are the sensors themselves, two at one corner must not be mixed up.
    is_segment = listed["sensor"].isin(segments["segment"])
    listed["segment"] = listed["sensor"].where(is_segment, by_position)
    if listed["segment"].isna().all():
        raise InputError(f"No sensor of {cells.name} lies within {reach_m:g} m of a segment.")
    placed = listed.dropna(subset=["sensor", "segment"])
    return unique_rows(placed, ["sensor"], cells.name).set_index("sensor")


def _closest_segments(cells: Cells, segments: pd.DataFrame, reach_m: float, what: str) -> pd.Series:
    """The position of one segment for each row within reach, so none counts twice at a crossing."""
    plane = local_plane(segments, f"Placing {what}")
    rows = read_columns(cells, {})
    points = as_points(rows.assign(_row=rows.index), cells.name)
    points = clean_geometry(points, f"layer of {what} ({cells.name})", ["point"], plane)
    tree = shapely.STRtree(segments.geometry.to_crs(plane).to_numpy())
    near, segment = tree.query_nearest(points.geometry.to_numpy(), reach_m, all_matches=False)
    feedback.drop(what, len(points) - len(near), f"over {reach_m:g} m from any segment")
    return pd.Series(segment, points["_row"].to_numpy()[near])


def reported_segments(
    path: Input,
    segments: pd.DataFrame,
    events: Sequence[Event],
    clock: Clock,
    *,
    time_column: str | None,
    reach_m: float,
    delay_h: float,
    calm: Collection[str] = (),
) -> Labels:
    """For each event, 1 where a segment was reported and 0 where it was not.

    A late report goes to the last event before it, unless it falls within another. An event named
    in ``calm`` keeps only the reports that no other can claim.
    """
    log = read_log(path, time_column)
    every_time = log.times(clock, is_log=False)
    closest = _closest_segments(log.cells, segments, reach_m, "reports")
    times, segment = every_time.align(closest, join="inner")
    in_order = sorted(events, key=lambda event: event.start)
    stormy = [event for event in in_order if event.name not in calm]
    owner = np.full(len(times), None)
    for claimants in (in_order, stormy):
        for delay in (delay_h * HOUR, 0 * HOUR):
            for event in claimants:
                owner[times.between(event.start, event.end + delay, "left")] = event.name
    unowned = pd.isna(owner)
    feedback.drop("reports", unowned.sum(), f"not in an event or {delay_h:g} h after")
    if unowned.all():
        raise InputError(
            f"No report of {log.cells.name} lies within {reach_m:g} m of a segment and falls in "
            "an event. Check its positions and times."
        )
    first, last = every_time.min() - _COLLECTING_MARGIN, every_time.max() + _COLLECTING_MARGIN
    return {
        event.name: np.isin(np.arange(len(segments)), segment[owner == event.name]) * 1.0
        for event in events
        if first <= event.start <= last
    }
