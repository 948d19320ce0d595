"""Gradient boosting with LightGBM."""

from typing import Any

import lightgbm
import numpy as np

from floodxai.learn.learners import Training
from floodxai.learn.lightgbm_trees import LightGBMTrees
from floodxai.runtime import executor
from floodxai.runtime.errors import InputError

DEFAULTS = {"n_estimators": 300, "num_leaves": 31, "learning_rate": 0.08}
_ROWS_PER_THREAD = 50_000


def fit(training: Training) -> LightGBMTrees:
    classify = training.task == "classify"
    settings: dict[str, Any] = {
        **DEFAULTS,
        "objective": "binary" if classify else "regression",
        **training.settings,
        "seed": training.seed,
        "num_threads": min(executor.threads(), 1 + len(training.x) // _ROWS_PER_THREAD),
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    if training.monotone is not None:
        settings["monotone_constraints"] = list(training.monotone)
    rounds = settings.pop("n_estimators")
    samples = lightgbm.Dataset(training.x.astype(np.float32), training.y, weight=training.weight)
    try:
        booster = lightgbm.train(settings, samples, rounds)
    except lightgbm.basic.LightGBMError as error:
        raise InputError(f"LightGBM cannot learn from these data: {error}") from None
    # The settings that follow the trees hold the number of threads, so equal models would differ.
    native_text = booster.model_to_string().partition("\nparameters:")[0].encode()
    return LightGBMTrees(native_text, "log-odds" if classify else "value", training.x.shape[1])


def search_space(trial: Any) -> dict[str, Any]:
    return {
        "num_leaves": trial.suggest_int("num_leaves", 4, 128, log=True),
        "learning_rate": trial.suggest_float("learning_rate", 0.02, 0.2, log=True),
        "min_data_in_leaf": trial.suggest_int("min_data_in_leaf", 5, 100, log=True),
        "feature_fraction": trial.suggest_float("feature_fraction", 0.4, 1),
    }
