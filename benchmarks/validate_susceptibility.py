"""Scores of the susceptibility tools on real floods."""

import time
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

import floodxai
from benchmarks.landscapes import real_areas, study_samples
from benchmarks.support import qgis, shared
from floodxai.learn import learners
from floodxai.learn.scores import auc
from floodxai.learn.validation import out_of_fold
from floodxai.susceptibility.training import Trainer, cross_validate, design_folds, naive_baseline
from floodxai.terrain.factors import PAPER_FACTORS


def against_the_papers_forest(folder: Path) -> list[dict[str, Any]]:
    """The default, and 100 trees on the paper's eleven factors, on the same cells and folds."""
    fredericton = shared("fredericton_2018")
    areas = real_areas() | {
        "Fredericton": {
            "dem": fredericton / "dem.tif",
            "inventory": fredericton / "flood_extent.geojson",
            "permanent_water": fredericton / "waterbodies.geojson",
        }
    }
    return [_against_forest(name, area) for name, area in areas.items()]


def _against_forest(name: str, area: dict[str, Any]) -> dict[str, Any]:
    with study_samples(area | {"factors": list(PAPER_FACTORS)}) as (_, paper):
        x, y = paper.x, paper.y

    def forest(fold: Any) -> np.ndarray:
        trees = RandomForestClassifier(100, random_state=0).fit(x[fold.train], y[fold.train])
        return trees.predict_proba(x[fold.test])[:, 1]

    with study_samples(area) as (p, samples):
        if not np.array_equal(samples.positions_m, paper.positions_m):
            raise RuntimeError("the two sides drew different cells")
        design = design_folds(samples, p, ["catboost"])
        ours = cross_validate(Trainer.of("catboost", p).fit, samples, design)
        theirs = auc(y, out_of_fold(forest, design.folds, len(y)))
        return {
            "area": name,
            "default AUC": ours.auc,
            "95% interval": "{:.3f} to {:.3f}".format(*ours.interval),
            "paper's forest": theirs,
            "error ratio": (1 - ours.auc) / (1 - theirs),
            "height above drainage": naive_baseline(samples, design)[1].auc,
        }


def transfer(folder: Path) -> list[dict[str, Any]]:
    areas, rows = real_areas(), []
    outputs = {"output": folder / "map.tif", "no_report": True}
    for source, target in (("Calgary", "Red River"), ("Red River", "Calgary")):
        floodxai.map_susceptibility(**areas[source], **outputs, model_output=folder / "m.fxai")
        found = floodxai.apply_susceptibility(
            **areas[target], **outputs, trained_model=folder / "m.fxai"
        )
        rows.append(
            {
                "trained on": source,
                "applied to": target,
                "AUC": found.auc,
                "unfamiliar share": found.unfamiliar_share,
                "warned of another landscape": any(
                    "kind of landscape" in w for w in found.warnings
                ),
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
    against_the_papers_forest,
    transfer,
    *(
        _learner_case(learner, name)
        for learner in learners.names("classify", tiles=True)
        for name in ("Calgary", "Red River")
    ),
]
