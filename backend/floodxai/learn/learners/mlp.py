"""scikit-learn's multilayer perceptron, on standardised features."""

import warnings
from typing import Any

from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from floodxai.learn.dense import Dense, Scaling
from floodxai.learn.learners import Training

DEFAULTS = {"hidden_layer_sizes": (100,), "max_iter": 100}


def fit(training: Training) -> Dense:
    if training.task != "classify":
        raise ValueError("the multilayer perceptron only classifies")
    scaling = Scaling.of(training.x)
    network = MLPClassifier(**{**DEFAULTS, **training.settings}, random_state=training.seed)
    weight = None if training.weight is None else training.weight / training.weight.mean()
    # max_iter is a setting like any other, and validation shows what it costs.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(scaling.apply(training.x), training.y, sample_weight=weight)
    layers = list(zip(network.coefs_, network.intercepts_, strict=True))
    return Dense(scaling, layers, network.activation, "log-odds")


def search_space(trial: Any) -> dict[str, Any]:
    return {
        "activation": trial.suggest_categorical("activation", ["relu", "tanh"]),
        "alpha": trial.suggest_float("alpha", 1e-5, 1e-1, log=True),
    }
