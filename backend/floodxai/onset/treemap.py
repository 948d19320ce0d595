"""A squarified treemap (Bruls, Huizing and van Wijk 2000, doi:10.1007/978-3-7091-6783-0_4)."""

from collections.abc import Sequence

import numpy as np

Box = tuple[float, float, float, float]


def squarify(sizes: Sequence[float], width: float, height: float) -> list[Box]:
    """An (x, y, width, height) for each of the positive sizes, which come largest first."""
    areas = np.asarray(sizes) * width * height / np.sum(sizes)
    boxes: list[Box] = []
    x = y = 0.0
    while areas.size:
        side = min(width, height)
        depths = areas.cumsum() / side
        worst_shape = np.maximum(areas[0] / depths**2, depths**2 / areas)
        count = int(worst_shape.argmin()) + 1
        depth, lengths = depths[count - 1], areas[:count] / depths[count - 1]
        starts = lengths.cumsum() - lengths
        if width >= height:
            boxes += [
                (x, y + at, depth, length) for at, length in zip(starts, lengths, strict=True)
            ]
            x, width = x + depth, width - depth
        else:
            boxes += [
                (x + at, y, length, depth) for at, length in zip(starts, lengths, strict=True)
            ]
            y, height = y + depth, height - depth
        areas = areas[count:]
    return boxes
