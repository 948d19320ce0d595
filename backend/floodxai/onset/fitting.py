"""Fits one learner to cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from floodxai.explain import Explanation, methods
from floodxai.explain.lime import Quartiles
from floodxai.explain.packages import Package
from floodxai.learn import learners
from floodxai.learn.model import Model
from floodxai.onset.predictors import Cases, describe
from floodxai.runtime.errors import InputError

Mode = Literal["forecast", "hindcast", "paper"]

MAX_CASES = 40_000
_CATBOOST = {"loss_function": "MAE", "allow_const_label": True}
_PAPER_CATBOOST = {**_CATBOOST, "iterations": 500, "depth": 6, "learning_rate": 0.05}


def settings(learner: str, mode: Mode) -> dict[str, Any]:
    """Small trees: gauges share their weather, and a forecast meets each year many times."""
    leaf, trees = (20, 50) if mode == "forecast" else (3, 100)
    forest = {"n_estimators": trees, "min_samples_leaf": leaf, "max_features": 0.5}
    boosting = {"n_estimators": 150, "learning_rate": 0.06, "max_bin": 63}
    if mode == "paper" and learner == "catboost":
        return _PAPER_CATBOOST
    chosen: dict[str, dict[str, Any]] = {
        "catboost": {
            **_CATBOOST,
            "iterations": 300,
            "depth": 4,
            "learning_rate": 0.05,
            "border_count": 32,
        },
        "extra-trees": forest,
        "random-forest": forest
        | ({"max_samples": 0.3, "min_samples_leaf": 10} if mode == "forecast" else {}),
        "xgboost": {
            **boosting,
            "objective": "reg:absoluteerror",
            "max_depth": 4,
            "min_child_weight": 2 * leaf,
        },
        "lightgbm": {**boosting, "objective": "l1", "num_leaves": 8, "min_data_in_leaf": 2 * leaf},
    }
    return chosen.get(learner, {})


@dataclass(frozen=True)
class Fitted:
    """``medians`` names the model's predictors, in order, with what stands in for their gaps."""

    model: Model
    medians: Mapping[str, float]
    quartiles: Sequence[Quartiles] = ()

    def matrix(self, x: pd.DataFrame) -> np.ndarray:
        values = x[list(self.medians)].to_numpy(float)
        return np.where(np.isfinite(values), values, list(self.medians.values()))

    def shift(self, x: pd.DataFrame) -> np.ndarray:
        return self.model.predict(self.matrix(x))

    def explain(self, x: pd.DataFrame, package: Package = "floodxai") -> Explanation:
        """Of the shift, in days."""
        explain_rows = methods.explainer(self.model, package=package, quartiles=self.quartiles)
        return explain_rows(self.matrix(x)).named(describe(list(self.medians)), x.index)


def fit(learner: learners.Choice, mode: Mode, cases: Cases, onset: np.ndarray, seed: int) -> Fitted:
    """``onset`` is by station-year. Predictors that never vary are left out."""
    medians = cases.x.loc[:, cases.x.max() > cases.x.min()].median()
    if medians.empty:
        raise InputError("No predictor varies between the station-years, so nothing can be learnt.")
    x = cases.x[medians.index].fillna(medians).to_numpy(float)
    wanted = onset[cases.about["row"]] - cases.about["base"].to_numpy()
    rows = np.sort(np.random.default_rng(seed).permutation(len(x))[:MAX_CASES])
    chosen = settings(learners.find(learner).name, mode)
    training = learners.Training(x[rows], wanted[rows], "regress", seed, chosen)
    quartiles = [Quartiles.of(column) for column in training.x.T]
    return Fitted(learners.fit(learner, training), medians.to_dict(), quartiles)
