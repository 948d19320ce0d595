"""Chooses the method that explains a model, and checks that its answer adds up."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from floodxai.explain import gradients, packages, tree_shap
from floodxai.explain.explanation import Explanation
from floodxai.explain.lime import Quartiles, lime_values
from floodxai.explain.packages import Package
from floodxai.explain.sampled_shap import sampled_kernel
from floodxai.learn.blend import Blend, Curves
from floodxai.learn.forest import Forest
from floodxai.learn.model import Model
from floodxai.learn.oblivious import ObliviousTrees
from floodxai.runtime import executor
from floodxai.runtime.errors import FloodXAIError

Explainer = Callable[[np.ndarray], Explanation]
Method = Literal["shap", "lime", "gradients"]

# A run can be cancelled between chunks of this many rows.
_CHUNK_ROWS = {"catboost": 65536, "forest": 4096, "xgboost": 4096, "lightgbm": 4096}
_CHUNK_ROWS |= {"blend": 65536, "curves": 65536}
_SLOW_CHUNK_ROWS = 256
_ADDITIVITY_TOLERANCE = 1e-3


def shap_values(
    model: Model, x: np.ndarray, background: np.ndarray | None = None, seed: int = 0
) -> Explanation:
    """Shapley values: each feature's mean effect on the prediction, over the orders of adding them.

    Trees are explained exactly, against their own training data (Lundberg et al. 2020,
    doi:10.1038/s42256-019-0138-9). For other models the orders are sampled.

    Args:
        model: As ``learn.learners.fit`` gives it.
        x: The rows to explain, as (row, feature). NaN is a missing value.
        background: The rows that a model other than trees is compared with.
        seed: Of the sampled orders.

    Example:
        >>> from floodxai.learn import learners
        >>> x = np.array([[0.0, 5.0], [1.0, 5.0]] * 50)
        >>> trees = learners.fit("lightgbm", learners.Training(x, 10 * x[:, 0], "regress"))
        >>> shap_values(trees, x[:2]).to_frame().round(2)
           why_x0  why_x1  why_base
        0    -5.0     0.0       5.0
        1     5.0     0.0       5.0
    """
    return explainer(model, "shap", background=background, seed=seed)(np.asarray(x))


def explainer(
    model: Model,
    method: Method | None = None,
    *,
    package: Package = "floodxai",
    background: np.ndarray | None = None,
    quartiles: Sequence[Quartiles] = (),
    seed: int = 0,
) -> Explainer:
    """A function from rows to their ``Explanation``, for a model of any kind.

    Args:
        model: As ``learn.learners.fit`` gives it.
        method: By default, integrated gradients for a network, and SHAP for the rest.
        package: ``shap`` or ``lime`` runs that published package, and so its method, in place of
            our kernels, on at most ``packages.MAX_ROWS`` rows.
        background: For SHAP: the rows that a model other than trees is compared with.
        quartiles: For LIME: each feature's distribution in training.
        seed: Of whatever is sampled.
    """
    method, package = _settle(model, method, package)
    name = method_name(model, method, package)
    if method == "lime":
        return partial(_by_lime, model, package, quartiles, seed, name)
    kernel = _kernel(model, method, package, getattr(model, "background", background), seed)
    chunk_rows = _CHUNK_ROWS.get(model.kind, _SLOW_CHUNK_ROWS)

    def explain_chunk(x: np.ndarray) -> tuple[np.ndarray, float]:
        contributions, base = kernel(x)
        margin = model.margin(x)
        gap = np.abs(base + contributions.sum(axis=1) - margin).max(initial=0)
        if not gap <= _ADDITIVITY_TOLERANCE * max(1, np.abs(margin).max(initial=0)):
            raise FloodXAIError(f"The attributions miss the prediction by {gap:.3g}.")
        return contributions, base

    def explain(x: np.ndarray) -> Explanation:
        if not len(x):
            return Explanation(np.empty(x.shape), np.empty(0), model.scale, x, name)
        if model.kind != "estimator":
            packages.check(package, len(x))
        chunks = [x[start : start + chunk_rows] for start in range(0, len(x), chunk_rows)]
        parts, bases = zip(*executor.map_threads(explain_chunk, chunks), strict=True)
        return Explanation(np.concatenate(parts), np.full(len(x), bases[0]), model.scale, x, name)

    return explain


def method_name(model: Model, method: Method | None = None, package: Package = "floodxai") -> str:
    """What ``explainer`` gives, in words, with any published package and its version."""
    method, package = _settle(model, method, package)
    if package != "floodxai":
        return packages.credit(package)
    if method == "shap":
        is_exact = isinstance(model, Forest | ObliviousTrees | Curves | Blend)
        return "exact SHAP values" if is_exact else "sampled SHAP values"
    return "LIME weights" if method == "lime" else "integrated gradients"


def _settle(model: Model, method: Method | None, package: Package) -> tuple[Method, Package]:
    if package != "floodxai":
        return package, package
    method = method or ("gradients" if model.kind == "network" else "shap")
    return method, "shap" if model.kind == "estimator" and method == "shap" else package


def _kernel(
    model: Any, method: Method, package: Package, background: np.ndarray | None, seed: int
) -> tree_shap.Kernel:
    if method == "gradients":
        base = model.margin_of_scaled(np.zeros((1, model.width), np.float32)).item()
        return lambda x: (gradients.of_network(model, x)[0], base)
    is_ours = package == "floodxai"
    if isinstance(model, Blend):
        kernels = [_kernel(each, method, package, background, seed) for each in model.members]
        return partial(_weighted_sum, kernels, model.shares)
    if isinstance(model, Curves):
        return model.contributions
    if isinstance(model, ObliviousTrees):
        return (
            tree_shap.oblivious_kernel(model)
            if is_ours
            else packages.tree_kernel(model.as_forest())
        )
    if isinstance(model, Forest):
        return tree_shap.forest_kernel(model) if is_ours else packages.tree_kernel(model)
    if background is None or not len(background):
        raise ValueError("this model is explained against background samples, and none were given")
    return (sampled_kernel if is_ours else packages.permutation_kernel)(model, background, seed)


def _weighted_sum(
    kernels: Sequence[tree_shap.Kernel], shares: Sequence[float], x: np.ndarray
) -> tuple[np.ndarray, float]:
    """Shapley values are linear in the model."""
    total, base = np.zeros(x.shape, np.float32), 0.0
    for kernel, share in zip(kernels, shares, strict=True):
        contributions, own_base = kernel(x)
        total += share * contributions
        base += share * own_base
    return total, base


def _by_lime(
    model: Model,
    package: Package,
    quartiles: Sequence[Quartiles],
    seed: int,
    name: str,
    x: np.ndarray,
) -> Explanation:
    """LIME fits the prediction itself, and only roughly, so each row's base takes up the rest."""
    packages.check(package, len(x), has_quartiles=bool(quartiles))
    weigh = lime_values if package == "floodxai" else packages.lime_weights
    weights = weigh(model, x, quartiles, seed)
    scale = "value" if model.scale == "value" else "probability"
    return Explanation(weights, model.predict(x) - weights.sum(axis=1), scale, x, name)
