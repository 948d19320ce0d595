"""The result and report of train-peak-model."""

import math
from collections.abc import Mapping
from typing import Any

import geopandas
import numpy as np
import pandas as pd

from floodxai.io.styles import Ranges
from floodxai.peaks import figures
from floodxai.peaks import training_figures as draw
from floodxai.peaks.columns import BASIN_GROUP, group_of
from floodxai.peaks.event_table import Resolution
from floodxai.peaks.paper_search import ALLOWED_LOSS, Search
from floodxai.peaks.training import Trained, above_mean
from floodxai.runtime import feedback
from floodxai.runtime.result import Figure, Result, Section, Table

ERROR_STYLE = Ranges(
    [-100, -33, -10, 10, 50, 1e9],
    ["#ca0020", "#f4a582", "#f7f7f7", "#92c5de", "#0571b0"],
    [
        "Over 33% too low",
        "10 to 33% too low",
        "Within 10%",
        "10 to 50% too high",
        "Over 50% too high",
    ],
    "median_error_percent",
)
FEW_GROUPS = 15
_FALLBACKS = {
    "no_grids": "For rows without rain grids",
    "design": "For design storms",
    "no_record": "For rows without a weather record",
}
_MOST_ROWS, _MOST_PANELS = 40, 9
_HEADINGS = {
    "r2": "R²",
    "rmse": "RMSE (m³/s)",
    "mean_relative_error": "Mean relative error (%)",
    "median_ape": "Median absolute error (%)",
    "coverage": "Inside the 90% interval (%)",
}


def result(
    trained: Trained,
    events: pd.DataFrame,
    gauges: geopandas.GeoDataFrame,
    validation: str,
    resolution: Resolution,
) -> Result:
    scores = {name: held_out.scores() for name, held_out in trained.held_out.items()}
    main, groups = scores["main"], gauges[BASIN_GROUP].nunique()
    low, high = np.exp(np.median(trained.held_out["main"].own_bounds(), axis=0))
    if groups < FEW_GROUPS:
        feedback.warn(
            f"There are only {groups} independent groups of basins, so the scores and the interval "
            "are themselves uncertain."
        )
    if main["median_ape"] >= scores["area"]["median_ape"]:
        feedback.warn("On held-out basins the model is no better than one of area alone.")
    shares = trained.importance.mean(axis=1).sort_values(ascending=False, kind="stable")
    finding = (
        f"On basins that it had not seen, the model's peaks are typically "
        f"{main['median_ape']:.0f}% off, with R² {main['r2']:.2f}; area alone gives "
        f"{scores['area']['median_ape']:.0f}% and {scores['area']['r2']:.2f}. The 90% interval "
        f"usually runs from {low:.2f} to {high:.2f} times the prediction, "
        f"and held {main['coverage']:.0f}% of those peaks. {resolution.caveat}"
    )
    values: dict[str, Any] = {
        **main,
        **{f"random_split_{name}": value for name, value in trained.random_split.items()},
        **{f"baseline_{name}": value for name, value in scores["area"].items()},
        **{f"pruned_{name}": value for name, value in scores["pruned"].items()},
        **{f"design_{name}": value for name, value in scores["design"].items()},
        "events": len(events),
        "basins": len(gauges),
        "basin_groups": groups,
        "predictors": list(trained.models["main"].predictors),
        "pruned_predictors": above_mean(shares),
        "importance": shares.to_dict(),
        "importance_by_group": shares.groupby(group_of).sum().to_dict(),
    }
    sections = [
        _skill(trained, events, scores, validation),
        _errors(trained, events, gauges, list(shares.index[:_MOST_ROWS])),
        _drivers(trained, events, shares),
        *([_search(trained.search)] if trained.search else []),
    ]
    return Result(finding, values, sections, attributions=True)


