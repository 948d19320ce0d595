"""scikit-learn's learners, turned into plain arrays, and a user's own estimator as it is."""

import uuid
import warnings
from typing import Any, NoReturn

import numpy as np
from sklearn import ensemble
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC
from sklearn.utils.validation import has_fit_parameter

from floodxai.learn import learners, scaling
from floodxai.learn.forest import Forest
from floodxai.learn.learners import Estimator, Settings, Training
from floodxai.learn.model import Model
from floodxai.learn.smooth import Dense, SupportVectors
from floodxai.runtime import executor
from floodxai.runtime.errors import InputError

# An SVM's training grows with the square of the samples, and its mapping with the vectors kept.
MOST_SVM_SAMPLES_OF_A_CLASS = 2000
_BACKGROUND_ROWS = 32


def fit_random_forest(training: Training) -> Forest:
    if training.task == "classify":
        return fit_forest(ensemble.RandomForestClassifier, training)
    return fit_forest(ensemble.RandomForestRegressor, training)


def fit_extra_trees(training: Training) -> Forest:
    if training.task == "classify":
        return fit_forest(ensemble.ExtraTreesClassifier, training)
    return fit_forest(ensemble.ExtraTreesRegressor, training)


def fit_forest(forest_class: Any, training: Training) -> Forest:
    """Train any of scikit-learn's averaging forests."""
    settings = {"n_estimators": 100, "min_samples_leaf": 5, **training.settings}
    forest = forest_class(**settings, random_state=training.seed, n_jobs=executor.threads())
    forest.fit(training.x, training.y, sample_weight=training.weight)
    trees = [
        {
            "left": tree.children_left,
            "right": tree.children_right,
            "feature": tree.feature,
            "threshold": tree.threshold,
            "missing_left": tree.missing_go_to_left,
            "value": tree.value[:, 0, -1] / len(forest.estimators_),
            "cover": tree.weighted_n_node_samples,
        }
        for tree in (member.tree_ for member in forest.estimators_)
    ]
    classify = training.task == "classify"
    return Forest.from_trees(trees, "probability" if classify else "value", training.x.shape[1])


def fit_logistic_regression(training: Training) -> Dense:
    standardiser = scaling.Standardiser.of(training.x, np.float32)
    settings = {"max_iter": 500, **training.settings}
    linear = LogisticRegression(**settings, random_state=training.seed)
    _fit_quietly(linear, standardiser.apply(training.x).astype(float), training.y, training.weight)
    return Dense(standardiser, [(linear.coef_.T, linear.intercept_)], "relu", "log-odds")


def fit_mlp(training: Training) -> Dense:
    standardiser = scaling.Standardiser.of(training.x, np.float32)
    settings = {"hidden_layer_sizes": (100,), "max_iter": 100, **training.settings}
    if "batch_size" in settings:
        settings["batch_size"] = min(settings["batch_size"], len(training.y))
    network = MLPClassifier(**settings, random_state=training.seed)
    weight = None if training.weight is None else training.weight / training.weight.mean()
    _fit_quietly(network, standardiser.apply(training.x), training.y, weight)
    layers = list(zip(network.coefs_, network.intercepts_, strict=True))
    return Dense(standardiser, layers, network.activation, "log-odds")


def _fit_quietly(estimator: Any, x: np.ndarray, y: np.ndarray, weight: np.ndarray | None) -> None:
    # max_iter is a setting like any other, and validation shows what it costs.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        estimator.fit(x, y, sample_weight=weight)


def fit_svm(training: Training) -> SupportVectors:
    x, y, width = training.x, training.y, training.x.shape[1]
    settings = {"C": 1.0, "gamma": 1 / width, **training.settings}
    generator = np.random.default_rng(training.seed)
    classes = (generator.permutation(np.flatnonzero(y == label)) for label in (0, 1))
    kept = np.concatenate([rows[:MOST_SVM_SAMPLES_OF_A_CLASS] for rows in classes])
    knots = scaling.quantile_knots(x)
    # Without a seed it would draw one, which it does not use, from NumPy's global generator.
    machine = SVC(**settings, class_weight="balanced", random_state=training.seed)
    machine.fit(scaling.scale(x[kept], knots), y[kept])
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


class FittedEstimator(Model):
    """A user's estimator, with a few training rows to explain it against. It is never stored."""

    kind = "estimator"

    def __init__(self, estimator: Any, training: Training) -> None:
        self.estimator, self.width = estimator, training.x.shape[1]
        self.scale = "probability" if training.task == "classify" else "value"
        rows = np.random.default_rng(training.seed).permutation(len(training.x))
        self.background = training.x[rows[:_BACKGROUND_ROWS]]
        self._identity = uuid.uuid4().bytes

    def margin(self, x: np.ndarray) -> np.ndarray:
        if not len(x):
            return np.empty(0)
        if self.scale == "probability":
            return self.estimator.predict_proba(x)[:, 1]
        return np.ravel(self.estimator.predict(x))

    def fingerprint(self) -> bytes:
        return self._identity

    def to_bytes(self) -> NoReturn:
        raise InputError(learners.NOT_SAVED)

    @classmethod
    def from_bytes(cls, *stored: object) -> NoReturn:
        raise InputError(learners.NOT_SAVED)


def fit_estimator(estimator: Estimator, training: Training) -> FittedEstimator:
    """Fit a clone, seeded unless it has a seed. If it takes no weights, rows are drawn by them."""
    fresh = clone(estimator)
    seeds = [name for name, value in fresh.get_params().items() if value is None]
    fresh.set_params(**{name: training.seed for name in seeds if name.endswith("random_state")})
    x, y, weight, keywords = training.x, training.y, training.weight, {}
    if weight is not None and np.ptp(weight):
        prefix, last = "", fresh
        if isinstance(fresh, Pipeline):
            prefix, last = f"{fresh.steps[-1][0]}__", fresh[-1]
        if has_fit_parameter(last, "sample_weight"):
            keywords = {f"{prefix}sample_weight": weight / weight.mean()}
        else:
            generator = np.random.default_rng(training.seed)
            rows = generator.choice(len(y), len(y), p=weight / weight.sum())
            x, y = x[rows], y[rows]
    try:
        fresh.fit(x, y, **keywords)
    except ValueError as error:
        name = learners.find(estimator).name
        raise InputError(f"{name} cannot learn from these data: {error}") from error
    return FittedEstimator(fresh, training)


def _forest_space(trial: Any) -> Settings:
    return {
        "min_samples_leaf": trial.suggest_int("min_samples_leaf", 1, 50, log=True),
        "max_features": trial.suggest_float("max_features", 0.1, 0.7),
    }


SPACES = {
    "random-forest": _forest_space,
    "extra-trees": _forest_space,
    "logistic-regression": lambda trial: {"C": trial.suggest_float("C", 1e-3, 100, log=True)},
    "mlp": lambda trial: {
        "activation": trial.suggest_categorical("activation", ["relu", "tanh"]),
        "alpha": trial.suggest_float("alpha", 1e-5, 1e-1, log=True),
    },
    "svm": lambda trial: {
        "C": trial.suggest_float("C", 0.05, 30, log=True),
        "gamma": trial.suggest_float("gamma", 0.003, 0.5, log=True),
    },
}
