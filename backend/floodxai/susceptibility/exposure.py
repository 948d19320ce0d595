"""What stands in each class of a susceptibility map: assets, kilometres and people."""

from dataclasses import dataclass

import numpy as np
import shapely
from rasterio.windows import Window

from floodxai.io.overlay import Overlay, split_by_zone
from floodxai.io.rasters import Raster
from floodxai.runtime.errors import InputError
from floodxai.susceptibility.mapping import CLASS_NAMES

NAMES = ("Permanent water", *CLASS_NAMES, "Not assessed")
WATER, HIGH, VERY_HIGH, NOT_ASSESSED = 0, 4, 5, 6
_LEAST_ASSESSED_SHARE = 0.5
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Exposure:
    """``size`` is (shape, class): points, kilometres or cells. ``score`` is the highest touched."""

    size: np.ndarray
    score: np.ndarray

    @property
    def assessed_share(self) -> np.ndarray:
        whole = self.size.sum(axis=1)
        return self.size[:, :NOT_ASSESSED].sum(axis=1) / np.where(whole > 0, whole, 1)

    @property
    def classes(self) -> np.ndarray:
        """The highest class touched, since water at one wall or in one dip is enough.

        A lesser part of a shape can show that it is exposed, but not that it is safe.
        """
        highest = VERY_HIGH - (self.size[:, VERY_HIGH::-1] > 0).argmax(axis=1)
        share = self.assessed_share
        is_known = (share >= _LEAST_ASSESSED_SHARE) | ((share > 0) & (highest >= HIGH))
        return np.where(is_known, highest, NOT_ASSESSED)


@dataclass(frozen=True)
class ClassMap:
    """A susceptibility map, or its classes alone. All shapes are given in its CRS."""

    raster: Raster

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """The classes, with ``NOT_ASSESSED`` for nodata, and the scores."""
        if len(self.raster.bands) > 1:
            score, classes = self.raster.keeping([WATER], 2).read(window, [1, 2])
        else:
            (classes,) = self.raster.read(window)
            score = np.full_like(classes, np.nan)
        is_class = (classes == classes.round()) & (classes >= WATER) & (classes <= VERY_HIGH)
        if not (is_class | np.isnan(classes)).all():
            raise InputError(
                f"{self.raster.path.name} has no classes from 0 to 5 in its second or only band. "
                "Give a map from map-susceptibility, resampled only by nearest neighbour."
            )
        # Clipping in a GIS fills the outside with 0, which unlike water has a score of 0 too.
        classes[(classes == WATER) & (score == 0)] = np.nan
        return np.nan_to_num(classes, nan=NOT_ASSESSED).astype(np.uint8), score

    def exposure(self, shapes: np.ndarray) -> Exposure:
        """Only the windows that hold a shape are read. A missing shape has no size."""
        grid, dimensions = self.raster.grid, shapely.get_dimensions(shapes)
        size = np.zeros((len(shapes), len(NAMES)))
        highest, whole = np.full(len(shapes), np.nan, np.float32), np.zeros(len(shapes))
        for dimension in np.unique(dimensions[dimensions >= 0]):
            own = np.flatnonzero(dimensions == dimension)
            overlay = Overlay(shapes[own], dimension, grid)
            whole[own] = overlay.size
            for window in grid.windows(16):
                for batch, pieces in enumerate(overlay.cut(window)):
                    if not batch:
                        classes, score = self.read(window)
                    shape, cells = own[pieces.shape], (pieces.rows, pieces.cols)
                    np.add.at(size, (shape, classes[cells]), pieces.size)
                    np.fmax.at(highest, shape, score[cells])
        off_map = whole - size.sum(axis=1)
        size[:, NOT_ASSESSED] += np.where(off_map > _ROUNDING * whole, off_map, 0)
        return Exposure(size, highest)

    def kilometres(self, lines: np.ndarray, zones: np.ndarray) -> np.ndarray:
        """As (zone, class), with a last row for what lies outside the zones."""
        parts, _, zone = split_by_zone(lines, zones)
        return by_zone(self.exposure(parts).size, zone, len(zones))

    def people(self, shapes: np.ndarray, counts: np.ndarray, zones: np.ndarray) -> np.ndarray:
        """As ``kilometres``. Each count is spread evenly over its shape's land; none is lost."""
        parts, shape, zone = split_by_zone(shapes, zones)
        size = self.exposure(parts).size
        land = np.bincount(shape, size[:, WATER + 1 :].sum(axis=1), len(shapes))
        size[land[shape] > 0, WATER] = 0
        whole = np.bincount(shape, size.sum(axis=1), len(shapes))
        density = counts / np.where(whole > 0, whole, np.inf)
        people = by_zone(size * density[shape, None], zone, len(zones))
        people[-1, NOT_ASSESSED] += counts[whole == 0].sum()
        return people


def zone_of(shapes: np.ndarray, zones: np.ndarray) -> np.ndarray:
    """The zone that holds each shape's middle, so that an asset is counted once."""
    found = np.full(len(shapes), len(zones))
    if len(zones):
        middles, is_line = shapely.point_on_surface(shapes), shapely.get_dimensions(shapes) == 1
        is_line &= shapely.get_type_id(shapes) != shapely.GeometryType.GEOMETRYCOLLECTION
        middles[is_line] = shapely.line_interpolate_point(shapes[is_line], 0.5, normalized=True)
        _, shape, zone = split_by_zone(middles, zones)
        found[shape] = zone
    return found


def by_zone(amounts: np.ndarray, zone: np.ndarray, zones: int) -> np.ndarray:
    """Sum (shape, class) to (zone, class)."""
    return np.column_stack([np.bincount(zone, own, zones + 1) for own in amounts.T]).astype(float)
