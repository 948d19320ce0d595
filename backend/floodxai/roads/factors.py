"""The nine factors of Xie et al. 2025 (doi:10.21203/rs.3.rs-7476416/v1), and how each is found."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy

from floodxai.io.burning import burn
from floodxai.learn.model_file import Feature
from floodxai.roads.segments import Footprints
from floodxai.roads.weather import HALF_TIDE, QUIET_RAIN_MM, Event, Rain, Tide
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.time import spoken
from floodxai.terrain.dem import Dem

RAIN = (
    Feature(name="Max_1HR", label="Peak hourly rain", unit="mm"),
    Feature(name="Max_1HR_2", label="Rain in the 2 hours before the peak", unit="mm"),
    Feature(name="Max_1HR_72", label="Rain in the 72 hours before the peak", unit="mm"),
    Feature(name="RH_Count", label="Hours of rain", unit="h"),
)
TIDE = (
    Feature(name="Max_1TD", label="Peak tide", unit="m"),
    Feature(name="TD_Count", label="Hours of high tide", unit="h"),
)
TERRAIN = (
    Feature(name="EV", label="Elevation", unit="m"),
    Feature(name="DTW", label="Depth to water", unit="cm"),
    Feature(name="TWI", label="Topographic wetness index"),
)
FEATURES = (*RAIN, *TIDE, *TERRAIN)
RAIN_NAMES, TIDE_NAMES, TERRAIN_NAMES, NAMES = (
    [feature.name for feature in group] for group in (RAIN, TIDE, TERRAIN, FEATURES)
)
WEATHER_NAMES = RAIN_NAMES + TIDE_NAMES
# The default learner also gets the water balance's depths, where a table has them, and the excess.
BALANCE = (
    Feature(name="sea_depth", label="Depth by the tide alone", unit="m"),
    Feature(name="pond_depth", label="Depth by the rain alone", unit="m"),
)
BALANCE_NAMES = [feature.name for feature in BALANCE]
TIDE_EXCESS = Feature(name="tide_excess", label="Tide above the road's flood tide", unit="m")
GROUPS = {
    "rain": [*RAIN_NAMES, "pond_depth"],
    "tide": [*TIDE_NAMES, "sea_depth", TIDE_EXCESS.name],
    "terrain": TERRAIN_NAMES,
}

SEGMENT_LENGTH_M = 50.0
SEGMENT_WIDTH_M = 7.2
FLOOD_DEPTH_M = 0.3
HIGH_TIDE_M = 0.8
DRAINAGE_MM_H = 12.0
# The paper has no quiet days.
PICKED_DAYS = {"rainy": 16, "tidal": 10, "quiet": 4}
LEAD_HOURS = 72
MOST_MISSING_LEAD_HOURS = 12
_SECOND = pd.Timedelta(seconds=1)
STREAM_AREA_KM2 = 1.0
# Where the sea is nodata, the first land beside it lies a little above the water.
SHORE_HEIGHT_M = 0.5
_MOST_ROADS_IN_THE_SEA = 0.25


class GapError(InputError):
    """The records do not cover an event."""


def complete(rows: pd.DataFrame, names: Sequence[str] = NAMES) -> pd.DataFrame:
    """The rows that have all the factors, as a bridge does not."""
    return rows.dropna(subset=names)


def matrix(rows: pd.DataFrame, names: Sequence[str] = NAMES) -> np.ndarray:
    """Float32, as the models see it."""
    return rows[list(names)].to_numpy(np.float32)


def is_rainless(rows: pd.DataFrame) -> np.ndarray:
    """True where the event's rain cannot have reached a millimetre in all."""
    return (rows["Max_1HR"] * rows["RH_Count"].clip(lower=1) < QUIET_RAIN_MM).to_numpy()


def names_of(flags: np.ndarray) -> pd.api.extensions.ExtensionArray:
    """The flagged factors of each row as text, which is joined once for each combination."""
    as_number = flags @ 2 ** np.arange(len(NAMES))
    _, first, combination = np.unique(as_number, return_index=True, return_inverse=True)
    texts = [", ".join(np.array(NAMES)[row]) or None for row in flags[first]]
    return pd.array(texts, "str").take(combination)


