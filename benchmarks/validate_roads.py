"""Road models on New York's measured floods, and on later years of two simulators' towns."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import floodxai
from benchmarks.levee_town import LeveeTown
from benchmarks.support import shared
from floodxai.learn.scores import Ranking, classification_scores
from floodxai.roads import factors, learner_settings
from floodxai.samples.roads import simulate

# No setting was chosen on these towns.
TOWNS = range(101, 111)
MODELS = [("default", name) for name in learner_settings.DEFAULT_SETTINGS] + [
    ("paper", n) for n in learner_settings.PAPER_SETTINGS
]
SENSOR_FLOOD_M = 0.1


def _scores(
    past: pd.DataFrame, future: pd.DataFrame, explainers: list[Any], **settings: Any
) -> dict[str, float]:
    """Drivers are scored by balanced accuracy, on floods with just one true driver.

    Among all floods, one that the model missed counts as wrong.
    """
    model = floodxai.train_road_model(table=past, jobs=1, **settings).model
    rows = factors.complete(future, model.columns)
    y, floods = (rows["depth"] >= factors.FLOOD_DEPTH_M).to_numpy(), model.floods(rows)
    probability, predicted = floods["probability"].to_numpy(), floods["flooded"].to_numpy(bool)
    scores = classification_scores(y, probability, predicted)
    row = {name: scores[name] for name in ("auc", "average_precision", "f1")}
    truth, found = rows["true_driver"], y & predicted
    for explainer in explainers:
        named = model.drivers(floods[found], model.explain_rows(rows[found], explainer))["driver"]
        right = named.reindex(rows.index) == truth
        for name, among in ((f"{explainer}, found floods", found), (f"{explainer}, all floods", y)):
            row[name] = np.mean([right[(truth == d) & among].mean() for d in ("rain", "tide")])
    tide_is_over = (rows["Max_1TD"] - rows["EV"] >= factors.FLOOD_DEPTH_M)[found]
    row["tide over the road, found floods"] = np.mean(
        [
            tide_is_over[truth[found] == "tide"].mean(),
            1 - tide_is_over[truth[found] == "rain"].mean(),
        ]
    )
    flagged, both = floods["compound"][found].astype(bool), truth[found] == "both"
    return row | {
        "compound recall": flagged[both].mean(),
        "compound precision": both[flagged].mean(),
    }


def _town(seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    future = simulate(seed, year=1)
    return simulate(seed).rows, future.rows.assign(true_driver=future.truth["true_driver"])


def _with_mean(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [*rows, {**pd.DataFrame(rows).mean(), "town": "mean"}]


def default_model(folder: Path) -> list[dict[str, Any]]:
    return _with_mean([{"town": seed, **_scores(*_town(seed), ["shap"])} for seed in TOWNS])


def second_simulator(folder: Path, seeds: range = TOWNS[:3]) -> list[dict[str, Any]]:
    """With the water balance's depths, and with the nine factors alone."""
    found = defaultdict(list)
    for seed in seeds:
        town = LeveeTown.build(seed, folder)
        years = [town.year(number, dem=town.dem_file) for number in (0, 1)]
        nine = [rows.drop(columns=factors.BALANCE_NAMES) for rows in years]
        for name, tables in (("with the DEM", years), ("nine factors", nine)):
            found[name].append({"town": seed, **_scores(*tables, ["shap"])})
    return [{"table": name, **row} for name, rows in found.items() for row in _with_mean(rows)]


def new_york_days(year: str) -> pd.DataFrame:
    """Every sensor on every day of ``2023-24`` or ``2025``. The terrain is a stand-in.

    LaGuardia's 39 missing hours count as dry, so that no day of 2025 is left out.
    """
    data = shared("floodnet_nyc")
    file = "rain_laguardia_2025.csv" if year == "2025" else "rain_reanalysis_2023-2024.csv"
    rain = pd.read_csv(data / file, index_col="time", parse_dates=True)
    return floodxai.road_events(
        segments=data / "stand_in_segments.gpkg",
        rain=rain.asfreq("h").fillna(0),
        tide=data / "tide_with_made_up_lows.csv",
        depth_table=data / "daily_depths.csv.gz",
        time_zone="America/New_York",
        flood_depth=SENSOR_FLOOD_M,
    ).table


def _logistic_at_each_site(past: pd.DataFrame, later: pd.DataFrame) -> tuple[pd.Series, float]:
    """On peak tide and rain, with the threshold of the best F1 in training."""
    both = pd.concat([past, later], keys=["past", "later"])
    peaks = both[["Max_1TD", "Max_1HR"]]
    x, probability = (peaks - peaks.loc["past"].mean()) / peaks.loc["past"].std(), 0 * both["depth"]
    for segment, own in past.groupby("segment"):
        if own["flooded"].nunique() == 2:
            fitted = LogisticRegression().fit(x.loc["past"].loc[own.index], own["flooded"])
            here = both["segment"] == segment
            probability[here] = fitted.predict_proba(x[here])[:, 1]
    ranking = Ranking.of(past["flooded"].to_numpy(), probability["past"].to_numpy())
    return probability["later"], ranking.best_f1_threshold()


def new_york(folder: Path) -> list[dict[str, Any]]:
    """The design was chosen within 2023-24. A row that is not assessed counts as no alarm."""
    past, later = (
        rows.assign(flooded=rows["depth"] >= SENSOR_FLOOD_M - 1e-6)
        for rows in map(new_york_days, ("2023-24", "2025"))
    )
    ours = floodxai.train_road_model(table=past, jobs=1).model.predict(later)
    simple, threshold = _logistic_at_each_site(past, later)
    answers = {
        "default": (ours["probability"].fillna(0), ours["flooded"].fillna(0)),
        "logistic regression for each site": (simple, simple >= threshold),
    }
    rainless, is_known = factors.is_rainless(later), later["segment"].isin(past["segment"])
    parts = {
        "all": later.index,
        "rainless days": rainless,
        "rainy days": ~rainless,
        "sensors seen in training": is_known,
        "new sensors": ~is_known,
    }
    return [
        {
            "rows": part,
            "model": name,
            "days": later["event"][own].nunique(),
            "count": len(later["flooded"][own]),
            "floods": later["flooded"][own].sum(),
            **classification_scores(*(v[own].to_numpy(float) for v in (later["flooded"], *answer))),
        }
        for part, own in parts.items()
        for name, answer in answers.items()
    ]


def every_learner(folder: Path) -> list[dict[str, Any]]:
    """Means over three towns. Thresholds come from three folds, to save time."""
    found = defaultdict(list)
    for seed in TOWNS[:3]:
        town = _town(seed)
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


CASES = [norfolk_tide_peaks, new_york, second_simulator, default_model, every_learner]
