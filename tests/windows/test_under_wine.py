"""The plugin's own set-up and every tool, on Windows Python under Wine, against Linux."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd
import psutil
import pytest

from scripts.qgis_profile import install_plugin
from scripts.wine import Windows
from tests.conftest import lacking
from tests.mirror import mirror
from tests.other_backends import TOOLS, numbers, run_every_tool
from tests.processes import have_ended
from tests.rasters import load

pytestmark = pytest.mark.slow

READY_FILES = "C:\\users\\José\\ready files"
# These differ as they do with another seed: XGBoost samples with the C++ library's generators, and
# the training of an LSTM magnifies rounding.
TRAIN_DIFFERENTLY = ("train_peak_model", "flood_mechanisms")
MAP = {
    "dem": "sample/susceptibility/dem.tif",
    "inventory": "sample/susceptibility/floods.gpkg",
}


class Plugin:
    """The unzipped plugin in José's profile, called from the Python that stands in for QGIS's."""

    def __init__(self, windows, server):
        self.windows, self._server = windows, server
        profile = windows.home / "AppData/Roaming/QGIS/QGIS3/profiles/default/python"
        script = Path(shutil.copy(Path(__file__).with_name("as_qgis.py"), windows.drive))
        self._command = [windows.qgis_python, "-X", "utf8", script, install_plugin(profile)]

    def start(self, function, **arguments):
        return self.windows.start(
            *self._command,
            function,
            json.dumps(arguments),
            FLOODXAI_MICROMAMBA_MIRROR=f"{self._server.address}/release",
        )

    def call(self, function, **arguments):
        with self.start(function, **arguments) as process:
            self.said = process.stdout.read()
        assert process.returncode == 0, self.said
        return json.loads(self.said.splitlines()[-1])

    def processes(self):
        """Those that run the backend's Python, with no Wine server among them."""
        here = str(self.windows.drive.parent)
        return [
            process.pid
            for process in psutil.process_iter(["cmdline", "environ"])
            if (process.info["environ"] or {}).get("WINEPREFIX") == here
            and "\\floodxai\\" in "".join(process.info["cmdline"][:1])
        ]


@pytest.fixture(scope="module")
def on_linux(tmp_path_factory):
    """A future, since it runs while Windows is set up."""
    folder = tmp_path_factory.mktemp("linux")

    def run(script):
        return subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True)

    with ThreadPoolExecutor() as pool:
        yield folder, pool.submit(run_every_tool, folder, run)


@pytest.fixture(scope="module")
def plugin(on_linux, tmp_path_factory):
    if not shutil.which("wine"):
        lacking("Wine")
    windows = Windows(folder := tmp_path_factory.mktemp("wine"))
    try:
        with mirror() as server:
            plugin = Plugin(windows, server)
            outcome = plugin.call("set_up", save_files=READY_FILES)
            assert "value" in outcome and "Warning: Compiling" not in plugin.said, plugin.said
            plugin.python = windows.drive.joinpath(*PureWindowsPath(outcome["value"]).parts[1:])
            plugin.work = windows.home / "Паводок"
            yield plugin
    finally:
        windows.shut_down()
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="module")
def results(plugin, on_linux):
    """Each tool takes Linux's models and tables, so that a difference shows where it arises."""
    folder, running = on_linux
    running.result()
    shutil.copytree(folder / "made", plugin.work / "from_linux")
    run = partial(plugin.windows.run, plugin.python, folder=plugin.work)
    return run_every_tool(plugin.work, run, earlier="from_linux")


def map_job(plugin, name, file="map.tif"):
    """Paths in full, as QGIS gives them."""
    paths = MAP | {"output": f"{name}/{file}"}
    (plugin.work / name).mkdir(exist_ok=True)
    arguments = {key: plugin.windows.path(plugin.work / path) for key, path in paths.items()}
    return {"tool": "map-susceptibility", "arguments": arguments | {"samples": 200, "folds": 2}}


