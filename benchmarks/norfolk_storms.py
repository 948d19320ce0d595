"""Made-up storms on parts of Norfolk's real DEM, and what Landlab's 2D engine makes of them."""

import time
from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window
from scipy import ndimage
from threadpoolctl import threadpool_limits

from benchmarks.support import BUILD, shared
from floodxai.terrain.dem import Dem
from floodxai.terrain.reading import read_dem

HOURS = 4
HIGHEST_GROUND_M = 10.0
MANNING_N = 0.03
DRAIN_HEAD_M = 0.5
PARTS = {
    "harbour": np.s_[340:440, 0:125],
    "hollow": np.s_[250:360, 135:250],
    "creek": np.s_[120:245, 175:275],
}


@dataclass(frozen=True)
class Storm:
    """Rain falls evenly around the middle of the run, when the tide peaks.

    ``surge_m`` is that peak's height above the lowest twentieth of the part.
    """

    rain_mm: float
    rain_hours: float
    surge_m: float | None
    drainage_mm_h: float

    def rain_mm_h(self, hour: np.ndarray | float) -> np.ndarray:
        raining = np.abs(hour - (HOURS / 2 - 0.5)) < self.rain_hours / 2
        return raining * self.rain_mm / self.rain_hours


STORMS = {
    "cloudburst": Storm(60, 1, None, 5),
    "long rain": Storm(120, 3, None, 12),
    "high tide": Storm(0, 1, 0.35, 5),
    "surge": Storm(0, 1, 0.8, 12),
    "rain at high tide": Storm(45, 1, 0.35, 12),
    "hurricane": Storm(120, 3, 0.8, 5),
}


@dataclass(frozen=True)
class Part:
    dem: Dem
    sea: np.ndarray

    def tide_m(self, storm: Storm, hour: np.ndarray | float) -> np.ndarray:
        """From the sea's bed to the peak and back; minus infinity in a storm without a tide."""
        if storm.surge_m is None:
            return np.full(np.shape(hour), -np.inf)
        bed = self.dem.elevation[self.sea].min()
        peak = np.nanpercentile(self.dem.elevation, 5) + storm.surge_m
        return bed + (peak - bed) * np.sin(np.pi * hour / HOURS)


def read_part(name: str) -> Part:
    """Only the harbour has a shore. Elsewhere the sea enters by the lowest stretch of border."""
    whole = read_dem(shared("norfolk") / "hague" / "dem.tif")
    ground = whole.elevation[PARTS[name]].copy()
    ground[ground > HIGHEST_GROUND_M] = np.nan
    dem = Dem(whole.grid.part(Window.from_slices(*PARTS[name])), ground)
    sea = ground < 0
    if not sea.any():
        sea = dem.exits() & (ground < np.nanmin(ground[dem.exits()]) + 0.2)
    # A deep bed changes nothing on land, but would shorten the 2D engine's steps.
    ground[sea] = np.maximum(ground[sea], 0)
    return Part(dem, sea)


def reference(part: str, storm: str) -> tuple[np.ndarray, float]:
    """Landlab's greatest depths, and its CPU seconds. Each takes a while, so it is kept."""
    saved = BUILD / "results" / f"landlab {part} {storm}.npz"
    if not saved.exists():
        saved.parent.mkdir(parents=True, exist_ok=True)
        import landlab.components  # noqa: F401

        # On grids this small, its OpenMP threads cost it far more than they gain.
        with threadpool_limits(1):
            depth, took = _local_inertia(read_part(part), STORMS[storm])
        np.savez(saved, depth=depth, seconds=took)
    with np.load(saved) as kept:
        return kept["depth"], float(kept["seconds"])


def _local_inertia(part: Part, storm: Storm) -> tuple[np.ndarray, float]:
    """Buildings are walls, and their roofs shed onto the nearest ground.

    Water leaves by the edge wherever it stands above the tide, and enters only from the sea.
    """
    from landlab import RasterModelGrid
    from landlab.components import OverlandFlow

    ground = np.pad(part.dem.elevation.astype(float), 1, constant_values=np.nan)
    with part.dem.bridged() as whole:
        outside = np.pad(np.isnan(whole.elevation), 1, constant_values=True).ravel()
    rows, cols = ndimage.distance_transform_edt(
        np.isnan(ground), return_distances=False, return_indices=True
    )
    nearest = (rows * ground.shape[1] + cols).ravel()
    sea = np.flatnonzero(np.pad(part.sea, 1))
    edge = np.flatnonzero(outside & ndimage.binary_dilation(~np.isnan(ground)).ravel())
    grid = RasterModelGrid(ground.shape, xy_spacing=part.dem.grid.cell_size_m)
    grid.status_at_node[:] = np.where(np.isnan(ground).ravel(), grid.BC_NODE_IS_CLOSED, 0)
    grid.status_at_node[np.append(sea, edge)] = grid.BC_NODE_IS_FIXED_VALUE
    bed = grid.add_field("topographic__elevation", ground.ravel()[nearest], at="node")
    depth = grid.add_zeros("surface_water__depth", at="node")
    engine = OverlandFlow(grid, mannings_n=MANNING_N, steep_slopes=True)
    land = grid.core_nodes
    roofs = np.bincount(nearest[~outside], minlength=len(bed))[land] - 1
    greatest, now, start = np.zeros_like(depth), 0.0, time.process_time()
    while now < HOURS * 3600:
        tide = part.tide_m(storm, now / 3600)
        depth[sea] = np.maximum(tide - bed[sea], 1e-8)
        depth[edge] = np.clip(tide - bed[edge], 1e-8, np.maximum(depth[nearest[edge]], 1e-8))
        step = 4 * min(engine.calc_time_step(), 2.0) * 0.99
        for _ in range(4):
            engine.run_one_step(step / 4)
        head = np.clip((bed[land] + depth[land] - tide) / DRAIN_HEAD_M, 0, 1)
        gain_mm_h = storm.rain_mm_h(now / 3600) - storm.drainage_mm_h * np.sqrt(head)
        gain_mm_h += roofs * np.maximum(gain_mm_h, 0)
        depth[land] = np.maximum(depth[land] + gain_mm_h / 3.6e6 * step, 1e-8)
        np.maximum(greatest, depth, out=greatest)
        now += step
    greatest[grid.status_at_node != grid.BC_NODE_IS_CORE] = np.nan
    return greatest.reshape(ground.shape)[1:-1, 1:-1], time.process_time() - start
