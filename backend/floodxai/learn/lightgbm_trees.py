"""LightGBM's trees, stored in its native text and evaluated from checked arrays."""

from typing import Any, Self

import numpy as np

from floodxai.learn.forest import Forest
from floodxai.learn.model import Model, Scale, require

_OBJECTIVES: dict[Scale, tuple[str, ...]] = {
    "log-odds": ("binary sigmoid:1",),
    "value": ("regression", "regression_l1", "huber", "fair", "quantile"),
}
# The bits of a split's decision_type.
_CATEGORICAL, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8


class LightGBMTrees(Model):
    """Predicts without LightGBM, whose own loader trusts the file."""

    kind = "lightgbm"

    def __init__(self, native_text: bytes, scale: Scale, width: int) -> None:
        self.scale, self.width, self._native_text = scale, width, native_text
        body, end, _ = native_text.decode().partition("end of trees")
        header, *trees = map(_fields, body.split("\nTree="))
        require(end and trees, "it is cut short")
        require(header["objective"] in _OBJECTIVES[scale], "its objective is unknown")
        require("average_output" not in header, "its trees are averaged")
        self.forest = Forest.from_trees([_nodes(tree) for tree in trees], scale, width)

    def margin(self, x: np.ndarray) -> np.ndarray:
        return self.forest.margin(x)

    def to_bytes(self) -> bytes:
        return self._native_text

    @classmethod
    def from_bytes(cls, weights: bytes, scale: Scale, width: int) -> Self:
        return cls(weights, scale, width)


def _fields(block: str) -> dict[str, str]:
    return {key: value for key, _, value in (line.partition("=") for line in block.splitlines())}


def _nodes(tree: dict[str, str]) -> dict[str, np.ndarray]:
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
