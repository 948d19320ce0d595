"""A squarified treemap (Bruls, Huizing and van Wijk 2000, doi:10.1007/978-3-7091-6783-0_4)."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

Box = tuple[float, float, float, float]


def draw(axes: Any, sizes: pd.Series, values: pd.Series, label: str) -> None:
    """A tile for each name in ``sizes``, coloured by its value."""
    from matplotlib.collections import PatchCollection
    from matplotlib.patches import Rectangle

    values, boxes = values[sizes.index], squarify(sizes.tolist(), 100, 60)
    tiles = [Rectangle((x, y), width, height) for x, y, width, height in boxes]
    patches = PatchCollection(tiles, cmap="YlOrRd", edgecolor="white", array=values.to_numpy())
    patches.set_clim(0, values.max())
    axes.add_collection(patches)
    for (name, value), (x, y, width, height) in zip(values.items(), boxes, strict=True):
        if width > 7 and height > 5:
            text = textwrap.fill(str(name), int(width * 1.05), max_lines=2, placeholder="…")
            colour = "white" if value > 0.65 * values.max() else "black"
            centre = x + width / 2, y + height / 2
            axes.text(*centre, f"{text}\n{value:.1f}", ha="center", va="center", size=7, c=colour)
    axes.set(xlim=(0, 100), ylim=(60, 0))
    axes.set_axis_off()
    axes.figure.colorbar(patches, label=label)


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
