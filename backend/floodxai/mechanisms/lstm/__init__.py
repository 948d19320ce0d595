"""The LSTM as one flat vector of weights, and what an engine must do with it.

The vector holds the gate matrix and then the head. The matrix has a row for each hidden unit, each
forcing and the bias, and its columns are the input gate, the forget gate, the cell input and the
output gate, as in PyTorch and Keras. The head has a weight for each hidden unit, and a bias. A ReLU
follows it.
"""

from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np

# A NumPy array or a torch tensor. Training uses only what the two have in common.
Array = Any

WINDOW_DAYS = 180
FORCINGS = ("precipitation", "temperature", "day_length")
UNITS = 32
GATES = 4 * UNITS
BIAS_ROW = UNITS + len(FORCINGS)
ROWS = BIAS_ROW + 1
SIZE = ROWS * GATES + UNITS + 1
L2_PENALTY = 0.003


def gates(weights: Array) -> Array:
    """A view of the gate matrix. Leading axes, such as one of folds, are kept."""
    return weights[..., : ROWS * GATES].reshape(*weights.shape[:-1], ROWS, GATES)


def head(weights: Array) -> Array:
    return weights[..., ROWS * GATES :]


def initial_weights(generator: np.random.Generator) -> np.ndarray:
    """Keras's defaults: Glorot weights, an orthogonal recurrence and an open forget gate."""

    def glorot(inputs: int, outputs: int) -> np.ndarray:
        return generator.uniform(-1, 1, (inputs, outputs)) * np.sqrt(6 / (inputs + outputs))

    weights = np.zeros(SIZE, np.float32)
    gates(weights)[:UNITS] = np.linalg.qr(generator.normal(size=(GATES, UNITS)))[0].T
    gates(weights)[UNITS:BIAS_ROW] = glorot(len(FORCINGS), GATES)
    gates(weights)[BIAS_ROW, UNITS : 2 * UNITS] = 1
    head(weights)[:UNITS] = glorot(UNITS, 1)[:, 0]
    # Started at zero, the ReLU can be shut on every day, and then nothing is ever learned.
    head(weights)[UNITS] = 0.5
    return weights


def penalties() -> np.ndarray:
    """The L2 coefficient of each weight. Biases are free."""
    coefficients = np.full(SIZE, L2_PENALTY, np.float32)
    gates(coefficients)[BIAS_ROW] = head(coefficients)[UNITS] = 0
    return coefficients


class Engine(Protocol):
    """Runs the LSTM on one device. Arrays are float32. ``windows`` are (window, day, forcing)."""

    xp: Any
    points_per_call: int
    folds_per_batch: int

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
        from floodxai.mechanisms.lstm.numba_engine import NumbaEngine

        return NumbaEngine()
    from floodxai.mechanisms.lstm.torch_engine import TorchEngine

    return TorchEngine(device)
