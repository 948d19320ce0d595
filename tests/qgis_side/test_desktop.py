from pathlib import Path

import numpy as np
import pytest

from floodxai.app import manifest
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
        "Susceptibility": "singlebandpseudocolor",
        "Susceptibility classes": "paletted",
        "Susceptibility to mixed floods": "singlebandpseudocolor",
        "Susceptibility to warming floods": "singlebandpseudocolor",
        "Hot spots": "categorizedSymbol",
    }


def test_every_dialog_opens(seen):
    assert set(seen("dialogs")) >= {tool["id"] for tool in manifest.tools()}


def test_a_dialog_runs_and_a_cancelled_one_leaves_nothing(seen):
    assert seen("ran") == {"worked": True, "files": [".floodxai.json", "map.qml", "map.tif"]}
    assert seen("cancelled") == {"worked": False, "files": []}


def test_batch_mode_runs_every_row(seen):
    assert seen("batch") == ["catboost.tif", "svm.tif"]


def test_settings_fill_only_what_the_dialog_left_alone(seen):
    cluster = {"scheduler": "tcp://127.0.0.1:8786"}
    assert seen("settings") == [
        cluster | {"device": "cpu", "jobs": "1"},
        cluster | {"device": "mps", "jobs": 4},
    ]


def test_each_workflow_has_an_example_model_with_outputs(seen):
    assert len(seen("examples")) == 5
    assert all(runs and outputs >= 2 for runs, outputs in seen("examples").values())
