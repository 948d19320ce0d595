"""Accumulated local effects (Apley and Zhu 2020, doi:10.1111/rssb.12377).

Each sample moves only between the edges of its own bin, so the model is never asked about
combinations that correlated features rule out.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class LocalEffects:
    """The effect at each bin edge, centred so that its mean over the samples is zero."""

    edges: np.ndarray
    effect: np.ndarray
    percentiles: np.ndarray


def accumulated_local_effects(
    predict: Callable[[np.ndarray], np.ndarray], x: np.ndarray, feature: int, bins: int = 20
) -> LocalEffects:
    """The effect of one column of ``x``, in bins between its percentiles. Gaps are left out."""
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
