"""Trains the flood classifier, and validates it on whole events at the real share of floods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from floodxai.learn import learners, validation
from floodxai.learn.model import Model
from floodxai.learn.scores import Ranking
from floodxai.learn.tuning import tune
from floodxai.learn.validation import Fold
from floodxai.roads import factors, presets
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError

MIN_EVENTS_WITH_FLOODS = 3
MIN_FLOODED = 30
MONOTONE = [int(name not in factors.TERRAIN_NAMES) for name in factors.NAMES]


@dataclass(frozen=True)
class Examples:
    """The nine factors, whether the segment flooded, and the number of its event."""

    x: np.ndarray
    y: np.ndarray
    event: np.ndarray

    def part(self, rows: np.ndarray) -> "Examples":
        return Examples(self.x[rows], self.y[rows], self.event[rows])


@dataclass(frozen=True)
class Recipe:
    """``balanced`` trains on as many dry rows as flooded ones, as the paper's scores imply."""

    learner: learners.Choice
    settings: Mapping[str, Any]
    balanced: bool = False
    max_rows: int = 100_000
    seed: int = 0

    def fit(self, examples: Examples) -> Model:
        rows, weight = self._sample(examples.y)
        x, y = examples.x[rows], examples.y[rows].astype(int)
        training = learners.Training(
            x,
            y,
            "classify",
            self.seed,
            self.settings,
            weight=weight,
            monotone=MONOTONE,
            groups=examples.event[rows],
        )
        return learners.fit(self.learner, training)

    def _sample(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Thin the commoner class first. Weights put the real share back, unless balanced."""
        rare, common = sorted((np.flatnonzero(y), np.flatnonzero(~y)), key=len)
        if not len(rare):
            raise InputError(
                "With some events held out, the rest hold only one class. Add events in which some "
                "roads flood and others do not."
            )
        few = min(len(rare), self.max_rows // 2)
        many = few if self.balanced else min(len(common), self.max_rows - few)
        generator = np.random.default_rng(self.seed)
        rows = np.append(generator.permutation(rare)[:few], generator.permutation(common)[:many])
        weight = np.repeat([len(rare) / few, len(common) / many], [few, many])
        order = np.argsort(rows)
        return rows[order], None if self.balanced or len(rows) == len(y) else weight[order]


@dataclass(frozen=True)
class Validation:
    """``probability`` and ``predicted`` are for the ``rows`` that were held out."""

    scheme: str
    rows: np.ndarray
    probability: np.ndarray
    predicted: np.ndarray
    threshold: float
    recipe: Recipe


def check_enough(examples: Examples, what: str) -> None:
    """``what`` says what the positive class is, as in "flooded segments"."""
    floods, events = examples.y.sum(), len(np.unique(examples.event[examples.y]))
    if floods < MIN_FLOODED or events < MIN_EVENTS_WITH_FLOODS:
        raise InputError(
            f"The table has {floods:,} {what} in {events} events: too few to train on and to "
            f"validate, which takes {MIN_FLOODED} in {MIN_EVENTS_WITH_FLOODS} events."
        )
    if (dry := len(examples.y) - floods) < MIN_FLOODED:
        raise InputError(
            f"The table has {floods:,} {what} and only {dry} others. A model needs dry roads too; "
            "check the unit of the depths."
        )


def check_no_copy(examples: Examples, label: np.ndarray) -> None:
    for name, column in zip(factors.NAMES, examples.x.T, strict=True):
        if np.ptp(column) and abs(np.corrcoef(column, label)[0, 1]) > 0.9999:
            raise InputError(f"{name} is a copy of the label, so no score would mean anything.")


def cross_validate(examples: Examples, recipe: Recipe, folds: int) -> Validation:
    """Every event is held out once. A fold's threshold is chosen without its own predictions."""
    splits = _folds(examples, folds, recipe.seed)
    probability = _held_out(examples, recipe, splits)
    predicted = np.zeros(len(probability), bool)
    for others, own in splits:
        predicted[own] = probability[own] >= _threshold(examples.y[others], probability[others])
    scheme = f"{len(splits)}-fold cross-validation over whole events"
    threshold = _threshold(examples.y, probability)
    return Validation(scheme, np.arange(len(predicted)), probability, predicted, threshold, recipe)


def alternate_events(
    examples: Examples, recipe: Recipe, folds: int, tuned: bool = False, trials: int | None = None
) -> Validation:
    """The paper's split: by falling peak rain, every other event is a test event.

    The settings, if they are ``tuned``, and the threshold come from the other half alone.
    """
    peaks = np.bincount(examples.event, examples.x[:, 0]) / np.bincount(examples.event)
    tested = np.isin(examples.event, np.argsort(-peaks, kind="stable")[1::2])
    known = examples.part(~tested)
    splits = _folds(known, folds, recipe.seed)
    tuning_share = 0.9 if tuned else 0
    if tuned:
        with feedback.step("Searching the learner's grid", 0, tuning_share):
            recipe = _tuned(known, recipe, splits, trials)
    with feedback.step("", tuning_share, 1):
        threshold = _threshold(known.y, _held_out(known, recipe, splits))
    probability = recipe.fit(known).predict(examples.x[tested])
    scheme = "a test on every other event, in order of peak rain"
    rows = np.flatnonzero(tested)
    return Validation(scheme, rows, probability, probability >= threshold, threshold, recipe)


def _tuned(
    examples: Examples, recipe: Recipe, splits: Sequence[Fold], trials: int | None
) -> Recipe:
    """By recall on balanced training data, as in the paper; otherwise by average precision."""

    def with_settings(settings: Mapping[str, Any]) -> Recipe:
        return replace(recipe, settings={**recipe.settings, **settings})

    def score(settings: Mapping[str, Any]) -> float:
        probability = _held_out(examples, with_settings(settings), splits)
        if recipe.balanced:
            return float(np.mean(probability[examples.y] >= 0.5))
        return Ranking.of(examples.y, probability).average_precision()

    grid = presets.GRIDS[learners.tunable(recipe.learner)]
    return with_settings(tune(score, grid, sampler="grid", trials=trials, seed=recipe.seed))


def _folds(examples: Examples, folds: int, seed: int) -> list[Fold]:
    return validation.group_folds(examples.event, folds, seed, "events", examples.y * 1.0)


def _held_out(examples: Examples, recipe: Recipe, splits: Sequence[Fold]) -> np.ndarray:
    def fit_and_predict(fold: Fold) -> np.ndarray:
        return recipe.fit(examples.part(fold.train)).predict(examples.x[fold.test])

    return validation.out_of_fold(fit_and_predict, splits, len(examples.y))


def _threshold(y: np.ndarray, probability: np.ndarray) -> float:
    """Midway between the lowest probability that the best F1 accepts and the next one down."""
    lowest = Ranking.of(y, probability).best_f1_threshold()
    return float(lowest + probability[probability < lowest].max(initial=0)) / 2


def worst_roads_baseline(examples: Examples, segment: np.ndarray) -> np.ndarray:
    """How often each segment flooded in the other events: what a list of bad spots would say."""
    floods, events = np.bincount(segment, examples.y)[segment], np.bincount(segment)[segment]
    return (floods - examples.y) / np.maximum(events - 1, 1)
