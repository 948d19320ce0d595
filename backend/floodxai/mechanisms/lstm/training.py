"""Fine-tunes a network that has seen other rivers on each fold of a record."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from floodxai.mechanisms import lstm
from floodxai.mechanisms.catchment import LEAD_DAYS, Catchment
from floodxai.mechanisms.lstm import BIAS_ROW, FORCINGS, UNITS, Array, Engine, gates
from floodxai.runtime import feedback

PRETRAINED = Path(__file__).parents[1] / "data" / "pretrained.npz"
# In mm, °C and hours. They are the same everywhere, since soil and snow know no local scale.
FORCING_SCALE = (8.0, 10.0, 2.5)
# The weights of a further driver start at zero, and large inputs let them catch up.
FURTHER_DRIVER_GAIN = 8
MEMORY_DAYS, SCORED_DAYS = 365, 240
STRETCHES_PER_STEP = 8
STEPS = 50
LEARNING_RATE, VECTOR_RATE = 0.0015, 0.25
WARM_UP_SHARE = 0.1
_LOW_FLOW_QUANTILE = 0.02
MOMENTUM, SQUARE_MEMORY = 0.8, 0.95
_GOLDEN_SECTION = (5**0.5 - 1) / 2


class Pretrained(NamedTuple):
    """A network that has seen many rivers, from which fine-tuning starts.

    A catchment's vector, times ``directions``, shifts its ``own_weights``; zero is the mean river.
    The bases are the eigenvectors of the gate gradients' covariance, by row and by gate.
    """

    weights: np.ndarray
    directions: np.ndarray
    row_basis: np.ndarray
    gate_basis: np.ndarray


@cache
def pretrained() -> tuple[Pretrained, ...]:
    """The starts that ``make pretrain`` wrote. Each has seen other rivers than the rest."""
    with np.load(PRETRAINED) as arrays:
        stacks = [arrays[name].astype(np.float32) for name in Pretrained._fields]
    return tuple(map(Pretrained, *stacks))


def own_weights() -> np.ndarray:
    """Where the weights of the forcings, the biases and the head stand in the flat vector."""
    chosen = np.zeros(lstm.SIZE, bool)
    gates(chosen)[UNITS : UNITS + len(FORCINGS)] = gates(chosen)[BIAS_ROW] = True
    lstm.head(chosen)[:] = True
    return np.flatnonzero(chosen)


@dataclass(frozen=True)
class Fold:
    """Scaled training data. ``target`` is NaN on every day that may not be learned from.

    ``forcings`` start ``LEAD_DAYS`` before it.
    """

    forcings: np.ndarray
    target: np.ndarray
    forcing_centre: np.ndarray
    forcing_scale: np.ndarray
    target_scale: float
    test_days: np.ndarray
    seed: tuple[int, ...]

    @property
    def number(self) -> int:
        return self.seed[-1]

    def repeated(self, times: int) -> list["Fold"]:
        """The same days for several networks, each with a number and batches of its own."""
        numbers = range(times * self.number, times * (self.number + 1))
        return [replace(self, seed=(*self.seed[:-1], number)) for number in numbers]

    @property
    def training_days(self) -> np.ndarray:
        return np.flatnonzero(np.isfinite(self.target))

    def in_physical_units(self, weights: np.ndarray) -> np.ndarray:
        """The same network for unscaled forcings and discharge, so no scaler travels with it."""
        weights, last = weights.copy(), UNITS + len(self.forcing_scale)
        matrix = gates(weights)
        matrix[UNITS:last] /= self.forcing_scale[:, None]
        matrix[last:BIAS_ROW] = 0
        matrix[BIAS_ROW] -= self.forcing_centre @ matrix[UNITS:last]
        lstm.head(weights)[:] *= self.target_scale
        return weights


def split(catchment: Catchment, folds: int, seed: int, as_published: bool = False) -> list[Fold]:
    """Unshuffled folds, each blind to the discharge that it is tested on.

    A fold's seed depends on the site's name, not on the other sites in the run.
    """
    site = zlib.crc32(catchment.site.encode())
    return [
        without(catchment, test_days, (seed, site, index), as_published)
        for index, test_days in enumerate(np.array_split(catchment.usable_days, folds))
    ]


def without(
    catchment: Catchment, test_days: np.ndarray, seed: tuple[int, ...], as_published: bool = False
) -> Fold:
    """Only further drivers are centred, so that zero stays 0 mm and 0 °C."""
    training = np.setdiff1d(catchment.usable_days, test_days, assume_unique=True)
    centre, scale = catchment.baseline, _spread(catchment.forcings[training])
    centre[: len(FORCINGS)] = 0
    if not as_published:
        scale[: len(FORCINGS)] = FORCING_SCALE
        scale[len(FORCINGS) :] /= FURTHER_DRIVER_GAIN
    target_scale = float(_spread(catchment.discharge[training]))
    target = np.full(len(catchment.discharge), np.nan, np.float32)
    target[training] = catchment.discharge[training] / target_scale
    forcings = (catchment.completed() - centre) / scale
    return Fold(forcings, target, centre, scale, target_scale, test_days, seed)


def _spread(values: np.ndarray) -> np.ndarray:
    # Day length is constant on the equator.
    deviation = values.std(axis=0, dtype=float)
    return np.where(deviation > 1e-6, deviation, 1).astype(np.float32)


def fine_tune(
    folds: Sequence[Fold],
    starts: Sequence[Pretrained],
    engine: Engine,
    steps: int = STEPS,
    memory_days: int = MEMORY_DAYS,
) -> np.ndarray:
    """A network for each fold and its start, in physical units. They may be of many catchments.

    The catchment's vector moves fast, along the ways in which rivers are known to differ. The
    weights themselves move slowly, so that a short record does not undo what others taught.
    """
    stacks = (engine.put(np.stack(parts)) for parts in zip(*starts, strict=True))
    weights, directions, row_bases, gate_bases = stacks
    own = engine.put(own_weights())
    # Groundwater rivers have a floor under their flow that few others have.
    floors = [np.nanquantile(fold.target, _LOW_FLOW_QUANTILE) for fold in folds]
    lstm.head(weights)[:, UNITS] += engine.put(np.array(floors, np.float32))
    stretches = Stretches(folds, steps, engine, warm_up_days(memory_days))
    of_vectors, of_weights = Adam(engine), RotatedAdam(engine, row_bases, gate_bases)
    for step in range(steps):
        gradient = clipped(engine.weight_gradients(weights, *stretches.batch(step)), engine)
        move = LEARNING_RATE * of_weights.direction(gradient)
        along = of_vectors.direction(gradient[:, None, own] @ directions.mT)
        move[:, own] += VECTOR_RATE * (along @ directions)[:, 0]
        weights -= rate(step, steps) * move
        feedback.advance(step / steps)
    trained = zip(folds, engine.fetch(weights), strict=True)
    return np.stack([fold.in_physical_units(own) for fold, own in trained])


def warm_up_days(memory_days: int) -> int:
    """The unscored start of a stretch, such that its middle scored day has the full memory."""
    return max(memory_days - SCORED_DAYS // 2, SCORED_DAYS // 2)


def clipped(gradients: Array, engine: Engine) -> Array:
    return gradients / engine.xp.sqrt((gradients * gradients).sum(1)).clip(min=1)[:, None]


def rate(step: int, steps: int) -> float:
    """Rises to 1, and then falls to 0 at the last step."""
    return min((step + 1) / WARM_UP_SHARE, (steps - step) / (1 - WARM_UP_SHARE)) / steps


class Stretches:
    """The training batches of some folds, whose records lie end to end on the engine's device.

    One pass scores ``SCORED_DAYS``, so a scored day costs two LSTM steps and not a whole window.
    Stretches are drawn in proportion to their flow, where the error lies, and weighted back, so
    that the expected loss stays 1 - NSE.
    """

    def __init__(self, folds: Sequence[Fold], steps: int, engine: Engine, warm_up: int) -> None:
        forcings = [np.pad(fold.forcings, ((0, SCORED_DAYS), (0, 0))) for fold in folds]
        padding = LEAD_DAYS, SCORED_DAYS
        targets = [np.pad(fold.target, padding, constant_values=np.nan) for fold in folds]
        drawn = [
            _draw(steps, target, np.random.default_rng(fold.seed))
            for fold, target in zip(folds, targets, strict=True)
        ]
        ends, shares = zip(*drawn, strict=True)
        starts = np.cumsum([0, *map(len, targets[:-1])])
        target = np.concatenate(targets)
        self.forcings = engine.put(np.concatenate(forcings))
        self.target = engine.put(np.nan_to_num(target))
        self.known = engine.put(np.isfinite(target))
        self.ends = engine.put(np.stack(ends, axis=1) + starts[:, None])
        self.shares = engine.put(np.stack(shares, axis=1))
        self.days_before = engine.put(np.arange(warm_up + SCORED_DAYS)[::-1].copy())

    def batch(self, step: Array, folds: Array = slice(None)) -> tuple[Array, Array, Array]:
        """The forcings, the targets, and each day's weight in the loss, as (fold, stretch, day)."""
        days = self.ends[step, folds, :, None] - self.days_before
        scored = self.known[days] * self.shares[step, folds, :, None]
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


