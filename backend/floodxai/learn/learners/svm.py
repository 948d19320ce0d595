"""scikit-learn's support vector classifier with a radial kernel."""

from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from floodxai.learn import scaling
from floodxai.learn.learners import Training
from floodxai.learn.support_vectors import SupportVectors

# Training grows with the square of the samples, and mapping with the vectors kept.
MOST_SAMPLES_OF_A_CLASS = 2000


def fit(training: Training) -> SupportVectors:
    x, y, width = training.x, training.y, training.x.shape[1]
    settings = {"C": 1.0, "gamma": 1 / width, **training.settings}
    generator = np.random.default_rng(training.seed)
    classes = (generator.permutation(np.flatnonzero(y == label)) for label in (0, 1))
    kept = np.concatenate([rows[:MOST_SAMPLES_OF_A_CLASS] for rows in classes])
    knots = scaling.quantile_knots(x)
    machine = SVC(**settings, class_weight="balanced").fit(scaling.scale(x[kept], knots), y[kept])
    arrays = {
        "knots": knots,
        "vectors": machine.support_vectors_,
        "weights": machine.dual_coef_[0],
        "gamma": np.array([settings["gamma"]]),
        "bias": machine.intercept_,
    }
    # Platt's scaling turns the distance from the boundary into log-odds.
    distance = SupportVectors(arrays, "value", width).margin(x)[:, None]
    platt = LogisticRegression().fit(distance, y, sample_weight=training.weight)
    arrays["weights"] = arrays["weights"] * platt.coef_.item()
    arrays["bias"] = arrays["bias"] * platt.coef_.item() + platt.intercept_
    return SupportVectors(arrays, "log-odds", width)


def search_space(trial: Any) -> dict[str, Any]:
    return {
        "C": trial.suggest_float("C", 0.05, 30, log=True),
        "gamma": trial.suggest_float("gamma", 0.003, 0.5, log=True),
    }
