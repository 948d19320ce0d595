"""A grid that is known only by the longitude and latitude of each cell's centre."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from rasterio.crs import CRS


@dataclass(frozen=True, eq=False)
class Mesh:
    """Rotated, curvilinear or unevenly spaced cells, each reaching halfway to its neighbours."""

    longitude: np.ndarray
    latitude: np.ndarray

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Mesh)
            and np.array_equal(self.longitude, other.longitude)
            and np.array_equal(self.latitude, other.latitude)
        )

    def __hash__(self) -> int:
        return hash((self.longitude.shape, self.longitude[0, 0], self.latitude[0, 0]))

    @property
    def crs(self) -> CRS:
        return CRS.from_epsg(4326)

    @property
    def width(self) -> int:
        return self.longitude.shape[1]

    @property
    def cells(self) -> int:
        return self.longitude.size

    @cached_property
    def corners(self) -> tuple[np.ndarray, np.ndarray]:
        """(cell, corner) longitudes and latitudes. No cell jumps at the antimeridian."""
        centres = _on_sphere(self.longitude, self.latitude)
        padded = np.pad(centres, ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd")
        x, y, z = np.moveaxis(np.sum(_four_around(padded), axis=0), -1, 0)
        nodes = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
        longitude, latitude = (np.stack(_four_around(n), -1).reshape(-1, 4) for n in nodes)
        first = longitude[:, :1]
        return first + (longitude - first + 180) % 360 - 180, latitude

    def outlines(self, cells: np.ndarray) -> np.ndarray:
        return shapely.polygons(np.stack([part[cells] for part in self.corners], axis=-1))

    def locate(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As ``Grid.locate``: the nearest centre, if it is no farther than that cell's corners."""
        from scipy.spatial import KDTree

        centres = _on_sphere(self.longitude, self.latitude).reshape(-1, 3)
        distance, cells = KDTree(centres).query(_on_sphere(x, y))
        used, owner = np.unique(cells, return_inverse=True)
        corners = _on_sphere(*(part[used] for part in self.corners))
        reach = np.linalg.norm(corners - centres[used, None], axis=-1).max(axis=1)
        return cells // self.width, cells % self.width, distance <= reach[owner]


def _four_around(values: np.ndarray) -> list[np.ndarray]:
    return [values[:-1, :-1], values[:-1, 1:], values[1:, 1:], values[1:, :-1]]


def _on_sphere(longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
    east, north = np.radians(longitude), np.radians(latitude)
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], -1)
