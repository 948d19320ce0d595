"""Fits a learner to samples, and measures it on blocks of land that it has not seen."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from floodxai.learn import learners
from floodxai.learn.blend import Curves
from floodxai.learn.devices import pick_device
from floodxai.learn.model import Model
from floodxai.learn.model_file import Card, Feature
from floodxai.learn.scores import Ranking, auc, classification_scores
from floodxai.learn.tuning import tune
from floodxai.learn.validation import Fold, SpatialBlocks, out_of_fold, stratified_split
from floodxai.runtime import executor
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Device
from floodxai.susceptibility import prior
from floodxai.susceptibility.applicability import Applicability, fit_applicability, spreads
from floodxai.susceptibility.explaining import factor_importance
from floodxai.susceptibility.labels import DRY, FLOODED
from floodxai.susceptibility.mapping import (
    MapDetails,
    Scorer,
    TrainedMap,
    captured_breaks,
    encode,
    factor_of_input,
    natural_breaks,
)
from floodxai.susceptibility.model import (
    TERRAIN,
    UNCERTAINTY,
    Place,
    SusceptibilityDetails,
    SusceptibilityModel,
    TrainingSettings,
)
from floodxai.susceptibility.sampling import TILE, TILE_REACH, Cells, Samples, tiles_around
from floodxai.terrain.factors import FACTORS

# Few borders and a share of the factors at each split keep trees from learning places by heart.
_BOOSTING = {"n_estimators": 200, "learning_rate": 0.1, "max_bin": 32}
_CATBOOST = {
    "iterations": 200,
    "depth": 5,
    "learning_rate": 0.1,
    "rsm": 0.25,
    "border_count": 32,
    "bootstrap_type": "No",
    "leaf_estimation_iterations": 1,
}
_UNCERTAINTY = _CATBOOST | {"iterations": 32, "learning_rate": 0.3}
BLEND = "blend"
_DEFAULT: dict[str, dict[str, Any]] = {
    # Splits that are largely random, as in extra trees, carry better to unseen land.
    BLEND: _CATBOOST
    | {"iterations": 250, "learning_rate": 0.2, "rsm": 0.1, "random_strength": 20}
    | {"border_count": 48},
    "catboost": _CATBOOST,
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

FLOOD_THRESHOLD = 0.5
FEWEST_OF_A_CLASS = 20
FEWEST_FLOOD_BLOCKS = 3
_BUFFER_SHARE = 0.05
_RESAMPLES = 1000
_COMPARED = 5000
_LEAF_PENALTY = 9000
_LEAST_BLEND_SAMPLES = 8000
# However few the factors, a split chooses among about this many.
_FEWEST_TRIED = 4
_PAPER_TEST_SHARE = 0.3

Fit = Callable[[Samples], Scorer]

INNER_FOLDS = 3

_BACKGROUND_ROWS = 16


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
        # A leaf moves only as far as several floods push it. In an extent each cell is evidence.
        evidence = floods if samples.presence_only else samples.y.sum()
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


class TooFewFloodsError(InputError):
    pass


@dataclass(frozen=True)
class Design:
    """The blocks and folds of one set of samples."""

    splitter: SpatialBlocks
    folds: Sequence[Fold]
    block: np.ndarray
    block_size_m: np.ndarray

    def describe(self) -> str:
        s, (width, height) = self.splitter, self.block_size_m / 1000
        return (
            f"{s.blocks} × {s.blocks} spatial blocks of {width:.3g} by {height:.3g} km, in "
            f"{len(self.folds)} folds, with a buffer of {s.buffer_m:,.0f} m"
        )


def design_folds(
    samples: Samples, settings: TrainingSettings, chosen: Sequence[learners.Choice]
) -> Design:
    splitter = SpatialBlocks(settings.blocks, settings.folds, seed=settings.seed)
    size, block = splitter.block_size_m(samples.positions_m), splitter.block_of(samples.positions_m)
    floods, flood_blocks = int(samples.y.sum()), len(np.unique(block[samples.y == 1]))
    dry = len(samples.y) - floods
    if min(floods, dry) < FEWEST_OF_A_CLASS or flood_blocks < FEWEST_FLOOD_BLOCKS:
        raise TooFewFloodsError(
            f"There are too few floods to validate a map: {floods:,} flooded cells in "
            f"{flood_blocks} of {settings.blocks**2} blocks, and {dry:,} dry ones. It takes "
            f"{FEWEST_OF_A_CLASS} of each, and floods in {FEWEST_FLOOD_BLOCKS} blocks. If the "
            "floods lie close together, give the surveyed area or more blocks."
        )
    buffer_m = _BUFFER_SHARE * size.mean() if settings.buffer is None else settings.buffer
    if samples.cells and any(learners.find(learner).sees_tiles for learner in chosen):
        # This keeps every training tile clear of the held-out blocks.
        buffer_m = max(buffer_m, TILE_REACH * np.mean(samples.cells.stack.grid.spacing_m, 1).max())
    splitter = replace(splitter, buffer_m=float(buffer_m))
    folds = list(splitter.split(samples.positions_m, samples.y))
    if any(np.bincount(samples.y[fold.train], minlength=2).min() < 3 for fold in folds):
        raise InputError(
            f"With a buffer of {buffer_m:,.0f} m, a fold has almost no flooded or no dry cells "
            "left to learn from. Use a smaller buffer, more folds or a larger area."
        )
    return Design(splitter, folds, block, size)


@dataclass(frozen=True)
class Evaluation:
    """Scores of samples, weighted to stand for all labelled cells at their real prevalence.

    ``doubt`` holds cells from all over the area, and how much the folds' scores differ there.
    """

    samples: Samples
    score: np.ndarray
    design: Design
    doubt: tuple[np.ndarray, np.ndarray] | None = None

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking.of(self.samples.y, self.score, self.samples.weight)

    @cached_property
    def scores(self) -> dict[str, float | None]:
        return scores_of(self.samples, self.score)

    @cached_property
    def auc(self) -> float:
        return self.ranking.auc()

    @cached_property
    def fold_aucs(self) -> np.ndarray:
        """NaN for a fold whose test blocks hold only one class."""
        return np.array(
            [auc(self.samples.y[f.test], self.score[f.test]) for f in self.design.folds]
        )

    @cached_property
    def resampled_aucs(self) -> np.ndarray:
        """The AUC of blocks drawn with replacement; the same draws for the same design."""
        _, block = np.unique(self.design.block, return_inverse=True)
        count, y = block.max() + 1, self.samples.y
        # wins[i, j]: pairs in which a flood of block i outranks a dry cell of block j.
        wins = np.empty((count, count))
        for j in range(count):
            dry = np.sort(self.score[(block == j) & (y == 0)])
            beaten = sum(
                np.searchsorted(dry, self.score[y == 1], side) for side in ("left", "right")
            )
            wins[:, j] = np.bincount(block[y == 1], beaten / 2, count)
        generator = np.random.default_rng(self.design.splitter.seed)
        draws = generator.multinomial(count, np.full(count, 1 / count), _RESAMPLES)
        pairs = (draws @ np.bincount(block, y)) * (draws @ np.bincount(block, 1 - y))
        return ((draws @ wins) * draws).sum(axis=1)[pairs > 0] / pairs[pairs > 0]

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.quantile(self.resampled_aucs, [0.025, 0.975])
        return float(low), float(high)


def scores_of(samples: Samples, score: np.ndarray) -> dict[str, float | None]:
    """An unreported flood is no false alarm, so points alone give no score but the AUC."""
    scores = classification_scores(samples.y, score, score >= FLOOD_THRESHOLD, samples.weight)
    if samples.presence_only:
        return dict.fromkeys(scores) | {"auc": scores["auc"]}
    return {**scores}


def held_out_scores(fit: Fit, samples: Samples, fold: Fold) -> np.ndarray:
    return fit(samples.take(fold.train)).score_samples(samples.take(fold.test))


def cross_validate(
    fit: Fit, samples: Samples, design: Design, area: Samples | None = None
) -> Evaluation:
    """With samples of the whole ``area``, it also sees how much the folds disagree there."""
    compared = area and area.take(np.arange(0, len(area.y), math.ceil(len(area.y) / _COMPARED)))

    def score_fold(fold: Fold) -> tuple[np.ndarray, np.ndarray]:
        scorer = fit(samples.take(fold.train))
        everywhere = scorer.score_samples(compared) if compared else np.empty(0)
        return scorer.score_samples(samples.take(fold.test)), everywhere

    held_out, everywhere = zip(*executor.map_tasks(score_fold, design.folds), strict=True)
    scores = np.empty(len(samples.y))
    for fold, own in zip(design.folds, held_out, strict=True):
        scores[fold.test] = own
    doubt = (compared.x, np.std(everywhere, axis=0, ddof=1)) if compared else None
    return Evaluation(samples, scores, design, doubt)


def random_split(fit: Fit, samples: Samples) -> dict[str, float | None]:
    """The paper's protocol: 70% of each class to train on, and the rest, however near, to test."""
    train, test = stratified_split(samples.y, _PAPER_TEST_SHARE)
    tested = samples.take(test)
    return scores_of(tested, fit(samples.take(train)).score_samples(tested))


