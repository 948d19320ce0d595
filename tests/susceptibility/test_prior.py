"""The map with no inventory or few points, and how a blend keeps to the physics."""

import geopandas
import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import floodxai
from floodxai import InputError
from floodxai.io.burning import burn
from floodxai.learn.blend import Blend
from floodxai.learn.model import logistic
from floodxai.learn.model_file import Feature
from floodxai.learn.scores import auc
from floodxai.runtime.feedback import Dropped
from floodxai.samples.susceptibility import GRID
from floodxai.susceptibility import prior
from floodxai.susceptibility.labels import DRY, FLOODED
from floodxai.susceptibility.mapping import captured_breaks, classify
from floodxai.susceptibility.sampling import draw_samples
from floodxai.susceptibility.stack import Stack
from floodxai.terrain.factors import FACTORS
from tests.rasters import load, save, utm_grid


def covered(path):
    return burn(geopandas.read_file(path, layer=0).geometry.to_numpy(), GRID)


def points(mask, count):
    cells = np.random.default_rng(0).choice(np.flatnonzero(mask), count, replace=False)
    places = geopandas.points_from_xy(*GRID.centres(*np.divmod(cells, GRID.width)))
    return geopandas.GeoDataFrame(geometry=places, crs=GRID.crs)


@pytest.fixture(scope="module")
def flooded(valley):
    return covered(valley / "floods.gpkg") & ~covered(valley / "water.gpkg")


@pytest.fixture(scope="module")
def alone(valley):
    return floodxai.map_susceptibility(dem=valley / "dem.tif", jobs=1)


@pytest.fixture(scope="module")
def few(valley, flooded):
    return floodxai.map_susceptibility(
        dem=valley / "dem.tif", inventory=points(flooded, 30), jobs=1
    )


def test_terrain_alone_finds_the_floods_and_says_that_it_is_unvalidated(alone, flooded):
    assert auc(flooded.ravel(), alone.raster[0].to_numpy().ravel()) > 0.85
    assert "unvalidated" in alone.finding and alone.auc is None


@pytest.mark.parametrize("regime", ["alone", "few"])
def test_what_is_made_from_an_unvalidated_map_says_so(regime, request, valley, tmp_path):
    result, classes = request.getfixturevalue(regime), tmp_path / "classes.tif"
    given = {"trained_model": result.model, "dem": valley / "dem.tif", "jobs": 1}
    applied = floodxai.apply_susceptibility(**given, classes_output=classes)
    assets, zones = valley / "buildings.gpkg", valley / "districts.gpkg"
    made = [
        applied,
        floodxai.explain_susceptibility(**given, step=16),
        floodxai.flood_exposure(susceptibility=result.raster, assets=assets),
        floodxai.flood_exposure(susceptibility=classes, assets=assets),
        floodxai.susceptibility_hotspots(susceptibility=result.raster, zones=zones),
    ]
    assert ["unvalidated" in each.finding for each in made] == [regime == "alone"] * len(made)
    assert ("training data" in applied.finding) == (regime == "few")


def test_the_classes_of_terrain_are_heights_above_a_river():
    heights = np.array([0, 2.9, 3.1, 5.9, 6.1, 11.9, 12.1, 23.5, 24.5])
    index = 0.5 - np.log1p(heights / 3)
    x = np.column_stack([index, heights, heights, heights, np.zeros(9)])
    score = prior.terrain_prior(prior.PRIOR_FACTORS).predict(x)
    assert classify(score, prior.PRIOR_BREAKS).tolist() == [5, 5, 4, 4, 3, 3, 2, 2, 1]


@pytest.mark.parametrize("regime", ["alone", "few"])
def test_a_model_is_saved_applied_and_explained(regime, request, valley, tmp_path):
    result = request.getfixturevalue(regime)
    result.model.save(tmp_path / "m.fxai")
    given = {"trained_model": tmp_path / "m.fxai", "dem": valley / "dem.tif", "jobs": 1}
    np.testing.assert_array_equal(floodxai.apply_susceptibility(**given).raster, result.raster)
    total = floodxai.explain_susceptibility(**given, step=8).raster.sum("band").to_numpy()
    assert logistic(total) == pytest.approx(result.raster[0, ::8, ::8].to_numpy(), abs=1e-5)


