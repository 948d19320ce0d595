"""The sites table: a row per gauge or catchment, with its position."""

from collections.abc import Mapping, Sequence

import geopandas
import numpy as np
import pandas as pd

from floodxai.io.cells import Cells
from floodxai.io.longitudes import areas_km2, centres_in_degrees
from floodxai.io.missing import NEGATIVE_FILL_VALUES
from floodxai.io.paths import split_layer
from floodxai.io.points import WGS84, at_points, has_geometry, read_coordinates
from floodxai.io.tables import Column, read_table, unique_rows
from floodxai.io.vectors import clean_geometry
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.series.readings import SITE_NAMES
from floodxai.series.screening import check_water_balance

LARGEST_BASIN_KM2 = 7_500_000
_NAME_COLUMNS = ("name", "site_name", "station_name", "gauge_name")
_AREA_NAMES = ("catchment_area", "drainage_area", "basin_area", "drain_area")
# What an id gains or loses between sources: leading zeros, and the prefixes of USGS gauges.
_PREFIX = r"^(camels_|USGS-)?0*"


def area_column(source: str | None = None, *, required: bool = True) -> Column:
    """A catchment's area, in km². Its other usual names count only beside a unit."""
    aliases = [f"{name}_km2" for name in _AREA_NAMES]
    return Column(
        "number", source, required, aliases=aliases, unit="km²", fill_values=NEGATIVE_FILL_VALUES
    )


def read_sites(
    path: Input, columns: Mapping[str, str] | None = None, extra: Mapping[str, Column] | None = None
) -> geopandas.GeoDataFrame:
    """``site``, ``latitude``, ``longitude`` and a geometry, then the table's other columns.

    ``columns`` is ``table.column_names`` of the parameters. ``area_km2``, ``river`` and the
    ``extra`` columns come under these names if they are there. A layer keeps its geometry and CRS,
    and gives the position; a plain table gets points. A site without a position has NaN and no
    geometry.
    """
    names, source = columns or {}, split_layer(path)[0].name
    chosen = [axis for axis in ("latitude", "longitude") if names.get(axis, axis) != axis]
    table = read_table(
        path,
        {
            "site": Column("text", names.get("site_id"), aliases=SITE_NAMES),
            **{axis: Column("number", names[axis]) for axis in chosen},
            "area_km2": area_column(names.get("area"), required=False),
            "river": Column("text", names.get("river"), required=False),
            **(extra or {}),
        },
    )
    table = unique_rows(table, ["site"], source).reset_index(drop=True)
    if "area_km2" in table:
        check_areas(table["area_km2"], source)
        feedback.drop(f"areas of {source}", (table["area_km2"] <= 0).sum(), "not above zero")
        table["area_km2"] = table["area_km2"].where(table["area_km2"] > 0)
    x, y = (axis if axis in chosen else None for axis in ("longitude", "latitude"))
    return with_points(table, source, x=x, y=y)


def check_areas(area_km2: pd.Series, source: str) -> None:
    if area_km2.max() > LARGEST_BASIN_KM2:
        raise InputError(
            f"{source} has an area of {area_km2.max():,.0f}, which is larger than any basin. "
            "Areas must be in km², or state their unit in the header."
        )


def check_catchment_balance(daily: pd.DataFrame, sites: pd.DataFrame) -> None:
    """``check_water_balance`` with the areas of the sites table, if it has any."""
    ids = pd.Index(daily["site"].unique(), dtype="str")
    areas = pd.DataFrame(sites).reset_index(drop=True).reindex(columns=["area_km2"])["area_km2"]
    own = areas.reindex(match_ids(ids, pd.Index(sites["site"])))
    check_water_balance(daily, dict(zip(ids, own, strict=True)))


def read_catchments(path: Input, site_column: str | None) -> geopandas.GeoDataFrame:
    """``site``, position, ``area_km2`` and outline. Features that share an id are joined."""
    file = split_layer(path)[0]
    ids = {name: Column("text", required=False) for name in SITE_NAMES}
    layer = read_table(path, {"site": Column("text", site_column)} if site_column else ids)
    column = next((name for name in SITE_NAMES if name in layer), None)
    if column is None and len(layer) > 1:
        raise InputError(
            f"Name the column of {file.name} that holds the catchments' ids. Its columns are: "
            f"{', '.join(map(str, layer.columns[:40]))}."
        )
    layer = layer.assign(site=layer[column] if column else file.stem)
    if layer["site"].hasnans:
        raise InputError(f"Feature {layer['site'].isna().idxmax()} of {file.name} has no {column}.")
    layer = clean_geometry(layer, f"catchments layer ({file.name})", ["polygon"])
    layer = layer[["site", layer.geometry.name]].sort_values("site", ignore_index=True)
    if layer["site"].duplicated().any():
        layer = layer.dissolve("site", as_index=False)
    return with_points(layer, file.name).assign(area_km2=areas_km2(layer.geometry))


