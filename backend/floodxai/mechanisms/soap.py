"""SOAP (Vyas et al. 2024, arXiv:2409.11321): Adam in the eigenbasis of the gradient's covariance.

The LSTM's units and gates move together, which slows plain Adam. Rotating a matrix of 36 by 128
costs little beside a step's forward and backward passes.
"""

import numpy as np

from floodxai.mechanisms.network import GATES, ROWS, gates

MOMENTUM, MEMORY = 0.9, 0.95
REFRESH_STEPS = 10


class Soap:
    """Optimises a stack of networks, (network, weight), each on its own."""

    def __init__(self, weights: np.ndarray) -> None:
        self.steps = 0
        self.mean, self.square = np.zeros_like(weights), np.zeros_like(weights)
        self.row_basis, self.gate_basis = (
            np.tile(np.eye(size, dtype=np.float32), (len(weights), 1, 1)) for size in (ROWS, GATES)
        )
        self.row_covariance = np.zeros_like(self.row_basis)
        self.gate_covariance = np.zeros_like(self.gate_basis)

    def direction(self, gradient: np.ndarray) -> np.ndarray:
        """What to subtract from the weights, at a learning rate of 1."""
        self.steps += 1
        matrix = gates(gradient)
        # The contiguous copy keeps NumPy off its much slower path for symmetric products.
        transposed = matrix.mT.copy()
        self.row_covariance *= MEMORY
        self.row_covariance += matrix @ transposed
        self.gate_covariance *= MEMORY
        self.gate_covariance += transposed @ matrix
        if self.steps <= 3 or self.steps % REFRESH_STEPS == 1:
            self._refresh_bases()
        self.mean += (1 - MOMENTUM) * (gradient - self.mean)
        rotated, mean = (
            _rotate(vector, self.row_basis.mT, self.gate_basis) for vector in (gradient, self.mean)
        )
        self.square += (1 - MEMORY) * (rotated * rotated - self.square)
        spread = np.sqrt(self.square / (1 - MEMORY**self.steps)) + 1e-8
        step = mean / (1 - MOMENTUM**self.steps) / spread
        return _rotate(step, self.row_basis, self.gate_basis.mT)

    def _refresh_bases(self) -> None:
        row_basis = np.linalg.eigh(self.row_covariance).eigenvectors
        gate_basis = np.linalg.eigh(self.gate_covariance).eigenvectors
        row_overlap, gate_overlap = row_basis.mT @ self.row_basis, self.gate_basis.mT @ gate_basis
        self.square = _rotate(self.square, row_overlap**2, gate_overlap**2)
        self.row_basis, self.gate_basis = row_basis, gate_basis


def _rotate(vectors: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    rotated = vectors.copy()
    gates(rotated)[:] = left @ gates(vectors) @ right
    return rotated