def _skill(
    trained: Trained, events: pd.DataFrame, scores: Mapping[str, dict[str, float]], validation: str
) -> Section:
    rows = [
        ("All predictors", "basins", scores["all"]),
        ("Pruned at mean importance", "basins", scores["pruned"]),
        *((text, "basins", scores[n]) for n, text in _FALLBACKS.items() if n in trained.models),
        ("Area alone", "basins", scores["area"]),
        ("All predictors", "random events", trained.random_split),
    ]
    table = [
        {"Model": model, "Held out": held} | {text: own.get(k) for k, text in _HEADINGS.items()}
        for model, held, own in rows
    ]
    return Section(
        "Skill",
        [
            f"{len(events):,} floods. {validation} The paper holds out random events, so each test "
            "basin is also in training. That score, in the last row, does not hold for an ungauged "
            "basin.",
            Table(
                "The mean relative error is the mean error over the mean peak. Each fold's "
                "interval was calibrated on the other folds.",
                table,
            ),
            Figure(
                "Peaks of held-out basins. Per area, the differences in size no longer help.",
                lambda figure: draw.scatter(figure, events, trained.held_out["main"]),
            ),
        ],
    )


def _errors(
    trained: Trained, events: pd.DataFrame, gauges: geopandas.GeoDataFrame, names: list[str]
) -> Section:
    error_map = Figure(
        "The median error of each basin when it was held out.",
        lambda figure: figures.class_map(figure.subplots(), gauges, ERROR_STYLE, "Predictions are"),
        (8, 4.5),
    )
    bias = Figure(
        "Conditional bias on held-out basins: red is too low, and blue too high. A blank is a "
        "tenth that tied values leave empty.",
        lambda figure: draw.bias(figure, events, trained.held_out["main"], names),
        (8, 1.2 + 0.2 * len(names)),
    )
    return Section("Where it errs", [*[error_map] * bool(gauges.geometry.notna().any()), bias])


def _drivers(trained: Trained, events: pd.DataFrame, shares: pd.Series) -> Section:
    model, ranked = trained.models["main"], list(shares.index[:_MOST_ROWS])
    strongest = [name for name in shares.index if name in model.predictors][:_MOST_PANELS]
    by_group = (100 * shares).groupby(group_of).agg(["size", "sum", "median"])
    by_group.columns = ["Predictors", "Importance (%)", "Median per predictor (%)"]
    by_group = by_group.sort_values("Importance (%)", ascending=False).rename_axis("Group")
    repeats = f"{trained.importance.shape[1]} {'repeats' if trained.search else 'folds'}"
    return Section(
        "What drives the peak",
        [
            Figure(
                f"Importance: the mean of {repeats}, and a line for their range. The pruned model "
                f"keeps the {len(above_mean(shares))} predictors that reach the mean.",
                lambda figure: draw.importance(figure, trained.importance, ranked),
                (8, 1.5 + 0.19 * len(ranked)),
            ),
            Table("Importance by group.", by_group.reset_index().to_dict("records")),
            Figure(
                "Accumulated local effects of the strongest predictors, with a dot at every fifth "
                "percentile. Predictors that move together share their effect.",
                lambda figure: draw.local_effects(figure, events, model, strongest),
                (8, 2.1 * math.ceil(len(strongest) / 3)),
            ),
            Figure(
                "SHAP values: each dot is one flood.",
                lambda figure: draw.beeswarm(figure, events, model),
                (8, 1.5 + 0.25 * min(len(model.predictors), 15)),
            ),
        ],
    )


def _search(search: Search) -> Section:
    rows = [
        {
            "Repeat": number,
            "Training R²": repeat.training_r2,
            "Validation R²": repeat.validation_r2,
            "Chosen": "yes" if repeat is search.best else "",
            "Settings": ", ".join(f"{k} {v:.3g}" for k, v in repeat.recipe.settings.items()),
        }
        for number, repeat in enumerate(search.repeats, 1)
    ]
    caption = (
        f"The best validation R² among the repeats that lose under {ALLOWED_LOSS} from training. "
        "The saved model has its settings, and was fitted on all events."
    )
    return Section("The paper's search", [Table(caption, rows)])
