"""Speed of the peak-discharge tools."""

from functools import partial
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd

import floodxai
from benchmarks.support import Rows, compared, shared, side_by_side
from benchmarks.validate_peaks import mopex_events
from floodxai.io.vectors import read_layer
from floodxai.peaks.columns import EVENTS
from floodxai.peaks.inputs import read_training_events
from floodxai.peaks.training import INNER_FOLDS, paper_search
from floodxai.series.predictors import choose_predictors
from floodxai.terrain.flow import route
from floodxai.terrain.reading import read_dem

PAPER_TRIALS, PAPER_REPEATS, TIMED_TRIALS = 50, 40, 25


def against_the_paper_preset(folder: Path) -> Rows:
    """The whole default tool against the paper's search alone, timed on 25 of 2,000 settings."""
    table = mopex_events(folder)
    arguments = {"table": table, "model_output": folder / "model.fxai"}
    events = read_training_events(table, {}).dropna(subset="peak")
    predictors = choose_predictors(events, vocabulary=EVENTS)
    search = partial(paper_search, events, predictors, learner="xgboost", seed=0)
    ours, part = side_by_side(
        partial(floodxai.train_peak_model, **arguments),
        partial(search, trials=TIMED_TRIALS, repeats=1),
        rounds=2,
    )
    fits = PAPER_REPEATS * (PAPER_TRIALS * INNER_FOLDS + 1)
    paper = part._replace(seconds=part.seconds * fits / (TIMED_TRIALS * INNER_FOLDS + 1))
    row = compared("a peak model of MOPEX", "the paper's search, scaled up", ours, paper)
    return [row | {"timed part s": part.seconds}]


def basins_against_pyflwdir(folder: Path) -> Rows:
    """Sixty outlets, many of them nested. The peer gives only each basin's polygon and area."""
    path = shared("terrain_fixtures") / "trivandrum_dem.tif"
    dem = read_dem(path)
    rivers = np.flatnonzero(route(dem).upstream_area_km2() > 20)
    cells = np.random.default_rng(0).choice(rivers, 60, replace=False)
    x, y = dem.grid.centres(*np.divmod(cells, dem.grid.width))
    outlets = pd.DataFrame({"site": range(60), "longitude": x, "latitude": y})
    outlets.to_csv(folder / "outlets.csv", index=False)

    def ours() -> None:
        floodxai.basin_descriptors(
            dem=path, outlets=folder / "outlets.csv", output=folder / "ours.gpkg", no_report=True
        )

    def peer() -> None:
        import pyflwdir
        import shapely
        from rasterio import features

        transform = dem.grid.transform
        elevation = np.nan_to_num(read_dem(path).elevation, nan=-9999)
        flow = pyflwdir.from_dem(elevation, nodata=-9999, transform=transform, latlon=True)
        area = flow.upstream_area("km2")
        snapped, _ = flow.snap(idxs=cells, mask=area > 20, max_length=20)
        shapes = []
        for cell in snapped:
            inside = flow.basins(idxs=[cell]).astype(np.uint8)
            parts = features.shapes(inside, inside > 0, transform=transform)
            shapes.append(shapely.union_all([shapely.geometry.shape(part) for part, _ in parts]))
        basins = geopandas.GeoDataFrame({"area_km2": area.flat[snapped]}, geometry=shapes, crs=4326)
        basins.to_parquet(folder / "peer.parquet")

    own, other = side_by_side(ours, peer, rounds=2)
    areas = read_layer(folder / "ours.gpkg").sort_values("site", key=pd.to_numeric)["area_km2"]
    gap = np.abs(areas.to_numpy() / pd.read_parquet(folder / "peer.parquet")["area_km2"] - 1)
    return [compared("60 basins", "pyflwdir", own, other) | {"median area gap": gap.median()}]


CASES = [against_the_paper_preset, basins_against_pyflwdir]
