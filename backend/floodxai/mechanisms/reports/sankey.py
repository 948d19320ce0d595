"""A Sankey diagram of the catchments' regimes in two periods."""

from typing import Any

import numpy as np
import pandas as pd

from floodxai.mechanisms.regimes import COLOURS, REGIMES, label
from floodxai.report.theme import INK

_BAR_WIDTH, _GAP_SHARE = 0.04, 0.05


def draw(axes: Any, before: pd.Series, after: pd.Series) -> None:
    flows = pd.crosstab(before, after).reindex(index=REGIMES, columns=REGIMES, fill_value=0)
    gap = _GAP_SHARE * len(before)
    leaving = _draw_bars(axes, flows.sum(axis=1), gap, left=True)
    arriving = _draw_bars(axes, flows.sum(axis=0), gap, left=False)
    x = np.linspace(0, 1, 50)
    eased = x * x * (3 - 2 * x)
    for source in leaving:
        for target in arriving:
            if count := flows.at[source, target]:
                top = leaving[source] + (arriving[target] - leaving[source]) * eased
                opacity = 0.25 if source == target else 0.6
                axes.fill_between(
                    x, top, top + count, color=COLOURS[source], alpha=opacity, linewidth=0
                )
                leaving[source] += count
                arriving[target] += count
    axes.invert_yaxis()
    axes.set_axis_off()


def _draw_bars(axes: Any, counts: pd.Series, gap: float, left: bool) -> dict[str, float]:
    """Draw one period's regimes, and return where each begins."""
    counts = counts[counts > 0]
    tops = (counts + gap).cumsum() - counts - gap
    middle, outwards = (-_BAR_WIDTH / 2, -1) if left else (1 + _BAR_WIDTH / 2, 1)
    for regime, count in counts.items():
        top, colour = tops[regime], COLOURS[str(regime)]
        axes.bar(middle, count, _BAR_WIDTH, top, color=colour, edgecolor=INK, linewidth=0.4)
        beside = middle + outwards * _BAR_WIDTH, top + count / 2
        text = f"{label(str(regime))} ({count})"
        axes.text(*beside, text, ha="right" if left else "left", va="center")
    return {str(regime): float(top) for regime, top in tops.items()}
