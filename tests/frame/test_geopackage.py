"""A layer is published into a GeoPackage without harm to anything else in it."""

import sqlite3
import struct
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st

from floodxai import FloodXAIError, InputError
from floodxai.io import geopackage_merge
from floodxai.io.geopackage import write_layer
from floodxai.io.staging import staging
from floodxai.io.styles import Categories
from floodxai.io.vectors import read_layer
from tests.rasters import utm_grid

STYLE = Categories([(None, "#0072b2", "All")], "n")


def points(count=3, crs=32631):
    along = np.arange(count)
    return geopandas.GeoDataFrame({"n": along}, geometry=shapely.points(along, along), crs=crs)


def publish(table, path):
    with staging() as area:
        write_layer(table, area.redirect(Path(path)), STYLE)


def query(file, statement):
    with closing(sqlite3.connect(file)) as database, database:
        return database.execute(statement).fetchall()


def assert_sound(file, **counts):
    """The file has just these layers of ``points``, each with a true index and count."""
    assert query(file, "PRAGMA integrity_check") == [("ok",)]
    assert query(file, "PRAGMA foreign_key_check") == []
    assert query(file, "PRAGMA application_id") == [struct.unpack(">i", b"GPKG")]
    assert set(pyogrio.list_layers(file)[:, 0]) - {"layer_styles"} == set(counts)
    for layer, count in counts.items():
        info = pyogrio.read_info(file, layer)
        assert info["features"] == count and info["capabilities"]["fast_spatial_filter"]
        assert query(file, f"SELECT rtreecheck('rtree_{layer}_geom')") == [("ok",)]
        assert pyogrio.read_dataframe(file, layer, bbox=(0.5, 0.5, 1.5, 1.5))["n"].tolist() == [1]


@pytest.mark.parametrize("exists", [True, False])
def test_what_is_saved_during_the_run_survives(tmp_path, exists):
    file = tmp_path / "project.gpkg"
    if exists:
        points(2).to_file(file, layer="streets")
    with staging() as area:
        write_layer(points(300), area.redirect(Path(f"{file}|layername=new")), STYLE)
        points(6)[2 if exists else 0 :].to_file(file, layer="streets", mode="a")
    assert_sound(file, streets=6, new=300)


def test_a_replaced_layer_stays_editable_and_keeps_the_users_styles(tmp_path):
    file = tmp_path / "project.gpkg"
    publish(points(9), f"{file}|layername=other")
    points(5).to_file(file, layer="ROADS", GEOMETRY_NAME="shape", layer_metadata={"by": "me"})
    query(file, "INSERT INTO layer_styles (f_table_name, styleName) VALUES ('roads', 'mine')")
    for _ in range(2):
        publish(points(), f"{file}|layername=roads")
    points(1).to_file(file, layer="roads", mode="a")
    assert_sound(file, other=9, roads=4)
    assert query(file, "SELECT count(*) FROM rtree_roads_geom") == [(4,)]
    assert query(file, "SELECT name FROM sqlite_master WHERE name LIKE '%shape%'") == []
    assert query(file, "SELECT f_table_name, styleName, useAsDefault FROM layer_styles") == [
        ("other", "Flood XAI", 1),
        ("roads", "mine", 0),
        ("roads", "Flood XAI", 1),
    ]


@pytest.mark.parametrize("page_size", [512, 1024, 65536])
def test_a_deep_index_stays_true_through_edits_in_a_file_of_any_page_size(tmp_path, page_size):
    file = tmp_path / "project.gpkg"
    points().to_file(file, layer="streets")
    with closing(sqlite3.connect(file)) as database:
        database.executescript(f"PRAGMA page_size = {page_size}; VACUUM")
    publish(points(4000), f"{file}|layername=new")
    points(5000)[4000:].to_file(file, layer="new", mode="a")
    query(file, "DELETE FROM new WHERE n BETWEEN 2000 AND 2999")
    assert_sound(file, streets=3, new=4000)
    found = pyogrio.read_dataframe(file, "new", bbox=(1990, 1990, 4009, 4009))["n"]
    assert sorted(found) == [*range(1990, 2000), *range(3000, 4010)]


def test_a_file_that_is_open_in_wal_mode_gets_the_layer(tmp_path):
    file = tmp_path / "project.gpkg"
    points().to_file(file, layer="streets")
    with closing(sqlite3.connect(file, isolation_level=None)) as desktop:
        desktop.execute("PRAGMA journal_mode = WAL")
        desktop.execute("DELETE FROM streets WHERE n = 2")
        publish(points(), f"{file}|layername=new")
        assert desktop.execute("SELECT count(*) FROM new").fetchall() == [(3,)]
    assert_sound(file, streets=2, new=3)


def test_a_raster_is_kept_and_never_replaced_by_a_layer(tmp_path):
    file, grid = tmp_path / "dem.gpkg", utm_grid((4, 4))
    with rasterio.open(file, "w", "GPKG", 4, 4, 1, grid.crs, grid.transform, "float32") as raster:
        raster.write(np.full((1, 4, 4), 7, "float32"))
    publish(points(), f"{file}|layername=new")
    with pytest.raises(InputError, match="dem is a raster"), staging() as area:
        area.redirect(file)
    assert_sound(file, new=3)
    with rasterio.open(file) as raster:
        assert (raster.read() == 7).all()


