"""The greatest depth of water on each segment in each event. NaN is unknown."""

from collections.abc import Sequence
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd

from floodxai.io.bands import plain_unit, same_unit
from floodxai.io.cells import Cells
from floodxai.io.rasters import Raster, open_raster
from floodxai.io.tables import open_table
from floodxai.roads.events import Event
from floodxai.roads.footprints import Footprints
from floodxai.roads.inputs import columns
from floodxai.roads.inputs.columns import whole_word
from floodxai.roads.inputs.datums import datum_of_raster
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.logs import TIME_NAMES, as_log
from floodxai.series.time import Clock
from floodxai.terrain.reading import read_dem

DEEPEST_M = 50.0
_ID_NAMES = ("segment", "segment_id", "FID_")
_DEPTH_NAMES = ("depth", "w_depth", "water_depth")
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
    unit: str | None = None,
    dem: Path | None = None,
    elevation_unit: str = "auto",
) -> Depths:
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
    footprints = Footprints.on(grid, segments.geometry, segments["width_m"].to_numpy())
    ground = footprints.values(terrain.elevation) if terrain else 0.0
    dry = np.where(np.isnan(ground), np.nan, 0.0)
    depths: Depths = {}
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
            _check_depths(deepest[segments["EV"].notna()], raster.path.name)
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


def _check_depths(depths: np.ndarray, source: str) -> None:
    if (deepest := np.nanmax(depths, initial=0)) > DEEPEST_M:
        raise InputError(
            f"{source} puts {deepest:,.0f} m of water on a road. Check its unit, and whether it "
            "holds depths or water levels."
        )


def depths_from_table(
    path: Path, segments: pd.DataFrame, events: Sequence[Event], clock: Clock, unit: str | None
) -> Depths:
    """Rows of ``segment``, a time or an ``event``, and a depth."""
    cells = open_table(path, [*_ID_NAMES, "event", "depth", *TIME_NAMES])
    if (id_header := cells.find(_ID_NAMES)) is None:
        raise InputError(f"{cells.name} has no column called segment. {cells.listing()}")
    ids, log = cells.text(id_header), as_log(cells)
    header = _depth_header(cells, besides=[id_header, *(log.time_headers if log else [])])
    metres = columns.metres(cells, header, unit, "depth_unit", plausible_m=DEEPEST_M).clip(lower=0)
    _check_depths(metres.to_numpy(), cells.name)
    known = ids.isin(segments["segment"])
    if not known.any():
        raise InputError(
            f"No segment of {cells.name} ({ids.iloc[0]}) is among the segments "
            f"({segments['segment'].iloc[0]})."
        )
    feedback.drop(f"rows of {cells.name}", (~known).sum(), "not one of the segments")
    when = log.times(clock, groups=ids, is_log=False) if log else cells.text(cells.named("event"))
    depths = {}
    for event in events:
        during = when.index[event.holds(when) if log else when == event.name]
        if len(during):
            deepest = metres[during].groupby(ids[during]).max()
            depths[event.name] = deepest.reindex(segments["segment"]).to_numpy()
    if not depths:
        raise InputError(
            f"No row of {cells.name} falls in an event. Check its times and time zone."
        )
    return depths


def _depth_header(cells: Cells, besides: Sequence[str]) -> str:
    """The column with a usual name, or else the only one that says depth or holds numbers."""
    if usual := cells.find(_DEPTH_NAMES, "m"):
        return usual
    numeric = columns.reading_headers(cells, besides=[*besides, cells.find(["event"])])
    found = [header for header in numeric if "depth" in header.lower()] or numeric
    if len(found) != 1:
        raise InputError(f"{cells.name} needs one column called depth. {cells.listing()}")
    return found[0]
