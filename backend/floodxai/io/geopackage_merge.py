"""Copies the layers of a new GeoPackage into one that other programs may be using.

GDAL cannot replace a layer, its index and its style in one transaction, so this is done in SQL,
with the definitions that GDAL wrote into the new file. Nothing else in the destination is touched.
"""

import sqlite3
import struct
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from floodxai.io.geopackage import STYLE_NAME, STYLES, VECTOR_TYPES, store_style
from floodxai.runtime import feedback
from floodxai.runtime.errors import FloodXAIError, InputError

LOCK_WAIT_SECONDS = 300
_FIRST_CUSTOM_SRS_ID = 100_000
_WKT2 = "definition_12_063"
# The tables that describe a layer in rows with its table_name.
_REGISTERS = (
    "gpkg_contents",
    "gpkg_geometry_columns",
    "gpkg_extensions",
    "gpkg_ogr_contents",
    "gpkg_data_columns",
)


@contextmanager
def merging(new: Path, destination: Path) -> Iterator[None]:
    """Lock the destination and copy the layers in. They are committed if the block succeeds."""
    try:
        with closing(sqlite3.connect(destination, timeout=0.2, isolation_level=None)) as database:
            _lock(database, new, destination.name)
            database.row_factory = sqlite3.Row
            _add_missing_registers(database)
            for layer in _rows(database, "new", "gpkg_contents"):
                if layer["table_name"] != STYLES:
                    _drop_layer(database, layer["table_name"])
                    _copy_layer(database, layer["table_name"], layer["srs_id"])
            yield
            database.execute("COMMIT")
    except sqlite3.Error as error:
        raise InputError(f"Cannot add a layer to {destination.name}: {error}.") from None


def is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))


def _lock(database: sqlite3.Connection, new: Path, name: str) -> None:
    """Waits in short spells, so that a cancel is heard. An exclusive lock's commit never waits."""
    deadline, attached, announced = time.monotonic() + LOCK_WAIT_SECONDS, False, False
    while time.monotonic() < deadline:
        try:
            if not attached:
                database.execute("ATTACH ? AS new", (str(new),))
                attached = True
            database.execute("BEGIN EXCLUSIVE")
            return
        except sqlite3.OperationalError as error:
            if not is_busy(error):
                raise
        if not announced:
            feedback.say(f"Waiting for another program to finish with {name}.")
            announced = True
        time.sleep(0.05)
    raise FloodXAIError(
        f"Another program kept {name} locked for {LOCK_WAIT_SECONDS} seconds, so no file was "
        "changed. Save or close it there, and run again."
    )


def _add_missing_registers(database: sqlite3.Connection) -> None:
    present = _tables(database, "main")
    if present and "gpkg_contents" not in present:
        raise sqlite3.DatabaseError("it is not a GeoPackage")
    if not present:
        for pragma in ("application_id", "user_version"):
            (value,) = database.execute(f"PRAGMA new.{pragma}").fetchone()
            database.execute(f"PRAGMA main.{pragma} = {value}")
    for table in {"gpkg_spatial_ref_sys", *_REGISTERS} & _tables(database, "new") - present:
        _create(database, table, "table")
    if not present:
        for system in _rows(database, "new", "gpkg_spatial_ref_sys"):
            _insert(database, "gpkg_spatial_ref_sys", system)


def _drop_layer(database: sqlite3.Connection, layer: str) -> None:
    for old in _rows(database, "main", "gpkg_contents", table_name=layer):
        if old["data_type"] not in VECTOR_TYPES:
            raise sqlite3.DatabaseError(f"{layer} is a raster there")
        for geometry in _rows(database, "main", "gpkg_geometry_columns", table_name=layer):
            database.execute(f"DROP TABLE IF EXISTS main.{_quoted(_index_name(geometry))}")
        is_view = _rows(database, "main", "sqlite_master", name=layer, type="view")
        database.execute(f"DROP {'VIEW' if is_view else 'TABLE'} IF EXISTS main.{_quoted(layer)}")
    for register in (*_REGISTERS, "gpkg_metadata_reference"):
        _delete(database, register, table_name=layer)
    _delete(database, STYLES, f_table_name=layer, styleName=STYLE_NAME)


def _copy_layer(database: sqlite3.Connection, layer: str, srs_id: int | None) -> None:
    own_srs_id = srs_id if srs_id is None else _adopt_crs(database, srs_id)
    geometries = _rows(database, "new", "gpkg_geometry_columns", table_name=layer)
    values = {column: _quoted(column) for column in _columns(database, "new", layer)}
    if geometries and own_srs_id is not None and own_srs_id != srs_id:
        database.create_function("with_srs_id", 2, _with_srs_id)
        column = geometries[0]["column_name"]
        values[column] = f"with_srs_id({values[column]}, {own_srs_id})"
    _copy_table(database, layer, values=", ".join(values.values()))
    for index in set(map(_index_name, geometries)):
        if index.lower() in _tables(database, "new"):
            _copy_index(database, index)
    # Last, because the triggers call functions that only GDAL and its like provide.
    _create(database, layer, "trigger")
    identifier_is_taken = _rows(database, "main", "gpkg_contents", identifier=layer)
    changes = {"srs_id": own_srs_id, **({"identifier": None} if identifier_is_taken else {})}
    for register in _REGISTERS:
        for row in _rows(database, "new", register, table_name=layer):
            _insert(database, register, row | changes)
    for style in _rows(database, "new", STYLES, f_table_name=layer):
        store_style(database, layer, style["f_geometry_column"], qml=style["styleQML"])


