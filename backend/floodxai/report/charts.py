"""Charts that more than one workflow draws, each onto axes that the caller gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from floodxai.report.theme import BLUE, GREY, ORANGE


def ranked_bars(axes: Any, values: Mapping[str, float], label: str, most: int = 20) -> None:
    """Horizontal bars with the largest on top; negative ones in a second colour."""
    ranked = sorted(values.items(), key=lambda item: item[1])[-most:]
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
