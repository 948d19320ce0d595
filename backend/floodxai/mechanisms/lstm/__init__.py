"""The LSTM as one flat vector of weights, and what an engine must do with it.

The vector holds the gate matrix and then the head. The matrix has a row for each hidden unit, each
forcing that a network may have and the bias. Its columns are the input gate, the forget gate, the
cell input and the output gate, as in PyTorch and Keras. The head has a weight for each hidden unit,
and a bias. A ReLU follows it.
"""

from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np

# A NumPy array or a torch tensor. Training uses only what the two have in common.
Array = Any

# The paper's memory. Every simulated day needs this much real weather before it.
WINDOW_DAYS = 180
FORCINGS = ("precipitation", "temperature", "day_length")
MAX_FURTHER_DRIVERS = 4
UNITS = 64
GATES = 4 * UNITS
BIAS_ROW = UNITS + len(FORCINGS) + MAX_FURTHER_DRIVERS
ROWS = BIAS_ROW + 1
SIZE = ROWS * GATES + UNITS + 1


def gates(weights: Array) -> Array:
    """A view of the gate matrix. Leading axes, such as one of folds, are kept."""
    return weights[..., : ROWS * GATES].reshape(*weights.shape[:-1], ROWS, GATES)


def head(weights: Array) -> Array:
    return weights[..., ROWS * GATES :]


def initial_weights(generator: np.random.Generator, units: int = UNITS) -> np.ndarray:
    """Keras's defaults: Glorot weights, an orthogonal recurrence and an open forget gate.

    Units past the first ``units`` get no weights, so they stay silent.
    """

    def glorot(inputs: int, outputs: int) -> np.ndarray:
        return generator.uniform(-1, 1, (inputs, outputs)) * np.sqrt(6 / (inputs + outputs))

    weights = np.zeros(SIZE, np.float32)
    used = gates(weights).reshape(ROWS, 4, UNITS)[..., :units]
    orthogonal = np.linalg.qr(generator.normal(size=(4 * units, units)))[0]
    used[:units] = orthogonal.T.reshape(-1, 4, units)
    used[UNITS : UNITS + len(FORCINGS)] = glorot(len(FORCINGS), 4 * units).reshape(-1, 4, units)
    used[BIAS_ROW, 1] = 1
    head(weights)[:units] = glorot(units, 1)[:, 0]
    # Started at zero, the ReLU can be shut on every day, and then nothing is ever learned.
    head(weights)[UNITS] = 0.5
    return weights


class Engine(Protocol):
    """Runs the LSTM on one device. Arrays are float32.

    ``windows`` are (window, day, forcing), and ``owners`` numbers the network that reads each.
    """

    xp: Any
    points_per_call: int
    folds_per_batch: int

    def session(self) -> AbstractContextManager[Any]:
        """The libraries' settings that keep results exact and repeatable."""

    def put(self, values: np.ndarray) -> Array:
        """The values on the device."""

    def fetch(self, values: Array) -> np.ndarray: ...

    def simulate(
        self, networks: np.ndarray, owners: np.ndarray, windows: np.ndarray, last_days: int = 1
    ) -> np.ndarray:
        """The discharge on the last days of each window, as (window, day)."""

    def input_gradients(
        self, networks: np.ndarray, owners: np.ndarray, windows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The last day's discharge, and its gradient with respect to the windows."""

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
