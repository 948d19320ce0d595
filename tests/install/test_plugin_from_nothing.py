"""From an empty profile and the zip to explained maps, with a backend that is really set up."""

import json
import shutil
from pathlib import Path

import pytest

from scripts.qgis_profile import Profile

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def fresh(qgis, tmp_path_factory):
    profile = Profile(qgis.programs, tmp_path_factory.mktemp("fresh"))
    del profile.environment["FLOODXAI_PYTHON"]
    profile.python = Path(profile.run("setup_backend")["BACKEND_PYTHON"])
    return profile


def test_the_first_set_up_is_private_and_leaves_out_torch(fresh):
    assert fresh.python.is_relative_to(fresh.folder)
    assert "torch is not installed" in fresh.run("doctor")["FINDING"]
    assert "Successfully installed" in (fresh.python.parents[2] / "setup.log").read_text()


def test_an_outdated_and_broken_backend_is_refused_then_repaired(fresh):
    with (fresh.folder / "plugins/flood_xai/constraints.txt").open("a") as pins:
        pins.write("# another release\n")
    with pytest.raises(RuntimeError, match="from another version of the plugin"):
        fresh.run("doctor")
    next(fresh.python.parents[1].glob("lib/*/site-packages/pyogrio/core.py")).unlink()
    fresh.run("setup_backend")
    assert "pyogrio 0." in fresh.run("doctor")["FINDING"]


def test_a_python_that_will_not_do_is_named(fresh):
    with pytest.raises(RuntimeError, match=r"is not 64-bit Python 3\.11 or later"):
        fresh.run("setup_backend", PYTHON=shutil.which("true"))


@pytest.fixture(scope="module")
def made(fresh, tmp_path_factory):
    """The outputs of every example model, run on the sample through qgis_process."""
    sample, folder = tmp_path_factory.mktemp("sample"), tmp_path_factory.mktemp("made")
    fresh.run("sample_data", OUTPUT=sample)
    listed = json.loads(fresh.call("list", "--json").stdout)["providers"]["floodxai"]["algorithms"]
    data = (file for file in sample.glob("*/*") if file.suffix in (".tif", ".gpkg", ".csv"))
    layers = {f"{file.parent.name}/{file.stem}": file for file in data}
    outputs = {
        "Susceptibility": {
            "susceptibility": "susceptibility.tif",
            "contributions": "contributions.tif",
        },
        "Roads": {"flooded_roads": "roads.gpkg"},
        "Mechanisms": {"catchments": "catchments.gpkg", "trends": "trends.gpkg"},
        "Peaks": {"peaks": "peaks.gpkg"},
        "Onset": {"onset_forecast": "onset.gpkg"},
    }
    for workflow, files in outputs.items():
        (name,) = (each for each in listed if each.startswith(f"floodxai:{workflow}:"))
        parameters = json.loads(fresh.call("help", name, "--json").stdout)["parameters"]
        defaults = {key: str(p["default_value"]) for key, p in parameters.items()}
        inputs = {key: layers[default] for key, default in defaults.items() if default in layers}
        files = {key: folder / file for key, file in files.items()}
        fresh.run(
            name.removeprefix("floodxai:"), **inputs, **files, report=folder / f"{workflow}.html"
        )
    return folder


def test_every_example_model_makes_its_map_and_report(made):
    for name in ("contributions", "roads", "catchments", "peaks", "onset"):
        assert (made / f"{name}.why.json").exists()
    for workflow in ("Susceptibility", "Roads", "Mechanisms", "Peaks", "Onset"):
        assert "<img" in (made / f"{workflow}.html").read_text()


@pytest.fixture(scope="module")
def seen(fresh, made, in_desktop):
    return in_desktop(fresh, Path(__file__).with_name("panel_session.py"), MADE=made)


def test_the_sample_project_holds_every_input_of_the_example_models(seen):
    assert len(seen("sample_project")) == 16
    assert all(valid == [True] for valid in seen("sample_project").values())


def test_a_clicked_cell_shows_its_score_and_its_factors_with_units(seen):
    assert seen("moved_project") is True
    cell = seen("cell")
    assert cell["in background"]
    shown = float(cell["summary"].splitlines()[0].rpartition(" ")[2])
    assert shown == pytest.approx(cell["score"], rel=0.01)
    assert any(value.endswith(" m") for _, value, _ in cell["bars"])


def test_a_segment_a_catchment_a_basin_and_a_gauge_are_explained(seen):
    assert "Driver: tide" in seen("segment")["summary"] and len(seen("segment")["bars"]) == 9
    assert seen("catchment")["choices"] > 30 and seen("catchment")["days"] == 180
    assert "Mechanism: snowmelt" in seen("catchment")["summary"]
    assert seen("basin")["choices"] == 2 and "Predicted peak" in seen("basin")["summary"]
    assert "Onset: 2024-" in seen("gauge")["summary"]
    assert seen("nowhere")["summary"].startswith("Nothing is explained here")
