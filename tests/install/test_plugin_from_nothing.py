"""From an empty profile and the zip to explained maps, with a backend that is really set up."""

import base64
import shutil
import subprocess
from pathlib import Path

import geopandas
import numpy as np
import psutil
import pytest
import rasterio

from scripts.qgis_profile import Profile
from tests.mirror import mirror
from tests.processes import have_ended

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server():
    with mirror() as running:
        yield running


@pytest.fixture(scope="module")
def fresh(qgis, server, tmp_path_factory):
    profile = Profile(qgis.programs, tmp_path_factory.mktemp("José"))
    del profile.environment["FLOODXAI_PYTHON"]
    profile.environment["FLOODXAI_MICROMAMBA_MIRROR"] = f"{server.address}/release"
    profile.files = profile.folder / "ready files"
    set_up(profile, CLUSTER=True, SAVE_FILES=profile.files)
    profile.backend = profile.python.parents[2]
    profile.first_log = (profile.backend / "setup.log").read_text()
    return profile


@pytest.fixture
def offline(fresh, server):
    """QGIS is given a proxy that forwards nothing."""
    settings = fresh.folder / "profiles/default/QGIS/QGIS3.ini"
    before = settings.read_text()
    proxy = {
        "Enabled": "true",
        "Type": "HttpProxy",
        "Host": "127.0.0.1",
        "Port": server.server_port,
    }
    proxy |= {"User": "office", "Password": "p@ss:word"}
    lines = "".join(f"proxy{name}={value}\n" for name, value in proxy.items())
    settings.write_text(f"{before}\n[proxy]\n{lines}")
    server.sign_ins.clear()
    yield server
    settings.write_text(before)


def set_up(profile, **parameters):
    profile.python = Path(profile.run("setup_backend", **parameters)["BACKEND_PYTHON"])


def environments(profile):
    return [folder / "bin/python" for folder in profile.backend.glob("env-*")]


def test_the_first_set_up_is_local_compiled_and_leaves_out_torch(fresh):
    assert fresh.python.is_relative_to(fresh.folder / "local")
    finding = fresh.run("doctor")["FINDING"]
    assert "Python 3.12" in finding and "torch is not installed" in finding
    assert "Successfully installed" in fresh.first_log and "Error" not in fresh.first_log
    assert any(fresh.backend.glob("env-*/code-*/floodxai/terrain/__pycache__/*.nbi"))


