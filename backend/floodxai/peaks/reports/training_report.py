"""The result and report of train-peak-model."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import geopandas
import numpy as np
import pandas as pd

from floodxai.explain.effects import accumulated_local_effects
from floodxai.io.styles import Ranges
from floodxai.peaks.columns import AREA, BASIN_GROUP, feature, group_of
from floodxai.peaks.event_table import Resolution
from floodxai.peaks.model import PeakModel, thinned
from floodxai.peaks.paper_search import ALLOWED_LOSS, Search
from floodxai.peaks.scoring import BIAS_BINS, conditional_bias
from floodxai.peaks.training import HeldOut, Trained, above_mean
from floodxai.report import charts, maps
from floodxai.report.theme import GREY, PALETTE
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
                partial(_draw_peaks, events, trained.held_out["main"]),
            ),
        ],
    )


def _errors(
    trained: Trained, events: pd.DataFrame, gauges: geopandas.GeoDataFrame, names: list[str]
) -> Section:
    caption = (
        "Conditional bias on held-out basins: red is too low, and blue too high. A blank is a "
        "tenth that tied values leave empty."
    )
    size = charts.size_for(len(names))
    parts = [charts.on_axes(caption, size, _draw_bias, events, trained.held_out["main"], names)]
    if gauges.geometry.notna().any():
        caption = "The median error of each basin when it was held out."
        error_map = partial(
            maps.draw, layer=gauges, style=ERROR_STYLE, legend_title="Predictions are"
        )
        parts.insert(0, charts.on_axes(caption, (8, 4.5), error_map))
    return Section("Where it errs", parts)


def _drivers(trained: Trained, events: pd.DataFrame, shares: pd.Series) -> Section:
    model, ranked = trained.models["main"], list(shares.index[:_MOST_ROWS])
    strongest = [name for name in shares.index if name in model.predictors][:_MOST_PANELS]
    by_group = (100 * shares).groupby(group_of).agg(["size", "sum", "median"])
    by_group.columns = ["Predictors", "Importance (%)", "Median per predictor (%)"]
    by_group = by_group.sort_values("Importance (%)", ascending=False).rename_axis("Group")
    repeats = f"{trained.importance.shape[1]} {'repeats' if trained.search else 'folds'}"
    importance = (
        f"Importance: the mean of {repeats}, and a line for their range. The pruned model "
        f"keeps the {len(above_mean(shares))} predictors that reach the mean."
    )
    effects = (
        "Accumulated local effects of the strongest predictors, with a dot at every fifth "
        "percentile. Predictors that move together share their effect."
    )
    bars_size = charts.size_for(len(ranked))
    effects_size = (8, 2.1 * math.ceil(len(strongest) / 3))
    swarm_size = charts.size_for(min(len(model.predictors), charts.MOST_SWARM_ROWS))
    parts: list[Figure | Table] = [
        charts.on_axes(importance, bars_size, _draw_importance, trained.importance, ranked),
        Table("Importance by group.", by_group.reset_index().to_dict("records")),
        Figure(effects, partial(_draw_effects, events, model, strongest), effects_size),
        charts.on_axes("SHAP values: each dot is one flood.", swarm_size, _swarm, events, model),
    ]
    return Section("What drives the peak", parts)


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


def _draw_peaks(events: pd.DataFrame, held_out: HeldOut, figure: Any) -> None:
    peaks, per_area = figure.subplots(1, 2)
    observed, predicted, area = held_out.observed, held_out.predicted, events[AREA].to_numpy()
    charts.against_observed(peaks, observed, predicted, "peak (m³/s)")
    charts.against_observed(per_area, observed / area, predicted / area, "peak (m³/s per km²)")


def _draw_importance(axes: Any, shares: pd.DataFrame, names: Sequence[str]) -> None:
    percent = 100 * shares.loc[list(names)[::-1]]
    groups, rows = np.array([group_of(name) for name in percent.index]), np.arange(len(percent))
    for colour, group in zip(PALETTE, dict.fromkeys(groups[::-1]), strict=False):
        own = groups == group
        axes.barh(rows[own], percent.mean(axis=1)[own], color=colour, label=group)
    axes.hlines(rows, percent.min(axis=1), percent.max(axis=1), color="#222222", linewidth=1)
    axes.axvline(100 / len(shares), color=GREY, linestyle=":", label="Mean importance")
    axes.set_yticks(rows, [feature(name).label for name in percent.index])
    axes.set(xlabel="Share of the mean absolute SHAP value (%)")
    axes.margins(y=0.01)
    axes.legend(loc="lower right")


def _draw_bias(axes: Any, events: pd.DataFrame, held_out: HeldOut, names: Sequence[str]) -> None:
    peaks = held_out.observed, held_out.predicted
    table = np.array([conditional_bias(events[name].to_numpy(float), *peaks) for name in names])
    extent = (0, 100, len(names) - 0.5, -0.5)
    image = axes.imshow(table, cmap="RdBu", vmin=-60, vmax=60, aspect="auto", extent=extent)
    for row, tenth in np.argwhere(np.isfinite(table)):
        percent = round(table[row, tenth])
        style = {"color": "white" if abs(percent) > 35 else "black", "fontsize": 7}
        across = (tenth + 0.5) * 100 / BIAS_BINS
        axes.text(across, row, percent, ha="center", va="center", in_layout=False, **style)
    axes.set_yticks(range(len(names)), [feature(name).label for name in names])
    axes.set(xlabel="Percentile of the predictor")
    axes.figure.colorbar(image, aspect=40, label="Mean relative error (%)", extend="both")


def _draw_effects(
    events: pd.DataFrame, model: PeakModel, names: Sequence[str], figure: Any
) -> None:
    x = model.matrix(thinned(events, charts.MAX_POINTS))
    effect, no_effect = (
        ("Factor on the peak", 1) if model.trend else ("Change in the peak (m³/s)", 0)
    )
    panels = charts.effect_panels(figure, [feature(name) for name in names], effect, no_effect)
    for axes, name in zip(panels, names, strict=True):
        found = accumulated_local_effects(model.margin, x, model.predictors.index(name))
        axes.plot(found.edges, np.exp(found.effect) if model.trend else found.effect, marker=".")
    if model.trend:
        charts.log_axes(panels[0], "y")


def _swarm(axes: Any, events: pd.DataFrame, model: PeakModel) -> None:
    rows = thinned(events, charts.MAX_POINTS)
    scale = "the natural logarithm of the peak" if model.trend else "the peak (m³/s)"
    labels = [feature(name).label for name in model.predictors]
    contributions = model.explain(rows).contributions
    charts.beeswarm(axes, contributions, model.matrix(rows), labels, f"Contribution to {scale}")
