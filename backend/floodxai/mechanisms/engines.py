"""The three computations that the method needs of an LSTM, wherever they run."""

from typing import Protocol

import numpy as np


class Engine(Protocol):
    """Arrays are float32. ``windows`` are (window, day, driver)."""

    def last_outputs(self, weights: np.ndarray, windows: np.ndarray) -> np.ndarray:
        """One network's discharge on the last day of each window."""

    def input_gradients(
        self, weights: np.ndarray, windows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """That discharge, and its gradient with respect to the windows."""

    def weight_gradients(
        self, weights: np.ndarray, stretches: np.ndarray, targets: np.ndarray, scored: np.ndarray
    ) -> np.ndarray:
        """The gradient of ``sum(scored * error**2)``. Each array's first axis is the network."""


def engine_for(device: str) -> Engine:
    if device == "cpu":
        from floodxai.mechanisms import cpu_kernels

        return cpu_kernels
    from floodxai.mechanisms.torch_engine import TorchEngine

    return TorchEngine(device)
