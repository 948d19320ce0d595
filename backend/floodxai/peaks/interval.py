"""The 90% interval: conformal, and wider for rows that are unlike the training floods.

One width for all rows covers 90% overall, but far less of the extreme storms that matter most.
"""

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from floodxai.learn.intervals import error_bounds
from floodxai.learn.scaling import Standardiser

COVERAGE = 0.9
_FURTHEST_DEVIATIONS = 10.0


class Typical(BaseModel):
    """The mean and standard deviation of each predictor in training."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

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


class Interval(BaseModel):
    """Log errors lie from ``low`` to ``high`` times ``size + growth * distance``."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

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
