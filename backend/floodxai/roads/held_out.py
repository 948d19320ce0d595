"""Predicts events that the classifier has not seen: to validate it, and to tune it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from floodxai.learn import learners, validation
from floodxai.learn.scores import Ranking
from floodxai.learn.tuning import tune
from floodxai.learn.validation import Fold
from floodxai.roads.examples import MIN_EVENTS_WITH_FLOODS, Examples
from floodxai.roads.learner_settings import GRIDS
from floodxai.roads.training import Trainer


@dataclass(frozen=True)
class Validation:
    """``probability`` and ``predicted`` are for the ``rows`` that were held out."""

    scheme: str
    rows: np.ndarray
    probability: np.ndarray
    predicted: np.ndarray
    threshold: float


def cross_validate(examples: Examples, trainer: Trainer, folds: int) -> Validation:
    """Every event is held out once. A fold's threshold is chosen without its own predictions."""
    splits = _folds(examples, folds, trainer.seed)
    probability = _held_out(examples, trainer, splits)
    predicted = np.zeros(len(probability), bool)
    for others, own in splits:
        predicted[own] = probability[own] >= _threshold(examples.y[others], probability[others])
    scheme = f"{len(splits)}-fold cross-validation over whole events"
    threshold = _threshold(examples.y, probability)
    return Validation(scheme, np.arange(len(predicted)), probability, predicted, threshold)


def alternate_events(examples: Examples) -> np.ndarray:
    """The paper's split: by falling peak rain, every other event is a test event."""
    peaks = np.bincount(examples.event, examples.x[:, 0]) / np.bincount(examples.event)
    return np.isin(examples.event, np.argsort(-peaks, kind="stable")[1::2])


def validate_on_alternate_events(examples: Examples, trainer: Trainer, folds: int) -> Validation:
    """The threshold comes from the training half alone."""
    tested = alternate_events(examples)
    known = examples.part(~tested)
    threshold = _threshold(known.y, _held_out(known, trainer, _folds(known, folds, trainer.seed)))
    probability = trainer.fit(known).predict(examples.x[tested])
    scheme = "a test on every other event, in order of peak rain"
    rows = np.flatnonzero(tested)
    return Validation(scheme, rows, probability, probability >= threshold, threshold)


def tuned(examples: Examples, trainer: Trainer, folds: int, trials: int | None) -> Trainer:
    """By recall on balanced training data, as in the paper; otherwise by average precision.

    The search sees only the training half of ``alternate_events``.
    """
    examples = examples.part(~alternate_events(examples))
    splits = _folds(examples, folds, trainer.seed)

    def with_settings(settings: Mapping[str, Any]) -> Trainer:
        return replace(trainer, settings={**trainer.settings, **settings})

    def score(settings: Mapping[str, Any]) -> float:
        probability = _held_out(examples, with_settings(settings), splits)
        if trainer.balanced:
            return float(np.mean(probability[examples.y] >= 0.5))
        return Ranking.of(examples.y, probability).average_precision()

    grid = GRIDS[learners.tunable(trainer.learner)]
    return with_settings(tune(score, grid, sampler="grid", trials=trials, seed=trainer.seed))


def _folds(examples: Examples, folds: int, seed: int) -> list[Fold]:
    storms = examples.storms()
    if len(np.unique(storms[examples.y])) < MIN_EVENTS_WITH_FLOODS:
        storms = examples.event
    return validation.group_folds(storms, folds, seed, "events", examples.y * 1.0)


def _held_out(examples: Examples, trainer: Trainer, splits: Sequence[Fold]) -> np.ndarray:
    def fit_and_predict(fold: Fold) -> np.ndarray:
        return trainer.fit(examples.part(fold.train)).predict(examples.x[fold.test])

    return validation.out_of_fold(fit_and_predict, splits, len(examples.y))


def _threshold(y: np.ndarray, probability: np.ndarray) -> float:
    """Midway between the lowest probability that the best F1 accepts and the next one down."""
    lowest = Ranking.of(y, probability).best_f1_threshold()
    return float(lowest + probability[probability < lowest].max(initial=0)) / 2
