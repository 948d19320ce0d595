"""The ``Engine`` of a GPU, which trains thousands of networks as one batch."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
import torch

from floodxai.mechanisms.network import GATES, ROWS, UNITS
from floodxai.mechanisms.torch_lstm import TorchLSTM

WINDOWS_PER_CALL = 1024
# What a network's stretches, their backward pass and its optimiser take, with room to spare.
_BYTES_PER_FOLD = 8 * 2**20
_USUAL_FOLDS, _MOST_FOLDS = 320, 4096
_thread = threading.local()


class TorchEngine:
    xp: Any = torch
    points_per_call = 6000

    def __init__(self, device: str) -> None:
        self.device = torch.device(device)

    def folds_per_batch(self) -> int:
        """It depends on the card's size, not on what is free, so that a resumed run agrees."""
        if self.device.type != "cuda":
            return _USUAL_FOLDS
        half = torch.cuda.get_device_properties(self.device).total_memory // 2
        return min(half // _BYTES_PER_FOLD, _MOST_FOLDS)

    def session(self) -> AbstractContextManager[Any]:
        # TF32 keeps three digits, too few for the completeness check.
        return torch.backends.cudnn.flags(enabled=True, allow_tf32=False)

    def put(self, values: np.ndarray) -> torch.Tensor:
        return torch.tensor(values, device=self.device)

    def fetch(self, values: torch.Tensor) -> np.ndarray:
        return values.cpu().numpy()

    def eigenvectors(self, matrices: torch.Tensor) -> torch.Tensor:
        # MPS has no such solver.
        there = matrices.cpu() if self.device.type == "mps" else matrices
        return torch.linalg.eigh(there).eigenvectors.to(self.device)

    def last_outputs(self, weights: np.ndarray, windows: np.ndarray) -> np.ndarray:
        with self._own_stream(), torch.no_grad():
            model = TorchLSTM(weights).to(self.device)
            parts = self.put(windows).split(WINDOWS_PER_CALL)
            return self.fetch(torch.cat([model(part) for part in parts]))

    def input_gradients(
        self, weights: np.ndarray, windows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        outputs, gradients = [], []
        with self._own_stream():
            model = TorchLSTM(weights).to(self.device).requires_grad_(False)
            for part in self.put(windows).split(WINDOWS_PER_CALL):
                output = model(part.requires_grad_())
                gradients += torch.autograd.grad(output.sum(), part)
                outputs.append(output.detach())
            return self.fetch(torch.cat(outputs)), self.fetch(torch.cat(gradients))

    def weight_gradients(
        self,
        weights: torch.Tensor,
        stretches: torch.Tensor,
        targets: torch.Tensor,
        scored: torch.Tensor,
    ) -> torch.Tensor:
        stack = weights.detach().requires_grad_()
        loss = (scored * (_simulate_stack(stack, stretches) - targets).square()).sum()
        return torch.autograd.grad(loss, stack)[0]

    @contextmanager
    def _own_stream(self) -> Iterator[None]:
        """One network is too small to fill a card, so the calls of several threads overlap."""
        if self.device.type != "cuda":
            yield
            return
        if not hasattr(_thread, "stream"):
            _thread.stream = torch.cuda.Stream(self.device)
        with torch.cuda.stream(_thread.stream):
            yield


def _simulate_stack(weights: torch.Tensor, stretches: torch.Tensor) -> torch.Tensor:
    """Discharge as (network, stretch, day). ``torch.nn.LSTM`` takes one set of weights only."""
    matrices = weights[:, : ROWS * GATES].reshape(-1, ROWS, GATES)
    head = weights[:, ROWS * GATES :]
    inputs = torch.nn.functional.pad(stretches, (0, 1), value=1)
    hidden = cell = stretches.new_zeros(*stretches.shape[:2], UNITS)
    states = []
    for day in inputs.unbind(2):
        admit, keep, candidate, show = (torch.cat([hidden, day], 2) @ matrices).chunk(4, 2)
        cell = keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
        hidden = show.sigmoid() * cell.tanh()
        states.append(hidden)
    outputs = torch.einsum("nsdu,nu->nsd", torch.stack(states, 2), head[:, :UNITS])
    return (outputs + head[:, UNITS, None, None]).relu()
