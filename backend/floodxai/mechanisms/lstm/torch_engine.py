"""The ``Engine`` of a GPU, where every call runs the networks of many catchments as one batch."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch

from floodxai.learn.devices import torch_threads
from floodxai.mechanisms import lstm
from floodxai.mechanisms.lstm import BIAS_ROW, UNITS
from floodxai.runtime import executor

# What the backward pass keeps of one day of one window, and of a fold, with room to spare.
_BYTES_PER_DAY, _BYTES_PER_FOLD = 4096, 40 * 2**20
# The host holds the gradients of a whole batch's floods, which bounds it on a large card.
_USUAL_BYTES, _MOST_FOLDS = 2**31, 768


class TorchEngine:
    xp: Any = torch
    points_per_call = 500_000

    def __init__(self, device: str) -> None:
        self.device, self.memory = torch.device(device), _USUAL_BYTES
        if self.device.type == "cuda":
            # It depends on the card's size, not on what is free, so that a resumed run agrees.
            self.memory = torch.cuda.get_device_properties(self.device).total_memory // 2
        self.folds_per_batch = min(self.memory // _BYTES_PER_FOLD, _MOST_FOLDS)

    def session(self) -> AbstractContextManager[Any]:
        return torch_threads(executor.threads())

    def put(self, values: np.ndarray) -> torch.Tensor:
        return torch.tensor(values, device=self.device)

    def fetch(self, values: torch.Tensor) -> np.ndarray:
        return values.detach().cpu().numpy()

    @torch.no_grad()
    def simulate(
        self, networks: np.ndarray, owners: np.ndarray, windows: np.ndarray, last_days: int = 1
    ) -> np.ndarray:
        outputs = np.empty((len(windows), last_days), np.float32)
        for weights, chosen in self._stacks(networks, owners, windows.shape[1]):
            outputs[chosen] = self.fetch(_run(weights, self.put(windows[chosen]), last_days))
        return outputs

    def input_gradients(
        self, networks: np.ndarray, owners: np.ndarray, windows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        outputs, gradients = np.empty(len(windows), np.float32), np.empty_like(windows)
        for weights, chosen in self._stacks(networks, owners, windows.shape[1]):
            inputs = self.put(windows[chosen]).requires_grad_()
            output = _run(weights, inputs, last_days=1)[..., 0]
            gradients[chosen] = self.fetch(torch.autograd.grad(output.sum(), inputs)[0])
            outputs[chosen] = self.fetch(output)
        return outputs, gradients

    def weight_gradients(
        self, weights: lstm.Array, stretches: lstm.Array, targets: lstm.Array, scored: lstm.Array
    ) -> torch.Tensor:
        stack = weights.detach().requires_grad_()
        errors = _run(stack, stretches, last_days=stretches.shape[2]) - targets
        return torch.autograd.grad((scored * errors.square()).sum(), stack)[0]

    def _stacks(
        self, networks: np.ndarray, owners: np.ndarray, days: int
    ) -> Iterator[tuple[torch.Tensor, np.ndarray]]:
        """Networks, and the numbers of their windows as (network, lane), in lots that fit memory.

        A network with many windows takes several rows, and a short row repeats its last window.
        """
        order = np.argsort(owners, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(owners[order])) + 1)
        most = self.memory // (_BYTES_PER_DAY * days)
        lanes = min(-(-len(order) // len(groups)), 32)
        rows = np.array(
            [
                own.take(np.arange(first, first + lanes), mode="clip")
                for own in groups
                for first in range(0, len(own), lanes)
            ]
        )
        for chosen in np.array_split(rows, -(-rows.size // most)):
            yield self.put(networks[owners[chosen[:, 0]]]), chosen


def _run(weights: torch.Tensor, windows: torch.Tensor, last_days: int) -> torch.Tensor:
    """Discharge as (network, window, day). ``torch.nn.LSTM`` takes one set of weights only."""
    matrices, head = lstm.gates(weights), lstm.head(weights)
    used = [*range(UNITS + windows.shape[-1]), BIAS_ROW]
    matrices, inputs = matrices[:, used], torch.nn.functional.pad(windows, (0, 1), value=1)
    hidden = cell = windows.new_zeros(*windows.shape[:2], UNITS)
    states = []
    for day in inputs.unbind(2):
        gates = torch.cat([hidden, day], 2) @ matrices
        input_gate, forget_gate, cell_input, output_gate = gates.chunk(4, 2)
        cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * cell_input.tanh()
        hidden = output_gate.sigmoid() * cell.tanh()
        states.append(hidden)
    outputs = torch.einsum("nsdu,nu->nsd", torch.stack(states[-last_days:], 2), head[:, :UNITS])
    return (outputs + head[:, UNITS, None, None]).relu()
