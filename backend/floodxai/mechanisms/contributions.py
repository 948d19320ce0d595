"""What each forcing adds to a flood: integrated gradients by day, and their six sums."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from floodxai.explain.explanation import BASE, PREFIX
from floodxai.explain.gradients import integrate
from floodxai.mechanisms.lstm import FORCINGS, Engine
from floodxai.runtime import executor

NAMES = [f"{forcing}_{period}" for forcing in FORCINGS for period in ("recent", "earlier")]
WHY_COLUMNS = [PREFIX + name for name in NAMES]
SCALED_COLUMNS = [f"scaled_{name}" for name in NAMES]
NETWORKS_COLUMN = "network_contributions"
# Bounds the sum of the pieces' absolute errors, so completeness never rests on errors cancelling.
TOLERANCE = 0.008
STEPS, PAPER_STEPS = 8, 800


@dataclass(frozen=True)
class DailyContributions:
    """``daily`` is (event, network, day, forcing). It adds up to ``simulated - baseline``."""

    daily: np.ndarray
    simulated: np.ndarray
    baseline: np.ndarray

    def completeness_error(self) -> np.ndarray:
        """Of the networks' mean, as a share of its rise above the baseline."""
        rise = (self.simulated - self.baseline).mean(axis=1, dtype=float)
        total = self.daily.sum(axis=(2, 3), dtype=float).mean(axis=1)
        return np.abs(total - rise) / np.maximum(np.abs(rise), np.finfo(np.float32).tiny)


def integrated_gradients(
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


def summed(daily: np.ndarray, recent_days: int) -> np.ndarray:
    """(..., day, forcing) as (..., 6), in the order of ``NAMES``."""
    periods = daily[..., -recent_days:, :], daily[..., :-recent_days, :]
    sums = np.stack([period.sum(axis=-2, dtype=float) for period in periods], axis=-1)
    return sums.reshape(*daily.shape[:-2], len(NAMES))


def scaled(contributions: np.ndarray) -> np.ndarray:
    """Divided by their L1 norm, so that large and small floods compare."""
    norm = np.abs(contributions).sum(axis=-1, keepdims=True)
    return contributions / np.where(norm > 0, norm, 1)


def columns(
    explanation: DailyContributions, windows: np.ndarray, recent_days: int
) -> dict[str, Any]:
    """The event table's columns that come from the attributions."""
    by_network = summed(explanation.daily, recent_days)
    patterns = scaled(by_network).round(3).tolist()
    earlier_days = windows.shape[1] - recent_days
    # Precipitation is a total, and temperature and day length are means.
    days = np.array([1, 1, recent_days, earlier_days, recent_days, earlier_days])
    return {
        "simulated_peak": explanation.simulated.mean(axis=1),
        "completeness_error": explanation.completeness_error(),
        "recent_days": recent_days,
        **dict(zip(NAMES, (summed(windows, recent_days) / days).T.round(2), strict=True)),
        **dict(zip(WHY_COLUMNS, by_network.mean(axis=1).T, strict=True)),
        BASE: explanation.baseline.mean(axis=1),
        NETWORKS_COLUMN: [json.dumps(flood, separators=(",", ":")) for flood in patterns],
    }
