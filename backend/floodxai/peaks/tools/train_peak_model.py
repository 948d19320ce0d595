from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from floodxai.io.outputs import TableOutput
from floodxai.io.points import has_geometry
from floodxai.learn import learners
from floodxai.learn import options as learning
from floodxai.learn.validation import group_folds
from floodxai.peaks import inputs, training
from floodxai.peaks.card import model_parts
from floodxai.peaks.columns import EVENTS, FLOODED, RAIN, STORM_PEAK, WETNESS
from floodxai.peaks.evaluation import diagnose
from floodxai.peaks.model import PeakModel
from floodxai.peaks.regression import DEFAULT_SETTINGS, PeakRegression, RegressionSettings
from floodxai.peaks.reports import methods, storm_report, training_report
from floodxai.peaks.storm_training import FEWEST_STORMS, StormFit, fit_storms
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.attributes import AREA, BASIN_GROUP
from floodxai.series.gauge_groups import gauges_of
from floodxai.series.options import column_names
from floodxai.series.predictors import choose_predictors, without_fill_values

FEW_GROUPS = 15


class Parameters(learning.TakesEstimators, declare.Reported):
    table: Input = declare.table(
        "Flood events", "A row per flood or large storm, as flood-events writes."
    )
    basins: Input | None = declare.vector(
        "Basin polygons",
        "They show which basins are nested, and carry the map of errors.",
        None,
        geometry=["polygon"],
    )
    site_column: str = declare.column("Site column", "The basin's id.", "site", of="table")
    area_column: str = declare.column(
        "Area column", "In km², unless it states a unit.", AREA, of="table"
    )
    peak_column: str = declare.column(
        "Peak column", "In m³/s, unless it states a unit.", "peak", of="table"
    )
    group_column: str = declare.column(
        "Group column",
        "Basins with the same value are held out together. Without it or polygons, those whose "
        "gauges are near one another are.",
        BASIN_GROUP,
        of="table",
    )
    basin_id_column: str = declare.column(
        "Site column of the polygons", "The id that the events use.", "site", of="basins"
    )
    predictors: list[str] = declare.column(
        "Predictors",
        "Besides the area. By default every numeric column, except ids and those that come from "
        "discharge, by their name or by how closely they follow the peak.",
        [],
        of="table",
    )
    exclude: list[str] = declare.column(
        "Columns to exclude", "Whatever an ungauged basin will not have.", [], of="table"
    )
    learner: learners.Choice = learning.learner(
        "Learner",
        "With the three boosters, more rain never lowers a peak.",
        "xgboost",
        task="regress",
    )
    preset: Literal["default", "paper"] = declare.option(
        "Preset",
        "paper searches 8,040 models of the raw peak, which can take hours.",
        "default",
    )
    prune: bool = declare.option(
        "Save the pruned model", "It needs only the predictors of mean importance or more.", False
    )
    folds: int = declare.option("Folds", "Of held-out basins.", 5, minimum=2, maximum=100)
    trials: int = declare.option(
        "Random settings", "In each repeat of the paper preset.", 50, minimum=1, maximum=1000
    )
    repeats: int = declare.option("Repeats", "Of the paper preset.", 40, minimum=1, maximum=200)
    seed: int = declare.seed()
    jobs: int | None = declare.jobs()
    scheduler: str | None = declare.scheduler()
    model_output: Path | None = declare.model_output()
    errors_output: Path | None = declare.table_output(
        "Errors by basin", "Each basin's median error when it was held out.", None
    )
    held_out_output: Path | None = declare.table_output(
        "Held-out predictions",
        "Each flood's peak, predicted without its basin.",
        None,
        advanced=True,
    )


