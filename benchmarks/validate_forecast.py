"""The road forecast against a 2D engine, and against Norfolk's reported floods."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from sklearn.metrics import average_precision_score, roc_auc_score

import floodxai
from benchmarks.norfolk_storms import HOURS, PARTS, STORMS, read_part, reference
from benchmarks.support import shared
from floodxai.roads.inputs.rain import RainFormat, read_rain
from floodxai.roads.inputs.tide import TideFormat, read_tide
from floodxai.series.time import DAY, Clock, parse_zone
from floodxai.terrain.pools.balance import STEP_S, simulate
from floodxai.terrain.pools.graph import BLOCK_M, find_pools

FLOODED_M = 0.15
ROOF_M = 20.0


def _against_landlab(
    part_name: str, storm_name: str, block_m: float, walls: bool
) -> dict[str, Any]:
    """Our seconds cover cutting the pools, the storm and the map of depths."""
    part, storm = read_part(part_name), STORMS[storm_name]
    theirs, their_seconds = reference(part_name, storm_name)
    ends = np.arange(STEP_S, HOURS * 3600 + 1, STEP_S) / 3600
    rain, tide = storm.rain_mm_h(ends - STEP_S / 7200), part.tide_m(storm, ends)
    start = time.process_time()
    with part.dem.bridged() as whole:
        if walls:
            whole.elevation.flat[part.dem.voids.cells] = ROOF_M
        pools = find_pools(whole.elevation, (whole.grid.cell_size_m,) * 2, part.sea, block_m)
    flood = simulate(pools, rain, tide, drainage_mm_h=storm.drainage_mm_h)
    ours = pools.depth(flood.peak, part.dem.elevation, pools.label)
    seconds = time.process_time() - start

    def overlap(depth: np.ndarray) -> float:
        wet, truly_wet = (depth >= FLOODED_M) & ~part.sea, theirs >= FLOODED_M
        return (wet & truly_wet).sum() / (wet | truly_wet).sum()

    ground = part.dem.elevation
    lowest_ground = np.nanquantile(ground[~part.sea], np.mean(theirs[theirs >= 0] >= FLOODED_M))
    either = (ours >= FLOODED_M) | (theirs >= FLOODED_M)
    return {
        "part": part_name,
        "storm": storm_name,
        "flooded cells": (theirs >= FLOODED_M).sum(),
        "overlap": overlap(ours),
        "overlap of as much lowest ground": overlap(ground <= lowest_ground),
        "depth error m": np.abs(ours - theirs)[either].mean(),
        "Landlab s": their_seconds,
        "ours s": seconds,
        "ratio": their_seconds / seconds,
    }


def _every_storm(block_m: float, walls: bool = False) -> list[dict[str, Any]]:
    _against_landlab("harbour", "cloudburst", block_m, walls)
    rows = [_against_landlab(part, storm, block_m, walls) for part in PARTS for storm in STORMS]
    summary = pd.DataFrame(rows).select_dtypes("number").agg(["mean", "min"])
    return rows + summary.reset_index(names="part").to_dict("records")


def landlab(folder: Path) -> list[dict[str, Any]]:
    """The design was fixed on the harbour. The simple rule is told the true flooded area."""
    return _every_storm(BLOCK_M)


def landlab_with_buildings_standing(folder: Path) -> list[dict[str, Any]]:
    """Buildings are walls, as they are in the reference and in a DEM that still shows them."""
    return _every_storm(BLOCK_M, walls=True)


def landlab_with_large_blocks(folder: Path) -> list[dict[str, Any]]:
    """Blocks of 36 cells, as a DEM of 10 million cells gets."""
    return _every_storm(36 * 3.5)


def norfolk_reports(folder: Path) -> list[dict[str, Any]]:
    """How the segments with a report rank, by mean depth over the reported storms of 2015-16.

    Storm drains stand in for roads. The tool has its defaults, and sees no report.
    """
    norfolk = shared("norfolk")
    town = {"roads": norfolk / "hague/storm_drains.gpkg", "dem": norfolk / "hague/dem.tif"}
    clock = Clock(parse_zone("America/New_York"))
    rain = read_rain(sorted(norfolk.glob("rain/MMPS-177_Jan01201[56]*")), clock, RainFormat())
    tide_format = TideFormat(zone=parse_zone("UTC"), offsets_m=[-0.491, -0.079])
    tide = read_tide(sorted(norfolk.glob("tide/*")), clock, tide_format)
    dates = pd.read_csv(norfolk / "flood_reports_by_event.csv")["event_date"]
    depths = []
    for date in sorted(set(dates[dates >= "2015"])):
        first = pd.Timestamp(date, tz=clock.zone) - DAY
        edges = pd.date_range(first, periods=3 * 96, freq="15min")
        weather = {
            "rain": pd.Series(rain.over_the_area(edges), edges[1:]),
            "tide": pd.Series(tide.levels(edges), edges),
        }
        if not any(series.hasnans for series in weather.values()):
            found = floodxai.forecast_roads(**town, **weather, highest_ground=10).table
            depths.append(found.set_index("segment")["depth"])
    segments = floodxai.segment_roads(**town, highest_ground=10).table.set_index("segment")
    segments = segments.assign(depth=sum(depths) / len(depths)).dropna(subset=["depth", "EV"])
    reports = pd.read_csv(norfolk / "flood_reports_2010-2016.csv")
    places = shapely.points(reports["xcoord"], reports["ycoord"])
    lines = shapely.STRtree(segments.geometry.to_crs(2284).to_numpy())
    reported = np.isin(np.arange(len(segments)), lines.query_nearest(places, 30 / 0.3048)[1])
    scores = {"forecast depth": segments["depth"], "low ground": -segments["EV"]}
    return [
        {
            "ranked by": name,
            "AUC": roc_auc_score(reported, score),
            "average precision": average_precision_score(reported, score),
            "storms": len(depths),
            "segments": len(segments),
            "with a report": reported.sum(),
        }
        for name, score in scores.items()
    ]


CASES = [landlab, landlab_with_buildings_standing, landlab_with_large_blocks, norfolk_reports]
