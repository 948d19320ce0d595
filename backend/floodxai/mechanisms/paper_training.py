"""The authors' training recipe: every day is its own 180-day window, with early stopping."""

from collections.abc import Iterator

import numpy as np
import torch

from floodxai.learn.devices import torch_threads
from floodxai.mechanisms import network
from floodxai.mechanisms.catchment import windows
from floodxai.mechanisms.folds import Fold
from floodxai.mechanisms.torch_lstm import TorchLSTM

LEARNING_RATE = 0.01
BATCH_WINDOWS = 1024
VALIDATION_SHARE = 0.3
MAX_EPOCHS = 200
PATIENCE_EPOCHS = 30
MIN_GAIN = 0.01


@torch_threads(1)
def train(fold: Fold, device: str, max_epochs: int = MAX_EPOCHS) -> np.ndarray:
    """The weights of the last epoch that gained, in physical units."""
    generator = np.random.default_rng(fold.seed)
    model = TorchLSTM(network.initial_weights(generator)).to(device)
    optimiser = torch.optim.Adam(model.parameters(), LEARNING_RATE)
    days = fold.training_days
    fitting, validation = np.split(days, [round(len(days) * (1 - VALIDATION_SHARE))])
    # The same gradient comes twice as fast on a CPU if it is summed over parts that fit the cache.
    part_windows = 64 if device == "cpu" else BATCH_WINDOWS

    def loss_terms(chosen: np.ndarray) -> Iterator[torch.Tensor]:
        """The terms of 1 - R² and the penalty."""
        inputs = torch.tensor(windows(fold.drivers, chosen), device=device).split(part_windows)
        observed = torch.tensor(fold.target[chosen], device=device)
        total_squares = len(chosen) * observed.var(correction=0).clamp(min=1e-6)
        for part, wanted in zip(inputs, observed.split(part_windows), strict=True):
            yield (model(part) - wanted).square().sum() / total_squares
        yield model.penalty()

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
