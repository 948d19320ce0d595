from pathlib import Path

import numpy as np

from floodxai.io.outputs import TableOutput
from floodxai.io.rasters import create_raster, open_raster
from floodxai.io.styles import Ramp
from floodxai.peaks.reports import events_report, methods
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.attributes import AREA
from floodxai.series.options import column_names
from floodxai.terrain import descriptors, options
from floodxai.terrain.basins import Basins, delineate
from floodxai.terrain.d8 import Coding, read_d8, swallowed_basins
from floodxai.terrain.dem import Dem
from floodxai.terrain.flow import Flow, route
from floodxai.terrain.options import ElevationUnit
from floodxai.terrain.outlets import STATED_AREA, read_outlets, snap_outlets
from floodxai.terrain.reading import read_dem


class Parameters(declare.Reported):
    outlets: Input = declare.table(
        "Outlets",
        "Points, or a table with latitude and longitude, or with x and y in the grid's reference "
        "system. Other columns are carried over.",
    )
    dem: Path | None = declare.raster("DEM", "It must cover the whole of each basin.", None)
    d8: Path | None = declare.raster(
        "D8 grid", "Flow directions to use in place of the DEM's own.", None
    )
    d8_coding: Coding | None = declare.option(
        "D8 coding",
        "esri: 1 east, 2 south-east to 128, as in HydroSHEDS and MERIT. north-clockwise: 1 north "
        "to 8 north-west. ldd: PCRaster's keypad. The others are those programs' own.",
        None,
        advanced=False,
    )
    rasters: list[Path] = declare.raster(
        "Rasters to average", "Such as soil, curve number or climate: a column per band.", []
    )
    site_column: str = declare.column("Site column", "The outlet's id.", "site", of="outlets")
    area_column: str = declare.column(
        "Area column", "The stated area in km², which picks the right river.", AREA, of="outlets"
    )
    x_column: str | None = declare.column(
        "X column", "In a table, if not longitude, easting or x.", None, of="outlets"
    )
    y_column: str | None = declare.column(
        "Y column", "In a table, if not latitude, northing or y.", None, of="outlets"
    )
    snap_distance: float | None = declare.option(
        "Snap distance",
        "How far an outlet may move. By default 500 m or 3 cells, whichever is more.",
        None,
        unit="m",
        minimum=0,
        maximum=50_000,
    )
    river_area: float | None = declare.option(
        "Area at which a river starts",
        "For snapping and drainage density. By default 1 km² or 5 cells, whichever is more.",
        None,
        unit="km²",
        minimum=1e-6,
    )
    elevation_unit: ElevationUnit = options.elevation_unit()
    jobs: int | None = declare.jobs()
    output: Path = declare.table_output("Basins", "A polygon per outlet, with its descriptors.")
    flow_distance_output: Path | None = declare.raster_output(
        "Flow distance", "In km along the flow, for the rain moments of flood-events.", None
    )


@tool(
    "Delineate and describe basins",
    group="Peak discharge",
    tags=["catchment", "watershed", "morphometry", "snap", "zonal mean"],
    results={"basins": "Basins delineated"},
    needed_unless={"dem": ["d8"], "d8": ["dem"]},
)
def basin_descriptors(p: Parameters) -> Result:
    """Delineates the basin above each outlet, and measures its size, shape, drainage and relief.

    An outlet moves to the nearby cell that best fits its stated area, or else to the nearest river.
    With a D8 grid and no DEM, the relief descriptors are left out. Describe gauged and ungauged
    basins with the same grid and settings, since slope and drainage density depend on them.

    Source:
        Potdar et al. 2021, doi:10.1175/JHM-D-20-0302.1.

    Example:
        >>> import floodxai
        >>> given = {"dem": "sample/peaks/dem.tif", "outlets": "sample/peaks/ungauged.gpkg"}
        >>> sorted(floodxai.basin_descriptors(**given).table["site"])
        ['NEW1', 'NEW2', 'NEW3']
    """
    rasters = [open_raster(path, "raster") for path in p.rasters]
    with feedback.step("Routing the flow", 0, 0.6):
        flow, dem = _read_terrain(p)
        grid, upstream_km2 = flow.grid, flow.upstream_area_km2()
    river_km2 = p.river_area or max(1, 4.99 * grid.cell_size_m**2 / 1e6)
    reach_m = max(500, 3 * grid.cell_size_m) if p.snap_distance is None else p.snap_distance
    with feedback.step("Delineating the basins", 0.6, 0.9):
        outlets = read_outlets(p.outlets, column_names(p), grid)
        outlets = snap_outlets(outlets, grid, upstream_km2, river_km2=river_km2, reach_m=reach_m)
        basins = delineate(flow, outlets.pop("cell").to_numpy())
        measured = descriptors.network_descriptors(basins, flow, upstream_km2, river_km2)
        as_stated = np.abs(measured[AREA] / outlets[STATED_AREA].to_numpy() - 1) < 0.05
        measured["may_be_cut_off"] &= ~as_stated
        if p.d8 and (swallowed := swallowed_basins(basins, flow, upstream_km2) & ~as_stated).any():
            raise InputError(
                f"A river ends in nodata inside {p.d8.name}, just above the basin of "
                f"{outlets['site'][swallowed].iloc[0]}. Give the DEM without --d8, or fill the "
                "gap. If the basin does begin there, state its area in the outlets."
            )
        if dem:
            measured |= descriptors.relief_descriptors(basins, dem, measured)
        measured |= descriptors.raster_means(basins, rasters, ["site", "geometry", *measured])
    layer, points = descriptors.basin_layer(basins, outlets, measured)
    if p.flow_distance_output:
        _write_distance(p.flow_distance_output, basins)
    return Result(
        events_report.basins_finding(layer),
        {"basins": len(layer)},
        events_report.basins_sections(layer, points),
        methods=methods.of_basins(len(layer), grid.cell_size_m, reach_m, river_km2),
        tables={"output": TableOutput(layer, events_report.size_style(layer, AREA, "km²"))},
    )


def _read_terrain(p: Parameters) -> tuple[Flow, Dem | None]:
    if p.d8 and not p.d8_coding:
        raise InputError(
            "A D8 grid needs its coding, since the same numbers mean other directions."
        )
    dem = read_dem(p.dem, p.elevation_unit) if p.dem else None
    if p.d8 and p.d8_coding:
        return read_d8(p.d8, p.d8_coding), dem
    if dem is None:
        raise InputError("Give a DEM, or a D8 grid with its coding.")
    return route(dem), dem


def _write_distance(path: Path, basins: Basins) -> None:
    """Voids of the DEM keep their distance: they are part of a basin, and rain falls on them."""
    distance_km = basins.distance_km[basins.window.toslices()]
    style = Ramp(0, float(np.nanmax(distance_km)))
    grid = basins.grid.part(basins.window)
    with create_raster(path, grid, {"flow_distance": "km"}, style=style) as raster:
        raster.write(distance_km[None])
