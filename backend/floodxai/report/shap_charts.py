"""Charts of attributions against the values of the features."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from floodxai.report.theme import BLUE, GREY

MAX_POINTS = 1500
_COLOURS = "viridis"


def beeswarm(
    axes: Any,
    contributions: np.ndarray,
    values: np.ndarray,
    names: Sequence[str],
    label: str,
    most: int = 15,
) -> None:
    """A row of dots for each of the most important features, coloured by the feature's rank.

    ``contributions`` and ``values`` are (sample, feature); ``label`` names the horizontal axis.
    """
    order = np.argsort(np.abs(contributions).mean(axis=0), kind="stable")[-most:]
    shown = _thinned(len(contributions))
    across = contributions[shown][:, order].T
    up = np.array([row + _spread(dots) for row, dots in enumerate(across)])
    ranks = np.array([_ranks(column) for column in values[shown][:, order].T])
    gaps = np.isnan(ranks)
    axes.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    axes.scatter(across[gaps], up[gaps], s=6, color="#bbbbbb", linewidths=0)
    dots = axes.scatter(
        across[~gaps], up[~gaps], s=6, c=ranks[~gaps], cmap=_COLOURS, vmin=0, vmax=1, linewidths=0
    )
    axes.set_yticks(range(len(order)), [names[index] for index in order])
    axes.set(xlabel=label, ylim=(-0.6, len(order) - 0.4))
    bar = axes.figure.colorbar(dots, ax=axes, aspect=40, label="Value of the predictor")
    bar.set_ticks([0, 1], labels=["low", "high"])


def dependence(
    axes: Any, values: np.ndarray, contributions: np.ndarray, name: str, label: str = ""
) -> None:
    """One feature's contributions against its values."""
    shown = _thinned(len(values))
    axes.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    axes.scatter(values[shown], contributions[shown], s=6, color=BLUE, alpha=0.5, linewidths=0)
    axes.set(xlabel=name, ylabel=label)


def _thinned(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)[:MAX_POINTS]


def _spread(dots: np.ndarray) -> np.ndarray:
    """Offsets from the row's line that are widest where the dots are densest."""
    counts, edges = np.histogram(dots, 60)
    crowd = counts[np.digitize(dots, edges[1:-1])]
    return 0.4 * np.sqrt(crowd / counts.max()) * np.random.default_rng(0).uniform(-1, 1, len(dots))


def _ranks(values: np.ndarray) -> np.ndarray:
    """From 0 to 1, equal for equal values, and NaN at gaps."""
    ordered = np.sort(values[np.isfinite(values)])
    below, up_to = (np.searchsorted(ordered, values, side) for side in ("left", "right"))
    return np.where(np.isfinite(values), (below + up_to) / (2 * max(len(ordered), 1)), np.nan)
