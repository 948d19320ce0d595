"""How well a learner finds floods in blocks of land that it has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from floodxai.learn.learners import Choice, find
from floodxai.learn.scores import Ranking, auc, classification_scores
from floodxai.learn.validation import Fold, SpatialBlocks, out_of_fold, stratified_split
from floodxai.runtime.errors import InputError
from floodxai.susceptibility import tiles
from floodxai.susceptibility.parameters import TrainingParameters
from floodxai.susceptibility.sampling import Samples
from floodxai.susceptibility.scorer import Scorer

FLOOD_THRESHOLD = 0.5
FEWEST_OF_A_CLASS = 20
FEWEST_FLOOD_BLOCKS = 3
_BUFFER_SHARE = 0.05
_RESAMPLES = 1000
_PAPER_TEST_SHARE = 0.3

Fit = Callable[[Samples], Scorer]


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


def design_folds(samples: Samples, p: TrainingParameters, learners: Sequence[Choice]) -> Design:
    splitter = SpatialBlocks(p.blocks, p.folds, seed=p.seed)
    size, block = splitter.block_size_m(samples.positions_m), splitter.block_of(samples.positions_m)
    floods, flood_blocks = int(samples.y.sum()), len(np.unique(block[samples.y == 1]))
    if (
        min(floods, len(samples.y) - floods) < FEWEST_OF_A_CLASS
        or flood_blocks < FEWEST_FLOOD_BLOCKS
    ):
        raise InputError(
            f"There are too few floods to validate a map: {floods:,} flooded cells in "
            f"{flood_blocks} of {p.blocks**2} blocks, and {len(samples.y) - floods:,} dry ones. It "
            f"takes {FEWEST_OF_A_CLASS} of each, and floods in {FEWEST_FLOOD_BLOCKS} blocks. If "
            "the floods lie close together, give the surveyed area or more blocks."
        )
    buffer_m = _BUFFER_SHARE * size.mean() if p.buffer is None else p.buffer
    if samples.cells and any(find(learner).sees_tiles for learner in learners):
        # This keeps every training tile clear of the held-out blocks.
        buffer_m = max(buffer_m, tiles.REACH * np.mean(samples.cells.stack.grid.spacing_m, 1).max())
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
    """Scores of samples, weighted to stand for all labelled cells at their real prevalence."""

    samples: Samples
    score: np.ndarray
    design: Design

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking.of(self.samples.y, self.score, self.samples.weight)

    @cached_property
    def scores(self) -> dict[str, float]:
        s = self.samples
        return classification_scores(s.y, self.score, self.score >= FLOOD_THRESHOLD, s.weight)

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


def held_out_scores(fit: Fit, samples: Samples, fold: Fold) -> np.ndarray:
    return fit(samples.take(fold.train)).score_samples(samples.take(fold.test))


def cross_validate(fit: Fit, samples: Samples, design: Design) -> Evaluation:
    scores = out_of_fold(partial(held_out_scores, fit, samples), design.folds, len(samples.y))
    return Evaluation(samples, scores, design)


def random_split(fit: Fit, samples: Samples) -> dict[str, float]:
    """The paper's protocol: 70% of each class to train on, and the rest, however near, to test."""
    train, test = stratified_split(samples.y, _PAPER_TEST_SHARE)
    tested = samples.take(test)
    score = fit(samples.take(train)).score_samples(tested)
    return classification_scores(tested.y, score, score >= FLOOD_THRESHOLD, tested.weight)


def naive_baseline(samples: Samples, design: Design) -> tuple[str, Evaluation]:
    """The best height above drainage alone; without any, the best single factor.

    It is picked on the test cells, which favours the baseline.
    """
    names = [feature.name for feature in samples.features]
    candidates = [(i, -1) for i, name in enumerate(names) if name.partition("_")[0] == "hand"]
    candidates = candidates or [(i, sign) for i in range(len(names)) for sign in (-1, 1)]
    scores = [sign * np.nan_to_num(samples.x[:, index]) for index, sign in candidates]
    best = int(np.argmax([auc(samples.y, score) for score in scores]))
    label = samples.features[candidates[best][0]].label
    return f"{label} alone", Evaluation(samples, scores[best], design)