@tool(
    "Train a peak-discharge model",
    group="Peak discharge",
    tags=["ungauged", "regional", "xgboost", "shap", "ale"],
    results={
        "r2": "R² on held-out basins",
        "median_ape": "Median absolute error on held-out basins, %",
        "coverage": "Peaks inside the 90% interval, %",
        "elasticity": "Growth of a design peak for 1% more rain, %",
        "random_split_r2": "R² on random events, as in the paper",
    },
)
def train_peak_model(p: Parameters) -> Result:
    """Learns peaks from gauged basins, for use in ungauged ones.

    One regression learns from all large storms, with the chance that each floods. It answers for
    design storms and any other whose outcome is unknown. A second gives the peak of a known flood.
    Scores and the 90% intervals come from basins that were held out whole, nested ones together.
    The report adds the paper's random split, an area-only baseline, importance, conditional bias,
    accumulated local effects, SHAP and a map of errors.

    Source:
        Potdar et al. 2021, doi:10.1175/JHM-D-20-0302.1.

    Example:
        >>> import floodxai
        >>> given = {"series": "sample/peaks/series.csv", "sites": "sample/peaks/gauges.gpkg"}
        >>> floods = floodxai.flood_events(**given).table
        >>> result = floodxai.train_peak_model(table=floods, folds=2)
        >>> result.basins, result.median_ape < result.baseline_median_ape
        (40, True)
    """
    rows = inputs.read_training_events(p.table, column_names(p))
    resolution, is_flood = inputs.Resolution.of(rows), rows["peak"] > 0
    _check_rows(resolution, p.preset)
    gauges, grouped_by = gauges_of(rows, p.basins, p.basin_id_column)
    predictors = choose_predictors(rows[is_flood], p.predictors, p.exclude, vocabulary=EVENTS)
    is_storm = inputs.has_outcome(rows)
    of_storms = [
        name for name in (RAIN, WETNESS) if name in rows and rows[name][is_storm].nunique() > 1
    ]
    values = without_fill_values(rows[list(dict.fromkeys(predictors + of_storms))])
    rows = pd.concat([rows.filter(["site", "date", "peak", STORM_PEAK, FLOODED]), values], axis=1)
    rows[BASIN_GROUP] = rows["site"].map(gauges.set_index("site")[BASIN_GROUP])
    events, groups = rows[is_flood], rows[BASIN_GROUP][is_flood].to_numpy()
    gauges = gauges[gauges["site"].isin(events["site"])]
    if (group_count := len(set(groups))) < 2:
        raise InputError(
            f"By {grouped_by}, the {len(gauges)} basins form one nested group, so none can be held "
            "out. A model for ungauged basins needs gauges on several rivers."
        )
    search = _search(p, events, predictors) if p.preset == "paper" else None
    with feedback.step("", 0.9 if search else 0.05, 1 if search else 0.4):
        validation, regressions = _train(p, events, predictors, groups, search)
    held_out, main = validation.held_out["main"], regressions["main"]
    with feedback.step("Learning from all large storms", 0.4, 1):
        storms = _train_on_storms(p, rows[is_storm], [*main.predictors, *of_storms])
    parts = model_parts(
        regressions,
        validation.held_out,
        events,
        storms,
        resolution=resolution,
        learner=learners.find(p.learner).name,
        validation=f"{len(gauges)} basins in {group_count} groups (from {grouped_by}) were held "
        f"out in {len(held_out.folds)} folds.",
        seed=p.seed,
    )
    model = PeakModel(*parts)
    _warn_of_weakness(validation, group_count)
    errors = gauges.join(held_out.errors_by_basin(events["site"]), on="site")
    errors = errors.sort_values(AREA, ascending=False, kind="stable", ignore_index=True)
    if not has_geometry(errors):
        errors = pd.DataFrame(errors.drop(columns="geometry"))
    diagnostics = diagnose(main, events, held_out, list(validation.shares.index))
    counts = {"events": len(events), "basins": len(gauges), "basin_groups": group_count}
    of_any_storm = (
        storms.summary | {"storms": len(storms.storms)} if storms else {"elasticity": None}
    )
    return Result(
        training_report.finding(validation, model),
        validation.summary() | of_any_storm | counts | {"predictors": model.predictors},
        [
            *([storm_report.skill(storms)] if storms else []),
            training_report.skill(validation, model, events[AREA].to_numpy()),
            training_report.errors(diagnostics, errors),
            training_report.drivers(validation, diagnostics, "repeats" if search else "folds"),
            *([training_report.paper_search(search)] if search else []),
        ],
        attributions=True,
        tables={
            "errors_output": TableOutput(errors, training_report.ERROR_STYLE),
            "held_out_output": TableOutput(held_out.table(events, groups)),
        },
        model=model,
        methods=methods.of_training(model, len(events), len(storms.storms) if storms else 0),
    )


