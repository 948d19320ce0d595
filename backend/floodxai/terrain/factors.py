"""The terrain factors: their names, units and families, and how each is computed.

They are made one at a time, so that only one of them is in memory beside the flow routing.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from affine import Affine
from rasterio.crs import CRS

from floodxai.io.grid import Grid
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.terrain import proximity, surface
from floodxai.terrain.dem import Dem, over_rows
from floodxai.terrain.drainage import Drainage, Rivers, find_drainage
from floodxai.terrain.flow import OUTLET, fill_depressions
from floodxai.terrain.river_levels import RiverLevels

STREAM_AREAS_KM2 = (0.1, 10, 100)
RELIEF_RADII_M = (300, 1000, 3000, 10000)
SURROUNDING_RADII_M = (30, 100, 300, 1000)
CREST_RADII_M = (100, 300, 1000, 3000)
# The wetness index of a flat would be infinite.
MIN_GRADIENT = 1e-3


class Terrain:
    """A DEM, and its drainage once a factor has asked for it."""

    def __init__(self, dem: Dem, rivers: Rivers) -> None:
        self.dem, self._rivers = dem, rivers

    @cached_property
    def drainage(self) -> Drainage:
        feedback.say("Routing flow")
        # The two do not fit in memory together.
        vars(self).pop("river_levels", None)
        vars(self).pop("flood_index", None)
        return find_drainage(self.dem, self._rivers)

    @cached_property
    def river_levels(self) -> RiverLevels:
        vars(self).pop("drainage", None)
        return RiverLevels(self.dem, self._rivers)

    @cached_property
    def flood_index(self) -> Dem:
        """As a surface, so that it can be summarised as the ground is."""
        return Dem(self.dem.grid, self.river_levels.flood_index())

    def mean_flood_index(self, radius_m: float) -> np.ndarray:
        excess = surface.above_mean(self.flood_index, radius_m)
        return np.subtract(self.flood_index.elevation, excess, out=excess)

    def highest_flood_index(self, radius_m: float) -> np.ndarray:
        shortfall = surface.below_highest(self.flood_index, radius_m)
        return np.add(self.flood_index.elevation, shortfall, out=shortfall)

    def pond_depth(self) -> np.ndarray:
        """The depth of water in a closed hollow when it spills."""
        vars(self).pop("drainage", None)
        with self.dem.bridged() as whole:
            filled = fill_depressions(whole.elevation, whole.exits())
        return np.subtract(filled, self.dem.elevation, out=filled)

    def incision(self, radius_m: float) -> np.ndarray:
        """The mean ground above the main rivers' level: how deep they lie in the land."""
        incision = self.river_levels.height_above_main()
        return np.subtract(incision, surface.above_mean(self.dem, radius_m), out=incision)

    def slope(self) -> np.ndarray:
        slope = surface.gradient(self.dem)
        return np.degrees(np.arctan(slope, out=slope), out=slope)

    def flow_index(self, formula: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
        """A formula of the catchment area for each metre of contour, and of the gradient."""
        area, index = self.drainage.area_km2, surface.gradient(self.dem)
        width, height = self.dem.grid.spacing_m
        contour_m = np.sqrt(width * height)
        per_metre = (1e6 / contour_m).astype(np.float32)

        def band(top: int, bottom: int) -> None:
            rows = slice(top, bottom)
            index[rows] = formula(area[rows] * per_metre[rows, None], index[rows])

        over_rows(band, self.dem.grid)
        return index

    def height_above(self, streams: np.ndarray) -> np.ndarray:
        """Along the flow path (Rennó et al. 2008, doi:10.1016/j.rse.2008.03.018)."""
        with self.dem.bridged() as whole:
            base = self.drainage.flow.first_downstream(whole.elevation, streams)
        return np.subtract(self.dem.elevation, base, out=base)

    def height_above_nearest(self, streams: np.ndarray) -> np.ndarray:
        """Above the closest stream cell, which a flood reaches whichever way the ground drains."""
        with self.dem.bridged() as whole:
            base = proximity.value_at_nearest(streams, whole.grid, whole.elevation)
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
        with self.dem.bridged() as whole:
            depth = proximity.depth_to_water(whole, surface.gradient(whole), rivers, outlets)
        return self.dem.without_voids(depth)


@dataclass(frozen=True)
class Factor:
    """Factors of one ``family`` are variants of one cause."""

    name: str
    label: str
    unit: str
    family: str
    compute: Callable[[Terrain], np.ndarray]

    @property
    def direction(self) -> int:
        """1 if more of it can only mean more flooding, -1 if less, and 0 if either."""
        if self.name.startswith(("flood_index", "pond_depth", "below_")):
            return 1
        is_height = self.name.startswith(("above_", "hand"))
        return -1 if is_height or self.name in ("elevation", "main_river_rise") else 0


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


def _within(radius: int) -> str:
    return f"within {radius / 1000:g} km" if radius >= 1000 else f"within {radius} m"


def _relief_factors(radius: int) -> list[Factor]:
    within = _within(radius)
    return [
        Factor(
            f"above_mean_{radius}m",
            f"Height above the mean {within}",
            "m",
            _RELIEF,
            lambda t: surface.above_mean(t.dem, radius),
        ),
        Factor(
            f"above_lowest_{radius}m",
            f"Height above the lowest {within}",
            "m",
            _RELIEF,
            lambda t: surface.above_lowest(t.dem, radius),
        ),
    ]


def _setting_factors(radius: int) -> list[Factor]:
    """The lie of the land around a cell, whatever its own height."""
    within, family = _within(radius), "Valley shape"
    return [
        Factor(
            f"relief_{radius}m",
            f"Relief {within}",
            "m",
            family,
            lambda t: surface.relief(t.dem, radius),
        ),
        Factor(
            f"incision_{radius}m",
            f"Mean ground above the main rivers {within}",
            "m",
            family,
            lambda t: t.incision(radius),
        ),
    ]


def _surrounding_factors(radius: int) -> list[Factor]:
    """A flood covers stretches of land, so a cell shares the fate of its neighbours."""
    within = _within(radius)
    return [
        Factor(
            f"flood_index_mean_{radius}m",
            f"Mean flood index {within}",
            "",
            _HEIGHT,
            lambda t: t.mean_flood_index(radius),
        ),
        Factor(
            f"flood_index_highest_{radius}m",
            f"Highest flood index {within}",
            "",
            _HEIGHT,
            lambda t: t.highest_flood_index(radius),
        ),
    ]


def _crest_factor(radius: int) -> Factor:
    return Factor(
        f"below_highest_{radius}m",
        f"Depth below the highest {_within(radius)}",
        "m",
        _RELIEF,
        lambda t: surface.below_highest(t.dem, radius),
    )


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
_FLOOD_LEVELS = [
    Factor("pond_depth", "Depth of a closed hollow", "m", "Ponding", Terrain.pond_depth),
    Factor("flood_index", "Geomorphic flood index", "", _HEIGHT, lambda t: t.flood_index.elevation),
    Factor(
        "above_river_level",
        "Height above the main rivers' level",
        "m",
        _HEIGHT,
        lambda t: t.river_levels.height_above_main(),
    ),
    Factor(
        "main_river_distance",
        "Distance to the main rivers",
        "m",
        _DISTANCE,
        lambda t: t.river_levels.distance_to_main(),
    ),
    Factor(
        "main_river_rise",
        "Rise of the main rivers that floods it",
        "m",
        _HEIGHT,
        lambda t: t.river_levels.rise_of_main(),
    ),
    *(factor for radius in RELIEF_RADII_M for factor in _setting_factors(radius)),
    *map(_crest_factor, CREST_RADII_M),
    *(factor for radius in SURROUNDING_RADII_M for factor in _surrounding_factors(radius)),
]
FACTORS = {factor.name: factor for factor in _PAPER + _ADDED + _FLOOD_LEVELS}
PAPER_FACTORS = tuple(factor.name for factor in _PAPER)


def in_fastest_order(names: Sequence[str]) -> list[str]:
    """Those that let go of the flow routing come last, so that it is made only once.

    The flood index is kept once it is made, so it and its summaries come last of all.
    """
    levels = sorted(_FLOOD_LEVELS, key=lambda factor: factor.name.startswith("flood_index"))
    last = ["depth_to_water", *(factor.name for factor in levels)]
    return sorted(names, key=lambda name: last.index(name) if name in last else -1)


def compute_factors(
    dem: Dem, names: Sequence[str], rivers: Rivers | None = None
) -> Iterator[np.ndarray]:
    """Yield each named factor as a float32 grid. Drop one before asking for the next."""
    if unknown := [name for name in names if name not in FACTORS]:
        raise InputError(f"{unknown[0]} is no terrain factor. They are: {', '.join(FACTORS)}.")
    terrain = Terrain(dem, rivers or Rivers())
    for done, name in enumerate(names):
        feedback.advance(done / len(names))
        yield FACTORS[name].compute(terrain)


def conditioning_factors(
    elevation: np.ndarray,
    cells: float | Grid,
    names: Sequence[str] = tuple(FACTORS),
    *,
    river_area_km2: float = 1.0,
) -> dict[str, np.ndarray]:
    """The flood conditioning factors of an array of elevations.

    Slope and aspect follow Horn (1981, doi:10.1109/PROC.1981.11918), the wetness index Beven and
    Kirkby (1979, doi:10.1080/02626667909491834), and the height above rivers Rennó et al. (2008,
    doi:10.1016/j.rse.2008.03.018).

    Args:
        elevation: Metres as (row, column), masked or NaN where there is no ground.
        cells: The side of a cell in metres, with the first row in the north; or the array's grid.
        names: Keys of ``FACTORS``. By default, all.
        river_area_km2: The catchment at which a stream counts as a river.

    Returns:
        A float32 array for each name, in the unit that ``FACTORS`` gives.

    Example:
        >>> rising_east = np.tile(np.arange(5) * 10.0, (5, 1))
        >>> found = conditioning_factors(rising_east, 10, ["slope", "aspect"])
        >>> print(found["slope"][2, 2], found["aspect"][2, 2])
        45.0 270.0
    """
    ground = np.ma.array(elevation, np.float32, copy=True, order="C").filled(np.nan)
    if ground.ndim != 2 or min(ground.shape) < 3 or not np.isfinite(ground).any():
        raise InputError("The elevations must be a grid of at least 3 by 3, with some ground.")
    ground[np.isinf(ground)] = np.nan
    grid = cells if isinstance(cells, Grid) else _local_grid(cells, *ground.shape)
    if grid.shape != ground.shape:
        raise InputError(f"The elevations are {ground.shape} cells, and the grid {grid.shape}.")
    order = in_fastest_order(names)
    factors = compute_factors(Dem(grid, ground), order, Rivers(area_km2=river_area_km2))
    found = dict(zip(order, factors, strict=True))
    return {name: found[name] for name in names}


def _local_grid(cell_m: float, height: int, width: int) -> Grid:
    """Square cells about the origin of a projection that is true to scale there."""
    if not cell_m > 0:
        raise InputError(f"The side of a cell must be above 0 m, not {cell_m}.")
    transform = Affine.scale(cell_m, -cell_m) @ Affine.translation(-width / 2, -height / 2)
    return Grid(CRS.from_proj4("+proj=aeqd +datum=WGS84"), transform, height, width)
