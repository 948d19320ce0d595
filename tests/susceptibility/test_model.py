"""The model as an object, and the tools on frames and arrays."""

import pickle
import re
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
import rioxarray
import xarray as xr
from sklearn.linear_model import LogisticRegression

import floodxai
from floodxai import FloodXAIWarning, InputError
from floodxai.learn.model import logistic
from floodxai.samples.susceptibility import GRID

DATA = Path(__file__).parent / "data"
QUICK = {"factors": ["hand_10km2", "slope", "rainfall", "soil"], "samples": 300, "jobs": 1}


@pytest.fixture(scope="module")
def files(valley):
    names = {"dem": "dem", "extra_factors": "rainfall", "class_factors": "soil"}
    return {key: valley / f"{name}.tif" for key, name in names.items()}


@pytest.fixture(scope="module")
def arrays(files):
    return {key: rioxarray.open_rasterio(path).rename(path.stem) for key, path in files.items()}


@pytest.fixture(scope="module")
def layers(floods):
    return {key: geopandas.read_file(path, layer=0) for key, path in floods.items()}


@pytest.fixture(scope="module")
def result(arrays, layers):
    return floodxai.map_susceptibility(**arrays, **layers, **QUICK, folds=2)


@pytest.fixture(scope="module")
def cells(result, arrays):
    return result.model.explain(**arrays, cells=50)


@pytest.fixture
def table(cells):
    return pd.DataFrame(cells.values, np.arange(50)[::-1] * 3, cells.names)


def at(raster, explanation):
    places = {axis: xr.DataArray(explanation.index.get_level_values(axis).values) for axis in "xy"}
    return raster.sel(places, method="nearest").to_numpy().T


def test_arrays_and_frames_give_the_map_and_model_of_files(result, files, floods, tmp_path):
    outputs = {"output": tmp_path / "m.tif", "model_output": tmp_path / "m.fxai", "no_report": True}
    written = floodxai.map_susceptibility(**files, **floods, **QUICK, folds=2, **outputs)
    xr.testing.assert_allclose(result.raster, written.raster)
    # Only files can be recorded as inputs.
    saved, own = floodxai.load_model(written.model_output).details, {"inputs": {"files"}}
    assert saved.model_dump(exclude=own) == result.model.details.model_dump(exclude=own)
    assert pickle.loads(pickle.dumps(result)).figures


