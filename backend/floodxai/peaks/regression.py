"""The regression of peaks: a power law, trees that correct it, and a conformal interval.

Trees alone are flat beyond their training data, and learn basins by heart when there are few.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat

from floodxai.explain import Explanation, methods
from floodxai.explain.lime import Quartiles
from floodxai.explain.packages import Package
from floodxai.learn import learners
from floodxai.learn.intervals import error_bounds
from floodxai.learn.model import Model
from floodxai.learn.scaling import Standardiser
from floodxai.peaks import levels
from floodxai.peaks.columns import WATER_INPUTS, feature
from floodxai.peaks.levels import Kernel
from floodxai.peaks.trend import FiniteRecord, Trend, fit_trend
from floodxai.series.attributes import AREA

COVERAGE = 0.9
_FURTHEST_DEVIATIONS = 10.0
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
# Differences within a basin tell the trees nothing about which basin it is.
_WITHIN_BASINS = {"colsample_bynode": 0.3, "feature_fraction_bynode": 0.3}
_IMPORTANCE_ROWS = 500


class Typical(FiniteRecord):
    """The mean and standard deviation of each predictor in training.

    It is a ``Standardiser`` in the form that the model's card stores.
    """

    means: list[float]
    deviations: list[PositiveFloat]

    @classmethod
    def of(cls, x: np.ndarray) -> "Typical":
        found = Standardiser.of(x)
        return cls(means=found.centre.tolist(), deviations=found.spread.tolist())

    def distance(self, x: np.ndarray) -> np.ndarray:
        """The root mean square of each row's standard scores: about 1 for an ordinary row."""
        scores = np.abs(Standardiser(np.array(self.means), np.array(self.deviations)).apply(x))
        return np.sqrt(np.mean(np.minimum(scores, _FURTHEST_DEVIATIONS) ** 2, axis=1))


class Interval(FiniteRecord):
    """Log errors lie from ``low`` to ``high`` times ``size + growth * distance``.

    One width for all rows covers 90% overall, but far less of the extreme storms that matter most.
    """

    size: float = Field(gt=0)
    growth: float = Field(ge=0)
    low: float = Field(le=0)
    high: float = Field(ge=0)

    @classmethod
    def calibrate(cls, log_errors: np.ndarray, distance: np.ndarray) -> "Interval":
        """From held-out basins. The interval always holds the prediction itself."""
        from scipy.optimize import nnls

        errors = np.abs(log_errors)
        (size, growth), _ = nnls(np.column_stack([np.ones(len(errors)), distance]), errors)
        size = max(size, 0.25 * errors.mean(), 1e-9)
        low, high = error_bounds(log_errors / (size + growth * distance), COVERAGE)
        return cls(size=size, growth=growth, low=min(low, 0), high=max(high, 0))

    def log_bounds(self, distance: np.ndarray) -> np.ndarray:
        return np.outer(self.size + self.growth * distance, [self.low, self.high])


@dataclass(frozen=True)
class PeakRegression:
    """With a trend, kernels and trees correct its log of the peak. Without, trees give the peak.

    The first predictor is the area. No peak falls below ``floor`` (m³/s per km²) times it.
    """

    predictors: Sequence[str]
    trees: Model
    trend: Trend | None
    floor: float
    typical: Typical
    kernels: Sequence[Kernel] = ()

    def matrix(self, events: pd.DataFrame) -> np.ndarray:
        return events[list(self.predictors)].to_numpy(float)

    def margin(self, x: np.ndarray) -> np.ndarray:
        """The prediction on the scale on which attributions add up."""
        smooth = sum(part.total(x) for part in (self.trend, *self.kernels) if part)
        return self.trees.margin(x) + smooth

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
        """SHAP values of a sum are the sums of those of its parts: trees, trend and kernels."""
        x = self.matrix(events)
        found = methods.explainer(self.trees, package=package, quartiles=quartiles)(x)
        for part in filter(None, (self.trend, *self.kernels)):
            contributions = found.contributions + part.contributions(x)
            found = replace(found, contributions=contributions, base=found.base + part.intercept)
        return found.named([feature(name) for name in self.predictors], events.index)

    def importance(self, events: pd.DataFrame) -> pd.Series:
        """Each predictor's share of the mean absolute contribution."""
        size = self.explain(thinned(events, _IMPORTANCE_ROWS)).importance
        return size / (size.sum() or 1)


@dataclass(frozen=True)
class RegressionSettings:
    """``raw_peak`` is the paper's way: trees alone, on the peak in m³/s.

    ``runoff_ratio`` says that the peaks are per mm of rain, and so level off in large storms.
    """

    learner: learners.Choice
    hyperparameters: Mapping[str, Any]
    seed: int = 0
    raw_peak: bool = False
    runoff_ratio: bool = False

    def fit(self, events: pd.DataFrame, predictors: Sequence[str]) -> PeakRegression:
        names = [AREA, *(name for name in predictors if name != AREA)]
        x, peak = events[names].to_numpy(float), events["peak"].to_numpy()
        basin, settings = pd.factorize(events["site"])[0], self.hyperparameters
        kernels: list[Kernel] = []
        if self.raw_peak:
            trend, target = None, peak
        elif not self.runoff_ratio and levels.can_be_learned(basin):
            level = pd.Series(np.log(peak)).groupby(basin).transform("median").to_numpy()
            trend, kernels = levels.fit_levels(x, names, level, basin)
            target = np.log(peak) - level
            settings = {name: _WITHIN_BASINS.get(name, own) for name, own in settings.items()}
        else:
            trend = fit_trend(x, names, peak, basin, levels_off=self.runoff_ratio)
            target = np.log(peak) - trend.total(x)
        monotone = [int(name in WATER_INPUTS) for name in names] if trend else None
        training = learners.Training(
            x, target, "regress", seed=self.seed, settings=settings, monotone=monotone
        )
        trees, floor = learners.fit(self.learner, training), float((peak / x[:, 0]).min())
        return PeakRegression(names, trees, trend, floor, Typical.of(x), kernels)


def thinned(events: pd.DataFrame, most: int) -> pd.DataFrame:
    return events if len(events) <= most else events.sample(most, random_state=0)