class Adam:
    """Kingma and Ba 2015, arXiv:1412.6980, for a stack of networks on an engine's device."""

    def __init__(self, engine: Engine, momentum: float = MOMENTUM) -> None:
        self.xp, self.momentum, self.steps = engine.xp, momentum, 0
        self.mean: Array = 0
        self.square: Array = 0

    def direction(self, gradient: Array) -> Array:
        """What to subtract, at a learning rate of 1."""
        self.steps += 1
        self.mean += (1 - self.momentum) * (gradient - self.mean)
        self.square += (1 - SQUARE_MEMORY) * (gradient * gradient - self.square)
        spread = self.xp.sqrt(self.square / (1 - SQUARE_MEMORY**self.steps)) + 1e-8
        return self.mean / (1 - self.momentum**self.steps) / spread


class RotatedAdam(Adam):
    """Adam in the eigenbases of the gradients' covariance, as in SOAP (arXiv:2409.11321).

    An LSTM's units and gates move together, which slows plain Adam. The bases come from
    pre-training, so fine-tuning only multiplies matrices and never decomposes one.
    """

    def __init__(
        self, engine: Engine, row_basis: Array, gate_basis: Array, momentum: float = MOMENTUM
    ) -> None:
        super().__init__(engine, momentum)
        self.row_basis, self.gate_basis = row_basis, gate_basis

    def direction(self, gradient: Array) -> Array:
        step = super().direction(rotate(gradient, self.row_basis.mT, self.gate_basis))
        return rotate(step, self.row_basis, self.gate_basis.mT)


def rotate(vectors: Array, left: Array, right: Array) -> Array:
    rotated = 1 * vectors  # A copy, in NumPy and torch alike.
    gates(rotated)[:] = left @ gates(vectors) @ right
    return rotated
