"""Gradient boosting with XGBoost."""

from typing import Any

import xgboost

from floodxai.learn.learners import Training
from floodxai.learn.xgboost_trees import XGBoostTrees
from floodxai.runtime import executor
from floodxai.runtime.errors import InputError

DEFAULTS = {"n_estimators": 300, "max_depth": 6, "learning_rate": 0.08}


def fit(training: Training) -> XGBoostTrees:
    classify = training.task == "classify"
    settings: dict[str, Any] = {
        **DEFAULTS,
        "objective": "binary:logistic" if classify else "reg:squarederror",
        **training.settings,
        "seed": training.seed,
        "nthread": executor.threads(),
        "verbosity": 0,
    }
    if training.monotone is not None:
        settings["monotone_constraints"] = f"({','.join(map(str, training.monotone))})"
    rounds = settings.pop("n_estimators")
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
    return XGBoostTrees(native_json, "log-odds" if classify else "value", training.x.shape[1])


def search_space(trial: Any) -> dict[str, Any]:
    return {
        "max_depth": trial.suggest_int("max_depth", 3, 8),
        "learning_rate": trial.suggest_float("learning_rate", 0.02, 0.2, log=True),
        "min_child_weight": trial.suggest_float("min_child_weight", 1, 50, log=True),
        "subsample": trial.suggest_float("subsample", 0.5, 1),
        "colsample_bytree": trial.suggest_float("colsample_bytree", 0.4, 1),
    }
