from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely

from floodxai.io.frames import index_of
from floodxai.io.outputs import TableOutput
from floodxai.io.rasters import open_raster
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.runtime.words import listed
from floodxai.susceptibility import exposure_report, methods
from floodxai.susceptibility.assets import read_assets, read_population, read_zones
from floodxai.susceptibility.exposure import (
    HIGH,
    NAMES,
    NOT_ASSESSED,
    ClassMap,
    Exposure,
    by_zone,
    zone_of,
)
from floodxai.susceptibility.map_raster import with_caveat

_LENGTH_COLUMNS = [f"km_{name.lower().replace(' ', '_')}" for name in NAMES]
_COUNTED = {"assets": "{:,.0f} assets", "km": "{:,.1f} km", "people": "{:,.0f} people"}


class Parameters(declare.Reported):
    susceptibility: Path = declare.raster("Susceptibility", "A susceptibility map, or its classes.")
    assets: Input = declare.table(
        "Assets", "Buildings, roads or sites: points, lines, polygons or a table with coordinates."
    )
    population: Input | None = declare.layer(
        "Population", "A raster of people in each cell, or polygons or points with a count.", None
    )
    population_column: str | None = declare.option(
        "Population column", "The count, if it has no usual name such as population.", None
    )
    zones: Input | None = declare.vector(
        "Zones", "Wards or districts to count by.", None, geometry=["polygon"]
    )
    zone_column: str | None = declare.column(
        "Zone name column", "Zones of one name are counted together.", None, of="zones"
    )
    output: Path = declare.table_output(
        "Exposed assets", "The assets with their class and score, and lines with km in each class."
    )
    summary_output: Path | None = declare.table_output(
        "Exposure by class and zone",
        "Assets, kilometres and people. By default, beside the main output.",
        None,
    )


@tool(
    "Flood exposure",
    group="Susceptibility",
    tags=["assets", "buildings", "roads", "population", "zones", "overlay"],
    results={
        "exposed_assets": "Assets in the high and very high classes",
        "exposed_km": "Kilometres in those classes",
        "exposed_people": "People in those classes",
        "assets_not_assessed": "Assets that the map says too little about",
    },
)
def flood_exposure(p: Parameters) -> Result:
    """Gives each building, road or site its class, and counts assets, kilometres and people.

    An asset takes the highest class and score that it touches. Kilometres and people are split
    between the classes and zones that they lie in. What lies off the map is not assessed.

    Source:
        Lines and polygons are cut exactly at the edges of the map's cells, and people are shared
        out by area.

    Example:
        >>> import floodxai
        >>> dem, floods = "sample/susceptibility/dem.tif", "sample/susceptibility/floods.gpkg"
        >>> quick = {"factors": ["hand_10km2", "slope"], "samples": 500}
        >>> mapped = floodxai.map_susceptibility(dem=dem, inventory=floods, **quick).raster
        >>> buildings = "sample/susceptibility/buildings.gpkg"
        >>> result = floodxai.flood_exposure(susceptibility=mapped, assets=buildings)
        >>> int(result.tables["summary"]["assets"].sum()), list(result.table)[-4:]
        (1500, ['class', 'class_name', 'score', 'assessed_share'])
    """
    classes = ClassMap(open_raster(p.susceptibility, "susceptibility map"))
    grid = classes.raster.grid
    with feedback.step("Reading the assets", 0, 0.2):
        assets, shapes = read_assets(p.assets, grid)
        names, zones = read_zones(p.zones, p.zone_column, grid) if p.zones else ([], shapes[:0])
    with feedback.step("Laying them over the map", 0.2, 0.7):
        found = classes.exposure(shapes)
        if not found.assessed_share.any():
            raise InputError(
                f"No asset of {p.assets.name} lies where {p.susceptibility.name} has a class. "
                "Check the CRS of both."
            )
        zone, is_line = zone_of(shapes, zones), shapely.get_dimensions(shapes) == 1
        amounts = {"assets": by_zone(np.eye(len(NAMES))[found.classes], zone, len(zones))}
        if is_line.any():
            amounts["km"] = classes.kilometres(shapes[is_line], zones)
    if p.population:
        with feedback.step("Counting people", 0.7, 1):
            parts = read_population(p.population, p.population_column, grid, zones)
            amounts["people"] = np.sum([classes.people(*part, zones) for part in parts], axis=0)
        if not amounts["people"][:, :NOT_ASSESSED].any():
            raise InputError(f"Nobody of {p.population.name} lives on the map. Check its CRS.")
    names.append("Outside the zones" if p.zones else "All")
    added = _asset_columns(found, is_line)
    if p.zones:
        added["zone"] = np.array(names)[zone]
    layer, summary = _with_columns(assets, added), _summary(names, amounts)
    totals = {name: amount.sum(axis=0) for name, amount in amounts.items()}
    exposed = {name: total[HIGH:NOT_ASSESSED].sum() for name, total in totals.items()}
    values = {f"exposed_{name}": exposed.get(name) for name in _COUNTED} | {
        "exposed_assets": int(exposed["assets"]),
        "assets_not_assessed": int(totals["assets"][NOT_ASSESSED]),
    }
    numbered = layer.set_axis(layer.index + 1)
    tables = {
        "output": TableOutput(numbered, exposure_report.STYLE, index=index_of(p.assets)),
        "summary_output": TableOutput(summary, beside="_summary.csv"),
    }
    finding = with_caveat(_finding(totals), classes.raster)
    done = methods.exposure(
        lines=bool(is_line.any()), people=bool(p.population), zones=bool(p.zones)
    )
    sections = exposure_report.sections(layer, summary, geopandas.GeoSeries(zones, crs=grid.crs))
    return Result(finding, values, sections, tables=tables, methods=done)