def rain_factors(
    rain: Rain, event: Event, earlier_mm: float | None = None
) -> dict[str, np.ndarray]:
    """A value for each segment, or one for all. ``earlier_mm`` fell before the record starts."""
    edges = event.hour_edges(LEAD_HOURS)
    hourly = rain.at_segments(edges)
    missing = np.isnan(hourly[0])
    if missing[LEAD_HOURS:].any():
        hour = edges[LEAD_HOURS + missing[LEAD_HOURS:].argmax()]
        raise GapError(f"no gauge has rain for the hour from {spoken(hour)}")
    unrecorded = edges[:-1] < rain.start
    if (gaps := missing & ~unrecorded).sum() > MOST_MISSING_LEAD_HOURS:
        raise GapError(f"no gauge has rain for {gaps.sum()} of the {LEAD_HOURS} hours before it")
    if gaps.any():
        hourly[:, gaps] = np.nanmean(hourly, axis=1, keepdims=True)
        feedback.warn(
            "No gauge has rain for some of the 72 hours before an event. They were given the mean "
            "of the other hours."
        )
    hourly[:, unrecorded] = 0
    peak = LEAD_HOURS + hourly[:, LEAD_HOURS:].round(6).argmax(axis=1)
    fallen = np.pad(hourly.cumsum(axis=1), ((0, 0), (1, 0)))
    rows = np.arange(len(hourly))
    reaches_back = unrecorded[peak - LEAD_HOURS]
    if reaches_back.any() and earlier_mm is None:
        feedback.warn(
            f"The rain starts less than {LEAD_HOURS} hours before the peak of event {event.name}, "
            "and the time before it was taken as dry. If it was not, give the earlier rain."
        )
    earlier = (earlier_mm or 0) * rain.scale * reaches_back
    return {
        "Max_1HR": hourly[rows, peak].round(3),
        "Max_1HR_2": (fallen[rows, peak] - fallen[rows, peak - 2]).round(3),
        "Max_1HR_72": (fallen[rows, peak] - fallen[rows, peak - LEAD_HOURS] + earlier).round(3),
        "RH_Count": (hourly[:, LEAD_HOURS:] > 0).sum(axis=1),
    }


def tide_factors(tide: Tide, event: Event, high_tide_m: float) -> dict[str, float]:
    times = event.tide_times()
    if event.closed:
        times = times[(times >= tide.start) & (times <= tide.end)]
    levels = tide.levels(times)
    unknown = np.isnan(levels)
    if (gaps := unknown & ~tide.shows_only_peaks(times)).any():
        raise GapError(f"there is no tide for {spoken(times[gaps.argmax()])}")
    between = tide.highest_reading(event.start, event.end + int(event.closed) * _SECOND)
    peak = levels[~unknown].max(initial=between)
    if np.isinf(peak):
        raise GapError("the tide has high waters alone, and none falls in it: set low_water")
    if unknown.any():
        # High waters tell how long the tide stays above a level only if it never gets there.
        nearby = tide.highest_reading(event.start - HALF_TIDE, event.end + HALF_TIDE)
        return {"Max_1TD": peak, "TD_Count": 0 if nearby <= high_tide_m else np.nan}
    return {"Max_1TD": peak, "TD_Count": int((levels > high_tide_m).sum())}


def factors_by_event(
    events: Sequence[Event],
    segments: pd.DataFrame,
    rain: Rain,
    tide: Tide,
    *,
    high_tide_m: float = HIGH_TIDE_M,
    earlier_mm: float | None = None,
) -> dict[Event, pd.DataFrame]:
    """The segments with the event's name, rain and tide, for the events that the records cover."""
    found, problems = {}, []
    for done, event in enumerate(events):
        try:
            tidal = tide_factors(tide, event, high_tide_m)
            factors = rain_factors(rain, event, earlier_mm) | tidal
        except GapError as gap:
            problems.append(f"{event.name}: {gap}")
            continue
        columns = {name: np.broadcast_to(value, len(segments)) for name, value in factors.items()}
        found[event] = segments.assign(event=event.name, **columns)
        feedback.advance(done / len(events))
    if not found:
        first = f" Event {problems[0]}." if problems else ""
        raise InputError(f"The series cover no event, and a gap is not taken as zero.{first}")
    if uncounted := sum(rows["TD_Count"].hasnans for rows in found.values()):
        feedback.warn(
            f"High waters alone do not tell how long the tide stays high, so TD_Count is empty in "
            f"{uncounted} events, and a model will not assess them. Give the low waters too, or "
            "set low_water."
        )
    for problem in problems:
        feedback.drop("events", 1, problem)
    if problems:
        feedback.warn(
            f"{len(problems)} of {len(events)} events were left out for gaps in the series."
        )
    return found


