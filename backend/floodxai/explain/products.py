"""SHAP values of a weighted sum of products, such as a Gaussian process with a product kernel."""

import numpy as np
from scipy import special

_MOST_NODES = 8


def product_shap_values(factors: np.ndarray, means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """As (row, predictor), from positive ``factors`` as (row, predictor, product).

    While a predictor is unknown, its factors are their ``means``. Its value is its rise above them,
    times the integral of the others on their way from their means to their own values. Gauss's
    rule gives that exactly for up to 16 predictors.
    """
    rises, values = factors - means, np.zeros(factors.shape[:2])
    nodes, node_weights = special.roots_sh_legendre(min(len(means) // 2 + 1, _MOST_NODES))
    for node, node_weight in zip(nodes, node_weights, strict=True):
        between = means + node * rises
        products = between.prod(axis=1) * weights * node_weight
        values += ((rises / between) @ products[..., None])[..., 0]
    return values
