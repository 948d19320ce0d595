"""How a prediction changes along one feature, over many samples."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from floodxai.learn.model import Model

MAX_SAMPLES = 500


@dataclass(frozen=True)
class LocalEffects:
    """The effect at each bin edge, centred so that its mean over the samples is zero."""

    edges: np.ndarray
    effect: np.ndarray
    percentiles: np.ndarray


def accumulated_local_effects(
    predict: Callable[[np.ndarray], np.ndarray], x: np.ndarray, feature: int, bins: int = 20
) -> LocalEffects:
    """The effect of one column of ``x``, in bins between its percentiles. Gaps are left out.

    Each sample moves only between the edges of its own bin, so the model is never asked about
    combinations that correlated features rule out (Apley and Zhu 2020, doi:10.1111/rssb.12377).
    """
    x = x[np.isfinite(x[:, feature])]
    values = x[:, feature]
    if not len(values):
        return LocalEffects(np.empty(0), np.empty(0), np.empty(0))
    # Edges that are values of the data leave no bin empty.
    edges = np.unique(np.quantile(values, np.linspace(0, 1, bins + 1), method="inverted_cdf"))
    percentiles = 100 * np.searchsorted(np.sort(values), edges, side="right") / len(values)
    if len(edges) < 2:
        return LocalEffects(edges, np.zeros(1), percentiles)
    own_bin = np.searchsorted(edges, values).clip(1) - 1
    moved = np.concatenate([x, x])
    moved[:, feature] = np.concatenate([edges[own_bin], edges[own_bin + 1]])
    at_lower, at_upper = np.split(predict(moved), 2)
    steps = np.bincount(own_bin, at_upper - at_lower) / np.bincount(own_bin)
    effect = np.append(0, steps.cumsum())
    return LocalEffects(edges, effect - np.interp(values, edges, effect).mean(), percentiles)


def partial_dependence(
    model: Model, x: np.ndarray, feature: int, points: int = 25, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Values of the feature, and the mean prediction when every sample is given each of them.

    The values are its quantiles from 2.5% to 97.5%, so the curve stays where there are data
    (Friedman 2001, doi:10.1214/aos/1013203451).
    """
    known = x[np.isfinite(x[:, feature]), feature]
    if not known.size:
        return np.empty(0), np.empty(0)
    values = np.unique(np.quantile(known, np.linspace(0.025, 0.975, points), method="nearest"))
    samples = x[np.random.default_rng(seed).permutation(len(x))[:MAX_SAMPLES]]
    varied = np.tile(samples, (len(values), 1))
    varied[:, feature] = np.repeat(values, len(samples))
    return values, model.predict(varied).reshape(len(values), -1).mean(axis=1)
