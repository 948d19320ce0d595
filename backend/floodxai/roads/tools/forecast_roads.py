from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import field_validator, model_validator

from floodxai.io.outputs import TableOutput
from floodxai.io.rasters import create_raster
from floodxai.io.styles import Ranges
from floodxai.io.vectors import read_vector
from floodxai.roads import factors, forecast
from floodxai.roads.inputs import ground
from floodxai.roads.inputs.columns import datum_of_raster
from floodxai.roads.inputs.osm import only_roads
from floodxai.roads.inputs.rain import read_rain
from floodxai.roads.inputs.tide import read_tide
from floodxai.roads.night import Night, typed_rain, typed_tide
from floodxai.roads.reports import forecast as report
from floodxai.roads.segments import on_streets, road_classes, tunnels
from floodxai.roads.tools import _options
from floodxai.roads.tools._segment_options import Cutting
from floodxai.roads.tools._weather_options import WeatherFiles, table_files
from floodxai.roads.town import LONGEST_UNDERPASS_M, Town
from floodxai.runtime import feedback, workspace
from floodxai.runtime import parameters as declare
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.time import HOUR, ZONED, Clock, parse_zone
from floodxai.terrain import options
from floodxai.terrain.dem import Dem
from floodxai.terrain.options import ElevationUnit

# A smaller town is prepared as quickly as it would be loaded.
_KEPT_FROM_CELLS = 1_000_000
_TIMES = ["closes", "reopens"]
# Pale, so that the roads show on top.
_DEPTH_STYLE = Ranges(
    [0, 0.05, 0.15, 0.3, 0.6, 1000],
    ["transparent", "#deebf7", "#c6dbef", "#9ecae1", "#6baed6"],
    ["under 0.05 m", "0.05 to 0.15 m", "0.15 to 0.3 m", "0.3 to 0.6 m", "over 0.6 m"],
)


def _typed(label: str, help: str, unit: str, minimum: float, maximum: float) -> Any:
    return declare.option(
        label, help, None, unit=unit, minimum=minimum, maximum=maximum, advanced=False
    )


class Settings(declare.Parameters):
    roads: Input = declare.vector(
        "Roads", "Centre lines in any CRS, or OpenStreetMap's lines.", geometry=["line"]
    )
    dem: Path = declare.raster("DEM", "Bare-earth elevation, in any CRS.")
    water: Input | None = declare.vector(
        "Sea",
        "Where the tide sets the level. By default, ground below sea level, open to the edge.",
        None,
        geometry=["line", "polygon"],
    )
    rain: list[Input] = declare.file("Rain", "Times and rain at any step, for the whole town.", [])
    rain_total: float | None = _typed(
        "Or: total rain",
        "In place of a file. It falls over the hours of rain, 3 unless set.",
        "mm",
        0,
        3000,
    )
    rain_hours: float = declare.option(
        "Hours of rain",
        "How long the typed rain lasts. It is heaviest in the middle.",
        3.0,
        minimum=0.1,
        maximum=144,
    )
    tide: list[Input] = declare.file("Tide", "Times and water levels at one place.", [])
    tide_peak: float | None = _typed(
        "Or: high water", "In place of a file, in the DEM's datum.", "m", -500, 5000
    )
    peak_time: str | None = declare.option(
        "Time of the typed peak",
        "Such as 2027-01-04 22:00. By default the other file's peak; with no file, times are "
        "told in hours from the peak.",
        None,
    )
    drainage: float = declare.option(
        "Drainage",
        "What drains and soil take each hour from wherever rain falls or water stands.",
        factors.DRAINAGE_MM_H,
        unit="mm/h",
        minimum=0,
        maximum=1000,
    )
    trained_model: Input | None = declare.file(
        "Trained model",
        "From train-road-model, to correct the water balance.",
        None,
        extensions=[".fxai"],
    )
    flood_depth: float = _options.flood_depth()
    dem_error: float = declare.option(
        "DEM error", "Tells likely from possible.", 0.1, unit="m", minimum=0, maximum=5
    )
    class_column: str | None = declare.column(
        "Road class column", "By default, highway, fclass, road_class or class.", None, of="roads"
    )
    sea_level: float = _options.sea_level()
    highest_ground: float | None = _options.highest_ground()
    elevation_unit: ElevationUnit = options.elevation_unit()
    jobs: int | None = declare.jobs()
    output: Path = declare.table_output("Road forecast", "A line for each segment.")
    streets_output: Path | None = declare.table_output(
        "Streets", "The streets that may close, by name and class.", None
    )
    depth_output: Path | None = declare.raster_output(
        "Greatest depth", "In metres, on the DEM's grid.", None
    )


