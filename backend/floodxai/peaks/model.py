"""A trained peak model: how it is fitted, what it predicts, and why."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from floodxai.explain import Explanation, methods
from floodxai.explain.lime import Quartiles
from floodxai.explain.packages import Package
from floodxai.learn import learners
from floodxai.learn.model import Model
from floodxai.peaks.columns import AREA, WATER_INPUTS, feature
from floodxai.peaks.interval import Typical
from floodxai.peaks.trend import Trend, fit_trend

# Few predictors per split, and Huber's loss, keep the trees from learning odd basins by heart.
DEFAULT_SETTINGS: dict[str, dict[str, Any]] = {
    "xgboost": {
        "n_estimators": 200,
        "max_depth": 6,
        "learning_rate": 0.06,
        "subsample": 0.7,
        "colsample_bynode": 0.15,
        "min_child_weight": 10,
        "objective": "reg:pseudohubererror",
        "huber_slope": 0.3,
        "base_score": 0,
    },
    "catboost": {
        "iterations": 200,
        "depth": 4,
        "learning_rate": 0.08,
        "rsm": 0.3,
        "l2_leaf_reg": 20,
        "border_count": 63,
    },
    "lightgbm": {
        "n_estimators": 200,
        "max_depth": 6,
        "learning_rate": 0.06,
        "bagging_fraction": 0.7,
        "bagging_freq": 1,
        "feature_fraction_bynode": 0.15,
        "min_data_in_leaf": 10,
        "objective": "huber",
        "alpha": 0.3,
    },
    "random-forest": {"max_features": 0.3},
    "extra-trees": {"max_features": 0.3},
}
_IMPORTANCE_ROWS = 500


@dataclass(frozen=True)
class PeakModel:
    """With a trend, the trees correct its log of the peak. Without, they give the peak itself.

    The first predictor is the area. No peak falls below ``floor`` (m³/s per km²) times it.
    """

    predictors: Sequence[str]
    trees: Model
    trend: Trend | None
    floor: float
    typical: Typical

    def matrix(self, events: pd.DataFrame) -> np.ndarray:
        return events[list(self.predictors)].to_numpy(float)

    def margin(self, x: np.ndarray) -> np.ndarray:
        """The prediction on the scale on which attributions add up."""
        return self.trees.margin(x) + (self.trend.log_peak(x) if self.trend else 0)

    def predict(self, events: pd.DataFrame) -> np.ndarray:
        x = self.matrix(events)
        if self.trend:
            return np.exp(self.margin(x))
        return np.maximum(self.margin(x), self.floor * x[:, 0])

    def distance(self, events: pd.DataFrame) -> np.ndarray:
        """How unlike the training floods each row is."""
        return self.typical.distance(self.matrix(events))

    def explain(
        self,
        events: pd.DataFrame,
        package: Package = "floodxai",
        quartiles: Sequence[Quartiles] = (),
    ) -> Explanation:
        """The trend is a sum of one term per predictor, so its terms add to the trees' values."""
        x = self.matrix(events)
        found = methods.explainer(self.trees, package=package, quartiles=quartiles)(x)
        if self.trend:
            contributions = found.contributions + self.trend.contributions(x)
            found = replace(
                found, contributions=contributions, base=found.base + self.trend.intercept
            )
        return found.named([feature(name) for name in self.predictors], events.index)

    def importance(self, events: pd.DataFrame) -> pd.Series:
        """Each predictor's share of the mean absolute contribution."""
        size = self.explain(thinned(events, _IMPORTANCE_ROWS)).importance
        return size / (size.sum() or 1)


@dataclass(frozen=True)
class Recipe:
    """``raw_peak`` is the paper's way: trees alone, on the peak in m³/s."""

    learner: learners.Choice
    settings: Mapping[str, Any]
    seed: int = 0
    raw_peak: bool = False

    def fit(self, events: pd.DataFrame, predictors: Sequence[str]) -> PeakModel:
        names = [AREA, *(name for name in predictors if name != AREA)]
        x, peak = events[names].to_numpy(float), events["peak"].to_numpy()
        trend, target, monotone = None, peak, None
        if not self.raw_peak:
            trend = fit_trend(x, names, peak, pd.factorize(events["site"])[0])
            target = np.log(peak) - trend.log_peak(x)
            monotone = [int(name in WATER_INPUTS) for name in names]
        training = learners.Training(
            x, target, "regress", self.seed, self.settings, monotone=monotone
        )
        trees = learners.fit(self.learner, training)
        return PeakModel(names, trees, trend, float((peak / x[:, 0]).min()), Typical.of(x))


def thinned(events: pd.DataFrame, most: int) -> pd.DataFrame:
    return events if len(events) <= most else events.sample(most, random_state=0)
