"""The greatest depth of water on each segment in each event. NaN is unknown."""

from collections.abc import Sequence
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd

from floodxai.io.rasters import open_raster
from floodxai.io.tables import Column
from floodxai.roads.events import Event
from floodxai.roads.footprints import Footprints
from floodxai.roads.logs import read_log, whole_word
from floodxai.roads.tide import METRES, LengthUnit
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.time import Clock
from floodxai.terrain.dem import Dem

DEEPEST_M = 50.0
_FILL_VALUE_M = 900
Depths = dict[str, np.ndarray]


def rasters_by_event(files: Sequence[Path], events: Sequence[Event]) -> dict[str, list[Path]]:
    """A raster belongs to the event whose name, or else whose date, is in its file's name."""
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
    unit: LengthUnit = "auto",
    dem: Dem | None = None,
) -> Depths:
    """With a ``dem`` the rasters are water levels. Nodata within a raster is dry land."""
    if not isinstance(segments, geopandas.GeoDataFrame):
        raise InputError("Reading rasters needs segments with lines. Save them as a GeoPackage.")
    opened = {e: [open_raster(f, "flood raster") for f in files] for e, files in rasters.items()}
    grid = dem.grid if dem else next(iter(opened.values()))[0].grid
    footprints = Footprints.on(grid, segments.geometry, segments["width_m"].to_numpy())
    ground = footprints.values(dem.elevation) if dem else 0.0
    depths: Depths = {}
    for event, layers in opened.items():
        for raster in layers:
            if raster.grid != footprints.grid:
                footprints = footprints.onto(raster.grid)
            inside = footprints.inside()
            if not inside.any():
                raise InputError(f"No segment lies on {raster.path.name}. Check both layers' CRS.")
            water = footprints.highest_values(raster) * _metres(raster.units[0], unit)
            water[np.abs(water) > (9000 if dem else _FILL_VALUE_M)] = np.nan
            wet = np.where(np.isnan(water), 0 * ground, np.maximum(water - ground, 0))
            deepest = footprints.deepest(np.where(inside, wet, np.nan))
            _check_depths(deepest[segments["EV"].notna()], raster.path.name)
            depths[event] = np.fmax(depths.get(event, np.nan), deepest)
        feedback.advance(len(depths) / len(opened))
    return depths


def _metres(stated: str, chosen: LengthUnit) -> float:
    if chosen != "auto":
        return METRES[chosen]
    in_feet = any(word in stated.lower() for word in ("ft", "foot", "feet"))
    return METRES["foot"] if in_feet else METRES.get(stated.lower(), 1.0)


def _check_depths(depths: np.ndarray, source: str) -> None:
    if (deepest := np.nanmax(depths, initial=0)) > DEEPEST_M:
        raise InputError(
            f"{source} puts {deepest:,.0f} m of water on a road. Check its unit, and whether it "
            "holds depths or water levels."
        )


def depths_from_table(
    path: Path, segments: pd.DataFrame, events: Sequence[Event], clock: Clock, unit: LengthUnit
) -> Depths:
    """Rows of ``segment``, a time or an ``event``, and a depth."""
    ids = {name: Column("text", required=False) for name in ("segment", "FID_", "event")}
    log = read_log(path, clock, columns=ids, timeless="event")
    id_column = next((name for name in ("segment", "FID_") if name in log.rows), None)
    if id_column is None:
        raise InputError(f"{log.source} has no column called segment.")
    column = log.column(None, ("depth", "wdepth", "waterdepth"), "depth")
    metres = log.numbers(column) * METRES[log.unit(column, unit, METRES)]
    metres = metres.where(metres.abs() < _FILL_VALUE_M).clip(lower=0)
    _check_depths(metres.to_numpy(), log.source)
    known = log.rows[id_column].isin(segments["segment"])
    if not known.any():
        raise InputError(
            f"No segment of {log.source} ({log.rows[id_column].iloc[0]}) is among the segments "
            f"({segments['segment'].iloc[0]})."
        )
    feedback.drop(f"rows of {log.source}", (~known).sum(), "not one of the segments")
    depths = {}
    for event in events:
        during = event.holds(log.times) if log.times.size else log.rows["event"] == event.name
        if during.any():
            deepest = metres[during].groupby(log.rows[id_column][during]).max()
            depths[event.name] = deepest.reindex(segments["segment"]).to_numpy()
    if not depths:
        raise InputError(
            f"No row of {log.source} falls in an event. Check its times and time zone."
        )
    return depths
