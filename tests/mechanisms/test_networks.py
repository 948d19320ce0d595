from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from floodxai import InputError
from floodxai.learn.devices import pick_device
from floodxai.learn.scores import regression_scores
from floodxai.mechanisms import contributions, floods, lstm, skill, study
from floodxai.mechanisms.catchment import LEAD_DAYS, from_rows, windows
from floodxai.mechanisms.contributions import integrated_gradients
from floodxai.mechanisms.lstm import pretraining, training
from floodxai.mechanisms.lstm.numba_engine import NumbaEngine
from floodxai.mechanisms.lstm.training import split
from floodxai.runtime import executor, workspace


def last_outputs(weights, inputs):
    return NumbaEngine().simulate(weights[None], np.zeros(len(inputs), int), inputs)[:, 0]


def explained(networks, inputs, engine, baseline=(0, 0, 0)):
    everyone = np.tile(np.arange(len(networks)), (len(inputs), 1))
    baselines = np.tile(np.float32(baseline), (len(inputs), 1))
    return integrated_gradients(networks, everyone, inputs, baselines, engine)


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
    return snowy.weather(floods.explainable(snowy, floods.WaterYear(), 7)[0], 365)


@given(count=st.integers(1, 19), days=st.integers(1, 30), seed=st.integers(0, 999))
def test_the_kernels_give_pytorchs_outputs_and_gradients(torch_engine, count, days, seed):
    random = np.random.default_rng(seed)
    weights = np.stack([lstm.initial_weights(random) * 2 for _ in range(2)])
    inputs = random.normal(0, 3, (2, count, days, 3 + seed % 5)).astype(np.float32)
    targets, scored = random.random((2, 2, count, days), np.float32)

    owners = random.integers(0, 2, count)

    def results(engine):
        return [
            engine.simulate(weights, owners, inputs[0], min(days, 3)),
            *engine.input_gradients(weights, owners, inputs[1]),
            engine.fetch(
                engine.weight_gradients(
                    *map(engine.put, (weights, inputs, targets, scored * (scored > 0.5)))
                )
            ),
        ]

    for ours, theirs in zip(results(NumbaEngine()), results(torch_engine), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4 * max(np.abs(theirs).max(), 1))


def test_a_batch_in_torch_gives_what_the_cpu_gives_in_one_call_for_its_gradients(
    torch_engine, snowy_rows, monkeypatch
):
    batch = [from_rows(str(n), snowy_rows[n * 1500 :][: 1100 + n * 400], 47) for n in range(2)]
    settings = study.StudySettings(folds=2, steps=4, min_nse=-9, memory_days=180)
    alone = [study.analyse([one], settings)[0] for one in batch]
    calls, integrate = [], contributions.integrate
    monkeypatch.setattr(
        contributions, "integrate", lambda *a, **k: calls.append(a) or integrate(*a, **k)
    )
    together = study.analyse(batch, replace(settings, device="cpu:0"))
    assert len(calls) == 1
    for ours, theirs in zip(alone, together, strict=True):
        np.testing.assert_allclose(theirs.held_out, ours.held_out, atol=0.02)
        np.testing.assert_allclose(theirs.daily, ours.daily, atol=0.01 * np.abs(ours.daily).max())


def test_auto_never_fine_tunes_on_a_gpu(monkeypatch):
    monkeypatch.setattr(study, "pick_device", lambda name: "cuda")
    assert [study.choose_device(name, "default") for name in ("auto", "cuda")] == ["cpu", "cuda"]


def test_the_shipped_starts_are_small_and_know_that_rain_raises_rivers():
    assert training.PRETRAINED.stat().st_size < 1e6
    weather = np.tile(np.float32([2, 10, 0]), (4, 365, 1))
    weather[:, -3:, 0] = np.array([0, 15, 40, 100])[:, None]
    assert len(training.pretrained()) == len(study.StudySettings().starts)
    for start in training.pretrained():
        flows = last_outputs(start.weights, weather / np.float32(training.FORCING_SCALE))
        assert (np.diff(flows) > 0).all()
        np.testing.assert_allclose(start.gate_basis @ start.gate_basis.T, np.eye(256), atol=2e-3)


def test_pretraining_gives_a_start_that_fits_its_rivers(snowy, monkeypatch):
    monkeypatch.setattr(pretraining, "CATCHMENTS_PER_STEP", 2)
    start = pretraining.pretrain([snowy, snowy], NumbaEngine(), steps=120)
    fold = split(snowy, 2, 0)[0]
    days = fold.test_days[::10]
    simulated = last_outputs(fold.in_physical_units(start.weights), snowy.weather(days, 365))
    assert regression_scores(snowy.discharge[days], simulated)["r2"] > 0.6