def test_predict_gives_the_tools_raster_and_nothing_is_left(
    result, arrays, layers, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    given = {"trained_model": result.model, "jobs": 1, **arrays}
    water = {"permanent_water": layers["permanent_water"]}
    xr.testing.assert_equal(floodxai.apply_susceptibility(**given, **water).raster, result.raster)
    xr.testing.assert_equal(result.model.predict(**arrays, **water), result.raster)
    why = floodxai.explain_susceptibility(**given, **layers, step=8)
    total = why.raster.sum("band", skipna=False).to_numpy()
    assert logistic(total) == pytest.approx(
        result.raster[0, ::8, ::8].to_numpy(), abs=1e-5, nan_ok=True
    )
    assert why.rasters["dominant"].shape == why.rasters["values"].shape[1:] == (50, 50)
    assert why.tables["jackknife"].to_dict("records") == why.jackknife
    assert list(tmp_path.iterdir()) == []


def test_a_raster_is_a_dem_or_a_stack_by_its_bands(result, arrays, layers):
    others = {key: arrays[key] for key in ("extra_factors", "class_factors")}
    others["permanent_water"] = layers["permanent_water"]
    stack = floodxai.terrain_factors(dem=arrays["dem"], factors=["slope", "hand_10km2"]).raster
    for found in (
        result.model.predict(arrays["dem"], **others),
        result.model.predict(stack, **others),
        result.model.predict(stack=stack, **others),
    ):
        xr.testing.assert_equal(found, result.raster)


def test_rows_get_the_bands_of_their_cells_and_explanations_add_up(result, arrays, cells, table):
    found = result.model.predict(table.assign(note="x").iloc[:, ::-1])
    assert list(found) == ["susceptibility", "class", "unfamiliar", "uncertainty"]
    assert found.index.equals(table.index)
    assert found.to_numpy() == pytest.approx(at(result.model.predict(**arrays), cells))
    why = result.model.explain(table)
    assert why.to_frame().index.equals(table.index)
    assert why.contributions == pytest.approx(cells.contributions)
    assert logistic(why.total()) == pytest.approx(found["susceptibility"], abs=1e-5)
    published = result.model.explain(table[:5], explain_with="shap").to_shap()
    assert published.values == pytest.approx(why.contributions[:5], abs=1e-4)


def test_cells_are_drawn_by_seed_or_chosen_by_points(result, arrays, cells):
    assert "50 cells drawn evenly with seed 0" in cells.method
    assert not result.model.explain(**arrays, cells=50, seed=1).index.equals(cells.index)
    x, y = np.transpose(cells.index.tolist())[:, ::-7]
    points = geopandas.GeoDataFrame(geometry=geopandas.points_from_xy(x + 4, y), crs=GRID.crs)
    chosen = result.model.explain(**arrays, cells=points.to_crs(4326))
    pd.testing.assert_frame_equal(chosen.to_frame(), cells.to_frame().iloc[::-7])
    with pytest.raises(InputError, match="8 points of cells lie where the map has no score"):
        result.model.explain(**arrays, cells=points.set_geometry(points.translate(1e5)))


def test_a_table_is_checked_as_rasters_are(result, table):
    model, clean = result.model, result.model.predict(table)
    in_feet = table.assign(hand_10km2=table["hand_10km2"].astype(float) / 0.3048)
    renamed = in_feet.rename(columns={"hand_10km2": "hand_10km2 (ft)", "slope": "Slope"})
    pd.testing.assert_frame_equal(model.predict(renamed), clean)
    holed = table.copy()
    holed.loc[[0, 3], "slope"] = [np.nan, -9999]
    with pytest.warns(FloodXAIWarning, match="2 of 50 rows lack a factor"):
        found = model.predict(holed)
    pd.testing.assert_frame_equal(found.dropna(how="all"), clean.drop([0, 3]))
    assert model.predict(table.assign(soil=77))["unfamiliar"].eq(1).all()
    for wrong, options, message in (
        (table.drop(columns="slope"), {}, "no column called slope"),
        (table.assign(rainfall=table["rainfall"] / 1000), {}, "Check its unit"),
        (table, {"flood_type": "coastal"}, "no flood type coastal"),
        (table, {"extra_factor": "rain.tif"}, "no argument called extra_factor"),
        (table, {"dem": "dem.tif"}, "Give one of"),
    ):
        with pytest.raises(InputError, match=message):
            model.predict(wrong, **options)


def test_a_model_of_format_1_scores_a_table():
    expected = np.loadtxt(DATA / "format_1_expected.csv", delimiter=",", dtype="float32")
    rows = pd.DataFrame(expected[:, :3], columns=["hand_10km2", "distance_10km2", "slope"])
    found = floodxai.load_model(DATA / "format_1.fxai").predict(rows)
    assert found["susceptibility"].to_numpy() == pytest.approx(expected[:, 3], abs=1e-6)


def test_a_sample_frame_is_screened_and_gives_a_model_as_its_file_does(tmp_path):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.random((400, 4)), columns=["lon", "lat", "Height (m)", "noise"])
    rows["flood"] = (rows["Height (m)"] + 0.1 * random.normal(size=400) < 0.4).astype(int)
    rows.to_csv(path := tmp_path / "t.csv", index=False)
    screened = floodxai.screen_factors(table=rows).table
    pd.testing.assert_frame_equal(screened, floodxai.screen_factors(table=path).table)
    job = {"screening": screened, "learners": LogisticRegression(), "folds": 2, "jobs": 1}
    compared = floodxai.compare_learners(table=rows, **job)
    assert compared.table["auc"][0] == floodxai.compare_learners(table=path, **job).auc
    score = compared.model.predict(path)["susceptibility"]
    assert ((score > 0.5) == rows["flood"]).mean() > 0.85
    with pytest.raises(InputError):
        compared.model.save(tmp_path / "m.fxai")


def test_hot_spots_and_flood_extents_take_objects(result, valley, tmp_path):
    result.raster[0].rio.to_raster(path := tmp_path / "m.tif")
    zones = valley / "districts.gpkg"
    pd.testing.assert_frame_equal(
        floodxai.susceptibility_hotspots(
            susceptibility=result.raster, zones=geopandas.read_file(zones, layer=0)
        ).table,
        floodxai.susceptibility_hotspots(susceptibility=path, zones=zones).table,
    )
    images = {
        when: [valley / f"{band}_{when}.tif" for band in ("green", "nir")]
        for when in ("before", "after")
    }
    opened = {when: [rioxarray.open_rasterio(path) for path in own] for when, own in images.items()}
    assert floodxai.flood_extent(**opened).table.equals(floodxai.flood_extent(**images).table)


def test_gi_star_of_two_zones_above_the_rest():
    # Zone 0 and its neighbour sum to 2, where 1 is expected with a variance of 1/4 * 2 * 2 / 3.
    pairs = np.kron(np.eye(2), [[0, 1], [1, 0]])
    assert floodxai.gi_star([1, 1, 0, 0], pairs) == pytest.approx(
        np.sqrt(3) * np.array([1, 1, -1, -1])
    )
    with pytest.raises(InputError, match="a number for each zone"):
        floodxai.gi_star([1, np.nan, 0, 0], pairs)


def test_the_real_flood_at_calgary_is_found_on_held_out_blocks(shared):
    area = {
        "dem": shared / "calgary_2013/dem.tif",
        "inventory": shared / "calgary_2013/inundation.tif",
    }
    area |= {"flood_values": 2, "dry_values": 0, "learners": "catboost", "samples": 3000, "jobs": 1}
    found = floodxai.compare_learners(**area)
    heights = ["hand", "hand_0_1km2", "hand_10km2", "hand_100km2"]
    assert found.auc > max(0.92, floodxai.compare_learners(**area, factors=heights).baseline_auc)
    # The learner beats every height above drainage, but hardly the flood index, and must say so.
    assert any(re.search("flood index.* alone finds these", text) for text in found.warnings)
