"""Gradient boosting with CatBoost, XGBoost and LightGBM. Each library loads when it is used."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from floodxai.learn.forest import LightGBMTrees, XGBoostTrees
from floodxai.learn.learners import Settings, Training
from floodxai.learn.model import Scale
from floodxai.learn.oblivious import ObliviousTrees
from floodxai.runtime import executor
from floodxai.runtime.errors import InputError

_SCALES: dict[str, Scale] = {"classify": "log-odds", "regress": "value"}
_LIGHTGBM_ROWS_PER_THREAD = 50_000


def fit_catboost(training: Training) -> ObliviousTrees:
    import catboost

    settings = {
        "iterations": 300,
        "depth": 6,
        "learning_rate": 0.08,
        "loss_function": "Logloss" if training.task == "classify" else "RMSE",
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
    native_json = json.dumps(native, separators=(",", ":")).encode()
    return ObliviousTrees(native_json, _SCALES[training.task], training.x.shape[1])


def fit_xgboost(training: Training) -> XGBoostTrees:
    import xgboost

    settings: Settings = {
        "max_depth": 6,
        "learning_rate": 0.08,
        "objective": "binary:logistic" if training.task == "classify" else "reg:squarederror",
        **training.settings,
        "seed": training.seed,
        "nthread": executor.threads(),
        "verbosity": 0,
    }
    if training.monotone is not None:
        settings["monotone_constraints"] = f"({','.join(map(str, training.monotone))})"
    rounds = settings.pop("n_estimators", 300)
    try:
        samples = xgboost.QuantileDMatrix(
            training.x,
            training.y,
            weight=training.weight,
            nthread=executor.threads(),
            max_bin=settings.get("max_bin"),
        )
        booster = xgboost.train(settings, samples, rounds)
    except xgboost.core.XGBoostError as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"XGBoost cannot learn from these data: {reason}") from None
    native_json = bytes(booster.save_raw("json"))
    return XGBoostTrees(native_json, _SCALES[training.task], training.x.shape[1])


def fit_lightgbm(training: Training) -> LightGBMTrees:
    import lightgbm

    settings: Settings = {
        "num_leaves": 31,
        "learning_rate": 0.08,
        "objective": "binary" if training.task == "classify" else "regression",
        **training.settings,
        "seed": training.seed,
        "num_threads": min(executor.threads(), 1 + len(training.x) // _LIGHTGBM_ROWS_PER_THREAD),
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    if training.monotone is not None:
        settings["monotone_constraints"] = list(training.monotone)
    rounds = settings.pop("n_estimators", 300)
    samples = lightgbm.Dataset(training.x.astype(np.float32), training.y, weight=training.weight)
    try:
        booster = lightgbm.train(settings, samples, rounds)
    except lightgbm.basic.LightGBMError as error:
        raise InputError(f"LightGBM cannot learn from these data: {error}") from None
    # The settings that follow the trees hold the number of threads, so equal models would differ.
    native_text = booster.model_to_string().partition("\nparameters:")[0].encode()
    return LightGBMTrees(native_text, _SCALES[training.task], training.x.shape[1])


def _learning_rate(trial: Any) -> float:
    return trial.suggest_float("learning_rate", 0.02, 0.2, log=True)


SPACES = {
    "catboost": lambda trial: {
        "depth": trial.suggest_int("depth", 3, 8),
        "learning_rate": _learning_rate(trial),
        "l2_leaf_reg": trial.suggest_float("l2_leaf_reg", 1, 100, log=True),
    },
    "xgboost": lambda trial: {
        "max_depth": trial.suggest_int("max_depth", 3, 8),
        "learning_rate": _learning_rate(trial),
        "min_child_weight": trial.suggest_float("min_child_weight", 1, 50, log=True),
        "subsample": trial.suggest_float("subsample", 0.5, 1),
        "colsample_bytree": trial.suggest_float("colsample_bytree", 0.4, 1),
    },
    "lightgbm": lambda trial: {
        "num_leaves": trial.suggest_int("num_leaves", 4, 128, log=True),
        "learning_rate": _learning_rate(trial),
        "min_data_in_leaf": trial.suggest_int("min_data_in_leaf", 5, 100, log=True),
        "feature_fraction": trial.suggest_float("feature_fraction", 0.4, 1),
    },
}
