"""Steps rain, drainage and the moving sea through the pools.

Water crosses a saddle as friction allows (Chézy), and at most as over a broad-crested weir. Steps
are implicit, so they can be minutes long. The saddles are taken a forest at a time, since on a
forest Newton's equations are solved exactly by one pass from the leaves and one back. Meanwhile the
other forests carry what they did last (Douglas-Rachford splitting), so a steady flow is exact.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from floodxai.terrain.pools.graph import MEDIAN_KNOT, SEA, Pools, Saddles

STEP_S = 300.0
# Manning's n of 0.03 at a depth of 0.2 m.
CHEZY = 25.0
WEIR = 1.705
# Drains run full with this much fall to the sea, and by the root of the fall below it.
DRAIN_HEAD_M = 0.5

_FILM_M, _FREE_FALL_M = 0.001, 1.0
_TOLERANCE_M = 0.002
_MOST_ITERATIONS = 30
_MM_H = 1 / 3.6e6
# The columns of the water's state: a point on each pool's curve, and the volume that the pool has
# to account for, which differs from the one held there until a step is solved.
_LEVEL, _HELD, _AREA, _KNOT, _VOLUME = range(5)

_kernel = njit(cache=True, nogil=True, error_model="numpy")


class Flood(NamedTuple):
    """What a storm does. Levels are in metres, and a dry pool has the level of its floor.

    Attributes:
        peak: Each pool's highest level.
        levels: The levels of the watched pools at the end of each step, as (step, pool).
        rain_m3: The rain that fell on the pools.
        drained_m3: What drains and soil took.
        inflow_m3: What came from the sea, less what left to it and over the DEM's edge.
        stored_m3: How much more the pools hold at the end than at the start.
    """

    peak: np.ndarray
    levels: np.ndarray
    rain_m3: float
    drained_m3: float
    inflow_m3: float
    stored_m3: float


def simulate(
    pools: Pools,
    rain_mm_h: np.ndarray,
    tide_m: np.ndarray | None = None,
    *,
    drainage_mm_h: float,
    step_s: float = STEP_S,
    watched: np.ndarray | None = None,
) -> Flood:
    """Run a storm. The land starts dry, but for what the first tide reaches.

    Args:
        pools: From ``find_pools``.
        rain_mm_h: The rain's rate in each step, the same everywhere.
        tide_m: The sea's level at the end of each step. Without it the sea only takes water.
        drainage_mm_h: What drains and soil take from wherever rain falls or water stands.
        step_s: The length of a step.
        watched: The pools whose levels are wanted at every step.

    Example:
        >>> from floodxai.terrain.pools.graph import find_pools
        >>> yard = np.pad(np.zeros((2, 2), np.float32), 1, constant_values=1)
        >>> flood = simulate(find_pools(yard, (1, 1)), np.full(12, 60.0), drainage_mm_h=10)
        >>> print(flood.peak.round(3))
        [0.2]
    """
    rain = np.asarray(rain_mm_h, float) * _MM_H * step_s
    tide = np.full(len(rain), -np.inf) if tide_m is None else np.array(tide_m, float)
    if len(tide) != len(rain) or not len(rain) or np.isnan(rain + tide).any():
        raise ValueError("Rain and tide need a value for each step.")
    watched = np.asarray([] if watched is None else watched, np.int64)
    drainage = drainage_mm_h * _MM_H * step_s
    return Flood(*_run(pools, rain, tide, drainage, float(step_s), watched))


@_kernel
def _run(
    pools: Pools,
    rain: np.ndarray,
    tide: np.ndarray,
    drainage: float,
    step_s: float,
    watched: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, float, float, float, float]:
    curves, count = pools.volume, len(pools.volume)
    water = np.zeros((count, 5))
    for pool in range(count):
        _move(water, curves, pool, _LEVEL, tide[0] if tide[0] > pools.sea_reach[pool] else -np.inf)
    volume, level = water[:, _VOLUME], water[:, _LEVEL]
    volume[:] = water[:, _HELD]
    at_start, peak = volume.sum(), level.copy()
    whole_area, usual_ground = curves[:, -1, 2].copy(), curves[:, MEDIAN_KNOT, 0].copy()
    levels = np.empty((len(rain), len(watched)), np.float32)
    gains, from_shores = np.zeros((len(pools.forest_starts) - 1, count)), np.zeros(count)
    drained = inflow = 0.0
    for step in range(len(rain)):
        drained += _rain_and_drain(
            water, curves, whole_area, usual_ground, rain[step], drainage, tide[step]
        )
        volume += gains.sum(axis=0) + from_shores
        for forest in range(len(gains) - 1, -1, -1):
            _exchange(water, pools, forest, gains[forest], from_shores, tide[step], step_s)
        inflow += from_shores.sum()
        np.maximum(peak, level, peak)
        levels[step] = level[watched]
    return peak, levels, rain.sum() * whole_area.sum(), drained, inflow, volume.sum() - at_start


@_kernel
def _move(water: np.ndarray, curves: np.ndarray, pool: int, column: int, value: float) -> None:
    """Move a pool along its curve, until its ``_LEVEL`` or ``_HELD`` has the value."""
    knot, value = int(water[pool, _KNOT]), max(value, curves[pool, 0, column])
    while knot + 1 < curves.shape[1] and curves[pool, knot + 1, column] <= value:
        knot += 1
    while curves[pool, knot, column] > value:
        knot -= 1
    area, beyond = curves[pool, knot, _AREA], value - curves[pool, knot, column]
    rise = beyond if column == _LEVEL else beyond / area
    water[pool, _LEVEL] = curves[pool, knot, _LEVEL] + rise
    water[pool, _HELD] = curves[pool, knot, _HELD] + rise * area
    water[pool, _AREA], water[pool, _KNOT] = area, knot


@_kernel
def _drain_share(fall_m: float) -> float:
    return 1.0 if fall_m >= DRAIN_HEAD_M else np.sqrt(max(fall_m, 0) / DRAIN_HEAD_M)


@_kernel
def _rain_and_drain(
    water: np.ndarray,
    curves: np.ndarray,
    whole_area: np.ndarray,
    usual_ground: np.ndarray,
    rain: float,
    drainage: float,
    tide: float,
) -> float:
    """Add a step's rain and take its drainage, both in metres. Returns the volume drained."""
    drained = 0.0
    for pool in range(len(whole_area)):
        level, before = water[pool, _LEVEL], water[pool, _VOLUME]
        on_water = rain - drainage * _drain_share(level - tide)
        if on_water > 0:
            on_land = rain - drainage * _drain_share(max(level, usual_ground[pool]) - tide)
            wet = water[pool, _AREA]
            water[pool, _VOLUME] += on_water * wet + max(on_land, 0) * (whole_area[pool] - wet)
        elif before > 0:
            _move(water, curves, pool, _LEVEL, level + on_water)
            water[pool, _VOLUME] = water[pool, _HELD]
        drained += rain * whole_area[pool] + before - water[pool, _VOLUME]
    return drained


