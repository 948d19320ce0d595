"""A run replaces only what it was asked to, and what it wrote before."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import shapely

import floodxai
from floodxai import InputError
from floodxai.app import runner
from floodxai.io.outputs import Legend
from floodxai.io.ownership import RECORD_NAME, InputData
from floodxai.io.paths import sidecar
from floodxai.io.rasters import create_raster
from floodxai.io.staging import staging
from floodxai.io.styles import Ramp
from floodxai.io.tables import write_table
from floodxai.runtime import parameters as declare
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from tests.rasters import save, save_layer, utm_grid


class Parameters(declare.Reported):
    source: Path | None = declare.file("Source", "One file.", None)
    sources: list[Path] = declare.file("Sources", "Any files.", [])
    value: int = declare.option("Value", "What to write.", 1)
    extras: list[str] = declare.option("Extras", "The endings of side tables.", [])
    output: Path | None = declare.table_output("Table", "A row.", None)
    map_output: Path | None = declare.raster_output("Map", "A cell.", None)


@tool("Write", group="Tests")
def write(p: Parameters) -> Result:
    """Writes its value."""
    output, row = p.output or p.map_output, pd.DataFrame({"value": [p.value]})
    if p.output:
        write_table(row, p.output)
    else:
        with create_raster(output, utm_grid((4, 4)), {"a": ""}, style=Ramp(0, p.value)) as raster:
            raster.write(np.full((1, 4, 4), p.value, "float32"))
    related = {ending: sidecar(output, ending) for ending in p.extras}
    for path in related.values():
        write_table(row, path)
    if related:
        Legend([], "m", f"value {p.value}").save(output, related)
    return Result(f"Wrote {p.value}.", {"read": [path.name for path in p.sources]})


def run(output, **arguments):
    name = "map_output" if str(output).endswith(".tif") else "output"
    return runner.run(write, {name: output, **arguments}, lambda event: None)


def contents():
    return {str(file): file.read_bytes() for file in Path().rglob("[!.]*") if file.is_file()}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("town.gpkg", "town.gpkg|layername=streets"),
        ("town.gpkg|layername=streets", "town.gpkg|layername=STREETS"),
        ("town.gpkg", "link.gpkg|layername=streets"),
        ("rows.csv", "rows.csv|layername=other"),
        ("rows.csv", "hard.csv"),
        ("rows.vrt", "rows.csv"),
        ("outer.vrt", "tiles/a&b.tif"),
        ("tiles", "tiles/a&b.tif"),
        ("tiles/*.tif", "tiles/a&b.tif"),
        ("roads.shp", "part.csv"),
        ("x.csv", "x_events.csv"),
    ],
)
def test_an_input_is_not_replaced_under_another_name(source, output):
    save_layer("roads.shp", [shapely.Point(0, 0)], n=[1])
    pyogrio.write_dataframe(pyogrio.read_dataframe("roads.shp"), "town.gpkg", "streets")
    run("x.csv", extras=["_events.csv"], no_report=True)
    Path("tiles").mkdir()
    save("tiles/a&b.tif", np.ones((2, 2)))
    Path("rows.csv").write_text("a\n1\n")
    Path("link.gpkg").symlink_to("town.gpkg")
    Path("part.csv").hardlink_to("roads.dbf")
    Path("hard.csv").hardlink_to("rows.csv")
    for vrt, tag, name in (
        ("outer.vrt", "SourceFilename", "tiles/inner.vrt"),
        ("tiles/inner.vrt", "SourceFilename", "a&amp;b.tif"),
        ("rows.vrt", "SrcDataSource", "rows.csv"),
    ):
        Path(vrt).write_text(f'<VRT><{tag} relativeToVRT="1">{name}</{tag}></VRT>')
    before = contents()
    with pytest.raises(InputError, match="would overwrite the input"):
        run(output, source=source)
    assert contents() == before


def test_an_output_named_like_its_input_can_be_made_again():
    Path("sites.csv").write_text("site\nA\n")
    for value in (1, 2):
        run("sites.parquet", source="sites.csv", extras=["_events.csv"], value=value)
    assert Path("sites_events.csv").read_text() == "value\n2\n"
    assert not InputData([Path("sites.csv")]).holds(Path("sites_events.csv"))
    assert InputData([Path("sites.parquet")]).holds(Path("sites_events.csv"))


def test_an_inputs_report_is_not_replaced():
    run("map.tif")
    with pytest.raises(InputError, match="would overwrite the input"):
        run("zones.csv", source="map.tif", report="map_report.html")


def test_the_users_own_files_beside_an_output_are_kept():
    for name in ("map.qml", "map_report.html", "map_events.csv", "map.why.json"):
        Path(name).write_text("mine")
    theirs = contents()
    for value in (1, 2):
        result = run("map.tif", extras=["_events.csv"], value=value)
    assert theirs.items() <= contents().items()
    added = {"map.tif", "map_tif_report.html", "map_tif_events.csv", "map_tif.why.json"}
    assert contents().keys() - theirs.keys() == added | {"map.about.json"}
    assert Path(result.report).name == "map_tif_report.html"
    assert "map_tif_events.csv" in Path("map_tif.why.json").read_text()
    assert Path("map_tif_events.csv").read_text() == "value\n2\n"


@pytest.mark.parametrize("recorded", [True, False])
def test_the_side_files_of_a_namesake_are_kept(recorded):
    run("map.gpkg", extras=["_events.csv"])
    if not recorded:
        Path(RECORD_NAME).unlink()
    before = contents()
    run("map.tif", extras=["_events.csv"], value=2)
    assert before.items() <= contents().items()


@pytest.mark.parametrize("recorded", [True, False])
def test_a_rerun_replaces_its_own_side_files(recorded):
    run("it's.tif", extras=["_events.csv", "_daily.gpkg"])
    if not recorded:
        Path(RECORD_NAME).unlink()
    before = contents()
    run("it's.tif", extras=["_events.csv", "_daily.gpkg"], value=2)
    assert contents().keys() == before.keys() and not contents().items() & before.items()


def test_a_rerun_removes_only_its_own_untouched_stale_files():
    extras = ["_stale.csv", "_edited.csv", "_read.csv", "_stale.gpkg", "_shared.gpkg"]
    run("x.csv", extras=extras)
    run("x_other.csv", no_report=True)
    Path("x_edited.csv").write_text("mine")
    pyogrio.write_dataframe(pd.DataFrame({"a": [1]}), "x_shared.gpkg", "mine")
    run("x.csv", extras=[extra for extra in extras if extra != "_edited.csv"])
    run("x.csv", source="x_read.csv", no_report=True)
    kept = {"x.csv", "x_other.csv", "x_edited.csv", "x_read.csv", "x_shared.gpkg"}
    assert contents().keys() == kept


def test_a_file_saved_during_the_run_is_kept(tmp_path):
    with pytest.raises(InputError, match=r"x_events\.csv would be"), staging() as area:
        sidecar(area.redirect(tmp_path / "x.csv"), "_events.csv").write_text("ours")
        Path("x_events.csv").write_text("mine")
    assert contents() == {"x_events.csv": b"mine"}


def test_the_sample_can_be_written_again_but_not_over_a_users_file():
    Path("README.txt").write_text("mine")
    with pytest.raises(InputError, match=r"README\.txt would be"):
        floodxai.sample_data(output=".", workflows=["onset"])
    assert contents() == {"README.txt": b"mine"}
    floodxai.sample_data(output="sample", workflows=["susceptibility"])
    first = contents()
    Path(RECORD_NAME).unlink()
    floodxai.sample_data(output="sample", workflows=["susceptibility"], seed=1)
    assert contents().keys() == first.keys() and contents() != first


def hold_open(monkeypatch, name, method):
    """Imitates Windows, which will not move a file that another program has open."""
    move = getattr(Path, method)

    def refuse(file, target):
        if file == Path(name).absolute():
            raise PermissionError(13, "in use")
        return move(file, target)

    monkeypatch.setattr(Path, method, refuse)


def test_an_open_destination_is_found_before_the_work(tmp_path, monkeypatch):
    run("map.tif", no_report=True)
    hold_open(monkeypatch, "map.tif", "rename")
    with pytest.raises(InputError, match="close it there"), staging() as area:
        area.redirect(tmp_path / "map.tif")


def test_a_failure_while_publishing_brings_everything_back(tmp_path, monkeypatch):
    run("project.gpkg", no_report=True)
    run("map.tif", extras=["_a.csv"])
    before = contents()
    hold_open(monkeypatch, "map_report.html", "replace")
    with pytest.raises(InputError, match="no file was changed"), staging() as area:
        for name in ("a.csv", "map.tif", "map_report.html"):
            area.redirect(tmp_path / name).write_text("new")
        for name in ("project.gpkg", "new.gpkg"):
            write_table(pd.DataFrame({"value": [2]}), area.redirect(tmp_path / name))
    assert contents() == before


WAITER = """
import sys
from pathlib import Path
from floodxai.io.staging import staging
with staging() as area:
    area.redirect(Path("slow.csv").absolute()).write_text("half")
    print("working", flush=True)
    sys.stdin.readline()