def with_points(
    table: pd.DataFrame, source: str, *, x: str | None = None, y: str | None = None
) -> geopandas.GeoDataFrame:
    """The rows with a geometry, a ``latitude`` and a ``longitude``, which are empty if unknown.

    A layer's own shapes give the position. Otherwise coordinate columns in degrees do, and take
    these two names.
    """
    if has_geometry(table):
        return _placed_by_geometry(table, source)
    found = read_coordinates(table, source, x, y)
    if found and found.in_degrees:
        names = dict(zip(found.columns, ("longitude", "latitude"), strict=True))
        table = table.drop(
            columns=[new for old, new in names.items() if new != old and new in table]
        )
        table = table.rename(columns=names).assign(longitude=found.x, latitude=found.y)
    elif found and "lat" in found.columns[1].lower():
        raise InputError(f"In {source}, {' and '.join(found.columns)} must be degrees.")
    else:
        latitude = _lone_latitude(table, source)
        table = table.assign(latitude=latitude, longitude=np.nan)
    return at_points(table, table["longitude"], table["latitude"], WGS84)


def _lone_latitude(table: pd.DataFrame, source: str) -> np.ndarray | float:
    """A latitude without a longitude places nothing, but still gives the length of the day."""
    found = read_coordinates(table.assign(longitude=0.0), source, x="longitude")
    is_latitude = found and found.in_degrees and "lat" in found.columns[1].lower()
    return found.y if found and is_latitude else np.nan


def _placed_by_geometry(table: geopandas.GeoDataFrame, source: str) -> geopandas.GeoDataFrame:
    shapes = table[[table.geometry.name]].assign(row=np.arange(len(table)))
    shapes = clean_geometry(shapes, f"sites layer ({source})", ("point", "polygon"))
    geometry = shapes.set_index("row").geometry.reindex(range(len(table))).values
    longitude, latitude = centres_in_degrees(geopandas.GeoSeries(geometry))
    return table.set_geometry(geometry).assign(latitude=latitude, longitude=longitude)


def sites_in_order(sites: geopandas.GeoDataFrame, ids: Sequence[str]) -> geopandas.GeoDataFrame:
    """A row for each of ``ids``, empty but for ``site`` where the table lacks it.

    An id that lost its leading zeros in a spreadsheet still matches, if only one site fits.
    """
    wanted = pd.Index(ids, dtype="str")
    rows = match_ids(wanted, pd.Index(sites["site"]))
    if (rows < 0).all():
        raise InputError(
            f"No site of the series ({', '.join(wanted[:3])}) is in the sites table "
            f"({', '.join(sites['site'][:3])}). Check the site columns."
        )
    if (absent := wanted[rows < 0].unique()).size:
        feedback.warn(f"The sites table lacks {len(absent)} of the sites, such as {absent[0]}.")
    chosen = sites.reset_index(drop=True).reindex(rows).reset_index(drop=True)
    return chosen.assign(site=wanted.array)


def site_names(sites: pd.DataFrame) -> pd.Series | None:
    """What the sites are called, if their table says."""
    column = Cells("The sites table", sites).find(_NAME_COLUMNS)
    return sites[column].astype("str").rename("name") if column else None


def match_ids(wanted: pd.Index, known: pd.Index) -> np.ndarray:
    """The position of each wanted id among the distinct ``known`` ones, or -1."""
    rows = known.get_indexer(wanted)
    bare_wanted, bare_known = (ids.str.replace(_PREFIX, "", regex=True) for ids in (wanted, known))
    spare = pd.Series(range(len(known)), bare_known)[~known.isin(wanted)]
    spare = spare[~spare.index.duplicated(keep=False)]
    return np.where(rows >= 0, rows, spare.reindex(bare_wanted, fill_value=-1))
