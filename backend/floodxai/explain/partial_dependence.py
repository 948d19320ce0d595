"""Partial dependence (Friedman 2001, doi:10.1214/aos/1013203451)."""

import numpy as np

from floodxai.learn.model import Model

MAX_SAMPLES = 500


def partial_dependence(
    model: Model, x: np.ndarray, feature: int, points: int = 25, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Values of the feature, and the mean prediction when every sample is given each of them.

    The values are its quantiles from 2.5% to 97.5%, so the curve stays where there are data.
    """
    known = x[np.isfinite(x[:, feature]), feature]
    if not known.size:
        return np.empty(0), np.empty(0)
    values = np.unique(np.quantile(known, np.linspace(0.025, 0.975, points), method="nearest"))
    samples = x[np.random.default_rng(seed).permutation(len(x))[:MAX_SAMPLES]]
    varied = np.tile(samples, (len(values), 1))
    varied[:, feature] = np.repeat(values, len(samples))
    return values, model.predict(varied).reshape(len(values), -1).mean(axis=1)
