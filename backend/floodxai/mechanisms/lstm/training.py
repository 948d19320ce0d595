"""Trains a network for each fold of a record: quickly by default, or as the paper's authors did."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from floodxai.learn.devices import torch_threads
from floodxai.mechanisms import lstm
from floodxai.mechanisms.catchment import Catchment, windows
from floodxai.mechanisms.lstm import BIAS_ROW, GATES, ROWS, UNITS, Array, Engine, gates
from floodxai.runtime import feedback

STRETCH_DAYS, SCORED_DAYS = 240, 120
STRETCHES_PER_STEP = 8
STEPS = 300
LEARNING_RATE = 0.03
# So short a training regularises by itself, and the paper's full penalty then costs skill.
PENALTY_SHARE = 0.5
WARM_UP_SHARE = 0.1
_GOLDEN_SECTION = (5**0.5 - 1) / 2
SOAP_MOMENTUM, SOAP_MEMORY, SOAP_REFRESH_STEPS = 0.9, 0.95, 10

PAPER_LEARNING_RATE, BATCH_WINDOWS, VALIDATION_SHARE = 0.01, 1024, 0.3
MAX_EPOCHS, PATIENCE_EPOCHS, MIN_GAIN = 200, 30, 0.01


@dataclass(frozen=True)
class Fold:
    """Scaled training data. ``target`` is NaN on every day that may not be learned from."""

    forcings: np.ndarray
    target: np.ndarray
    forcing_scale: np.ndarray
    target_scale: float
    test_days: np.ndarray
    seed: tuple[int, ...]

    @property
    def training_days(self) -> np.ndarray:
        return np.flatnonzero(np.isfinite(self.target))

    def in_physical_units(self, weights: np.ndarray) -> np.ndarray:
        """The same network for unscaled forcings and discharge, so no scaler travels with it."""
        weights = weights.copy()
        gates(weights)[UNITS:BIAS_ROW] /= self.forcing_scale[:, None]
        lstm.head(weights)[:] *= self.target_scale
        return weights


def split(catchment: Catchment, folds: int, seed: int) -> list[Fold]:
    """Unshuffled folds, each blind to the discharge that it is tested on.

    They are scaled by the training days' standard deviation and not centred, so that zero stays
    0 mm and 0 °C. A fold's seed depends on the site's name, not on the other sites in the run.
    """
    days = catchment.usable_days
    result = []
    for index, test_days in enumerate(np.array_split(days, folds)):
        training = days[(days < test_days[0]) | (days > test_days[-1])]
        forcing_scale = _spread(catchment.forcings[training])
        target_scale = float(_spread(catchment.discharge[training]))
        target = np.full(len(catchment.discharge), np.nan, np.float32)
        target[training] = catchment.discharge[training] / target_scale
        forcings = np.nan_to_num(catchment.forcings / forcing_scale)
        own_seed = seed, zlib.crc32(catchment.site.encode()), index
        result.append(Fold(forcings, target, forcing_scale, target_scale, test_days, own_seed))
    return result


def _spread(values: np.ndarray) -> np.ndarray:
    """No ``Standardiser``: inputs are not centred, since zero is their attributions' baseline."""
    # Day length is constant on the equator.
    deviation = values.std(axis=0, dtype=float)
    return np.where(deviation > 1e-6, deviation, 1).astype(np.float32)


def train(folds: Sequence[Fold], engine: Engine, steps: int = STEPS) -> np.ndarray:
    """A network for each fold, in physical units. The folds may come from many catchments.

    The network and the loss are the paper's. But one pass over a stretch of 240 days scores its
    last 120, so a scored day costs two LSTM steps and not 180. Stretches are drawn in proportion to
    their flow, where the error lies, and weighted back, so that the expected loss stays 1 - R².
    """
    randoms = [np.random.default_rng(fold.seed) for fold in folds]
    weights = engine.put(np.stack([lstm.initial_weights(each) for each in randoms]))
    stretches, optimiser = Stretches(folds, steps, randoms, engine), Soap(weights, engine)
    decay = engine.put(2 * PENALTY_SHARE * lstm.penalties())
    for step in range(steps):
        gradient = engine.weight_gradients(weights, *stretches.batch(step)) + decay * weights
        norms = engine.xp.sqrt((gradient * gradient).sum(1))
        gradient /= norms.clip(min=1)[:, None]
        rate = min((step + 1) / WARM_UP_SHARE, (steps - step) / (1 - WARM_UP_SHARE)) / steps
        weights -= LEARNING_RATE * rate * optimiser.direction(gradient)
        feedback.advance(step / steps)
    trained = zip(folds, engine.fetch(weights), strict=True)
    return np.stack([fold.in_physical_units(own) for fold, own in trained])


