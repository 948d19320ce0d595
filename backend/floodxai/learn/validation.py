"""The one cross-validation: hold out what will be unseen in use."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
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
    groups: np.ndarray,
    folds: int = 5,
    seed: int = 0,
    what: str = "groups",
    weight: np.ndarray | None = None,
) -> list[Fold]:
    """Folds that hold out whole groups, such as storms, years or basins.

    Rows of one group share their weather or their land, so a split between them would test a model
    on what it has all but seen (Roberts et al. 2017, doi:10.1111/ecog.02881).

    Args:
        groups: The group of each row.
        folds: How many folds to make. With fewer groups, each is a fold.
        seed: Decides which groups are held out together.
        what: The name of the groups, for the message if there is only one.
        weight: Of each row. The folds share it about evenly; by default they share the rows.

    Returns:
        Pairs of training and test row numbers, which scikit-learn takes as ``cv``.

    Example:
        >>> years = np.array([2019, 2019, 2020, 2021, 2021])
        >>> sorted(years[test].tolist() for train, test in group_folds(years))
        [[2019, 2019], [2020], [2021, 2021]]
    """
    count = len(np.unique(groups))
    if count < 2:
        raise InputError(f"Validation holds out whole {what}, and needs at least two of them.")
    fold = assign_folds(groups, min(folds, count), seed, weight)
    return [Fold(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]


@dataclass(frozen=True)
class SpatialBlocks:
    """Holds out whole blocks of land, and keeps training points away from them.

    Neighbouring cells are near copies of each other, so a random split tests a model on what it has
    all but seen (Roberts et al. 2017, doi:10.1111/ecog.02881).

    Args:
        blocks: The points' bounding box is cut into this many rectangles each way.
        folds: How many folds share the blocks.
        buffer_m: Points this near to a held-out block are not trained on.
        seed: Decides which blocks are held out together.

    Example:
        >>> metres = np.array([[0, 0], [400, 0], [600, 0], [1000, 0]])
        >>> splitter = SpatialBlocks(blocks=2, folds=2, buffer_m=150)
        >>> sorted((train.tolist(), test.tolist()) for train, test in splitter.split(metres))
        [([0], [2, 3]), ([3], [0, 1])]
    """

    blocks: int = 5
    folds: int = 5
    buffer_m: float = 0.0
    seed: int = 0

    def block_size_m(self, positions: np.ndarray) -> np.ndarray:
        """A block's width and height."""
        return np.maximum(np.ptp(positions, axis=0), 1e-9) / self.blocks

    def block_of(self, positions: np.ndarray) -> np.ndarray:
        """The number of each point's block."""
        steps = (positions - positions.min(axis=0)) / self.block_size_m(positions)
        across, up = np.minimum(steps.astype(int), self.blocks - 1).T
        return across * self.blocks + up

    def get_n_splits(self, *data: object, **named: object) -> int:
        """The number of folds, as scikit-learn asks for it."""
        return self.folds

    def split(
        self, positions: np.ndarray, y: np.ndarray | None = None, groups: None = None
    ) -> Iterator[Fold]:
        """Yield the training and test row numbers of each fold.

        Args:
            positions: The easting and northing of each point, in metres.
            y: Labels of 0 and 1. The folds share the 1s as evenly as whole blocks allow.
            groups: Unused; scikit-learn passes it.
        """
        positions = np.asarray(positions, float)
        block, size = self.block_of(positions), self.block_size_m(positions)
        positives = None if y is None else np.asarray(y, float)
        fold = assign_folds(block, self.folds, self.seed, weight=positives)
        corner = positions.min(axis=0)
        for held_out in np.unique(fold):
            test = fold == held_out
            near = test.copy()
            for number in np.unique(block[test]):
                across, up = divmod(number, self.blocks)
                centre = corner + size * [across + 0.5, up + 0.5]
                near |= (np.abs(positions - centre) <= size / 2 + self.buffer_m).all(axis=1)
            yield Fold(np.flatnonzero(~near), np.flatnonzero(test))


def stratified_split(
    target: np.ndarray, share: float, generator: np.random.Generator | None = None
) -> Fold:
    """The papers' random split, which flatters a model: a ``share`` of the rows, alike in target.

    Classes, which are integers, each give that share. A quantity is sorted and cut into as many
    strata as there are rows to hold out, and each gives one. Without a ``generator`` the first rows
    are taken, for data that are in random order already.
    """
    if target.dtype.kind == "f":
        strata = np.array_split(
            np.argsort(target, kind="stable"), max(2, round(share * len(target)))
        )
        held = [[rows[generator.integers(len(rows)) if generator else 0]] for rows in strata]
    else:
        classes = [np.flatnonzero(target == label) for label in np.unique(target)]
        classes = [generator.permutation(rows) if generator else rows for rows in classes]
        held = [rows[: round(share * len(rows))].tolist() for rows in classes]
    is_test = np.isin(np.arange(len(target)), np.concatenate(held))
    return Fold(np.flatnonzero(~is_test), np.flatnonzero(is_test))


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
