"""A power law of peak per area, which the trees then correct.

Trees alone are flat beyond their training data, and learn basins by heart when there are few.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, ConfigDict

from floodxai.peaks.columns import AREA, STORM_DEPTHS, WATER_INPUTS

# Ridge penalties, in cases: basins for what is fixed in a basin, and events for the rest.
_PRIOR_CASES = 20
_LEAST_PENALTY = 0.01


class Term(BaseModel):
    """``weight * (log(x + shift) - centre)``, or without the logarithm if there is no shift."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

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


class Trend(BaseModel):
    """The natural logarithm of the peak in m³/s is ``intercept`` plus a term per predictor."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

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
    spread = np.where(centred.std(axis=0) > 1e-9, centred.std(axis=0), np.inf)
    intercept = float(np.log(peak).mean())
    per_area = np.log(peak) - intercept - centred[:, 0]

    _, first, member = np.unique(basin, return_index=True, return_inverse=True)
    fixed_in_basin = (centred == centred[first][member]).all(axis=0)
    fixed_in_basin[0] = False
    penalty = np.maximum(
        _PRIOR_CASES / np.where(fixed_in_basin, len(first), len(x)), _LEAST_PENALTY
    )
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