class Stretches:
    """The training batches of some folds, whose records lie end to end on the engine's device."""

    def __init__(
        self, folds: Sequence[Fold], steps: int, randoms: list[np.random.Generator], engine: Engine
    ) -> None:
        padding = STRETCH_DAYS, SCORED_DAYS
        forcings = [np.pad(fold.forcings, (padding, (0, 0))) for fold in folds]
        targets = [np.pad(fold.target, padding, constant_values=np.nan) for fold in folds]
        ends, shares = zip(*map(partial(_draw, steps), targets, randoms), strict=True)
        starts = np.cumsum([0, *map(len, targets[:-1])])
        target = np.concatenate(targets)
        self.forcings = engine.put(np.concatenate(forcings))
        self.target = engine.put(np.nan_to_num(target))
        self.known = engine.put(np.isfinite(target))
        self.ends = engine.put(np.stack(ends, axis=1) + starts[:, None])
        self.shares = engine.put(np.stack(shares, axis=1))
        self.days_before = engine.put(np.arange(STRETCH_DAYS)[::-1].copy())

    def batch(self, step: int) -> tuple[Array, Array, Array]:
        """The forcings, the targets, and each day's weight in the loss, as (fold, stretch, day)."""
        days = self.ends[step, ..., None] - self.days_before
        scored = self.known[days] * self.shares[step, ..., None]
        scored[..., :-SCORED_DAYS] = 0
        return self.forcings[days], self.target[days], scored


def _draw(
    steps: int, target: np.ndarray, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The last day and the weight of each stretch, as (step, stretch)."""
    known = np.isfinite(target)
    # The floor gives dry stretches their turn.
    floor = 0.05 * (np.nanmean(target) ** 2 + 1)
    squares = known * (np.nan_to_num(target).astype(float) ** 2 + floor)
    chance = np.sqrt(np.convolve(squares, np.ones(SCORED_DAYS))[: len(target)])
    chance /= chance.sum()
    # A golden-ratio sequence spreads each batch over the record more evenly than chance does.
    draws = (generator.random() + np.arange(steps * STRETCHES_PER_STEP) * _GOLDEN_SECTION) % 1
    cumulative = chance.cumsum()
    ends = np.searchsorted(cumulative, draws * cumulative[-1]).reshape(steps, -1)
    shares = 1 / (chance[ends] * known.sum() * STRETCHES_PER_STEP * SCORED_DAYS)
    return ends, shares.astype(np.float32)


class Soap:
    """SOAP (Vyas et al. 2024, arXiv:2409.11321): Adam in the gradient covariance's eigenbasis.

    The LSTM's units and gates move together, which slows plain Adam. Rotating a matrix of 36 by 128
    costs little beside a step's forward and backward passes. It optimises a stack of networks,
    (network, weight), each on its own.
    """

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
        self.row_covariance *= SOAP_MEMORY
        self.row_covariance += matrix @ transposed
        self.gate_covariance *= SOAP_MEMORY
        self.gate_covariance += transposed @ matrix
        if self.steps <= 3 or self.steps % SOAP_REFRESH_STEPS == 1:
            self._refresh_bases()
        self.mean += (1 - SOAP_MOMENTUM) * (gradient - self.mean)
        rotated, mean = (
            _rotate(vector, self.row_basis.mT, self.gate_basis) for vector in (gradient, self.mean)
        )
        self.square += (1 - SOAP_MEMORY) * (rotated * rotated - self.square)
        spread = self.xp.sqrt(self.square / (1 - SOAP_MEMORY**self.steps)) + 1e-8
        step = mean / (1 - SOAP_MOMENTUM**self.steps) / spread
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


@torch_threads(1)
def train_as_published(fold: Fold, device: str, max_epochs: int = MAX_EPOCHS) -> np.ndarray:
    """Every day is its own window. Gives the last epoch that gained, in physical units."""
    import torch

    from floodxai.mechanisms.lstm.torch_engine import TorchLSTM

    generator = np.random.default_rng(fold.seed)
    model = TorchLSTM(lstm.initial_weights(generator)).to(device)
    optimiser = torch.optim.Adam(model.parameters(), PAPER_LEARNING_RATE)
    days = fold.training_days
    fitting, validation = np.split(days, [round(len(days) * (1 - VALIDATION_SHARE))])
    # The same gradient comes twice as fast on a CPU if it is summed over parts that fit the cache.
    part_windows = 64 if device == "cpu" else BATCH_WINDOWS

    def loss_terms(chosen: np.ndarray) -> Iterator[torch.Tensor]:
        """The terms of 1 - R² and the penalty."""
        inputs = torch.tensor(windows(fold.forcings, chosen), device=device).split(part_windows)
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
