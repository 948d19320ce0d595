"""The parameters that every tool which derives factors from a DEM shares."""

from typing import Any

from floodxai.runtime import parameters as declare

# "auto", or any unit of length.
ElevationUnit = str


def dem(default: Any = ...) -> Any:
    return declare.raster("DEM", "Ground elevation, in any CRS. Outputs take its grid.", default)


def dem_tiles(default: Any = ...) -> Any:
    help = (
        "Ground elevation, in any CRS: one raster, or tiles as files, a folder or a wildcard. "
        "Outputs take the grid of the finest."
    )
    return declare.raster("DEM", help, default)


def elevation_unit() -> Any:
    help = (
        "Such as metre, foot or cm, for a DEM that states none. Auto takes what the DEM states, "
        "else metres; a grid in feet must have it stated or set."
    )
    return declare.option("Elevation unit", help, "auto")


def rivers() -> Any:
    help = "River lines or polygons. Without them, rivers come from flow accumulation."
    return declare.vector("Rivers", help, None, geometry=["line", "polygon"], needs="dem")


def river_area() -> Any:
    help = "The catchment at which a stream counts as a river."
    return declare.option("River catchment", help, 1.0, unit="km²", minimum=0.0001)


def inflows() -> Any:
    help = (
        "Points where rivers enter the DEM, with the catchment area that each brings, or 0 where "
        "none enters. A run's layer of entering rivers will do, once its areas are typed in."
    )
    return declare.vector(
        "Inflow points", help, None, geometry=["point"], advanced=True, needs="dem"
    )


def inflow_area_column() -> Any:
    return declare.column("Inflow area column", "The area in km².", "area_km2", of="inflows")
