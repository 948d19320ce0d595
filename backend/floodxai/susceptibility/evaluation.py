"""Measures a learner on blocks of land that it has not seen."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from floodxai.learn import learners
from floodxai.learn.scores import Ranking, auc, classification_scores
from floodxai.learn.tuning import tune
from floodxai.learn.validation import Fold, SpatialBlocks, out_of_fold, stratified_split
from floodxai.runtime import executor
from floodxai.runtime.errors import InputError
from floodxai.susceptibility.card import TrainingSettings
from floodxai.susceptibility.mapping import Scorer
from floodxai.susceptibility.sampling import TILE_REACH, Samples
from floodxai.susceptibility.training import BLEND, Trainer

FLOOD_THRESHOLD = 0.5
FEWEST_OF_A_CLASS = 20
# The blend leans on terrain, so it gains from fewer floods than other learners need.
FEWEST_FOR_BLEND = 10
FEWEST_FLOOD_BLOCKS = 3
_BUFFER_SHARE = 0.05
_RESAMPLES = 1000
_COMPARED = 5000
_PAPER_TEST_SHARE = 0.3

Fit = Callable[[Samples], Scorer]

INNER_FOLDS = 3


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
    fewest = FEWEST_FOR_BLEND if list(chosen) == [BLEND] else FEWEST_OF_A_CLASS
    if min(floods, dry) < fewest or flood_blocks < FEWEST_FLOOD_BLOCKS:
        raise TooFewFloodsError(
            f"There are too few floods to validate a map: {floods:,} flooded cells in "
            f"{flood_blocks} of {settings.blocks**2} blocks, and {dry:,} dry ones. It takes "
            f"{fewest} of each, and floods in {FEWEST_FLOOD_BLOCKS} blocks. If the "
            "floods lie close together, give the surveyed area or more blocks."
        )
    buffer_m = _BUFFER_SHARE * size.mean() if settings.buffer is None else settings.buffer
    if samples.cells and any(learners.find(learner).sees_tiles for learner in chosen):
        # This keeps every training tile clear of the held-out blocks.
        buffer_m = max(buffer_m, TILE_REACH * np.mean(samples.cells.stack.grid.spacing_m, 1).max())
    splitter = replace(splitter, buffer_m=float(buffer_m))
    folds = list(splitter.split(samples.positions_m, samples.y))
    if any(np.bincount(samples.y[fold.train], minlength=2).min() < 3 for fold in folds):
        raise (TooFewFloodsError if settings.buffer is None else InputError)(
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
