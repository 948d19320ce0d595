"""The level of the rivers, spread over the land, and how far they must rise to reach each cell.

Height above the closest or the receiving stream jumps wherever another stream takes over. Here the
levels are interpolated by inverse distance, so a plain has no seams, and a tilted one no tilt.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from floodxai.terrain import proximity, surface
from floodxai.terrain.dem import Dem, over_rows
from floodxai.terrain.drainage import Rivers
from floodxai.terrain.through_rivers import catchments_km2

STREAM_SIZES_KM2 = (0.1, 1, 10, 100, 1000)
# A main river drains this area, or else a third as much as the DEM's largest.
MAIN_RIVER_KM2 = 300.0
# Water that leaves a river loses this much head for each metre that it travels over land.
HEAD_LOSS = 0.002
# A river must first fill its channel, which a DEM hardly shows, and a DEM errs by as much.
CHANNEL_DEPTH_M = 3.0
# A large flood's stage is 0.01 A^0.3 m for A in m² (Nardi et al. 2019, doi:10.1038/sdata.2018.309).
STAGE_OF_1_KM2_M, STAGE_EXPONENT = 0.63, 0.3
# A small DEM shows little of its river's catchment, so the largest is taken to drain at least this.
LEAST_CATCHMENT_KM2 = 100.0

_COARSE_CELLS = 250_000
_WIDEST_BLOCK_M = 120.0
# Blocks also open a reservoir's thin dike. This leads a mapped river to the true outlet, and is too
# shallow to pass for a valley.
_MAPPED_GROOVE_M = 0.1


@dataclass(frozen=True)
class _Streams:
    """For each coarse cell: the level and flood stage of the streams around, and their distance."""

    level_m: np.ndarray
    stage_m: np.ndarray
    distance_m: np.ndarray

    @property
    def reach_m(self) -> np.ndarray:
        """The level at which their water would arrive, with no rise."""
        return self.level_m - np.float32(HEAD_LOSS) * self.distance_m


class RiverLevels:
    """The rivers of a DEM, traced on the lowest ground of blocks, which also opens bridges.

    Args:
        dem: The ground.
        rivers: Any inflows that are known, and mapped rivers, which count as streams at least.
    """

    def __init__(self, dem: Dem, rivers: Rivers) -> None:
        self._dem, self._block = dem, _block_cells(dem)
        self._coarse = surface.lowest_of_blocks(dem, self._block)
        inflows = self._blocks_of(np.array(list(rivers.inflows_km2), int)).tolist()
        entering = dict(zip(inflows, rivers.inflows_km2.values(), strict=True))
        cells = rivers.mapped_cells
        mapped = self._blocks_of(np.empty(0, int) if cells is None else cells)
        ground = self._coarse.elevation.copy()
        ground.flat[mapped] -= _MAPPED_GROOVE_M
        self._area_km2 = catchments_km2(replace(self._coarse, elevation=ground), entering)
        self._area_km2.flat[mapped] = np.maximum(self._area_km2.flat[mapped], rivers.area_km2)

    def _blocks_of(self, cells: np.ndarray) -> np.ndarray:
        rows, cols = np.divmod(cells, self._dem.grid.width)
        return rows // self._block * self._coarse.grid.width + cols // self._block

    def height_above_main(self) -> np.ndarray:
        return surface.above_blocks(self._dem, self._main.level_m.copy(), (self._block,) * 2)

    def rise_of_main(self) -> np.ndarray:
        """How far the main rivers must rise for their water to arrive."""
        return surface.above_blocks(self._dem, self._main.reach_m, (self._block,) * 2)

    def distance_to_main(self) -> np.ndarray:
        distance = np.empty_like(self._dem.elevation)

        def band(top: int, bottom: int) -> None:
            is_ground = ~np.isnan(self._dem.elevation[top:bottom])
            enlarged = self._enlarged(self._main.distance_m, top, bottom)
            distance[top:bottom] = np.where(is_ground, enlarged, np.nan)

        over_rows(band, self._dem.grid)
        return distance

    def flood_index(self) -> np.ndarray:
        """ln(flood stage / rise needed), pooled over the sizes of stream as a root sum of squares.

        The stream that threatens a cell most decides, and one gives way to the next without a step.
        """
        sizes = [size for size in STREAM_SIZES_KM2 if size <= self._area_km2.max()]
        squares = np.zeros_like(self._dem.elevation)

        def add(top: int, bottom: int, reach_m: np.ndarray, stage_m: np.ndarray) -> None:
            rise = self._dem.elevation[top:bottom] - self._enlarged(reach_m, top, bottom)
            needed = np.maximum(rise, 0) + np.float32(CHANNEL_DEPTH_M)
            squares[top:bottom] += (self._enlarged(stage_m, top, bottom) / needed) ** 2

        over_rows(add, self._dem.grid, self._main.reach_m, self._main.stage_m)
        for streams in map(self._streams, sizes):
            over_rows(add, self._dem.grid, streams.reach_m, streams.stage_m)
        return np.log(np.sqrt(squares, out=squares), out=squares)

    @cached_property
    def _main(self) -> _Streams:
        return self._streams(min(MAIN_RIVER_KM2, self._area_km2.max() / 3))

    def _streams(self, area_km2: float) -> _Streams:
        is_stream = self._area_km2 >= area_km2
        unseen = max(1.0, LEAST_CATCHMENT_KM2 / float(self._area_km2.max()))
        stage = STAGE_OF_1_KM2_M * (unseen * self._area_km2) ** STAGE_EXPONENT
        layers = np.where(is_stream, [np.ones_like(stage), self._coarse.elevation, stage], 0)
        weight, level, stage = _by_inverse_distance(layers)
        distance = proximity.distance_to(is_stream, self._coarse.grid)
        return _Streams(level / weight, stage / weight, distance)

    def _enlarged(self, coarse: np.ndarray, top: int, bottom: int) -> np.ndarray:
        return surface.interpolate_blocks(
            coarse, self._block, self._block, top, bottom, self._dem.grid.width
        )


def _block_cells(dem: Dem) -> int:
    """Blocks of four cells always fit in memory beside the DEM; wider ones only save time."""
    widest = max(4, int(_WIDEST_BLOCK_M / dem.grid.cell_size_m))
    return min(math.ceil(math.sqrt(dem.grid.cells / _COARSE_CELLS)), widest)


def _by_inverse_distance(layers: np.ndarray) -> np.ndarray:
    """Each cell's sum of all cells, weighted by about distance^-4. Takes (layer, row, column).

    Each halving of the grid reaches twice as far at a sixteenth of the weight, so the cost is that
    of a few blurs.
    """
    _, height, width = layers.shape
    if height == width == 1:
        return layers
    near = ndimage.gaussian_filter(layers, (0, 1, 1), mode="constant", truncate=2)
    even = np.pad(near, ((0, 0), (0, height % 2), (0, width % 2)))
    halved = even[:, ::2, ::2] + even[:, 1::2, ::2] + even[:, ::2, 1::2] + even[:, 1::2, 1::2]
    for own, far in zip(near, _by_inverse_distance(halved), strict=True):
        own += surface.interpolate_blocks(far, 2, 2, 0, height, width) / 16
    return near
