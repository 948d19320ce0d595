"""CatBoost's symmetric trees, stored in its native JSON and evaluated from checked arrays."""

import json
from typing import Self

import numpy as np
from numba import njit

from floodxai.learn.model import Model, Scale, require

MAX_DEPTH = 12
BLOCK = 1024


class ObliviousTrees(Model):
    """Every node of a level shares one split, so a leaf's number is the bits of its tests."""

    kind = "catboost"

    def __init__(self, native_json: bytes, scale: Scale, width: int) -> None:
        self.scale, self.width, self._native_json = scale, width, native_json
        native = json.loads(native_json)
        trees = native["oblivious_trees"]
        multiplier, (self.bias,) = native["scale_and_bias"]
        self.depths = np.array([len(tree["splits"] or ()) for tree in trees], np.int64)
        depth = int(self.depths.max())
        require(depth <= MAX_DEPTH and len(trees) << depth < 2**26, "its trees are too large")
        self.features = np.zeros((len(trees), depth), np.int64)
        self.borders = np.zeros((len(trees), depth), np.float32)
        self.leaves = np.zeros((len(trees), 2**depth))
        self.covers = np.zeros((len(trees), 2**depth))
        for index, tree in enumerate(trees):
            for level, split in enumerate(tree["splits"] or ()):
                self.features[index, level] = split["float_feature_index"]
                self.borders[index, level] = split["border"]
            count = 2 ** self.depths[index]
            self.leaves[index, :count] = np.array(tree["leaf_values"], float) * multiplier
            self.covers[index, :count] = tree["leaf_weights"]
        require(((self.features >= 0) & (self.features < width)).all(), "a split has no feature")
        require(np.isfinite(self.leaves + self.covers + self.bias).all(), "a leaf is not a number")

    def margin(self, x: np.ndarray) -> np.ndarray:
        sums = _sum_leaves(self.columns(x), self.features, self.borders, self.depths, self.leaves)
        return sums + self.bias

    def to_bytes(self) -> bytes:
        return self._native_json

    @classmethod
    def from_bytes(cls, weights: bytes, scale: Scale, width: int) -> Self:
        return cls(weights, scale, width)


@njit(cache=True, nogil=True, inline="always")
def find_leaves(
    columns: np.ndarray, start: int, features: np.ndarray, borders: np.ndarray, leaf: np.ndarray
) -> None:
    """Fill ``leaf`` for the samples from ``start``. NaN fails every test, as in CatBoost."""
    leaf[:] = 0
    for level in range(len(features)):
        values = columns[features[level], start : start + len(leaf)]
        border, bit = borders[level], np.uint32(1 << level)
        for i in range(len(leaf)):
            leaf[i] |= bit if values[i] > border else np.uint32(0)


@njit(cache=True, nogil=True)
def _sum_leaves(
    columns: np.ndarray,
    features: np.ndarray,
    borders: np.ndarray,
    depths: np.ndarray,
    leaves: np.ndarray,
) -> np.ndarray:
    sums = np.zeros(columns.shape[1])
    buffer = np.empty(BLOCK, np.uint32)
    for start in range(0, len(sums), BLOCK):
        block = sums[start : start + BLOCK]
        leaf = buffer[: len(block)]
        for tree in range(len(depths)):
            find_leaves(columns, start, features[tree, : depths[tree]], borders[tree], leaf)
            values = leaves[tree]
            for i in range(len(block)):
                block[i] += values[leaf[i]]
    return sums
