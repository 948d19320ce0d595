"""Which segments close in a night, when, how deep and why, by the water balance."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from floodxai.roads.night import STEP, Night
from floodxai.roads.town import Town
from floodxai.runtime import executor
from floodxai.terrain.pools.balance import Flood, simulate

DRIVERS = RAIN, TIDE, COMPOUND = "rain", "tide", "compound"
LIKELY, POSSIBLE = "likely", "possible"
# Each end of the ensemble has drains this much better or worse.
_DRAINAGE_SPREAD = 0.5


@dataclass(frozen=True)
class Settings:
    drainage_mm_h: float
    flood_depth_m: float
    dem_error_m: float


def forecast(
    town: Town, night: Night, settings: Settings, count: int
) -> tuple[pd.DataFrame, np.ndarray]:
    """A row for each of ``count`` segments, empty if it is not assessed, and the pools' peaks.

    Half of the DEM's error is taken to be common to all of it, which the tide feels, and half to
    be the road's own.
    """
    drainage, error = settings.drainage_mm_h, settings.dem_error_m / 2
    runs = {
        "expected": (night, drainage),
        "wetter": (_with_sea_higher(night, error), drainage * (1 - _DRAINAGE_SPREAD)),
        "drier": (_with_sea_higher(night, -error), drainage * (1 + _DRAINAGE_SPREAD)),
    }
    if night.rain_mm > 0 and night.tide_m is not None:
        runs |= {name: (alone, drainage) for name, alone in _each_alone(night).items()}

    def run(name: str) -> Flood:
        weather, drainage_mm_h = runs[name]
        watched = np.arange(len(town.pools.volume)) if name == "expected" else None
        rain, tide = weather.rain_mm_h, weather.tide_m
        return simulate(town.pools, rain, tide, drainage_mm_h=drainage_mm_h, watched=watched)

    floods = dict(zip(runs, executor.map_threads(run, list(runs)), strict=True))
    sections = pd.DataFrame(
        {name: _depths(town, floods[name].peak, _sea(runs[name][0]).max()) for name in runs}
    )
    depths = sections.groupby(town.segment).max().round(3)
    # With one driver, the expected run is the one with it alone.
    only, absent = (RAIN, TIDE) if night.rain_mm > 0 else (TIDE, RAIN)
    if only not in depths:
        depths[only], depths[absent] = depths["expected"], 0.0
    limit = settings.flood_depth_m
    flooded = depths["expected"] >= limit
    possible = flooded | ((depths["wetter"] > 0) & (depths["wetter"] + error >= limit))
    likely = flooded & (depths["drier"] - error >= limit)
    deepest = sections["expected"].groupby(town.segment).idxmax()[flooded]
    rows = pd.DataFrame(
        {
            "depth": depths["expected"],
            "flooded": flooded.astype("Int32"),
            "driver": _drivers(depths, limit).where(flooded),
            **_closures(town, night, floods["expected"], deepest, limit),
            "chance": likely.map({True: LIKELY, False: POSSIBLE}).where(possible),
            "sea_depth": depths[TIDE],
            "pond_depth": depths[RAIN],
        }
    )
    return rows.reindex(range(count)), floods["expected"].peak


def depths_alone(town: Town, night: Night, drainage_mm_h: float, count: int) -> pd.DataFrame:
    """``sea_depth`` and ``pond_depth`` as ``forecast`` gives them, for a model to learn from."""
    sections = {}
    for name, alone in _each_alone(night).items():
        flood = simulate(town.pools, alone.rain_mm_h, alone.tide_m, drainage_mm_h=drainage_mm_h)
        sections[name] = _depths(town, flood.peak, _sea(alone).max())
    depths = pd.DataFrame(sections).groupby(town.segment).max().round(3).reindex(range(count))
    return pd.DataFrame({"sea_depth": depths[TIDE], "pond_depth": depths[RAIN]})


def _each_alone(night: Night) -> dict[str, Night]:
    no_rain = np.zeros_like(night.rain_mm_h)
    return {RAIN: replace(night, tide_m=None), TIDE: replace(night, rain_mm_h=no_rain)}


def corrected(
    rows: pd.DataFrame, predicted: pd.DataFrame, *, may_clear: bool, may_close: bool
) -> pd.DataFrame:
    """Let a model's prediction add floods and, if it ``may_clear``, clear the doubtful ones.

    A likely flood always stands, so the forecast keeps growing beyond the model's training range.
    Unless it ``may_close``, the model's floods are too shallow to be more than a possible closure.
    """
    says = predicted["flooded"].astype(float)
    added = (says == 1) & rows["flooded"].eq(0).fillna(False)
    cleared = (says == 0) & (rows["chance"] == POSSIBLE) & may_clear
    cleared &= predicted["status"] != "unknown"
    rows = rows.assign(probability=predicted["probability"])
    rows.loc[added, "chance"] = POSSIBLE
    if may_close:
        rows.loc[added, "flooded"], rows.loc[added, "driver"] = 1, predicted["driver"][added]
    rows.loc[cleared, "flooded"] = 0
    rows.loc[cleared, ["driver", "closes", "reopens"]] = None
    return rows


def by_street(rows: pd.DataFrame) -> pd.DataFrame:
    """The streets that may close: those with a flooded underpass first, then the deepest."""
    rows = rows[rows["chance"].notna()]
    closed = rows["flooded"] == 1
    streets = rows.assign(
        closed_m=rows["length_m"].where(closed, 0),
        underpass=rows["underpass"] & closed,
        stays_closed=rows["closes"].notna() & rows["reopens"].isna(),
    )
    streets = streets.sort_values("depth", ascending=False, kind="stable")
    listed = streets.groupby(["street", "road_class"], dropna=False, sort=False).agg(
        closed_m=("closed_m", "sum"),
        depth=("depth", "max"),
        driver=("driver", "first"),
        closes=("closes", "min"),
        reopens=("reopens", "max"),
        chance=("chance", "min"),
        underpass=("underpass", "any"),
        stays_closed=("stays_closed", "any"),
    )
    listed["reopens"] = listed["reopens"].mask(listed.pop("stays_closed"))
    listed = listed.sort_values("underpass", ascending=False, kind="stable")
    return listed.round({"closed_m": 0}).reset_index()


def _with_sea_higher(night: Night, metres: float) -> Night:
    return night if night.tide_m is None else replace(night, tide_m=night.tide_m + metres)


def _sea(night: Night) -> np.ndarray:
    return np.full(len(night.times), -np.inf) if night.tide_m is None else night.tide_m


def _depths(
    town: Town, levels: np.ndarray, sea_m: float, sections: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """The mean depth of each cross-section."""
    depths = town.pools.depth(levels, town.ground[sections], town.pool[sections], sea_m)
    return depths.mean(axis=1, dtype=float)


def _drivers(depths: pd.DataFrame, limit_m: float) -> pd.Series:
    """The deeper of rain alone and tide alone; compound if neither would close the road."""
    alone = depths[[RAIN, TIDE]]
    return alone.idxmax(axis=1).where(alone.max(axis=1) >= limit_m, COMPOUND)


def _closures(
    town: Town, night: Night, flood: Flood, deepest: pd.Series, limit_m: float
) -> dict[str, pd.Series]:
    """The first closing and the last reopening of each deepest cross-section, in local time."""
    sections = deepest.to_numpy()
    steps = zip(flood.levels, _sea(night), strict=True)
    depths = np.array([_depths(town, levels, sea_m, sections) for levels, sea_m in steps]).round(3)
    # The pools under one cross-section need not peak in the same step.
    closed = depths >= np.minimum(limit_m, depths.max(axis=0))
    last = len(closed) - 1 - closed[::-1].argmax(axis=0)
    closes = night.times[closed.argmax(axis=0)] - STEP
    reopens = (night.times[last] + STEP).where(~closed[-1])
    return {
        "closes": pd.Series(closes.tz_localize(None), deepest.index),
        "reopens": pd.Series(reopens.tz_localize(None), deepest.index),
    }
