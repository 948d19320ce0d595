"""Road segments: how they are cut and named, and the ground that each one covers."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, Self

import geopandas
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS, Geod, Transformer

from floodxai.io.cells import Cells, name_key
from floodxai.io.grid import Grid
from floodxai.io.rasters import Raster
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.words import some_of

MAX_SEGMENTS = 2_000_000
WGS84 = "EPSG:4326"
EARTH = Geod(ellps="WGS84")
_SHORTEST_M = 0.01
_ID_STEPS_PER_DEGREE = 1e6
_ACROSS = np.array([-1, 0, 1]) / 3
_CLOSEST_SECTIONS_M = 2.0
_MOST_SECTIONS = 50
_TANGENT_M = 0.5
NAME_COLUMNS = ("street", "name", "street_name", "road_name", "full_name", "st_name")
CLASS_COLUMNS = ("highway", "fclass", "road_class", "class")
BRIDGE_COLUMNS = ("bridge", "tunnel")
_ON_THE_GROUND = ("", "no", "n", "false", "f", "0", "0.0", "none", "null", "nan")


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


def _ranks_within(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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
    line, rank = _ranks_within(counts)
    begin, end = (lines.position(line, (rank + step) / counts[line]) for step in (0, 1))
    columns = {"segment": _ids(lines, begin, end), "length_m": (end - begin).round(3)}
    return geopandas.GeoDataFrame(
        columns, index=road[line], geometry=_pieces(lines, begin, end), crs=roads.crs
    )


def _pieces(lines: Lines, begin: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The lines between the positions, with the bends that lie between them."""
    first = np.searchsorted(lines.along, begin + 1e-4)
    bends = np.searchsorted(lines.along, end - 1e-4) - first
    piece, rank = _ranks_within(bends + 2)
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


def local_plane(segments: pd.DataFrame, purpose: str) -> CRS:
    """An equidistant projection around the first segment."""
    if not isinstance(segments, geopandas.GeoDataFrame):
        raise InputError(f"{purpose} needs segments with their lines. Save them as a GeoPackage.")
    lon, lat = segments.geometry.iloc[:1].to_crs(WGS84).total_bounds[:2]
    return CRS.from_dict({"proj": "aeqd", "lon_0": lon, "lat_0": lat, "datum": "WGS84"})


@dataclass(frozen=True)
class Footprints:
    """Cross-sections along the segments, each of three points in the CRS of a grid.

    ``segment`` is each section's segment; the other arrays are (section, 3).
    """

    count: int
    segment: np.ndarray
    x: np.ndarray
    y: np.ndarray
    grid: Grid

    @classmethod
    def on(cls, grid: Grid, segments: geopandas.GeoDataFrame) -> Self:
        """Sections lie half a cell apart, so that every cell on the way is met."""
        parts, owner = shapely.get_parts(segments.geometry.to_numpy(), return_index=True)
        lines = Lines(parts, segments.crs)
        spacing = max(grid.cell_size_m / 2, _CLOSEST_SECTIONS_M)
        counts = np.ceil(lines.lengths_m / spacing).clip(1, _MOST_SECTIONS).astype(int)
        line, rank = _ranks_within(counts)
        fraction = (rank + 0.5) / counts[line]
        x, y = lines.points(lines.position(line, fraction))
        sideways = _sideways(lines, line, fraction, y, segments.crs)
        reach = segments["width_m"].to_numpy()[owner[line], None] * _ACROSS
        x, y = x[:, None] + sideways[0][:, None] * reach, y[:, None] + sideways[1][:, None] * reach
        return cls(len(segments), owner[line], *_moved(x, y, segments.crs, grid), grid)

    def onto(self, grid: Grid) -> Self:
        """The same points, for reading another grid."""
        x, y = _moved(self.x, self.y, self.grid.crs.to_wkt(), grid)
        return type(self)(self.count, self.segment, x, y, grid)

    def inside(self) -> np.ndarray:
        return self.grid.locate(self.x, self.y)[2]

    def values(self, cells: np.ndarray) -> np.ndarray:
        rows, cols, inside = self.grid.locate(self.x, self.y)
        return np.where(inside, cells[rows, cols], np.nan)

    def highest_values(self, raster: Raster) -> np.ndarray:
        """The highest of the raster's bands at each point, reading a window at a time."""
        rows, cols, inside = self.grid.locate(self.x, self.y)
        highest = np.full(rows.shape, np.nan, np.float32)
        for window in self.grid.windows(bytes_per_cell=4):
            down, across = rows - window.row_off, cols - window.col_off
            here = inside & (down >= 0) & (down < window.height)
            here &= (across >= 0) & (across < window.width)
            if here.any():
                cells = down[here], across[here]
                for band in range(1, len(raster.band_names) + 1):
                    highest[here] = np.fmax(highest[here], raster.read(window, [band])[0][cells])
        return highest

    def median(self, values: np.ndarray) -> np.ndarray:
        """NaN where under half of a segment has values. A wall or a ditch does not move it."""
        by_segment = pd.Series(values.ravel()).groupby(np.repeat(self.segment, len(_ACROSS)))
        medians = by_segment.median().where(2 * by_segment.count() >= by_segment.size())
        return medians.reindex(range(self.count)).to_numpy(float)

    def deepest(self, depths: np.ndarray) -> np.ndarray:
        """The mean depth of the deepest cross-section; NaN where under half of them is known."""
        across = sum(depths.T) / len(_ACROSS)
        deepest = np.full(self.count, np.nan)
        firsts = np.flatnonzero(np.diff(self.segment, prepend=-1))
        deepest[self.segment[firsts]] = np.fmax.reduceat(across, firsts)
        known = np.bincount(self.segment, np.where(np.isnan(across), -1, 1), self.count) >= 0
        return np.where(known, deepest, np.nan)


