from dataclasses import replace
from datetime import tzinfo
from itertools import cycle
from pathlib import Path
from typing import Literal

import geopandas

from floodxai.io.outputs import TableOutput
from floodxai.io.rasters import open_raster
from floodxai.peaks import inputs
from floodxai.peaks.design import Antecedent, DesignStorm, Shape
from floodxai.peaks.events import EventSettings, build_events
from floodxai.peaks.records import SiteRecord, common_step, split_by_site
from floodxai.peaks.reports import events_report, methods
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.grids.basin_rain import GriddedRain
from floodxai.series.grids.files import open_grids
from floodxai.series.grids.options import GridOptions, settings_of
from floodxai.series.options import SeriesInput, SiteColumns, column_names, variable_column
from floodxai.series.time import parse_zone
from floodxai.terrain import nesting

MAX_DESIGN_MM, MAX_DESIGN_HOURS = 5000, 720


class _Sites(declare.Parameters):
    sites: Input = declare.table(
        "Sites", "A row per basin with its area and attributes, as basin-descriptors writes."
    )


class Parameters(GridOptions, SiteColumns, SeriesInput, _Sites, declare.Reported):
    series: Input | None = declare.table(  # type: ignore[assignment]
        "Series",
        "Daily or finer discharge (or runoff), basin-mean precipitation and temperature. A site "
        "without discharge gets rows for its largest storms.",
        None,
    )
    level_column: str = variable_column("level")
    rain_grids: list[Input] = declare.file(
        "Rain grids",
        "NetCDF files, GeoTIFFs with the end of their step in the name, or folders or archives "
        "of them; in Python also xarray objects. They replace the series' precipitation, and the "
        "sites must be polygons.",
        [],
    )
    rain_unit: str | None = declare.option(
        "Unit of the rain grids", "Such as mm, 0.1mm, mm/h or m. By default, the files' own.", None
    )
    rain_variable: str | None = declare.option(
        "Variable of the rain grids", "Its name in the files, if that is not a usual one.", None
    )
    time_zone: str | None = declare.option(
        "Time zone",
        "Of a series that states none, such as UTC+1. Rain grids in UTC are moved to its standard "
        "time.",
        None,
    )
    flow_distance: Path | None = declare.raster(
        "Flow distance",
        "From basin-descriptors. With rain grids, it adds its moments.",
        None,
        needs="rain_grids",
    )
    design_depth: list[float] = declare.option(
        "Design depths",
        "Build a row per site for each of these basin-mean storms, in place of recorded ones. A "
        "series then gives only the climate.",
        [],
        unit="mm",
        advanced=False,
    )
    design_duration: list[float] = declare.option(
        "Design durations", "One for all depths, or one for each.", [24], unit="h", advanced=False
    )
    antecedent: list[Antecedent] = declare.option(
        "Antecedent states",
        "How wet the ground is before each design storm. One large storm in ten meets drier ground "
        "than dry, or wetter than wet.",
        ["usual"],
        advanced=False,
    )
    design_shape: Shape = declare.option(
        "Design shape",
        "nested makes the depth the wettest part of a longer storm, as real ones are. The others "
        "stand between dry days, and peak halfway or fall evenly.",
        "nested",
    )
    rain_step: int | None = declare.option(
        "Rain step",
        "Add rain up to steps of this length, which must match the model's. By default the "
        "record's own step, and 24 hours without a record.",
        None,
        unit="h",
        minimum=1,
        maximum=24,
    )
    quantile: float = declare.option(
        "Threshold quantile",
        "Of each gauge's discharge, where the sites give no action stage or threshold.",
        0.99,
        minimum=0.5,
        maximum=1,
    )
    stage_column: str | None = declare.column(
        "Action stage column",
        "In cm, or the unit that it states. By default action_stage.",
        None,
        of="sites",
    )
    threshold_column: str | None = declare.column(
        "Threshold column",
        "In m³/s, or the unit that it states. By default threshold.",
        None,
        of="sites",
    )
    screens: bool = declare.option(
        "Apply the paper's screens",
        "Leave out regulated sites, and the cold half-year of basins with over 20% snow.",
        True,
    )
    regulated_column: str | None = declare.column(
        "Regulation column", "Yes or no. By default regulated.", None, of="sites"
    )
    snow_column: str | None = declare.column(
        "Snow column", "By default snow_frac or frac_snow, else from the series.", None, of="sites"
    )
    storms_only: bool = declare.option(
        "Ignore discharge", "Treat every site as ungauged, and list its largest storms.", False
    )
    storms_per_year: float | None = declare.option(
        "Storms per year",
        "How many of the largest to list: by default 8 with discharge, and 3 without.",
        None,
        minimum=0.01,
        maximum=365,
    )
    preset: Literal["default", "paper"] = declare.option(
        "Preset",
        "paper ends each rain window at the observed peak, which an ungauged basin lacks.",
        "default",
    )
    output: Path = declare.table_output("Events", "A row per flood or storm.")


