from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from floodxai.io.paths import expand
from floodxai.io.tables import write_table
from floodxai.roads import events, factors, table
from floodxai.roads.events import Event
from floodxai.roads.inputs import depths
from floodxai.roads.inputs.columns import TABLE_ENDINGS
from floodxai.roads.inputs.datums import datum_of_ground
from floodxai.roads.inputs.events import read_events
from floodxai.roads.inputs.flood_reports import reported_segments
from floodxai.roads.inputs.gauges import read_gauges
from floodxai.roads.inputs.hourly_table import HourlyFormat, read_hourly_tables
from floodxai.roads.inputs.options import EventOptions
from floodxai.roads.inputs.rain import RainFormat, read_rain
from floodxai.roads.inputs.tide import TideFormat, read_tide
from floodxai.roads.reports import event_report, styles
from floodxai.roads.weather_factors import factors_by_event
from floodxai.runtime import feedback
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.time import Clock, parse_zone


@tool(
    "Build road events",
    group="Roads",
    tags=["rain", "tide", "gauge", "forecast", "what if", "sea level rise", "street"],
    results={"event_count": "Number of events", "rows": "Number of rows"},
)
def road_events(p: EventOptions) -> Result:
    """Works out the nine rain, tide and terrain factors for each road segment and event.

    For a forecast, give the segments, one rain series and one tide curve. To train a model, give
    long series and one source of labels; the top rain days, the top tide days and some quiet ones
    are picked, unless you list the events.

    Rain is interpolated from the gauges that were working in each hour. An event with an hour that
    no gauge saw, or with a gap in the tide, is left out.
    """
    clock = Clock(parse_zone(p.time_zone))
    used = read_events(p.events, clock) if p.events else []
    if p.hourly_tables:
        rows = _from_hourly_tables(p, clock, used)
    elif p.segments:
        segments = table.read_segments(p.segments, p.segment_column)
        if "width_m" not in segments:
            segments["width_m"] = factors.SEGMENT_WIDTH_M
        if p.rain:
            rows, used = _from_series(p, clock, segments, used)
        else:
            rows = _from_rasters_alone(p, segments)
    rows = table.in_order(rows.assign(flood_depth_m=p.flood_depth, high_tide_m=p.high_tide))
    with feedback.step("Writing the table", 0.8, 1):
        write_table(rows, p.output, styles.events_style(rows, p.flood_depth))
    summary = events.summarise(rows, used, p.flood_depth)
    if p.events_output:
        write_table(summary, p.events_output)
    return event_report.result(
        rows,
        summary,
        flood_depth_m=p.flood_depth,
        rain_scale=p.rain_scale,
        sea_level_rise_m=p.sea_level_rise,
    )


def _files(paths: Sequence[Path], endings: Sequence[str] = TABLE_ENDINGS) -> list[Path]:
    return list(expand(paths, endings=endings, recursive=False))


def _given(unit: str) -> str | None:
    return None if unit == "auto" else unit


def _rain_format(p: EventOptions) -> RainFormat:
    return RainFormat(
        unit=_given(p.rain_unit),
        zone=parse_zone(p.rain_time_zone),
        column=p.rain_column,
        stamp=p.rain_stamp,
        totals=p.rain_totals,
        tip_mm=p.rain_per_tip,
    )


def _tide_format(p: EventOptions) -> TideFormat:
    return TideFormat(
        unit=_given(p.tide_unit),
        zone=parse_zone(p.tide_time_zone),
        column=p.tide_column,
        offsets_m=p.tide_offset,
        low_water_m=p.low_water,
        ground_datum=lambda: datum_of_ground(p.segments, p.dem),
    )


def _from_series(
    p: EventOptions, clock: Clock, segments: pd.DataFrame, listed: Sequence[Event]
) -> tuple[pd.DataFrame, list[Event]]:
    with feedback.step("Reading rain and tide", 0, 0.3):
        weights = read_gauges(p.gauges, p.gauge_column, segments) if p.gauges else None
        files = [file for file in _files(p.rain) if file != p.gauges]
        rain = read_rain(files, clock, _rain_format(p), weights, p.rain_scale)
        tide = read_tide(_files(p.tide), clock, _tide_format(p), p.sea_level_rise)
    start, end = events.shared_span(rain, tide)
    if not listed and end - start <= events.LONGEST_FORECAST:
        listed = [events.forecast_event(rain, tide)]
    elif not listed:
        listed = events.pick_events(rain, tide, clock, p.rain_days, p.tide_days, p.quiet_days)
    with feedback.step("Working out the factors", 0.3, 0.4):
        found = factors_by_event(listed, len(segments), rain, tide, p.high_tide, p.earlier_rain)
    rows = pd.concat([segments.assign(event=e.name, **f) for e, f in found.items()])
    if p.label_sources:
        with feedback.step("Reading the labels", 0.4, 0.8):
            labels = _labels(p, clock, segments, list(found))
        unlabelled = [
            np.full(len(segments), 0 if p.quiet_is_dry and e.kind == events.QUIET else np.nan)
            for e in found
        ]
        values = [labels.get(e.name, blank) for e, blank in zip(found, unlabelled, strict=True)]
        label = "reported" if p.flood_reports else "depth"
        rows[label] = np.where(rows["EV"].isna(), np.nan, np.concatenate(values).round(4))
    return rows.reset_index(drop=True), list(found)


def _labels(
    p: EventOptions, clock: Clock, segments: pd.DataFrame, used: Sequence[Event]
) -> depths.Depths:
    if p.flood_reports:
        return reported_segments(
            p.flood_reports,
            segments,
            used,
            clock,
            time_column=p.report_time_column,
            reach_m=p.report_distance,
            delay_h=p.report_delay,
        )
    if p.depth_table:
        return depths.depths_from_table(p.depth_table, segments, used, clock, _given(p.depth_unit))
    return _raster_depths(p, segments, used)


def _raster_depths(p: EventOptions, segments: pd.DataFrame, used: Sequence[Event]) -> depths.Depths:
    files = _files(p.depth_rasters or p.level_rasters, (".tif", ".tiff", ".asc"))
    rasters = depths.rasters_by_event(files, used) if used else {f.stem: [f] for f in files}
    return depths.depths_from_rasters(
        rasters, segments, _given(p.depth_unit), p.dem, p.elevation_unit
    )


def _from_rasters_alone(p: EventOptions, segments: pd.DataFrame) -> pd.DataFrame:
    feedback.warn("Without rain and tide the table holds only depths, and cannot train a model.")
    parts = [
        segments.assign(event=name, depth=np.where(segments["EV"].isna(), np.nan, depth.round(4)))
        for name, depth in _raster_depths(p, segments, []).items()
    ]
    return pd.concat(parts, ignore_index=True)


def _from_hourly_tables(p: EventOptions, clock: Clock, listed: Sequence[Event]) -> pd.DataFrame:
    form = HourlyFormat(
        rain_unit=_given(p.rain_unit),
        tide_unit=_given(p.tide_unit),
        depth_unit=_given(p.depth_unit),
        tide_offset_m=next(iter(p.tide_offset), None),
    )
    rows = read_hourly_tables(
        _files(p.hourly_tables),
        clock,
        listed,
        form,
        rain_scale=p.rain_scale,
        rise_m=p.sea_level_rise,
        high_tide_m=p.high_tide,
    )
    if p.is_what_if:
        rows = rows.drop(columns="depth", errors="ignore")
    if p.segments:
        return table.with_segments(rows, table.read_segments(p.segments, p.segment_column, False))
    return rows
