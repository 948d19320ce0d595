"""Trains the DNN, CNN and Swin Transformer, and keeps the weights of the best validation loss."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from floodxai.learn import scaling
from floodxai.learn.architectures import FAMILIES, Disturbance, Size
from floodxai.learn.devices import torch_threads
from floodxai.learn.learners import Training
from floodxai.learn.network import Network, build
from floodxai.learn.validation import assign_folds
from floodxai.runtime import feedback

SCHEDULE: dict[str, Any] = {
    "epochs": 12,
    "batches": 25,
    "batch_size": 16,
    "patience": 4,
    "learning_rate": 3e-3,
    "weight_decay": 0.05,
    "dropout": 0.1,
    "context_dropout": 0.5,
    "context_noise": 0.5,
    "averaging": 0.96,
}
_VALIDATION_FOLDS = 8
_VALIDATION_BATCHES = 12
_CELLS_PER_BATCH = 512


def fit_dnn(training: Training) -> Network:
    """Three hidden layers that see one cell."""
    return _fit_network("dnn", {"hidden": 64, "batch_size": 512}, training)


def fit_cnn(training: Training) -> Network:
    """A VGG-style convolutional network that sees a tile."""
    return _fit_network("cnn", {"hidden": 32, "channels": 16, "stages": (1, 2, 2)}, training)


def fit_swin(training: Training) -> Network:
    """A Swin Transformer that sees a tile."""
    return _fit_network("swin", {"hidden": 32, "channels": 32, "stages": (2, 2)}, training)


# Folds train side by side. More threads would make the weights depend on the jobs.
@torch_threads(1)
def _fit_network(family: str, defaults: Mapping[str, Any], training: Training) -> Network:
    """For tiles, ``y`` and ``weight`` have a value for each cell; a cell of weight 0 is unknown.

    An epoch is a fixed number of batches, so that the time does not grow with the data.
    """
    settings = {**SCHEDULE, **defaults, **training.settings}
    width, device = training.x.shape[1], training.device
    size = Size(settings["hidden"], settings.get("channels", 0), tuple(settings.get("stages", ())))
    knots = scaling.quantile_knots((training.cells or training).x)
    data = _tensors(training, knots)
    cells = _tensors(training.cells, knots) if training.cells else []
    draws = np.random.default_rng(training.seed)
    learn, check = _split(training, draws, _VALIDATION_BATCHES * settings["batch_size"])
    generator = torch.Generator().manual_seed(training.seed)
    disturbance = Disturbance(
        generator, settings["dropout"], settings["context_dropout"], settings["context_noise"]
    )
    module = build(family, width, size, training.seed).to(device)
    # A running mean of the weights is steadier than the last step's.
    steady = torch.optim.swa_utils.AveragedModel(
        module, multi_avg_fn=torch.optim.swa_utils.get_ema_multi_avg_fn(settings["averaging"])
    )
    optimiser = torch.optim.AdamW(
        module.parameters(),
        settings["learning_rate"],
        weight_decay=settings["weight_decay"],
        foreach=True,
    )
    best_loss, best_epoch, best = np.inf, 0, module.state_dict()
    for epoch in range(settings["epochs"]):
        for _ in range(settings["batches"]):
            batch = _turned(_draw(data, draws.choice(learn, settings["batch_size"]), device), draws)
            optimiser.zero_grad()
            _loss(module(batch[0], disturbance), *batch[1:]).backward()
            if cells:
                x, y, w = _draw(cells, draws.choice(len(cells[0]), _CELLS_PER_BATCH), device)
                _loss(module(x, disturbance), y, w).backward()
            optimiser.step()
            steady.update_parameters(module)
        with torch.no_grad():
            x, y, w = _draw(data, check, device)
            loss = _loss(
                torch.cat([steady(part) for part in x.split(settings["batch_size"])]), y, w
            ).item()
        feedback.advance((epoch + 1) / settings["epochs"])
        if loss < best_loss:
            best_loss, best_epoch, best = loss, epoch, copy.deepcopy(steady.module.state_dict())
        elif epoch - best_epoch >= settings["patience"]:
            break
    arrays = {name: tensor.cpu().numpy() for name, tensor in best.items()}
    architecture = np.array([FAMILIES.index(family), size.hidden, size.channels, *size.stages])
    arrays |= {"knots": knots, "architecture": architecture}
    return Network(arrays, "log-odds", width).to(device)


def _tensors(training: Training, knots: np.ndarray) -> list[torch.Tensor]:
    weight = np.ones(training.y.shape) if training.weight is None else training.weight
    return [
        torch.from_numpy(scaling.scale(training.x, knots)),
        torch.tensor(training.y, dtype=torch.float32),
        torch.tensor(weight, dtype=torch.float32),
    ]


def _split(training: Training, generator: np.random.Generator, most: int) -> tuple[np.ndarray, ...]:
    """The rows to learn from, and those of whole groups that judge when to stop."""
    groups = training.groups
    if groups is None or len(np.unique(groups)) < _VALIDATION_FOLDS:
        groups = np.arange(len(training.y))
    positives = training.y.reshape(len(groups), -1).any(axis=1).astype(float)
    fold = assign_folds(groups, _VALIDATION_FOLDS, training.seed, positives)
    held_out = fold == fold.min()
    return np.flatnonzero(~held_out), generator.permutation(np.flatnonzero(held_out))[:most]


def _draw(data: list[torch.Tensor], rows: np.ndarray, device: str) -> list[torch.Tensor]:
    return [part[torch.from_numpy(rows)].to(device) for part in data]


def _turned(batch: list[torch.Tensor], generator: np.random.Generator) -> list[torch.Tensor]:
    """Mirror and turn tiles at random: a valley floods alike whichever way it runs."""
    if batch[0].ndim == 2:
        return batch
    mirrors = [axis for axis in (-1, -2) if generator.random() < 0.5]
    swap = generator.random() < 0.5
    return [(part.transpose(-1, -2) if swap else part).flip(mirrors) for part in batch]


def _loss(logits: torch.Tensor, y: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    entropy = torch.nn.functional.binary_cross_entropy_with_logits(
        logits, y, weight, reduction="sum"
    )
    return entropy / weight.sum().clamp_min(1e-12)


def _space(trial: Any) -> dict[str, Any]:
    return {
        "learning_rate": trial.suggest_float("learning_rate", 3e-4, 1e-2, log=True),
        "dropout": trial.suggest_float("dropout", 0, 0.5),
        "weight_decay": trial.suggest_float("weight_decay", 1e-3, 1, log=True),
    }


SPACES = dict.fromkeys(FAMILIES, _space)
