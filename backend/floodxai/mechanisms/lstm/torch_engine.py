"""The LSTM in PyTorch, and the ``Engine`` of a GPU, which trains thousands as one batch."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
import torch

from floodxai.mechanisms import lstm
from floodxai.mechanisms.lstm import BIAS_ROW, FORCINGS, UNITS

WINDOWS_PER_CALL = 1024
# What a network's stretches, their backward pass and its optimiser take, with room to spare.
_BYTES_PER_FOLD = 8 * 2**20
_USUAL_FOLDS, _MOST_FOLDS = 320, 4096
_thread = threading.local()


class TorchLSTM(torch.nn.Module):
    """Maps (window, day, forcing) to the last day's discharge.

    It stays in training mode, where alone cuDNN gives gradients. Without dropout, the modes agree.
    """

    def __init__(self, weights: np.ndarray) -> None:
        super().__init__()
        self.lstm = torch.nn.LSTM(len(FORCINGS), UNITS, batch_first=True)
        self.head = torch.nn.Linear(UNITS, 1)
        # PyTorch adds two bias vectors where the paper's network has one.
        self.lstm.bias_hh_l0.requires_grad_(False).zero_()
        for parameter, part in self._paired_with(weights):
            parameter.data.copy_(torch.tensor(part))

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        _, (hidden, _) = self.lstm(windows)
        return self.head(hidden[0])[:, 0].relu()

    def penalty(self) -> torch.Tensor:
        penalised = self.lstm.weight_hh_l0, self.lstm.weight_ih_l0, self.head.weight
        return lstm.L2_PENALTY * sum(weight.square().sum() for weight in penalised)

    def weights(self) -> np.ndarray:
        weights = np.empty(lstm.SIZE, np.float32)
        for parameter, part in self._paired_with(weights):
            part[:] = parameter.detach().cpu().numpy()
        return weights

    def _paired_with(self, weights: np.ndarray) -> list[tuple[torch.Tensor, np.ndarray]]:
        gates, head = lstm.gates(weights), lstm.head(weights)
        return [
            (self.lstm.weight_hh_l0, gates[:UNITS].T),
            (self.lstm.weight_ih_l0, gates[UNITS:BIAS_ROW].T),
            (self.lstm.bias_ih_l0, gates[BIAS_ROW]),
            (self.head.weight, head[None, :UNITS]),
            (self.head.bias, head[UNITS:]),
        ]


class TorchEngine:
    xp: Any = torch
    points_per_call = 6000

    def __init__(self, device: str) -> None:
        self.device = torch.device(device)
        self.folds_per_batch = _USUAL_FOLDS
        if self.device.type == "cuda":
            # It depends on the card's size, not on what is free, so that a resumed run agrees.
            half = torch.cuda.get_device_properties(self.device).total_memory // 2
            self.folds_per_batch = min(half // _BYTES_PER_FOLD, _MOST_FOLDS)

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
        self, weights: lstm.Array, stretches: lstm.Array, targets: lstm.Array, scored: lstm.Array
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
    matrices, head = lstm.gates(weights), lstm.head(weights)
    inputs = torch.nn.functional.pad(stretches, (0, 1), value=1)
    hidden = cell = stretches.new_zeros(*stretches.shape[:2], UNITS)
    states = []
    for day in inputs.unbind(2):
        gates = torch.cat([hidden, day], 2) @ matrices
        input_gate, forget_gate, cell_input, output_gate = gates.chunk(4, 2)
        cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * cell_input.tanh()
        hidden = output_gate.sigmoid() * cell.tanh()
        states.append(hidden)
    outputs = torch.einsum("nsdu,nu->nsd", torch.stack(states, 2), head[:, :UNITS])
    return (outputs + head[:, UNITS, None, None]).relu()
