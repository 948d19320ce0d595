"""SOAP (Vyas et al. 2024, arXiv:2409.11321): Adam in the eigenbasis of the gradient's covariance.

The LSTM's units and gates move together, which slows plain Adam. Rotating a matrix of 36 by 128
costs little beside a step's forward and backward passes.
"""

import numpy as np

from floodxai.mechanisms.engines import Array, Engine
from floodxai.mechanisms.network import GATES, ROWS, gates

MOMENTUM, MEMORY = 0.9, 0.95
REFRESH_STEPS = 10


class Soap:
    """Optimises a stack of networks, (network, weight), each on its own."""

    def __init__(self, weights: Array, engine: Engine) -> None:
        self.steps, self.engine, self.xp = 0, engine, engine.xp
        self.mean, self.square = self.xp.zeros_like(weights), self.xp.zeros_like(weights)
        self.row_basis, self.gate_basis = (
            engine.put(np.tile(np.eye(size, dtype=np.float32), (len(weights), 1, 1)))
            for size in (ROWS, GATES)
        )
        self.row_covariance = self.xp.zeros_like(self.row_basis)
        self.gate_covariance = self.xp.zeros_like(self.gate_basis)

    def direction(self, gradient: Array) -> Array:
        """What to subtract from the weights, at a learning rate of 1."""
        self.steps += 1
        matrix = gates(gradient)
        # The contiguous copy keeps NumPy off its much slower path for symmetric products.
        transposed = self.xp.zeros_like(self.gate_basis[..., :ROWS])
        transposed[:] = matrix.mT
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
        spread = self.xp.sqrt(self.square / (1 - MEMORY**self.steps)) + 1e-8
        step = mean / (1 - MOMENTUM**self.steps) / spread
        return _rotate(step, self.row_basis, self.gate_basis.mT)

    def _refresh_bases(self) -> None:
        row_basis = self.engine.eigenvectors(self.row_covariance)
        gate_basis = self.engine.eigenvectors(self.gate_covariance)
        row_overlap, gate_overlap = row_basis.mT @ self.row_basis, self.gate_basis.mT @ gate_basis
        self.square = _rotate(self.square, row_overlap**2, gate_overlap**2)
        self.row_basis, self.gate_basis = row_basis, gate_basis


def _rotate(vectors: Array, left: Array, right: Array) -> Array:
    rotated = 1 * vectors  # A copy, in NumPy and torch alike.
    gates(rotated)[:] = left @ gates(vectors) @ right
    return rotated