def test_thirty_points_keep_the_flood_out_of_the_low_classes(few, alone, flooded):
    score, classes = few.raster.to_numpy()[:2]
    assert (classes[flooded] <= 2).mean() < 0.1
    assert auc(flooded.ravel(), score.ravel()) > auc(
        flooded.ravel(), alone.raster[0].values.ravel()
    )
    assert few.f1 is None and few.classes[4]["frequency_ratio"] > 2
    assert any("separate floods" in warning for warning in few.warnings)


def test_a_dozen_points_are_learnt_from_only_by_the_blend(alone, valley, flooded):
    job = {"dem": valley / "dem.tif", "inventory": points(flooded, 12), "jobs": 1}
    found = floodxai.map_susceptibility(**job, samples=2000)
    ours, terrain = (auc(flooded.ravel(), r.raster[0].values.ravel()) for r in (found, alone))
    assert found.auc is not None and ours > terrain
    with pytest.raises(InputError, match="It takes 20 of each"):
        floodxai.map_susceptibility(**job, learner="catboost", factors=["slope"])


def test_floods_on_permanent_water_are_counted_apart(valley, flooded):
    water = covered(valley / "water.gpkg")
    inventory = pd.concat([points(flooded, 5), points(water, 3)])
    found = floodxai.map_susceptibility(
        dem=valley / "dem.tif", inventory=inventory, permanent_water=valley / "water.gpkg", jobs=1
    )
    assert Dropped("flooded cells", 3, "permanent water") in found.dropped


def test_too_few_floods_give_the_map_of_terrain(alone, valley, flooded):
    found = floodxai.map_susceptibility(
        dem=valley / "dem.tif", inventory=points(flooded, 8), jobs=1
    )
    np.testing.assert_allclose(found.raster[0], alone.raster[0], atol=1e-6)
    assert any("Nothing was learnt" in warning for warning in found.warnings)


def test_factors_that_too_few_floods_leave_unused_are_named_and_not_needed_again(
    valley, flooded, tmp_path
):
    rain = save(tmp_path / "rain.tif", load(valley / "dem.tif"), GRID)
    found = floodxai.map_susceptibility(
        dem=valley / "dem.tif", inventory=points(flooded, 8), extra_factors=[rain], jobs=1
    )
    assert "Terrain alone does not use rain." in found.warnings
    rain.unlink()
    why = floodxai.explain_susceptibility(trained_model=found.model, step=16, jobs=1)
    assert why.raster.sizes["band"] == len(prior.PRIOR_FACTORS) + 1


def test_a_share_of_floods_that_the_breaks_set_is_not_told_as_skill(few, quick_map):
    assert "were drawn to hold" in few.finding
    assert "drawn" not in quick_map(class_breaks="natural").finding


def test_options_of_learning_need_an_inventory(valley):
    with pytest.raises(InputError, match="leave out learner"):
        floodxai.map_susceptibility(dem=valley / "dem.tif", learner="svm")


def test_higher_ground_never_raises_the_score(few, valley):
    cells = few.model.explain(valley / "dem.tif", cells=2000)
    table = pd.DataFrame(cells.values, columns=cells.names)
    before = few.model.predict(table)["susceptibility"]
    for name in filter(lambda name: FACTORS[name].direction, table):
        higher = table.assign(**{name: table[name] - FACTORS[name].direction})
        assert (few.model.predict(higher)["susceptibility"] <= before + 1e-6).all(), name


def test_far_away_the_prior_leads_unless_the_landscape_is_the_same(few, alone, valley, tmp_path):
    moved = save(tmp_path / "dem.tif", load(valley / "dem.tif"), utm_grid(GRID.shape, 30))
    far = floodxai.apply_susceptibility(trained_model=few.model, dem=moved, jobs=1)
    assert np.abs(far.raster[0].values - alone.raster[0].values).mean() < 0.02
    assert [row["to"] for row in far.classes[:4]] == prior.PRIOR_BREAKS
    assert "unvalidated" in far.finding
    trusted = few.model.predict(moved, same_landscape=True)
    assert np.abs(trusted[0].values - few.raster[0].values).mean() < 0.005


