"""The LSTM as one flat vector of weights, which every engine and optimiser reads.

The vector holds the gate matrix and then the head. The matrix has a row for each hidden unit, each
driver and the bias, and its columns are the input, forget, candidate and output gates, as in
PyTorch and Keras. The head has a weight for each hidden unit, and a bias. A ReLU follows it.
"""

import numpy as np

WINDOW_DAYS = 180
DRIVERS = ("precipitation", "temperature", "day_length")
UNITS = 32
GATES = 4 * UNITS
BIAS_ROW = UNITS + len(DRIVERS)
ROWS = BIAS_ROW + 1
SIZE = ROWS * GATES + UNITS + 1
L2_PENALTY = 0.003


def gates(weights: np.ndarray) -> np.ndarray:
    """A view of the gate matrix. Leading axes, such as one of folds, are kept."""
    return weights[..., : ROWS * GATES].reshape(*weights.shape[:-1], ROWS, GATES)


def head(weights: np.ndarray) -> np.ndarray:
    return weights[..., ROWS * GATES :]


def initial_weights(generator: np.random.Generator) -> np.ndarray:
    """Keras's defaults: Glorot weights, an orthogonal recurrence and an open forget gate."""

    def glorot(inputs: int, outputs: int) -> np.ndarray:
        return generator.uniform(-1, 1, (inputs, outputs)) * np.sqrt(6 / (inputs + outputs))

    weights = np.zeros(SIZE, np.float32)
    gates(weights)[:UNITS] = np.linalg.qr(generator.normal(size=(GATES, UNITS)))[0].T
    gates(weights)[UNITS:BIAS_ROW] = glorot(len(DRIVERS), GATES)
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


def in_physical_units(weights: np.ndarray, driver_scale: np.ndarray, scale: float) -> np.ndarray:
    """The same network for unscaled drivers and discharge, so that no scaler travels with it."""
    weights = weights.copy()
    gates(weights)[UNITS:BIAS_ROW] /= driver_scale[:, None]
    head(weights)[:] *= scale
    return weights
