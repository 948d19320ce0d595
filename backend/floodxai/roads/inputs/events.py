"""Reads lists of events."""

from collections.abc import Sequence
from datetime import tzinfo
from pathlib import Path

import pandas as pd

from floodxai.io.cells import Cells
from floodxai.io.tables import open_table, unique_rows
from floodxai.io.timestamps import Timestamps
from floodxai.roads.events import LONGEST_EVENT, Event
from floodxai.runtime.errors import InputError
from floodxai.series.logs import stated_zone, time_key
from floodxai.series.time import DAY, Clock, StatedZone, spoken, standard_time

_ENDINGS = ("", "datetime", "date", "time")
_START_NAMES = [word + ending for word in ("start", "begin") for ending in _ENDINGS]
_END_NAMES = [word + ending for word in ("end", "stop") for ending in _ENDINGS]


def read_events(path: Path, clock: Clock) -> list[Event]:
    """A row has a ``date``, or a ``start`` and an ``end``. An end without a time is a whole day."""
    cells = open_table(path, ["event", "date", *_START_NAMES, *_END_NAMES])
    start_header = _header(cells, _START_NAMES) or _header(cells, ["date"])
    if start_header is None:
        raise InputError(f"{cells.name} needs a date column, or start and end columns.")
    starts = cells.timestamps(start_header)
    if starts.local.hasnans:
        raise InputError(f"Row {starts.local.isna().idxmax()} of {cells.name} has no date.")
    end_header = _header(cells, _END_NAMES)
    ends = _ends(cells, end_header, starts)
    zone = stated_zone(cells, [start_header, end_header or start_header])
    are_days = (starts.local.dt.normalize() == starts.local).all()
    names = starts.local.dt.strftime("%Y-%m-%d" if are_days else "%Y-%m-%d %H:%M")
    name_header, kind_header = cells.find(["event"]), cells.find(["kind"])
    listed = pd.DataFrame(
        {
            "event": cells.text(name_header).fillna(names) if name_header else names,
            "start": _on_clock(starts, zone, clock, cells.name),
            "end": _on_clock(ends, zone, clock, cells.name),
            "kind": cells.text(kind_header).fillna("").str.lower() if kind_header else "",
        }
    )
    listed = unique_rows(listed, ["event"], cells.name).sort_values("start", kind="stable")
    events = [Event(*row) for row in listed.itertuples(index=False)]
    for event in events:
        if not event.start < event.end <= event.start + LONGEST_EVENT:
            raise InputError(
                f"Event {event.name} of {cells.name} runs from {spoken(event.start)} to "
                f"{spoken(event.end)}. It must end after it starts, within 31 days."
            )
    return events


def _header(cells: Cells, names: Sequence[str]) -> str | None:
    found = [header for header in cells.headers if time_key(header) in names]
    if len(found) > 1:
        raise InputError(f"{cells.name} has both {found[0]} and {found[1]}. Join them into one.")
    return next(iter(found), None)


def _ends(cells: Cells, header: str | None, starts: Timestamps) -> Timestamps:
    if header is None or (ends := cells.timestamps(header)).local.isna().all():
        return Timestamps(starts.local + DAY, starts.utc_offset)
    if (ends.utc_offset is None) != (starts.utc_offset is None):
        raise InputError(f"In {cells.name}, give a time zone to both start and end, or to neither.")
    timed = cells.text(header).str.contains(":", regex=False) & ends.local.notna()
    known = ends.local.dropna()
    # A spreadsheet gives every plain date the time 00:00:00.
    if cells.name.lower().endswith(".xlsx") and (known.dt.normalize() == known).all():
        timed[:] = False
    local = ends.local.where(timed, ends.local.fillna(starts.local) + DAY)
    offset = None if ends.utc_offset is None else ends.utc_offset.fillna(starts.utc_offset)
    return Timestamps(local, offset)


def _on_clock(stamps: Timestamps, stated: StatedZone, clock: Clock, source: str) -> pd.Series:
    """Unlike a reading, the edge of an event is kept in an hour that the clocks repeat."""
    zone = stated if isinstance(stated, tzinfo) else clock.zone
    if stamps.utc_offset is None and zone:
        zone = standard_time(zone, stamps.local.min()) if stated == "standard" else zone
        edges = Clock(zone).begin(pd.DatetimeIndex(stamps.local))
        stamps = Timestamps.of(pd.Series(edges, stamps.local.index))
    return clock.place(stamps, source, stated=stated, is_log=False)