def test_area_and_floods_are_shares_of_the_same_land(quick_map, valley):
    west, south, _, north = GRID.bounds
    box = geopandas.GeoSeries.from_xy([west, west + 6000], [south, north], crs=GRID.crs)
    surveyed = geopandas.GeoDataFrame(geometry=[box.union_all().envelope], crs=GRID.crs)
    result = quick_map(surveyed_area=surveyed, permanent_water=valley / "water.gpkg")
    classes = load(result.output, 2)
    assert np.array_equal(classes == 0, covered(valley / "water.gpkg"))
    land = classes[:, :200][classes[:, :200] > 0]
    shares = [row["area_share"] for row in result.classes]
    assert shares == pytest.approx([(land == code).mean() for code in range(1, 6)])


def test_the_baseline_is_the_best_of_all_factors(quick_map, flooded, tmp_path):
    telling = flooded + np.random.default_rng(0).normal(0, 0.1, GRID.shape)
    extra = [save(tmp_path / "telling.tif", telling.astype("float32"), GRID)]
    result = quick_map(
        inventory=save(tmp_path / "floods.tif", flooded.astype("uint8"), GRID),
        extra_factors=extra,
        factors=["hand_10km2", "telling"],
    )
    assert result.baseline_auc > 0.999
    assert any(warning.startswith("telling alone finds") for warning in result.warnings)


def test_breaks_from_thirty_floods_leave_one_new_flood_in_twenty_below_moderate():
    draws = np.random.default_rng(0).random((2000, 30))
    missed = np.mean([captured_breaks(scores) for scores in draws], axis=0)
    assert missed[1:] == pytest.approx([0.05, 0.25, 0.5], abs=0.005)
    # The lowest of thirty alone would leave 3.2% in the very low class.
    assert missed[0] < 0.02


def test_ten_floods_put_the_low_classes_under_the_lowest_of_them():
    draws = logistic(np.log(np.random.default_rng(0).random((4000, 10))))
    below = np.exp(logit(np.array([captured_breaks(scores) for scores in draws]))).mean(axis=0)
    # The lowest of ten alone would leave 9.1% of new floods below moderate.
    assert below[0] < 0.03 and 0.05 < below[1] < 0.07


def test_a_high_score_is_never_classed_low():
    breaks = captured_breaks(np.linspace(0.95, 1, 100))
    assert classify(np.array([0.3, 0.6, 0.95]), breaks).tolist() == [2, 3, 4]


def test_the_background_of_many_reports_lies_where_people_reported():
    grid = utm_grid((200, 200), 100)
    stack = Stack(grid, [Feature(name="x")], [np.zeros(grid.shape, np.float32)])
    labels = np.full(grid.shape, DRY, np.uint8)
    labels[:50:2, ::2] = FLOODED
    for presence_only, in_town in ((False, 0.25), (True, 0.87)):
        drawn = draw_samples(stack, labels < 9, labels, 1000, 0, presence_only=presence_only)
        assert (drawn.cells.rows[drawn.y == 0] < 60).mean() == pytest.approx(in_town, abs=0.2)


def test_a_blend_with_a_damaged_member_is_refused(few):
    blend = few.model.weights["0"]
    with pytest.raises(ValueError, match="no feature"):
        Blend.from_bytes(blend.to_bytes(), "log-odds", 2)


def test_floods_on_nodata_are_counted_and_exposure_repeats_it(valley, flooded, tmp_path):
    floods, ground = points(flooded, 30), load(valley / "dem.tif")
    ground[burn(floods.geometry.to_numpy()[:6], GRID)] = np.nan
    given = {"dem": save(tmp_path / "dem.tif", ground, GRID), "factors": ["hand", "slope"]}
    told = "6 of the 30 flooded cells lie where the DEM or a factor has no value"
    with pytest.warns(floodxai.FloodXAIWarning) as warned:
        floodxai.map_susceptibility(
            **given, inventory=floods, output=tmp_path / "map.tif", no_report=True, jobs=1
        )
    assert any(told in str(each.message) for each in warned)
    floodxai.flood_exposure(
        susceptibility=tmp_path / "map.tif",
        assets=valley / "buildings.gpkg",
        zones=valley / "districts.gpkg",
        output=tmp_path / "exposed.gpkg",
    )
    report = (tmp_path / "exposed_report.html").read_text(encoding="utf-8")
    assert told in report and "held out of training" in report
