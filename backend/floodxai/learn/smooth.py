"""Smooth models as plain arrays: a linear model, a perceptron and a support vector machine."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from floodxai.learn import scaling
from floodxai.learn.model import Model, Scale, pack, require, unpack
from floodxai.learn.scaling import Standardiser

ACTIVATIONS = ("relu", "tanh")
_BLOCK = 1024
_KERNEL_VALUES_IN_CACHE = 2**17


class Dense(Model):
    """Each layer is its weights, as (inputs, outputs), and its biases. The last has one output.

    One layer alone is a linear model.
    """

    kind = "dense"

    def __init__(
        self,
        standardiser: Standardiser,
        layers: Sequence[tuple[np.ndarray, np.ndarray]],
        activation: str,
        scale: Scale,
    ) -> None:
        self.standardiser, self.activation = standardiser, activation
        self.scale, self.width = scale, len(standardiser.centre)
        self.layers = [(np.array(w, np.float32), np.array(b, np.float32)) for w, b in layers]
        require(activation in ACTIVATIONS, "its activation is unknown")
        require(
            standardiser.centre.shape == standardiser.spread.shape == (self.width,),
            "its scaling is odd",
        )
        require(all(np.isfinite(a).all() for a in self._arrays().values()), "a weight is no number")
        require((standardiser.spread > 0).all(), "a feature has no spread")
        inputs = self.width
        for weights, biases in self.layers:
            fits = biases.ndim == 1 and weights.shape == (inputs, len(biases))
            require(fits, "its layers do not fit together")
            inputs = len(biases)
        require(self.layers and inputs == 1, "it does not end in one output")

    def margin(self, x: np.ndarray) -> np.ndarray:
        require(x.shape[1:] == (self.width,), f"expected {self.width} features, got {x.shape}")
        margin = np.empty(len(x))
        for start in range(0, len(x), _BLOCK):
            signal = self.standardiser.apply(x[start : start + _BLOCK])
            for index, (weights, biases) in enumerate(self.layers):
                if index and self.activation == "tanh":
                    np.tanh(signal, out=signal)
                elif index:
                    np.maximum(signal, 0, out=signal)
                signal = signal @ weights
                signal += biases
            margin[start : start + _BLOCK] = signal[:, 0]
        return margin

    def _arrays(self) -> Mapping[str, np.ndarray]:
        arrays = {
            "centre": self.standardiser.centre,
            "spread": self.standardiser.spread,
            "activation": np.array([ACTIVATIONS.index(self.activation)]),
        }
        for index, (weights, biases) in enumerate(self.layers):
            arrays |= {f"weights_{index}": weights, f"biases_{index}": biases}
        return arrays

    def to_bytes(self) -> bytes:
        return pack(self._arrays())

    @classmethod
    def from_bytes(cls, weights: bytes, scale: Scale, width: int) -> Self:
        a = unpack(weights)
        count = sum(name.startswith("weights_") for name in a)
        layers = [(a[f"weights_{index}"], a[f"biases_{index}"]) for index in range(count)]
        standardiser = Standardiser(a["centre"].astype(np.float32), a["spread"].astype(np.float32))
        require(standardiser.centre.shape == (width,), "it has another number of features")
        return cls(standardiser, layers, ACTIVATIONS[a["activation"].item()], scale)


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
