"""The default training: the paper's network and loss, at a small part of the cost.

One pass over a stretch of 240 days scores its last 120, so a scored day costs two LSTM steps and
not 180. Stretches are drawn in proportion to their flow, where the error lies, and weighted back,
so that the expected loss stays 1 - R².
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from floodxai.mechanisms import network
from floodxai.mechanisms.engines import Array, Engine
from floodxai.mechanisms.folds import Fold
from floodxai.mechanisms.soap import Soap
from floodxai.runtime import feedback

STRETCH_DAYS, SCORED_DAYS = 240, 120
STRETCHES_PER_STEP = 8
STEPS = 300
LEARNING_RATE = 0.03
# So short a training regularises by itself, and the paper's full penalty then costs skill.
PENALTY_SHARE = 0.5
WARM_UP_SHARE = 0.1
_GOLDEN_SECTION = (5**0.5 - 1) / 2


class Stretches:
    """The training batches of some folds, whose records lie end to end on the engine's device."""

    def __init__(
        self,
        folds: Sequence[Fold],
        steps: int,
        generators: Sequence[np.random.Generator],
        engine: Engine,
    ) -> None:
        padding = STRETCH_DAYS, SCORED_DAYS
        drivers = [np.pad(fold.drivers, (padding, (0, 0))) for fold in folds]
        targets = [np.pad(fold.target, padding, constant_values=np.nan) for fold in folds]
        ends, shares = zip(*map(partial(_draw, steps), targets, generators), strict=True)
        starts = np.cumsum([0, *map(len, targets[:-1])])
        target = np.concatenate(targets)
        self.drivers, self.target = (
            engine.put(np.concatenate(drivers)),
            engine.put(np.nan_to_num(target)),
        )
        self.known = engine.put(np.isfinite(target))
        self.ends = engine.put(np.stack(ends, axis=1) + starts[:, None])
        self.shares = engine.put(np.stack(shares, axis=1))
        self.days_before = engine.put(np.arange(STRETCH_DAYS)[::-1].copy())

    def batch(self, step: int) -> tuple[Array, Array, Array]:
        """The drivers, the targets, and each day's weight in the loss, as (fold, stretch, day)."""
        days = self.ends[step, ..., None] - self.days_before
        scored = self.known[days] * self.shares[step, ..., None]
        scored[..., :-SCORED_DAYS] = 0
        return self.drivers[days], self.target[days], scored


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


def train(folds: Sequence[Fold], engine: Engine, steps: int = STEPS) -> np.ndarray:
    """A network for each fold, in physical units. The folds may come from many catchments."""
    generators = [np.random.default_rng(fold.seed) for fold in folds]
    weights = engine.put(np.stack([network.initial_weights(each) for each in generators]))
    stretches, optimiser = Stretches(folds, steps, generators, engine), Soap(weights, engine)
    decay = engine.put(2 * PENALTY_SHARE * network.penalties())
    for step in range(steps):
        gradient = engine.weight_gradients(weights, *stretches.batch(step)) + decay * weights
        gradient /= engine.xp.sqrt((gradient * gradient).sum(1)).clip(min=1)[:, None]
        rate = min((step + 1) / WARM_UP_SHARE, (steps - step) / (1 - WARM_UP_SHARE)) / steps
        weights -= LEARNING_RATE * rate * optimiser.direction(gradient)
        feedback.advance(step / steps)
    trained = zip(folds, engine.fetch(weights), strict=True)
    return np.stack([fold.in_physical_units(own) for fold, own in trained])
