"""Spatial cross-validation: hold out whole blocks, and keep training data away from them.

Neighbouring cells are near copies of each other, so a random split tests a model on what it has
all but seen (Roberts et al. 2017, doi:10.1111/ecog.02881).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from floodxai.learn.validation import Fold, assign_folds


@dataclass(frozen=True)
class SpatialBlocks:
    """A scikit-learn splitter for points in metres, over ``blocks`` by ``blocks`` rectangles.

    Given labels, it shares the positives between the folds as evenly as whole blocks allow.
    """

    blocks: int = 5
    folds: int = 5
    buffer_m: float = 0.0
    seed: int = 0

    def block_size_m(self, positions: np.ndarray) -> np.ndarray:
        return np.maximum(np.ptp(positions, axis=0), 1e-9) / self.blocks

    def block_of(self, positions: np.ndarray) -> np.ndarray:
        steps = (positions - positions.min(axis=0)) / self.block_size_m(positions)
        return np.minimum(steps.astype(int), self.blocks - 1) @ [self.blocks, 1]

    def get_n_splits(self, *data: object) -> int:
        return self.folds

    def split(
        self, positions: np.ndarray, y: np.ndarray | None = None, groups: None = None
    ) -> Iterator[Fold]:
        block, size = self.block_of(positions), self.block_size_m(positions)
        fold = assign_folds(block, self.folds, self.seed, None if y is None else y.astype(float))
        for held_out in np.unique(fold):
            test = fold == held_out
            near = test.copy()
            for number in np.unique(block[test]):
                centre = positions.min(axis=0) + (np.add(divmod(number, self.blocks), 0.5)) * size
                near |= (np.abs(positions - centre) <= size / 2 + self.buffer_m).all(axis=1)
            yield Fold(np.flatnonzero(~near), np.flatnonzero(test))