@_kernel
def _crossing(
    sections: np.ndarray, saddle: int, length_m: float, here: float, there: float, step_s: float
) -> tuple[float, float, float]:
    """The volume that crosses from here to there in a step, and its rates by each level."""
    upper, fall, knot = max(here, there), abs(here - there), 0
    while knot + 1 < sections.shape[1] and sections[saddle, knot + 1, 0] <= upper:
        knot += 1
    width = sections[saddle, knot, 2]
    section = sections[saddle, knot, 1] + width * (upper - sections[saddle, knot, 0])
    root_depth = np.sqrt(upper - sections[saddle, 0, 0])
    # The secant stands in for the slope of the root, which has no bound on level water.
    per_fall = step_s * CHEZY / np.sqrt(length_m * (fall + _FILM_M))
    if per_fall * fall > step_s * WEIR:
        per_fall = step_s * WEIR / fall
    by_lower = section * root_depth * per_fall
    by_upper = by_lower + (width * root_depth + section / (2 * root_depth)) * per_fall * fall
    if here > there:
        return by_lower * fall, by_upper, by_lower
    return -by_lower * fall, by_lower, by_upper


@_kernel
def _exchange(
    water: np.ndarray,
    pools: Pools,
    forest: int,
    gain: np.ndarray,
    from_shores: np.ndarray,
    tide: float,
    step_s: float,
) -> None:
    """An implicit step over one forest and the shores.

    What each pool last had from them, ``gain`` and ``from_shores``, is taken back and found anew.
    """
    curves, count = pools.volume, len(water)
    ways = slice(pools.forest_starts[forest], pools.forest_starts[forest + 1])
    children, parents, crests, lengths, sections = pools.saddles
    children, parents, crests = children[ways], parents[ways], crests[ways]
    lengths, sections = lengths[ways], sections[ways]
    # Newton's equation for a pool is stiffness * rise = surplus, once its children are folded in.
    stiffness, surplus, rise = np.empty(count), np.empty(count), np.empty(count)
    crossings, coupling = np.empty((len(crests), 3)), np.empty(len(crests))
    wet, moved = np.empty(len(crests), np.int64), np.ones(count, np.bool_)
    leaving = np.zeros((len(pools.shores.pool), 2))
    level, without = water[:, _LEVEL].copy(), water[:, _VOLUME] - gain - from_shores
    area, missing = water[:, _AREA].copy(), without - water[:, _HELD]
    for iteration in range(_MOST_ITERATIONS):
        for pool in range(count):
            stiffness[pool], surplus[pool] = area[pool], missing[pool]
        _add_shores(pools.shores, level, tide, step_s, leaving, stiffness, surplus)
        flowing = 0
        for way in range(len(crests)):
            child, parent = children[way], parents[way]
            if max(level[child], level[parent]) <= crests[way]:
                continue
            if moved[child] or moved[parent]:
                crossings[way, 0], crossings[way, 1], crossings[way, 2] = _crossing(
                    sections, way, lengths[way], level[child], level[parent], step_s
                )
            crossed, by_child, by_parent = crossings[way, 0], crossings[way, 1], crossings[way, 2]
            own, surplus[child] = stiffness[child], surplus[child] - crossed
            stiffness[child] += by_child
            yielding = 1 / stiffness[child]
            wet[flowing], coupling[flowing] = way, by_parent * yielding
            stiffness[parent] += own * by_parent * yielding
            surplus[parent] += crossed + by_child * surplus[child] * yielding
            flowing += 1
        np.divide(surplus, stiffness, rise)
        for at in range(flowing - 1, -1, -1):
            rise[children[wet[at]]] += coupling[at] * rise[parents[wet[at]]]
        if iteration == _MOST_ITERATIONS - 1:
            break
        settled = True
        for pool in range(count):
            moved[pool] = abs(rise[pool]) > _TOLERANCE_M and (
                rise[pool] > 0 or water[pool, _HELD] > 0
            )
            if moved[pool]:
                # A curve is convex, so this is the shorter of the steps by volume and by level.
                column, rate = (_HELD, area[pool]) if rise[pool] > 0 else (_LEVEL, 1.0)
                _move(water, curves, pool, column, water[pool, column] + rate * rise[pool])
                level[pool], area[pool] = water[pool, _LEVEL], water[pool, _AREA]
                missing[pool], settled = without[pool] - water[pool, _HELD], False
        if settled:
            break
    # The last linear step conserves mass, settled or not.
    from_shores[:] = 0
    for shore, pool in enumerate(pools.shores.pool):
        from_shores[pool] -= leaving[shore, 0] + leaving[shore, 1] * rise[pool]
    for pool in range(count):
        water[pool, _VOLUME] = water[pool, _HELD] + area[pool] * rise[pool]
        gain[pool] = water[pool, _VOLUME] - without[pool] - from_shores[pool]
        if rise[pool]:
            _move(water, curves, pool, _HELD, water[pool, _VOLUME])


@_kernel
def _add_shores(
    shores: Saddles,
    level: np.ndarray,
    tide: float,
    step_s: float,
    leaving: np.ndarray,
    stiffness: np.ndarray,
    surplus: np.ndarray,
) -> None:
    """Beyond the DEM's edge the water stands as high as the tide, but only the sea flows in."""
    pools, others, crests, lengths, sections = shores
    for shore in range(len(leaving)):
        pool, crossed, by_pool = pools[shore], 0.0, 0.0
        here, there = level[pool], max(tide, crests[shore] - _FREE_FALL_M)
        if max(here, there) > crests[shore] and (here > there or others[shore] == SEA):
            crossed, by_pool, _ = _crossing(sections, shore, lengths[shore], here, there, step_s)
        leaving[shore, 0], leaving[shore, 1] = crossed, by_pool
        surplus[pool] -= crossed
        stiffness[pool] += by_pool
