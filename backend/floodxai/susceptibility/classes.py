"""Five classes of susceptibility, at natural breaks."""

from collections.abc import Sequence

import numpy as np

NAMES = ("Very low", "Low", "Moderate", "High", "Very high")
COLOURS = ("#ffffcc", "#a1dab4", "#41b6c4", "#2c7fb8", "#253494")

_BINS = 500


def natural_breaks(scores: np.ndarray) -> list[float]:
    """The four cuts that leave the least variance inside the classes (Fisher 1958), to 0.002."""
    counts, edges = np.histogram(scores, _BINS, (0, 1))
    # A trace in every bin spreads the cuts when the scores take fewer than five values.
    weights, centres = counts + 1e-9 * len(scores), (edges[:-1] + edges[1:]) / 2
    n, total, squares = (np.append(0, np.cumsum(weights * centres**power)) for power in range(3))
    size = n[None] - n[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = squares[None] - squares[:, None] - (total[None] - total[:, None]) ** 2 / size
    spread[size <= 0] = np.inf
    least, starts = spread[0], []
    for _ in NAMES[1:]:
        options = least[:, None] + spread
        least = options.min(axis=0)
        starts.append(options.argmin(axis=0))
    cuts = [_BINS]
    for start in reversed(starts):
        cuts.append(start[cuts[-1]])
    return [round(float(edges[cut]), 3) for cut in cuts[:0:-1]]


def classify(scores: np.ndarray, breaks: Sequence[float]) -> np.ndarray:
    """Classes 1 to 5 as floats, NaN where the score is. A break belongs to the class below it."""
    classes = scores * np.float32(0) + 1
    for cut in breaks:
        classes += scores > cut
    return classes
