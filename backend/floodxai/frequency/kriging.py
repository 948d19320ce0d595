"""A Gaussian process over gauged basins: a power law, a smooth correction, and donors.

Two basins' floods covary in three ways: through a linear trend in their scaled predictors, through
the likeness of those predictors, and through being both alike and near. Far from every gauge only
the trend is left. What no neighbour shares is noise, which is larger in a short record and may grow
along any predictor, as it does in dry and permeable basins.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import ConfigDict, PositiveFloat
from scipy import linalg
from scipy.spatial.distance import cdist

from floodxai.explain.products import product_shap_values
from floodxai.learn.model_file import Record

_ITERATIONS = 30
# Prior standard deviations: of the logarithm of each setting, and of the noise's slopes together.
_PRIOR_WIDTH, _NOISE_SLOPE_WIDTH = 1.2, 0.7
_USUAL_YEARS, _NEIGHBOURS, _FAR_KM = 40, 10, 1e9
_CHUNK_CELLS = 2**16


class Basins(NamedTuple):
    """Scaled predictors, as (basin, predictor), and points in space in km, or NaN."""

    x: np.ndarray
    points: np.ndarray
    years: np.ndarray

    def take(self, rows: np.ndarray) -> "Basins":
        return Basins(*(part[rows] for part in self))

    def distances_km(self, other: "Basins") -> np.ndarray:
        return np.nan_to_num(cdist(self.points, other.points), copy=False, nan=_FAR_KM)


class Covariance(Record):
    """The settings, for a target less its ``mean`` and over its ``deviation``."""

    model_config = ConfigDict(allow_inf_nan=False)

    mean: float
    deviation: PositiveFloat
    trend_variances: list[PositiveFloat]
    relevances: list[PositiveFloat]
    noise_slopes: list[float]
    likeness_variance: PositiveFloat
    donor_variance: PositiveFloat
    donor_range_km: PositiveFloat
    lasting_noise: PositiveFloat
    sampling_noise: PositiveFloat

    def parts(
        self, x: np.ndarray, gauged_x: np.ndarray, km: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The covariances of the trend, the correction and the donors."""
        weights = np.sqrt(np.array(self.relevances) / 2)
        own, other = x * weights, gauged_x * weights
        closeness = 2 * own @ other.T - (own**2).sum(axis=1)[:, None] - (other**2).sum(axis=1)
        # Smaller exponents would only give subnormal numbers, which are slow.
        near = np.exp(np.maximum(exponent := closeness - km / self.donor_range_km, -50))
        near *= exponent > -50
        alike = np.exp(np.maximum(closeness, -50))
        trend = (x * self.trend_variances) @ gauged_x.T + 1
        return trend, self.likeness_variance * alike, self.donor_variance * near

    def noises(self, basins: Basins) -> tuple[np.ndarray, np.ndarray]:
        """The variance that a longer record would leave, and that of the record's length."""
        size = np.exp((basins.x @ self.noise_slopes).clip(-5, 5))
        return self.lasting_noise * size, self.sampling_noise * size * _USUAL_YEARS / basins.years


def tune(gauges: Basins, target: np.ndarray) -> Covariance:
    """The most probable settings. Their priors keep a region of few gauges near a power law."""
    from scipy.optimize import minimize

    (count, width), km = gauges.x.shape, _among(gauges)
    mean, deviation = target.mean(), max(target.std(), 1e-3)
    y, x = (target - mean) / deviation, gauges.x
    slopes = np.linalg.solve(x.T @ x + np.eye(width), x.T @ y)
    left = max(np.var(y - x @ slopes) * count / max(count - width, count / 4), 0.01)
    spacing_km = np.median(np.sort(km, axis=1)[:, min(_NEIGHBOURS, count - 1)]).clip(1, 2000)
    each = np.full(width, np.log(1 / (3 * width)))
    prior = np.concatenate(
        [each, each, np.zeros(width), np.log([left, left / 4, spacing_km, left / 4, left / 8])]
    )
    widths = np.full(len(prior), _PRIOR_WIDTH)
    widths[2 * width : 3 * width] = _NOISE_SLOPE_WIDTH / np.sqrt(width)

    def settings(steps: np.ndarray) -> Covariance:
        trend, relevances, noise, rest = np.split(prior + widths * steps, np.arange(1, 4) * width)
        names = list(Covariance.model_fields)[-len(rest) :]
        return Covariance(
            mean=mean,
            deviation=deviation,
            trend_variances=np.exp(trend).tolist(),
            relevances=np.exp(relevances).tolist(),
            noise_slopes=noise.tolist(),
            **dict(zip(names, np.exp(rest), strict=True)),
        )

    def cost(steps: np.ndarray) -> tuple[float, np.ndarray]:
        misfit, gradient = _misfit(settings(steps), gauges, km, y)
        return misfit + steps @ steps / 2, gradient * widths + steps

    options, bounds = {"maxiter": _ITERATIONS, "ftol": 1e-4}, [(-6, 6)] * len(prior)
    return settings(
        minimize(cost, np.zeros(len(prior)), jac=True, bounds=bounds, options=options).x
    )


def _among(gauges: Basins) -> np.ndarray:
    km = gauges.distances_km(gauges)
    np.fill_diagonal(km, 0)
    return km


