"""What a forecast needs of a town whatever the weather: pools, and how its roads lie and join."""

from dataclasses import dataclass
from typing import Self

import geopandas
import numpy as np
import pandas as pd
import shapely
from rasterio import features
from scipy.sparse import coo_array, csgraph

from floodxai.roads.segments import Footprints, local_plane
from floodxai.terrain.dem import Dem
from floodxai.terrain.pools.graph import Pools, find_pools

# A longer tunnel runs at a depth that its portals do not tell.
LONGEST_UNDERPASS_M = 150.0
_BESIDE_BRIDGE_M = 20.0
_JOINED_WITHIN_M = 0.5


@dataclass(frozen=True)
class Town:
    """Segments on pools.

    Attributes:
        pools: Of the DEM, with the ways under bridges and through underpasses opened.
        segment: The segment of each cross-section that can be assessed, in rising order.
        pool: The label at the three points of each cross-section.
        ground: The elevation there.
        junctions: The pairs of segments that meet, as (2, pair).
    """

    pools: Pools
    segment: np.ndarray
    pool: np.ndarray
    ground: np.ndarray
    junctions: np.ndarray

    @classmethod
    def of(cls, segments: geopandas.GeoDataFrame, dem: Dem, sea: np.ndarray) -> Self:
        """``segments`` has ``off_ground`` and ``underpass``, and is indexed by road."""
        off_ground, underpass = segments["off_ground"].to_numpy(), segments["underpass"].to_numpy()
        with dem.bridged() as whole:
            ground = whole.elevation.copy()
        _open_bridges(ground, dem, segments[segments["bridge"]])
        _open_underpasses(ground, dem, segments[underpass])
        width, height = (float(size.mean()) for size in dem.grid.spacing_m)
        pools = find_pools(ground, (width, height), sea)
        points = Footprints.on(dem.grid, segments)
        under = underpass[points.segment]
        heights = np.where(under[:, None], points.values(ground), points.values(dem.elevation))
        labels = np.nan_to_num(points.values(pools.label)).astype(np.int32)
        # Only the middle of an underpass was opened.
        heights[under], labels[under] = heights[under, 1:2], labels[under, 1:2]
        known = ~np.isnan(heights).any(axis=1)
        mostly_known = np.bincount(points.segment, np.where(known, 1, -1), len(segments)) >= 0
        kept = known & (mostly_known & (underpass | ~off_ground))[points.segment]
        return cls(pools, points.segment[kept], labels[kept], heights[kept], _junctions(segments))

    def cut_off(self, closed: np.ndarray, length_m: np.ndarray) -> np.ndarray:
        """Numbers, from 1 by length, the open places that closures part from their network.

        The longest open part of each network counts as the way out, and gets 0, as closed roads do.
        """
        parts = pd.DataFrame(
            {"network": self._parts(np.zeros_like(closed)), "part": self._parts(closed)}
        )
        open_m = parts.assign(m=length_m)[~closed].groupby(["network", "part"])["m"].sum()
        ranked = open_m.sort_values(ascending=False, kind="stable").reset_index()
        places = ranked["part"][ranked["network"].duplicated()]
        return pd.Index(places).get_indexer(parts["part"]) + 1

    def _parts(self, closed: np.ndarray) -> np.ndarray:
        passable = self.junctions[:, ~closed[self.junctions].any(axis=0)]
        joins = coo_array((np.ones(passable.shape[1]), tuple(passable)), (len(closed),) * 2)
        return csgraph.connected_components(joins, directed=False)[1]


def _open_bridges(ground: np.ndarray, dem: Dem, bridges: geopandas.GeoDataFrame) -> None:
    """Lower a deck to the higher of its two sides, which leaves whole a dike that it crosses."""
    if bridges.empty:
        return
    across = Footprints.on(dem.grid, bridges.assign(width_m=3 * _BESIDE_BRIDGE_M))
    left, _, right = across.values(ground).T
    lines = shapely.linestrings(across.x, across.y)
    _lower(ground, dem, lines, np.maximum(left, right))


def _open_underpasses(ground: np.ndarray, dem: Dem, underpasses: geopandas.GeoDataFrame) -> None:
    """The DEM may show what lies on top, so an underpass is laid at its lowest known level."""
    if underpasses.empty:
        return
    lines = underpasses.geometry.to_crs(dem.grid.crs).to_numpy()
    vertices, line = shapely.get_coordinates(lines, return_index=True)
    rows, cols, inside = dem.grid.locate(*vertices.T)
    heights = pd.Series(np.where(inside, dem.elevation[rows, cols], np.nan))
    floors = heights.groupby(underpasses.index[line]).min()
    _lower(ground, dem, lines, floors[underpasses.index].to_numpy())


def _lower(ground: np.ndarray, dem: Dem, lines: np.ndarray, levels: np.ndarray) -> None:
    highest_first = [at for at in np.argsort(-levels) if not np.isnan(levels[at])]
    if highest_first:
        cut = np.full_like(ground, np.inf)
        shapes = zip(lines[highest_first], levels[highest_first], strict=True)
        features.rasterize(shapes, out=cut, transform=dem.grid.transform, all_touched=True)
        np.minimum(ground, cut, out=ground)


def _junctions(segments: geopandas.GeoDataFrame) -> np.ndarray:
    """Roads join wherever they meet, but a bridge or a tunnel only at the end of either."""
    lines = segments.geometry.to_crs(local_plane(segments, "A forecast")).to_numpy()
    pairs = shapely.STRtree(lines).query(lines, "dwithin", _JOINED_WITHIN_M)
    pairs = pairs[:, pairs[0] < pairs[1]]
    joined = ~segments["off_ground"].to_numpy()[pairs].any(axis=0)
    first, second = lines[pairs[:, ~joined]]
    road_first, road_second = segments.index.to_numpy()[pairs[:, ~joined]]
    whole_road = pd.Series(lines).groupby(segments.index.to_numpy())
    ends = shapely.multipoints(
        np.column_stack(
            [shapely.get_point(whole_road.first(), 0), shapely.get_point(whole_road.last(), -1)]
        )
    )
    ends = pd.Series(ends, whole_road.size().index)
    joined[~joined] = (
        (road_first == road_second)
        | shapely.dwithin(ends[road_first].to_numpy(), second, _JOINED_WITHIN_M)
        | shapely.dwithin(ends[road_second].to_numpy(), first, _JOINED_WITHIN_M)
    )
    return pairs[:, joined]
