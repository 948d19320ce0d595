"""Speed on a simulated town of the paper's size, on one thread unless a case says otherwise."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

import floodxai
from benchmarks.support import command_line, seconds, side_by_side
from floodxai.explain.lime import Quartiles, lime_values
from floodxai.explain.methods import shap_values
from floodxai.learn.forest import Forest
from floodxai.learn.learners import Training
from floodxai.learn.scikit import fit_forest
from floodxai.roads import factors, learner_settings
from floodxai.runtime import executor
from floodxai.samples.roads import simulate

SEGMENTS = 16_868
# About as many rows as the paper's training events give when they are balanced.
TRAINING_ROWS = 30_000
LARGE_TOWN = 3.3


@cache
def _town() -> tuple[pd.DataFrame, pd.DataFrame]:
    """All events, and ``SEGMENTS`` rows of the one with the most rain and tide."""
    rows = simulate(201, size=LARGE_TOWN).rows.dropna(subset="EV")
    worst = (rows["Max_1HR"] * rows["Max_1TD"]).groupby(rows["event"]).mean().idxmax()
    return rows, rows[rows["event"] == worst].sample(SEGMENTS, random_state=0)


@cache
def _data() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Balanced training rows and their labels, and the event's factors."""
    rows, event = _town()
    flooded = rows["depth"] >= factors.FLOOD_DEPTH_M
    balanced = rows.groupby(flooded).sample(TRAINING_ROWS // 2, random_state=0)
    return factors.matrix(balanced), flooded[balanced.index].to_numpy(float), factors.matrix(event)


@cache
def _forest(pruned: bool = True) -> tuple[RandomForestRegressor, Forest]:
    """The paper's forest, or 15 trees of it without pruning."""
    settings = learner_settings.PAPER_SETTINGS["random-forest"] | {"ccp_alpha": 0.00025 * pruned}
    settings["n_estimators"] = 150 if pruned else 15
    forest, (x, y, _) = RandomForestRegressor(), _data()
    return forest, fit_forest(forest.set_params, Training(x, y, "regress", 0, settings))


def forest_shap(folder: Path) -> list[dict[str, Any]]:
    """shap is timed on a part of the rows and scaled, as its cost is the same for each."""
    import shap

    event, rows = _data()[2], []
    for pruned, part in ((True, 1000), (False, 200)):
        forest, stored = _forest(pruned)
        sides = [
            partial(shap_values, stored, event),
            partial(shap.TreeExplainer(forest).shap_values, event[:part]),
            *([partial(_woodelf, forest, event)] if pruned else []),
        ]
        with executor.budget(1):
            ours, exact, *woodelf = side_by_side(*sides, rounds=2)
        library, peer = exact.seconds * SEGMENTS / part, woodelf[0].seconds if pruned else np.nan
        rows.append(
            {
                "trees": len(forest.estimators_),
                "leaves a tree": np.mean([tree.get_n_leaves() for tree in forest.estimators_]),
                "depth": max(tree.get_depth() for tree in forest.estimators_),
                "ours s": ours.seconds,
                "shap s": library,
                "woodelf s": peer,
                "ratio": np.fmin(library, peer) / ours.seconds,
                "largest difference": np.abs(ours.answer.contributions[:part] - exact.answer).max(),
            }
        )
    return rows


def _woodelf(forest: RandomForestRegressor, event: np.ndarray) -> object:
    from woodelf.explainer import WoodelfExplainer

    frame = pd.DataFrame(event, columns=factors.NAMES)
    return WoodelfExplainer(forest).shap_values(frame, verbose=False)


def lime(folder: Path) -> list[dict[str, Any]]:
    """The package's loop is timed on 100 segments and scaled."""
    from lime.lime_tabular import LimeTabularExplainer

    (x, _, event), (forest, stored), part = _data(), _forest(), 100

    def package(seed: int) -> np.ndarray:
        explainer = LimeTabularExplainer(x, mode="regression", random_state=seed)
        found = [explainer.explain_instance(row, forest.predict) for row in event[:part]]
        return np.array([[w for _, w in sorted(one.local_exp[1])] for one in found])

    def driver(weights: np.ndarray) -> np.ndarray:
        """The paper's rule: the largest positive weight of a rain or tide factor."""
        weather = weights[:, : len(factors.WEATHER_NAMES)]
        is_rain = weather.argmax(axis=1) < len(factors.RAIN)
        return np.where(weather.max(axis=1) > 0, np.where(is_rain, "rain", "tide"), "")

    with executor.budget(1):
        (ours, values), (loop, first) = side_by_side(
            lambda: lime_values(stored, event, [Quartiles.of(c) for c in x.T]),
            partial(package, 1),
            rounds=2,
        )
        second = package(2)
    loop *= SEGMENTS / part
    return [
        {
            "against the package": name,
            "seconds": time,
            "ratio": loop / time,
            "mean difference": np.abs(other - first).mean(),
            "correlation": np.corrcoef(other.ravel(), first.ravel())[0, 1],
            "same driver": np.mean(driver(other) == driver(first)),
        }
        for name, time, other in (("ours", ours, values[:part]), ("another seed", loop, second))
    ]


def attribute_event(folder: Path) -> list[dict[str, Any]]:
    """The whole command on every core, with its start-up and its report: the best of three."""
    (past, event), rows = _town(), []
    event.to_parquet(folder / "event.parquet")
    for learner in ("lightgbm", "random-forest"):
        model = folder / f"{learner}.fxai"
        floodxai.train_road_model(table=past, learner=learner, folds=2).model.save(model)
        files = {"table": folder / "event.parquet", "output": folder / f"{learner}.gpkg"}
        run = partial(command_line, "attribute_roads", trained_model=model, **files)
        rows.append({"learner": learner, "segments": SEGMENTS, "seconds": seconds(run, 3)})
    return rows


CASES = [forest_shap, lime, attribute_event]
