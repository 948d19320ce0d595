"""What each forcing adds to a flood: integrated gradients by day, and their six sums."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from floodxai.explain.explanation import BASE, PREFIX
from floodxai.explain.gradients import integrate
from floodxai.mechanisms.lstm import FORCINGS, Engine
from floodxai.runtime import executor
from floodxai.series.snow import snowfall

PERIODS = ("recent", "earlier")
NAMES = [f"{forcing}_{period}" for forcing in FORCINGS for period in PERIODS]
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

    def of(self, events: np.ndarray) -> "DailyContributions":
        return DailyContributions(self.daily[events], self.simulated[events], self.baseline[events])

    @property
    def responds(self) -> np.ndarray:
        """Whether the weather moves any network away from its baseline."""
        return (self.simulated != self.baseline).any(axis=1)

    def completeness_error(self) -> np.ndarray:
        """Of the networks' mean, as a share of its rise above the baseline."""
        rise = (self.simulated - self.baseline).mean(axis=1, dtype=float)
        total = self.daily.sum(axis=(2, 3), dtype=float).mean(axis=1)
        return np.abs(total - rise) / np.maximum(np.abs(rise), np.finfo(np.float32).tiny)


def integrated_gradients(
    networks: np.ndarray,
    ensembles: np.ndarray,
    windows: np.ndarray,
    baselines: np.ndarray,
    engine: Engine,
    steps: int = STEPS,
) -> DailyContributions:
    """Explain each window's last day, from ``steps`` even steps. They may be of many catchments.

    ``ensembles`` numbers each window's networks, as (window, member), and ``baselines`` is the
    steady weather that each is set against, as (window, forcing).
    """
    size = max(1, engine.points_per_call // (ensembles.shape[1] * steps))

    def explain(first: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        own = slice(first, first + size)
        return _integrate(networks, ensembles[own], windows[own], baselines[own], engine, steps)

    parts = executor.map_threads(explain, range(0, len(windows), size))
    return DailyContributions(*map(np.concatenate, zip(*parts, strict=True)))


def _integrate(
    networks: np.ndarray,
    ensembles: np.ndarray,
    windows: np.ndarray,
    baselines: np.ndarray,
    engine: Engine,
    steps: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """There is a path for each event and network, numbered event first."""
    members, ways = ensembles.shape[1], windows - baselines[:, None]

    def integrand(path: np.ndarray, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        event = path // members
        points = baselines[event, None] + ways[event] * position[:, None, None].astype(np.float32)
        output, terms = engine.input_gradients(networks, ensembles.ravel()[path], points)
        terms *= ways[event]
        return output[:, None], terms.reshape(len(path), 1, -1)

    shape = ensembles.shape
    found = integrate(integrand, ensembles.size, steps=steps, tolerance=TOLERANCE, members=members)
    daily = found.contributions.reshape(*shape, *windows.shape[1:])
    return daily, found.at_input.reshape(shape), found.at_baseline.reshape(shape)


def summed(daily: np.ndarray, recent_days: int) -> np.ndarray:
    """(..., day, forcing) as the recent and the earlier sum of each forcing in turn."""
    periods = daily[..., -recent_days:, :], daily[..., :-recent_days, :]
    sums = np.stack([period.sum(axis=-2, dtype=float) for period in periods], axis=-1)
    return sums.reshape(*daily.shape[:-2], 2 * daily.shape[-1])


def scaled(contributions: np.ndarray) -> np.ndarray:
    """Divided by their L1 norm, so that large and small floods compare."""
    norm = np.abs(contributions).sum(axis=-1, keepdims=True)
    return contributions / np.where(norm > 0, norm, 1)


def snow_share(daily: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """How much of what precipitation adds to each flood comes from snow."""
    added = daily[..., 0].clip(min=0).astype(float)
    return snowfall(added, windows[..., 1]).sum(axis=1) / np.maximum(added.sum(axis=1), 1e-30)


def columns(
    explanation: DailyContributions, windows: np.ndarray, recent_days: int, forcings: Sequence[str]
) -> dict[str, Any]:
    """The event table's columns that come from the attributions."""
    names = [f"{forcing}_{period}" for forcing in forcings for period in PERIODS]
    by_network = summed(explanation.daily, recent_days)
    patterns = scaled(by_network[..., : len(NAMES)]).round(3).tolist()
    # Precipitation is a total, and the others are means.
    days = np.array([1, 1, *[recent_days, windows.shape[1] - recent_days] * (len(forcings) - 1)])
    return {
        "simulated_peak": explanation.simulated.mean(axis=1),
        "completeness_error": explanation.completeness_error(),
        "snow_share": snow_share(explanation.daily.mean(axis=1), windows).round(3),
        "recent_days": recent_days,
        "memory_days": windows.shape[1],
        **dict(zip(names, (summed(windows, recent_days) / days).T.round(2), strict=True)),
        **{PREFIX + name: by_network[..., n].mean(axis=1) for n, name in enumerate(names)},
        BASE: explanation.baseline.mean(axis=1),
        NETWORKS_COLUMN: [json.dumps(flood, separators=(",", ":")) for flood in patterns],
    }


def further_names(events: pd.DataFrame) -> list[str]:
    """Like ``NAMES``, for the further drivers whose contributions the events have."""
    found = events.columns.astype(str).str.extract(rf"^{PREFIX}(.+_(?:{'|'.join(PERIODS)}))$")[0]
    return [name for name in found.dropna() if name not in NAMES]


def daily_table(
    events: pd.DataFrame, windows: np.ndarray, daily: np.ndarray, forcings: Sequence[str]
) -> pd.DataFrame:
    """A row for each flood and day of its window, with the forcings and their attributions."""
    days = windows.shape[1]
    table = {name: events[name].to_numpy().repeat(days) for name in ("site", "date")}
    table["days_before"] = np.tile(np.arange(days)[::-1], len(events))
    for prefix, values in (("", windows), (PREFIX, daily)):
        table |= {prefix + name: values[..., n].ravel() for n, name in enumerate(forcings)}
    return pd.DataFrame(table)
