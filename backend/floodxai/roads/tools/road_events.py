from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from floodxai.io.outputs import TableOutput
from floodxai.io.points import has_geometry
from floodxai.roads import factors, weather
from floodxai.roads.inputs import events, observations, tables
from floodxai.roads.inputs.columns import datum_of_ground
from floodxai.roads.inputs.rain import read_gauges, read_rain
from floodxai.roads.inputs.tide import read_tide
from floodxai.roads.reports import events as report
from floodxai.roads.tools._event_options import Parameters
from floodxai.roads.tools._weather_options import given_unit, table_files
from floodxai.roads.weather import Event, Rain, Tide
from floodxai.runtime import executor, feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.time import Clock, parse_zone

_MOST_ROWS = 10_000_000
_STORMY_QUANTILE = 0.9


@tool(
    "Build road events",
    group="Roads",
    tags=["rain", "tide", "gauge", "forecast", "what if", "sea level rise", "street"],
    results={"event_count": "Number of events", "rows": "Number of rows"},
    front=["segments", "rain", "gauges", "tide", "dem", "depth_table", "flood_reports"],
    needed_unless={
        "segments": ["hourly_tables"],
        "rain": ["hourly_tables", "depth_rasters", "level_rasters"],
        "tide": ["hourly_tables", "depth_rasters", "level_rasters"],
    },
)
def road_events(p: Parameters) -> Result:
    """Works out the nine rain, tide and terrain factors for each road segment and event.

    For a forecast, give the segments, one rain series and one tide curve. To train a model, give
    long series and one source of labels. Measured depths and reports give every day, with a storm
    kept whole across midnight. For rasters the top rain days, the top tide days and some quiet ones
    are picked. Or list the events.

    With a DEM, the water balance adds each segment's depth by the tide alone and by the rain alone.
    A model that is trained with them needs them in every forecast.

    Rain is interpolated from the gauges that were working in each hour. An event with an hour that
    no gauge saw, or with a gap in the tide, is left out.

    Source:
        Xie et al. 2025, doi:10.21203/rs.3.rs-7476416/v1.

    Example:
        >>> import floodxai
        >>> import pandas as pd
        >>> hours = pd.date_range("2024-09-14 18:00", periods=4, freq="h")
        >>> tonight = floodxai.road_events(
        ...     segments="sample/roads/segments.gpkg",
        ...     rain=pd.Series([0, 12, 30, 4], hours),
        ...     tide=pd.Series([0.5, 0.9, 1.1, 0.7], hours),
        ...     earlier_rain=0,
        ... ).table
        >>> tonight.loc[0, ["Max_1HR", "Max_1TD", "TD_Count"]].astype(float).tolist()
        [30.0, 1.1, 2.0]
    """
    clock = Clock(parse_zone(p.time_zone))
    used = events.read_events(p.events, clock) if p.events else []
    if p.hourly_tables:
        rows = _from_hourly_tables(p, clock, used)
    elif p.segments:
        segments = tables.read_segments(p.segments, p.segment_column)
        if "width_m" not in segments:
            segments["width_m"] = factors.SEGMENT_WIDTH_M
        if p.rain:
            rows, used = _from_series(p, clock, segments, used)
        else:
            rows = _from_rasters_alone(p, segments)
    rows = tables.in_order(rows.assign(flood_depth_m=p.flood_depth, high_tide_m=p.high_tide))
    summary = _summary(rows, used, p.flood_depth)
    _warn_of_labels_and_datum(rows, summary)
    finding = report.events_finding(rows, summary, p.flood_depth)
    if p.is_what_if:
        finding += f" What if: rain × {p.rain_scale:g}, sea level {p.sea_level_rise:+g} m."
    values = {"event_count": len(summary), "rows": len(rows)}
    if "flooded" in summary:
        values["flooded"] = summary["flooded"].sum()
    outputs = {
        "output": TableOutput(rows, report.events_style(rows, p.flood_depth)),
        "events_output": TableOutput(summary),
    }
    sections = [report.events_section(summary)]
    return Result(finding, values, sections, tables=outputs, methods=_methods(p, rows))


def _methods(p: Parameters, rows: pd.DataFrame) -> str:
    drainage = p.drainage if "sea_depth" in rows else None
    text = report.events_methods(rows, p.high_tide, drainage, is_interpolated=bool(p.gauges))
    if p.flood_reports:
        text += report.reports_methods(p.report_distance, p.report_delay)
    elif "depth" in rows:
        text += report.depths_methods(
            p.flood_depth, of_rasters=bool(p.depth_rasters or p.level_rasters)
        )
    return text + p.adjustments()