class Parameters(Cutting, WeatherFiles, Settings):
    @property
    def is_dated(self) -> bool:
        return bool(self.rain or self.tide or self.peak_time)

    @field_validator("peak_time")
    @classmethod
    def _is_a_time(cls, text: str | None) -> str | None:
        try:
            return text and datetime.fromisoformat(text).isoformat(" ")
        except ValueError:
            raise ValueError("write it as 2027-01-04 22:00") from None

    @model_validator(mode="after")
    def _has_weather(self) -> Self:
        rain = bool(self.rain) + (self.rain_total is not None)
        tide = bool(self.tide) + (self.tide_peak is not None)
        if max(rain, tide) != 1:
            raise ValueError("Give rain, a tide or both, each as a file or as a number.")
        if self.sea_level_rise and not tide:
            raise ValueError("A higher sea needs a tide.")
        if self.rain_total is not None and self.rain_unit not in {"auto", "mm"}:
            raise ValueError(
                "The rain unit is for files. Type the total rain in mm, and leave the unit at auto."
            )
        is_converted = self.tide_unit not in {"auto", "m", "metre"} or any(self.tide_offset)
        if self.tide_peak is not None and is_converted:
            raise ValueError(
                "The tide's unit and offset are for files. Type the high water in metres in the "
                "DEM's datum, and leave both unset."
            )
        return self


