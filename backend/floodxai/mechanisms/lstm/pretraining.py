"""Trains one network on many catchments, each with a short vector that makes it its own."""

from collections.abc import Sequence

import numpy as np

from floodxai.mechanisms import lstm
from floodxai.mechanisms.catchment import Catchment
from floodxai.mechanisms.lstm import BIAS_ROW, FORCINGS, GATES, ROWS, UNITS, Engine, gates, training
from floodxai.mechanisms.lstm.training import Adam, Pretrained, RotatedAdam, clipped, rotate

STEPS, CATCHMENTS_PER_STEP = 9000, 6
VECTOR_SIZE = 16
LEARNING_RATE, DIRECTION_RATE, VECTOR_RATE = 0.005, 0.0015, 0.04
WEIGHT_DECAY, VECTOR_DECAY = 0.05, 0.02
MOMENTUM, COVARIANCE_MEMORY, REFRESH_STEPS = 0.9, 0.99, 25


def pretrain(catchments: Sequence[Catchment], engine: Engine, steps: int = STEPS) -> Pretrained:
    """The vectors shift the weights of the forcings, the biases and the head."""
    random, count = np.random.default_rng(0), len(catchments)
    folds = [training.without(c, np.empty(0, int), (0, n)) for n, c in enumerate(catchments)]
    rounds = -(-steps * CATCHMENTS_PER_STEP // count)
    turns = np.concatenate([random.permutation(count) for _ in range(rounds)])
    warm_up = training.warm_up_days(training.MEMORY_DAYS)
    stretches = training.Stretches(folds, rounds, engine, warm_up)
    own = training.own_weights()
    shared = lstm.initial_weights(random)[None]
    # Forget gates of many widths, so that some units keep snow and groundwater from the start.
    gates(shared)[0, BIAS_ROW, UNITS : 2 * UNITS] = memory = np.linspace(0, 4.5, UNITS)
    gates(shared)[0, BIAS_ROW, :UNITS] = -memory / 2
    directions = random.normal(0, 0.02, (VECTOR_SIZE, len(own))).astype(np.float32)
    vectors = random.normal(0, 0.1, (count, VECTOR_SIZE)).astype(np.float32)
    of_shared, of_directions = _Soap(engine), Adam(engine, MOMENTUM)
    of_vectors = [Adam(engine, momentum=0.5) for _ in catchments]
    for step in range(steps):
        places = np.arange(step * CATCHMENTS_PER_STEP, (step + 1) * CATCHMENTS_PER_STEP)
        chosen, rate = turns[places], training.rate(step, steps)
        networks = shared.repeat(len(chosen), axis=0)
        networks[:, own] += vectors[chosen] @ directions
        batch = stretches.batch(places // count, chosen)
        gradients = clipped(engine.weight_gradients(networks, *batch), engine)
        along, across = gradients[:, own] @ directions.T, vectors[chosen].T @ gradients[:, own]
        move = of_shared.direction(gradients.mean(axis=0, keepdims=True))
        shared -= rate * LEARNING_RATE * (move + WEIGHT_DECAY * shared)
        move = of_directions.direction(across)
        directions -= rate * DIRECTION_RATE * (move + WEIGHT_DECAY * directions)
        for index, gradient in zip(chosen, along, strict=True):
            move = of_vectors[index].direction(gradient)
            vectors[index] -= rate * VECTOR_RATE * (move + VECTOR_DECAY * vectors[index])
    shifts = vectors @ directions
    shared[0, own] += shifts.mean(axis=0)
    gates(shared)[0, UNITS + len(FORCINGS) : BIAS_ROW] = 0
    return Pretrained(shared[0], _principal(shifts), of_shared.row_basis, of_shared.gate_basis)


def _principal(shifts: np.ndarray) -> np.ndarray:
    """The ways in which the catchments differ, each as long as its standard deviation."""
    _, sizes, axes = np.linalg.svd(shifts - shifts.mean(axis=0), full_matrices=False)
    return (sizes[:, None] * axes)[:VECTOR_SIZE] / len(shifts) ** 0.5


class _Soap(RotatedAdam):
    """SOAP (Vyas et al. 2024, arXiv:2409.11321), whose bases follow the gradients."""

    def __init__(self, engine: Engine) -> None:
        row_basis, gate_basis = (np.eye(size, dtype=np.float32) for size in (ROWS, GATES))
        super().__init__(engine, row_basis, gate_basis, MOMENTUM)
        self.row_covariance, self.gate_covariance = 0 * row_basis, 0 * gate_basis

    def direction(self, gradient: np.ndarray) -> np.ndarray:
        matrix = gates(gradient[0])
        # The contiguous copy keeps NumPy off its much slower path for symmetric products.
        transposed = matrix.T.copy()
        self.row_covariance = COVARIANCE_MEMORY * self.row_covariance + matrix @ transposed
        self.gate_covariance = COVARIANCE_MEMORY * self.gate_covariance + transposed @ matrix
        if self.steps and (self.steps <= 3 or self.steps % REFRESH_STEPS == 0):
            row_basis = np.linalg.eigh(self.row_covariance).eigenvectors
            gate_basis = np.linalg.eigh(self.gate_covariance).eigenvectors
            rows, columns = row_basis.T @ self.row_basis, self.gate_basis.T @ gate_basis
            self.mean = rotate(self.mean, rows, columns)
            self.square = rotate(self.square, rows**2, columns**2)
            self.row_basis, self.gate_basis = row_basis, gate_basis
        return super().direction(gradient)
