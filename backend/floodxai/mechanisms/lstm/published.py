"""Training as the paper's authors did it: 32 units from a random start, a window for each day."""

from collections.abc import Iterator

import numpy as np
import torch

from floodxai.learn.devices import torch_threads
from floodxai.mechanisms import lstm
from floodxai.mechanisms.catchment import LEAD_DAYS, windows
from floodxai.mechanisms.lstm import BIAS_ROW, ROWS, SIZE, UNITS, WINDOW_DAYS
from floodxai.mechanisms.lstm.training import Fold

PAPER_UNITS, L2_PENALTY = 32, 0.003
LEARNING_RATE, BATCH_WINDOWS, VALIDATION_SHARE = 0.01, 1024, 0.3
MAX_EPOCHS, PATIENCE_EPOCHS, MIN_GAIN = 200, 30, 0.01


class TorchLSTM(torch.nn.Module):
    """The first ``units`` of a network. Maps (window, day, forcing) to the last day's discharge."""

    def __init__(self, weights: np.ndarray, units: int = UNITS, forcings: int = 3) -> None:
        super().__init__()
        self.lstm = torch.nn.LSTM(forcings, units, batch_first=True)
        self.head = torch.nn.Linear(units, 1)
        # PyTorch adds two bias vectors where the paper's network has one.
        self.lstm.bias_hh_l0.requires_grad_(False).zero_()
        for parameter, places in self._places():
            parameter.data.copy_(torch.tensor(weights[places]))

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        _, (hidden, _) = self.lstm(windows)
        return self.head(hidden[0])[:, 0].relu()

    def squared_weights(self) -> torch.Tensor:
        """Biases are free of the penalty."""
        penalised = self.lstm.weight_hh_l0, self.lstm.weight_ih_l0, self.head.weight
        return torch.stack([weight.square().sum() for weight in penalised]).sum()

    def weights(self) -> np.ndarray:
        weights = np.zeros(SIZE, np.float32)
        for parameter, places in self._places():
            weights[places] = parameter.detach().cpu().numpy()
        return weights

    def _places(self) -> list[tuple[torch.Tensor, np.ndarray]]:
        """Each parameter, and where its values stand in the flat vector."""
        units, every = self.lstm.hidden_size, np.arange(SIZE)
        gates = lstm.gates(every).reshape(ROWS, 4, UNITS)[..., :units].reshape(ROWS, -1)
        return [
            (self.lstm.weight_hh_l0, gates[:units].T),
            (self.lstm.weight_ih_l0, gates[UNITS : UNITS + self.lstm.input_size].T),
            (self.lstm.bias_ih_l0, gates[BIAS_ROW]),
            (self.head.weight, lstm.head(every)[None, :units]),
            (self.head.bias, lstm.head(every)[UNITS:]),
        ]


@torch_threads(1)
def train(
    fold: Fold, device: str, memory_days: int = WINDOW_DAYS, max_epochs: int = MAX_EPOCHS
) -> np.ndarray:
    """Every day is its own window. Gives the last epoch that gained, in physical units."""
    generator = np.random.default_rng(fold.seed)
    start = lstm.initial_weights(generator, PAPER_UNITS)
    model = TorchLSTM(start, PAPER_UNITS, fold.forcings.shape[1]).to(device)
    optimiser = torch.optim.Adam(model.parameters(), LEARNING_RATE)
    days = fold.training_days
    fitting, validation = np.split(days, [round(len(days) * (1 - VALIDATION_SHARE))])
    # The same gradient comes twice as fast on a CPU if it is summed over parts that fit the cache.
    part_windows = 64 if device == "cpu" else BATCH_WINDOWS

    def loss_terms(chosen: np.ndarray) -> Iterator[torch.Tensor]:
        """The terms of 1 - R² and the penalty."""
        weather = windows(fold.forcings, chosen + LEAD_DAYS, memory_days)
        inputs = torch.tensor(weather, device=device).split(part_windows)
        observed = torch.tensor(fold.target[chosen], device=device)
        total_squares = len(chosen) * observed.var(correction=0).clamp(min=1e-6)
        for part, wanted in zip(inputs, observed.split(part_windows), strict=True):
            yield (model(part) - wanted).square().sum() / total_squares
        yield L2_PENALTY * model.squared_weights()

    best_loss, best_epoch, best_weights = np.inf, 0, model.weights()
    for epoch in range(max_epochs):
        # Batches of equal size, since the variance of a last batch of a few days can be zero.
        batches = np.array_split(generator.permutation(fitting), -(-len(fitting) // BATCH_WINDOWS))
        for batch in batches:
            optimiser.zero_grad()
            for term in loss_terms(batch):
                term.backward()
            optimiser.step()
        with torch.no_grad():
            validation_loss = float(sum(loss_terms(validation)))
        if validation_loss < best_loss - MIN_GAIN:
            best_loss, best_epoch, best_weights = validation_loss, epoch, model.weights()
        elif epoch - best_epoch >= PATIENCE_EPOCHS:
            break
    return fold.in_physical_units(best_weights)
