from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from floodxai.explain.explanation import BASE, PREFIX
from floodxai.io.outputs import Legend, TableOutput
from floodxai.learn import learners
from floodxai.learn import options as learning
from floodxai.learn.validation import Fold, group_folds
from floodxai.onset import hazard_training, scoring, training
from floodxai.onset.fitting import ROUNDING, Mode
from floodxai.onset.hindcast_predictors import river_names
from floodxai.onset.inputs import on_map, read_record
from floodxai.onset.model import explained
from floodxai.onset.reports import training as reports
from floodxai.onset.tools._options import RuleInput
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.options import column_names

_KEYS = ["site", "year", "issue_day", "fold"]
_DAYS = ["observed", "predicted", "low", "high", "climatology"]
_FORECAST = ["started", *scoring.CHANCES, "climatology_chance"]
_AUTO = "auto"


class Parameters(learning.TakesEstimators, declare.Reported, RuleInput):
    mode: Mode = declare.option(
        "Mode",
        "forecast uses only what is known on the issue date. hindcast uses the whole spring's "
        "weather, to ask what controls onset. paper uses the paper's predictors, which hold the "
        "answer. Only a forecast model can forecast.",
        "forecast",
        advanced=False,
    )
    learner: learners.Choice = learning.learner(
        "Learner",
        "The one that is kept and explained. auto is the daily hazard for a forecast, which "
        "alone gives chances, and CatBoost for the other modes.",
        _AUTO,
        task="regress",
        own=[_AUTO],
        advanced=True,
    )
    compare: bool = declare.option("Compare learners", "Also score the others.", True)
    folds: int = declare.option("Folds", "Each holds out whole years.", 5, minimum=2, maximum=100)
    score_every: int = declare.option(
        "Days between issue dates", "How often a forecast is scored.", 15, minimum=1, maximum=60
    )
    seed: int = declare.seed()
    jobs: int | None = declare.jobs()
    scheduler: str | None = declare.scheduler()
    model_output: Path | None = declare.model_output()
    errors_output: Path | None = declare.table_output(
        "Error by gauge", "Held-out scores beside climatology's; a map if sites are given.", None
    )
    held_out_output: Path | None = declare.table_output(
        "Held-out predictions",
        "Each station-year's prediction and its reasons.",
        None,
        advanced=True,
    )


@tool(
    "Train a spring onset model",
    group="Spring onset",
    tags=["snowmelt", "freshet", "catboost", "shap", "forecast"],
    results={
        "mae": "Mean absolute error in days",
        "climatology_mae": "Climatology's mean absolute error in days",
        "rmse": "Root mean squared error in days",
        "r2": "R²",
    },
)
def train_onset_model(p: Parameters) -> Result:
    """Learns when gauges start their spring rise, and shows why.

    A forecast is a daily hazard, from the river, its ice, the other gauges and the weather. It is
    compared with CatBoost, extra trees, random forest, XGBoost, LightGBM and each gauge's
    climatology, on held-out onsets that were still to come. The report gives errors by issue date,
    fold, gauge and river, and what moves the onset.

    Source:
        "Assessing the onset of spring water-level rise in snowmelt-dominated rivers of
        northeastern Russia using machine learning".

    Example:
        >>> import floodxai
        >>> series = "sample/onset/series.csv"
        >>> result = floodxai.train_onset_model(series=series, mode="hindcast", compare=False)
        >>> result.mae < result.climatology_mae
        True
    """
    with feedback.step("Finding the onsets", 0, 0.15):
        record, gauges = read_record(p.series, p.sites, column_names(p), hemisphere=p.hemisphere)
        years, onsets = training.usable_years(record, p.rule(), p.mode)
        problem = training.Problem(
            p.mode, years, onsets, gauges, p.rule(), seed=p.seed, score_every=p.score_every
        )
    folds = group_folds(years.year, p.folds, p.seed, "years")
    with feedback.step("", 0.15, 1):
        trained, with_weather = _train(problem, p.learner, p.compare, folds)
    model = training.make_model(problem, trained, with_weather)
    overall = scoring.scores(trained.scored)
    if overall["ratio"] > 1:
        feedback.warn("On these held-out years the model did worse than climatology.")
    if overall.get("coverage", 1) < 0.85:
        feedback.warn("The intervals were too narrow on held-out years. More years would help.")

    scores = _score_tables(trained.scored, gauges)
    held_out = on_map(_held_out_table(trained), gauges)
    legend = Legend(explained(held_out), "value", "Onset (day of year)")
    values = {
        "mode": p.mode,
        **model.card.scores,
        "cases": len(held_out),
        "station_years": len(years),
        "learners": trained.by_learner,
        "issue_days": trained.by_issue_day,
        "issue_days_with_weather": with_weather.by_issue_day if with_weather else [],
        "with_weather": scoring.scores(with_weather.scored) if with_weather else {},
        "reliability": _reliability(trained),
        "reliability_with_weather": _reliability(with_weather),
    }
    tables = {
        "errors_output": TableOutput(scores["site"], reports.error_style(scores["site"])),
        "held_out_output": TableOutput(held_out, legend=legend),
    }
    finding = reports.finding(model)
    sections = reports.sections(trained, with_weather, model, scores)
    methods = reports.methods(model, len(years))
    return Result(
        finding, values, sections, attributions=True, tables=tables, model=model, methods=methods
    )


def _train(
    problem: training.Problem, learner: learners.Choice, compare: bool, folds: list[Fold]
) -> tuple[training.Trained, training.Trained | None]:
    """The results without a weather forecast, and with simulated ones if it can use any."""
    if learner == _AUTO and problem.mode != "forecast":
        learner = "catboost"
    others = learners.that_load([n for n in learners.names("regress") if compare and n != learner])
    if learner == _AUTO:
        with feedback.step("Fitting the daily hazard", 0, 0.4 if others else 1):
            trained, with_weather = hazard_training.train(problem, folds)
        if others:
            with feedback.step("Comparing the learners", 0.4, 1):
                compared = training.train(problem, others, folds).by_learner
            trained = replace(trained, by_learner=trained.by_learner + compared)
        return trained, with_weather
    with feedback.step("Training on all but the held-out years", 0, 0.8):
        trained = training.train(problem, [learner, *others], folds)
    if not problem.takes_weather:
        return trained, None
    with feedback.step("Training for use with weather forecasts", 0.8, 1):
        return trained, training.train(problem, [learner], folds, with_weather=True)


def _reliability(trained: training.Trained | None) -> list[dict[str, float]]:
    if trained is None or "chance_7d" not in trained.scored:
        return []
    return scoring.reliability(trained.scored).to_dict("records")


def _score_tables(scored: pd.DataFrame, gauges: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """By fold, by river and by site. A gauge without a river counts as one."""
    river = river_names(gauges, scored["site"].to_numpy())
    scored = scored.assign(river=np.where(river == "", scored["site"], river))
    scores = {key: scoring.scores_by(scored, key) for key in ("fold", "river", "site")}
    scores["river"]["station_years"] = scored.groupby("river")["row"].nunique().to_numpy()
    return scores | {"site": on_map(scores["site"], gauges)}


def _held_out_table(trained: training.Trained) -> pd.DataFrame:
    why = [*(PREFIX + name for name in (*trained.predictors, ROUNDING)), BASE]
    columns = [*_KEYS, *_DAYS, *_FORECAST, *trained.predictors, *why]
    table = trained.scored.filter(dict.fromkeys(columns))
    return table.sort_values(["site", "year"], kind="stable", ignore_index=True)
