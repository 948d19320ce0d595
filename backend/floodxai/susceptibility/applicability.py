"""The area of applicability: where terrain is like that which the model was validated on.

It follows Meyer and Pebesma 2021 (doi:10.1111/2041-210X.13650): factors are standardised and
weighted by importance, and a cell is unfamiliar if it lies further from the training data than
held-out cells did. Prototypes stand in for the training cells, so that whole maps are cheap.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit
from pydantic import BaseModel, ConfigDict

from floodxai.learn.model_file import Feature
from floodxai.learn.validation import Fold
from floodxai.susceptibility.sampling import Samples

FAMILIAR_SHARE = 0.99
_PROTOTYPES = 48
_MOST_FACTORS = 12
_MOST_SAMPLES = 3000


class Applicability(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    factors: list[int]
    scales: list[float]
    prototypes: list[list[float]]
    limit: float

    def distance(self, x: np.ndarray, enough: float = 0) -> np.ndarray:
        """To the nearest prototype; exact only where that is further than ``enough``."""
        columns, factors = np.ascontiguousarray(x.T, np.float32), np.array(self.factors, int)
        scales, prototypes = (
            np.array(self.scales, np.float32),
            np.array(self.prototypes, np.float32),
        )
        return _nearest(columns, factors, scales, prototypes, np.float32(0.999 * enough**2))

    def unfamiliar(self, features: Sequence[Feature], x: np.ndarray) -> np.ndarray:
        """True for samples that are far from the training data, or of a class never seen."""
        far = self.distance(x, self.limit) > self.limit
        for feature, values in zip(features, x.T, strict=True):
            if feature.classes is not None:
                far |= feature.outside(values)
        return far

    def fits(self, features: int) -> bool:
        sizes = {len(self.factors), len(self.scales), *map(len, self.prototypes)}
        return (
            len(sizes) == 1
            and bool(self.prototypes)
            and all(0 <= i < features for i in self.factors)
        )


def fit_applicability(
    samples: Samples, importance: np.ndarray, folds: Sequence[Fold]
) -> Applicability:
    spread = np.nanstd(samples.x, axis=0, dtype=float)
    usable = [i for i, f in enumerate(samples.features) if f.classes is None and spread[i] > 0]
    factors = sorted(usable, key=lambda index: -importance[index])[:_MOST_FACTORS]
    scales = importance[factors] / spread[factors]
    points = samples.x[:, factors] * scales
    points = np.where(np.isnan(points), np.nanmean(points, axis=0), points)

    def fitted(rows: np.ndarray, limit: float = 0) -> Applicability:
        prototypes = _prototypes(points[rows[:_MOST_SAMPLES]]).tolist()
        return Applicability(
            factors=factors, scales=scales.tolist(), prototypes=prototypes, limit=limit
        )

    held_out = np.concatenate([fitted(f.train).distance(samples.x[f.test]) for f in folds])
    return fitted(np.arange(len(points)), float(np.quantile(held_out, FAMILIAR_SHARE)))


def _prototypes(points: np.ndarray) -> np.ndarray:
    """A few rounds of k-means from the first points, which come in random order.

    scikit-learn's KMeans takes 0.7 s of CPU to import, which a default map otherwise never spends.
    """
    centres = points[:_PROTOTYPES]
    for _ in range(8):
        nearest = ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
        centres = np.array([points[nearest == k].mean(axis=0) for k in np.unique(nearest)])
    return centres


@njit(cache=True, nogil=True)
def _nearest(
    columns: np.ndarray,
    factors: np.ndarray,
    scales: np.ndarray,
    prototypes: np.ndarray,
    near: float,
) -> np.ndarray:
    least = np.full(columns.shape[1], np.inf, np.float32)
    squares = np.empty(128, np.float32)
    last = 0
    for start in range(0, len(least), len(squares)):
        block = least[start : start + len(squares)]
        # Neighbouring cells are alike, so the prototype that settled the last block goes first.
        for turn in range(len(prototypes)):
            prototype = prototypes[(last + turn) % len(prototypes)]
            squares[:] = 0
            for k in range(len(factors)):
                values, scale, centre = columns[factors[k], start:], scales[k], prototype[k]
                for i in range(len(block)):
                    gap = values[i] * scale - centre
                    squares[i] += gap * gap if gap == gap else np.float32(0)
            far = 0
            for i in range(len(block)):
                block[i] = min(block[i], squares[i])
                far += block[i] > near
            if not far:
                last += turn
                break
    return np.sqrt(least)
