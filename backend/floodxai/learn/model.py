"""What every trained model can do, whichever library trained it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Literal, Self

import numpy as np
import safetensors.numpy

# The scale on which a model's margin, and so its attributions, add up.
Scale = Literal["log-odds", "probability", "value"]


class Model(ABC):
    """A model in its stored form. Rows of ``x`` are samples, and NaN is a missing value."""

    kind: ClassVar[str]
    scale: Scale
    width: int

    @abstractmethod
    def margin(self, x: np.ndarray) -> np.ndarray:
        """The prediction on the model's own scale."""

    def predict(self, x: np.ndarray) -> np.ndarray:
        """A classifier's score from 0 to 1, or a regressor's value."""
        margin = self.margin(x)
        return logistic(margin) if self.scale == "log-odds" else margin

    @abstractmethod
    def to_bytes(self) -> bytes:
        """The weights, in a format that runs no code."""

    def fingerprint(self) -> bytes:
        """Equal only for equal models, so that a stopped run is never continued with another."""
        return self.to_bytes()

    @classmethod
    @abstractmethod
    def from_bytes(cls, weights: bytes, scale: Scale, width: int) -> Self:
        """Rebuild the model. Weights that do not fit together must raise ValueError."""

    def columns(self, x: np.ndarray) -> np.ndarray:
        """``x`` as one contiguous float32 row per feature, which is what the kernels read."""
        if x.ndim != 2 or x.shape[1] != self.width:
            raise ValueError(f"expected {self.width} features, got an array of shape {x.shape}")
        return np.ascontiguousarray(x.T, dtype=np.float32)


def logistic(margin: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * margin)


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def pack(arrays: Mapping[str, np.ndarray]) -> bytes:
    return safetensors.numpy.save({name: np.ascontiguousarray(a) for name, a in arrays.items()})


def unpack(weights: bytes) -> dict[str, np.ndarray]:
    return safetensors.numpy.load(weights)
