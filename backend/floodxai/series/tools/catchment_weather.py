from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from floodxai.io.outputs import TableOutput
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.runtime.words import counted, some_of
from floodxai.series import summary
from floodxai.series.grids.catchments import catchment_series
from floodxai.series.grids.files import open_grids
from floodxai.series.grids.options import GridOptions, settings_of
from floodxai.series.grids.source import WEATHER, GridSettings
from floodxai.series.screening import check_water_balance
from floodxai.series.sites import match_ids, read_catchments
from floodxai.series.table import read_series
from floodxai.series.time import parse_zone
from floodxai.series.variables import ICE_CODE


def _variable(name: str) -> Any:
    help = "Its name in the files, if that is not a usual one. The word none leaves it out."
    return declare.option(f"{name.capitalize()} variable", help, None)


def _unit(name: str) -> Any:
    return declare.option(f"Unit of {name}", "Replaces the unit that the files state.", None)


class Parameters(GridOptions, declare.Reported):
    grids: list[Input] = declare.file(
        "Weather grids",
        "NetCDF files or GeoTIFFs with daily or finer steps, or folders or archives of them; in "
        "Python also an xarray Dataset or DataArray.",
        extensions=[".nc", ".nc4", ".tif", ".zip"],
    )
    catchments: Input = declare.vector("Catchments", "Their outlines.", geometry=["polygon"])
    site_column: str | None = declare.column(
        "Site column",
        "The catchments' id. By default site, gauge_id or the like.",
        None,
        of="catchments",
        advanced=False,
    )
    series: Input | None = declare.table(
        "Discharge",
        "A series table, whose discharge, runoff, level and ice codes are joined.",
        None,
    )
    min_cover: float = declare.option(
        "Minimum cover",
        "A day needs values over this share of a catchment.",
        0.8,
        minimum=0,
        maximum=1,
    )
    time_zone: str | None = declare.option(
        "Time zone", "In which days begin, such as UTC-5 or Europe/Berlin. By default UTC.", None
    )
    precipitation_variable: str | None = _variable("precipitation")
    temperature_variable: str | None = _variable("temperature")
    radiation_variable: str | None = _variable("radiation")
    precipitation_unit: str | None = _unit("precipitation")
    temperature_unit: str | None = _unit("temperature")
    radiation_unit: str | None = _unit("radiation")
    output: Path = declare.table_output("Series", "A row per catchment and day.")
    sites_output: Path | None = declare.table_output(
        "Sites", "The catchments with their position, area and cover.", None, advanced=True
    )


@tool(
    "Catchment weather from grids",
    group="Series",
    tags=["netcdf", "era5", "zonal", "basin", "forcing"],
    results={"sites": "Number of catchments", "rows": "Number of rows"},
)
def catchment_weather(p: Parameters) -> Result:
    """Averages gridded weather over catchments, day by day, and joins their discharge.

    Each cell counts by the area that the catchment covers of it. Units are converted, finer steps
    become days, and temperature is the middle of the day's extremes where the grids have no mean.

    Source:
        The share of each cell that a catchment covers comes from the package exactextract.

    Example:
        >>> import floodxai, xarray
        >>> outlets, dem = "sample/peaks/ungauged.gpkg", "sample/peaks/dem.tif"
        >>> basins = floodxai.basin_descriptors(outlets=outlets, dem=dem).table
        >>> rain = xarray.load_dataset("sample/peaks/rain.nc").sel(time="2020")
        >>> floodxai.catchment_weather(grids=rain, catchments=basins).table.shape
        (1098, 3)
    """
    sites = read_catchments(p.catchments, p.site_column)
    river = ("discharge", "runoff", "level", ICE_CODE)
    gauges = read_series(p.series, optional=river) if p.series else None
    if gauges is not None:
        gauges = _of_catchments(gauges, pd.Index(sites["site"]))
    polygons, zone = sites.set_index("site").geometry, parse_zone(p.time_zone)
    with feedback.step("Reading the grids", 0, 0.85), open_grids(p.grids, _settings(p)) as sources:
        series, cover = catchment_series(sources, polygons, min_cover=p.min_cover, zone=zone)
    for variable, name in _settings(p).names.items():
        if name and variable not in series:
            raise InputError(f"No file has the variable {name} for {variable}.")
    if gauges is not None:
        series = series.merge(gauges, how="left", on=["site", "date"])
        if series[gauges.columns[2:]].isna().all(axis=None):
            feedback.warn("The discharge has no value on any day of the grids.")
        check_water_balance(series, sites.set_index("site")["area_km2"].to_dict())
    per_site = summary.summarise(series).assign(cover=cover)
    described = sites.join(per_site, on="site")
    return Result(
        f"The table has {summary.describe(series, per_site)}.",
        {"sites": len(per_site), "rows": len(series), "cover": cover.to_dict()},
        summary.sections(series, per_site),
        tables={"output": TableOutput(series), "sites_output": TableOutput(described)},
        methods=f"Gridded weather was averaged over {counted(len(per_site), 'catchment')}, with "
        "each cell weighted by the area of it that the catchment covers, from the package "
        f"exactextract. A day needed all its steps, with values over {p.min_cover:.0%} of the "
        f"catchment. Any finer steps were made into days from midnight {p.time_zone or 'UTC'}."
        f"{' Gauge records were joined by site and date.' if p.series else ''} "
        f"{summary.in_words(series)}",
    )


def _settings(p: Parameters) -> GridSettings:
    names = {variable: getattr(p, f"{variable}_variable") for variable in WEATHER}
    names = {variable: name for variable, name in names.items() if (name or "").lower() != "none"}
    units = {variable: getattr(p, f"{variable}_unit") for variable in names}
    return replace(settings_of(p), variables=tuple(names), names=names, units=units)


def _of_catchments(gauges: pd.DataFrame, catchments: pd.Index) -> pd.DataFrame:
    if len(gauges.columns) == 2:
        raise InputError("The discharge table has no values of discharge, runoff or level.")
    ids = pd.Index(gauges["site"].unique())
    rows = match_ids(catchments, ids)
    if len(ids) == len(catchments) == 1 and rows[0] < 0:
        feedback.warn(f"The one gauge, {ids[0]}, is joined to the one catchment, {catchments[0]}.")
        rows[0] = 0
    if (rows < 0).all():
        raise InputError(
            f"No catchment ({some_of(catchments, 3)}) is a site of the discharge table "
            f"({some_of(ids, 3)}). Check the site column."
        )
    if (rows < 0).any():
        feedback.warn(f"These catchments have no discharge: {some_of(catchments[rows < 0])}.")
    renamed = dict(zip(ids[rows[rows >= 0]], catchments[rows >= 0], strict=True))
    return gauges.assign(site=gauges["site"].map(renamed)).dropna(subset="site")
