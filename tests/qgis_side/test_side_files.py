"""What the backend leaves beside an output for the desktop: places, hatching and the record."""

import json
from pathlib import Path

import geopandas
import numpy as np
import pytest
import rasterio
from rasterio.features import rasterize

import floodxai
from floodxai.runtime import feedback
from tests.rasters import NORTH, WEST, load, save, utm_grid

RIVER = 150


@pytest.fixture
def valley(tmp_path):
    """Derives the wetness index of a valley that comes in across the north edge."""
    rows, cols = np.indices((600, 301))
    ground = (100 - 0.01 * rows + 0.3 * np.abs(cols - RIVER)).astype("float32")
    dem = save(tmp_path / "dem.tif", ground, utm_grid(ground.shape, 30))
    job = {"dem": dem, "factors": ["twi"], "output": tmp_path / "twi.tif"}
    return lambda **more: floodxai.terrain_factors(**job | more)


def typed_in(file, area):
    layer = json.loads(Path(file).read_text())
    layer["features"][0]["properties"]["area_km2"] = area
    Path(file).write_text(json.dumps(layer))
    return Path(file).read_text()


def wetness_of_river(result):
    return load(result.output)[300, RIVER]


def test_an_entering_river_comes_as_a_point_and_is_named_without_coordinates(valley):
    result = valley()
    (warning,) = result.warnings
    assert "in the north." in warning and not any(map(str.isdigit, warning))
    (point,) = geopandas.read_file(result.inflows).to_crs(32631).geometry
    assert (point.x, point.y) == pytest.approx((WEST + 30 * RIVER + 15, NORTH - 15), abs=1)
    assert len(valley(output=None).tables["inflows"]) == 1


def test_the_layer_changes_nothing_until_an_area_is_typed_in(valley):
    first = valley()
    guessed = wetness_of_river(first)
    assert wetness_of_river(valley(inflows=first.inflows)) == guessed
    # QGIS takes an empty column of a GeoJSON file for text.
    typed_in(first.inflows, "7000")
    known = valley(inflows=first.inflows)
    inside_km2 = 301 * 301 * 0.9e-3
    rise = np.log((7000 + inside_km2) / (10 + inside_km2))
    assert wetness_of_river(known) - guessed == pytest.approx(rise, abs=0.02)
    assert known.warnings == []
    typed_in(first.inflows, 0)
    denied = valley(inflows=first.inflows)
    fall = np.log(inside_km2 / (10 + inside_km2))
    assert wetness_of_river(denied) - guessed == pytest.approx(fall, abs=0.01)
    assert denied.warnings == []


def test_a_rerun_keeps_edited_places_that_it_was_not_given(valley):
    first = valley().inflows
    edited = typed_in(first, 7000)
    assert valley().inflows != first and Path(first).read_text() == edited


def test_places_outlast_a_resumed_run():
    places = feedback.Places("inflows", "Entering rivers", [{"longitude": 3.0, "latitude": 45.0}])
    with feedback.recording():
        feedback.mark(places)
        stored = json.dumps(feedback.notes())
    with feedback.recording() as resumed:
        feedback.repeat(json.loads(stored))
    assert resumed.places == {"inflows": places}


@pytest.fixture(scope="module")
def mapped(sample, tmp_path_factory):
    valley, folder = sample("susceptibility"), tmp_path_factory.mktemp("mapped")
    return floodxai.map_susceptibility(
        dem=valley / "dem.tif",
        inventory=valley / "floods.gpkg",
        factors=["hand", "slope"],
        samples=200,
        folds=2,
        output=folder / "map.tif",
        hatching_output=folder / "unfamiliar.gpkg",
        no_report=True,
    )


def test_the_hatching_covers_exactly_the_unfamiliar_cells(mapped):
    with rasterio.open(mapped.output) as file:
        unfamiliar, outlines = (
            file.read(3) == 1,
            geopandas.read_file(mapped.hatching_output, layer=0),
        )
        burnt = rasterize(outlines.geometry, file.shape, transform=file.transform)
    assert unfamiliar.any() and np.array_equal(burnt == 1, unfamiliar)


def test_exposure_carries_the_skill_and_the_warnings_of_its_map(mapped, sample, tmp_path):
    assets = sample("susceptibility") / "buildings.gpkg"
    floodxai.flood_exposure(
        susceptibility=mapped.output, assets=assets, output=tmp_path / "a.gpkg", no_report=True
    )
    about = json.loads((tmp_path / "a.about.json").read_text())
    assert about["skill"].startswith(f"AUC {mapped.auc:.2f} ")
    assert mapped.warnings and about["warnings"] == mapped.warnings
    assert about["title"] == "Exposed assets" and not (tmp_path / "a_summary.about.json").exists()


def test_the_methods_say_what_this_run_did(mapped):
    methods = mapped.found.methods
    assert "200 flooded and 200 " in methods and "2 factors (" in methods and "2 folds" in methods