def test_the_first_map_of_a_clipped_dem_in_whole_metres_compiles_nothing(fresh, sample, tmp_path):
    valley = sample("susceptibility")
    with rasterio.open(valley / "dem.tif") as dem:
        elevation, profile = dem.read(1).astype("int16"), dem.meta
    elevation[np.tri(*elevation.shape, k=-len(elevation) // 2, dtype=bool)] = -9999
    clipped = profile | {"dtype": "int16", "nodata": -9999}
    with rasterio.open(tmp_path / "dem.tif", "w", **clipped) as dem:
        dem.write(elevation, 1)
    kernels = set(fresh.backend.rglob("*.nbc"))
    fresh.run(
        "map_susceptibility",
        DEM=tmp_path / "dem.tif",
        INVENTORY=valley / "floods.gpkg",
        PERMANENT_WATER=valley / "water.gpkg",
        SAMPLES=300,
        OUTPUT=tmp_path / "map.tif",
    )
    assert set(fresh.backend.rglob("*.nbc")) == kernels


def test_offline_set_up_asks_qgiss_proxy_and_leaves_the_backend(fresh, offline):
    with pytest.raises(RuntimeError, match="installing Python failed") as failure:
        set_up(fresh, AFRESH=True)
    assert set(offline.sign_ins) == {f"Basic {base64.b64encode(b'office:p@ss:word').decode()}"}
    assert "word" not in str(failure.value) + (fresh.backend / "setup.log").read_text()
    assert environments(fresh) == [fresh.python] and "numpy" in fresh.run("doctor")["FINDING"]


def test_a_killed_qgis_takes_the_installer_with_it_and_leaves_the_backend(fresh):
    command = [fresh.programs / "qgis_process", "run", "floodxai:setup_backend", "--AFRESH=true"]
    with subprocess.Popen(
        [*command, f"--FILES={fresh.files}"], env=fresh.environment, stdout=subprocess.PIPE
    ) as qgis:
        assert any(b"Installing collected packages" in line for line in qgis.stdout)
        installers = [child.pid for child in psutil.Process(qgis.pid).children(recursive=True)]
        qgis.kill()
    assert installers and have_ended(installers, seconds=3)
    assert "numpy" in fresh.run("doctor")["FINDING"]


def test_an_update_with_the_same_pins_needs_no_network_and_keeps_the_extras(fresh, offline):
    with (fresh.folder / "plugins/flood_xai/backend/floodxai/version.py").open("a") as version:
        version.write('VERSION = "99.0"\n')
    with pytest.raises(RuntimeError, match="from another version of the plugin"):
        fresh.run("doctor")
    before = fresh.python
    set_up(fresh)
    finding = fresh.run("doctor")["FINDING"]
    assert "Flood XAI 99.0" in finding and "distributed is not installed" not in finding
    assert offline.sign_ins == [] and environments(fresh) == [before]


def test_a_broken_backend_is_rebuilt_from_ready_files_alone(fresh, offline):
    next(fresh.python.parents[1].glob("lib/*/site-packages/pyogrio/core.py")).unlink()
    set_up(fresh, FILES=fresh.files)
    assert "pyogrio 0." in fresh.run("doctor")["FINDING"]
    assert offline.sign_ins == [] and environments(fresh) == [fresh.python]


def test_a_python_that_will_not_do_is_named(fresh):
    with pytest.raises(RuntimeError, match=r"is not 64-bit Python 3\.11 or later"):
        set_up(fresh, PYTHON=shutil.which("true"))


def test_example_models_run_through_qgis_process_on_other_layers(fresh, sample, tmp_path):
    town, island = sample("roads"), sample("peaks")
    closures = "Closures: tonight's roads, with no past floods"
    roads = {"roads": town / "roads.gpkg", "dem": town / "dem.tif", "tide_peak": 1.6}
    outputs = {"road_forecast": tmp_path / "roads.gpkg", "greatest_depth": tmp_path / "depth.tif"}
    fresh.run(closures, **roads, **outputs)
    assert geopandas.read_file(tmp_path / "roads.gpkg", layer=0)["flooded"].any()
    files = {"dem": "dem.tif", "gauges": "gauges.gpkg", "series": "series.csv"}
    basins = {key: island / name for key, name in (files | {"outlets": "ungauged.gpkg"}).items()}
    fresh.run("Peaks: design storms in ungauged basins", **basins, peaks=tmp_path / "peaks.gpkg")
    assert geopandas.read_file(tmp_path / "peaks.gpkg", layer=0)["storm"].nunique() == 2


@pytest.fixture(scope="module")
def seen(fresh, in_desktop):
    return in_desktop(fresh, Path(__file__).with_name("examples_session.py"), seconds=1800)


def test_every_example_model_runs_on_the_sample_as_its_dialog_opens(seen):
    ran = seen("models")
    assert len(ran) == 10 and all(model["worked"] and model["layers"] for model in ran.values())
    assert all("<img" in Path(model["report"]).read_text() for model in ran.values())
    assert seen("reports") == [f"{title}: report" for title in ran]


def test_a_clicked_cell_shows_its_score_and_its_factors_with_units(seen):
    assert seen("moved_project") is True
    cell = seen("cell")
    assert cell["in background"]
    assert float(cell["details"].rpartition(" ")[2]) == pytest.approx(cell["score"], rel=0.01)
    assert any(value.endswith(" m") for _, value, _ in cell["factors"])


@pytest.mark.parametrize(
    ("layer", "opening"),
    [
        ("Road forecast", "Closed by the tide from 2024-"),
        ("Flooded roads", "Flooded by the tide"),
        ("Catchments", "The flood of "),
        ("Explained floods", "The flood of 2012-05-23"),
        ("Peaks", "Predicted peak: "),
        ("Frequency curves", "The 100-year flood is "),
        ("Ungauged curves", "The 100-year flood is "),
        ("Onset forecast", "Onset: 2024-"),
    ],
)
def test_each_result_is_explained_and_printed(seen, layer, opening):
    shown = seen("features")[layer]
    assert shown["sentence"].startswith(opening)
    assert shown["page"]["items"]["title"].startswith(layer) and not shown["page"]["off the page"]


def test_the_panel_has_every_value_flood_and_day(seen):
    shown = seen("features")
    assert [bool(value) for _, value, _ in shown["Flooded roads"]["factors"]] == [True] * 10
    assert shown["Catchments"]["choices"] > 30 and shown["Catchments"]["days"] == 365
    assert "snowmelt" in shown["Catchments"]["sentence"]
    assert shown["Peaks"]["choices"] == 2
    assert seen("nowhere")["details"].startswith("Nothing is explained here")