def _summary(rows: pd.DataFrame, used: Sequence[Event], flood_depth_m: float) -> pd.DataFrame:
    """A row for each event: its times, its mean factors, and how many segments flooded."""
    means = rows.filter(factors.WEATHER_NAMES).groupby(rows["event"], sort=False).mean().round(3)
    label, flooded = tables.observed(rows, flood_depth_m)
    if label:
        counts = pd.Series(flooded).groupby(rows["event"]).sum(min_count=1)
        means["flooded"] = counts.astype("Int64")
    means = means.reset_index()
    return weather.events_table(used).merge(means, how="right") if used else means


def _warn_of_labels_and_datum(rows: pd.DataFrame, summary: pd.DataFrame) -> None:
    if "reported" in rows:
        feedback.warn(tables.REPORTS_CAVEAT)
    if "flooded" in summary and len(blank := summary["event"][summary["flooded"].isna()]):
        feedback.warn(
            f"{len(blank)} events have no labels, such as {blank.iloc[0]}, and will not be used in "
            "training. If they are quiet days on which nothing flooded, set 'Quiet days are dry'."
        )
    drowned = (rows["EV"] < rows["Max_1TD"].min()).mean() if "Max_1TD" in rows else 0
    if len(summary) > 1 and drowned > 0.25:
        feedback.warn(
            f"The tide is above {drowned:.0%} of the roads in every event. Check its unit, and "
            "that its offset brings it to the DEM's datum."
        )


def _from_series(
    p: Parameters, clock: Clock, segments: pd.DataFrame, listed: Sequence[Event]
) -> tuple[pd.DataFrame, list[Event]]:
    with feedback.step("Reading rain and tide", 0, 0.3):
        weights = read_gauges(p.gauges, p.gauge_column, segments) if p.gauges else None
        files = [file for file in table_files(p.rain) if file != p.gauges]
        rain = read_rain(files, clock, p.rain_format(), weights, p.rain_scale)
        form = p.tide_format(lambda: datum_of_ground(p.segments, p.dem))
        tide = read_tide(table_files(p.tide), clock, form, p.sea_level_rise)
    log = _depth_log(p, clock, segments)
    start, end = weather.shared_span(rain, tide)
    is_daily = False
    if not listed and end - start <= weather.LONGEST_FORECAST:
        listed = [weather.forecast_event(rain, tide)]
    elif is_daily := p.takes_every_day:
        if log:
            watched = log.watches(segments["segment"])
            segments = segments[watched]
            rain = replace(rain, weights=rain.weights[watched]) if p.gauges else rain
        follows_storms = log is None or log.has_hours
        listed = weather.every_day(rain, tide, clock, p.high_tide if follows_storms else None)
        _check_size(len(segments), len(listed))
    elif not listed:
        listed = weather.pick_events(rain, tide, clock, **factors.PICKED_DAYS | p.days_to_pick)
    with feedback.step("Working out the factors", 0.3, 0.4):
        found = factors.factors_by_event(
            listed, segments, rain, tide, high_tide_m=p.high_tide, earlier_mm=p.earlier_rain
        )
    rows, used = pd.concat(found.values(), ignore_index=True), list(found)
    if p.dem:
        with feedback.step("Running the water balance", 0.4, 0.7):
            rows = rows.join(_balance_depths(p, p.dem, segments, used, rain, tide))
    if p.label_sources:
        with feedback.step("Reading the labels", 0.7, 0.8):
            labels = _labels(p, clock, segments, used, log, _calm_days(rows) if is_daily else [])
        unlabelled = [
            np.full(len(segments), 0 if p.quiet_is_dry and e.kind == weather.QUIET else np.nan)
            for e in used
        ]
        values = np.concatenate(
            [labels.get(e.name, blank) for e, blank in zip(used, unlabelled, strict=True)]
        )
        label = "reported" if p.flood_reports else "depth"
        rows[label] = np.where(rows["EV"].isna(), np.nan, values.round(4))
        if is_daily:
            rows = rows[~np.isnan(values)].reset_index(drop=True)
            used = [event for event in used if event.name in labels]
    return rows, used


