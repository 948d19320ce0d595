"""Fits a learner to samples, with the settings that suit susceptibility."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from floodxai.learn import learners
from floodxai.learn.blend import Curves
from floodxai.learn.devices import pick_device
from floodxai.learn.model import Model
from floodxai.learn.model_file import Feature
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Device
from floodxai.susceptibility import prior
from floodxai.susceptibility.card import TrainingSettings
from floodxai.susceptibility.labels import DRY, FLOODED
from floodxai.susceptibility.mapping import (
    Scorer,
    encode,
    factor_of_input,
)
from floodxai.susceptibility.sampling import TILE, Samples, tiles_around
from floodxai.terrain.factors import FACTORS

# Few borders and a share of the factors at each split keep trees from learning places by heart.
_BOOSTING = {"n_estimators": 200, "learning_rate": 0.1, "max_bin": 32}
CATBOOST = {
    "iterations": 200,
    "depth": 5,
    "learning_rate": 0.1,
    "rsm": 0.25,
    "border_count": 32,
    "bootstrap_type": "No",
    "leaf_estimation_iterations": 1,
}
BLEND = "blend"
_DEFAULT: dict[str, dict[str, Any]] = {
    # Splits that are largely random, as in extra trees, carry better to unseen land.
    BLEND: CATBOOST
    | {"iterations": 250, "learning_rate": 0.2, "rsm": 0.1, "random_strength": 20}
    | {"border_count": 48},
    "catboost": CATBOOST,
    "xgboost": _BOOSTING | {"max_depth": 5, "colsample_bynode": 0.25},
    "lightgbm": _BOOSTING | {"max_depth": 5, "feature_fraction_bynode": 0.25},
    "random-forest": {"min_samples_leaf": 10, "max_samples": 0.5},
    "extra-trees": {"min_samples_leaf": 10},
    "mlp": {"max_iter": 50, "batch_size": 256},
}
# The paper's 1,547 training patches make 25 batches of 64 an epoch.
_PAPER_SCHEDULE = {"epochs": 100, "batches": 25, "batch_size": 64, "patience": 100, "hidden": 256}
_PAPER_SCHEDULE |= {"weight_decay": 0, "averaging": 0, "context_dropout": 0, "context_noise": 0}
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
_LEAF_PENALTY, _FEW_CELLS = 9000, 30
_LEAST_BLEND_SAMPLES = 8000
# However few the factors, a split chooses among about this many.
_FEWEST_TRIED = 4


@dataclass(frozen=True)
class Trainer:
    """A learner with its settings for susceptibility."""

    learner: learners.Choice
    settings: Mapping[str, Any]
    seed: int
    device: str = "cpu"

    @classmethod
    def of(
        cls, learner: learners.Choice, training: TrainingSettings, device: Device = "auto"
    ) -> "Trainer":
        presets = _DEFAULT | _PAPER if training.preset == "paper" else _DEFAULT
        if training.preset == "paper" and learner == BLEND:
            learner = "catboost"
        entry = learners.find(learner)
        learners.find("catboost" if learner == BLEND else learner).check_installed()
        settings = dict(presets.get(entry.name, {}))
        if entry.extra != "deep":
            return cls(learner, settings, training.seed)
        epochs = {"epochs": training.epochs} if training.epochs else {}
        return cls(learner, settings | epochs, training.seed, pick_device(device))

    def with_settings(self, settings: Mapping[str, Any]) -> "Trainer":
        return replace(self, settings={**self.settings, **settings})

    def fit(self, samples: Samples) -> Scorer:
        """Both classes weigh the same, so the score is relative and 0.5 is its natural cut."""
        if self.learner == BLEND:
            return Scorer(samples.features, self._blend(samples))
        training = self._training(samples, samples.x, samples.y, samples.balanced_weight())
        if learners.find(self.learner).sees_tiles:
            training = replace(self._training(*self._tiles(samples)), cells=training)
        return Scorer(samples.features, learners.fit(self.learner, training))

    def _blend(self, samples: Samples) -> Model:
        """The prior, and trees that higher ground cannot raise. More floods free the trees."""
        floods = prior.independent_floods(samples.positions_m, samples.y)
        names = _input_names(samples.features)
        # More cells of the same floods would only cost time.
        some = samples.first_of_each_class(max(_LEAST_BLEND_SAMPLES, 2 * floods))
        training = self._training(some, some.x, some.y, some.balanced_weight())
        # A leaf moves only as far as several floods push it. An extent also shows where a flood
        # stops, so its cells soon count for more than as many points.
        evidence = floods if samples.presence_only else samples.y.sum() ** 2 / _FEW_CELLS
        settings = {"l2_leaf_reg": 3 + _LEAF_PENALTY / evidence, **self.settings}
        settings["rsm"] = min(max(settings["rsm"], _FEWEST_TRIED / len(names)), 1)
        monotone = [FACTORS[name].direction if name in FACTORS else 0 for name in names]
        trees = learners.fit("catboost", replace(training, settings=settings, monotone=monotone))
        if (curves := prior.terrain_prior(names)) is None:
            return trees
        return prior.blend_with_prior(curves.centred(training.x), trees, floods)

    def _training(
        self, samples: Samples, x: np.ndarray, y: np.ndarray, weight: np.ndarray
    ) -> learners.Training:
        # Networks stop early on whole blocks, so each sample carries the number of its own.
        places = samples.positions_m - samples.positions_m.min(axis=0)
        column, row = (places // max(places.max() / _STOPPING_BLOCKS, 1e-9)).T
        groups = column * (_STOPPING_BLOCKS + 1) + row
        inputs = encode(samples.features, x)
        training = learners.Training(inputs, y, "classify", self.seed, self.settings, weight)
        return replace(training, groups=groups, device=self.device)

    def _tiles(self, samples: Samples) -> tuple[Samples, np.ndarray, np.ndarray, np.ndarray]:
        """Tiles around equally many floods and dry cells, every labelled cell of which teaches."""
        most = _TILE_VALUES // (len(samples.features) * TILE**2) // 2
        anchors = [np.flatnonzero(samples.y == label)[:most] for label in (DRY, FLOODED)]
        count = max(map(len, anchors))
        chosen = samples.take(np.concatenate([np.resize(rows, count) for rows in anchors]))
        if chosen.cells is None:
            raise InputError(f"The learner {self.learner} needs rasters, not a table of samples.")
        x, labels = tiles_around(chosen.cells, np.random.default_rng(self.seed))
        totals = np.bincount(samples.y, samples.weight)
        weight = (labels == DRY) / totals[DRY] + (labels == FLOODED) / totals[FLOODED]
        # A tile is drawn in proportion to its weight already, so each one counts once.
        weight /= weight.sum(axis=(1, 2), keepdims=True)
        return chosen, x, labels == FLOODED, weight


def _input_names(features: Sequence[Feature]) -> list[str]:
    """The factor of each of a model's inputs, or nothing for a class."""
    inputs = [features[index] for index in factor_of_input(features)]
    return [feature.name if feature.classes is None else "" for feature in inputs]


def terrain_scorer(samples: Samples) -> Scorer:
    """The prior alone, whose contributions compare a cell with these samples."""
    curves = cast(Curves, prior.terrain_prior(_input_names(samples.features)))
    return Scorer(samples.features, curves.centred(encode(samples.features, samples.x)))
