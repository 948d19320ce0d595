"""scikit-learn's extremely randomised trees."""

from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from floodxai.learn.forest import Forest
from floodxai.learn.learners import Training
from floodxai.learn.learners.random_forest import fit_forest, search_space

__all__ = ["fit", "search_space"]


def fit(training: Training) -> Forest:
    classify = training.task == "classify"
    return fit_forest(ExtraTreesClassifier if classify else ExtraTreesRegressor, training)
