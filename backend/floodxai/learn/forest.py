"""Ordinary decision trees as plain arrays."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numba import njit

from floodxai.learn.model import Model, Scale, pack, require, unpack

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
    sums = np.zeros(columns.shape[1])
    for block in range(0, len(sums), 4096):
        for root in starts[:-1]:
            for i in range(block, min(block + 4096, len(sums))):
                node = root
                while left[node] >= 0:
                    x = columns[feature[node], i]
                    goes_left = x <= threshold[node] or (x != x and missing_left[node])
                    node = root + (left[node] if goes_left else right[node])
                sums[i] += value[node]
    return sums
