"""scikit-learn's random forest."""

from typing import Any

from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from floodxai.learn.forest import Forest
from floodxai.learn.learners import Training
from floodxai.runtime import executor

DEFAULTS = {"n_estimators": 100, "min_samples_leaf": 5}


def fit(training: Training) -> Forest:
    classify = training.task == "classify"
    return fit_forest(RandomForestClassifier if classify else RandomForestRegressor, training)


def fit_forest(estimator: Any, training: Training) -> Forest:
    """Train any of scikit-learn's averaging forests."""
    settings = {**DEFAULTS, **training.settings}
    forest = estimator(**settings, random_state=training.seed, n_jobs=executor.threads())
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


def search_space(trial: Any) -> dict[str, Any]:
    return {
        "min_samples_leaf": trial.suggest_int("min_samples_leaf", 1, 50, log=True),
        "max_features": trial.suggest_float("max_features", 0.1, 0.7),
    }