@tool(
    "Forecast road closures",
    group="Roads",
    tags=["street", "rain", "tide", "tonight", "depth", "cut off", "sea level rise", "brief"],
    results={"closed_km": "Closed (km)", "cut_off_km": "Cut off (km)"},
    front=["roads", "dem", "water", "rain", "rain_total", "tide", "tide_peak"],
)
def forecast_roads(p: Parameters) -> Result:
    """Forecasts which streets close, when, how deep and why, with no training data.

    Rain, drainage and the moving sea are stepped through the DEM's hollows. Runs with rain alone
    and tide alone give the driver, and runs with other drainage and DEM error tell likely from
    possible. A large town is kept in your cache folder, so that the next night is quick.

    The report is a brief. In QGIS, the temporal controller plays the closures.

    Source:
        The segments and the closing depth follow Xie et al. 2025, doi:10.21203/rs.3.rs-7476416/v1.

    Example:
        >>> import floodxai
        >>> roads, dem = "sample/roads/roads.gpkg", "sample/roads/dem.tif"
        >>> tonight = floodxai.forecast_roads(roads=roads, dem=dem, tide_peak=1.6).table
        >>> tonight.driver.dropna().unique().tolist()
        ['tide']
    """
    with feedback.step("Reading the forecast and the town", 0, 0.15):
        zone = parse_zone(p.time_zone)
        # Hours from an undated peak must not jump where the clocks change tonight.
        clock = Clock(zone if p.is_dated else None)
        (night, undated_peak), segments = _night(p, clock), _segments(p)
        dem = ground.read_ground(p.dem, p.elevation_unit, p.highest_ground)
        if p.highest_ground is None:
            ground.warn_of_buildings(dem)
        sea = _sea(p, dem, has_tide=night.tide_m is not None)
    with feedback.step("Finding the pools", 0.15, 0.5):
        town = _kept(Town.of, segments, dem, sea)
        ground.check_town(town, needs_sea=night.tide_m is not None or bool(p.water))
        _warn_of_segments_off_dem(town, segments)
    settings = forecast.Settings(p.drainage, p.flood_depth, p.dem_error)
    with feedback.step("Running the storm", 0.5, 0.8):
        found, peaks = forecast.forecast(town, night, settings, len(segments))
    if p.trained_model:
        with feedback.step("Applying the model", 0.8, 0.9):
            water = ground.read_water(p.water, dem)
            terrain = _kept(factors.segment_terrain, segments, dem, water, p.sea_level)
            found = _corrected(p, found, night, terrain)
    rows = segments.drop(columns=["bridge", "width_m"]).reset_index(drop=True)
    rows = (
        rows[["segment", "geometry"]].join(found).join(rows.drop(columns=["segment", "geometry"]))
    )
    places = town.cut_off(rows["flooded"].fillna(0).to_numpy(bool), rows["length_m"].to_numpy())
    rows["cut_off"] = pd.Series(places, dtype="Int32").mask(places == 0)
    rows["status"] = report.status(rows)
    if p.depth_output:
        with create_raster(p.depth_output, dem.grid, {"depth": "m"}, style=_DEPTH_STYLE) as raster:
            raster.write_band(1, town.pools.depth(peaks, dem.elevation, town.pools.label))
    streets, telling = forecast.by_street(rows), report.Telling(clock.name, undated_peak)
    brief = report.brief(rows, streets, night, settings, telling)
    if undated_peak is not None:
        # The layer keeps its assumed times, by which the temporal controller plays it.
        rows = _with_hours(rows, undated_peak)
        streets = _with_hours(streets, undated_peak).drop(columns=_TIMES)
    values = {
        "closed_km": report.kilometres(rows, rows["flooded"] == 1),
        "cut_off_km": report.kilometres(rows, rows["cut_off"].notna()),
        **{f"{by}_km": report.kilometres(rows, rows["driver"] == by) for by in forecast.DRIVERS},
    }
    return Result(
        report.finding(rows, night, telling),
        values,
        [brief],
        tables={"output": TableOutput(rows, report.STYLE), "streets_output": TableOutput(streets)},
        methods=report.methods(night, settings, p.length, is_corrected=bool(p.trained_model))
        + p.adjustments(),
        skill="None measured here. The water balance was checked against a 2D flow model, and "
        "not against measured flood depths.",
    )


def _night(p: Parameters, clock: Clock) -> tuple[Night, pd.Timestamp | None]:
    """The weather, and the time assumed for its peak if nothing gives one."""
    rain = tide = None
    if p.rain:
        rain = read_rain(table_files(p.rain), clock, p.rain_format(), scale=p.rain_scale)
    if p.tide:
        form = p.tide_format(lambda: datum_of_raster(p.dem))
        tide = read_tide(table_files(p.tide), clock, form, p.sea_level_rise)
    peak = _peak(p, clock, Night.of(rain, tide) if rain or tide else None)
    if p.rain_total is not None:
        rain = typed_rain(p.rain_total * p.rain_scale, p.rain_hours, peak)
    if p.tide_peak is not None:
        low = p.sea_level if p.low_water is None else p.low_water
        tide = typed_tide(p.tide_peak + p.sea_level_rise, low + p.sea_level_rise, peak)
    return Night.of(rain, tide), None if p.is_dated else peak.tz_localize(None)