def _adopt_crs(database: sqlite3.Connection, srs_id: int) -> int:
    """The destination's id for the new file's ``srs_id``, which may mean another CRS there."""
    table = "gpkg_spatial_ref_sys"
    (system,) = _rows(database, "new", table, srs_id=srs_id)
    known = {row["srs_id"]: row for row in _rows(database, "main", table)}
    same = [known_id for known_id, row in known.items() if _crs_key(row) == _crs_key(system)]
    if same:
        return srs_id if srs_id in same else same[0]
    if srs_id in known:
        srs_id = max(_FIRST_CUSTOM_SRS_ID, max(known) + 1)
    needs_wkt2 = system["definition"] == "undefined" and _WKT2 in system
    if needs_wkt2 and _WKT2 not in _columns(database, "main", table):
        database.execute(f"ALTER TABLE main.{table} ADD {_WKT2} TEXT NOT NULL DEFAULT 'undefined'")
        for extension in _rows(database, "new", "gpkg_extensions", column_name=_WKT2):
            _insert(database, "gpkg_extensions", extension)
    _insert(database, table, {_WKT2: "undefined"} | system | {"srs_id": srs_id})
    return srs_id


def _crs_key(system: Mapping[str, Any]) -> tuple[object, ...]:
    if system["organization"].upper() != "NONE":
        return system["organization"].upper(), system["organization_coordsys_id"]
    definitions = [system["definition"], system.get(_WKT2, "undefined")]
    return (next((wkt for wkt in definitions if wkt != "undefined"), system["srs_id"]),)


def _with_srs_id(geometry: bytes | None, srs_id: int) -> bytes | None:
    """Each geometry's header repeats the id, in the byte order that its flags state."""
    if geometry is None:
        return None
    is_little_endian = geometry[3] & 1
    return geometry[:4] + struct.pack("<i" if is_little_endian else ">i", srs_id) + geometry[8:]


def _index_name(geometry: Mapping[str, Any]) -> str:
    return f"rtree_{geometry['table_name']}_{geometry['column_name']}"


def _quoted(name: str) -> str:
    """Every name in a statement passes through here, and every value is bound."""
    return '"' + name.replace('"', '""') + '"'


def _tables(database: sqlite3.Connection, schema: str) -> set[str]:
    return {row["name"].lower() for row in _rows(database, schema, "sqlite_master", type="table")}


def _columns(database: sqlite3.Connection, schema: str, table: str) -> list[str]:
    described = database.execute(f"PRAGMA {schema}.table_info({_quoted(table)})")
    return [column["name"] for column in described]


def _where(wanted: Mapping[str, object]) -> str:
    return " AND ".join(f"{_quoted(column)} = ? COLLATE NOCASE" for column in wanted) or "1"


def _rows(
    database: sqlite3.Connection, schema: str, table: str, **wanted: object
) -> list[dict[str, Any]]:
    """The rows with the wanted values; none if there is no such table."""
    if not _columns(database, schema, table):
        return []
    query = f"SELECT * FROM {schema}.{_quoted(table)} WHERE {_where(wanted)}"  # nosec B608
    return [dict(row) for row in database.execute(query, list(wanted.values()))]


def _delete(database: sqlite3.Connection, table: str, **wanted: object) -> None:
    if _columns(database, "main", table):
        statement = f"DELETE FROM main.{_quoted(table)} WHERE {_where(wanted)}"  # nosec B608
        database.execute(statement, list(wanted.values()))


def _insert(database: sqlite3.Connection, table: str, row: Mapping[str, Any]) -> None:
    """Takes the columns that the destination has, which depend on the program that made it."""
    columns = [column for column in _columns(database, "main", table) if column in row]
    names, marks = ", ".join(map(_quoted, columns)), ", ".join("?" * len(columns))
    statement = f"INSERT INTO main.{_quoted(table)} ({names}) VALUES ({marks})"  # nosec B608
    database.execute(statement, [row[column] for column in columns])


def _create(database: sqlite3.Connection, table: str, kind: str) -> None:
    for definition in _rows(database, "new", "sqlite_master", tbl_name=table, type=kind):
        database.execute(definition["sql"])


def _copy_table(database: sqlite3.Connection, table: str, values: str) -> None:
    _create(database, table, "table")
    name = _quoted(table)
    database.execute(f"INSERT INTO main.{name} SELECT {values} FROM new.{name}")  # nosec B608


def _copy_index(database: sqlite3.Connection, index: str) -> None:
    """Takes the R-tree's own tables as they are. Inserting its boxes would build it again."""
    _create(database, index, "table")
    for part in ("node", "parent", "rowid"):
        name = _quoted(f"{index}_{part}")
        database.execute(f"REPLACE INTO main.{name} SELECT * FROM new.{name}")  # nosec B608
