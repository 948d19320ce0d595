from pathlib import Path
from typing import Literal

import numpy as np

from floodxai.io.rasters import create_raster
from floodxai.io.styles import Ramp, save_raster_style
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.terrain import options
from floodxai.terrain.factors import FACTORS, compute_factors, in_fastest_order
from floodxai.terrain.options import ElevationUnit
from floodxai.terrain.reading import read_dem, read_river_network


class Parameters(declare.Parameters):
    dem: list[Path] = options.dem_tiles()
    rivers: Input | None = options.rivers()
    factors: list[Literal[*FACTORS]] = declare.option(  # type: ignore[valid-type]
        "Factors", "Only these factors. By default, all.", []
    )
    river_area: float = options.river_area()
    inflows: Input | None = options.inflows()
    inflow_area_column: str = options.inflow_area_column()
    elevation_unit: ElevationUnit = options.elevation_unit()
    jobs: int | None = declare.jobs()
    output: Path = declare.raster_output("Terrain factors", "One named band for each factor.")


@tool(
    "Terrain factors",
    group="Susceptibility",
    tags=["dem", "slope", "twi", "hand", "drainage"],
    front=["dem", "rivers", "inflows", "factors"],
)
def terrain_factors(p: Parameters) -> Result:
    """Derives flood conditioning factors from a DEM.

    Slope, aspect, curvature, convergence, TPI, TRI, SPI, STI, TWI and depth to water; height above
    and distance to drainage at several stream sizes; and relative elevation at several scales.

    Source:
        Horn (1981, doi:10.1109/PROC.1981.11918) for slope and aspect, Beven and Kirkby (1979,
        doi:10.1080/02626667909491834) for TWI, and Rennó et al. (2008,
        doi:10.1016/j.rse.2008.03.018) for height above drainage.

    Example:
        >>> import floodxai
        >>> dem = "sample/susceptibility/dem.tif"
        >>> floodxai.terrain_factors(dem=dem, factors=["slope", "hand"]).raster.shape
        (2, 400, 400)
    """
    names = list(dict.fromkeys(p.factors or FACTORS))
    with feedback.step("Reading the DEM", 0, 0.05):
        dem = read_dem(p.dem, p.elevation_unit)
    order = in_fastest_order(names)
    rivers = read_river_network(
        dem,
        area_km2=p.river_area,
        rivers=p.rivers,
        inflows=p.inflows,
        inflow_area_column=p.inflow_area_column,
    )
    factors = compute_factors(dem, order, rivers)
    bands = {name: FACTORS[name].unit for name in names}
    with (
        feedback.step("Computing factors", 0.05, 1),
        create_raster(p.output, dem.grid, bands, overviews=False) as raster,
    ):
        for band in (names.index(name) + 1 for name in order):
            values = next(factors)
            if band == 1:
                style = Ramp(float(np.nanmin(values)), float(np.nanmax(values)))
            raster.write_band(band, values)
            del values
    save_raster_style(p.output, style)
    finding = f"Derived {len(names)} terrain factors for {dem.grid.cells:,} cells."
    streams = "mapped rivers" if p.rivers else f"streams that drain {p.river_area:g} km²"
    methods = (
        f"Terrain factors ({', '.join(names)}) were derived from a DEM with cells of "
        f"{dem.grid.cell_size_m:.3g} m. Where a factor needs them, flow is routed by D8 on the "
        f"filled DEM, and the rivers are {streams}. {terrain_factors.source}"
    )
    return Result(finding, {"factors": names}, methods=methods)
