"""Runs a kernel over bands of rows, side by side."""

from collections.abc import Callable
from typing import Any

from floodxai.io.grid import Grid
from floodxai.runtime import executor, feedback

_CELLS_PER_BAND = 2**19


def over_rows(kernel: Callable[..., None], grid: Grid, *arguments: Any) -> None:
    """Call ``kernel(top, bottom, *arguments)`` until every row is covered."""
    rows = max(1, _CELLS_PER_BAND // grid.width)
    bands = [(top, min(top + rows, grid.height)) for top in range(0, grid.height, rows)]
    with feedback.step("", 0, 0):
        list(executor.map_threads(lambda band: kernel(*band, *arguments), bands))
