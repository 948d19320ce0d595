"""The four distributions of annual floods, each fitted by matching moments.

Parameters and signs are those of Hosking's L-moments: a negative shape is a heavy tail. That of
log-Pearson III is the skewness of the decimal logarithms. Everything broadcasts, and a sample runs
along the last axis in rising order.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

Name = Literal["gev", "glo", "gumbel", "lp3"]
# From the probability-weighted moments to the L-moments: the shifted Legendre polynomials.
_LEGENDRE = np.array([[1, 0, 0, 0], [-1, 2, 0, 0], [1, -6, 6, 0], [-1, 12, -30, 20]], float)


# Nearer to zero, the gamma function is slow and loses digits.
_LEAST_SKEW = 0.005
# A bounded fit must give a record of that length this chance of holding its own largest flood.
LEAST_RECORD_CHANCE = 0.01
_HALVINGS = 16


class Moments(NamedTuple):
    """The mean, L-scale and L-skewness, or else the mean, standard deviation and skewness."""

    mean: np.ndarray
    spread: np.ndarray
    skew: np.ndarray


@cache
def l_moment_weights(count: int) -> np.ndarray:
    """What turns ``count`` sorted values into their first four L-moments, as (value, moment)."""
    rank, order = np.arange(count)[:, None], np.arange(3)
    steps = (rank - order) / np.maximum(count - 1 - order, 1)
    return np.column_stack([np.ones(count), steps.cumprod(axis=1)]) @ _LEGENDRE.T / count


def l_moments(ordered: np.ndarray) -> Moments:
    found = ordered @ l_moment_weights(ordered.shape[-1])
    return Moments(found[..., 0], found[..., 1], found[..., 2] / found[..., 1])


def product_moments(ordered: np.ndarray) -> Moments:
    count, mean = ordered.shape[-1], ordered.mean(axis=-1)
    departures = ordered - mean[..., None]
    squares = departures * departures
    deviation = np.sqrt(squares.sum(axis=-1) / (count - 1))
    third = (squares * departures).sum(axis=-1) * count / ((count - 1) * (count - 2))
    return Moments(mean, deviation, third / deviation**3)


def gumbel_variate(probability: ArrayLike) -> np.ndarray:
    return -np.log(-np.log(probability))


class Parameters(NamedTuple):
    location: np.ndarray
    scale: np.ndarray
    shape: np.ndarray


@dataclass(frozen=True, eq=False)
class Distribution:
    """A family of a location, a scale and a shape.

    ``standard`` and ``standard_cdf`` are the quantile and the probability at location 0 and scale
    1. ``of_skew`` gives the shape that has a skew, and that standard form's mean and spread.
    ``shapes`` are even steps by rising skew, and few rivers have a tail beyond ``heaviest``. Floods
    have an upper bound if the skew is under ``unbounded_skew``.
    """

    label: str
    standard: Callable[[np.ndarray, np.ndarray], np.ndarray]
    standard_cdf: Callable[[np.ndarray, np.ndarray], np.ndarray]
    of_skew: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]
    shapes: np.ndarray
    heaviest: float
    unbounded_skew: float
    moments: Callable[[np.ndarray], Moments] = l_moments
    logarithmic: bool = False

    def scaled(self, flow: np.ndarray) -> np.ndarray:
        """Flows on the scale that the parameters have."""
        return np.log10(np.maximum(flow, 1e-300)) if self.logarithmic else flow

    def flow(self, scaled: np.ndarray) -> np.ndarray:
        return 10**scaled if self.logarithmic else np.maximum(scaled, 0)

    def place(self, shape: float | np.ndarray) -> float:
        """How many steps it lies from the first of ``shapes``."""
        return float((shape - self.shapes[0]) / ((self.shapes[1] - self.shapes[0]) or 1))

    def match(self, moments: Moments) -> Parameters:
        shape, mean, spread = self.of_skew(moments.skew)
        scale = moments.spread / spread
        return Parameters(moments.mean - scale * mean, scale, shape)

    def reaching(self, moments: Moments, largest: np.ndarray, count: int | np.ndarray) -> Moments:
        """The moments, with the least skew that leaves room for the largest of ``count`` floods.

        A few small floods lower the skew, and can put the upper bound under a flood that occurred.
        The skew rises no further than to remove the bound.
        """
        if np.all(moments.skew >= self.unbounded_skew):
            return moments

        def has_room(skew: np.ndarray) -> np.ndarray:
            below = self.cdf(largest, self.match(moments._replace(skew=skew)))
            return 1 - below**count >= LEAST_RECORD_CHANCE

        low = moments.skew
        high = np.where(has_room(low), low, np.maximum(low, self.unbounded_skew))
        for _ in range(_HALVINGS if (high > low).any() else 0):
            fits = has_room(middle := (low + high) / 2)
            low, high = np.where(fits, low, middle), np.where(fits, middle, high)
        return moments._replace(skew=high)

    def quantile(self, probability: np.ndarray, of: Parameters) -> np.ndarray:
        return self.flow(of.location + of.scale * self.standard(probability, of.shape))

    def cdf(self, flow: np.ndarray, of: Parameters) -> np.ndarray:
        return self.standard_cdf((self.scaled(flow) - of.location) / of.scale, of.shape)


def _off_zero(shape: np.ndarray, least: float = 1e-7) -> np.ndarray:
    """The formulas divide by the shape, and have a limit at zero."""
    return np.where(np.abs(shape) < least, least, shape)


def _bent(variate: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """The shape's bend, which makes a GEV of a Gumbel, and a generalised logistic of a logistic."""
    return -np.expm1(-_off_zero(shape) * variate) / _off_zero(shape)


