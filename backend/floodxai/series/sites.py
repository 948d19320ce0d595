"""The sites table: a row per gauge or catchment, with its position."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely

from floodxai.io.paths import split_layer
from floodxai.io.tables import Column, read_table, unique_rows
from floodxai.io.vectors import clean_geometry
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.series.readings import SITE_NAMES

WGS84 = "EPSG:4326"
# What an id gains or loses between sources: leading zeros, and the prefixes of USGS gauges.
_PREFIX = r"^(camels_|USGS-)?0*"
_EQUAL_AREA = "EPSG:6933"


class SiteColumns(declare.Parameters):
    """The column pickers of a tool that declares a parameter ``sites``."""

    site_id_column: str = declare.column(
        "Site column of the sites", "The id that the series use.", "site", of="sites"
    )
    latitude_column: str = declare.column(
        "Latitude column", "Degrees north, if the sites have no geometry.", "latitude", of="sites"
    )
    longitude_column: str = declare.column(
        "Longitude column", "Degrees east, if the sites have no geometry.", "longitude", of="sites"
    )
    area_column: str = declare.column(
        "Area column", "The catchment's area in km².", "area_km2", of="sites"
    )


def read_sites(path: Path, columns: Mapping[str, str] | None = None) -> geopandas.GeoDataFrame:
    """``site``, ``latitude``, ``longitude`` and a geometry, then the table's other columns.

    ``columns`` is ``table.column_names`` of the parameters. ``area_km2`` and ``river`` come under
    these names if they are there. A layer keeps its geometry and CRS, and gives the position; a
    plain table gets points. A site without a position has NaN and no geometry.
    """
    names, source = columns or {}, split_layer(path)[0].name
    table = read_table(
        path,
        {
            "site": Column("text", names.get("site_id")),
            "latitude": Column("number", names.get("latitude"), required=False),
            "longitude": Column("number", names.get("longitude"), required=False),
            "area_km2": Column("number", names.get("area"), required=False),
            "river": Column("text", names.get("river"), required=False),
        },
    )
    table = unique_rows(table, ["site"], source).reset_index(drop=True)
    if "area_km2" in table:
        feedback.drop(f"areas of {source}", (table["area_km2"] <= 0).sum(), "not above zero")
        table["area_km2"] = table["area_km2"].where(table["area_km2"] > 0)
    if isinstance(table, geopandas.GeoDataFrame) and table.geometry.notna().any():
        return _placed_by_geometry(table, source)
    return with_points(pd.DataFrame(table).drop(columns="geometry", errors="ignore"), source)


def _placed_by_geometry(table: geopandas.GeoDataFrame, source: str) -> geopandas.GeoDataFrame:
    shapes = table[["site", table.geometry.name]]
    shapes = clean_geometry(shapes, f"sites layer ({source})", ("point", "polygon"))
    geometry = shapes.set_index("site").geometry.reindex(table["site"]).values
    table = table.set_geometry(geometry)
    centres = geopandas.GeoSeries(shapely.centroid(np.asarray(geometry)), crs=table.crs)
    centres = centres.to_crs(WGS84)
    return table.assign(latitude=centres.y, longitude=centres.x)


def read_catchments(path: Path, site_column: str | None) -> geopandas.GeoDataFrame:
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
    return _placed_by_geometry(layer, file.name).assign(
        area_km2=layer.to_crs(_EQUAL_AREA).area / 1e6
    )


def with_points(table: pd.DataFrame, source: str) -> geopandas.GeoDataFrame:
    """The table with a point at each ``latitude`` and ``longitude``."""
    table = table.assign(
        **{name: np.nan for name in ("latitude", "longitude") if name not in table}
    )
    latitude, longitude = table["latitude"], table["longitude"]
    if (wrong := (latitude.abs() > 90) | (longitude < -180) | (longitude > 360)).any():
        row = table[wrong].iloc[0]
        raise InputError(
            f"In {source}, site {row['site']} has latitude {row['latitude']:g} and longitude "
            f"{row['longitude']:g}. They must be degrees, and may have been swapped."
        )
    table["longitude"] = longitude = longitude.mask(longitude > 180, longitude - 360)
    points = np.where(
        latitude.notna() & longitude.notna(), shapely.points(longitude, latitude), None
    )
    return geopandas.GeoDataFrame(table, geometry=points, crs=WGS84)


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


def match_ids(wanted: pd.Index, known: pd.Index) -> np.ndarray:
    """The position of each wanted id among the distinct ``known`` ones, or -1."""
    rows = known.get_indexer(wanted)
    bare_wanted, bare_known = (ids.str.replace(_PREFIX, "", regex=True) for ids in (wanted, known))
    spare = pd.Series(range(len(known)), bare_known)[~known.isin(wanted)]
    spare = spare[~spare.index.duplicated(keep=False)]
    return np.where(rows >= 0, rows, spare.reindex(bare_wanted, fill_value=-1))
