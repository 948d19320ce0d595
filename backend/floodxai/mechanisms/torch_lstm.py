"""The network as a PyTorch module."""

import numpy as np
import torch

from floodxai.mechanisms import network
from floodxai.mechanisms.network import BIAS_ROW, DRIVERS, UNITS


class TorchLSTM(torch.nn.Module):
    """Maps (window, day, driver) to the last day's discharge.

    It stays in training mode, where alone cuDNN gives gradients. Without dropout, the modes agree.
    """

    def __init__(self, weights: np.ndarray) -> None:
        super().__init__()
        self.lstm = torch.nn.LSTM(len(DRIVERS), UNITS, batch_first=True)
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
        return network.L2_PENALTY * sum(weight.square().sum() for weight in penalised)

    def weights(self) -> np.ndarray:
        weights = np.empty(network.SIZE, np.float32)
        for parameter, part in self._paired_with(weights):
            part[:] = parameter.detach().cpu().numpy()
        return weights

    def _paired_with(self, weights: np.ndarray) -> list[tuple[torch.Tensor, np.ndarray]]:
        gates, head = network.gates(weights), network.head(weights)
        return [
            (self.lstm.weight_hh_l0, gates[:UNITS].T),
            (self.lstm.weight_ih_l0, gates[UNITS:BIAS_ROW].T),
            (self.lstm.bias_ih_l0, gates[BIAS_ROW]),
            (self.head.weight, head[None, :UNITS]),
            (self.head.bias, head[UNITS:]),
        ]
