"""The ``Engine`` of a GPU, which trains hundreds of networks as one batch."""

import numpy as np
import torch

from floodxai.mechanisms.network import GATES, ROWS, UNITS
from floodxai.mechanisms.torch_lstm import TorchLSTM

WINDOWS_PER_CALL = 4096


class TorchEngine:
    def __init__(self, device: str) -> None:
        self.device = device

    def last_outputs(self, weights: np.ndarray, windows: np.ndarray) -> np.ndarray:
        model = TorchLSTM(weights).to(self.device)
        with torch.no_grad():
            parts = self._tensor(windows).split(WINDOWS_PER_CALL)
            return torch.cat([model(part) for part in parts]).cpu().numpy()

    def input_gradients(
        self, weights: np.ndarray, windows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        model = TorchLSTM(weights).to(self.device).requires_grad_(False)
        outputs, gradients = [], []
        # TF32 keeps three digits, too few for the completeness check.
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            for part in self._tensor(windows).split(WINDOWS_PER_CALL):
                output = model(part.requires_grad_())
                gradients += torch.autograd.grad(output.sum(), part)
                outputs.append(output.detach())
        return torch.cat(outputs).cpu().numpy(), torch.cat(gradients).cpu().numpy()

    def weight_gradients(
        self, weights: np.ndarray, stretches: np.ndarray, targets: np.ndarray, scored: np.ndarray
    ) -> np.ndarray:
        stack = self._tensor(weights).requires_grad_()
        errors = _simulate_stack(stack, self._tensor(stretches)) - self._tensor(targets)
        loss = (self._tensor(scored) * errors.square()).sum()
        return torch.autograd.grad(loss, stack)[0].cpu().numpy()

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.tensor(values, device=self.device)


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
