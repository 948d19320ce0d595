"""The speed of the flood-mechanism tools, on one core, beside the best alternatives."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.support import seconds
from benchmarks.validate_mechanisms import mopex_catchment
from floodxai.mechanisms import contributions, study
from floodxai.mechanisms.catchment import annual_maxima, windows
from floodxai.mechanisms.lstm import training
from floodxai.mechanisms.lstm.numba_engine import NumbaEngine
from floodxai.mechanisms.lstm.training import split
from floodxai.mechanisms.trends import mann_kendall
from floodxai.runtime import executor

SITE = "01503000"
TIMED_EPOCHS = 3


def _row(job: str, ours: float, peer: str, theirs: float) -> dict[str, Any]:
    return {"job": job, "s": ours, "peer": peer, "peer s": theirs, "ratio": theirs / ours}


@executor.budget(1)
def peers(folder: Path) -> list[dict[str, Any]]:
    """The paper preset is timed for a few epochs, and scaled to the fewest that it can stop at."""
    import pymannkendall
    import torch
    from captum.attr import IntegratedGradients

    from floodxai.mechanisms.lstm.torch_engine import TorchLSTM

    catchment, settings = mopex_catchment(SITE), study.StudySettings(min_nse=-np.inf)
    folds = split(catchment, settings.folds, 0)[:1]
    networks = study.train(folds, settings)
    ours = seconds(
        lambda: study.assess(catchment, folds, study.train(folds, settings), settings), 3
    )
    training.train_as_published(folds[0], "cpu", 1)
    epoch = (
        seconds(lambda: training.train_as_published(folds[0], "cpu", TIMED_EPOCHS)) / TIMED_EPOCHS
    )
    paper = epoch * (training.PATIENCE_EPOCHS + 1) + seconds(
        lambda: study.assess(
            catchment, folds, networks, study.StudySettings("paper", min_nse=-np.inf)
        )
    )

    peaks = windows(catchment.forcings, annual_maxima(catchment, 1, 7)[0])
    captum = IntegratedGradients(TorchLSTM(networks[0]).requires_grad_(False))
    explaining = seconds(
        lambda: contributions.integrated_gradients(networks, peaks, NumbaEngine()), 3
    )
    with_captum = seconds(lambda: captum.attribute(torch.tensor(peaks), internal_batch_size=64), 2)

    series, years = np.random.default_rng(0).random((300, 55)), np.arange(55)
    return [
        _row("train, test and explain a fold", ours, "paper preset, 31 epochs", paper),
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


CASES = [peers]
