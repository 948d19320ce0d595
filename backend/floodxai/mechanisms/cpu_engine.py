"""The ``Engine`` of a CPU, where each core keeps one network and its optimiser in its cache."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from floodxai.mechanisms import cpu_kernels


class CpuEngine:
    xp: Any = np
    points_per_call = 1500
    last_outputs = staticmethod(cpu_kernels.last_outputs)
    input_gradients = staticmethod(cpu_kernels.input_gradients)
    weight_gradients = staticmethod(cpu_kernels.weight_gradients)

    def folds_per_batch(self) -> int:
        return 1

    def session(self) -> AbstractContextManager[Any]:
        # One BLAS thread is faster on such small matrices, and rounds alike whatever the jobs.
        return threadpool_limits(1, "blas")

    def put(self, values: np.ndarray) -> np.ndarray:
        return values

    def fetch(self, values: np.ndarray) -> np.ndarray:
        return values

    def eigenvectors(self, matrices: np.ndarray) -> np.ndarray:
        return np.linalg.eigh(matrices).eigenvectors
