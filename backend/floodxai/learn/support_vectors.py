"""A support vector machine with a radial kernel, as plain arrays."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from floodxai.learn import scaling
from floodxai.learn.model import Model, Scale, pack, require, unpack

_KERNEL_VALUES_IN_CACHE = 2**17


class SupportVectors(Model):
    """The margin is ``bias + sum(weights * exp(-gamma * squared distance to vectors))``."""

    kind = "svm"

    def __init__(self, arrays: Mapping[str, np.ndarray], scale: Scale, width: int) -> None:
        self.scale, self.width = scale, width
        names = ("knots", "vectors", "weights", "gamma", "bias")
        a = self.arrays = {name: np.array(arrays[name], np.float32) for name in names}
        scaling.check_knots(a["knots"], width)
        require(a["weights"].ndim == 1 and a["weights"].size, "it has no support vectors")
        require(a["vectors"].shape == (len(a["weights"]), width), "its vectors are misshapen")
        require(a["gamma"].size == a["bias"].size == 1 and a["gamma"] > 0, "its kernel is invalid")
        require(all(np.isfinite(array).all() for array in a.values()), "a weight is not a number")

    def margin(self, x: np.ndarray) -> np.ndarray:
        a = self.arrays
        points, vectors = scaling.scale(self.columns(x).T, a["knots"]), a["vectors"]
        # With the squared lengths as two more columns, one product gives every exponent.
        left = np.column_stack([points, (points**2).sum(axis=1), np.ones(len(points), np.float32)])
        right = -a["gamma"] * np.vstack(
            [-2 * vectors.T, np.ones_like(a["weights"]), (vectors**2).sum(axis=1)]
        )
        margin = np.empty(len(x))
        rows = max(16, _KERNEL_VALUES_IN_CACHE // len(vectors))
        for start in range(0, len(x), rows):
            kernel = left[start : start + rows] @ right
            margin[start : start + rows] = np.exp(kernel, out=kernel) @ a["weights"]
        return margin + a["bias"].item()

    def to_bytes(self) -> bytes:
        return pack(self.arrays)

    @classmethod
    def from_bytes(cls, weights: bytes, scale: Scale, width: int) -> Self:
        return cls(unpack(weights), scale, width)
