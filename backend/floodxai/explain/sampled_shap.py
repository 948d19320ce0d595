"""Shapley values of any model against background samples, from sampled orders of the features.

Each background sample is turned into the explained one a feature at a time, in a random order and
in its reverse (Mitchell et al. 2022, JMLR 23(43)). The values always add up to the prediction, and
are exact for a model whose features interact at most in pairs. Every explained sample meets the
same orders, so its values do not depend on its neighbours.

It stands in for the ``shap`` package's permutation explainer, which needs several times the CPU
time to reach the same error: see the case ``sampled_shap`` of ``make bench``.
"""

import math

import numpy as np

from floodxai.explain.tree_shap import Kernel
from floodxai.learn.model import Model

# A small background is used several times over, to reach this many orders and their reverses.
MIN_ORDERS = 32
_CELLS_PER_CALL = 2**20


def sampled_kernel(model: Model, background: np.ndarray, seed: int) -> Kernel:
    width = model.width
    starts = np.tile(background.astype(np.float32), (math.ceil(MIN_ORDERS / len(background)), 1))
    turns = np.random.default_rng(seed).permuted(np.tile(range(width), (len(starts), 1)), axis=1)
    turns, starts = np.vstack([turns, width - 1 - turns]), np.vstack([starts, starts])
    # (order, step, feature): whether the feature has been swapped. Both ends are known already.
    swapped = turns[:, None, :] < np.arange(1, width)[:, None]
    start_margins = model.margin(starts).astype(float)

    def explain_few(x: np.ndarray) -> np.ndarray:
        mixed = np.where(swapped, x[:, None, None, :], starts[:, None, :])
        margins = np.empty((len(x), len(starts), width + 1))
        margins[:, :, 0] = start_margins
        margins[:, :, 1:-1] = model.margin(mixed.reshape(-1, width)).reshape(mixed.shape[:-1])
        margins[:, :, -1] = model.margin(x)[:, None]
        return np.take_along_axis(np.diff(margins), turns[None], axis=2).mean(axis=1)

    def explain(x: np.ndarray) -> tuple[np.ndarray, float]:
        contributions = np.empty(x.shape)
        few = max(1, _CELLS_PER_CALL // max(swapped.size, 1))
        for start in range(0, len(x), few):
            rows = slice(start, start + few)
            contributions[rows] = explain_few(x[rows].astype(np.float32))
        return contributions, float(start_margins.mean())

    return explain
