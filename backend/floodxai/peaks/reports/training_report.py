"""What train-peak-model tells its user."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from floodxai.io.styles import Ranges
from floodxai.peaks.columns import feature, group_of
from floodxai.peaks.evaluation import BIAS_BINS, Diagnostics, HeldOut
from floodxai.peaks.model import PeakModel
from floodxai.peaks.training import ALLOWED_LOSS, Search, Validation, above_mean
from floodxai.report import charts, maps
from floodxai.report.theme import GREY, PALETTE
from floodxai.runtime.result import Figure, Section, Table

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
_FALLBACKS = {
    "no_grids": "For rows without rain grids",
    "design": "For rows without the weather before",
    "no_record": "For rows without a weather record",
}
_HEADINGS = {
    "r2": "R²",
    "rmse": "RMSE (m³/s)",
    "mean_relative_error": "Mean relative error (%)",
    "median_ape": "Median absolute error (%)",
    "coverage": "Inside the 90% interval (%)",
}
_MOST_BARS = 40


def finding(validation: Validation, model: PeakModel) -> str:
    main, area = validation.scores["main"], validation.scores["area"]
    low, high = validation.held_out["main"].usual_factors()
    of_storms, scores = "Its predictions hold given that a flood occurs.", model.card.scores
    if model.details.storms:
        of_storms = (
            f"The peak of a design storm is typically {scores['design_median_ape']:.0f}% off, and "
            f"grows by {scores['elasticity']:.1f}% for 1% more rain."
        )
    return (
        f"On basins that it had not seen, the model's flood peaks are typically "
        f"{main['median_ape']:.0f}% off, with R² {main['r2']:.2f}; area alone gives "
        f"{area['median_ape']:.0f}% and {area['r2']:.2f}. The 90% interval usually runs from "
        f"{low:.2f} to {high:.2f} times the prediction, and held {main['coverage']:.0f}% of those "
        f"peaks. {of_storms} {model.details.resolution.caveat}"
    ).strip()


def skill(validation: Validation, model: PeakModel, area_km2: np.ndarray) -> Section:
    scores = validation.scores
    rows = [
        ("All predictors", "basins", scores["all"]),
        ("Pruned at mean importance", "basins", scores["pruned"]),
        *((text, "basins", scores[n]) for n, text in _FALLBACKS.items() if n in model.weights),
        ("Area alone", "basins", scores["area"]),
        ("All predictors", "random events", validation.random_split),
    ]
    table = [
        {"Model": name, "Held out": held} | {text: own.get(k) for k, text in _HEADINGS.items()}
        for name, held, own in rows
    ]
    text = (
        f"{len(area_km2):,} floods. {model.card.validation} The paper holds out random events, so "
        "each test basin is also in training. That score, in the last row, does not hold for an "
        "ungauged basin."
    )
    defined = (
        "The mean relative error is the mean error over the mean peak. Each fold's interval was "
        "calibrated on the other folds."
    )
    caption = "Peaks of held-out basins. Per area, the differences in size no longer help."
    peaks = Figure(caption, partial(_draw_peaks, area_km2, validation.held_out["main"]))
    return Section("Floods", [text, Table(defined, table), peaks])


def errors(diagnostics: Diagnostics, gauges: pd.DataFrame) -> Section:
    caption = (
        "Conditional bias on held-out basins: red is too low, and blue too high. A blank is a "
        "tenth that tied values leave empty."
    )
    bias = diagnostics.bias
    parts = [charts.on_axes(caption, charts.size_for(len(bias)), _draw_bias, bias)]
    if "geometry" in gauges:
        caption = "The median error of each basin when it was held out."
        draw = partial(maps.draw, layer=gauges, style=ERROR_STYLE, legend_title="Predictions are")
        parts.insert(0, charts.on_axes(caption, (8, 4.5), draw))
    return Section("Where it errs for floods", parts)


def drivers(validation: Validation, diagnostics: Diagnostics, repeats: str) -> Section:
    """``repeats`` says what the importances were measured over: folds, or the paper's repeats."""
    shares = validation.shares
    by_group = (100 * shares).groupby(group_of).agg(["size", "sum", "median"])
    by_group.columns = ["Predictors", "Importance (%)", "Median per predictor (%)"]
    by_group = by_group.sort_values("Importance (%)", ascending=False).rename_axis("Group")
    importance = (
        f"Importance: the mean of {validation.importance.shape[1]} {repeats}, and a line for their "
        f"range. The pruned model keeps the {len(above_mean(shares))} predictors that reach the "
        "mean."
    )
    effects = (
        "Accumulated local effects of the strongest predictors, with a dot at every fifth "
        "percentile. Predictors that move together share their effect."
    )
    ranked = list(shares.index[:_MOST_BARS])
    bars_size = charts.size_for(len(ranked))
    effects_size = (8, 2.1 * math.ceil(len(diagnostics.effects) / 3))
    swarm_size = charts.size_for(min(len(diagnostics.explanation.names), charts.MOST_SWARM_ROWS))
    parts: list[Figure | Table] = [
        charts.on_axes(importance, bars_size, _draw_importance, validation.importance, ranked),
        Table("Importance by group.", by_group.reset_index().to_dict("records")),
        Figure(effects, partial(_draw_effects, diagnostics), effects_size),
        charts.on_axes("SHAP values: each dot is one flood.", swarm_size, _draw_swarm, diagnostics),
    ]
    return Section("What drives the peak of a flood", parts)


def paper_search(search: Search) -> Section:
    rows = [
        {
            "Repeat": number,
            "Training R²": repeat.training_r2,
            "Validation R²": repeat.validation_r2,
            "Chosen": "yes" if repeat is search.best else "",
            "Settings": ", ".join(
                f"{k} {v:.3g}" for k, v in repeat.settings.hyperparameters.items()
            ),
        }
        for number, repeat in enumerate(search.repeats, 1)
    ]
    caption = (
        f"The best validation R² among the repeats that lose under {ALLOWED_LOSS} from training. "
        "The saved model has its settings, and was fitted on all events."
    )
    return Section("The paper's search", [Table(caption, rows)])


def _draw_peaks(area: np.ndarray, held_out: HeldOut, figure: Any) -> None:
    peaks, per_area = figure.subplots(1, 2)
    observed, predicted = held_out.observed, held_out.predicted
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


def _draw_bias(axes: Any, bias: pd.DataFrame) -> None:
    table, names = bias.to_numpy(), bias.index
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


def _draw_effects(diagnostics: Diagnostics, figure: Any) -> None:
    effects, logarithmic = diagnostics.effects, diagnostics.logarithmic
    label, neutral = ("Factor on the peak", 1) if logarithmic else ("Change in the peak (m³/s)", 0)
    panels = charts.effect_panels(figure, [feature(name) for name in effects], label, neutral)
    for axes, found in zip(panels, effects.values(), strict=True):
        axes.plot(found.edges, np.exp(found.effect) if logarithmic else found.effect, marker=".")
    if logarithmic:
        charts.log_axes(panels[0], "y")


def _draw_swarm(axes: Any, diagnostics: Diagnostics) -> None:
    why = diagnostics.explanation
    scale = "the natural logarithm of the peak" if diagnostics.logarithmic else "the peak (m³/s)"
    charts.beeswarm(axes, why.contributions, why.values, why.labels, f"Contribution to {scale}")
