"""The parameters of road-events."""

from pathlib import Path
from typing import Self

from pydantic import model_validator

from floodxai.roads import factors
from floodxai.roads.inputs import observations
from floodxai.roads.tools._options import flood_depth, highest_ground, sea_level
from floodxai.roads.tools._weather_options import WeatherFiles
from floodxai.runtime import parameters as declare
from floodxai.runtime.inputs import Input
from floodxai.terrain import options
from floodxai.terrain.options import ElevationUnit

_DAYS = factors.PICKED_DAYS


def _days_to_pick(label: str, kind: str, usual: int) -> int | None:
    help = f"{kind} days to pick. By default {usual}, or every day with observed labels."
    return declare.option(label, help, None, minimum=0)


class Settings(declare.Parameters):
    segments: Input | None = declare.table("Segments", "From segment-roads.", None)
    rain: list[Input] = declare.file(
        "Rain",
        "Times and rain at any step: one series, or several gauges told apart by a gauge column, "
        "a column each, or the files' names.",
        [],
    )
    gauges: Input | None = declare.table(
        "Gauges",
        "Ids with points, or with longitude and latitude. Not needed for one series.",
        None,
    )
    tide: list[Input] = declare.file("Tide", "Times and water levels at one place.", [])
    events: Input | None = declare.table(
        "Events",
        "A date, or a start and an end, and optionally an event name. Without it, series of up to "
        "a week are one forecast, and "
        "longer ones give every day that has observed labels, or else picked days.",
        None,
    )
    depth_rasters: list[Path] = declare.raster(
        "Labels: depth rasters", "Each with its event's name or date in its file name.", []
    )
    level_rasters: list[Path] = declare.raster(
        "Labels: water-level rasters",
        "Named like depth rasters. They need the DEM.",
        [],
        advanced=True,
    )
    dem: Path | None = declare.raster(
        "DEM",
        "Adds the water balance's depths, from which a model learns more. Water-level rasters need "
        "it too.",
        None,
    )
    water: Input | None = declare.vector(
        "Sea",
        "Where the tide sets the level. By default, low ground that is open to the DEM's edge.",
        None,
        geometry=["line", "polygon"],
        advanced=True,
        needs="dem",
    )
    drainage: float = declare.option(
        "Drainage",
        "What drains and soil take each hour, in the water balance.",
        factors.DRAINAGE_MM_H,
        unit="mm/h",
        minimum=0,
        maximum=1000,
    )
    sea_level: float = sea_level()
    highest_ground: float | None = highest_ground()
    depth_table: Input | None = declare.table(
        "Labels: depth table",
        "Rows of segment or sensor, time or event, and depth. It may list only the floods.",
        None,
        advanced=True,
    )
    sensors: Input | None = declare.table(
        "Sensors",
        "Those of the depth table: ids with points, or with longitude and latitude, and optionally "
        "the dates when each was installed and removed.",
        None,
        advanced=True,
    )
    unlisted: observations.Unlisted = declare.option(
        "Unlisted depths",
        "What a day in service without a row in the depth table was. Auto takes it as dry if the "
        "table lists only floods.",
        "auto",
    )
    flood_reports: Input | None = declare.table(
        "Labels: flood reports",
        "Points, or longitude and latitude, each with a time.",
        None,
        advanced=True,
    )
    hourly_tables: list[Input] = declare.file(
        "Hourly tables",
        "In place of rain, tide and labels: FID_, DateTime, RH, HR_2, HR_72, TD_HR, w_depth, ELV, "
        "DTW and TWI.",
        [],
        advanced=True,
    )
    flood_depth: float = flood_depth()
    high_tide: float = declare.option(
        "High tide",
        "Hours above it are counted; in the DEM's datum.",
        factors.HIGH_TIDE_M,
        unit="m",
    )
    rain_days: int | None = _days_to_pick("Rain days", "Top rain", _DAYS["rainy"])
    tide_days: int | None = _days_to_pick("Tide days", "Top tide", _DAYS["tidal"])
    quiet_days: int | None = _days_to_pick("Quiet days", "Calm", _DAYS["quiet"])
    quiet_is_dry: bool = declare.option(
        "Quiet days are dry", "Give depth 0 to quiet days that have no depths.", False
    )
    segment_column: str = declare.column("Segment column", "The id.", "segment", of="segments")
    gauge_column: str | None = declare.column(
        "Gauge id column", "By default, gauge, site, station, code or id.", None, of="gauges"
    )
    report_time_column: str | None = declare.column(
        "Report time column", "By default, datetime, date or time.", None, of="flood_reports"
    )
    report_distance: float = declare.option(
        "Report distance",
        "How far from its segment a report or sensor may lie.",
        30.0,
        unit="m",
        minimum=0.1,
    )
    report_delay: float = declare.option(
        "Report delay", "How long after its event a report may come.", 24.0, unit="h", minimum=0
    )
    depth_unit: str = declare.option(
        "Depth unit",
        "Any length, for depths and water levels. Auto takes the stated unit, else the DEM's for "
        "levels, else metres.",
        "auto",
    )
    elevation_unit: ElevationUnit = options.elevation_unit()
    jobs: int | None = declare.jobs()
    output: Path = declare.table_output("Road events", "A row for each segment and event.")
    events_output: Path | None = declare.table_output(
        "Event list", "The events with their times, rain and tide.", None, advanced=True
    )


class Parameters(WeatherFiles, Settings):
    @property
    def label_sources(self) -> int:
        sources = self.depth_rasters, self.level_rasters, self.depth_table, self.flood_reports
        return sum(map(bool, sources))

    @property
    def days_to_pick(self) -> dict[str, int]:
        given = {"rainy": self.rain_days, "tidal": self.tide_days, "quiet": self.quiet_days}
        return {kind: count for kind, count in given.items() if count is not None}

    @property
    def takes_every_day(self) -> bool:
        is_observed = bool(self.depth_table or self.flood_reports)
        return is_observed and not (self.events or self.days_to_pick or self.quiet_is_dry)

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        series, rasters = self.rain or self.tide, self.depth_rasters or self.level_rasters
        problems = {
            "Give one source of labels, not several.": self.label_sources > 1,
            "Water-level rasters need the DEM.": self.level_rasters and not self.dem,
            "Sensors need a depth table.": self.sensors and not self.depth_table,
            "A what-if changes the rain or tide, so it cannot have labels.": self.is_what_if
            and self.label_sources,
            "With hourly tables, give no rain, tide or labels.": self.hourly_tables
            and (series or self.label_sources),
            "Hourly tables take one tide offset.": self.hourly_tables and len(self.tide_offset) > 1,
            "Give the segments.": not (self.segments or self.hourly_tables),
            "Give both rain and tide.": not (self.rain and self.tide)
            and (series or not (rasters or self.hourly_tables)),
        }
        for problem, found in problems.items():
            if found:
                raise ValueError(problem)
        return self
