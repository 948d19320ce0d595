import pickle

import numpy as np
import pandas as pd
import pytest
from rasterio.windows import Window
from scipy import ndimage

import floodxai
from floodxai import InputError
from floodxai.io import grid
from floodxai.learn import learners, network
from floodxai.learn.architectures import Size
from floodxai.learn.model import logistic
from floodxai.learn.model_file import Feature
from floodxai.learn.scores import auc
from floodxai.samples.susceptibility import GRID
from floodxai.susceptibility import mapping, sampling
from floodxai.susceptibility.card import TrainingSettings
from floodxai.susceptibility.evaluation import cross_validate, design_folds, tuned_fit
from floodxai.susceptibility.stack import Stack
from floodxai.susceptibility.training import Trainer
from tests.rasters import load


@pytest.mark.parametrize("learner", learners.names("classify", tiles=True))
def test_every_learner_maps_reloads_and_explains_alike(
    quick_map, valley, tmp_path, monkeypatch, learner
):
    mapped = quick_map(
        learner=learner, epochs=2, folds=2, samples=300, model_output=tmp_path / "m.fxai"
    )
    assert mapped.auc > 0.85
    monkeypatch.setattr(grid, "WINDOW_BUDGET_BYTES", 1)
    given = {"trained_model": mapped.model_output, "dem": valley / "dem.tif", "jobs": 1}
    applied = floodxai.apply_susceptibility(**given, output=tmp_path / "a.tif", no_report=True)
    score = load(mapped.output)
    assert np.abs(load(applied.output) - score).max() < 1e-5
    why = floodxai.explain_susceptibility(
        **given, output=tmp_path / "w.tif", step=9, no_report=True
    )
    total = load(why.output, None).sum(axis=0)
    explained = total if learner in ("random-forest", "extra-trees") else 1 / (1 + np.exp(-total))
    some = pickle.loads(pickle.dumps(mapped.model)).explain(given["dem"], cells=3)
    rows, cols, _ = GRID.locate(*np.transpose(some.index.tolist()))
    totals = some.total() if some.scale == "probability" else logistic(some.total())
    assert totals == pytest.approx(score[rows, cols], abs=1e-4)
    assert np.abs(explained - score[::9, ::9]).max() < 1e-4


@pytest.mark.parametrize("learner", ["cnn", "swin"])
def test_tile_networks_learn_what_only_the_neighbourhood_shows(learner):
    x = np.random.default_rng(0).normal(size=(400, 1, 32, 32)).astype(np.float32)
    y = ndimage.uniform_filter(x[:, 0], (1, 11, 11), mode="constant") > 0
    cells = learners.Training(x[:300].reshape(-1, 1)[::10], y[:300].ravel()[::10], "classify")
    model = learners.fit(learner, learners.Training(x[:300], y[:300], "classify", cells=cells))
    assert auc(y[300:].ravel(), x[300:].ravel()) < 0.56
    assert auc(y[300:].ravel(), model.margin(x[300:]).ravel()) > 0.75


def test_blended_tiles_have_no_seams():
    values = np.random.default_rng(0).random((1, 100 + 64, 70 + 64))
    wanted, window = np.ones((100, 70), bool), Window(13, 256, 70, 100)
    assert mapping.blend_tiles(lambda x: x, 1, values, window, wanted) == pytest.approx(
        values[:, 32:-32, 32:-32]
    )

    def own_level(x):
        return np.broadcast_to(x[:, :, :1, :1], x.shape)

    steps = np.abs(np.diff(mapping.blend_tiles(own_level, 1, values, window, wanted), axis=1))
    assert steps.max() <= 1 / mapping.OVERLAP


@pytest.fixture(scope="module")
def places():
    """Samples whose factors are their own row and column."""
    rows, cols = np.indices(GRID.shape).astype("float32")
    stack = Stack(GRID, [Feature(name="row"), Feature(name="col")], [rows, cols])
    labels = (np.sin(rows / 9) * np.sin(cols / 9) > 0.5).astype("uint8")
    return sampling.draw_samples(stack, np.ones(GRID.shape, bool), labels, 400, 0)


