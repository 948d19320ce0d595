"""Each factor's contribution to a score, whichever learner made it."""

import numpy as np

from floodxai.explain import gradients, methods, packages
from floodxai.explain.lime import Quartiles
from floodxai.susceptibility import tiles
from floodxai.susceptibility.labels import UNKNOWN
from floodxai.susceptibility.sampling import Samples
from floodxai.susceptibility.scorer import Block, Scorer, encode, factor_of_input

# By the kind of model: the slower it is to explain, the fewer.
_ROWS_FOR_IMPORTANCE = {"catboost": 4000, "network": 2000, "svm": 100, "estimator": 100}
_USUAL_ROWS_FOR_IMPORTANCE = 400
_TILES_FOR_IMPORTANCE = 64


class FactorExplainer:
    """Gives, along axis 1, a contribution for each factor and then the base value.

    LIME perturbs cells as the factors vary over ``area``, an even sample of the map.
    """

    def __init__(
        self,
        scorer: Scorer,
        background: np.ndarray,
        package: packages.Package = "floodxai",
        area: np.ndarray | None = None,
    ) -> None:
        self._scorer, self._package = scorer, package
        self._factor_of_input = factor_of_input(scorer.features)
        self.method = methods.method_name(scorer.model, package=package)
        self.scale = "probability" if package == "lime" else scorer.model.scale
        if scorer.margin_cells:
            return
        quartiles = []
        if package == "lime" and area is not None:
            quartiles = [Quartiles.of(column) for column in encode(scorer.features, area).T]
        self._explain = methods.explainer(
            scorer.model,
            package=package,
            background=encode(scorer.features, background),
            quartiles=quartiles,
        )

    def rows(self, x: np.ndarray) -> np.ndarray:
        found = self._explain(encode(self._scorer.features, x))
        return self._by_factor(found.contributions, found.base)

    def tiles(self, x: np.ndarray) -> np.ndarray:
        explain = packages.shap_of_tiles if self._package == "shap" else gradients.of_network
        return self._by_factor(*explain(self._scorer.model, encode(self._scorer.features, x)))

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
    rows = _ROWS_FOR_IMPORTANCE.get(scorer.model.kind, _USUAL_ROWS_FOR_IMPORTANCE)
    count = _TILES_FOR_IMPORTANCE if scorer.margin_cells else rows
    count = min(count // 2, np.bincount(samples.y).min())
    some = samples.take(np.concatenate([np.flatnonzero(samples.y == y)[:count] for y in (0, 1)]))
    if scorer.margin_cells and some.cells:
        x, labels = tiles.around_samples(some.cells, np.random.default_rng(0))
        contributions = np.moveaxis(explainer.tiles(x), 1, -1)[labels != UNKNOWN]
    else:
        contributions = explainer.rows(some.x)
    return np.abs(contributions[:, :-1]).mean(axis=0, dtype=float)
