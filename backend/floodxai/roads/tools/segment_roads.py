from pathlib import Path

import numpy as np
import pandas as pd

from floodxai.io.outputs import TableOutput
from floodxai.io.vectors import read_vector
from floodxai.roads import factors
from floodxai.roads.inputs.columns import DATUM_COLUMN, datum_of_raster
from floodxai.roads.inputs.ground import read_water
from floodxai.roads.inputs.osm import only_roads
from floodxai.roads.reports import events as report
from floodxai.roads.segments import (
    on_streets,
    street_names,
    with_attributes,
)
from floodxai.roads.tools._options import highest_ground, sea_level
from floodxai.roads.tools._segment_options import Cutting
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.terrain import options
from floodxai.terrain.options import ElevationUnit
from floodxai.terrain.reading import read_dem


class Settings(declare.Parameters):
    roads: Input = declare.vector("Roads", "Centre lines, in any CRS.", geometry=["line"])
    dem: Path = declare.raster("DEM", "Bare-earth elevation, in any CRS.")
    water: Input | None = declare.vector(
        "Surface water",
        "Shores and rivers, for depth to water. By default, the DEM's sea and streams.",
        None,
        geometry=["line", "polygon"],
    )
    sea_level: float = sea_level()
    highest_ground: float | None = highest_ground()
    elevation_unit: ElevationUnit = options.elevation_unit()
    jobs: int | None = declare.jobs()
    output: Path = declare.table_output("Segments", "A line for each, with its terrain factors.")


class Parameters(Cutting, Settings):
    pass


@tool(
    "Cut roads into segments",
    group="Roads",
    tags=["street", "split", "elevation", "twi", "depth to water"],
    results={"segments": "Number of segments", "length_km": "Length (km)"},
)
def segment_roads(p: Parameters) -> Result:
    """Cuts roads into segments, each with its elevation, wetness index and depth to water.

    A segment keeps its road's attributes. Its id comes from its position, so it stays the same
    when other roads are added, removed or reordered. Bridges and tunnels get no terrain factors,
    because a bare-earth DEM does not show their level; later maps mark them as not assessed.

    Source:
        Xie et al. 2025, doi:10.21203/rs.3.rs-7476416/v1.

    Example:
        >>> import floodxai
        >>> roads, dem = "sample/roads/roads.gpkg", "sample/roads/dem.tif"
        >>> cut = floodxai.segment_roads(roads=roads, dem=dem)
        >>> list(cut.table.filter(["street", "EV", "DTW", "TWI"]))
        ['street', 'EV', 'DTW', 'TWI']
    """
    roads = only_roads(read_vector(p.roads, "road layer", ["line"]))
    attributes = roads.drop(columns=roads.geometry.name)
    streets = street_names(attributes, p.street_column)
    with feedback.step("Cutting the roads", 0, 0.1):
        segments = p.cut(roads)
    with feedback.step("Working out the terrain factors", 0.1, 0.9):
        terrain = _terrain(p, segments)
    off_ground = segments["off_ground"].to_numpy()
    off_dem = terrain.isna().any(axis=1).to_numpy() & ~off_ground
    segments[factors.TERRAIN_NAMES] = terrain[factors.TERRAIN_NAMES].to_numpy()
    if datum := datum_of_raster(p.dem):
        segments[DATUM_COLUMN] = datum
    if off_dem.any():
        feedback.warn(
            f"{off_dem.sum():,} segments{on_streets(segments[off_dem])} lie mostly off the DEM or "
            "on its nodata. They have no terrain factors and will not be assessed."
        )
    copied = [name for name in attributes if name == "street" and attributes[name].equals(streets)]
    segments = with_attributes(segments, attributes.drop(columns=copied))
    segments = segments.reset_index(drop=True)
    length_km = segments["length_m"].sum() / 1000
    return Result(
        f"Cut {length_km:,.1f} km of road into {len(segments):,} segments, of which "
        f"{off_ground.sum():,} are bridges or tunnels.",
        {
            "segments": len(segments),
            "length_km": length_km,
            "bridges_and_tunnels": off_ground.sum(),
            "off_dem": off_dem.sum(),
        },
        [report.terrain_section(segments)],
        tables={"output": TableOutput(segments, report.segments_style(segments))},
        methods=report.segments_methods(len(segments), p.length, p.width, has_water=bool(p.water)),
    )


def _terrain(p: Parameters, segments: pd.DataFrame) -> pd.DataFrame:
    dem = read_dem(p.dem, p.elevation_unit)
    if p.highest_ground is not None:
        dem.elevation[dem.elevation > p.highest_ground] = np.nan
    return factors.segment_terrain(segments, dem, read_water(p.water, dem), p.sea_level)
