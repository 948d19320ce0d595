"""Gradient boosting with CatBoost."""

import json
import tempfile
from pathlib import Path
from typing import Any

import catboost

from floodxai.learn.learners import Training
from floodxai.learn.oblivious import ObliviousTrees
from floodxai.runtime import executor
from floodxai.runtime.errors import InputError

DEFAULTS = {"iterations": 300, "depth": 6, "learning_rate": 0.08}


def fit(training: Training) -> ObliviousTrees:
    classify = training.task == "classify"
    settings = {
        **DEFAULTS,
        "loss_function": "Logloss" if classify else "RMSE",
        **training.settings,
        "random_seed": training.seed,
        "thread_count": executor.threads(),
        "allow_writing_files": False,
        "logging_level": "Silent",
    }
    if training.monotone is not None:
        settings["monotone_constraints"] = list(training.monotone)
    booster = catboost.CatBoost(settings)
    try:
        booster.fit(training.x, training.y, sample_weight=training.weight)
    except catboost.CatBoostError as error:
        raise InputError(f"CatBoost cannot learn from these data: {error}") from None
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "model.json")
        booster.save_model(str(file), format="json")
        native = json.loads(file.read_bytes())
    # A random id and the time of training would make equal models differ.
    native["model_info"] = {}
    weights = json.dumps(native, separators=(",", ":")).encode()
    return ObliviousTrees(weights, "log-odds" if classify else "value", training.x.shape[1])


def search_space(trial: Any) -> dict[str, Any]:
    return {
        "depth": trial.suggest_int("depth", 3, 8),
        "learning_rate": trial.suggest_float("learning_rate", 0.02, 0.2, log=True),
        "l2_leaf_reg": trial.suggest_float("l2_leaf_reg", 1, 100, log=True),
    }
