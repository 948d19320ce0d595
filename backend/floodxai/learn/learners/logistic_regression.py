"""scikit-learn's logistic regression, on standardised features."""

import warnings
from typing import Any

from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from floodxai.learn.dense import Dense, Scaling
from floodxai.learn.learners import Training

DEFAULTS = {"max_iter": 500}


def fit(training: Training) -> Dense:
    if training.task != "classify":
        raise ValueError("logistic regression only classifies")
    scaling = Scaling.of(training.x)
    linear = LogisticRegression(**{**DEFAULTS, **training.settings}, random_state=training.seed)
    # max_iter is a setting like any other, and validation shows what it costs.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        linear.fit(scaling.apply(training.x).astype(float), training.y, training.weight)
    return Dense(scaling, [(linear.coef_.T, linear.intercept_)], "relu", "log-odds")


def search_space(trial: Any) -> dict[str, Any]:
    return {"C": trial.suggest_float("C", 1e-3, 100, log=True)}
