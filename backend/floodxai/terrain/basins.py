"""Delineates basins, which may be nested, in one pass up the flow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from numba import njit
from rasterio import features
from rasterio.windows import Window

from floodxai.io.grid import Grid
from floodxai.terrain.dem import COL_STEP, ROW_STEP
from floodxai.terrain.flow import OUTLET, Flow, offsets


@dataclass(frozen=True)
class Basins:
    """Each cell belongs to the piece of the first outlet below it, numbered from 1, or to 0.

    Pieces are numbered from downstream up, and ``below[piece]`` is the one that it drains into.
    A basin is its outlet's piece and all those above. ``distance_km`` runs along the flow to the
    last outlet below, so a basin's own flow distance is that minus the value at its outlet.
    """

    grid: Grid
    piece: np.ndarray
    below: np.ndarray
    distance_km: np.ndarray
    outlet_cells: np.ndarray

    @cached_property
    def cells(self) -> np.ndarray:
        """The flat cells that lie in some basin."""
        return np.flatnonzero(self.piece)

    @cached_property
    def _piece_of_cell(self) -> np.ndarray:
        return self.piece.ravel()[self.cells].astype(np.intp)

    @cached_property
    def cell_area_km2(self) -> np.ndarray:
        return (np.multiply(*self.grid.spacing_m) / 1e6)[self.cells // self.grid.width]

    def total(self, values: np.ndarray) -> np.ndarray:
        """For each outlet, the sum of ``values``, which has one for each of ``cells``."""
        return self._gather(np.bincount(self._piece_of_cell, values, len(self.below)), np.add)

    def largest(self, values: np.ndarray) -> np.ndarray:
        by_piece = np.full(len(self.below), -np.inf, values.dtype)
        np.fmax.at(by_piece, self._piece_of_cell, values)
        return self._gather(by_piece.astype(float), np.fmax)

    def mean(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The area-weighted mean, and the share of the basin that has values."""
        gaps = np.isnan(values)
        area = (
            self.area_km2 - self.total(self.cell_area_km2 * gaps) if gaps.any() else self.area_km2
        )
        sums = self.total(self.cell_area_km2 * np.where(gaps, 0, values))
        return sums / np.where(area > 1e-9 * self.area_km2, area, np.nan), area / self.area_km2

    @cached_property
    def area_km2(self) -> np.ndarray:
        return self.total(self.cell_area_km2)

    def _gather(self, by_piece: np.ndarray, combine: np.ufunc) -> np.ndarray:
        for piece in range(len(self.below) - 1, 0, -1):
            by_piece[self.below[piece]] = combine(by_piece[self.below[piece]], by_piece[piece])
        return by_piece[self.piece.ravel()[self.outlet_cells]]

    @cached_property
    def window(self) -> Window:
        rows, cols = (np.flatnonzero(self.piece.any(axis=axis)) for axis in (1, 0))
        return Window.from_slices((rows[0], rows[-1] + 1), (cols[0], cols[-1] + 1))

    def polygons(self) -> list[shapely.MultiPolygon]:
        # Outlines are traced and merged in whole cell numbers, where shared edges match exactly.
        inside = self.piece[self.window.toslices()]
        parts: list[list[shapely.Geometry]] = [[] for _ in self.below]
        for outline, piece in features.shapes(inside, inside > 0):
            parts[int(piece)].append(shapely.geometry.shape(outline))
        whole = np.empty(len(parts), object)
        for piece in range(len(parts) - 1, 0, -1):
            whole[piece] = (
                shapely.union_all(parts[piece]) if len(parts[piece]) > 1 else parts[piece][0]
            )
            parts[self.below[piece]].append(whole[piece])
        transform = self.grid.part(self.window).transform
        chosen = whole[self.piece.ravel()[self.outlet_cells]]
        placed = shapely.transform(chosen, lambda x, y: transform @ (x, y), interleaved=False)
        return [shapely.multipolygons(shapely.get_parts(shape)) for shape in placed]


def step_lengths_km(grid: Grid) -> np.ndarray:
    """How far water moves, by (row, direction); nowhere at an outlet or off the ground."""
    width, height = grid.spacing_m
    lengths = np.hypot(np.outer(width, COL_STEP), np.outer(height, ROW_STEP)) / 1000
    return np.pad(lengths, ((0, 0), (0, 2)))


def delineate(flow: Flow, outlet_cells: np.ndarray) -> Basins:
    piece = np.zeros(flow.grid.shape, np.int32)
    piece.flat[outlet_cells] = -1
    distance_km = np.full(flow.grid.shape, np.nan, np.float32)
    below = _climb(
        piece.ravel(),
        distance_km.ravel(),
        flow.direction.ravel(),
        flow.order,
        offsets(flow.grid.width),
        step_lengths_km(flow.grid),
    )
    return Basins(flow.grid, piece, below, distance_km, outlet_cells)


@njit(cache=True, nogil=True)
def _climb(
    piece: np.ndarray,
    distance_km: np.ndarray,
    direction: np.ndarray,
    order: np.ndarray,
    steps: np.ndarray,
    lengths_km: np.ndarray,
) -> np.ndarray:
    width = len(piece) // len(lengths_km)
    below = [np.int32(0)]
    for cell in order[::-1]:
        heading = direction[cell]
        down = cell + steps[heading]
        inherited = max(piece[down], np.int32(0)) if heading < OUTLET else np.int32(0)
        if inherited:
            distance_km[cell] = distance_km[down] + lengths_km[cell // width, heading]
        if piece[cell] < 0:
            piece[cell] = len(below)
            below.append(inherited)
            if not inherited:
                distance_km[cell] = 0
        else:
            piece[cell] = inherited
    return np.array(below)
