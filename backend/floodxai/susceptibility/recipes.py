"""How each learner is trained for susceptibility."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from floodxai.learn import learners
from floodxai.learn.devices import pick_device
from floodxai.runtime.errors import InputError
from floodxai.susceptibility import tiles
from floodxai.susceptibility.labels import DRY, FLOODED
from floodxai.susceptibility.parameters import TrainingParameters
from floodxai.susceptibility.sampling import Samples
from floodxai.susceptibility.scorer import Scorer, encode

# Few borders and a share of the factors at each split keep trees from learning places by heart.
_BOOSTING = {"n_estimators": 200, "learning_rate": 0.1, "max_bin": 32}
_DEFAULT: dict[str, dict[str, Any]] = {
    "catboost": {
        "iterations": 200,
        "depth": 5,
        "learning_rate": 0.1,
        "rsm": 0.25,
        "border_count": 32,
        "bootstrap_type": "No",
        "leaf_estimation_iterations": 1,
    },
    "xgboost": _BOOSTING | {"max_depth": 5, "colsample_bynode": 0.25},
    "lightgbm": _BOOSTING | {"max_depth": 5, "feature_fraction_bynode": 0.25},
    "random-forest": {"min_samples_leaf": 10, "max_samples": 0.5},
    "extra-trees": {"min_samples_leaf": 10},
    "mlp": {"max_iter": 50, "batch_size": 256},
}
# The paper's 1,547 training patches make 25 batches of 64 an epoch.
_PAPER_SCHEDULE = {"epochs": 100, "batches": 25, "batch_size": 64, "patience": 100}
_PAPER_SCHEDULE |= {
    "weight_decay": 0,
    "averaging": 0,
    "hidden": 256,
    "context_dropout": 0,
    "context_noise": 0,
}
_PAPER: dict[str, dict[str, Any]] = {
    "random-forest": {
        "n_estimators": 41,
        "max_depth": 4,
        "max_leaf_nodes": 3,
        "min_samples_leaf": 1,
    },
    "svm": {"C": 5.5, "gamma": 0.4},
    "dnn": _PAPER_SCHEDULE | {"learning_rate": 1e-4, "dropout": 0.5},
    "cnn": _PAPER_SCHEDULE
    | {"learning_rate": 1e-5, "dropout": 0.5, "channels": 64, "stages": (2, 2, 3, 3, 3)},
    "swin": _PAPER_SCHEDULE
    | {"learning_rate": 1e-6, "dropout": 0, "channels": 96, "stages": (2, 2, 18, 2)},
}
_TILE_VALUES = 2**26
_STOPPING_BLOCKS = 20


@dataclass(frozen=True)
class Recipe:
    learner: learners.Choice
    settings: Mapping[str, Any]
    seed: int
    device: str = "cpu"

    @classmethod
    def of(cls, learner: learners.Choice, p: TrainingParameters) -> "Recipe":
        presets = _DEFAULT | _PAPER if p.preset == "paper" else _DEFAULT
        entry = learners.find(learner)
        entry.check_installed()
        settings = dict(presets.get(entry.name, {}))
        if entry.extra != "deep":
            return cls(learner, settings, p.seed)
        epochs = {"epochs": p.epochs} if p.epochs else {}
        return cls(learner, settings | epochs, p.seed, pick_device(p.device))

    def with_settings(self, settings: Mapping[str, Any]) -> "Recipe":
        return replace(self, settings={**self.settings, **settings})

    def fit(self, samples: Samples) -> Scorer:
        """Both classes weigh the same, so the score is relative and 0.5 is its natural cut."""
        training = self._training(samples, samples.x, samples.y, samples.balanced_weight())
        if learners.find(self.learner).sees_tiles:
            training = replace(self._training(*self._tiles(samples)), cells=training)
        return Scorer(samples.features, learners.fit(self.learner, training))

    def _training(
        self, samples: Samples, x: np.ndarray, y: np.ndarray, weight: np.ndarray
    ) -> learners.Training:
        places = samples.positions_m - samples.positions_m.min(axis=0)
        groups = (places // max(places.max() / _STOPPING_BLOCKS, 1e-9)) @ [_STOPPING_BLOCKS + 1, 1]
        inputs = encode(samples.features, x)
        return learners.Training(
            inputs, y, "classify", self.seed, self.settings, weight, None, groups, self.device
        )

    def _tiles(self, samples: Samples) -> tuple[Samples, np.ndarray, np.ndarray, np.ndarray]:
        """Tiles around equally many floods and dry cells, every labelled cell of which teaches."""
        most = _TILE_VALUES // (len(samples.features) * tiles.TILE**2) // 2
        anchors = [np.flatnonzero(samples.y == label)[:most] for label in (DRY, FLOODED)]
        count = max(map(len, anchors))
        chosen = samples.take(np.concatenate([np.resize(rows, count) for rows in anchors]))
        if chosen.cells is None:
            raise InputError(f"The learner {self.learner} needs rasters, not a table of samples.")
        x, labels = tiles.around_samples(chosen.cells, np.random.default_rng(self.seed))
        totals = np.bincount(samples.y, samples.weight)
        weight = (labels == DRY) / totals[DRY] + (labels == FLOODED) / totals[FLOODED]
        # A tile is drawn in proportion to its weight already, so each one counts once.
        weight /= weight.sum(axis=(1, 2), keepdims=True)
        return chosen, x, labels == FLOODED, weight
