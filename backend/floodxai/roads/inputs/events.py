"""Reads lists of events, and the rasters of each one's depths. NaN is unknown."""

from collections.abc import Sequence
from datetime import tzinfo
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd

from floodxai.io.bands import plain_unit, same_unit
from floodxai.io.cells import Cells
from floodxai.io.rasters import Raster, open_raster
from floodxai.io.tables import open_table, unique_rows
from floodxai.io.timestamps import Timestamps
from floodxai.roads.inputs.columns import DEEPEST_M, datum_of_raster, whole_word
from floodxai.roads.segments import Footprints
from floodxai.roads.weather import LONGEST_EVENT, Event
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.series.logs import stated_zone, time_key, typed_time
from floodxai.series.time import DAY, Clock, StatedZone, spoken, standard_time
from floodxai.terrain.reading import read_dem

_ENDINGS = ("", "datetime", "date", "time")
_START_NAMES = [word + ending for word in ("start", "begin") for ending in _ENDINGS]
_END_NAMES = [word + ending for word in ("end", "stop") for ending in _ENDINGS]
Labels = dict[str, np.ndarray]


def read_events(path: Input, clock: Clock) -> list[Event]:
    """A row has a ``date``, or a ``start`` and an ``end``. An end without a time is a whole day."""
    cells = open_table(path, ["event", "date", *_START_NAMES, *_END_NAMES])
    start_header = _header(cells, _START_NAMES) or _header(cells, ["date"])
    end_header = _header(cells, _END_NAMES)
    start_header = start_header or typed_time(cells)
    if start_header is None or start_header == end_header:
        raise InputError(f"{cells.name} needs a date column, or start and end columns.")
    starts = cells.timestamps(start_header)
    if starts.local.hasnans:
        raise InputError(f"Row {starts.local.isna().idxmax()} of {cells.name} has no date.")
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


def rasters_by_event(files: Sequence[Path], events: Sequence[Event]) -> dict[str, list[Path]]:
    """A raster belongs to the event whose name, or else whose date, is in its file's name.

    Without events, each raster is one.
    """
    if not events:
        stems = pd.Index(file.stem for file in files)
        if stems.has_duplicates:
            twice = stems[stems.duplicated()][0]
            raise InputError(f"Two rasters are called {twice}. Name each after its event.")
        return {file.stem: [file] for file in files}
    if len(events) == 1 and len(files) == 1:
        return {events[0].name: list(files)}
    matched: dict[str, list[Path]] = {}
    for file in files:
        named = [event for event in events if whole_word(event.name, file.stem)]
        longest = max((len(event.name) for event in named), default=0)
        owners = [event for event in named if len(event.name) == longest] or [
            event
            for event in events
            if any(whole_word(f"{event.start:%Y{m}%m{m}%d}", file.stem) for m in ("-", "_", ""))
        ]
        if len(owners) > 1:
            raise InputError(f"{file.name} fits both {owners[0].name} and {owners[1].name}.")
        if owners:
            matched.setdefault(owners[0].name, []).append(file)
    if not matched:
        raise InputError(
            f"No raster has an event's name or date in its file name. The first are "
            f"{files[0].name} and {events[0].name}."
        )
    unmatched = len(files) - sum(map(len, matched.values()))
    feedback.drop("rasters", unmatched, "no event's name or date is in the file name")
    return matched


def depths_from_rasters(
    rasters: dict[str, list[Path]],
    segments: pd.DataFrame,
    unit: str | None = None,
    dem: Path | None = None,
    elevation_unit: str = "auto",
) -> Labels:
    """With a ``dem`` the rasters are water levels. Nodata within a raster is dry land."""
    if not isinstance(segments, geopandas.GeoDataFrame):
        raise InputError("Reading rasters needs segments with lines. Save them as a GeoPackage.")
    terrain = read_dem(dem, elevation_unit) if dem else None
    opened = {
        event: [
            _open_levels(file, unit, dem, elevation_unit) if dem else _open_depths(file, unit)
            for file in files
        ]
        for event, files in rasters.items()
    }
    grid = terrain.grid if terrain else next(iter(opened.values()))[0].grid
    footprints = Footprints.on(grid, segments)
    ground = footprints.values(terrain.elevation) if terrain else 0.0
    dry = np.where(np.isnan(ground), np.nan, 0.0)
    depths: Labels = {}
    for event, layers in opened.items():
        for raster in layers:
            if raster.grid != footprints.grid:
                footprints = footprints.onto(raster.grid)
            inside = footprints.inside()
            if not inside.any():
                raise InputError(f"No segment lies on {raster.path.name}. Check both layers' CRS.")
            water = footprints.highest_values(raster)
            wet = np.where(np.isnan(water), dry, np.maximum(water - ground, 0))
            deepest = footprints.deepest(np.where(inside, wet, np.nan))
            check_depths(deepest[segments["EV"].notna()], raster.path.name)
            depths[event] = np.fmax(depths.get(event, np.nan), deepest)
        feedback.advance(len(depths) / len(opened))
    return depths


def _open_depths(file: Path, unit: str | None) -> Raster:
    raster = open_raster(file, "flood raster")
    for band in range(1, len(raster.bands) + 1):
        raster = raster.in_metres(band, given=unit, option="depth_unit", depths=True)
    return raster


def _open_levels(file: Path, unit: str | None, dem: Path, elevation_unit: str) -> Raster:
    """Levels that state no unit share that of a DEM in the same CRS, as models write them."""
    raster, ground = open_raster(file, "flood raster"), open_raster(dem, "DEM")
    own_datum, ground_datum = datum_of_raster(file), datum_of_raster(dem)
    if own_datum and ground_datum and own_datum != ground_datum:
        raise InputError(
            f"{file.name} is on the datum {own_datum}, and the DEM on {ground_datum}. Bring them "
            "to one."
        )
    stated = ground.bands[0].unit or ground.bands[0].vertical_unit or "m"
    ground_unit = plain_unit(stated, "m") if elevation_unit == "auto" else elevation_unit
    for number, band in enumerate(raster.bands, 1):
        is_open = not (unit or band.unit or band.vertical_unit)
        shares_unit = is_open and raster.grid.crs == ground.grid.crs
        if is_open and not shares_unit and not same_unit(ground_unit, "m"):
            raise InputError(
                f"{file.name} states no unit, and the DEM is in {ground_unit}. Set depth_unit."
            )
        given = ground_unit if shares_unit else unit
        raster = raster.in_metres(number, given=given, option="depth_unit")
    return raster


def check_depths(depths: np.ndarray, source: str) -> None:
    if (deepest := np.nanmax(depths, initial=0)) > DEEPEST_M:
        raise InputError(
            f"{source} puts {deepest:,.0f} m of water on a road. Check its unit, and whether it "
            "holds depths or water levels."
        )
