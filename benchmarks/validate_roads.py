"""Train on one simulated year of a town, and test on the events of another year."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import floodxai
from benchmarks.support import shared
from floodxai.learn.scores import classification_scores
from floodxai.roads import drivers, factors, training
from floodxai.samples.roads import Simulation, simulate

# No setting was chosen on these towns.
TOWNS = range(101, 111)
MODELS = [("default", name) for name in training.DEFAULT_SETTINGS] + [
    ("paper", n) for n in training.PAPER_SETTINGS
]


def _scores(
    past: Path, future: Simulation, explainers: list[Any], **settings: Any
) -> dict[str, float]:
    model = floodxai.train_road_model(table=past, jobs=1, **settings).model
    on_ground = future.rows["EV"].notna()
    rows = future.rows[on_ground]
    y = (rows["depth"] >= factors.FLOOD_DEPTH_M).to_numpy()
    truth = future.truth["true_driver"][on_ground].to_numpy()[y]
    floods = model.floods(rows)
    probability, predicted = floods["probability"].to_numpy(), floods["flooded"].to_numpy(bool)
    scores = classification_scores(y, probability, predicted)
    row = {name: scores[name] for name in ("auc", "average_precision", "f1")}
    found = predicted[y]
    for explainer in explainers:
        right = (
            drivers.dominant(model.explain_rows(rows[y], explainer))["driver"].to_numpy() == truth
        )
        for name, among in ((explainer, found), (f"{explainer}, missed floods too", True)):
            row[name] = np.mean([right[(truth == d) & among].mean() for d in ("rain", "tide")])
    flagged, both = floods["compound"].to_numpy(bool)[y][found], truth[found] == "both"
    return row | {
        "compound recall": flagged[both].mean(),
        "compound precision": both[flagged].mean() if flagged.any() else np.nan,
    }


def _town(seed: int, folder: Path) -> tuple[Path, Simulation]:
    simulate(seed).rows.to_parquet(folder / "past.parquet")
    return folder / "past.parquet", simulate(seed, year=1)


def default_model(folder: Path) -> list[dict[str, Any]]:
    """Drivers are scored by balanced accuracy, on floods with just one true driver."""
    rows = [{"town": seed, **_scores(*_town(seed, folder), ["shap"])} for seed in TOWNS]
    return [*rows, {**pd.DataFrame(rows).mean(), "town": "mean"}]


def every_learner(folder: Path) -> list[dict[str, Any]]:
    """Means over three towns. Thresholds come from three folds, to save time."""
    found = defaultdict(list)
    for seed in TOWNS[:3]:
        town = _town(seed, folder)
        for preset, learner in MODELS:
            settings = {"preset": preset, "learner": learner, "folds": 3}
            found[preset, learner].append(_scores(*town, ["shap", "lime"], **settings))
    return [
        {"preset": preset, "learner": learner, **pd.DataFrame(rows).mean()}
        for (preset, learner), rows in found.items()
    ]


def norfolk_tide_peaks(folder: Path) -> list[dict[str, Any]]:
    norfolk = shared("norfolk")
    (folder / "segment.csv").write_text("segment,EV,DTW,TWI\n1,2,100,8\n")
    floodxai.road_events(
        segments=folder / "segment.csv",
        rain=norfolk / "rain" / "MMPS-177_Jan012016_Jan012017.csv",
        tide=norfolk / "tide" / "sewells_point_hourly_2016.txt",
        events=norfolk / "xie2025_table2_events.csv",
        time_zone="UTC-5",
        tide_time_zone="UTC",
        tide_offset=-0.079,
        output=folder / "events.csv",
    )
    paper = pd.read_csv(norfolk / "xie2025_table2_events.csv")
    both = pd.read_csv(folder / "events.csv").merge(paper, left_on="event", right_on="date")
    return both[["event", "Max_1TD", "max_tide_m", "Max_1HR", "rain_intensity"]].to_dict("records")


CASES = [norfolk_tide_peaks, default_model, every_learner]
