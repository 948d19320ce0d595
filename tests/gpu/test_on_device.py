"""Runs on CUDA where there is one, and else in torch on the CPU. See ``make gpu``."""

import numpy as np
import pytest
import torch

from benchmarks import bare
from floodxai.learn.scores import auc
from floodxai.mechanisms import lstm, study
from floodxai.mechanisms.lstm.torch_engine import TorchEngine
from floodxai.runtime import executor

LSTM_DEVICE, TILE_DEVICE = ("cuda", "cuda") if bare.HAS_GPU else ("cpu:0", "cpu")


@pytest.fixture(autouse=True)
def few_threads():
    bare.allow_missing_numba()
    torch.set_num_threads(1)
    with executor.budget(2 if bare.HAS_GPU else 1, libraries=False):
        yield


def test_input_gradients_of_the_lstm_match_finite_differences():
    random, engine = np.random.default_rng(0), TorchEngine(LSTM_DEVICE)
    networks = np.stack([lstm.initial_weights(random) for _ in range(3)])
    owners = random.integers(0, 3, 16)
    windows, nudge = random.normal(size=(2, 16, 180, 3)).astype(np.float32)
    with engine.session():
        _, gradient = engine.input_gradients(networks, owners, windows)
        above, below = (
            engine.simulate(networks, owners, windows + h * nudge)[:, 0] for h in (0.01, -0.01)
        )
    assert gradient.any()
    np.testing.assert_allclose((gradient * nudge).sum((1, 2)), (above - below) / 0.02, atol=2e-3)


def test_a_batch_of_catchments_is_learnt_and_explained_completely():
    settings = study.StudySettings(folds=2, steps=30, memory_days=180, device=LSTM_DEVICE)
    snowy, rainy = study.analyse(bare.simulated_catchments(2, 6), settings)
    for outcome in (snowy, rainy):
        assert outcome.scores["nse"] > 0.7
        assert outcome.events["completeness_error"].max() < 0.01
    causes = ["why_temperature_recent", "why_precipitation_recent"]
    assert [o.events[causes].median().idxmax() for o in (snowy, rainy)] == causes


@pytest.mark.parametrize("learner", ["cnn", "swin"])
def test_a_tile_network_learns_and_scores_as_on_the_cpu(learner):
    from floodxai.learn import learners

    x = np.random.default_rng(0).standard_normal((24, 2, 32, 32), np.float32)
    y, settings = x[:, 0] > 0, {"epochs": 3, "batch_size": 4}
    cells = learners.Training(
        x[4:, :, 0].swapaxes(1, 2).reshape(-1, 2), y[4:, 0].ravel(), "classify"
    )
    training = learners.Training(
        x[4:], y[4:], "classify", settings=settings, device=TILE_DEVICE, cells=cells
    )
    model = learners.fit(learner, training)
    on_device = model.margin(x[:4])
    assert auc(y[:4].ravel(), on_device.ravel()) > 0.95
    np.testing.assert_allclose(on_device, model.to("cpu").margin(x[:4]), atol=0.02)