def naive_baseline(samples: Samples, design: Design) -> tuple[str, Evaluation]:
    """The best of all factors alone. It is picked on the test cells, which favours it."""
    scores = []
    for feature, values in zip(samples.features, np.nan_to_num(samples.x).T, strict=True):
        if feature.classes is None:
            scores.append(values if auc(samples.y, values) > 0.5 else -values)
        else:
            _, own = np.unique(values, return_inverse=True)
            scores.append((np.bincount(own, samples.y) / np.bincount(own))[own])
    best = int(np.argmax([auc(samples.y, score) for score in scores]))
    return f"{samples.features[best].label} alone", Evaluation(samples, scores[best], design)


def terrain_scorer(samples: Samples) -> Scorer:
    """The prior alone, whose contributions compare a cell with these samples."""
    curves = cast(Curves, prior.terrain_prior(_input_names(samples.features)))
    return Scorer(samples.features, curves.centred(encode(samples.features, samples.x)))


def tuned_fit(trainer: Trainer, trials: int, design: Design) -> Fit:
    """A fit that first searches settings on blocks of its own samples, never the outer test's."""
    if not trials:
        return trainer.fit
    space = learners.search_space("catboost" if trainer.learner == BLEND else trainer.learner)

    def fit(samples: Samples) -> Scorer:
        splits = replace(design.splitter, folds=INNER_FOLDS).split(samples.positions_m, samples.y)
        folds = [fold for fold in splits if len(set(samples.y[fold.train])) == 2]

        def score(settings: dict[str, Any]) -> float:
            scores_of_fold = partial(held_out_scores, trainer.with_settings(settings).fit, samples)
            scores = out_of_fold(scores_of_fold, folds, len(samples.y))
            tested = ~np.isnan(scores)
            return auc(samples.y[tested], scores[tested])

        best = tune(score, space, sampler="tpe", trials=trials, seed=trainer.seed) if folds else {}
        return trainer.with_settings(best).fit(samples)

    return fit


