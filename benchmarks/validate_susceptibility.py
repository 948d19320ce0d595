"""Scores of the susceptibility tools on real floods: with no inventory, 30 points and all."""

import json
import time
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd

import floodxai
from benchmarks.landscapes import FLOOD_AREAS, flood_area, real_areas, study_samples
from benchmarks.support import BUILD, MissingDataError, qgis
from floodxai.io.rasters import open_raster
from floodxai.learn import learners
from floodxai.learn.scores import auc
from floodxai.susceptibility.evaluation import FEWEST_FOR_BLEND
from floodxai.susceptibility.sampling import Samples
from floodxai.susceptibility.training import terrain_scorer
from floodxai.terrain.factors import FACTORS, PAPER_FACTORS

POINTS, DRAWS = 30, 5
# Each area's maps, model and samples, for the cases that compare areas and for looking at.
KEPT = BUILD / "susceptibility"
# The default of release 0.1.0 was CatBoost on these.
RELEASED_FACTORS = list(FACTORS)[1 : list(FACTORS).index("pond_depth")]
FOREST_SAMPLES = 3000


def _three_regimes(name: str, folder: Path) -> dict[str, Any]:
    area = flood_area(name)
    land = _land(area)
    KEPT.mkdir(exist_ok=True)
    with study_samples(area) as (_, truth):
        terrain = terrain_scorer(truth).score_samples(truth)
    table = pd.DataFrame(truth.x, columns=[feature.name for feature in truth.features])
    table.assign(flooded=truth.y, terrain=terrain).to_parquet(KEPT / f"{name}.parquet")

    def mapped(regime: str, **inputs: Any) -> Any:
        output = KEPT / f"{name}_{regime}.tif"
        return floodxai.map_susceptibility(**inputs, output=output, no_report=True)

    def compared(learner: str, factors: list[str], **settings: Any) -> float:
        table = {"output": folder / "learners.csv", "no_report": True}
        chosen = {"learners": [learner], "factors": factors, **settings}
        return floodxai.compare_learners(**area, **chosen, **table).auc

    alone = _against(truth, mapped("terrain", **land))
    row = {"area": name, "no inventory": alone["auc"], "its floods low": alone["floods low"]}
    if not truth.presence_only:
        draws = [
            _against(truth, mapped("points", **land, inventory=_points(truth, draw)))
            for draw in range(DRAWS)
        ]
        row |= pd.DataFrame(draws).mean().add_prefix("30 points: ").to_dict()
        row["high allowed"] = 2 * np.average(truth.y, weights=truth.weight) + 0.15
    whole = mapped("whole", **area, model_output=KEPT / f"{name}.fxai")
    return row | {
        "whole inventory": whole.auc,
        "0.1.0": compared("catboost", RELEASED_FACTORS),
        "best factor": whole.baseline_auc,
        "paper's forest": compared("random-forest", list(PAPER_FACTORS), samples=FOREST_SAMPLES),
    }


def _land(area: dict[str, Any]) -> dict[str, Any]:
    return {key: area[key] for key in area.keys() & {"dem", "permanent_water", "elevation_unit"}}


def _points(truth: Samples, draw: int, count: int = POINTS) -> geopandas.GeoDataFrame:
    """Flooded cells at random; the samples are in random order."""
    cells = truth.take(np.flatnonzero(truth.y)[draw * count : (draw + 1) * count]).cells
    grid = cells.stack.grid
    places = geopandas.points_from_xy(*grid.centres(cells.rows, cells.cols))
    return geopandas.GeoDataFrame(geometry=places, crs=grid.crs.to_wkt())


def _against(truth: Samples, result: Any) -> dict[str, float]:
    """A written map's AUC, the floods that it classes low, and the land that it classes high."""
    bands = open_raster(Path(result.output), "map").read(bands=[1, 2])
    score, classes = bands[:, truth.cells.rows, truth.cells.cols]
    return {
        "auc": auc(truth.y, score),
        "floods low": np.mean(classes[truth.y == 1] <= 2),
        "land high": np.average(classes >= 4, weights=truth.weight),
    }