@pytest.mark.parametrize(
    "crs", ["+proj=laea +lat_0=10 +lon_0=20 +datum=WGS84", "EPSG:4979", "ESRI:54009", "EPSG:2056"]
)
def test_each_layer_keeps_its_crs(tmp_path, crs):
    file = tmp_path / "project.gpkg"
    theirs, ours = points(crs="+proj=laea +lat_0=50 +lon_0=5 +datum=WGS84"), points(crs=crs)
    theirs.to_file(file, layer="theirs")
    publish(ours, f"{file}|layername=ours")
    assert_sound(file, theirs=3, ours=3)
    assert pyogrio.read_dataframe(file, "theirs").crs.equals(theirs.crs)
    assert pyogrio.read_dataframe(file, "ours").crs.equals(ours.crs)
    ((srs_id,),) = query(file, "SELECT srs_id FROM gpkg_contents WHERE table_name = 'ours'")
    headers = {blob[4:8] for (blob,) in query(file, "SELECT geom FROM ours")}
    assert headers == {struct.pack("<i", srs_id)}


def test_a_disk_without_links_still_gets_a_new_file(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    publish(points(), tmp_path / "new.gpkg")
    assert_sound(tmp_path / "new.gpkg", new=3)


def test_a_lock_is_waited_for_and_past_the_limit_nothing_changes(tmp_path, monkeypatch):
    file, note = tmp_path / "project.gpkg", tmp_path / "note.csv"
    points().to_file(file, layer="streets")
    note.write_text("old")
    with closing(sqlite3.connect(file, isolation_level=None, check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        other.execute("DELETE FROM streets WHERE n = 2")
        with monkeypatch.context() as patch:
            patch.setattr(geopackage_merge, "LOCK_WAIT_SECONDS", 0.1)
            with pytest.raises(FloodXAIError, match="locked for"), staging() as area:
                area.redirect(note).write_text("new")
                write_layer(points(), area.redirect(Path(f"{file}|layername=late")))
        with staging() as area:
            write_layer(points(), area.redirect(Path(f"{file}|layername=new")))
            (release := threading.Timer(0.5, other.execute, ["COMMIT"])).start()
        release.join()
    assert note.read_text() == "old"
    assert_sound(file, streets=2, new=3)


RACER = """
import shutil, sys
from pathlib import Path
from floodxai.io.staging import staging
made = Path(sys.argv[1])
for line in sys.stdin:
    with staging() as area:
        shutil.copy(made, area.redirect(Path(line.strip())))
        print("ready", flush=True)
        sys.stdin.readline()
    print("done", flush=True)
"""


def test_two_processes_that_publish_at_once_both_keep_their_layer(tmp_path):
    def start(layer):
        write_layer(points(500), tmp_path / f"{layer}.gpkg", STYLE)
        command = [sys.executable, "-c", RACER, tmp_path / f"{layer}.gpkg"]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    with start("a") as first, start("b") as second:
        for attempt in range(6):
            file, before = (
                tmp_path / f"project{attempt}.gpkg",
                {"streets": 3} if attempt % 2 else {},
            )
            if before:
                points().to_file(file, layer="streets")
            for order, answer in ((file, "ready\n"), ("go", "done\n")):
                for racer in (first, second):
                    print(order, file=racer.stdin, flush=True)
                assert [first.stdout.readline(), second.stdout.readline()] == [answer] * 2
            assert_sound(file, a=500, b=500, **before)


def test_a_file_that_is_no_geopackage_is_refused_before_the_work(tmp_path):
    (file := tmp_path / "notes.gpkg").write_text("precious " * 100)
    with pytest.raises(InputError, match="cannot be read as a GeoPackage"), staging() as area:
        area.redirect(file)
    assert file.read_text() == "precious " * 100


@pytest.mark.parametrize("name", ["(final)", "gpkg_roads", "layer_styles", "it's 100% é", "1"])
def test_any_file_name_can_be_written_twice_and_read(tmp_path, name):
    for count in (2, 3):
        publish(points(count), tmp_path / f"{name}.gpkg")
    assert read_layer(tmp_path / f"{name}.gpkg")["n"].tolist() == [0, 1, 2]


AWKWARD = ["geom", "GEOM", "geom_2", "fid", "FID", "feature_number", "Name", "name", "name_2"]


@given(st.lists(st.sampled_from(AWKWARD), unique=True, min_size=1), st.booleans())
def test_every_column_keeps_its_values(tmp_path_factory, names, has_geometry):
    file = tmp_path_factory.mktemp("columns") / "table.gpkg"
    points().to_file(file)
    table = pd.DataFrame({name: [f"of {name}"] * 3 for name in names})
    publish(table.set_geometry(points().geometry) if has_geometry else table, file)
    read = pyogrio.read_dataframe(file, "table")
    assert read.iloc[0].tolist()[: len(names)] == [f"of {name}" for name in names]
    assert all(map(str.startswith, read.columns, names))
    if has_geometry:
        assert read.geometry.x.tolist() == [0, 1, 2]
        assert query(file, "SELECT f_geometry_column FROM layer_styles") == query(
            file, "SELECT column_name FROM gpkg_geometry_columns"
        )