def jackknife_auc(fit: Fit, samples: Samples, design: Design, left_out: Sequence[int]) -> float:
    """The paper's sensitivity test: the held-out AUC when retrained without some factors."""
    rest = [index for index in range(len(samples.features)) if index not in left_out]
    return cross_validate(fit, samples.only(rest), design).auc if rest else 0.5


@dataclass(frozen=True)
class Study:
    """One trained map and all that was measured about it."""

    trained: TrainedMap
    evaluation: Evaluation
    baseline_label: str
    baseline: Evaluation
    optimistic: dict[str, float | None]
    importance: np.ndarray


def complete_map(
    scorer: Scorer,
    evaluation: Evaluation,
    area: Samples,
    *,
    natural: bool,
    flood_type: str | None = None,
) -> tuple[TrainedMap, np.ndarray]:
    """Add what mapping needs to a scorer. Also returns each factor's importance."""
    samples = evaluation.samples
    background = samples.first_of_each_class(_BACKGROUND_ROWS // 2).x
    importance = factor_importance(scorer, samples, background)
    if natural:
        breaks = natural_breaks(scorer.score_samples(area))
    else:
        breaks = captured_breaks(evaluation.score[samples.y == 1])
    details = MapDetails(
        flood_type=flood_type,
        breaks=breaks,
        applicability=fit_applicability(samples, importance, evaluation.design.folds),
        background=background.tolist(),
        spreads=spreads(area.x),
        auc=evaluation.auc,
    )
    return TrainedMap(scorer, details, _uncertainty(evaluation)), importance


def _uncertainty(evaluation: Evaluation) -> Model | None:
    """A few trees that stand in for scoring every cell with every fold's model."""
    if evaluation.doubt is None or not np.ptp(evaluation.doubt[1]):
        return None
    if learners.find("catboost").fault():
        return None
    x, deviation = evaluation.doubt
    inputs, seed = encode(evaluation.samples.features, x), evaluation.design.splitter.seed
    training = learners.Training(inputs, deviation, "regress", seed, _UNCERTAINTY)
    return learners.fit("catboost", training)


def terrain_model(
    area: Samples, *, settings: TrainingSettings, river_area_km2: float, river_layer: bool
) -> SusceptibilityModel:
    """The model of a place without an inventory, from an even sample of its cells."""
    scorer = terrain_scorer(area)
    own = MapDetails(
        flood_type=None,
        breaks=prior.PRIOR_BREAKS,
        applicability=Applicability.everywhere(),
        background=area.x[:: math.ceil(len(area.x) / _BACKGROUND_ROWS)].tolist(),
        spreads=spreads(area.x),
        auc=None,
    )
    card = Card(
        workflow=SusceptibilityModel.workflow,
        learner=TERRAIN,
        features=list(area.features),
        validation="no floods of this place",
        scores={},
        seed=settings.seed,
    )
    details = SusceptibilityDetails(
        cell_size_m=cast(Cells, area.cells).stack.grid.cell_size_m,
        river_area_km2=river_area_km2,
        river_layer=river_layer,
        training=settings,
        maps=[own],
    )
    return SusceptibilityModel(card, details, {"0": scorer.model})


def assemble(
    maps: Sequence[TrainedMap],
    evaluation: Evaluation,
    *,
    learner: str,
    settings: TrainingSettings,
    river_area_km2: float,
    river_layer: bool,
    type_column: str | None = None,
) -> SusceptibilityModel:
    """``evaluation`` is that of the first map, of all floods."""
    low, high = evaluation.interval
    card = Card(
        workflow=SusceptibilityModel.workflow,
        learner=learner,
        features=list(evaluation.samples.features),
        validation=evaluation.design.describe(),
        scores={**evaluation.scores, "auc_low": low, "auc_high": high},
        seed=settings.seed,
    )
    cells = evaluation.samples.cells
    details = SusceptibilityDetails(
        cell_size_m=cells.stack.grid.cell_size_m if cells else None,
        river_area_km2=river_area_km2,
        river_layer=river_layer,
        training=settings,
        type_column=type_column,
        maps=[each.details for each in maps],
        place=Place.of(cells.stack.grid) if cells else None,
    )
    weights = {str(index): each.scorer.model for index, each in enumerate(maps)}
    for index, each in enumerate(maps):
        if each.uncertainty:
            weights[f"{UNCERTAINTY}{index}"] = each.uncertainty
    return SusceptibilityModel(card, details, weights)
