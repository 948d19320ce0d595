"""Power laws: a sum of one term for each predictor, which also holds beyond the training data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import ConfigDict

from floodxai.learn.model_file import Record
from floodxai.peaks.columns import STORM_DEPTHS, WATER_INPUTS
from floodxai.series.attributes import AREA

# Ridge penalties, in cases: basins for what is fixed in a basin, and events for the rest.
_PRIOR_CASES = 20
_LEAST_PENALTY = 0.01
_LEVELS_OFF_AT = 0.98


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

    def weighted(self, weight: float) -> "Term":
        return self.model_copy(update={"weight": float(weight)})


class Trend(FiniteRecord):
    """``intercept`` plus a term per predictor: the logarithm of a peak in m³/s, or of odds."""

    intercept: float
    terms: list[Term]

    def contributions(self, x: np.ndarray) -> np.ndarray:
        return np.column_stack([t.of(column) for t, column in zip(self.terms, x.T, strict=True)])

    def total(self, x: np.ndarray) -> np.ndarray:
        return self.intercept + self.contributions(x).sum(axis=1)


@dataclass(frozen=True)
class Ridge:
    """The predictors as centred terms, ready for a penalised fit in which water never lowers."""

    terms: list[Term]
    standard: np.ndarray
    spread: np.ndarray
    penalty: np.ndarray
    lowest: np.ndarray

    @classmethod
    def of(
        cls, x: np.ndarray, names: Sequence[str], basin: np.ndarray, terms: list[Term]
    ) -> "Ridge":
        centred = Trend(intercept=0, terms=terms).contributions(x)
        # Unlike a Standardiser's, a constant's spread is infinite, so that it gets no coefficient.
        spread = np.where(centred.std(axis=0) > 1e-9, centred.std(axis=0), np.inf)
        shrunk = fixed_in_basin(x, basin) & (np.array(names) != AREA)
        cases = np.where(shrunk, len(np.unique(basin)), len(x))
        penalty = np.maximum(_PRIOR_CASES / cases, _LEAST_PENALTY)
        lowest = np.array([0 if name in WATER_INPUTS else -np.inf for name in names])
        return cls(terms, centred / spread, spread, penalty, lowest)

    def trend(self, intercept: float, weights: np.ndarray) -> Trend:
        """``weights`` are those of the unweighted terms."""
        weighted = zip(self.terms, weights.tolist(), strict=True)
        return Trend(intercept=intercept, terms=[term.weighted(w) for term, w in weighted])


def fixed_in_basin(x: np.ndarray, basin: np.ndarray) -> np.ndarray:
    """Which columns describe a basin, and not its storms."""
    _, first, member = np.unique(basin, return_index=True, return_inverse=True)
    own = x[first][member]
    return ((x == own) | (np.isnan(x) & np.isnan(own))).all(axis=0)


def solve_above(normal: np.ndarray, target: np.ndarray, lowest: np.ndarray) -> np.ndarray:
    """The least-squares solution of normal equations, with no coefficient under its ``lowest``."""
    from scipy.optimize import lsq_linear

    root = np.linalg.cholesky(normal)
    return lsq_linear(root.T, np.linalg.solve(root, target), (lowest, np.inf), method="bvls").x


def fit_trend(
    x: np.ndarray,
    names: Sequence[str],
    peak: np.ndarray,
    basin: np.ndarray,
    *,
    levels_off: bool = False,
) -> Trend:
    """Ridge regression that shrinks towards a peak proportional to area, the first predictor."""
    terms = centred_terms(x, names, levels_off=levels_off)
    ridge, intercept = Ridge.of(x, names, basin, terms), float(np.log(peak).mean())
    standard, per_area = ridge.standard, np.log(peak) - intercept - terms[0].of(x[:, 0])
    normal = standard.T @ standard / len(x) + np.diag(ridge.penalty)
    weights = solve_above(normal, standard.T @ per_area / len(x), ridge.lowest) / ridge.spread
    weights[0] += 1
    return ridge.trend(intercept, weights)


def centred_terms(x: np.ndarray, names: Sequence[str], *, levels_off: bool = False) -> list[Term]:
    """Only area and storm rain carry on past the training range; the rest stop at its ends.

    With ``levels_off``, water has no further effect beyond the wettest storms.
    """
    return [_centred_term(name, own, levels_off) for name, own in zip(names, x.T, strict=True)]


def _centred_term(name: str, values: np.ndarray, levels_off: bool) -> Term:
    known = values[np.isfinite(values)]
    if not known.size:
        return Term(low=0, high=0, shift=None)
    if name == AREA:
        term = Term(low=1e-6, high=None, shift=0)
    elif known.min() < 0 or not known.any():
        term = Term(low=known.min(), high=known.max(), shift=None)
    elif levels_off and name in WATER_INPUTS:
        wettest = np.quantile(known, _LEVELS_OFF_AT)
        term = Term(low=known.min(), high=wettest, shift=0.1 * known.mean())
    elif name in STORM_DEPTHS:
        term = Term(low=0, high=None, shift=0.1 * known.mean())
    else:
        term = Term(low=known.min(), high=known.max(), shift=0.1 * known.mean())
    return term.model_copy(update={"centre": float(term.of(known).mean())})
