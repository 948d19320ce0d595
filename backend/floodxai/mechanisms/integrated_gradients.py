"""Integrated gradients (Sundararajan et al. 2017, arXiv:1703.01365) with a controlled error.

Along the path from the baseline, snow makes the output rise in steps that a fixed rule misses.
But the exact integral over any piece of the path is known: it is the output's rise. So Simpson's
rule is applied piece by piece, and the pieces that miss their rise are halved.
"""

from dataclasses import dataclass

import numpy as np

from floodxai.mechanisms.engines import Engine
from floodxai.runtime import executor

# Bounds the sum of the pieces' absolute errors, so completeness never rests on errors cancelling.
TOLERANCE = 0.008
STEPS, PAPER_STEPS = 8, 800
MAX_HALVINGS = 40
# Float32 inputs cannot tell apart points of the path that are much closer than this.
_NARROWEST = 1e-6


@dataclass(frozen=True)
class Explanation:
    """``daily`` is (event, network, day, driver). It adds up to ``simulated - baseline``."""

    daily: np.ndarray
    simulated: np.ndarray
    baseline: np.ndarray

    def completeness_error(self) -> np.ndarray:
        """Of the networks' mean, as a share of its rise above the baseline."""
        rise = (self.simulated - self.baseline).mean(axis=1, dtype=float)
        total = self.daily.sum(axis=(2, 3), dtype=float).mean(axis=1)
        return np.abs(total - rise) / np.maximum(np.abs(rise), np.finfo(np.float32).tiny)


def explain(
    networks: np.ndarray, windows: np.ndarray, engine: Engine, steps: int = STEPS
) -> Explanation:
    """Explain each window's last day against a baseline of zeros, from ``steps`` even steps."""
    events = max(1, engine.points_per_call // (len(networks) * steps))
    tasks = [windows[first : first + events] for first in range(0, len(windows), events)]
    parts = executor.map_threads(
        lambda part: _integrate(_Path(networks, part, engine), steps), tasks
    )
    return Explanation(*map(np.concatenate, zip(*parts, strict=True)))


class _Path:
    """The points evaluated so far. A pair is one event and one network, numbered event first."""

    def __init__(self, networks: np.ndarray, windows: np.ndarray, engine: Engine) -> None:
        self.networks, self.windows, self.engine = networks, windows, engine
        self.pair, self.position = np.empty(0, int), np.empty(0)
        self.output, self.slope = np.empty(0), np.empty(0)
        self.integrands: list[np.ndarray] = []

    def add(self, pair: np.ndarray, position: np.ndarray) -> np.ndarray:
        """Evaluate new points, and return their numbers."""
        event, network = np.divmod(pair, len(self.networks))
        output = np.empty(len(pair))
        integrand = self.windows[event]
        for index in np.unique(network):
            own = network == index
            scaled = integrand[own] * position[own, None, None].astype(np.float32)
            output[own], gradient = self.engine.input_gradients(self.networks[index], scaled)
            integrand[own] *= gradient
        self.integrands.append(integrand)
        self.pair, self.position = np.append(self.pair, pair), np.append(self.position, position)
        self.output = np.append(self.output, output)
        self.slope = np.append(self.slope, integrand.sum(axis=(1, 2), dtype=float))
        return np.arange(len(self.pair) - len(pair), len(self.pair))

    def weights(self, pieces: np.ndarray) -> np.ndarray:
        """Simpson's, but a piece too narrow to resolve is a jump: it is shared out as the gradient
        at its steepest point is, whose direction holds throughout the jump.
        """
        widths = self.position[pieces[:, 2]] - self.position[pieces[:, 0]]
        weights = widths[:, None] * np.array([1, 4, 1]) / 6
        for row in np.flatnonzero(widths < _NARROWEST):
            slopes, (first, _, last) = self.slope[pieces[row]], self.output[pieces[row]]
            if slopes[steepest := np.abs(slopes).argmax()]:
                weights[row] = 0
                weights[row, steepest] = (last - first) / slopes[steepest]
        return weights

    def halve(self, pieces: np.ndarray) -> np.ndarray:
        ends = np.concatenate([pieces[:, :2], pieces[:, 1:]])
        middles = self.add(self.pair[ends[:, 0]], self.position[ends].mean(axis=1))
        return np.column_stack([ends[:, 0], middles, ends[:, 1]])


def _integrate(path: _Path, steps: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    shape = len(path.windows), len(path.networks)
    pairs = np.arange(shape[0] * shape[1])
    grid = path.add(pairs.repeat(steps + 1), np.tile(np.linspace(0, 1, steps + 1), len(pairs)))
    grid = grid.reshape(len(pairs), -1)
    baseline, simulated = (path.output[grid[:, end]].reshape(shape) for end in (0, -1))
    allowed = TOLERANCE * np.abs((simulated - baseline).sum(axis=1))
    # A piece is the numbers of its first, middle and last point.
    pieces = np.stack([grid[:, :-2:2], grid[:, 1::2], grid[:, 2::2]], axis=2).reshape(-1, 3)
    for _ in range(MAX_HALVINGS):
        estimate = (path.weights(pieces) * path.slope[pieces]).sum(axis=1)
        error = np.abs(estimate - (path.output[pieces[:, 2]] - path.output[pieces[:, 0]]))
        event = path.pair[pieces[:, 0]] // shape[1]
        total, count = np.bincount(event, error), np.bincount(event)
        coarse = (total > allowed)[event] & (error >= (total / count)[event])
        if not coarse.any():
            break
        pieces = np.concatenate([pieces[~coarse], path.halve(pieces[coarse])])
    weight = np.bincount(pieces.ravel(), path.weights(pieces).ravel()).astype(np.float32)
    terms = np.concatenate(path.integrands) * weight[:, None, None]
    daily = np.stack([terms[path.pair == pair].sum(axis=0) for pair in pairs])
    return daily.reshape(*shape, *daily.shape[1:]), simulated, baseline