def _search(p: Parameters, events: pd.DataFrame, predictors: list[str]) -> training.Search:
    learner = learners.tunable(p.learner)
    with feedback.step("Searching as the paper does", 0, 0.9):
        return training.paper_search(
            events, predictors, learner=learner, trials=p.trials, repeats=p.repeats, seed=p.seed
        )


def _train(
    p: Parameters,
    events: pd.DataFrame,
    predictors: list[str],
    groups: np.ndarray,
    search: training.Search | None,
) -> tuple[training.Validation, dict[str, PeakRegression]]:
    settings = search.best.settings if search else _usual_settings(p)
    folds = group_folds(groups, p.folds, settings.seed, "groups of nested basins")
    with feedback.step("Holding out basins", 0, 0.65):
        held_out, importance = training.hold_out_basins(
            events, predictors, folds, settings, prune=p.prune
        )
    if search:
        importance = pd.concat([repeat.importance for repeat in search.repeats], axis=1)
        random_split = search.test_scores
    else:
        with feedback.step("Holding out random events", 0.65, 0.85):
            random_split = training.hold_out_events(events, predictors, p.folds, settings)
    with feedback.step("Fitting on all basins", 0.85, 1):
        chosen = training.above_mean(importance.mean(axis=1)) if p.prune else predictors
        regressions = training.fit_variants(settings.fit(events, chosen), events, settings)
    return training.Validation(held_out, importance, random_split), regressions


def _train_on_storms(p: Parameters, storms: pd.DataFrame, predictors: list[str]) -> StormFit | None:
    """Nothing unless there are storms that flooded and others that did not."""
    if storms.empty or p.preset == "paper":
        return None
    is_varied = RAIN in predictors and storms[[BASIN_GROUP, FLOODED]].nunique().min() > 1
    if len(storms) < FEWEST_STORMS or not is_varied:
        feedback.warn(
            f"A model of design storms needs {FEWEST_STORMS} large storms in several basins, some "
            f"that flooded and some that did not. There are {len(storms):,}, so this one "
            "answers only for floods."
        )
        return None
    folds = group_folds(storms[BASIN_GROUP].to_numpy(), p.folds, p.seed, "groups of nested basins")
    return fit_storms(storms, list(dict.fromkeys(predictors)), folds, _usual_settings(p))


def _usual_settings(p: Parameters) -> RegressionSettings:
    return RegressionSettings(
        p.learner, DEFAULT_SETTINGS.get(learners.find(p.learner).name, {}), p.seed
    )


def _check_rows(resolution: inputs.Resolution, preset: str) -> None:
    placed = (
        "These rows' rain windows were placed by the observed peak, which an ungauged basin lacks"
    )
    if resolution.observed_windows and preset != "paper":
        raise InputError(f"{placed}. Build them with the default preset, or train with paper.")
    if resolution.observed_windows:
        feedback.warn(f"{placed}, so every score here is too good for one.")
    if len({step >= 24 for step in resolution.discharge_steps_h}) > 1:
        feedback.warn("The table mixes daily-mean peaks with finer ones, which are higher.")


def _warn_of_weakness(validation: training.Validation, groups: int) -> None:
    if groups < FEW_GROUPS:
        feedback.warn(
            f"There are only {groups} independent groups of basins, so the scores and the interval "
            "are themselves uncertain."
        )
    if validation.scores["main"]["median_ape"] >= validation.scores["area"]["median_ape"]:
        feedback.warn("On held-out basins the model is no better than one of area alone.")