def _unbent(value: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Infinite beyond the distribution's bound."""
    with np.errstate(divide="ignore"):
        return -np.log1p(np.maximum(-_off_zero(shape) * value, -1)) / _off_zero(shape)


def _gev(probability: np.ndarray, shape: np.ndarray) -> np.ndarray:
    return _bent(gumbel_variate(probability), shape)


def _gev_cdf(value: np.ndarray, shape: np.ndarray) -> np.ndarray:
    return np.exp(-np.exp(np.minimum(-_unbent(value, shape), 700)))


_GEV_SHAPES = _off_zero(np.linspace(8, -0.999, 9000))
_GEV_SKEWS = 2 * _bent(np.log(3), _GEV_SHAPES) / _bent(np.log(2), _GEV_SHAPES) - 3


def _gev_of_skew(skew: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    shape = _off_zero(np.interp(skew, _GEV_SKEWS, _GEV_SHAPES))
    gamma = special.gamma(1 + shape)
    return shape, (1 - gamma) / shape, _bent(np.log(2), shape) * gamma


def _gumbel_of_skew(skew: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return np.zeros_like(skew), np.array(np.euler_gamma), np.log(2)


def _logistic_of_skew(skew: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    shape = _off_zero(-np.clip(skew, -0.999, 0.999))
    spread = 1 / np.sinc(shape)
    return shape, (1 - spread) / shape, spread


def _pearson(probability: np.ndarray, skew: np.ndarray) -> np.ndarray:
    skew = _off_zero(skew, _LEAST_SKEW)
    gamma = special.gammaincinv(4 / skew**2, np.where(skew > 0, probability, 1 - probability))
    return gamma * skew / 2 - 2 / skew


def _pearson_cdf(value: np.ndarray, skew: np.ndarray) -> np.ndarray:
    skew = _off_zero(skew, _LEAST_SKEW)
    below = special.gammainc(4 / skew**2, np.maximum((value + 2 / skew) * 2 / skew, 0))
    return np.where(skew > 0, below, 1 - below)


_GUMBEL_SKEW = np.log2(9 / 8)
GEV = Distribution(
    "GEV", _gev, _gev_cdf, _gev_of_skew, np.linspace(1.5, -0.9, 17), -0.5, _GUMBEL_SKEW
)
DISTRIBUTIONS: dict[str, Distribution] = {
    "gev": GEV,
    "glo": Distribution(
        "generalised logistic",
        lambda probability, shape: _bent(special.logit(probability), shape),
        lambda value, shape: special.expit(_unbent(value, shape)),
        _logistic_of_skew,
        np.linspace(0.9, -0.9, 17),
        -0.55,
        0,
    ),
    "gumbel": Distribution("Gumbel", _gev, _gev_cdf, _gumbel_of_skew, np.zeros(2), 0, -np.inf),
    "lp3": Distribution(
        "log-Pearson III",
        _pearson,
        _pearson_cdf,
        lambda skew: (skew, np.zeros(()), np.ones(())),
        np.linspace(-4, 4, 17),
        1.5,
        0,
        product_moments,
        logarithmic=True,
    ),
}
