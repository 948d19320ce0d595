"""The default training: the paper's network and loss, at a small part of the cost.

One pass over a stretch of 240 days scores its last 120, so a scored day costs two LSTM steps and
not 180. Stretches are drawn in proportion to their flow, where the error lies, and weighted back,
so that the expected loss stays 1 - R².
"""

from collections.abc import Sequence

import numpy as np

from floodxai.mechanisms import network
from floodxai.mechanisms.catchment import windows
from floodxai.mechanisms.engines import Engine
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
    """A fold's training batches."""

    def __init__(self, fold: Fold, steps: int, generator: np.random.Generator) -> None:
        self.drivers = np.pad(fold.drivers, ((STRETCH_DAYS, SCORED_DAYS), (0, 0)))
        target = np.pad(fold.target, (STRETCH_DAYS, SCORED_DAYS), constant_values=np.nan)
        self.known, self.target = np.isfinite(target), np.nan_to_num(target)
        # The floor gives dry stretches their turn.
        squares = self.known * (
            self.target.astype(float) ** 2 + 0.05 * (np.nanmean(target) ** 2 + 1)
        )
        chance = np.sqrt(np.convolve(squares, np.ones(SCORED_DAYS))[: len(target)])
        chance /= chance.sum()
        # A golden-ratio sequence spreads each batch over the record more evenly than chance does.
        draws = (generator.random() + np.arange(steps * STRETCHES_PER_STEP) * _GOLDEN_SECTION) % 1
        cumulative = chance.cumsum()
        self.ends = np.searchsorted(cumulative, draws * cumulative[-1]).reshape(steps, -1)
        shares = 1 / (chance[self.ends] * self.known.sum() * STRETCHES_PER_STEP * SCORED_DAYS)
        self.shares = shares.astype(np.float32)

    def batch(self, step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The drivers, the targets, and each day's weight in the loss."""
        ends = self.ends[step]
        scored = windows(self.known, ends, STRETCH_DAYS) * self.shares[step, :, None]
        scored[:, :-SCORED_DAYS] = 0
        return (
            windows(self.drivers, ends, STRETCH_DAYS),
            windows(self.target, ends, STRETCH_DAYS),
            scored,
        )


def train(folds: Sequence[Fold], engine: Engine, steps: int = STEPS) -> np.ndarray:
    """A network for each fold, in physical units. The folds may come from many catchments."""
    generators = [np.random.default_rng(fold.seed) for fold in folds]
    weights = np.stack([network.initial_weights(generator) for generator in generators])
    sources = [
        Stretches(fold, steps, generator) for fold, generator in zip(folds, generators, strict=True)
    ]
    optimiser, decay = Soap(weights), 2 * PENALTY_SHARE * network.penalties()
    for step in range(steps):
        batches = map(np.stack, zip(*(source.batch(step) for source in sources), strict=True))
        gradient = engine.weight_gradients(weights, *batches) + decay * weights
        gradient /= np.maximum(np.linalg.norm(gradient, axis=1, keepdims=True), 1)
        rate = min((step + 1) / WARM_UP_SHARE, (steps - step) / (1 - WARM_UP_SHARE)) / steps
        weights -= LEARNING_RATE * rate * optimiser.direction(gradient)
        feedback.advance(step / steps)
    return np.stack([fold.in_physical_units(w) for fold, w in zip(folds, weights, strict=True)])
