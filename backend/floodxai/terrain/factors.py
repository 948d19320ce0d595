"""The terrain factors: their names, units and families, and how each is computed.

They are made one at a time, so that only one of them is in memory beside the flow routing.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.terrain import proximity, relief, surface, wetness
from floodxai.terrain.dem import Dem
from floodxai.terrain.drainage import Drainage, DrainageInputs, find_drainage
from floodxai.terrain.flow import OUTLET
from floodxai.terrain.rows import over_rows

STREAM_AREAS_KM2 = (0.1, 10, 100)
RELIEF_RADII_M = (300, 1000, 3000, 10000)
# The wetness index of a flat would be infinite.
MIN_GRADIENT = 1e-3


class Terrain:
    """A DEM, and its drainage once a factor has asked for it."""

    def __init__(self, dem: Dem, inputs: DrainageInputs) -> None:
        self.dem, self._inputs = dem, inputs

    @cached_property
    def drainage(self) -> Drainage:
        feedback.say("Routing flow")
        return find_drainage(self.dem, self._inputs)

    def slope(self) -> np.ndarray:
        slope = surface.gradient(self.dem)
        return np.degrees(np.arctan(slope, out=slope), out=slope)

    def flow_index(self, formula: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
        """A formula of the catchment area for each metre of contour, and of the gradient."""
        area, index = self.drainage.area_km2, surface.gradient(self.dem)
        per_metre = (1e6 / np.sqrt(np.multiply(*self.dem.grid.spacing_m))).astype(np.float32)

        def band(top: int, bottom: int) -> None:
            rows = slice(top, bottom)
            index[rows] = formula(area[rows] * per_metre[rows, None], index[rows])

        over_rows(band, self.dem.grid)
        return index

    def height_above(self, streams: np.ndarray) -> np.ndarray:
        """Along the flow path (Rennó et al. 2008, doi:10.1016/j.rse.2008.03.018)."""
        base = self.drainage.flow.first_downstream(self.dem.elevation, streams)
        return np.subtract(self.dem.elevation, base, out=base)

    def height_above_nearest(self, streams: np.ndarray) -> np.ndarray:
        """Above the closest stream cell, which a flood reaches whichever way the ground drains."""
        base = proximity.value_at_nearest(streams, self.dem.grid, self.dem.elevation)
        return np.subtract(self.dem.elevation, base, out=base)

    def distance_to(self, streams: np.ndarray) -> np.ndarray:
        distance = proximity.distance_to(streams, self.dem.grid)
        distance[np.isnan(self.dem.elevation)] = np.nan
        return distance

    def depth_to_water(self) -> np.ndarray:
        outlets = np.flatnonzero(self.drainage.flow.direction == OUTLET)
        rivers = self.drainage.rivers()
        # Its two grids do not fit beside the routing, which a later factor would make anew.
        del self.drainage
        return wetness.depth_to_water(self.dem, surface.gradient(self.dem), rivers, outlets)


@dataclass(frozen=True)
class Factor:
    """Factors of one ``family`` are variants of one cause."""

    name: str
    label: str
    unit: str
    family: str
    compute: Callable[[Terrain], np.ndarray]


def _spi(area: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    return area * gradient


def _sti(area: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    sine = gradient / np.sqrt(1 + gradient * gradient)
    with np.errstate(divide="ignore"):
        return np.exp(0.6 * np.log(area / 22.13) + 1.3 * np.log(sine / 0.0896))


def _twi(area: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    return np.log(area / np.maximum(gradient, MIN_GRADIENT))


def _stream_factors(area: float) -> list[Factor]:
    size, streams = f"{area:g}km2".replace("0.", "0_"), f"streams of {area:g} km²"
    return [
        Factor(
            f"hand_{size}",
            f"Height above {streams}",
            "m",
            _HEIGHT,
            lambda t: t.height_above(t.drainage.streams(area)),
        ),
        Factor(
            f"distance_{size}",
            f"Distance to {streams}",
            "m",
            _DISTANCE,
            lambda t: t.distance_to(t.drainage.streams(area)),
        ),
    ]


def _relief_factors(radius: int) -> list[Factor]:
    within = f"within {radius / 1000:g} km"
    return [
        Factor(
            f"above_mean_{radius}m",
            f"Height above the mean {within}",
            "m",
            _RELIEF,
            lambda t: relief.above_mean(t.dem, radius),
        ),
        Factor(
            f"above_lowest_{radius}m",
            f"Height above the lowest {within}",
            "m",
            _RELIEF,
            lambda t: relief.above_lowest(t.dem, radius),
        ),
    ]


_HEIGHT, _DISTANCE, _RELIEF = "Height above drainage", "Distance to drainage", "Relative elevation"
_STEEP, _SHAPE, _FLOW = "Steepness", "Local shape", "Flow concentration"

_PAPER = [
    Factor("elevation", "Elevation", "m", "Elevation", lambda t: t.dem.elevation),
    Factor("slope", "Slope", "degrees", _STEEP, Terrain.slope),
    Factor("aspect", "Aspect", "degrees", "Aspect", lambda t: surface.aspect(t.dem)),
    Factor("curvature", "Curvature", "1/100 m", _SHAPE, lambda t: surface.curvature(t.dem)),
    Factor(
        "convergence", "Convergence index", "", _SHAPE, lambda t: surface.convergence_index(t.dem)
    ),
    Factor(
        "tpi", "Topographic position index", "m", _SHAPE, lambda t: surface.position_index(t.dem)
    ),
    Factor(
        "tri", "Terrain ruggedness index", "m", _STEEP, lambda t: surface.ruggedness_index(t.dem)
    ),
    Factor("spi", "Stream power index", "m", _FLOW, lambda t: t.flow_index(_spi)),
    Factor("sti", "Sediment transport index", "", _FLOW, lambda t: t.flow_index(_sti)),
    Factor("twi", "Topographic wetness index", "", _FLOW, lambda t: t.flow_index(_twi)),
    Factor(
        "river_distance",
        "Distance to rivers",
        "m",
        _DISTANCE,
        lambda t: t.distance_to(t.drainage.rivers()),
    ),
]
_ADDED = [
    Factor(
        "hand", "Height above rivers", "m", _HEIGHT, lambda t: t.height_above(t.drainage.channels())
    ),
    Factor("depth_to_water", "Depth to water", "m", _HEIGHT, Terrain.depth_to_water),
    *(factor for area in STREAM_AREAS_KM2 for factor in _stream_factors(area)),
    Factor(
        "above_main_river",
        "Height above the closest main river",
        "m",
        _HEIGHT,
        lambda t: t.height_above_nearest(t.drainage.streams(STREAM_AREAS_KM2[-1])),
    ),
    *(factor for radius in RELIEF_RADII_M for factor in _relief_factors(radius)),
]
FACTORS = {factor.name: factor for factor in _PAPER + _ADDED}
PAPER_FACTORS = tuple(factor.name for factor in _PAPER)


def in_fastest_order(names: Sequence[str]) -> list[str]:
    return sorted(names, key=lambda name: name == "depth_to_water")


def compute_factors(
    dem: Dem, names: Sequence[str], inputs: DrainageInputs | None = None
) -> Iterator[np.ndarray]:
    """Yield each named factor as a float32 grid. Drop one before asking for the next."""
    if unknown := [name for name in names if name not in FACTORS]:
        raise InputError(f"{unknown[0]} is no terrain factor. They are: {', '.join(FACTORS)}.")
    terrain = Terrain(dem, inputs or DrainageInputs())
    for done, name in enumerate(names):
        feedback.advance(done / len(names))
        yield FACTORS[name].compute(terrain)
