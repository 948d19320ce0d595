"""The speed of the flood-mechanism tools, on one core, beside the best alternatives."""

import contextlib
import io
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import catchments
from benchmarks.support import seconds
from floodxai.learn.devices import torch_threads
from floodxai.learn.scores import regression_scores
from floodxai.mechanisms import contributions, floods, skill, study
from floodxai.mechanisms.catchment import Catchment
from floodxai.mechanisms.lstm import FORCINGS, engine_for
from floodxai.mechanisms.lstm.training import MEMORY_DAYS, Fold, split
from floodxai.runtime import executor
from floodxai.series.trend import mann_kendall

# The Meuse, which neither pre-training nor the choice of settings saw.
SITE, YEARS, FOLDS = "B222001001", 8, 4
# The network and the training of neuralhydrology's introductory tutorial, for one basin.
TUTORIAL_EPOCHS = 50
TUTORIAL = {
    "model": "cudalstm",
    "head": "regression",
    "output_activation": "linear",
    "hidden_size": 20,
    "initial_forget_bias": 3,
    "output_dropout": 0.4,
    "optimizer": "Adam",
    "loss": "MSE",
    "learning_rate": {0: 1e-2, 30: 5e-3, 40: 1e-3},
    "batch_size": 256,
    "clip_gradient_norm": 1,
    "predict_last_n": 1,
    "seq_length": MEMORY_DAYS,
}


def _row(job: str, ours: float, peer: str, theirs: float) -> dict[str, Any]:
    return {"job": job, "s": ours, "peer": peer, "peer s": theirs, "ratio": theirs / ours}


def _record() -> Catchment:
    series, sites = catchments.records("world_catchments")
    rows = catchments.last_years(series[series["site"] == SITE], YEARS)
    return catchments.as_catchments(rows, sites)[0]


@executor.budget(1)
def against_neuralhydrology(folder: Path) -> list[dict[str, Any]]:
    """Training on six years, and simulating the next two: our two LSTMs, and the peer's one.

    Each side first has an untimed run, for its imports and compiling. Our pre-training is not
    timed, as no user repeats it; the peer starts from random weights.
    """
    record, engine = _record(), engine_for("cpu")
    fold = split(record, FOLDS, 0)[-1]

    def ours() -> np.ndarray:
        networks = study.train([fold], study.StudySettings())
        return skill.simulate_held_out(
            [record], [[fold]], networks, engine, memory_days=MEMORY_DAYS
        )[0]

    our_flow, our_seconds = ours()[fold.test_days], seconds(ours, 3)
    _neuralhydrology(record, fold, folder / "warm_up", epochs=1)
    their_flow, their_seconds = _neuralhydrology(record, fold, folder / "timed", TUTORIAL_EPOCHS)
    observed = record.discharge[fold.test_days]
    nse = [regression_scores(observed, flow)["r2"] for flow in (our_flow, their_flow)]
    row = _row("train and test an LSTM", our_seconds, "neuralhydrology", their_seconds)
    return [row | {"NSE": nse[0], "peer NSE": nse[1]}]


@torch_threads(1)
def _neuralhydrology(
    record: Catchment, fold: Fold, folder: Path, epochs: int
) -> tuple[np.ndarray, float]:
    from neuralhydrology.evaluation import get_tester
    from neuralhydrology.training.train import start_training
    from neuralhydrology.utils.config import Config

    # It gets the same normal year before the record as we do, and so the same training days.
    weather = record.completed()
    dates = pd.date_range(end=record.dates[-1], periods=len(weather), name="date", unit="ns")
    days = pd.DataFrame(weather, dates, FORCINGS).assign(
        q=pd.Series(record.discharge, record.dates)
    )
    (folder / "time_series").mkdir(parents=True)
    days.to_xarray().to_netcdf(folder / "time_series" / f"{SITE}.nc")
    (basins := folder / "basins.txt").write_text(SITE)
    settings = TUTORIAL | {
        "experiment_name": "peer",
        "run_dir": folder,
        "data_dir": folder,
        "dataset": "generic",
        "dynamic_inputs": list(FORCINGS),
        "target_variables": ["q"],
        "seed": 1,
        "device": "cpu",
        "num_workers": 0,
        "verbose": 0,
        "log_tensorboard": False,
        "epochs": epochs,
        "save_weights_every": epochs,
    }
    for period, own in (("train", fold.training_days), ("test", fold.test_days)):
        settings[f"{period}_basin_file"] = basins
        for end, day in (("start", own[0]), ("end", own[-1])):
            settings[f"{period}_{end}_date"] = f"{record.dates[day]:%d/%m/%Y}"
    config, start = Config(settings), time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        start_training(config)
        tester = get_tester(Config(config.run_dir / "config.yml"), config.run_dir, "test", True)
        results = tester.evaluate(save_results=False, metrics=[])
    flow = results[SITE]["1D"]["xr"]["q_sim"].sel(date=record.dates[fold.test_days].to_numpy())
    return flow.to_numpy().ravel().clip(0), time.perf_counter() - start


@executor.budget(1)
@torch_threads(1)
def peers(folder: Path) -> list[dict[str, Any]]:
    import pymannkendall
    import torch
    from captum.attr import IntegratedGradients

    from floodxai.mechanisms.lstm.published import TorchLSTM

    record = _record()
    networks = study.train(split(record, FOLDS, 0)[:1], study.StudySettings())
    days = floods.explainable(record, floods.water_year(record), 7, per_year=4)[0]
    peaks, baselines = record.weather(days, MEMORY_DAYS), np.tile(record.baseline, (len(days), 1))
    first, engine = np.zeros((len(days), 1), int), engine_for("cpu")
    explaining = seconds(
        lambda: contributions.integrated_gradients(networks, first, peaks, baselines, engine), 3
    )
    captum = IntegratedGradients(TorchLSTM(networks[0]).requires_grad_(False))
    ends = torch.tensor(peaks), torch.tensor(baselines[:, None]).expand(peaks.shape)
    with_captum = seconds(lambda: captum.attribute(*ends, internal_batch_size=64), 2)

    series, years = np.random.default_rng(0).random((300, 55)), np.arange(55)
    return [
        _row("integrated gradients", explaining, "Captum, 50 steps", with_captum),
        _row(
            "300 Hamed-Rao tests",
            seconds(
                lambda: [mann_kendall(values, years, as_published=True) for values in series], 3
            ),
            "pymannkendall",
            seconds(lambda: list(map(pymannkendall.hamed_rao_modification_test, series)), 2),
        ),
    ]


CASES = [against_neuralhydrology, peers]