def mapped_water(layer: pd.DataFrame, dem: Dem, source: str) -> np.ndarray:
    """The cells of a layer of water, which is in the DEM's CRS."""
    water = burn(layer.geometry.to_numpy(), dem.grid)
    # Water is often nodata in a DEM, and then its bank stands for it.
    ground = ~np.isnan(dem.elevation)
    water = (water | scipy.ndimage.binary_dilation(water & ~ground, iterations=2)) & ground
    if not water.any():
        raise InputError(f"No water of {source} lies on the DEM. Check both layers' CRS.")
    return water


def find_sea(dem: Dem, sea_level_m: float) -> np.ndarray:
    """Ground at or below sea level that is joined to the edge of the DEM, and low shores."""
    edge, low = dem.coast(), dem.elevation <= sea_level_m
    patches, count = scipy.ndimage.label(low, np.ones((3, 3)))
    open_to_the_edge = np.bincount(patches[edge & low], minlength=count + 1) > 0
    shore = edge & (dem.elevation <= sea_level_m + SHORE_HEIGHT_M)
    shore[[0, -1]] = shore[:, [0, -1]] = False
    return open_to_the_edge[patches] | shore


def terrain_factors(
    dem: Dem, footprints: Footprints, water: np.ndarray | None = None, sea_level_m: float = 0.0
) -> pd.DataFrame:
    """``EV``, ``DTW`` and ``TWI``. Without ``water``, the sea and routed streams stand for it."""
    from floodxai.terrain.drainage import Drainage, Rivers
    from floodxai.terrain.factors import FACTORS, Terrain
    from floodxai.terrain.flow import route

    elevation = footprints.median(footprints.values(dem.elevation))
    if np.isnan(elevation).all():
        raise InputError("No road lies on the DEM. Check both layers' CRS and extent.")
    outlets = find_sea(dem, sea_level_m) if water is None else water
    if water is None:
        _check_sea(footprints.median(footprints.values(outlets)), sea_level_m)
    flow = route(dem, dem.exits() | outlets)
    area_km2 = flow.upstream_area_km2()
    if water is None and outlets.any():
        water = outlets | (area_km2 >= STREAM_AREA_KM2)
    terrain = Terrain(dem, Rivers())
    # Streets drain into pipes, so rivers that enter the DEM are not sought.
    water_cells = None if water is None else np.flatnonzero(water)
    terrain.drainage = Drainage(flow, area_km2, STREAM_AREA_KM2, water_cells)
    wetness = footprints.median(footprints.values(FACTORS["twi"].compute(terrain)))
    depth_cm = 100 * footprints.median(footprints.values(terrain.depth_to_water()))
    factors = pd.DataFrame({"EV": elevation, "DTW": depth_cm, "TWI": wetness})
    return factors.round({"EV": 3, "DTW": 1, "TWI": 3})


def segment_terrain(
    segments: pd.DataFrame, dem: Dem, water: np.ndarray | None, sea_level_m: float
) -> pd.DataFrame:
    """The terrain factors by which a model knows a road: none on bridges, in tunnels or off DEM."""
    terrain = terrain_factors(dem, Footprints.on(dem.grid, segments), water, sea_level_m)
    terrain.loc[segments["off_ground"].to_numpy() | terrain.isna().any(axis=1)] = np.nan
    return terrain


def _check_sea(in_the_sea: np.ndarray, sea_level_m: float) -> None:
    if (share := np.nanmean(in_the_sea)) > _MOST_ROADS_IN_THE_SEA:
        raise InputError(
            f"{share:.0%} of the segments lie below the sea level of {sea_level_m:g} m and open to "
            "the DEM's edge. Give a water layer, or the sea level in the DEM's datum."
        )
