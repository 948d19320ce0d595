"""Writes a layer and its style into a GeoPackage, and lists what one holds."""

from __future__ import annotations

import sqlite3
import string
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from floodxai.io.paths import split_layer
from floodxai.io.styles import Categories, Ranges, vector_qml

if TYPE_CHECKING:
    import pandas as pd

STYLES = "layer_styles"
STYLE_NAME = "Flood XAI"
VECTOR_TYPES = ("features", "attributes")
_RESERVED_STARTS = ("gpkg", "sqlite_", "rtree_", *string.punctuation.replace("_", ""))


def is_geopackage(path: Path) -> bool:
    return split_layer(path)[0].suffix.lower() == ".gpkg"


def is_reserved(layer: str) -> bool:
    """Whether GDAL, SQLite or QGIS would refuse this name for a layer, or take it for their own."""
    return layer.lower().startswith(_RESERVED_STARTS) or layer.lower() == STYLES


def layer_name(path: Path) -> str:
    """The layer that writing to ``path`` makes: the one named, or one called after the file."""
    file, layer = split_layer(path)
    return layer or (f"layer_{file.stem}" if is_reserved(file.stem) else file.stem)


def list_layers(file: Path) -> dict[str, str]:
    """Each layer's lower-case name and its data type. Raises ``sqlite3.Error`` if unreadable."""
    with closing(sqlite3.connect(file, timeout=1)) as database:
        if not database.execute("SELECT 1 FROM sqlite_master").fetchall():
            return {}
        rows = database.execute("SELECT table_name, data_type FROM gpkg_contents")
        return {name.lower(): data_type for name, data_type in rows if name != STYLES}


def write_layer(table: pd.DataFrame, path: Path, style: Categories | Ranges | None = None) -> None:
    """Write a table, with its geometry and default style if it has them.

    SQLite ignores the case of column names, so the second of ``Name`` and ``name`` becomes
    ``name_2``. The feature id and the geometry give way to columns called ``fid`` and ``geom``.
    """
    import geopandas
    import pyogrio

    file, layer = split_layer(path)[0], layer_name(path)
    geometry = table.active_geometry_name if isinstance(table, geopandas.GeoDataFrame) else None
    names: dict[str, str] = {}
    for column in table.columns.drop(geometry) if geometry else table.columns:
        is_repeat = str(column).lower() in map(str.lower, names.values())
        taken = [*names.values(), *map(str, table.columns)]
        names[column] = _unused(str(column), taken) if is_repeat else str(column)
    has_fid = "fid" in map(str.lower, names.values())
    options = {
        "FID": _unused("feature_number" if has_fid else "fid", names.values()),
        "GEOMETRY_NAME": _unused("geom", names.values()),
    }
    pyogrio.write_dataframe(
        table.rename(columns=names), file, layer, driver="GPKG", layer_options=options
    )
    if style and geometry and (kinds := table.geom_type.dropna()).size:
        qml = vector_qml(kinds.iloc[0], style)
        with closing(sqlite3.connect(file)) as database, database:
            store_style(database, layer, geometry_column=options["GEOMETRY_NAME"], qml=qml)


def store_style(database: sqlite3.Connection, layer: str, geometry_column: str, qml: str) -> None:
    """Make ``qml`` the layer's default style in QGIS. The user's own styles stay beside it."""
    database.execute(
        """CREATE TABLE IF NOT EXISTS main.layer_styles (
            id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, f_table_catalog TEXT(256),
            f_table_schema TEXT(256), f_table_name TEXT(256), f_geometry_column TEXT(256),
            styleName TEXT(30), styleQML TEXT, styleSLD TEXT, useAsDefault BOOLEAN,
            description TEXT, owner TEXT(30), ui TEXT(30), update_time DATETIME)"""
    )
    database.execute(
        """INSERT OR IGNORE INTO main.gpkg_contents (table_name, data_type, identifier, srs_id)
        VALUES ('layer_styles', 'attributes', 'layer_styles', 0)"""
    )
    database.execute(
        "DELETE FROM main.layer_styles WHERE f_table_name = ? AND styleName = ?",
        (layer, STYLE_NAME),
    )
    database.execute(
        "UPDATE main.layer_styles SET useAsDefault = 0 WHERE f_table_name = ?", (layer,)
    )
    database.execute(
        """INSERT INTO main.layer_styles (f_table_catalog, f_table_schema, f_table_name,
            f_geometry_column, styleName, styleQML, useAsDefault)
        VALUES ('', '', ?, ?, ?, ?, 1)""",
        (layer, geometry_column, STYLE_NAME, qml),
    )


def _unused(name: str, taken: Iterable[str]) -> str:
    lower_case = {other.lower() for other in taken}
    candidate, number = name, 1
    while candidate.lower() in lower_case:
        number += 1
        candidate = f"{name}_{number}"
    return candidate
