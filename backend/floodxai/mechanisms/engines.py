"""What the method needs of an LSTM and of the device that it runs on."""

from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np

# A NumPy array or a torch tensor. Training uses only what the two have in common.
Array = Any


class Engine(Protocol):
    """Arrays are float32. ``windows`` are (window, day, driver)."""

    xp: Any
    points_per_call: int

    def folds_per_batch(self) -> int:
        """How many networks to train together."""

    def session(self) -> AbstractContextManager[Any]:
        """The libraries' settings that keep results exact and repeatable."""

    def put(self, values: np.ndarray) -> Array:
        """The values on the device."""

    def fetch(self, values: Array) -> np.ndarray: ...

    def eigenvectors(self, matrices: Array) -> Array: ...

    def last_outputs(self, weights: np.ndarray, windows: np.ndarray) -> np.ndarray:
        """One network's discharge on the last day of each window."""

    def input_gradients(
        self, weights: np.ndarray, windows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """That discharge, and its gradient with respect to the windows."""

    def weight_gradients(
        self, weights: Array, stretches: Array, targets: Array, scored: Array
    ) -> Array:
        """The gradient of ``sum(scored * error**2)``. Each array's first axis is the network."""


def engine_for(device: str) -> Engine:
    """``cpu`` is Numba. Any other name is a torch device, so ``cpu:0`` is torch on the CPU."""
    if device == "cpu":
        from floodxai.mechanisms.cpu_engine import CpuEngine

        return CpuEngine()
    from floodxai.mechanisms.torch_engine import TorchEngine

    return TorchEngine(device)
