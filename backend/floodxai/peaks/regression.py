"""The regression of peaks: a power law, trees that correct it, and a conformal interval.

Trees alone are flat beyond their training data, and learn basins by heart when there are few.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field, PositiveFloat

from floodxai.explain import Explanation, methods
from floodxai.explain.lime import Quartiles
from floodxai.explain.packages import Package
from floodxai.learn import learners
from floodxai.learn.intervals import error_bounds
from floodxai.learn.model import Model
from floodxai.learn.model_file import Record
from floodxai.learn.scaling import Standardiser
from floodxai.peaks.columns import STORM_DEPTHS, WATER_INPUTS, feature
from floodxai.series.attributes import AREA

COVERAGE = 0.9
_FURTHEST_DEVIATIONS = 10.0
# Ridge penalties, in cases: basins for what is fixed in a basin, and events for the rest.
_PRIOR_CASES = 20
_LEAST_PENALTY = 0.01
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


class FiniteRecord(Record):
    model_config = ConfigDict(allow_inf_nan=False)


class Term(FiniteRecord):
    """``weight * (log(x + shift) - centre)``, or without the logarithm if there is no shift."""

    low: float
    high: float | None
    shift: float | None
    centre: float = 0.0
    weight: float = 1.0

    def of(self, values: np.ndarray) -> np.ndarray:
        """A gap counts as the mean."""
        values = values.clip(self.low, self.high)
        scaled = values if self.shift is None else np.log(values + self.shift)
        return self.weight * np.nan_to_num(scaled - self.centre)


class Trend(FiniteRecord):
    """The natural logarithm of the peak in m³/s is ``intercept`` plus a term per predictor."""

    intercept: float
    terms: list[Term]

    def contributions(self, x: np.ndarray) -> np.ndarray:
        return np.column_stack([t.of(column) for t, column in zip(self.terms, x.T, strict=True)])

    def log_peak(self, x: np.ndarray) -> np.ndarray:
        return self.intercept + self.contributions(x).sum(axis=1)


def fit_trend(x: np.ndarray, names: Sequence[str], peak: np.ndarray, basin: np.ndarray) -> Trend:
    """Ridge regression that shrinks towards a peak proportional to area, the first predictor."""
    from scipy.optimize import lsq_linear

    terms = [_centred_term(name, column) for name, column in zip(names, x.T, strict=True)]
    centred = Trend(intercept=0, terms=terms).contributions(x)
    # Unlike a Standardiser's, a constant's spread is infinite, so that it gets no coefficient.
    spread = np.where(centred.std(axis=0) > 1e-9, centred.std(axis=0), np.inf)
    intercept = float(np.log(peak).mean())
    per_area = np.log(peak) - intercept - centred[:, 0]

    _, first, member = np.unique(basin, return_index=True, return_inverse=True)
    fixed_in_basin = (centred == centred[first][member]).all(axis=0)
    fixed_in_basin[0] = False
    cases = np.where(fixed_in_basin, len(first), len(x))
    penalty = np.maximum(_PRIOR_CASES / cases, _LEAST_PENALTY)
    standard = centred / spread
    normal = np.linalg.cholesky(standard.T @ standard / len(x) + np.diag(penalty))
    target = np.linalg.solve(normal, standard.T @ per_area / len(x))
    lowest = [0 if name in WATER_INPUTS else -np.inf for name in names]
    weights = lsq_linear(normal.T, target, (lowest, np.inf), method="bvls").x / spread
    weights[0] += 1
    weighted = zip(terms, weights.tolist(), strict=True)
    terms = [term.model_copy(update={"weight": weight}) for term, weight in weighted]
    return Trend(intercept=intercept, terms=terms)


def _centred_term(name: str, values: np.ndarray) -> Term:
    """Only area and storm rain carry on past the training range; the rest stop at its ends."""
    known = values[np.isfinite(values)]
    if not known.size:
        return Term(low=0, high=0, shift=None)
    if name == AREA:
        term = Term(low=1e-6, high=None, shift=0)
    elif known.min() < 0 or not known.any():
        term = Term(low=known.min(), high=known.max(), shift=None)
    elif name in STORM_DEPTHS:
        term = Term(low=0, high=None, shift=0.1 * known.mean())
    else:
        term = Term(low=known.min(), high=known.max(), shift=0.1 * known.mean())
    return term.model_copy(update={"centre": float(term.of(known).mean())})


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
            base = found.base + self.trend.intercept
            found = replace(found, contributions=contributions, base=base)
        return found.named([feature(name) for name in self.predictors], events.index)

    def importance(self, events: pd.DataFrame) -> pd.Series:
        """Each predictor's share of the mean absolute contribution."""
        size = self.explain(thinned(events, _IMPORTANCE_ROWS)).importance
        return size / (size.sum() or 1)


@dataclass(frozen=True)
class RegressionSettings:
    """``raw_peak`` is the paper's way: trees alone, on the peak in m³/s."""

    learner: learners.Choice
    hyperparameters: Mapping[str, Any]
    seed: int = 0
    raw_peak: bool = False

    def fit(self, events: pd.DataFrame, predictors: Sequence[str]) -> PeakRegression:
        names = [AREA, *(name for name in predictors if name != AREA)]
        x, peak = events[names].to_numpy(float), events["peak"].to_numpy()
        trend, target, monotone = None, peak, None
        if not self.raw_peak:
            trend = fit_trend(x, names, peak, pd.factorize(events["site"])[0])
            target = np.log(peak) - trend.log_peak(x)
            monotone = [int(name in WATER_INPUTS) for name in names]
        training = learners.Training(
            x, target, "regress", seed=self.seed, settings=self.hyperparameters, monotone=monotone
        )
        trees, floor = learners.fit(self.learner, training), float((peak / x[:, 0]).min())
        return PeakRegression(names, trees, trend, floor, Typical.of(x))


def thinned(events: pd.DataFrame, most: int) -> pd.DataFrame:
    return events if len(events) <= most else events.sample(most, random_state=0)
