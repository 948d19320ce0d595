import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
from skrebate import ReliefF
from statsmodels.stats.outliers_influence import variance_inflation_factor

import floodxai
from floodxai.io import grid
from floodxai.learn.model_file import Feature
from floodxai.susceptibility import explaining, screening
from floodxai.susceptibility.explaining import find_causes
from tests.rasters import load

PLANTED = {"Height above drainage", "rainfall", "soil"}


@pytest.fixture(scope="module")
def explained(rasters, floods, tmp_path_factory):
    folder = tmp_path_factory.mktemp("why")
    factors = ["hand_10km2", "above_main_river", "hand", "aspect", "rainfall", "soil", "noise"]
    mapped = floodxai.map_susceptibility(
        **rasters,
        **floods,
        factors=factors,
        samples=3000,
        no_report=True,
        output=folder / "map.tif",
        model_output=folder / "m.fxai",
    )
    why = floodxai.explain_susceptibility(
        **rasters,
        **floods,
        trained_model=mapped.model_output,
        output=folder / "why.tif",
        jackknife_output=folder / "j.csv",
    )
    return mapped, why


def test_planted_causes_rank_first_and_noise_last(explained):
    _, why = explained
    jackknife = pd.read_csv(why.jackknife_output)
    for ranking in (list(why.importance), jackknife["cause"].tolist()):
        assert set(ranking[:3]) == PLANTED
        assert "noise" in ranking[3:]
    assert list(why.importance)[-1] == "noise"
    decrease = 100 * (1 - jackknife["auc_without"] / jackknife["auc"])
    assert jackknife["decrease_percent"].to_numpy() == pytest.approx(decrease)


def test_bands_add_up_to_the_map_and_name_the_dominant_cause(explained):
    mapped, why = explained
    with rasterio.open(why.output) as file:
        bands = dict(zip(file.descriptions, file.read(), strict=True))
    score = 1 / (1 + np.exp(-sum(bands.values())))
    np.testing.assert_allclose(score, load(mapped.output), atol=1e-5)
    legend = json.loads(Path(why.output).with_name("why.why.json").read_text())
    assert [f"why_{f['name']}" for f in legend["features"]] + ["why_base"] == list(bands)
    assert legend["scale"] == "log-odds"
    height = bands["why_hand"] + bands["why_hand_10km2"] + bands["why_above_main_river"]
    others = np.max([bands[f"why_{n}"] for n in ("aspect", "rainfall", "soil", "noise")], axis=0)
    (dominant,) = why.layers.values()
    code = next(
        int(c) for c, label in why.dominant_codes.items() if label == "Height above drainage"
    )
    prone = load(mapped.output, 2) >= 3
    assert ((load(dominant) == code) == (prone & (height > others.clip(0)))).mean() > 0.9999
    assert not load(dominant)[np.isin(load(mapped.output, 2), [1, 2])].any()


def test_a_large_map_is_thinned_and_rounded_and_still_adds_up(explained, tmp_path, monkeypatch):
    mapped, exact = explained
    monkeypatch.setattr(grid, "WINDOW_BUDGET_BYTES", 1)
    monkeypatch.setattr(explaining, "_MOST_WRITTEN_CELLS", 20_000)
    monkeypatch.setattr(explaining, "_MOST_UNROUNDED_CELLS", 0)
    why = floodxai.explain_susceptibility(
        trained_model=mapped.model_output, output=tmp_path / "why.tif", no_report=True
    )
    assert why.step == 3 and any("one cell in 3" in text for text in why.warnings)
    bands, values = (why.rasters[name].to_numpy() for name in ("output", "values"))
    all_bands, all_values = (exact.rasters[n].to_numpy()[:, ::3, ::3] for n in ("output", "values"))
    np.testing.assert_allclose(bands, all_bands, atol=0.006)
    np.testing.assert_allclose(values, all_values, rtol=2**-12)
    rainfall = list(why.rasters["values"]["band"]).index("rainfall")
    np.testing.assert_array_equal(values[rainfall], all_values[rainfall])
    score = 1 / (1 + np.exp(-bands.sum(axis=0)))
    np.testing.assert_allclose(score, load(mapped.output)[::3, ::3], atol=1e-5)
    # Four windows make this one tile, and no earlier state of it is left in the file.
    with rasterio.open(why.output) as file:
        in_use = sum(file.block_size(band, 0, 0) for band in file.indexes)
    assert Path(why.output).stat().st_size < 1.1 * in_use


def test_correlated_and_named_factors_are_grouped():
    a, b, c = np.random.default_rng(0).normal(size=(3, 500))
    x, features = np.column_stack([a, b, -np.exp(a), c]), [Feature(name=n, label=n) for n in "pqrs"]
    assert [c.factors for c in find_causes(features, "correlation", [], x)] == [[0, 2], [1], [3]]
    assert find_causes(features, "none", ["Wet=q+s"], x)[1].factors == [1, 3]


@pytest.fixture(scope="module")
def factors():
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 4))
    x[:, 3] = x[:, 0] + 0.2 * random.normal(size=300)
    return x, (x[:, 0] + x[:, 1] > 0.5).astype(int)


def test_vif_equals_statsmodels(factors):
    x, _ = factors
    theirs = [variance_inflation_factor(np.column_stack([x, np.ones(300)]), i) for i in range(4)]
    assert screening.variance_inflation(x) == pytest.approx(theirs, rel=1e-6)


def test_relieff_equals_skrebate(factors):
    x, y = factors
    theirs = ReliefF(n_neighbors=10).fit(x, y).feature_importances_
    assert screening.relief_weights(x, y, np.zeros(4, bool), 10) == pytest.approx(theirs, abs=1e-9)


def test_the_recommended_set_is_free_of_collinearity_and_maps(rasters, floods, tmp_path):
    screened = floodxai.screen_factors(**rasters, **floods, samples=1000, output=tmp_path / "s.csv")
    assert pd.read_csv(screened.output)["collinear"].any()
    assert {"rainfall", "soil"} <= set(screened.recommended)
    again = floodxai.screen_factors(
        **rasters,
        **floods,
        samples=1000,
        factors=screened.recommended,
        output=tmp_path / "t.csv",
        no_report=True,
    )
    assert not pd.read_csv(again.output)["collinear"].any()
    mapped = floodxai.map_susceptibility(
        **rasters,
        **floods,
        samples=500,
        screening=screened.output,
        output=tmp_path / "m.tif",
        no_report=True,
    )
    assert set(mapped.importance) == set(screened.recommended)
