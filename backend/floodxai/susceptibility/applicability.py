"""The area of applicability: where terrain is like that which the model was validated on.

It follows Meyer and Pebesma 2021 (doi:10.1111/2041-210X.13650): factors are standardised and
weighted by importance, and a cell is unfamiliar if it lies further from the training data than
held-out cells did. Prototypes stand in for the training cells, so that whole maps are cheap.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit
from pydantic import ConfigDict

from floodxai.learn.model_file import Feature, Record
from floodxai.learn.validation import Fold
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.susceptibility.sampling import Samples
from floodxai.terrain.factors import FACTORS

FAMILIAR_SHARE = 0.99
_PROTOTYPES = 48
_MOST_FACTORS = 12
_MOST_SAMPLES = 3000

SPREAD_RATIO_WARNED = 4
# An extra factor wholly outside its training range, and this many times larger or smaller, is
# taken to be in another unit: kelvin for °C, or metres for millimetres.
MAGNITUDE_RATIO_REFUSED = 8


class Applicability(Record):
    model_config = ConfigDict(allow_inf_nan=False)

    factors: list[int]
    scales: list[float]
    prototypes: list[list[float]]
    limit: float

    @classmethod
    def everywhere(cls) -> "Applicability":
        """For a model that learnt nothing, to which no terrain is stranger than any other."""
        return cls(factors=[], scales=[], prototypes=[[]], limit=1)

    def distance(self, x: np.ndarray, enough: float = 0) -> np.ndarray:
        """To the nearest prototype; exact only where that is further than ``enough``."""
        columns, factors = np.ascontiguousarray(x.T, np.float32), np.array(self.factors, int)
        scales = np.array(self.scales, np.float32)
        prototypes = np.array(self.prototypes, np.float32)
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
        are_known = all(0 <= index < features for index in self.factors)
        return len(sizes) == 1 and bool(self.prototypes) and are_known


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


def spreads(x: np.ndarray) -> list[float]:
    """The width of the middle 80% of each column."""
    return np.nan_to_num(np.ptp(np.nanquantile(x, [0.1, 0.9], axis=0), axis=0)).tolist()


def check_shift(
    features: Sequence[Feature], trained_spreads: Sequence[float], x: np.ndarray
) -> None:
    """Warn if a new area, of which ``x`` is an even sample, differs as a whole from training.

    Cell by cell, a flat plain can look familiar to a model from a deep valley: it is like that
    valley's dry plateau. Only the spread of the factors over the whole area gives it away.
    """
    refuse_other_units(features, x)
    shifted = [
        feature.name
        for feature, there, here in zip(features, trained_spreads, spreads(x), strict=True)
        if feature.classes is None and max(there, here) > SPREAD_RATIO_WARNED * min(there, here)
    ]
    if len(shifted) > len(features) / 4:
        feedback.warn(
            f"This is another kind of landscape than the model was trained on: {len(shifted)} of "
            f"{len(features)} factors, such as {shifted[0]}, vary over {SPREAD_RATIO_WARNED} times "
            "more or less here. The map may be no better than a guess. Test it with an inventory, "
            "or train on this area."
        )


def refuse_other_units(features: Sequence[Feature], x: np.ndarray) -> None:
    for feature, values in zip(features, x.T, strict=True):
        low, high = feature.minimum, feature.maximum
        if feature.name in FACTORS or low is None or high is None:
            continue
        usual = float(np.median(values))
        smaller, larger = sorted([abs(usual), max(abs(low), abs(high))])
        if feature.outside(values).all() and larger > MAGNITUDE_RATIO_REFUSED * smaller:
            raise InputError(
                f"The factor {feature.name} is about {usual:.4g} here, but lay between {low:.4g} "
                f"and {high:.4g} in training. Check its unit."
            )
