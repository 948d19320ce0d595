"""Groups of nested basins, which share floods and so must be held out together."""

import geopandas
import numpy as np
import pandas as pd
import shapely

from floodxai.runtime import feedback

EARTH_RADIUS_KM = 6371.0
# A basin reaches about this many times the root of its area from its gauge.
REACH = 1.5
_LARGEST_GROUP_SHARE = 0.6
_AREA_RATIOS = (0.0, 0.1, 0.25, 0.5)


def basin_groups(basins: geopandas.GeoDataFrame) -> tuple[np.ndarray, str]:
    """Each basin's group, and in words what showed the nesting.

    ``basins`` has ``site``, ``area_km2``, and polygons or else a ``latitude`` and a ``longitude``.
    """
    area_km2 = basins["area_km2"].to_numpy()
    if are_polygons(basins):
        pairs, source = pairs_that_overlap(basins.geometry), "the basin polygons"
    else:
        latitude, longitude = basins["latitude"].to_numpy(), basins["longitude"].to_numpy()
        pairs = pairs_within_reach(latitude, longitude, area_km2)
        source = "gauge proximity" if basins.geometry.notna().any() else "no positions"
    return nested_groups(basins["site"], area_km2, pairs), source


def pairs_that_overlap(polygons: geopandas.GeoSeries) -> np.ndarray:
    """Pairs of positions, as (2, pair), where over half of the smaller basin is in the larger."""
    shapes = np.asarray(polygons.values)
    pairs = shapely.STRtree(shapes).query(shapes, "intersects")
    pairs = pairs[:, pairs[0] < pairs[1]]
    shared = shapely.area(shapely.intersection(*shapes[pairs]))
    return pairs[:, shared > 0.5 * shapely.area(shapes)[pairs].min(axis=0)]


def points_in_space(latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """In km, as (point, 3). Straight lines between them are nearly the ways over the ground."""
    north, east = np.radians(latitude), np.radians(longitude)
    return EARTH_RADIUS_KM * np.column_stack(
        [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    )


def pairs_within_reach(
    latitude: np.ndarray, longitude: np.ndarray, area_km2: np.ndarray
) -> np.ndarray:
    """Pairs in which one gauge is near enough to the other to lie in its basin."""
    from scipy.spatial import KDTree

    placed = np.flatnonzero(np.isfinite(latitude + longitude))
    points = points_in_space(latitude[placed], longitude[placed])
    near = KDTree(points).query_ball_point(points, REACH * np.sqrt(area_km2[placed]))
    pairs = [(own, other) for own, others in enumerate(near) for other in others]
    return placed[np.array(pairs, int).reshape(-1, 2).T]


def nested_groups(sites: pd.Series, area_km2: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For each basin, the id of the largest basin of its group.

    One main-stem gauge can contain all the others, and leave nothing to train on. Then a basin
    stays apart from those many times its size, whose floods it shapes little.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(sites)
    size_ratio = area_km2[pairs].min(axis=0) / area_km2[pairs].max(axis=0)
    for ratio in _AREA_RATIOS:
        linked = pairs[:, size_ratio >= ratio]
        graph = coo_array((np.ones(linked.shape[1]), tuple(linked)), (count, count))
        _, group = connected_components(graph, directed=False)
        if count < 5 or np.bincount(group).max() <= _LARGEST_GROUP_SHARE * count:
            break
    if ratio:
        feedback.warn(
            "Most basins are nested in one another, so a basin is held out with a larger one only "
            f"if it has at least {ratio:.0%} of its area. Scores for another river may be lower."
        )
    largest = pd.Series(area_km2).groupby(group).transform("idxmax").to_numpy()
    return sites.to_numpy()[largest]


def are_polygons(table: pd.DataFrame) -> bool:
    if not isinstance(table, geopandas.GeoDataFrame):
        return False
    return bool((shapely.get_dimensions(table.geometry.values) == 2).any())
