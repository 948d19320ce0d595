"""Cuts many points, lines and polygons by the cells of a grid, and by zones.

exactextract, which ``cell_shares`` uses, spends most of its time on each feature and little on its
cells. Here all features are cut at once, which suits a city's footprints.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely
from pyproj import Geod, Transformer
from rasterio.windows import Window

from floodxai.io.grid import Grid

_CELLS_PER_BATCH = 2**20
# Of a cell. Less is what rounding leaves in the cell next to a shape's edge.
_SLIVER = 1e-6


class Pieces(NamedTuple):
    """The shape and the window's cell of each piece, and its size as ``Overlay`` measures it."""

    shape: np.ndarray
    rows: np.ndarray
    cols: np.ndarray
    size: np.ndarray


class Overlay:
    """Shapes of one dimension, in a grid's CRS, ready to be cut window by window.

    Attributes:
        size: Of each shape: its number of points, its km on the ellipsoid, or its area in cells.
    """

    def __init__(self, shapes: np.ndarray, dimension: int, grid: Grid) -> None:
        self._dimension = dimension
        parts, owner = _single_parts(shapes, dimension)
        self._owner = owner
        if dimension == 2:
            # Shells then wind one way and holes the other.
            parts, polygon = shapely.get_rings(shapely.normalize(parts), return_index=True)
        vertices, part = shapely.get_coordinates(parts, return_index=True)
        x, y = vertices.T
        places = np.column_stack(~grid.transform @ (grid.own_longitudes(x), y))
        if dimension == 0:
            self._start = self._end = places
            self._part, self._size = part, np.ones(len(part))
        else:
            first = np.flatnonzero(part[:-1] == part[1:])
            self._start, self._end, self._part = places[first], places[first + 1], part[first]
        if dimension == 1:
            self._size = _lengths_km(x, y, first, grid)
        if dimension == 2:
            self._part = polygon[self._part]
            self._edges = np.searchsorted(self._part, np.arange(len(owner) + 1))
            self._low = np.minimum.reduceat(self._start, self._edges[:-1])
            self._high = np.maximum.reduceat(self._start, self._edges[:-1])
            across = (self._start + self._end)[:, 0] / 2 - self._low[self._part, 0]
            self._size = across * (self._end - self._start)[:, 1]
        else:
            self._low = np.minimum(self._start, self._end)
            self._high = np.maximum(self._start, self._end)
        self.size = np.abs(np.bincount(owner[self._part], self._size, len(shapes)))

    def cut(self, window: Window) -> Iterator[Pieces]:
        """The pieces inside a window, in batches of bounded memory."""
        corner = np.array([window.col_off, window.row_off])
        sides = np.array([window.width, window.height])
        near = np.flatnonzero(((self._high >= corner) & (self._low < corner + sides)).all(axis=1))
        if not near.size:
            return
        low = np.floor(self._low[near] - corner).clip(0, sides - 1).astype(int)
        spans = np.floor(self._high[near] - corner).clip(0, sides - 1).astype(int) + 1 - low
        work = spans.prod(axis=1) if self._dimension == 2 else spans.sum(axis=1)
        ends = np.flatnonzero(np.diff(work.cumsum() // _CELLS_PER_BATCH)) + 1
        for batch in np.split(np.arange(len(near)), ends):
            own = near[batch]
            if self._dimension == 2:
                yield self._polygon_pieces(own, corner, low[batch], spans[batch])
            elif self._dimension == 1:
                yield self._line_pieces(own, corner, sides)
            else:
                cols, rows = low[batch].T
                yield Pieces(self._owner[self._part[own]], rows, cols, self._size[own])

    def _line_pieces(self, edges: np.ndarray, corner: np.ndarray, sides: np.ndarray) -> Pieces:
        start, end = self._start[edges] - corner, self._end[edges] - corner
        edge, share, middle = _cut_edges(start, end, np.broadcast_to(sides, start.shape))
        kept = ((middle >= 0) & (middle < sides)).all(axis=1)
        kept &= share * np.abs(end - start).sum(axis=1)[edge] > _SLIVER
        own, (cols, rows) = edges[edge[kept]], middle[kept].astype(int).T
        return Pieces(self._owner[self._part[own]], rows, cols, share[kept] * self._size[own])

    def _polygon_pieces(
        self, polygons: np.ndarray, corner: np.ndarray, low: np.ndarray, spans: np.ndarray
    ) -> Pieces:
        """Each piece of an edge adds its height to all that lies to its right, in its own box."""
        box, step = _numbered(np.diff(self._edges)[polygons])
        edges, origin = self._edges[polygons][box] + step, (corner + low)[box]
        start, end = self._start[edges] - origin, self._end[edges] - origin
        edge, share, middle = _cut_edges(start, end, spans[box])
        in_rows = (middle[:, 1] >= 0) & (middle[:, 1] < spans[box[edge], 1])
        edge, share, (x, y) = edge[in_rows], share[in_rows], middle[in_rows].T
        box, height = box[edge], share * (end - start)[edge, 1]
        width, cells = spans[:, 0], spans.prod(axis=1)
        x = x.clip(0, width[box])
        col = np.minimum(x.astype(int), width[box] - 1)
        cell = (cells.cumsum() - cells)[box] + y.astype(int) * width[box] + col
        # A ring's heights cancel within each row, so one running sum serves all rows and boxes.
        passed = np.bincount(cell, height, cells.sum()).cumsum()
        cover = np.abs(passed - np.bincount(cell, height * (x - col), cells.sum()))
        covered = cover > _SLIVER
        box, cell = (numbers[covered] for numbers in _numbered(cells))
        rows, cols = np.divmod(cell, width[box])
        owner = self._owner[polygons[box]]
        return Pieces(owner, rows + low[box, 1], cols + low[box, 0], cover[covered])


def _single_parts(shapes: np.ndarray, dimension: int) -> tuple[np.ndarray, np.ndarray]:
    """The simple shapes of that dimension, and the number of the shape that each is part of."""
    owner = np.arange(len(shapes))
    while (shapely.get_type_id(shapes) >= shapely.GeometryType.MULTIPOINT).any():
        shapes, whole = shapely.get_parts(shapes, return_index=True)
        owner = owner[whole]
    wanted = (shapely.get_dimensions(shapes) == dimension) & ~shapely.is_empty(shapes)
    return shapes[wanted], owner[wanted]


def _lengths_km(x: np.ndarray, y: np.ndarray, first: np.ndarray, grid: Grid) -> np.ndarray:
    to_degrees = Transformer.from_crs(grid.crs.to_wkt(), "EPSG:4326", always_xy=True)
    lon, lat = to_degrees.transform(x, y)
    _, _, metres = Geod(ellps="WGS84").inv(lon[first], lat[first], lon[first + 1], lat[first + 1])
    return metres / 1000


def _numbered(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For groups of these sizes, each member's group and its place in it."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (counts.cumsum() - counts)[group]


def _cut_edges(
    start: np.ndarray, end: np.ndarray, sides: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cut at each whole x and y from 0 to ``sides``: every piece's edge, share of it and middle."""
    count = len(start)
    edges, shares = [np.arange(count)] * 2, [np.zeros(count), np.ones(count)]
    first = np.maximum(np.floor(np.minimum(start, end)) + 1, 0)
    last = np.minimum(np.ceil(np.maximum(start, end)) - 1, sides)
    for axis in (0, 1):
        edge, step = _numbered((last - first + 1)[:, axis].clip(0).astype(int))
        edges.append(edge)
        shares.append((first[edge, axis] + step - start[edge, axis]) / (end - start)[edge, axis])
    edge, along = np.concatenate(edges), np.concatenate(shares)
    # Sorting one key is several times quicker than sorting by two.
    order = np.argsort(2 * edge + along, kind="stable")
    edge, along = edge[order], along[order]
    piece = np.flatnonzero(edge[:-1] == edge[1:])
    edge, share = edge[piece], along[piece + 1] - along[piece]
    return edge, share, start[edge] + (along[piece] + share / 2)[:, None] * (end - start)[edge]


def split_by_zone(
    shapes: np.ndarray, zones: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The shapes' parts, and the shape and zone of each; ``len(zones)`` is outside them all.

    What lies on a border, or in two zones, goes to the first, so nothing is counted twice.
    """
    left, found = np.array(shapes), []
    tree = shapely.STRtree(shapes if len(zones) else [])
    shapely.prepare(zones)
    for number, zone in enumerate(zones):
        near = tree.query(zone)
        near = near[shapely.intersects(zone, left[near])]
        parts, is_cut = left[near], ~shapely.contains_properly(zone, left[near])
        left[near] = None
        left[near[is_cut]] = shapely.difference(parts[is_cut], zone)
        parts[is_cut] = shapely.intersection(parts[is_cut], zone)
        # A polygon that only touches a zone meets it in a line, which is no part of its area.
        is_part = shapely.get_dimensions(parts) == shapely.get_dimensions(shapes[near])
        found.append((parts[is_part], near[is_part], np.full(is_part.sum(), number)))
    outside = np.flatnonzero(~shapely.is_missing(left) & ~shapely.is_empty(left))
    found.append((left[outside], outside, np.full(len(outside), len(zones))))
    parts, shape, zone = map(np.concatenate, zip(*found, strict=True))
    return parts, shape, zone
