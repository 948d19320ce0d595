"""Each factor's contribution to a score, whichever learner made it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from floodxai.explain.attributions import Attributions
from floodxai.explain.shapley import shap_explainer
from floodxai.susceptibility import tiles
from floodxai.susceptibility.labels import UNKNOWN
from floodxai.susceptibility.sampling import Samples
from floodxai.susceptibility.scorer import Block, Scorer, encode, factor_of_input

METHODS = {
    "catboost": "exact SHAP values",
    "forest": "exact SHAP values",
    "svm": "sampled SHAP values",
    "network": "integrated gradients",
}
_ROWS_FOR_IMPORTANCE = {"catboost": 4000, "forest": 400, "svm": 100, "network": 2000}
_TILES_FOR_IMPORTANCE = 64


class FactorExplainer:
    """Gives, along axis 1, a contribution for each factor and then the base value."""

    def __init__(self, scorer: Scorer, background: np.ndarray) -> None:
        self._scorer = scorer
        self._factor_of_input = factor_of_input(scorer.features)
        if not scorer.margin_cells:
            self._explain: Callable[[np.ndarray], Attributions] = shap_explainer(
                scorer.model, encode(scorer.features, background)
            )

    def rows(self, x: np.ndarray) -> np.ndarray:
        found = self._explain(encode(self._scorer.features, x))
        return self._by_factor(found.contributions, np.full(len(x), found.base))

    def tiles(self, x: np.ndarray) -> np.ndarray:
        from floodxai.explain.gradients import integrated_gradients

        network: Any = self._scorer.model
        return self._by_factor(*integrated_gradients(network, encode(self._scorer.features, x)))

    def block(self, block: Block, wanted: np.ndarray) -> np.ndarray:
        if not self._scorer.margin_cells:
            return block.per_cell(self.rows, wanted)
        bands = len(self._scorer.features) + 1
        blended = tiles.blend(self.tiles, bands, block.wide, block.window, wanted)
        return np.where(wanted, blended, np.nan).astype(np.float32)

    def _by_factor(self, contributions: np.ndarray, base: np.ndarray) -> np.ndarray:
        summed = np.zeros((len(self._scorer.features) + 1, *base.shape), np.float32)
        for factor, own in zip(self._factor_of_input, contributions.swapaxes(0, 1), strict=True):
            summed[factor] += own
        summed[-1] = base
        return summed.swapaxes(0, 1)


def factor_importance(scorer: Scorer, samples: Samples, background: np.ndarray) -> np.ndarray:
    """Each factor's mean absolute contribution, over equally many flooded and dry samples."""
    explainer = FactorExplainer(scorer, background)
    count = (
        _TILES_FOR_IMPORTANCE if scorer.margin_cells else _ROWS_FOR_IMPORTANCE[scorer.model.kind]
    )
    count = min(count // 2, np.bincount(samples.y).min())
    some = samples.take(np.concatenate([np.flatnonzero(samples.y == y)[:count] for y in (0, 1)]))
    if scorer.margin_cells and some.cells:
        x, labels = tiles.around_samples(some.cells, np.random.default_rng(0))
        contributions = np.moveaxis(explainer.tiles(x), 1, -1)[labels != UNKNOWN]
    else:
        contributions = explainer.rows(some.x)
    return np.abs(contributions[:, :-1]).mean(axis=0, dtype=float)