def test_the_backend_is_in_local_data_and_has_its_kernels(plugin):
    assert plugin.python.is_relative_to(plugin.windows.home / "AppData/Local/floodxai")
    assert any(plugin.python.parent.glob("code-*/floodxai/terrain/__pycache__/*.nbi"))
    assert not any(plugin.windows.drive.glob("ProgramData/floodxai*"))


@pytest.mark.parametrize("tool", TOOLS)
def test_a_tool_gives_linuxs_figures(results, on_linux, tool):
    expected = numbers(on_linux[1].result(), tool)
    tolerance = 0.1 if tool in TRAIN_DIFFERENTLY else 1e-4
    assert numbers(results, tool) == pytest.approx(expected, rel=tolerance, nan_ok=True)


@pytest.mark.parametrize("tool", ["terrain_factors", "map_susceptibility"])
def test_a_raster_equals_linuxs(plugin, results, on_linux, tool):
    here, there = (load(folder / f"made/{tool}.tif") for folder in (on_linux[0], plugin.work))
    np.testing.assert_allclose(there, here, atol=1e-4)


def test_every_learner_loads(results):
    assert {"catboost", "xgboost", "lightgbm"} <= set(results["doctor"]["libraries"])
    assert "Windows-10" in results["doctor"]["finding"]


def test_a_cancelled_tool_stops_at_once_and_writes_nothing(plugin, results):
    outcome = plugin.call("run_tool", **map_job(plugin, "cancelled"), cancel_at="Routing flow")
    assert outcome == {"error": "Cancelled."} and have_ended(plugin.processes(), seconds=3)
    assert not any((plugin.work / "cancelled").iterdir())


def test_a_raster_that_qgis_holds_open_is_refused_before_the_work(plugin, results):
    shutil.copytree(plugin.work / "made", folder := plugin.work / "held")
    before = {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}
    job = map_job(plugin, "held", file="map_susceptibility.tif")
    outcome = plugin.call("run_tool", **job, held_open=job["arguments"]["output"])
    assert "map_susceptibility.tif" in outcome["error"] and "open" in outcome["error"]
    assert "Routing flow" not in plugin.said
    assert {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()} == before


def test_the_command_line_expands_a_wildcard_as_no_windows_shell_does(plugin, results):
    words = ["import-series", "--files", "sample\\onset\\weather_f*.csv", "--output", "w.csv"]
    done = plugin.windows.run(plugin.python, "-m", "floodxai", *words, folder=plugin.work)
    assert done.returncode == 0, done.stdout
    original = pd.read_csv(plugin.work / "sample/onset/weather_forecast.csv")
    assert pd.read_csv(plugin.work / "w.csv")["temperature"].equals(original["temperature"])


def test_qgiss_own_python_is_refused_as_a_base(plugin):
    outcome = plugin.call("set_up", base_python=plugin.windows.path(plugin.windows.qgis_python))
    assert "with venv and sqlite3" in outcome["error"] and "_sqlite3" in outcome["error"]


def test_a_cancelled_or_killed_set_up_leaves_the_backend_working(plugin, results):
    again = {"afresh": True, "ready_files": READY_FILES}
    with plugin.start("set_up", **again) as qgis:
        assert any("Installing collected packages" in line for line in qgis.stdout)
        installers = plugin.processes()
        assert "Another set-up" in plugin.call("set_up")["error"]
        qgis.kill()
    assert installers and have_ended(installers, seconds=3)
    outcome = plugin.call("set_up", **again, cancel_at="Installing collected packages")
    assert outcome == {"error": "Cancelled."}
    assert list(plugin.python.parents[1].glob("env-*")) == [plugin.python.parent]
    assert plugin.call("run_tool", **map_job(plugin, "after"))["value"]["auc"] > 0.8


def test_an_environment_is_in_use_only_while_its_python_runs(plugin):
    waiting = "import time; print('started', flush=True); time.sleep(600)"
    with plugin.windows.start(plugin.python, "-c", waiting) as tool:
        tool.stdout.readline()
        while_running = plugin.call("is_in_use")
        tool.kill()
    assert (while_running, plugin.call("is_in_use")) == ({"value": True}, {"value": False})
