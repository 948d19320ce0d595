"""CatBoost's symmetric trees, stored in its native JSON and evaluated from checked arrays."""

import json
from typing import Self

import numpy as np
from numba import njit

from floodxai.learn.forest import Forest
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

    def as_forest(self) -> Forest:
        """The same trees node by node, as other libraries take them."""
        trees = []
        for tree, depth in enumerate(self.depths):
            # Node n has the children 2n + 1 and 2n + 2. The root makes the highest level's test.
            level = np.repeat(np.arange(depth)[::-1], 2 ** np.arange(depth))
            splits, no_split = np.arange(len(level)), np.full(2**depth, -1)
            # A Forest has no empty leaves.
            covers = np.maximum(self.covers[tree, : 2**depth], 1e-12)
            rows = [covers.reshape(2**row, -1).sum(axis=1) for row in range(depth + 1)]
            leaves = self.leaves[tree, : 2**depth] + (self.bias if tree == 0 else 0)
            trees.append(
                {
                    "left": np.append(2 * splits + 1, no_split),
                    "right": np.append(2 * splits + 2, no_split),
                    "feature": np.append(self.features[tree, level], no_split),
                    "threshold": np.append(self.borders[tree, level], no_split),
                    "missing_left": np.ones(len(splits) + len(leaves), bool),
                    "value": np.append(np.zeros(len(splits)), leaves),
                    "cover": np.concatenate(rows),
                }
            )
        return Forest.from_trees(trees, self.scale, self.width)

    def to_bytes(self) -> bytes:
        return self._native_json

    @classmethod
    def from_bytes(cls, weights: bytes, scale: Scale, width: int) -> Self:
        return cls(weights, scale, width)


@njit(cache=True, nogil=True, inline="always")
def find_leaves(
    columns: np.ndarray, start: int, features: np.ndarray, borders: np.ndarray, leaf: np.ndarray
) -> None:
    """Fill ``leaf`` for the samples from ``start``. NaN fails every test, as in CatBoost.

    The first five levels, which are all that the default model has, share one pass.
    """
    fused = 5 if len(features) >= 5 else 0
    if fused:
        v0, v1 = columns[features[0], start:], columns[features[1], start:]
        v2, v3 = columns[features[2], start:], columns[features[3], start:]
        v4 = columns[features[4], start:]
        b0, b1, b2, b3, b4 = borders[0], borders[1], borders[2], borders[3], borders[4]
        for i in range(len(leaf)):
            low = (v0[i] > b0) | (v1[i] > b1) << 1 | (v2[i] > b2) << 2
            leaf[i] = np.uint8(low | (v3[i] > b3) << 3 | (v4[i] > b4) << 4)
    else:
        leaf[:] = 0
    for level in range(fused, len(features)):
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
    """Four trees are added in one pass, which spares three of four loads and stores of the sum."""
    sums = np.zeros(columns.shape[1])
    buffer, nothing = np.zeros((4, BLOCK), np.uint32), np.zeros(leaves.shape[1])
    for start in range(0, len(sums), BLOCK):
        block = sums[start : start + BLOCK]
        for first in range(0, len(depths), 4):
            count = min(4, len(depths) - first)
            for tree in range(first, first + count):
                leaf = buffer[tree - first, : len(block)]
                find_leaves(columns, start, features[tree, : depths[tree]], borders[tree], leaf)
            a = leaves[first]
            b = leaves[first + 1] if count > 1 else nothing
            c = leaves[first + 2] if count > 2 else nothing
            d = leaves[first + 3] if count > 3 else nothing
            p, q, r, s = buffer[0], buffer[1], buffer[2], buffer[3]
            for i in range(len(block)):
                block[i] += (a[p[i]] + b[q[i]]) + (c[r[i]] + d[s[i]])
    return sums
