"""The one SHAP entry point."""

from collections.abc import Callable
from importlib import import_module

import numpy as np

from floodxai.explain.attributions import Attributions
from floodxai.learn.model import Model
from floodxai.runtime import executor
from floodxai.runtime.errors import FloodXAIError

# Takes samples, and gives their contributions and the base value.
Explainer = Callable[[np.ndarray], tuple[np.ndarray, float]]

# For each kind of model: the module whose ``explainer(model, background, seed)`` serves it, and how
# many samples go into a chunk, between which a run can be cancelled.
_METHODS = {
    "catboost": ("oblivious_shap", 65536),
    "forest": ("forest_shap", 4096),
    "xgboost": ("forest_shap", 4096),
    "lightgbm": ("forest_shap", 4096),
    "dense": ("sampled_shap", 256),
    "svm": ("sampled_shap", 256),
    "network": ("gradients", 8192),
}
_ADDITIVITY_TOLERANCE = 1e-3


def shap_explainer(
    model: Model, background: np.ndarray | None = None, seed: int = 0
) -> Callable[[np.ndarray], Attributions]:
    """A function from samples to their Shapley values, which it checks against the prediction.

    Trees are explained exactly, against their own training data. Other models are compared with
    the ``background`` samples.
    """
    module, chunk = _METHODS[model.kind]
    explain: Explainer = import_module(f"floodxai.explain.{module}").explainer(
        model, background, seed
    )

    def explain_chunk(x: np.ndarray) -> Attributions:
        attributions = Attributions(*explain(x), model.scale)
        margin = model.margin(x)
        gap = np.abs(attributions.total() - margin).max(initial=0)
        if not gap <= _ADDITIVITY_TOLERANCE * max(1, np.abs(margin).max(initial=0)):
            raise FloodXAIError(f"The attributions miss the prediction by {gap:.3g}.")
        return attributions

    def explain_all(x: np.ndarray) -> Attributions:
        chunks = [x[start : start + chunk] for start in range(0, max(len(x), 1), chunk)]
        parts = list(executor.map_threads(explain_chunk, chunks))
        contributions = np.concatenate([part.contributions for part in parts])
        return Attributions(contributions, parts[0].base, model.scale)

    return explain_all


def shap_values(
    model: Model, x: np.ndarray, background: np.ndarray | None = None, seed: int = 0
) -> Attributions:
    return shap_explainer(model, background, seed)(x)
