"""Shapes in degrees that cross the antimeridian."""

import geopandas
import numpy as np
import pyproj
import shapely

# A shape that is wider than this both ways round the Earth is taken as it is drawn.
_WIDEST_CROSSING = 90


def unwrapped(shapes: np.ndarray) -> np.ndarray:
    """The shapes, with longitudes that run on past 180° where they would jump to -180°."""
    shapes = np.array(shapes)
    west, _, east, _ = shapely.bounds(shapes).T
    for index in np.flatnonzero(east - west > 180):
        points = shapely.get_coordinates(shapes[index])
        for seam in (0, -180):
            longitudes = (points[:, 0] - seam) % 360 + seam
            if 0 < np.ptp(longitudes) < _WIDEST_CROSSING:
                moved = np.column_stack([longitudes, points[:, 1]])
                shapes[index] = shapely.set_coordinates(shapely.force_2d(shapes[index]), moved)
                break
    return shapes


def areas_km2(polygons: geopandas.GeoSeries) -> np.ndarray:
    """Areas on the ellipsoid, by an equal-area projection that runs on past 180°."""
    shapes = unwrapped(np.asarray(polygons.to_crs(4326).values))
    equal_area = pyproj.Transformer.from_crs(4326, 6933, always_xy=True, force_over=True)
    return shapely.area(shapely.transform(shapes, equal_area.transform, interleaved=False)) / 1e6


def centres_in_degrees(shapes: geopandas.GeoSeries) -> tuple[np.ndarray, np.ndarray]:
    """The longitude, from -180 to 180, and the latitude of each shape's centroid."""
    own = np.asarray(shapes.values)
    centroids = shapely.centroid(unwrapped(own) if shapes.crs.is_geographic else own)
    centres = geopandas.GeoSeries(centroids, crs=shapes.crs).to_crs(4326)
    longitude = centres.x.to_numpy()
    return np.where(longitude > 180, longitude - 360, longitude), centres.y.to_numpy()