def _inverse(parts: tuple[np.ndarray, ...], noise: np.ndarray) -> tuple[np.ndarray, float]:
    """Of the whole covariance matrix, and half of the logarithm of its determinant."""
    matrix = parts[0] + parts[1] + parts[2]
    matrix[np.diag_indices_from(matrix)] += noise
    factor = linalg.cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    half_log_determinant = np.log(factor.diagonal()).sum()
    lower, _ = linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)
    inverse = lower.T + lower
    np.fill_diagonal(inverse, lower.diagonal())
    return inverse, half_log_determinant


def _misfit(
    settings: Covariance, gauges: Basins, km: np.ndarray, y: np.ndarray
) -> tuple[float, np.ndarray]:
    """The negative log likelihood, and its gradient in the order of ``tune``'s prior."""
    x, (lasting, sampling) = gauges.x, settings.noises(gauges)
    _, alike, near = parts = settings.parts(x, x, km)
    inverse, half_log_determinant = _inverse(parts, lasting + sampling)
    weights = inverse @ y
    # Twice the misfit's change with each cell of the covariance matrix.
    change = inverse - np.outer(weights, weights)
    alike *= change
    near *= change
    both, on_diagonal = alike + near, change.diagonal()
    gradient = [
        settings.trend_variances * ((change @ x) * x).sum(axis=0),
        settings.relevances * (((both @ x) * x).sum(axis=0) - both.sum(axis=1) @ x**2),
        (on_diagonal * (lasting + sampling)) @ x,
        [alike.sum(), near.sum(), np.vdot(near, km) / settings.donor_range_km],
        [on_diagonal @ lasting, on_diagonal @ sampling],
    ]
    return y @ weights / 2 + half_log_determinant, np.concatenate(gradient) / 2


class Estimate(NamedTuple):
    mean: np.ndarray
    variance: np.ndarray


@dataclass(frozen=True)
class Process:
    """The process, given the gauges' ``target``."""

    covariance: Covariance
    gauges: Basins
    target: np.ndarray

    @cached_property
    def _precision(self) -> np.ndarray:
        parts = self.covariance.parts(self.gauges.x, self.gauges.x, _among(self.gauges))
        return _inverse(parts, np.add(*self.covariance.noises(self.gauges)))[0]

    @cached_property
    def _weights(self) -> np.ndarray:
        return self._precision @ (self.target - self.covariance.mean)

    @property
    def slopes(self) -> np.ndarray:
        """The trend's, for each scaled predictor."""
        return self.covariance.trend_variances * (self._weights @ self.gauges.x)

    def _parts(self, basins: Basins) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.covariance.parts(basins.x, self.gauges.x, basins.distances_km(self.gauges))

    def predict(self, basins: Basins) -> Estimate:
        """What a record of the basins' ``years`` would give."""
        c, (trend, alike, near) = self.covariance, self._parts(basins)
        shared = trend + alike + near
        prior = basins.x**2 @ c.trend_variances + 1 + c.likeness_variance + c.donor_variance
        variance = (
            prior - ((shared @ self._precision) * shared).sum(axis=1) + np.add(*c.noises(basins))
        )
        return Estimate(c.mean + shared @ self._weights, c.deviation**2 * variance)

    def held_out(self, rows: np.ndarray) -> Estimate:
        """What ``predict`` would give for these gauges if none of them were known."""
        covariance = np.linalg.inv(self._precision[np.ix_(rows, rows)])
        mean = self.target[rows] - covariance @ self._weights[rows]
        return Estimate(mean, self.covariance.deviation**2 * covariance.diagonal())

    def donations(self, basins: Basins) -> np.ndarray:
        """What each gauge adds to each basin by being near, as (basin, gauge)."""
        return self._parts(basins)[2] * self._weights

    def isolation(self, basins: Basins, without: np.ndarray | None = None) -> np.ndarray:
        """The share of the donors' variance that each basin's best donor leaves unexplained."""
        near = np.delete(self._parts(basins)[2], [] if without is None else without, axis=1)
        return 1 - (near.max(axis=1) / self.covariance.donor_variance).clip(0, 1) ** 2

    def shap_values(self, x: np.ndarray) -> tuple[np.ndarray, float]:
        """Of the trend and the correction, and their base, against the gauges' predictors."""
        gauged, centre = self.gauges.x, self.gauges.x.mean(axis=0)
        weights, means = self._weights * self.covariance.likeness_variance, self._mean_factors
        values, step = (x - centre) * self.slopes, max(_CHUNK_CELLS // gauged.size, 1)
        for start in range(0, len(x), step):
            factors = self._factors(x[start : start + step])
            values[start : start + step] += product_shap_values(factors, means, weights)
        base = self.covariance.mean + self._weights.sum() + centre @ self.slopes
        return values, base + means.prod(axis=0) @ weights

    def _factors(self, x: np.ndarray) -> np.ndarray:
        """As (basin, predictor, gauge)."""
        gaps = x[:, :, None] - np.ascontiguousarray(self.gauges.x.T)
        return np.exp(gaps * gaps * (np.array(self.covariance.relevances)[:, None] / -2))

    @cached_property
    def _mean_factors(self) -> np.ndarray:
        x = self.gauges.x
        return sum((self._factors(row[None])[0] for row in x), np.zeros(x.T.shape)) / len(x)
