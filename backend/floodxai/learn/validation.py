"""The one cross-validation: hold out what will be unseen in use."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from floodxai.runtime import executor
from floodxai.runtime.errors import InputError


class Fold(NamedTuple):
    """Row numbers. It unpacks as the pair that scikit-learn's ``cv`` argument takes."""

    train: np.ndarray
    test: np.ndarray


def assign_folds(
    groups: np.ndarray, folds: int, seed: int, weight: np.ndarray | None = None
) -> np.ndarray:
    """A fold number for each row that keeps groups whole and shares ``weight`` about evenly.

    Groups are dealt heaviest first, a round at a time, in a seeded order within each round.
    """
    _, member = np.unique(groups, return_inverse=True)
    totals = np.bincount(member, weight)
    generator = np.random.default_rng(seed)
    shuffled = generator.permutation(len(totals))
    heaviest_first = shuffled[np.argsort(-totals[shuffled], kind="stable")]
    rounds = [generator.permutation(folds) for _ in range(0, len(totals), folds)]
    fold_of_group = np.empty(len(totals), int)
    fold_of_group[heaviest_first] = np.concatenate(rounds)[: len(totals)]
    return fold_of_group[member]


def group_folds(
    groups: np.ndarray, folds: int, seed: int, what: str, weight: np.ndarray | None = None
) -> list[Fold]:
    """Folds that hold out whole groups: ``what`` names them, as in "events" or "basins"."""
    count = len(np.unique(groups))
    if count < 2:
        raise InputError(f"Validation holds out whole {what}, and needs at least two of them.")
    fold = assign_folds(groups, min(folds, count), seed, weight)
    return [Fold(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]


def out_of_fold(
    fit_and_predict: Callable[[Fold], np.ndarray], folds: Sequence[Fold], rows: int
) -> np.ndarray:
    """Each row's prediction from the fold that held it out, or NaN if none did.

    Scaling, imputing, selection and tuning belong inside ``fit_and_predict``.
    """
    parts = list(executor.map_tasks(fit_and_predict, folds))
    predictions = np.full((rows, *parts[0].shape[1:]), np.nan)
    for fold, part in zip(folds, parts, strict=True):
        predictions[fold.test] = part
    return predictions
