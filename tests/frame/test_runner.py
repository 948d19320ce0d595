import json
import os
import resource
import signal
import subprocess
import sys
import threading
from pathlib import Path

import geopandas
import pandas as pd
import pyogrio
import pytest
import shapely

from floodxai import InputError
from floodxai.app import runner
from floodxai.io.tables import write_table
from floodxai.runtime import executor
from floodxai.runtime import parameters as declare
from floodxai.runtime.result import Result, Section, Table
from floodxai.runtime.tool import tool


class Parameters(declare.Reported):
    source: Path | None = declare.file("Source", "Any file.", None)
    name: str = declare.option("Name", "Text.", "a")
    count: int = declare.option("Count", "A number.", 1, minimum=1)
    fail: bool = declare.option("Fail", "Stop after writing.", False)
    output: Path = declare.table_output("Table", "The rows.")


@tool("Echo", group="Tests")
def echo(p: Parameters) -> Result:
    """Writes its name."""
    rows = geopandas.GeoDataFrame({"name": [p.name]}, geometry=[shapely.Point(0, 0)], crs=4326)
    write_table(rows, p.output)
    if p.fail:
        raise InputError("It failed.")
    section = Section(p.name, [Table("Rows", [{p.name: 0.123456}])])
    return Result(p.name, {"score": 0.123456, "gap": float("nan")}, [section])


def run(**arguments):
    return runner.run(echo, arguments, lambda event: None)


def test_the_report_lies_beside_the_output_and_agrees_with_the_result(tmp_path):
    result = run(output=tmp_path / "out.csv")
    assert result.report == str(tmp_path / "out_report.html")
    assert (result["score"], result.gap) == (0.123456, None)
    assert ">0.123<" in Path(result.report).read_text()
    assert "report" not in run(output=tmp_path / "other.csv", no_report=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        ".floodxai.json",
        "other.csv",
        "out.csv",
        "out_report.html",
    ]


def test_names_stay_text_in_the_report_and_its_command(tmp_path):
    page = Path(run(output=tmp_path / "o.csv", name="<script>; rm x").report).read_text()
    assert "<script>" not in page
    assert "--name &#39;&lt;script&gt;; rm x&#39;" in page


def test_a_failed_run_leaves_the_previous_output_and_nothing_else(tmp_path):
    run(output=tmp_path / "out.csv", name="first", no_report=True)
    for output in ("out.csv", "new/folder/out.csv"):
        with pytest.raises(InputError, match="It failed"):
            run(output=tmp_path / output, name="second", fail=True)
    assert [path.name for path in tmp_path.iterdir()] == ["out.csv"]
    assert pd.read_csv(tmp_path / "out.csv")["name"].tolist() == ["first"]


def test_an_output_never_overwrites_an_input(tmp_path):
    (source := tmp_path / "in.csv").write_text("precious")
    (tmp_path / "link.csv").symlink_to(source)
    for given, output in ((source, source), (source, tmp_path / "link.csv"), (tmp_path, source)):
        with pytest.raises(InputError, match="would overwrite the input"):
            run(source=given, output=output)
    assert source.read_text() == "precious"


def test_a_geopackage_keeps_its_other_layers(tmp_path):
    file = tmp_path / "all.gpkg"
    run(output=f"{file}|layername=first", name="one")
    run(source=f"{file}|layername=first", output=f"{file}|layername=second", name="two")
    run(output=f"{file}|layername=second", name="three")
    names = {layer: pyogrio.read_dataframe(file, layer)["name"][0] for layer in ("first", "second")}
    assert names == {"first": "one", "second": "three"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"count": 0}, "count cannot be 0: it must be greater than or equal to 1"),
        ({"colour": "red"}, "echo has no setting called colour"),
        ({"source": "nowhere.csv"}, "there is no file"),
        ({"output": "out.docx"}, "must end in"),
        ({"output": None}, "needs a value for output"),
    ],
)
def test_bad_arguments_read_as_sentences(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        run(**{"output": tmp_path / "o.csv"} | arguments)


def test_help_imports_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "floodxai", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "map-susceptibility" in done.stdout
    assert "numpy" not in done.stderr and "pydantic" not in done.stderr


def test_the_command_prints_one_json_object_and_bad_input_exits_with_2(cli, sample, tmp_path):
    dem = sample("susceptibility") / "dem.tif"
    done = cli("terrain-factors", "--dem", dem, "--output", tmp_path / "f.tif", "--json")
    assert json.loads(done.stdout)["output"] == str(tmp_path / "f.tif")
    assert "Routing flow" in done.stderr
    done = cli("terrain-factors", "--dem", __file__, "--output", tmp_path / "f.tif", "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "cannot be read as a raster" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_full_disk_leaves_no_output(cli, sample, tmp_path, jobs):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    words = ["--dem", sample("susceptibility") / "dem.tif", "--output", tmp_path / "f.tif"]
    words += ["--factors", "elevation", "slope", "--jobs", jobs]
    done = cli("terrain-factors", *words, preexec_fn=limit_file_size)
    assert done.returncode == 1 and "could not be read or written" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == []


def test_jobs_is_the_whole_budget_and_order_is_kept():
    with executor.budget(4):
        found = list(executor.map_threads(lambda n: (n, executor.threads()), [0, 1]))
    assert found == [(0, 2), (1, 2)]
    with executor.budget(1):
        used = set(executor.map_threads(lambda n: threading.get_ident(), range(3)))
    assert used == {threading.get_ident()}


def test_workers_are_started_afresh_and_never_forked(monkeypatch):
    monkeypatch.setattr(sys, "only_in_the_parent", True, raising=False)

    def inherited(_):
        import sys

        return hasattr(sys, "only_in_the_parent"), os.getpid()

    with executor.budget(2):
        found = list(executor.map_processes(inherited, range(2)))
    assert all(not had and pid != os.getpid() for had, pid in found)
