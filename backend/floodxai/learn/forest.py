"""Ordinary decision trees as plain arrays."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numba import njit

from floodxai.learn.model import Model, Scale, pack, require, unpack

MAX_DEPTH = 1000
_BLOCK = 16384
_ARRAY_TYPES: dict[str, Any] = {
    "starts": np.int64,
    "left": np.int32,
    "right": np.int32,
    "feature": np.int32,
    "threshold": np.float64,
    "missing_left": np.bool_,
    "value": np.float64,
    "cover": np.float64,
}


class Forest(Model):
    """Trees whose leaf values add up to the margin.

    Tree ``t`` owns nodes ``starts[t]`` to ``starts[t + 1]``. Children are numbered within their
    tree, after their parent, and are -1 at a leaf. A sample goes left if it is at most the
    threshold. ``cover`` is the training weight that reached a node.
    """

    kind = "forest"

    def __init__(self, arrays: Mapping[str, np.ndarray], scale: Scale, width: int) -> None:
        self.scale, self.width = scale, width
        self.arrays = {name: np.array(arrays[name], kind) for name, kind in _ARRAY_TYPES.items()}
        self._check()

    @classmethod
    def from_trees(
        cls, trees: Sequence[Mapping[str, np.ndarray]], scale: Scale, width: int
    ) -> Self:
        arrays = {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]}
        arrays["starts"] = np.cumsum([0, *(len(tree["left"]) for tree in trees)])
        return cls(arrays, scale, width)

    def _check(self) -> None:
        a = self.arrays
        starts, nodes = a["starts"], len(a["left"])
        require(
            all(a[n].shape == (nodes,) for n in a if n != "starts"), "its arrays differ in size"
        )
        require(starts.ndim == 1 and len(starts) > 1, "it has no trees")
        sizes = np.diff(starts)
        require(starts[0] == 0 and starts[-1] == nodes and (sizes > 0).all(), "its trees overlap")
        split = a["left"] != -1
        offset, size = np.repeat(starts[:-1], sizes)[split], np.repeat(sizes, sizes)[split]
        own = np.flatnonzero(split) - offset
        children = np.stack([a["left"][split], a["right"][split]])
        require(((children > own) & (children < size)).all(), "a node points outside its tree")
        parents = np.bincount((children + offset).ravel(), minlength=nodes)
        require(parents.max() <= 1 and parents.sum() == nodes - len(sizes), "a node is shared")
        require((a["right"][~split] == -1).all(), "a leaf has a child")
        require(_depth(starts, a["left"], a["right"]) <= MAX_DEPTH, "a tree is too deep")
        used = a["feature"][split]
        require(((used >= 0) & (used < self.width)).all(), "a split has no feature")
        require(np.isfinite(a["value"] + a["cover"]).all(), "a leaf is not a number")
        require((a["cover"] > 0).all(), "a node has no training weight")

    def margin(self, x: np.ndarray) -> np.ndarray:
        names = ("starts", "left", "right", "feature", "threshold", "missing_left", "value")
        margin = _sum_trees(self.columns(x), *(self.arrays[name] for name in names))
        return margin.clip(0, 1) if self.scale == "probability" else margin

    def to_bytes(self) -> bytes:
        return pack(self.arrays)

    @classmethod
    def from_bytes(cls, weights: bytes, scale: Scale, width: int) -> Self:
        return cls(unpack(weights), scale, width)


@njit(cache=True, nogil=True)
def _depth(starts: np.ndarray, left: np.ndarray, right: np.ndarray) -> int:
    depths = np.zeros(len(left), np.int64)
    for tree, root in enumerate(starts[:-1]):
        for node in range(root, starts[tree + 1]):
            if left[node] >= 0:
                depths[root + left[node]] = depths[root + right[node]] = depths[node] + 1
    return depths.max()


@njit(cache=True, nogil=True)
def _sum_trees(
    columns: np.ndarray,
    starts: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
    value: np.ndarray,
) -> np.ndarray:
    """Sort a block of samples down each tree, which needs no branch that depends on the data."""
    sums = np.zeros(columns.shape[1])
    one = np.uint64(1)
    # A split reads its samples from one row and writes them, left ones first, to the other.
    members = np.empty((2, _BLOCK), np.uint16)
    pending = np.empty((MAX_DEPTH + 2, 4), np.int64)
    for start in range(0, len(sums), _BLOCK):
        block = sums[start : start + _BLOCK]
        for root in starts[:-1]:
            for i in range(len(block)):
                members[0, i] = i
            pending[0], waiting = (root, 0, len(block), 0), 1
            while waiting:
                waiting -= 1
                node, low, high, row = pending[waiting]
                arrived = members[row, low:high]
                if left[node] < 0:
                    leaf = value[node]
                    for i in arrived:
                        block[i] += leaf
                    continue
                values, limit = columns[feature[node], start:], threshold[node]
                sorted_, front, back = members[1 - row], np.uint64(low), np.uint64(high - 1)
                gaps_go_left = missing_left[node]
                for i in arrived:
                    goes_left = not values[i] > limit if gaps_go_left else values[i] <= limit
                    sorted_[front] = sorted_[back] = i
                    front += np.uint64(goes_left)
                    back += np.uint64(goes_left) - one
                middle = np.int64(front)
                pending[waiting] = root + right[node], middle, high, 1 - row
                waiting += middle < high
                pending[waiting] = root + left[node], low, middle, 1 - row
                waiting += low < middle
    return sums
