"""Explains floods day by day, by the integrated gradients of an ensemble of LSTMs."""

from dataclasses import dataclass

import numpy as np

from floodxai.explain.gradients import integrate
from floodxai.mechanisms.engines import Engine
from floodxai.runtime import executor

# Bounds the sum of the pieces' absolute errors, so completeness never rests on errors cancelling.
TOLERANCE = 0.008
STEPS, PAPER_STEPS = 8, 800


@dataclass(frozen=True)
class DailyContributions:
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
) -> DailyContributions:
    """Explain each window's last day against a baseline of zeros, from ``steps`` even steps."""
    events = max(1, engine.points_per_call // (len(networks) * steps))
    tasks = [windows[first : first + events] for first in range(0, len(windows), events)]
    parts = executor.map_threads(lambda part: _integrate(networks, part, engine, steps), tasks)
    return DailyContributions(*map(np.concatenate, zip(*parts, strict=True)))


def _integrate(
    networks: np.ndarray, windows: np.ndarray, engine: Engine, steps: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """There is a path for each event and network, numbered event first."""

    def integrand(path: np.ndarray, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        event, network = np.divmod(path, len(networks))
        output, terms = np.empty(len(path)), windows[event]
        for index in np.unique(network):
            own = network == index
            scaled = terms[own] * position[own, None, None].astype(np.float32)
            output[own], gradient = engine.input_gradients(networks[index], scaled)
            terms[own] *= gradient
        return output[:, None], terms.reshape(len(path), 1, -1)

    shape = len(windows), len(networks)
    paths = len(windows) * len(networks)
    found = integrate(integrand, paths, steps=steps, tolerance=TOLERANCE, members=len(networks))
    daily = found.contributions.reshape(*shape, *windows.shape[1:])
    return daily, found.at_input.reshape(shape), found.at_baseline.reshape(shape)