"""


def test_a_killed_runs_folder_is_cleared_and_a_live_ones_is_not():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WAITER], **pipes) as slow:
        assert slow.stdout.readline().strip() == b"working"
        run("a.csv", no_report=True)
        assert len(list(Path().glob(".floodxai-*/outputs/slow.csv"))) == 1
        slow.kill()
    run("a.csv", no_report=True)
    assert [path.name for path in Path().iterdir()] == ["a.csv"]


def test_wildcards_are_expanded_for_every_input():
    for name in ("a.txt", "b.txt", "[a].txt"):
        Path(name).touch()
    result = run("o.csv", source="a*", sources=["?.txt", "[a].txt"], no_report=True)
    assert result.read == ["a.txt", "b.txt", "[a].txt"]
    with pytest.raises(InputError, match=r"Source takes one file, but \*\.txt matches 3"):
        run("o.csv", source="*.txt")


CALLER = """
import os, floodxai
{imported_first}
names = ["PROJ_DATA", "PROJ_LIB", "GDAL_DATA", "OMP_WAIT_POLICY"]
before = [os.environ.get(name) for name in names]
floodxai.terrain_factors(
    dem="dem.tif", factors=["slope"], output="slope.tif", jobs=1
)
assert [os.environ.get(name) for name in names] == before
"""


@pytest.mark.parametrize("imported_first", ["", "import rasterio"])
def test_another_programs_proj_data_is_ignored_and_left_set(tmp_path, imported_first):
    with closing(sqlite3.connect("proj.db")) as old:
        old.execute("CREATE TABLE metadata (key TEXT, value TEXT)")
    save("dem.tif", np.add.outer(np.arange(20.0), np.arange(20.0)))
    foreign = dict.fromkeys(["PROJ_DATA", "PROJ_LIB", "GDAL_DATA"], str(tmp_path))
    environment = {k: v for k, v in os.environ.items() if k != "OMP_WAIT_POLICY"} | foreign
    script = CALLER.format(imported_first=imported_first)
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    with rasterio.open("slope.tif") as written:
        assert written.crs.to_epsg() == 32631