def _area_case(name: str) -> Any:
    """A case for each area, so that a long run resumes."""

    def case(folder: Path) -> list[dict[str, Any]]:
        return [_three_regimes(name, folder)]

    case.__name__ = f"area_{name}"
    return case


def _measured() -> pd.DataFrame:
    files = [BUILD / "results" / f"validate_susceptibility.area_{n}.json" for n in FLOOD_AREAS]
    if not all(file.exists() for file in files):
        raise MissingDataError("the cases of the areas have not all run")
    return pd.DataFrame([json.loads(file.read_text())[0] for file in files]).set_index("area")


def all_areas(folder: Path) -> list[dict[str, Any]]:
    """Every area, and the mean of those with a flood extent."""
    table = _measured()
    table.loc["mean of the extents"] = table.dropna().mean()
    table["error against 0.1.0"] = (1 - table["whole inventory"]) / (1 - table["0.1.0"])
    return table.reset_index().fillna("").to_dict("records")


def fewest_points(folder: Path) -> list[dict[str, Any]]:
    """The fewest floods that the default learns from, as the mean of three draws."""
    means = {}
    for name in FLOOD_AREAS:
        with study_samples(area := flood_area(name)) as (_, truth):
            if truth.presence_only:
                continue
        job = _land(area) | {"output": folder / "map.tif", "no_report": True}
        draws = (_points(truth, draw, FEWEST_FOR_BLEND) for draw in range(3))
        scores = [_against(truth, floodxai.map_susceptibility(**job, inventory=d)) for d in draws]
        means[name] = pd.DataFrame(scores).mean()
    table = pd.DataFrame(means).T
    table.loc["mean"] = table.mean()
    return table.reset_index(names="area").to_dict("records")


def transfer(folder: Path) -> list[dict[str, Any]]:
    """Each extent's model on the samples of every other area, less the AUC of terrain alone."""
    names = _measured().dropna().index
    models = {name: floodxai.load_model(KEPT / f"{name}.fxai") for name in names}
    rows = []
    for target in names:
        cells = pd.read_parquet(KEPT / f"{target}.parquet").head(10_000)
        grid = open_raster(flood_area(target)["dem"], "DEM").grid
        y = cells["flooded"].to_numpy()
        gains, unguarded = {}, []
        for source in names.drop(target):
            x = cells[[feature.name for feature in models[source].features]].to_numpy()
            guarded, whole = (
                auc(y, model.maps()[0].scorer.score_rows(x)) - auc(y, cells["terrain"].to_numpy())
                for model in (models[source].in_area(grid), models[source])
            )
            gains[source] = guarded
            unguarded.append(whole)
        rows.append(
            {
                "applied to": target,
                "mean gain": np.mean(list(gains.values())),
                "worst": min(gains.values()),
                "trained on": min(gains, key=gains.__getitem__),
                "as the same landscape: mean": np.mean(unguarded),
                "as the same landscape: worst": min(unguarded),
            }
        )
    return rows


def _learner_case(learner: str, name: str) -> Any:
    """A case for each learner and area, so that a long run resumes."""

    def case(folder: Path) -> list[dict[str, Any]]:
        inputs = {key.upper(): value for key, value in real_areas()[name].items()}
        profile, start = qgis(folder), time.perf_counter()
        found = profile.run(
            "map_susceptibility", **inputs, LEARNER=learner, OUTPUT=folder / "m.tif"
        )
        seconds = time.perf_counter() - start
        return [{"learner": learner, "area": name, "AUC": found["AUC"], "qgis_process s": seconds}]

    case.__name__ = f"learner_{learner}_{name.lower().replace(' ', '_')}"
    return case


CASES = [
    *map(_area_case, FLOOD_AREAS),
    all_areas,
    fewest_points,
    transfer,
    *(
        _learner_case(learner, name)
        for learner in learners.names("classify", tiles=True)
        for name in ("Calgary", "Red River")
    ),
]
