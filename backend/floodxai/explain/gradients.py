"""Integrated gradients (Sundararajan et al. 2017) of a network, from the median of its inputs.

The straight path is walked in steps that move one feature at a time, forwards and backwards in
turn. The contributions then add up exactly, and one pass serves every cell of a tile at once.
"""

import numpy as np

from floodxai.explain.shapley import Explainer
from floodxai.learn.network import Network

STEPS = 6


def integrated_gradients(
    network: Network, x: np.ndarray, steps: int = STEPS
) -> tuple[np.ndarray, np.ndarray]:
    """Contributions shaped like ``x``, and the margin at the start of the path.

    In a tile, a cell's contribution covers that feature's values in the whole neighbourhood.
    """
    target = network.scaled(x)
    position = np.zeros_like(target)
    base = previous = network.margin_of_scaled(position)
    contributions = np.zeros(x.shape)
    for step in range(1, steps + 1):
        for feature in range(network.width)[:: 1 if step % 2 else -1]:
            position[:, feature] = target[:, feature] * (step / steps)
            margin = network.margin_of_scaled(position)
            contributions[:, feature] += margin - previous
            previous = margin
    return contributions, base


def explainer(model: Network, background: np.ndarray | None, seed: int) -> Explainer:
    base = model.margin_of_scaled(np.zeros((1, model.width), np.float32)).item()
    return lambda x: (integrated_gradients(model, x)[0], base)