def _peak(p: Parameters, clock: Clock, from_files: Night | None) -> pd.Timestamp:
    """When typed rain or tide peaks. With the other's peak is the worst case."""
    if from_files and not p.peak_time:
        series = from_files.rain_mm_h if from_files.tide_m is None else from_files.tide_m
        return from_files.times[series.argmax()]
    now = pd.Timestamp.now(clock.zone).tz_localize(None)
    peak = pd.Timestamp(p.peak_time) if p.peak_time else now.ceil(HOUR) + 6 * HOUR
    if p.peak_time and (p.rain_total is not None or p.tide_peak is not None):
        # Beside a file in GMT, a typed 22:00 could be UTC or the town's own time.
        clock.note(ZONED if peak.tz else "local", "the typed peak")
    return peak.tz_convert(clock.local) if peak.tz else clock.begin(pd.DatetimeIndex([peak]))[0]


def _with_hours(table: pd.DataFrame, peak: pd.Timestamp) -> pd.DataFrame:
    return table.assign(**{f"{n}_h": ((table[n] - peak) / HOUR).round(2) for n in _TIMES})


def _segments(p: Parameters) -> pd.DataFrame:
    roads = only_roads(read_vector(p.roads, "road layer", ["line"]))
    segments = p.cut(roads)
    in_tunnel = segments["off_ground"] & tunnels(roads, p.bridge_columns).to_numpy()[segments.index]
    is_short = segments["length_m"].groupby(level=0).transform("sum") <= LONGEST_UNDERPASS_M
    return segments.assign(
        road_class=road_classes(roads, p.class_column).array.take(segments.index),
        bridge=segments["off_ground"] & ~in_tunnel,
        underpass=in_tunnel & is_short,
    )


def _sea(p: Parameters, dem: Dem, *, has_tide: bool) -> np.ndarray:
    if p.water:
        return ground.read_sea(p.water, dem)
    return _kept(factors.find_sea, dem, p.sea_level) if has_tide else np.zeros(dem.grid.shape, bool)


def _kept(work: Callable[..., Any], *inputs: Any) -> Any:
    """``work(*inputs)``, which is remembered between runs if the DEM among them is large."""
    dem = next(given for given in inputs if isinstance(given, Dem))
    if dem.grid.cells < _KEPT_FROM_CELLS:
        return work(*inputs)
    contents = [
        (dem.grid.definition(), dem.elevation)
        if given is dem
        else (str(given.crs), given.to_wkb().to_csv())
        if isinstance(given, pd.DataFrame)
        else given
        for given in inputs
    ]
    return workspace.remembered(lambda: work(*inputs), (work.__qualname__, contents))


def _warn_of_segments_off_dem(town: Town, segments: pd.DataFrame) -> None:
    on_ground = np.flatnonzero(~segments["off_ground"] | segments["underpass"])
    if len(off_dem := segments.iloc[np.setdiff1d(on_ground, town.segment)]):
        feedback.warn(
            f"{len(off_dem):,} segments{on_streets(off_dem)} lie mostly off the DEM, and are not "
            "assessed."
        )


def _corrected(
    p: Parameters, found: pd.DataFrame, night: Night, terrain: pd.DataFrame
) -> pd.DataFrame:
    from floodxai.roads.model import RoadModel

    model = RoadModel.load(p.trained_model)
    details = model.details
    weather = night.factors(
        calm_tide_m=details.calm_tide[0],
        high_tide_m=factors.HIGH_TIDE_M if details.high_tide_m is None else details.high_tide_m,
        earlier_mm=(p.earlier_rain or 0) * p.rain_scale,
    )
    rows = terrain.assign(**weather).join(found[factors.BALANCE_NAMES])
    tides = details.flood_tides
    if tides and tides.terrain and np.isnan(tides.learnt(factors.matrix(rows.dropna()))).all():
        feedback.warn(
            "The model recognises none of these roads, and goes by their elevation. Give the DEM, "
            "water, segment length and width with which its roads were cut."
        )
    return forecast.corrected(
        found,
        model.predict(rows),
        # A road without a report, or without a deeper flood than is asked about, need not be dry.
        may_clear=model.predicts == "floods" and details.flood_depth_m <= p.flood_depth,
        may_close=details.flood_depth_m >= p.flood_depth,
    )