def _balance_depths(
    p: Parameters, dem: Path, segments: pd.DataFrame, used: Sequence[Event], rain: Rain, tide: Tide
) -> pd.DataFrame:
    from floodxai.roads import forecast
    from floodxai.roads.inputs import ground
    from floodxai.roads.night import Night
    from floodxai.roads.town import Town
    from floodxai.terrain.pools.graph import SEA

    if not has_geometry(segments):
        raise InputError("The water balance needs the segments' lines. Save them as a GeoPackage.")
    land = ground.read_ground(dem, p.elevation_unit, p.highest_ground)
    sea = ground.read_sea(p.water, land) if p.water else factors.find_sea(land, p.sea_level)
    off_ground = segments["EV"].isna()
    town = Town.of(
        segments.assign(off_ground=off_ground, bridge=off_ground, underpass=False), land, sea
    )
    ground.check_town(town, needs_sea=bool(p.water))
    nights = [Night.during(event, rain, tide) for event in used]
    if any(night.tide_m is None or np.isnan(night.tide_m).any() for night in nights):
        raise InputError("The water balance needs the tide between high waters. Set low_water.")
    if not (town.pools.shores.other == SEA).any():
        feedback.warn(
            "No sea meets the DEM's land, so the water balance was left out. Give the sea as a "
            "layer, or the sea level in the DEM's datum."
        )
        return pd.DataFrame()

    def run(night: Night) -> pd.DataFrame:
        return forecast.depths_alone(town, night, p.drainage, len(segments))

    return pd.concat(executor.map_threads(run, nights), ignore_index=True)


def _check_size(segments: int, days: int) -> None:
    if segments * days > _MOST_ROWS:
        raise InputError(
            f"{segments:,} segments on {days:,} days would make over {_MOST_ROWS:,} rows. Give "
            "fewer segments or shorter series, or list the events."
        )


def _calm_days(rows: pd.DataFrame) -> list[str]:
    peaks = rows.groupby("event")[["Max_1HR", "Max_1TD"]].mean()
    return list(peaks.index[(peaks <= peaks.quantile(_STORMY_QUANTILE)).all(axis=1)])


def _depth_log(p: Parameters, clock: Clock, segments: pd.DataFrame) -> observations.DepthLog | None:
    if not p.depth_table:
        return None
    sensors = None
    if p.sensors:
        sensors = observations.read_sensors(p.sensors, segments, p.report_distance)
    unit = given_unit(p.depth_unit)
    return observations.read_depth_log(
        p.depth_table, segments, clock, unit=unit, sensors=sensors, unlisted=p.unlisted
    )


def _labels(
    p: Parameters,
    clock: Clock,
    segments: pd.DataFrame,
    used: Sequence[Event],
    log: observations.DepthLog | None,
    calm: Sequence[str],
) -> events.Labels:
    if p.flood_reports:
        return observations.reported_segments(
            p.flood_reports,
            segments,
            used,
            clock,
            time_column=p.report_time_column,
            reach_m=p.report_distance,
            delay_h=p.report_delay,
            calm=set(calm),
        )
    return log.by_event(used, segments["segment"]) if log else _raster_depths(p, segments, used)


def _raster_depths(p: Parameters, segments: pd.DataFrame, used: Sequence[Event]) -> events.Labels:
    files = table_files(p.depth_rasters or p.level_rasters, (".tif", ".tiff", ".asc"))
    rasters = events.rasters_by_event(files, used)
    dem = p.dem if p.level_rasters else None
    return events.depths_from_rasters(
        rasters, segments, given_unit(p.depth_unit), dem, p.elevation_unit
    )


def _from_rasters_alone(p: Parameters, segments: pd.DataFrame) -> pd.DataFrame:
    feedback.warn("Without rain and tide the table holds only depths, and cannot train a model.")
    parts = [
        segments.assign(event=name, depth=np.where(segments["EV"].isna(), np.nan, depth.round(4)))
        for name, depth in _raster_depths(p, segments, []).items()
    ]
    return pd.concat(parts, ignore_index=True)


def _from_hourly_tables(p: Parameters, clock: Clock, listed: Sequence[Event]) -> pd.DataFrame:
    form = tables.HourlyFormat(
        rain_unit=given_unit(p.rain_unit),
        tide_unit=given_unit(p.tide_unit),
        depth_unit=given_unit(p.depth_unit),
        tide_offset_m=next(iter(p.tide_offset), None),
    )
    rows = tables.read_hourly_tables(
        table_files(p.hourly_tables),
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
        return tables.with_segments(
            rows, tables.read_segments(p.segments, p.segment_column, terrain=False)
        )
    return rows