@tool(
    "Build flood events",
    group="Peak discharge",
    tags=["storm", "design storm", "lag time", "rain moments", "peaks over threshold"],
    results={"events": "Rows written", "sites": "Sites with rows"},
)
def flood_events(p: Parameters) -> Result:
    """Builds a row for each flood or storm, with its rain and its basin's attributes.

    With discharge, the rows are the floods, which are spells above the gauge's threshold, and the
    largest storms whether or not they flooded. They train a peak model. Without, the rows come from
    the rain record or from a design depth and duration, ready for predict-peaks. Rain grids add the
    spatial moments of each storm.

    Source:
        Potdar et al. 2021, doi:10.1175/JHM-D-20-0302.1.

    Example:
        >>> import floodxai
        >>> sites = "sample/peaks/ungauged.gpkg"
        >>> storms = floodxai.flood_events(sites=sites, design_depth=80).table
        >>> storms.loc[0, ["site", "storm"]].tolist()
        ['NEW1', '80 mm in 24 h']
    """
    if not (p.series or p.rain_grids or p.design_depth):
        raise InputError("Give a series, rain grids or a design depth.")
    designs, names = _designs(p), column_names(p)
    sites, records, zone = inputs.read_basins(p.sites, names), dict[str, SiteRecord](), None
    has_other_rain = bool(designs or p.rain_grids)
    if p.series:
        with feedback.step("Reading the series", 0, 0.3):
            series = inputs.read_records(p.series, names, sites, needs_water=not has_other_rain)
            records, zone = split_by_site(series), series["date"].dt.tz
    sites = inputs.sites_to_build(sites, list(records), every_site=has_other_rain)
    grids = _read_grids(p, sites, zone or parse_zone(p.time_zone)) if p.rain_grids else None
    recorded = (records[site].rain_step() for site in sites["site"] if site in records)
    settings = EventSettings(
        step=common_step([grids.step] if grids else recorded, p.rain_step),
        observed_windows=p.preset == "paper",
        designs=designs,
        **{name: value for name, value in p if name in EventSettings.__dataclass_fields__},
    )
    with feedback.step("Finding events", 0.7, 0.95):
        events = build_events(sites, records, grids, settings)
    for name in events.select_dtypes("datetime") if zone else ():
        events[name] = events[name].dt.tz_localize(zone)
    if floods := int(events["peak"].count()) if "peak" in events else 0:
        inputs.check_peaks(events, "the series")
    return Result(
        events_report.events_finding(events, floods, is_design=bool(designs)),
        {"events": len(events), "sites": events["site"].nunique(), "floods": floods},
        events_report.events_sections(events),
        methods=methods.of_events(events, settings),
        tables={"output": TableOutput(events)},
    )


def _designs(p: Parameters) -> list[DesignStorm]:
    depths, hours = p.design_depth, p.design_duration or [24]
    if depths and len(hours) not in (1, len(depths)):
        raise InputError(f"There are {len(depths)} design depths but {len(hours)} durations.")
    depths_fit = all(0 < depth <= MAX_DESIGN_MM for depth in depths)
    if not depths_fit or not all(0 < duration <= MAX_DESIGN_HOURS for duration in hours):
        raise InputError(
            f"A design storm needs a depth above 0 and up to {MAX_DESIGN_MM:,} mm, and a duration "
            f"above 0 and up to {MAX_DESIGN_HOURS} hours."
        )
    states: list[Antecedent] = p.antecedent or ["usual"]
    return [
        DesignStorm(depth, duration, p.design_shape, state)
        for depth, duration in zip(depths, cycle(hours))
        for state in dict.fromkeys(states)
    ]


def _read_grids(p: Parameters, sites: geopandas.GeoDataFrame, zone: tzinfo | None) -> GriddedRain:
    if not nesting.are_polygons(sites):
        raise InputError("Rain grids need the sites as polygons, as basin-descriptors writes them.")
    distance = open_raster(p.flow_distance, "flow distance") if p.flow_distance else None
    settings = replace(
        settings_of(p),
        variables=("precipitation",),
        names={"precipitation": p.rain_variable},
        units={"precipitation": p.rain_unit},
        option_prefix="rain",
    )
    with (
        feedback.step("Reading the rain grids", 0.3, 0.7),
        open_grids(p.rain_grids, settings) as sources,
    ):
        return GriddedRain(sources, sites, distance, zone)