def _sideways(
    lines: Lines, line: np.ndarray, fraction: np.ndarray, y: np.ndarray, crs: Any
) -> tuple[np.ndarray, np.ndarray]:
    """A metre at right angles to the road, in the units of its CRS."""
    half = np.minimum(_TANGENT_M, lines.lengths_m[line] * np.minimum(fraction, 1 - fraction))
    middle = lines.position(line, fraction)
    behind, ahead = np.array(lines.points(middle - half)), np.array(lines.points(middle + half))
    east, north = (ahead - behind) / np.maximum(2 * half, 1e-9)
    narrowing = np.cos(np.radians(y)) if crs.is_geographic else 1.0
    return -north / narrowing, east * narrowing


def _moved(x: np.ndarray, y: np.ndarray, crs: Any, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    return Transformer.from_crs(crs, grid.crs.to_wkt(), always_xy=True).transform(x, y)


def _columns_named(roads: pd.DataFrame, chosen: Sequence[str], usual: Sequence[str]) -> list[str]:
    """The chosen columns in any letter case, or else whichever of the usual ones are there."""
    cells = Cells("The road layer", roads)
    if chosen:
        return [cells.named(name) for name in chosen]
    return [header for name in usual if (header := cells.find([name]))]


def segments_of(
    roads: geopandas.GeoDataFrame,
    *,
    length_m: float,
    width_m: float,
    street_column: str | None,
    bridge_columns: Sequence[str],
    bridge_values: Sequence[str],
) -> geopandas.GeoDataFrame:
    """As ``cut_roads``, with ``street``, ``width_m`` and ``off_ground``, and each line once."""
    attributes = roads.drop(columns=roads.geometry.name)
    streets = street_names(attributes, street_column)
    bridges = off_the_ground(attributes, bridge_columns, bridge_values)
    segments = cut_roads(roads.geometry, length_m)
    segments.insert(1, "street", streets.array.take(segments.index))
    segments = segments.assign(width_m=width_m, off_ground=bridges.to_numpy()[segments.index])
    ground_first = np.argsort(segments["off_ground"].to_numpy(), kind="stable")
    once = np.sort(ground_first[~segments["segment"].iloc[ground_first].duplicated()])
    feedback.drop("segments", len(segments) - len(once), "the same line as another")
    return segments.iloc[once]


def road_classes(roads: pd.DataFrame, column: str | None) -> pd.Series:
    return _texts(roads, column, CLASS_COLUMNS)


def street_names(roads: pd.DataFrame, column: str | None) -> pd.Series:
    return _texts(roads, column, NAME_COLUMNS)


def on_streets(segments: pd.DataFrame) -> str:
    """For a warning, as in " (on Mill Lane, Quay and 3 more)"; nothing if they have no names."""
    names = segments["street"].value_counts().index
    return f" (on {some_of(names, 3)})" if len(names) else ""


def _texts(roads: pd.DataFrame, column: str | None, usual: Sequence[str]) -> pd.Series:
    found = _columns_named(roads, [column] if column else [], usual)
    return roads[found[0]].astype("str") if found else pd.Series(None, roads.index, dtype="str")


def off_the_ground(roads: pd.DataFrame, columns: Sequence[str], values: Sequence[str]) -> pd.Series:
    """True for bridges and tunnels: one of ``values``, or without them anything but no."""
    marked = pd.Series(False, roads.index)
    found = _columns_named(roads, columns, BRIDGE_COLUMNS)
    if not found:
        feedback.warn(
            "The roads have no bridge or tunnel column, so all are taken to lie on the DEM. A "
            "bridge over water will look flooded."
        )
    for column in found:
        cells = _marks(roads[column])
        here = cells.isin([v.lower() for v in values]) if values else ~cells.isin(_ON_THE_GROUND)
        if not values and here.mean() > 0.5 and not cells[here].isin(["yes", "true", "1"]).all():
            raise InputError(
                f"Column {column} would make {here.mean():.0%} of the roads bridges or tunnels. "
                f"Name the values that do; it has: {', '.join(cells.unique()[:12])}."
            )
        marked |= here
    if values and found and not marked.any():
        feedback.warn(f"No road has {' or '.join(values)} in {' or '.join(found)}.")
    return marked


def tunnels(roads: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    """Among the roads off the ground, those whose column or value speaks of a tunnel."""
    marked = pd.Series(False, roads.index)
    for column in _columns_named(roads, columns, BRIDGE_COLUMNS):
        cells = _marks(roads[column])
        says_so = (column.lower() + " " + cells).str.contains("tunnel|underpass")
        marked |= says_so & ~cells.isin(_ON_THE_GROUND) & (cells != "bridge")
    return marked


def _marks(cells: pd.Series) -> pd.Series:
    return cells.astype("str").fillna("").str.strip().str.lower().str.removesuffix(".0")


def with_attributes(segments: pd.DataFrame, roads: pd.DataFrame) -> pd.DataFrame:
    """Add the columns of each segment's road. One whose name is taken gets ``road_`` in front."""
    reserved = {name_key(name) for name in segments.columns}
    taken = reserved | {name_key(name) for name in roads.columns}
    for name in roads.columns:
        label = name
        while name_key(label) in (reserved if label == name else taken):
            label = f"road_{label}"
        taken.add(name_key(label))
        segments[label] = roads[name].array.take(segments.index)
    return segments
