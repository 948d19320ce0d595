"""The road forecast against a 2D engine, and against Norfolk's reported floods."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.norfolk_storms import HOURS, PARTS, STORMS, read_part, reference
from floodxai.terrain.pools.balance import STEP_S, simulate
from floodxai.terrain.pools.graph import BLOCK_M, find_pools

FLOODED_M = 0.15


def _against_landlab(part_name: str, storm_name: str, block_m: float) -> dict[str, Any]:
    """Our seconds cover cutting the pools, the storm and the map of depths."""
    part, storm = read_part(part_name), STORMS[storm_name]
    theirs, their_seconds = reference(part_name, storm_name)
    ends = np.arange(STEP_S, HOURS * 3600 + 1, STEP_S) / 3600
    rain, tide = storm.rain_mm_h(ends - STEP_S / 7200), part.tide_m(storm, ends)
    start = time.process_time()
    with part.dem.bridged() as whole:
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


def _every_storm(block_m: float) -> list[dict[str, Any]]:
    import pandas as pd

    _against_landlab("harbour", "cloudburst", block_m)
    rows = [_against_landlab(part, storm, block_m) for part in PARTS for storm in STORMS]
    summary = pd.DataFrame(rows).select_dtypes("number").agg(["mean", "min"])
    return rows + summary.reset_index(names="part").to_dict("records")


def landlab(folder: Path) -> list[dict[str, Any]]:
    """The design was fixed on the harbour. The simple rule is told the true flooded area."""
    return _every_storm(BLOCK_M)


def landlab_with_large_blocks(folder: Path) -> list[dict[str, Any]]:
    """Blocks of 36 cells, as a DEM of 10 million cells gets."""
    return _every_storm(36 * 3.5)


CASES = [landlab, landlab_with_large_blocks]
