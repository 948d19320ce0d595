from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from floodxai import InputError
from floodxai.learn.devices import pick_device
from floodxai.learn.scores import regression_scores
from floodxai.mechanisms import lstm, study
from floodxai.mechanisms.catchment import annual_maxima, windows
from floodxai.mechanisms.contributions import integrated_gradients
from floodxai.mechanisms.lstm import numba_engine, training
from floodxai.mechanisms.lstm.numba_engine import NumbaEngine
from floodxai.mechanisms.lstm.training import split
from floodxai.runtime import executor, workspace


@pytest.fixture(autouse=True)
def one_thread():
    with executor.budget(1):
        yield


@pytest.fixture(scope="module")
def torch():
    torch = pytest.importorskip("torch")
    torch.set_num_threads(1)
    return torch


@pytest.fixture(scope="module")
def torch_engine(torch):
    from floodxai.mechanisms.lstm.torch_engine import TorchEngine

    return TorchEngine(pick_device("auto"))


@pytest.fixture
def peaks(snowy):
    return windows(snowy.forcings, annual_maxima(snowy, 1, 7)[0])


@given(count=st.integers(1, 19), days=st.integers(1, 30), seed=st.integers(0, 999))
def test_the_kernels_give_pytorchs_outputs_and_gradients(torch_engine, count, days, seed):
    random = np.random.default_rng(seed)
    weights = np.stack([lstm.initial_weights(random) * 2 for _ in range(2)])
    inputs = random.normal(0, 3, (2, count, days, 3)).astype(np.float32)
    targets, scored = random.random((2, 2, count, days), np.float32)

    def results(engine):
        return [
            engine.last_outputs(weights[0], inputs[0]),
            *engine.input_gradients(weights[1], inputs[1]),
            engine.fetch(
                engine.weight_gradients(
                    *map(engine.put, (weights, inputs, targets, scored * (scored > 0.5)))
                )
            ),
        ]

    for ours, theirs in zip(results(NumbaEngine()), results(torch_engine), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4 * max(np.abs(theirs).max(), 1))


def test_folds_batched_for_a_gpu_train_as_they_do_alone(torch_engine, snowy):
    folds = split(snowy, 2, 0)
    together = training.train(folds, torch_engine, steps=4)
    for fold, weights in zip(folds, together, strict=True):
        alone = training.train([fold], torch_engine, steps=4)[0]
        inputs = windows(snowy.forcings, fold.test_days[::50])
        outputs = [numba_engine.last_outputs(w, inputs) for w in (weights, alone)]
        assert np.corrcoef(*outputs)[0, 1] > 0.99


def test_scaling_folds_into_the_weights(snowy):
    fold, weights = split(snowy, 3, 0)[1], lstm.initial_weights(np.random.default_rng(0))
    scaled = numba_engine.last_outputs(weights, windows(fold.forcings, fold.test_days[:40]))
    raw = windows(snowy.forcings, fold.test_days[:40])
    physical = numba_engine.last_outputs(fold.in_physical_units(weights), raw)
    assert scaled.any()
    np.testing.assert_allclose(physical, scaled * fold.target_scale, atol=1e-4)


def test_folds_are_unshuffled_and_test_every_day_once(snowy):
    tested = np.concatenate([fold.test_days for fold in split(snowy, 10, 0)])
    np.testing.assert_array_equal(tested, np.arange(179, len(snowy.dates)))


def test_held_out_discharge_never_reaches_training(snowy):
    fold = split(snowy, 5, 0)[2]
    discharge = snowy.discharge.copy()
    discharge[fold.test_days] = 1000
    altered = split(replace(snowy, discharge=discharge), 5, 0)[2]
    np.testing.assert_array_equal(*study.train([fold, altered], study.StudySettings(steps=20)))


def test_weighted_stretches_count_every_training_day_alike(snowy):
    fold = split(snowy, 3, 0)[1]
    stretches = training.Stretches([fold], 500, [np.random.default_rng(0)], NumbaEngine())
    batches = [stretches.batch(step) for step in range(500)]
    assert np.mean([scored.sum() for *_, scored in batches]) == pytest.approx(1, abs=0.01)
    mean = np.mean([(scored * target).sum() for _, target, scored in batches])
    assert mean == pytest.approx(np.nanmean(fold.target), rel=0.01)


def test_the_number_of_jobs_does_not_change_the_result(tmp_path, snowy):
    catchments = [
        replace(
            snowy,
            site=str(n),
            discharge=snowy.discharge[:900],
            forcings=snowy.forcings[:900],
            dates=snowy.dates[:900],
        )
        for n in range(8)
    ]
    settings, scores = study.StudySettings(folds=2, steps=10, min_nse=1), []
    for jobs, count in ((1, 8), (2, 8), (2, 2)):
        with executor.budget(jobs), workspace.opened(str(tmp_path)):
            scores.append(
                [o.scores["nse"] for o in study.analyse_all(catchments[:count], settings)]
            )
    assert scores[0] == scores[1]
    assert scores[0][:2] == scores[2]


def test_the_paper_recipe_learns(torch, snowy):

    fold = split(snowy, 2, 0)[0]
    weights = training.train_as_published(fold, "cpu", max_epochs=8)
    simulated = numba_engine.last_outputs(weights, windows(snowy.forcings, fold.test_days))
    assert regression_scores(snowy.discharge[fold.test_days], simulated)["r2"] > 0.4


def test_attributions_are_complete(snowy_networks, peaks):
    found = integrated_gradients(snowy_networks, peaks, NumbaEngine())
    ends = [
        np.mean([numba_engine.last_outputs(w, inputs) for w in snowy_networks], axis=0)
        for inputs in (peaks, peaks * 0)
    ]
    errors = np.abs(found.daily.sum(axis=(2, 3)).mean(axis=1) / (ends[0] - ends[1]) - 1)
    assert errors.max() < 0.01
    np.testing.assert_allclose(found.completeness_error(), errors, atol=1e-5)


def test_attributions_match_captum(torch, snowy_networks, peaks):
    from captum.attr import IntegratedGradients

    from floodxai.mechanisms.lstm.torch_engine import TorchLSTM

    inputs = peaks[::5].copy()
    theirs = IntegratedGradients(TorchLSTM(snowy_networks[0])).attribute(
        torch.tensor(inputs), n_steps=400, method="riemann_middle", internal_batch_size=64
    )
    ours = integrated_gradients(snowy_networks[:1], inputs, NumbaEngine()).daily[:, 0]
    gap = np.abs(ours - theirs.numpy()).sum(axis=(1, 2)) / np.abs(ours).sum(axis=(1, 2))
    assert gap.max() < 0.02


@pytest.mark.parametrize("steepness", [200, 3e7])
def test_a_sharp_step_on_the_path_is_resolved(steepness):
    class Step(NumbaEngine):
        def input_gradients(self, weights, inputs):
            beyond = steepness * (inputs.mean(axis=(1, 2), dtype=float) - 0.3137)
            output, slope = np.arctan(beyond), steepness / (1 + beyond**2) / inputs[0].size
            return output, np.ones_like(inputs) * slope[:, None, None]

    found = integrated_gradients(np.zeros((1, 1)), np.ones((1, 180, 3), np.float32), Step())
    rise = np.ptp(np.arctan(steepness * np.array([-0.3137, 0.6863])))
    np.testing.assert_allclose(found.daily, rise / 540, rtol=0.01)


def test_a_missing_device_is_named(torch):
    absent = "cuda" if torch.backends.mps.is_available() else "mps"
    with pytest.raises(InputError, match=f"no {absent} device"):
        pick_device(absent)