def _asset_columns(found: Exposure, is_line: np.ndarray) -> pd.DataFrame:
    classes = found.classes
    is_assessed = classes != NOT_ASSESSED
    columns = pd.DataFrame(
        {
            "class": pd.Series(classes, dtype="Int32").where(is_assessed),
            "class_name": pd.Series(NAMES).take(classes).array,
            "score": np.where(is_assessed, found.score, np.nan),
            "assessed_share": found.assessed_share.round(4),
        }
    )
    if is_line.any():
        columns[_LENGTH_COLUMNS] = np.where(is_line[:, None], found.size, np.nan)
    return columns


def _with_columns(assets: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """Many road layers have a ``class`` of their own, which is kept under another name."""
    for name in [name for name in assets if name.lower() in added]:
        free = f"asset_{name}"
        while free.lower() in map(str.lower, assets):
            free = f"asset_{free}"
        feedback.say(f"The assets' own column {name} is now called {free}.")
        assets = assets.rename(columns={name: free})
    return assets.join(added)


def _summary(zones: list[str], amounts: dict[str, np.ndarray]) -> pd.DataFrame:
    index = pd.MultiIndex.from_product([zones, NAMES], names=["zone", "class_name"])
    table = pd.DataFrame({name: amount.ravel() for name, amount in amounts.items()}, index)
    if not any(amount[-1].any() for amount in amounts.values()):
        table = table[: -len(NAMES)]
    table = table.groupby(index.names, sort=False).sum().astype({"assets": int}).reset_index()
    numbers = {name: number for number, name in enumerate(NAMES[:NOT_ASSESSED])}
    table.insert(1, "class", table["class_name"].map(numbers).astype("Int32"))
    return table


def _finding(totals: dict[str, np.ndarray]) -> str:
    exposed, unknown = [], []
    for name, total in totals.items():
        high = total[HIGH:NOT_ASSESSED].sum()
        share = high / (total[:NOT_ASSESSED].sum() or 1)
        exposed.append(f"{_COUNTED[name].format(high)} ({share:.0%})")
        if total[NOT_ASSESSED].round(1):
            unknown.append(_COUNTED[name].format(total[NOT_ASSESSED]))
    finding = f"Of what was assessed, the high and very high classes hold {listed(exposed)}."
    if unknown:
        finding += f" Off the map or on nodata, and so not assessed: {', '.join(unknown)}."
    return finding
