"""Charts that more than one workflow draws, each onto axes that the caller gives."""

import calendar
import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from floodxai.report.theme import BLUE, GREY, INK, ORANGE
from floodxai.report.words import with_unit
from floodxai.runtime.result import Figure
from floodxai.runtime.words import short_number

MAX_POINTS = 1500
MOST_SWARM_ROWS = 15
MONTH_INITIALS = [name[0] for name in calendar.month_abbr[1:]]


def on_axes(
    caption: str, size: tuple[float, float], chart: Callable[..., Any], *data: Any, **options: Any
) -> Figure:
    """A figure of one panel, which ``chart(axes, *data, **options)`` draws if it is wanted."""
    return Figure(caption, lambda figure: chart(figure.subplots(), *data, **options), size)


def size_for(rows: int) -> tuple[float, float]:
    """The inches of a chart with so many labelled rows."""
    return 8, 1.2 + 0.22 * rows


def panel_grid(figure: Any, count: int, columns: int = 3, **sharing: bool) -> list[Any]:
    """``count`` panels in rows, with no empty one at the end."""
    grid = figure.subplots(
        math.ceil(count / columns), min(count, columns), squeeze=False, **sharing
    )
    for spare in grid.flat[count:]:
        spare.remove()
    return list(grid.flat[:count])


def effect_panels(
    figure: Any, features: Sequence[Any], effect: str, no_effect: float = 0
) -> list[Any]:
    """A labelled panel for each feature's effect, all on one scale so that they compare."""
    grid = panel_grid(figure, len(features), sharey=True)
    for axes, feature in zip(grid, features, strict=True):
        axes.axhline(no_effect, color=GREY, linewidth=0.8, zorder=0)
        axes.set_xlabel(textwrap.fill(with_unit(feature.label, feature.unit), 34), fontsize=8)
        axes.locator_params(axis="x", nbins=4)
    figure.supylabel(effect, fontsize=9)
    return grid


def log_axes(axes: Any, which: str = "xy") -> None:
    """Logarithmic axes with ordinary numbers."""
    from matplotlib import ticker

    for name in which:
        axes.set(**{f"{name}scale": "log"})
        axis = getattr(axes, f"{name}axis")
        low, high = axis.get_view_interval()
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,)))
        axis.set_major_formatter(lambda value, _: short_number(value))
        axis.set_minor_formatter(ticker.NullFormatter())


def dots(axes: Any, x: Any, y: Any, colour: Any = BLUE) -> None:
    """A scatter whose dots are the fainter the more there are."""
    opacity = np.clip(300 / max(len(x), 1), 0.25, 0.8)
    axes.scatter(x, y, s=8, c=colour, alpha=opacity, linewidths=0)


def against_observed(
    axes: Any, observed: Any, predicted: Any, what: str, *, log: bool = True, colour: Any = BLUE
) -> None:
    """Predictions against observations of ``what`` on equal axes, with the line of no error."""
    low, high = min(observed.min(), predicted.min()), max(observed.max(), predicted.max())
    ends = (0.8 * low, 1.2 * high) if log else (low - 2, high + 2)
    dots(axes, observed, predicted, colour)
    axes.plot(ends, ends, color=INK, linewidth=0.8)
    axes.set(xlim=ends, ylim=ends, xlabel=f"Observed {what}", ylabel=f"Predicted {what}")
    if log:
        log_axes(axes)
    axes.set_aspect("equal")


def intervals(
    axes: Any, names: Sequence[str], low: Any, middle: Any, high: Any, colours: Any
) -> None:
    """A row for each name, the first on top: a dot on a line from ``low`` to ``high``."""
    rows = np.arange(len(names))
    axes.hlines(rows, low, high, colors=colours, linewidth=2, alpha=0.5)
    axes.scatter(middle, rows, c=colours, zorder=3)
    axes.set_yticks(rows, names)
    axes.set_ylim(len(names) - 0.4, -0.6)


def ranked_bars(axes: Any, values: Mapping[str, float], label: str, most: int = 20) -> None:
    """Horizontal bars with the largest on top; negative ones in a second colour."""
    ranked = sorted(values.items(), key=lambda item: -item[1])[:most][::-1]
    widths = [width for _, width in ranked]
    colours = [BLUE if width >= 0 else ORANGE for width in widths]
    axes.barh(range(len(ranked)), widths, color=colours)
    axes.set_yticks(range(len(ranked)), [name for name, _ in ranked])
    axes.set_xlabel(label)
    axes.margins(y=0.01)


def roc_curves(axes: Any, curves: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> None:
    """Each curve is its false-positive and true-positive rates."""
    for label, (false_rate, true_rate) in curves.items():
        axes.plot(false_rate, true_rate, label=label)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    axes.set(xlabel="False-positive rate", ylabel="True-positive rate", aspect="equal")
    axes.set(xlim=(0, 1), ylim=(0, 1.01))
    axes.legend(loc="lower right")


def beeswarm(
    axes: Any, contributions: np.ndarray, values: np.ndarray, names: Sequence[str], label: str
) -> None:
    """A row of dots for each of the most important features, coloured by the feature's rank.

    ``contributions`` and ``values`` are (sample, feature); ``label`` names the horizontal axis.
    """
    order = np.argsort(np.abs(contributions).mean(axis=0), kind="stable")[-MOST_SWARM_ROWS:]
    shown = _thinned(len(contributions))
    across = contributions[shown][:, order].T
    up = np.array([row + _spread(own) for row, own in enumerate(across)])
    ranks = np.array([_ranks(column) for column in values[shown][:, order].T])
    gaps = np.isnan(ranks)
    axes.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    axes.scatter(across[gaps], up[gaps], s=6, color="#bbbbbb", linewidths=0)
    swarm = axes.scatter(
        across[~gaps], up[~gaps], s=6, c=ranks[~gaps], vmin=0, vmax=1, linewidths=0
    )
    axes.set_yticks(range(len(order)), [names[index] for index in order])
    axes.set(xlabel=label, ylim=(-0.6, len(order) - 0.4))
    bar = axes.figure.colorbar(swarm, ax=axes, aspect=40, label="Value of the predictor")
    bar.set_ticks([0, 1], labels=["low", "high"])


def dependence(axes: Any, values: np.ndarray, contributions: np.ndarray) -> None:
    """One feature's contributions against its values."""
    shown = _thinned(len(values))
    dots(axes, values[shown], contributions[shown])


def _thinned(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)[:MAX_POINTS]


def _spread(across: np.ndarray) -> np.ndarray:
    """Offsets from the row's line that are widest where the dots are densest."""
    counts, edges = np.histogram(across, 60)
    crowding = counts[np.digitize(across, edges[1:-1])] / counts.max()
    return 0.4 * np.sqrt(crowding) * np.random.default_rng(0).uniform(-1, 1, len(across))


def _ranks(values: np.ndarray) -> np.ndarray:
    """From 0 to 1, equal for equal values, and NaN at gaps."""
    ordered = np.sort(values[np.isfinite(values)])
    below, up_to = (np.searchsorted(ordered, values, side) for side in ("left", "right"))
    return np.where(np.isfinite(values), (below + up_to) / (2 * max(len(ordered), 1)), np.nan)
