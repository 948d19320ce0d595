from pathlib import Path
from typing import Literal

import geopandas
import numpy as np
import pandas as pd

from floodxai.io.tables import write_table
from floodxai.learn import learners
from floodxai.learn import options as learning
from floodxai.peaks import event_table, stored
from floodxai.peaks.columns import AREA, BASIN_GROUP
from floodxai.peaks.event_table import Resolution
from floodxai.peaks.gauges import gauges_of
from floodxai.peaks.model import DEFAULT_SETTINGS, Recipe
from floodxai.peaks.paper_search import paper_search
from floodxai.peaks.reports import training_report
from floodxai.peaks.scoring import errors_by_basin
from floodxai.peaks.training import HeldOut, train
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.options import column_names


class Parameters(learning.TakesEstimators, declare.Reported):
    table: Path = declare.table("Flood events", "A row per flood, as flood-events writes.")
    basins: Path | None = declare.vector(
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
        "random_split_r2": "R² on random events, as in the paper",
    },
)
def train_peak_model(p: Parameters) -> Result:
    """Learns flood peaks from gauged basins, for use in ungauged ones.

    Scores and the 90% interval come from basins that were held out whole, nested ones together. The
    report adds the paper's random split, an area-only baseline, importance, conditional bias,
    accumulated local effects, SHAP and a map of errors.
    """
    events = event_table.read_training_events(p.table, column_names(p))
    resolution = Resolution.of(events)
    _check_rows(resolution, p.preset)
    gauges, grouped_by = gauges_of(events, p.basins, p.basin_id_column)
    predictors = event_table.choose_predictors(events, p.predictors, p.exclude)
    groups = events["site"].map(gauges.set_index("site")[BASIN_GROUP]).to_numpy()
    values = event_table.without_fill_values(events[predictors])
    events = pd.concat([events.filter(["site", "date", "peak"]), values], axis=1)
    if len(set(groups)) < 2:
        raise InputError(
            f"By {grouped_by}, the {len(gauges)} basins form one nested group, so none can be held "
            "out. A model for ungauged basins needs gauges on several rivers."
        )
    learner = learners.find(p.learner).name
    search, recipe = None, Recipe(p.learner, DEFAULT_SETTINGS.get(learner, {}), p.seed)
    if p.preset == "paper":
        with feedback.step("Searching as the paper does", 0, 0.9):
            search = paper_search(
                events, predictors, learners.tunable(p.learner), p.trials, p.repeats, p.seed
            )
        recipe = search.best.recipe
    with feedback.step("", 0.9 if search else 0.05, 1):
        trained = train(events, predictors, groups, recipe, p.folds, p.prune, search)
    held_out = trained.held_out["main"]
    validation = (
        f"{len(gauges)} basins in {len(set(groups))} groups (from {grouped_by}) were held out in "
        f"{len(held_out.folds)} folds."
    )
    if p.model_output:
        stored.save(p.model_output, trained, events, resolution, learner, validation, p.seed)
    errors = errors_by_basin(events["site"], held_out.observed, held_out.predicted)
    gauges = gauges.join(errors, on="site").sort_values(AREA, ascending=False, kind="stable")
    if p.errors_output:
        write_table(_with_geometry_if_any(gauges), p.errors_output, training_report.ERROR_STYLE)
    if p.held_out_output:
        write_table(_held_out_rows(events, groups, held_out), p.held_out_output)
    return training_report.result(trained, events, gauges, validation, resolution)


def _check_rows(resolution: Resolution, preset: str) -> None:
    placed = (
        "These rows' rain windows were placed by the observed peak, which an ungauged basin lacks"
    )
    if resolution.observed_windows and preset != "paper":
        raise InputError(f"{placed}. Build them with the default preset, or train with paper.")
    if resolution.observed_windows:
        feedback.warn(f"{placed}, so every score here is too good for one.")
    if len({step >= 24 for step in resolution.discharge_steps_h}) > 1:
        feedback.warn("The table mixes daily-mean peaks with finer ones, which are higher.")


def _with_geometry_if_any(gauges: geopandas.GeoDataFrame) -> pd.DataFrame:
    return (
        gauges if gauges.geometry.notna().any() else pd.DataFrame(gauges.drop(columns="geometry"))
    )


def _held_out_rows(events: pd.DataFrame, groups: np.ndarray, held_out: HeldOut) -> pd.DataFrame:
    fold = np.zeros(len(events), int)
    for number, (_, test) in enumerate(held_out.folds, 1):
        fold[test] = number
    low, high = held_out.predicted * np.exp(held_out.own_bounds()).T
    return events.filter(["site", "date", AREA, "peak"]).assign(
        predicted_peak=held_out.predicted,
        peak_low=low,
        peak_high=high,
        basin_group=groups,
        fold=fold,
    )
