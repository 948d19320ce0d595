from pathlib import Path

import numpy as np
import pandas as pd

from floodxai.explain.explanation import BASE, PREFIX
from floodxai.io.outputs import Legend, TableOutput
from floodxai.learn import learners
from floodxai.learn import options as learning
from floodxai.learn.validation import group_folds
from floodxai.onset import reports, training
from floodxai.onset.fitting import PLAIN, WITH_WEATHER, Mode
from floodxai.onset.hindcast_predictors import river_names
from floodxai.onset.inputs import on_map, read_record
from floodxai.onset.tools._options import RuleInput
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.options import column_names

_KEYS = ["site", "year", "issue_day", "fold"]
_DAYS = ["observed", "predicted", "low", "high", "climatology"]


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
        "Learner", "The one that is kept and explained.", "catboost", task="regress", advanced=True
    )
    compare: bool = declare.option("Compare learners", "Also score the others.", True)
    folds: int = declare.option("Folds", "Each holds out whole years.", 5, minimum=2, maximum=100)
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

    CatBoost, extra trees, random forest, XGBoost and LightGBM are compared on held-out years,
    beside each gauge's climatology. The report gives errors by fold, gauge and river, SHAP values
    and partial dependence, and for a forecast its skill at fixed issue dates.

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
        record, gauges = read_record(p.series, p.sites, column_names(p))
        years = training.usable_years(record, p.rule(), p.mode)
        problem = training.Problem(p.mode, years, gauges, p.rule(), seed=p.seed)
    folds = group_folds(years.year, p.folds, p.seed, "years")
    others = [name for name in learners.names("regress") if p.compare and name != p.learner]
    with feedback.step("Training on all but the held-out years", 0.15, 0.8):
        trained = training.train(problem, [p.learner, *learners.that_load(others)], folds)
    variants = {PLAIN: trained}
    if problem.takes_weather:
        with feedback.step("Training for use with weather forecasts", 0.8, 1):
            variants[WITH_WEATHER] = training.train(problem, [p.learner], folds, with_weather=True)
    model, overall = training.make_model(problem, variants), training.scores(trained.scored)
    if overall["ratio"] > 1:
        feedback.warn("On these held-out years the model did worse than climatology.")
    if overall.get("coverage", 1) < 0.85:
        feedback.warn("The intervals were too narrow on held-out years. More years would help.")

    scores = _score_tables(trained.scored, gauges)
    held_out = on_map(_held_out_table(trained), gauges)
    legend = Legend(model.features, "value", "Onset (day of year)")
    with_weather = variants.get(WITH_WEATHER)
    values = {
        "mode": p.mode,
        **model.card.scores,
        "cases": len(held_out),
        "station_years": len(years),
        "learners": trained.by_learner,
        "issue_days": trained.by_issue_day,
        "issue_days_with_weather": with_weather.by_issue_day if with_weather else [],
    }
    tables = {
        "errors_output": TableOutput(scores["site"], reports.error_style(scores["site"])),
        "held_out_output": TableOutput(held_out, legend=legend),
    }
    finding = reports.training_finding(model)
    sections = reports.training_sections(trained, model, scores)
    return Result(finding, values, sections, attributions=True, tables=tables, model=model)


def _score_tables(scored: pd.DataFrame, gauges: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """By fold, by river and by site. A gauge without a river counts as one."""
    river = river_names(gauges, scored["site"].to_numpy())
    scored = scored.assign(river=np.where(river == "", scored["site"], river))
    scores = {key: training.scores_by(scored, key) for key in ("fold", "river", "site")}
    scores["river"]["station_years"] = scored.groupby("river")["row"].nunique().to_numpy()
    return scores | {"site": on_map(scores["site"], gauges)}


def _held_out_table(trained: training.Trained) -> pd.DataFrame:
    predictors = list(trained.fitted.variant.medians)
    columns = [*_KEYS, *_DAYS, *predictors, *(PREFIX + name for name in predictors), BASE]
    table = trained.scored.filter(dict.fromkeys(columns))
    return table.sort_values(["site", "year"], kind="stable", ignore_index=True)
