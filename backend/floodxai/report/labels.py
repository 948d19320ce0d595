"""Names beside points, which keep off one another, off the points and inside their panel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.text import Text

from floodxai.report.theme import INK

# Where a name may go: round its point from the upper right, in rings. Sizes are in points.
_ANGLES = np.radians([45, 135, -45, -135, 0, 180, 90, -90, 22, 158, -22, -158, 68, 112, -68, -112])
_GAPS, _CLEARANCE = np.arange(6, 70, 9), 2.0


class Labels(Artist):
    """Draws nothing itself. It moves the names as the panel is drawn, when its size is known."""

    zorder = 4.5

    def __init__(self) -> None:
        super().__init__()
        self.notes: list[Any] = []
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        axes: Any = self.axes
        pixels = renderer.points_to_pixels(1)
        points = axes.transData.transform([note.xy for note in self.notes]) / pixels
        panel = axes.bbox.get_points() / pixels
        directions = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
        # The centre and the half-size of each box that a name must keep off.
        centres, halves = points, np.full(points.shape, _CLEARANCE)
        for note, point in zip(self.notes, points, strict=True):
            note.set_visible(True)
            half = Text.get_window_extent(note, renderer).size / pixels / 2 + _CLEARANCE / 2
            to_edge = (half / np.maximum(np.abs(directions), 1e-9)).min(axis=1)
            offsets = ((_GAPS[:, None] + to_edge)[..., None] * directions).reshape(-1, 2)
            places = point + offsets
            is_inside = ((places - half >= panel[0]) & (places + half <= panel[1])).all(axis=1)
            overlaps = (np.abs(places[:, None] - centres) < half + halves).all(axis=2).any(axis=1)
            free = np.flatnonzero(is_inside & ~overlaps)
            note.set_visible(bool(free.size))
            if free.size:
                note.set_position(offsets[free[0]])
                centres, halves = np.vstack([centres, places[free[0]]]), np.vstack([halves, half])


def add(axes: Any, names: Sequence[str], x: np.ndarray, y: np.ndarray) -> None:
    """Earlier names get the better places. One for which there is no room is left off."""
    labels = next((own for own in axes.artists if isinstance(own, Labels)), None)
    for name, *place in zip(names, x, y, strict=False):
        labels = labels or axes.add_artist(Labels())
        note = axes.annotate(
            name,
            place,
            (0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=8,
            zorder=5,
            in_layout=False,
            bbox={"facecolor": "white", "alpha": 0.85, "linewidth": 0, "pad": 1},
            arrowprops={"arrowstyle": "-", "color": INK, "linewidth": 0.6, "shrinkA": 0},
        )
        labels.notes.append(note)
