"""Ordinary decision trees as plain arrays: scikit-learn's, XGBoost's and LightGBM's.

The boosters are stored in their native formats but read here, since their own loaders trust the
file.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numba import njit
from pydantic_core import from_json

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
_XGBOOST_OBJECTIVES: dict[Scale, tuple[str, ...]] = {
    "log-odds": ("binary:logistic",),
    "value": ("reg:squarederror", "reg:absoluteerror", "reg:pseudohubererror", "reg:quantileerror"),
}
_LIGHTGBM_OBJECTIVES: dict[Scale, tuple[str, ...]] = {
    "log-odds": ("binary sigmoid:1",),
    "value": ("regression", "regression_l1", "huber", "fair", "quantile"),
}
# The bits of a LightGBM split's decision_type.
_CATEGORICAL, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8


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
        return cls(_end_to_end(trees), scale, width)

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


class _NativeForest(Forest):
    """A forest that is stored as its library wrote it."""

    def __init__(self, native: bytes, scale: Scale, width: int) -> None:
        self._native = native
        super().__init__(self._read(native, scale), scale, width)

    @abstractmethod
    def _read(self, native: bytes, scale: Scale) -> dict[str, np.ndarray]: ...

    def to_bytes(self) -> bytes:
        return self._native

    @classmethod
    def from_bytes(cls, weights: bytes, scale: Scale, width: int) -> Self:
        return cls(weights, scale, width)


class XGBoostTrees(_NativeForest):
    kind = "xgboost"

    def _read(self, native: bytes, scale: Scale) -> dict[str, np.ndarray]:
        learner = from_json(native)["learner"]
        require(
            learner["objective"]["name"] in _XGBOOST_OBJECTIVES[scale], "its objective is unknown"
        )
        trees = learner["gradient_booster"]["model"]["trees"]

        def joined(key: str, kind: Any) -> np.ndarray:
            return np.concatenate([np.array(tree[key], kind) for tree in trees])

        left, conditions = joined("left_children", np.int32), joined("split_conditions", np.float32)
        starts = np.cumsum([0, *(len(tree["left_children"]) for tree in trees)])
        # A leaf keeps its value where a split keeps its threshold.
        value = np.where(left == -1, conditions.astype(float), 0)
        value[: starts[1]] += _xgboost_intercept(
            learner["learner_model_param"]["base_score"], scale
        )
        return {
            "starts": starts,
            "left": left,
            "right": joined("right_children", np.int32),
            "feature": joined("split_indices", np.int32),
            # XGBoost goes left below the threshold, and a Forest at or below it.
            "threshold": np.nextafter(conditions, np.float32(-np.inf)),
            "missing_left": joined("default_left", bool),
            "value": value,
            "cover": joined("sum_hessian", float),
        }


class LightGBMTrees(_NativeForest):
    kind = "lightgbm"

    def _read(self, native: bytes, scale: Scale) -> dict[str, np.ndarray]:
        body, end, _ = native.decode().partition("end of trees")
        header, *trees = map(_lightgbm_fields, body.split("\nTree="))
        require(end and trees, "it is cut short")
        require(header["objective"] in _LIGHTGBM_OBJECTIVES[scale], "its objective is unknown")
        require("average_output" not in header, "its trees are averaged")
        return _end_to_end([_lightgbm_nodes(tree) for tree in trees])


def _end_to_end(trees: Sequence[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    arrays = {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]}
    return arrays | {"starts": np.cumsum([0, *(len(tree["left"]) for tree in trees)])}


def _xgboost_intercept(base_score: object, scale: Scale) -> float:
    base = float(np.float32(str(base_score).strip("[]")))
    if scale == "value":
        return base
    require(0 < base < 1, "its base score is not a probability")
    return float(np.log(base / (1 - base)))


def _lightgbm_fields(block: str) -> dict[str, str]:
    return {key: value for key, _, value in (line.partition("=") for line in block.splitlines())}


def _lightgbm_nodes(tree: dict[str, str]) -> dict[str, np.ndarray]:
    """The tree's splits, then its leaves. LightGBM numbers the leaves -1, -2 and so on."""

    def numbers(key: str, kind: Any) -> np.ndarray:
        return np.array(tree[key].split(), kind)

    leaves, threshold = numbers("leaf_value", float), numbers("threshold", float)
    decision = numbers("decision_type", int)
    require(not (decision & (_CATEGORICAL | _ZERO_IS_MISSING)).any(), "a split is of another kind")
    require(tree.get("is_linear", "0") == "0", "its leaves are linear")

    def with_leaves(splits: np.ndarray, filler: int = 0) -> np.ndarray:
        return np.append(splits, np.full(len(leaves), filler))

    def children(key: str) -> np.ndarray:
        child = numbers(key, int)
        return with_leaves(np.where(child < 0, len(threshold) + ~child, child), -1)

    # Where training met no gap, LightGBM reads one as zero.
    missing_left = np.where(decision & _NAN_IS_MISSING, decision & _DEFAULT_LEFT, threshold >= 0)
    cover = np.append(numbers("internal_count", float), numbers("leaf_count", float))
    return {
        "left": children("left_child"),
        "right": children("right_child"),
        "feature": with_leaves(numbers("split_feature", int)),
        "threshold": with_leaves(threshold),
        "missing_left": with_leaves(missing_left),
        "value": np.append(np.zeros(len(threshold)), leaves),
        "cover": cover if len(threshold) else np.ones(1),
    }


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
                    # It is written at both ends, and only the end that it belongs to moves on.
                    sorted_[front] = sorted_[back] = i
                    front += np.uint64(goes_left)
                    back += np.uint64(goes_left) - one
                middle = np.int64(front)
                pending[waiting] = root + right[node], middle, high, 1 - row
                waiting += middle < high
                pending[waiting] = root + left[node], low, middle, 1 - row
                waiting += low < middle
    return sums
