"""A basin's level, which is its median log peak, as a Gaussian process over basins.

Most of the error in an unseen basin is in its level, and a region has only as many levels to learn
from as it has gauges: too few for trees. The process adds a power law, a kernel of likeness in
attributes and one of nearness on the map.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import model_validator

from floodxai.explain.products import product_shap_values
from floodxai.peaks.columns import RAIN
from floodxai.peaks.trend import FiniteRecord, Term, Trend, centred_terms, fixed_in_basin

FEWEST_BASINS, MOST_BASINS, FEWEST_FLOODS = 10, 3000, 5
_KM_PER_DEGREE = 111.0
_REACHES_KM = (50, 150, 500)
_LIKENESS_REACH = 3
# Of the power law's terms, the noise, likeness and nearness. Fitted ones stay near these.
_USUAL_VARIANCES = (0.03, 0.02, 0.2, 0.1)
_MOST_TUNING_BASINS = 300
_CELLS_AT_ONCE = 2_000_000


class Kernel(FiniteRecord):
    """The sum over ``basins`` of ``weight * exp(-sum(|term - basin's term| ** power))``."""

    columns: list[int]
    terms: list[Term]
    power: Literal[1, 2]
    basins: list[list[float]]
    weights: list[float]

    @model_validator(mode="after")
    def _parts_fit(self) -> "Kernel":
        widths = {len(self.columns), len(self.terms), *map(len, self.basins)}
        if len(widths) > 1 or not 0 < len(self.weights) == len(self.basins) <= MOST_BASINS:
            raise ValueError("a kernel's parts do not fit")
        return self

    @classmethod
    def over(cls, x: np.ndarray, terms: dict[int, Term], power: Literal[1, 2]) -> "Kernel":
        basins = np.column_stack([term.of(x[:, column]) for column, term in terms.items()])
        parts = {"columns": list(terms), "terms": list(terms.values()), "basins": basins.tolist()}
        return cls(**parts, power=power, weights=[0] * len(x))

    def covariance(self, places: np.ndarray) -> np.ndarray:
        from scipy.spatial.distance import cdist

        return np.exp(
            -cdist(places, self.basins, "cityblock" if self.power == 1 else "sqeuclidean")
        )

    def total(self, x: np.ndarray) -> np.ndarray:
        places, place_of_row = self._places(x)
        parts = [self.covariance(part) @ self.weights for part in self._in_parts(places)]
        return np.concatenate(parts)[place_of_row]

    @property
    def intercept(self) -> float:
        return float(self._mean_factors().prod(axis=0) @ self.weights)

    def contributions(self, x: np.ndarray) -> np.ndarray:
        """SHAP values, with each absent predictor drawn from the training basins on its own."""
        places, place_of_row = self._places(x)
        means, weights = self._mean_factors(), np.array(self.weights)
        found = [
            product_shap_values(self._factors(part), means, weights)
            for part in self._in_parts(places)
        ]
        contributions = np.zeros(x.shape)
        contributions[:, self.columns] = np.concatenate(found)[place_of_row]
        return contributions

    def _places(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distinct rows of terms, and each row's position among them."""
        scaled = Trend(intercept=0, terms=self.terms).contributions(x[:, self.columns])
        rows = scaled.view(np.dtype((np.void, scaled.strides[0]))).ravel()
        _, first, member = np.unique(rows, return_index=True, return_inverse=True)
        return scaled[first], member

    def _in_parts(self, places: np.ndarray) -> list[np.ndarray]:
        return np.array_split(places, places.size * len(self.basins) // _CELLS_AT_ONCE + 1)

    def _factors(self, places: np.ndarray) -> np.ndarray:
        """As (place, predictor, basin)."""
        return np.exp(-(np.abs(places[..., None] - np.array(self.basins).T) ** self.power))

    def _mean_factors(self) -> np.ndarray:
        basins = np.array(self.basins)
        sums = [self._factors(part).sum(axis=0) for part in self._in_parts(basins)]
        return np.sum(sums, axis=0) / len(basins)


def can_be_learned(basin: np.ndarray) -> bool:
    """Whether the basins, numbered from 0, have floods enough to tell their levels."""
    floods = np.bincount(basin)
    return FEWEST_BASINS <= len(floods) <= MOST_BASINS and int(np.median(floods)) >= FEWEST_FLOODS


def fit_levels(
    x: np.ndarray, names: Sequence[str], level: np.ndarray, basin: np.ndarray
) -> tuple[Trend, list[Kernel]]:
    """``level`` is that of each row's basin. The area is the first predictor."""
    first = np.unique(basin, return_index=True)[1]
    basins, terms = x[first], centred_terms(x[first], names)
    centred = Trend(intercept=0, terms=terms).contributions(basins)
    describes = fixed_in_basin(x, basin) & (centred.std(axis=0) > 1e-9)
    spread = np.where(describes, centred.std(axis=0), np.inf)
    standard, intercept = centred / spread, float(level[first].mean())
    per_area = level[first] - intercept - centred[:, 0]

    reach = spread * np.sqrt(_LIKENESS_REACH * max(describes.sum(), 1))
    alike = {int(n): terms[n].weighted(1 / reach[n]) for n in np.flatnonzero(describes)}
    likeness = [Kernel.over(basins, alike, 2)] if alike else []
    choices = [[*likeness, near] for near in _nearness(basins, names, describes)] or [likeness]

    def covariances(kernels: Sequence[Kernel]) -> np.ndarray:
        own = [kernel.covariance(np.array(kernel.basins)) for kernel in kernels]
        return np.array([standard @ standard.T, np.eye(len(first)), *own])

    fits = [(*_likeliest_variances(covariances(own), per_area), own) for own in choices]
    _, variances, kernels = min(fits, key=lambda fit: fit[0])
    pull = np.linalg.solve(np.tensordot(variances, covariances(kernels), 1) + 1, per_area)
    weights = variances[0] * standard.T @ pull / spread
    weights[0] += 1
    terms = [term.weighted(weight) for term, weight in zip(terms, weights, strict=True)]
    if RAIN in names and not describes[rain := names.index(RAIN)]:
        # Trees are flat beyond the largest storm, so from there the peak follows the rain.
        largest = np.nanmax(x[:, rain], initial=1)
        terms[rain] = Term(low=largest, high=None, shift=0, centre=np.log(largest))
    weighted = zip(kernels, variances[2:], strict=True)
    kernels = [own.model_copy(update={"weights": (v * pull).tolist()}) for own, v in weighted]
    return Trend(intercept=intercept + pull.sum(), terms=terms), kernels


def _nearness(basins: np.ndarray, names: Sequence[str], describes: np.ndarray) -> list[Kernel]:
    """A kernel for each reach, if every basin has a position."""
    axes = [names.index(name) for name in ("latitude", "longitude") if name in names]
    if len(axes) < 2 or not describes[axes].all() or np.isnan(basins[:, axes]).any():
        return []
    middle = basins[:, axes].mean(axis=0)
    km_per_degree = _KM_PER_DEGREE * np.array([1, np.cos(np.radians(middle[0]))])
    kernels = []
    for reach_km in _REACHES_KM:
        terms = {
            axis: Term(low=-360, high=360, shift=None, centre=centre, weight=km / reach_km)
            for axis, centre, km in zip(axes, middle, km_per_degree, strict=True)
        }
        kernels.append(Kernel.over(basins, terms, 1))
    return kernels


def _likeliest_variances(covariances: np.ndarray, levels: np.ndarray) -> tuple[float, np.ndarray]:
    """The least negative log posterior, and the variance of each covariance that gives it."""
    from scipy.optimize import minimize

    some = slice(None, None, len(levels) // _MOST_TUNING_BASINS + 1)
    covariances, levels = np.ascontiguousarray(covariances[:, some, some]), levels[some]
    usual = np.log(_USUAL_VARIANCES[: len(covariances)])

    def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
        whole = np.tensordot(np.exp(logs), covariances, 1) + 1
        inverse = np.linalg.inv(whole)
        pull, away = inverse @ levels, logs - usual
        slope = np.exp(logs) * np.tensordot(covariances, inverse - np.outer(pull, pull), 2)
        return (levels @ pull + np.linalg.slogdet(whole)[1] + away @ away) / 2, slope / 2 + away

    bounds = [(own - 6, own + 6) for own in usual]
    best = minimize(cost, usual, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-4)
    return best.fun, np.exp(best.x)
