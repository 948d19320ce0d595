"""Cuts road lines into segments, and names each by where it lies."""

from hashlib import blake2b

import geopandas
import numpy as np
import shapely
from pyproj import Geod, Transformer

from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError

MAX_SEGMENTS = 2_000_000
WGS84 = "EPSG:4326"
EARTH = Geod(ellps="WGS84")
_SHORTEST_M = 0.01
_ID_STEPS_PER_DEGREE = 1e6


class Lines:
    """Lines laid end to end on one scale of metres on the ground, whatever their CRS."""

    def __init__(self, lines: np.ndarray, crs: object) -> None:
        self.vertices, self.owner = shapely.get_coordinates(lines, return_index=True)
        self.to_degrees = Transformer.from_crs(crs, WGS84, always_xy=True)
        lon, lat = self.to_degrees.transform(*self.vertices.T)
        steps = EARTH.inv(lon[:-1], lat[:-1], lon[1:], lat[1:])[2]
        if not np.isfinite(steps).all():
            raise InputError("The roads lie outside their coordinate reference system. Check it.")
        # A metre between lines keeps the end of one apart from the start of the next.
        self.along = np.append(0, np.where(np.diff(self.owner) == 0, steps, 1).cumsum())
        numbers = np.arange(len(lines))
        self.starts = self.along[np.searchsorted(self.owner, numbers)]
        self.ends = self.along[np.searchsorted(self.owner, numbers, side="right") - 1]
        self.lengths_m = self.ends - self.starts

    def position(self, line: np.ndarray, fraction: np.ndarray | float) -> np.ndarray:
        return self.starts[line] * (1 - fraction) + self.ends[line] * fraction

    def points(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, y = (np.interp(positions, self.along, axis) for axis in self.vertices.T)
        return x, y

    def degrees(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.to_degrees.transform(*self.points(positions))


def ranks_within(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For groups of these sizes: each member's group, and its rank in the group."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (counts.cumsum() - counts)[group]


def cut_roads(roads: geopandas.GeoSeries, length_m: float) -> geopandas.GeoDataFrame:
    """``segment``, ``length_m`` and a line for each piece, indexed by its road's position.

    A line is cut into equal pieces, as many as come closest to ``length_m``, so none is a sliver.
    """
    parts, road = shapely.get_parts(shapely.line_merge(roads.to_numpy()), return_index=True)
    real = shapely.length(parts) > 0
    if not real.any():
        raise InputError("No road has any length.")
    lines, road = Lines(parts[real], roads.crs), road[real]
    counts = np.maximum(1, np.round(lines.lengths_m / length_m)).astype(int)
    counts[lines.lengths_m < _SHORTEST_M] = 0
    if not 0 < counts.sum() <= MAX_SEGMENTS:
        raise InputError(
            f"The roads are {lines.lengths_m.sum() / 1000:,.0f} km long and would make "
            f"{counts.sum():,} segments; there must be 1 to {MAX_SEGMENTS:,}. Check their CRS, "
            "clip them, or use longer segments."
        )
    feedback.drop("roads", len(roads) - len(np.unique(road[counts > 0])), "no length")
    line, rank = ranks_within(counts)
    begin, end = (lines.position(line, (rank + step) / counts[line]) for step in (0, 1))
    columns = {"segment": _ids(lines, begin, end), "length_m": (end - begin).round(3)}
    return geopandas.GeoDataFrame(
        columns, index=road[line], geometry=_pieces(lines, begin, end), crs=roads.crs
    )


def _pieces(lines: Lines, begin: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The lines between the positions, with the bends that lie between them."""
    first = np.searchsorted(lines.along, begin + 1e-4)
    bends = np.searchsorted(lines.along, end - 1e-4) - first
    piece, rank = ranks_within(bends + 2)
    vertex = (first[piece] + rank - 1).clip(0, len(lines.along) - 1)
    positions = np.select(
        [rank == 0, rank > bends[piece]], [begin[piece], end[piece]], lines.along[vertex]
    )
    return shapely.linestrings(*lines.points(positions), indices=piece)


def _ids(lines: Lines, begin: np.ndarray, end: np.ndarray) -> list[str]:
    """A digest of both ends and the middle, to about 10 cm: the same in any order or direction.

    The letter in front keeps a spreadsheet from reading it as a number.
    """
    degrees = np.array([lines.degrees(at) for at in (begin, end, (begin + end) / 2)])
    # The odd offset keeps coordinates with few decimals, and their halves, off the rounding edge.
    steps = np.floor(degrees * _ID_STEPS_PER_DEGREE + 0.382).astype(np.int64)
    places = steps[:, 0] * 2**32 + steps[:, 1]
    keys = np.column_stack([places[:2].min(axis=0), places[:2].max(axis=0), places[2]])
    return ["s" + blake2b(key.tobytes(), digest_size=7).hexdigest() for key in keys.astype("<i8")]