def test_each_day_is_simulated_by_the_networks_of_its_fold(snowy, snowy_networks):
    folds, engine = split(snowy, 2, 0), NumbaEngine()
    held_out = skill.simulate_held_out([snowy], [folds], snowy_networks, engine, memory_days=365)[0]
    assert np.isnan(held_out[:179]).all() and len(np.unique(snowy_networks, axis=0)) == 4
    for fold, pair in zip(folds, snowy_networks.reshape(2, 2, -1), strict=True):
        for day in fold.test_days[[0, 17, 1000, -2, -1]]:
            # Its block of 30 days starts from a full memory.
            end = min(day // 30 * 30 + 29, len(held_out) - 1)
            inputs = snowy.weather(np.array([day]), 394 - (end - day))
            one, other = (last_outputs(network, inputs)[0] for network in pair)
            assert held_out[day] == pytest.approx((one + other) / 2, abs=1e-5)


def test_scores_pool_the_held_out_days_so_a_drought_fold_drops_nothing(snowy):
    flow = snowy.discharge.copy()
    flow[:1900] = 0.01 + flow[:1900] / 1e4
    dry, maxima = replace(snowy, discharge=flow), np.array([2700, 3060])
    found = skill.scores(dry, split(dry, 5, 0), 0.8 * flow + 0.1, maxima)
    days = flow[179:]
    bias = 0.1 / days.mean() - 0.2
    assert found["nse"] == pytest.approx(1 - np.mean((0.1 - 0.2 * days) ** 2) / days.var())
    assert found["nse"] > 0.9 and found["nse_sd"] > 100
    assert found["kge"] == pytest.approx(1 - np.hypot(0.2, bias))
    assert found["peak_bias"] == pytest.approx(0.1 / flow[maxima].mean() - 0.2)


def test_scaling_folds_into_the_weights(snowy):
    fold, weights = split(snowy, 3, 0)[1], lstm.initial_weights(np.random.default_rng(0))
    scaled = last_outputs(weights, windows(fold.forcings, fold.test_days[:40] + LEAD_DAYS))
    raw = windows(snowy.forcings, fold.test_days[:40])
    physical = last_outputs(fold.in_physical_units(weights), raw)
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
    networks = study.train([fold, altered], study.StudySettings(steps=5))
    np.testing.assert_array_equal(networks[:2], networks[2:])


def test_weighted_stretches_count_every_training_day_alike(snowy):
    fold = split(snowy, 3, 0)[1]
    stretches = training.Stretches([fold], 500, NumbaEngine(), 120)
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
            filled=snowy.filled[:900],
        )
        for n in range(8)
    ]
    settings, scores = study.StudySettings(folds=2, steps=3, min_nse=1), []
    for jobs, count in ((1, 8), (2, 8), (2, 2)):
        with executor.budget(jobs), workspace.opened(str(tmp_path)):
            scores.append(
                [o.scores["nse"] for o in study.analyse_all(catchments[:count], settings)]
            )
    assert scores[0] == scores[1]
    assert scores[0][:2] == scores[2]


def test_the_paper_recipe_learns(torch, snowy):
    from floodxai.mechanisms.lstm import published

    fold = split(snowy, 2, 0, as_published=True)[0]
    weights = published.train(fold, "cpu", max_epochs=8)
    assert np.count_nonzero(weights) == (32 + 3 + 1) * 128 + 33
    simulated = last_outputs(weights, windows(snowy.forcings, fold.test_days))
    assert regression_scores(snowy.discharge[fold.test_days], simulated)["r2"] > 0.4


def test_attributions_are_complete(snowy_networks, peaks):
    found = explained(snowy_networks, peaks, NumbaEngine(), (0, 2, 0))
    ends = [
        np.mean([last_outputs(w, inputs) for w in snowy_networks], axis=0)
        for inputs in (peaks, peaks * 0 + np.float32([0, 2, 0]))
    ]
    errors = np.abs(found.daily.sum(axis=(2, 3)).mean(axis=1) / (ends[0] - ends[1]) - 1)
    assert errors.max() < 0.01
    np.testing.assert_allclose(found.completeness_error(), errors, atol=1e-5)


def test_attributions_match_captum(torch, snowy_networks, peaks):
    from captum.attr import IntegratedGradients

    from floodxai.mechanisms.lstm.published import TorchLSTM

    inputs = peaks[::8].copy()
    theirs = IntegratedGradients(TorchLSTM(snowy_networks[0])).attribute(
        torch.tensor(inputs), n_steps=200, method="riemann_middle", internal_batch_size=64
    )
    ours = explained(snowy_networks[:1], inputs, NumbaEngine()).daily[:, 0]
    gap = np.abs(ours - theirs.numpy()).sum(axis=(1, 2)) / np.abs(ours).sum(axis=(1, 2))
    assert gap.max() < 0.02


@pytest.mark.parametrize("steepness", [200, 3e7])
def test_a_sharp_step_on_the_path_is_resolved(steepness):
    class Step(NumbaEngine):
        def input_gradients(self, networks, owners, inputs):
            beyond = steepness * (inputs.mean(axis=(1, 2), dtype=float) - 0.3137)
            output, slope = np.arctan(beyond), steepness / (1 + beyond**2) / inputs[0].size
            return output, np.ones_like(inputs) * slope[:, None, None]

    found = explained(np.zeros((1, 1)), np.ones((1, 180, 3), np.float32), Step())
    rise = np.ptp(np.arctan(steepness * np.array([-0.3137, 0.6863])))
    np.testing.assert_allclose(found.daily, rise / 540, rtol=0.01)


def test_a_missing_device_is_named(torch):
    absent = "cuda" if torch.backends.mps.is_available() else "mps"
    with pytest.raises(InputError, match=f"no {absent} device"):
        pick_device(absent)