def test_a_training_tile_never_overlaps_a_held_out_block(places, monkeypatch):
    design = design_folds(places, TrainingSettings(buffer=0), ["swin"])
    monkeypatch.setattr(learners, "fit", lambda learner, training: training)
    corner = places.positions_m.min(axis=0)
    for train, test in design.folds:
        seen = Trainer("swin", {}, 0).fit(places.take(train)).model.x
        cells = np.moveaxis(seen, 1, -1)[~np.isnan(seen[:, 0])][:, ::-1] * 30
        steps = (cells - corner) // design.block_size_m
        inside = ((steps >= 0) & (steps < 5)).all(axis=1)
        assert not set(steps[inside] @ [5, 1]) & set(design.block[test])


def test_tuning_never_sees_the_outer_test_blocks(places, monkeypatch):
    design = design_folds(places, TrainingSettings(), ["catboost"])
    train, test = design.folds[0]
    seen, fit = [], learners.fit
    monkeypatch.setattr(learners, "fit", lambda name, data: seen.append(data) or fit(name, data))
    tuned_fit(Trainer("catboost", {"iterations": 5}, 0), 3, design)(places.take(train))
    assert (
        len(seen) == 3 * 3 + 1 and len({data.settings.get("learning_rate") for data in seen}) == 3
    )
    assert not {tuple(row) for data in seen for row in data.x} & set(map(tuple, places.x[test]))


def test_the_interval_equals_resampling_blocks_one_by_one(places):
    design = design_folds(places, TrainingSettings(), ["catboost"])
    tested = cross_validate(Trainer("catboost", {"iterations": 5}, 0).fit, places, design)
    counts = np.random.default_rng(0).multinomial(25, np.full(25, 1 / 25), 5)
    expected = [auc(places.y, tested.score, draw[design.block]) for draw in counts]
    assert tested.resampled_aucs[:5] == pytest.approx(expected)


def test_early_stopping_keeps_the_weights_of_the_best_epoch():
    x = np.random.default_rng(0).normal(size=(200, 8)).astype("float32")
    noise = np.arange(200) % 2

    def fit(epochs):
        settings = {"epochs": epochs, "patience": 99}
        return learners.fit("dnn", learners.Training(x, noise, "classify", settings=settings))

    assert fit(12).to_bytes() == fit(3).to_bytes()


def test_the_paper_preset_has_the_papers_networks():
    def layers(learner, kind):
        s = Trainer.of(learner, TrainingSettings(preset="paper"), "cpu").settings
        module = network.build(learner, 15, Size(s["hidden"], s["channels"], s["stages"]))
        assert module(network_input()).shape == (1, 32, 32)
        return sum(type(layer).__name__ == kind for layer in module.encoder.modules())

    def network_input():
        import torch

        return torch.zeros(1, 15, 32, 32)

    assert layers("swin", "SwinTransformerBlock") == 24
    assert layers("cnn", "Conv2d") == 13


@pytest.fixture
def table(tmp_path):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.random((900, 4)), columns=["Lon", "Lat", "Height", "Noise"])
    rows["Flood"] = (rows["Height"] + 0.1 * random.normal(size=900) < 0.4).astype(int)
    rows.loc[::50, "Noise"] = -9999
    rows.sort_values("Flood").reset_index(drop=True).to_csv(tmp_path / "t.csv", index_label="FID")
    return tmp_path / "t.csv"


def test_learners_are_compared_on_a_table_without_its_row_numbers(table, tmp_path):
    result = floodxai.compare_learners(
        table=table, output=tmp_path / "c.csv", model_output=tmp_path / "m.fxai", jobs=1
    )
    written = pd.read_csv(result.output)
    assert written["learner"][0] == result.winner and written["auc"].is_monotonic_decreasing
    assert written["auc"].between(0.93, 0.99).all()
    assert (written["auc_low"] < written["auc"]).all()
    assert {entry["what"] for entry in result["dropped"]} == {"column FID", "cells of t.csv"}
    with pytest.raises(InputError, match="needs rasters"):
        floodxai.compare_learners(table=table, learners=["swin"], output=result.output)


def test_the_winner_on_rasters_can_be_applied(valley, floods, tmp_path):
    area = {"dem": valley / "dem.tif", **floods, "jobs": 1, "no_report": True}
    compared = floodxai.compare_learners(
        **area,
        learners=["svm"],
        trials=2,
        samples=200,
        output=tmp_path / "c.csv",
        model_output=tmp_path / "m.fxai",
    )
    applied = floodxai.apply_susceptibility(
        **area, trained_model=compared.model_output, output=tmp_path / "a.tif"
    )
    assert applied.auc > 0.9
