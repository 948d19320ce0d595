"""A stack of fully connected layers as plain arrays. One layer alone is a linear model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from floodxai.learn.model import Model, Scale, pack, require, unpack

ACTIVATIONS = ("relu", "tanh")
_BLOCK = 1024


@dataclass(frozen=True)
class Scaling:
    """Standardises features. A missing value becomes the training mean."""

    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray) -> Self:
        known = np.ma.masked_invalid(x.astype(float))
        centre, spread = (
            np.ma.filled(s, 0).astype(np.float32) for s in (known.mean(0), known.std(0))
        )
        return cls(centre, np.where(spread > 1e-6 * np.abs(centre), spread, np.float32(1)))

    def apply(self, x: np.ndarray) -> np.ndarray:
        scaled = (x.astype(np.float32, copy=False) - self.centre) / self.spread
        scaled[np.isnan(scaled)] = 0
        return scaled


class Dense(Model):
    """Each layer is its weights, as (inputs, outputs), and its biases. The last has one output."""

    kind = "dense"

    def __init__(
        self,
        scaling: Scaling,
        layers: Sequence[tuple[np.ndarray, np.ndarray]],
        activation: str,
        scale: Scale,
    ) -> None:
        self.scaling, self.activation = scaling, activation
        self.scale, self.width = scale, len(scaling.centre)
        self.layers = [(np.array(w, np.float32), np.array(b, np.float32)) for w, b in layers]
        require(activation in ACTIVATIONS, "its activation is unknown")
        require(scaling.centre.shape == scaling.spread.shape == (self.width,), "its scaling is odd")
        require(all(np.isfinite(a).all() for a in self._arrays().values()), "a weight is no number")
        require((scaling.spread > 0).all(), "a feature has no spread")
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
            signal = self.scaling.apply(x[start : start + _BLOCK])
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
            "centre": self.scaling.centre,
            "spread": self.scaling.spread,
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
        scaling = Scaling(a["centre"].astype(np.float32), a["spread"].astype(np.float32))
        require(scaling.centre.shape == (width,), "it has another number of features")
        return cls(scaling, layers, ACTIVATIONS[a["activation"].item()], scale)
