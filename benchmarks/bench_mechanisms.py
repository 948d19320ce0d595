"""The speed of the flood-mechanism tools, on one core, beside the best alternatives."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.support import seconds
from benchmarks.validate_mechanisms import mopex_catchment
from floodxai.mechanisms import ensemble, floods, integrated_gradients
from floodxai.mechanisms.catchment import windows
from floodxai.mechanisms.cpu_engine import CpuEngine
from floodxai.mechanisms.folds import split
from floodxai.mechanisms.trend_tests import hamed_rao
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

    from floodxai.mechanisms import paper_training
    from floodxai.mechanisms.torch_lstm import TorchLSTM

    catchment, recipe = mopex_catchment(SITE), ensemble.Recipe(min_nse=-np.inf)
    folds = split(catchment, recipe.folds, 0)[:1]
    networks = ensemble.train(folds, recipe)
    ours = seconds(
        lambda: ensemble.assess(catchment, folds, ensemble.train(folds, recipe), recipe), 3
    )
    paper_training.train(folds[0], "cpu", 1)
    epoch = seconds(lambda: paper_training.train(folds[0], "cpu", TIMED_EPOCHS)) / TIMED_EPOCHS
    paper = epoch * (paper_training.PATIENCE_EPOCHS + 1) + seconds(
        lambda: ensemble.assess(
            catchment, folds, networks, ensemble.Recipe("paper", min_nse=-np.inf)
        )
    )

    peaks = windows(catchment.drivers, floods.annual_maxima(catchment, 1, 7)[0])
    captum = IntegratedGradients(TorchLSTM(networks[0]).requires_grad_(False))
    explaining = seconds(lambda: integrated_gradients.explain(networks, peaks, CpuEngine()), 3)
    with_captum = seconds(lambda: captum.attribute(torch.tensor(peaks), internal_batch_size=64), 2)

    series, years = np.random.default_rng(0).random((300, 55)), np.arange(55)
    return [
        _row("train, test and explain a fold", ours, "paper preset, 31 epochs", paper),
        _row("integrated gradients", explaining, "Captum, 50 steps", with_captum),
        _row(
            "300 Hamed-Rao tests",
            seconds(lambda: [hamed_rao(years, values) for values in series], 3),
            "pymannkendall",
            seconds(lambda: list(map(pymannkendall.hamed_rao_modification_test, series)), 2),
        ),
    ]


CASES = [peers]
