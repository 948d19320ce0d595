from pathlib import Path

import numpy as np
import pytest

from floodxai.app import manifest
from floodxai.app.steps import WORKFLOWS
from floodxai.io.rasters import open_raster
from floodxai.io.vectors import read_layer
from tests.rasters import load


@pytest.fixture(scope="module")
def seen(qgis, in_desktop, sample):
    script = Path(__file__).with_name("desktop_session.py")
    return in_desktop(qgis, script, VALLEY=sample("susceptibility"))


def test_vector_layers_arrive_as_the_user_sees_them(seen):
    layers = {name: read_layer(Path(file)) for name, file in seen("vectors").items()}
    counts = {name: len(layer) for name, layer in layers.items()}
    assert counts == {
        "selected": 3,
        "filtered": 11,
        "edited": 98,
        "assigned": 100,
        "memory": 4,
        "inventory": 98,
        "selected inventory": 3,
    }
    assert "Renamed" in set(layers["edited"]["name"])
    assert layers["assigned"].crs == "EPSG:32632"


def test_a_raster_keeps_the_crs_and_nodata_assigned_in_qgis(seen, sample):
    soil = sample("susceptibility") / "soil.tif"
    assert seen("raster")["untouched"] == str(soil)
    assigned = open_raster(Path(seen("raster")["assigned"]), "test")
    assert (assigned.grid.crs, assigned.path.stem) == ("EPSG:32632", "soil")
    assert assigned.grid.transform == open_raster(soil, "test").grid.transform
    np.testing.assert_array_equal(assigned.read()[0], np.where(load(soil) == 2, np.nan, load(soil)))


def test_a_csv_goes_as_its_own_file_and_unset_parameters_are_left_out(seen):
    arguments = seen("table")
    assert Path(arguments.pop("table")).name == "titled.csv"
    assert arguments == {"x_column": "x", "factors": ["a", "b"]}


def test_the_child_loses_qgiss_libraries_and_keeps_proxy_and_cuda(seen):
    kept = dict.fromkeys(["HTTPS_PROXY", "SSL_CERT_FILE", "CUDA_VISIBLE_DEVICES"], "kept")
    assert seen("environment") == kept | {"PATH": "/usr/bin"}


def test_outputs_chain_in_a_model(seen):
    assert 0.9 < seen("chained") <= 1


def test_every_output_opens_named_and_styled(seen):
    assert seen("styled") == {
        "Susceptibility": "paletted",
        "Hillshade": "hillshade",
        "Entering rivers": "categorizedSymbol",
        "Susceptibility classes": "paletted",
        "Susceptibility to mixed floods": "paletted",
        "Susceptibility to warming floods": "paletted",
        "Hot spots": "categorizedSymbol",
    }


def test_every_dialog_opens(seen):
    assert set(seen("dialogs")) >= {tool["id"] for tool in manifest.tools()}


def test_needed_inputs_are_marked_and_never_called_optional(seen):
    labels = {name: dialog["labels"] for name, dialog in seen("dialogs").items()}
    assert {"DEM [needed]", "Flood inventory [optional]"} <= set(labels["map_susceptibility"])
    assert {"Segments [needed]", "Rain [needed]", "Tide [needed]"} <= set(labels["road_events"])
    assert not [t for own in labels.values() for t in own if "[needed" in t and "optional" in t]


def test_every_help_button_opens_a_page_of_the_installed_plugin(seen, qgis):
    pages = {Path(dialog["help"]) for dialog in seen("dialogs").values()}
    assert all(page.is_file() and page.is_relative_to(qgis.folder) for page in pages)


def test_the_toolbox_lists_tools_in_the_order_of_their_steps(seen):
    for group, workflow in WORKFLOWS.items():
        labels = {tool["name"]: tool["label"] for tool in manifest.tools()}
        labels["setup-backend"] = "Set up backend"
        listed = [name[3:].removesuffix(" (optional)") for name in seen("toolbox")[group]]
        assert listed == [labels[name] for name in workflow.steps]


def test_a_dialog_runs_and_a_cancelled_one_leaves_nothing(seen):
    beside = [".floodxai.json", "map.about.json", "map.qml"]
    places = ["map_inflows.geojson", "map_inflows.qml"]
    assert seen("ran") == {"worked": True, "files": [*beside, "map.tif", *places]}
    assert seen("cancelled") == {"worked": False, "files": []}


def test_batch_mode_runs_every_row(seen):
    assert seen("batch") == ["catboost.tif", "svm.tif"]


def test_settings_fill_only_what_the_dialog_left_alone(seen):
    cluster = {"scheduler": "tcp://127.0.0.1:8786"}
    assert seen("settings") == [
        cluster | {"device": "cpu", "jobs": "1"},
        cluster | {"device": "mps", "jobs": 4},
    ]


def test_each_question_has_an_example_model_that_asks_for_the_users_own_layers(seen):
    models = seen("examples").values()
    assert len(models) == 10
    assert all(model["runs"] and model["outputs"] >= 2 for model in models)
    assert all(model["in front"] <= 7 for model in models)
    assert not [given for model in models for given in model["inputs"] if "/" in given]
    tools = {tool for model in models for tool in model["tools"]}
    new = (
        "explain_flood",
        "flood_frequency",
        "predict_frequency",
        "forecast_roads",
        "flood_exposure",
    )
    assert {f"floodxai:{tool}" for tool in new} <= tools
