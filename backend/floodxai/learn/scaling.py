"""Puts features on one scale: by their mean and spread, or, if they are skewed, by their ranks."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numba import njit

from floodxai.learn.model import require

KNOTS = 33
_MOST_ROWS = 20_000


@dataclass(frozen=True)
class Standardiser:
    """Gives standard scores, in the type of its own arrays. A missing value becomes the mean."""

    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, dtype: Any = float) -> Self:
        """A constant feature has no spread of its own, so its size stands in for one."""
        known = np.ma.masked_invalid(x.astype(float))
        centre, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        spread = np.where(spread > 1e-6 * np.abs(centre), spread, np.abs(centre) + 1)
        return cls(centre.astype(dtype), spread.astype(dtype))

    def apply(self, x: np.ndarray) -> np.ndarray:
        scores = (x.astype(self.centre.dtype, copy=False) - self.centre) / self.spread
        scores[np.isnan(scores)] = 0
        return scores


def quantile_knots(x: np.ndarray) -> np.ndarray:
    """Evenly spaced quantiles of each column of ``x``, as (feature, knot)."""
    rows = x[:: max(1, len(x) // _MOST_ROWS)].astype(np.float32)
    rows[:, np.isnan(rows).all(axis=0)] = 0
    knots = np.nanquantile(rows, np.linspace(0, 1, KNOTS), axis=0)
    return np.ascontiguousarray(knots.T, np.float32)


def check_knots(knots: np.ndarray, width: int) -> None:
    require(knots.shape == (width, KNOTS) and knots.dtype == np.float32, "its scaling is misshapen")
    require(np.isfinite(knots).all() and (np.diff(knots) >= 0).all(), "its scaling is unordered")


def scale(x: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Each value's rank among the training values, with unit variance. Features are on axis 1.

    The training median becomes 0, and so does a missing value.
    """
    rows = np.ascontiguousarray(x, np.float32).reshape(
        len(x), len(knots), np.prod(x.shape[2:], dtype=int)
    )
    return _rank(rows, knots).reshape(x.shape)


@njit(cache=True, nogil=True)
def _rank(x: np.ndarray, knots: np.ndarray) -> np.ndarray:
    ranks = np.empty_like(x)
    middle = (KNOTS - 1) / 2
    for sample in range(x.shape[0]):
        for feature in range(x.shape[1]):
            own = knots[feature]
            for cell in range(x.shape[2]):
                value, below, at_most = x[sample, feature, cell], 0, 0
                for k in range(KNOTS):
                    below += own[k] < value
                    at_most += own[k] <= value
                if np.isnan(value):
                    position = middle
                elif below == at_most and 0 < below < KNOTS:
                    position = below - 1 + (value - own[below - 1]) / (own[below] - own[below - 1])
                else:
                    # Beyond the ends, or on a run of equal knots, whose middle it takes.
                    position = min(max((below + at_most - 1) / 2, 0), KNOTS - 1)
                ranks[sample, feature, cell] = (position / middle - 1) * np.sqrt(3)
    return ranks
