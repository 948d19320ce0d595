from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from floodxai.explain.attributions import save_legend
from floodxai.io.tables import write_table
from floodxai.learn import learners
from floodxai.learn import options as learning
from floodxai.learn.intervals import error_bounds
from floodxai.learn.model_file import Card, save_model
from floodxai.learn.validation import group_folds
from floodxai.onset import problems, skill, stored
from floodxai.onset.fitting import Mode
from floodxai.onset.inputs import OnsetInput, on_map, read_gauges, read_years
from floodxai.onset.normals import describe_gauges
from floodxai.onset.predictors import describe
from floodxai.onset.reports import styles, training_report
from floodxai.onset.reports.forecast_report import issue_date_section
from floodxai.onset.rule import Onsets, Rule, find_onsets
from floodxai.onset.station_years import StationYears
from floodxai.onset.training import Trained, train
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool


class Parameters(learning.TakesEstimators, declare.Reported, Rule, OnsetInput):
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
    """
    rule = Rule.of(p)
    with feedback.step("Finding the onsets", 0, 0.15):
        years = problems.usable_years(read_years(p), rule, p.mode)
        gauges, onsets = read_gauges(p, years), find_onsets(years, rule)
        problem, *aided = problems.set_up(p.mode, years, onsets, rule, gauges, p.seed)
    folds = group_folds(years.year, p.folds, p.seed, "years")
    others = [name for name in learners.names("regress") if p.compare and name != p.learner]
    with feedback.step("Training on all but the held-out years", 0.15, 0.8):
        trained = train(problem, [p.learner, *learners.that_load(others)], folds, p.seed)
    variants = {stored.PLAIN: trained}
    if aided:
        with feedback.step("Training for use with weather forecasts", 0.8, 1):
            variants[stored.WITH_WEATHER] = train(aided[0], [p.learner], folds, p.seed)

    scored = skill.on_scored_days(trained.held_out, rule)
    rivers = gauges.reindex(index=scored["site"], columns=["river"])["river"].to_numpy(object)
    scored = scored.assign(river=np.where(pd.isna(rivers), scored["site"], rivers))
    found = skill.scores(scored)
    compared = [
        {
            "learner": name,
            **skill.scores(
                scored.assign(predicted=trained.by_learner[name])[
                    ["observed", "predicted", "climatology"]
                ]
            ),
        }
        for name in trained.by_learner
    ]
    sections = training_report.score_sections(scored, compared, gauges)
    by_day = {name: _by_issue_day(variant, rule) for name, variant in variants.items()}
    if p.mode == "forecast":
        found["flag_disagreement"] = skill.flag_disagreement(by_day[stored.PLAIN], rule)
        sections.insert(
            0, issue_date_section(by_day[stored.PLAIN], by_day.get(stored.WITH_WEATHER, []))
        )
    if found["ratio"] > 1:
        feedback.warn("On these held-out years the model did worse than climatology.")
    if found.get("coverage", 1) < 0.85:
        feedback.warn("The intervals were too narrow on held-out years. More years would help.")
    if p.model_output:
        _save(p, p.model_output, years, onsets, variants, by_day, found)
    _write_tables(p, trained, scored, gauges)
    return Result(
        training_report.finding(p.mode, found),
        {
            "mode": p.mode,
            **found,
            "station_years": len(years),
            "learners": compared,
            "issue_days": by_day[stored.PLAIN],
            "issue_days_with_weather": by_day.get(stored.WITH_WEATHER, []),
        },
        [*sections, training_report.explanation_section(trained, scored.index, p.mode)],
        attributions=True,
    )


def _by_issue_day(trained: Trained, rule: Rule) -> list[dict[str, Any]]:
    if trained.calibration is None:
        return []
    return skill.by_issue_day(skill.on_scored_days(trained.held_out, rule), trained.started)


def _save(
    p: Parameters,
    path: Path,
    years: StationYears,
    onsets: Onsets,
    variants: dict[str, Trained],
    by_day: dict[str, list[dict[str, Any]]],
    found: dict[str, float],
) -> None:
    plain, is_forecast = variants[stored.PLAIN], p.mode == "forecast"
    late = (plain.started["observed"] - plain.started["started_day"]) if is_forecast else []
    low, high = error_bounds(np.asarray(late)) if len(late) else (0, 0)
    details = stored.Details(
        mode=p.mode,
        rule=Rule.of(p),
        years=np.unique(years.year).tolist(),
        variants={
            n: stored.Variant.of(v.fitted, v.calibration, by_day[n]) for n, v in variants.items()
        },
        gauges=describe_gauges(years, onsets, np.arange(len(years))) if is_forecast else {},
        started_bounds=(min(low, 0), max(high, 0)),
    )
    card = Card(
        workflow=stored.WORKFLOW,
        learner=learners.find(p.learner).name,
        features=[f.with_range(plain.x[f.name].to_numpy()) for f in describe(plain.x.columns)],
        validation=f"{plain.held_out['fold'].nunique()} folds of whole years, in {p.mode} mode",
        scores=dict(found),
        seed=p.seed,
        details=details.model_dump(),
    )
    save_model(path, card, {name: v.fitted.model for name, v in variants.items()})


def _write_tables(
    p: Parameters, trained: Trained, scored: pd.DataFrame, gauges: pd.DataFrame
) -> None:
    if p.errors_output:
        by_site = pd.DataFrame(skill.scores_by(scored, "site"))
        write_table(on_map(by_site, gauges), p.errors_output, styles.error_style(by_site["mae"]))
    if p.held_out_output:
        shown = [
            "site",
            "year",
            "issue_day",
            "fold",
            "observed",
            "predicted",
            "low",
            "high",
            "climatology",
        ]
        table = scored[[name for name in shown if name in scored]]
        table = table.join(trained.x.drop(columns="issue_day", errors="ignore")).join(trained.why)
        table = table.sort_values(["site", "year"], kind="stable", ignore_index=True)
        write_table(on_map(table, gauges), p.held_out_output)
        save_legend(p.held_out_output, describe(trained.x.columns), "value", "Onset (day of year)")
