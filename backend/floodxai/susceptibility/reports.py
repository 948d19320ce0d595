"""What the tools show of a map, its validation, its learners and its factors."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from floodxai.explain.methods import method_name
from floodxai.io.styles import BLUES, Categories, Ranges
from floodxai.learn import learners
from floodxai.learn.model_file import Feature
from floodxai.report import charts, maps
from floodxai.report.theme import BLUE
from floodxai.report.words import frame_table, score_cells
from floodxai.runtime import feedback
from floodxai.runtime.result import Figure, Section, Table, in_sentence
from floodxai.susceptibility.assembling import Study
from floodxai.susceptibility.evaluation import FLOOD_THRESHOLD, Evaluation
from floodxai.susceptibility.explaining import OTHER_COLOUR, WhyMap
from floodxai.susceptibility.map_raster import CLASS_STYLE, UNFAMILIAR_STYLE, DrawnMap
from floodxai.susceptibility.mapping import CLASS_NAMES
from floodxai.susceptibility.prior import CLASS_HEIGHTS_M

_SCORES = ("auc", "average_precision", "accuracy", "precision", "recall", "f1")

_UNCERTAINTY_STYLE = Ranges(
    [0, 0.02, 0.05, 0.1, 0.2, 1], BLUES, ["under 0.02", "to 0.05", "to 0.1", "to 0.2", "more"]
)
_NEGLIGIBLE_AUC = 0.005
_CURVES = 6
_CURVE_BINS = 25
_SCREENING_HEADINGS = {
    "factor": "Factor",
    "vif": "VIF",
    "collinear": "Collinear",
    "relieff": "ReliefF",
    "closest_factor": "Most like",
    "correlation": "Correlation",
    "recommended": "Keep",
    "reason": "Why not",
}


def map_section(drawn: DrawnMap, rows: Sequence[dict[str, Any]], floods_are: str) -> Section:
    _, classes, unfamiliar, uncertainty = (
        maps.Band(drawn.preview.grid, band) for band in drawn.preview.bands
    )
    panels: dict[str, Any] = {"Susceptibility": (classes, CLASS_STYLE)}
    caption = "From terrain alone."
    if drawn.trained.details.auc is not None:
        panels["Unlike the training data"] = unfamiliar, UNFAMILIAR_STYLE
        caption = f"{drawn.unfamiliar_share:.1%} of the area is unlike the training data."
    if drawn.trained.uncertainty:
        panels["Spread across folds"] = uncertainty, _UNCERTAINTY_STYLE

    def draw(figure: Any) -> None:
        places = figure.subfigures(1, len(panels), squeeze=False)[0]
        for place, (title, (band, style)) in zip(places, panels.items(), strict=True):
            axes = place.subplots()
            maps.draw(axes, band, style, title=title, legend="below")
            axes.set_anchor("N")

    table = [
        {
            "Class": row["class"],
            "Score": f"{row['from']:.3f} to {row['to']:.3f}",
            "Area (km²)": row["area_km2"],
            "Area (%)": 100 * row["map_share"],
        }
        for row in rows
    ]
    for cells, row in zip(table, rows, strict=True):
        if "flood_share" in row:
            cells["Surveyed land (%)"] = 100 * row["area_share"]
            cells[f"{floods_are} (%)"] = 100 * row["flood_share"]
            cells["Frequency ratio"] = row["frequency_ratio"]
    classes_are = "The classes, without permanent water."
    if "flood_share" in rows[0]:
        classes_are += " The frequency ratio is the share of floods over that of surveyed land."
    return Section(
        f"The map of {drawn.trained.title}",
        [
            "The score ranks cells from least to most prone. It is relative, not the chance of a "
            "flood.",
            Figure(caption, draw, (9, 5.2)),
            Table(classes_are, table),
        ],
    )


def terrain_section() -> Section:
    heights = [f"{height} m" for height in CLASS_HEIGHTS_M]
    spans = [f"over {heights[0]}", *(f"{a} to {b}" for b, a in pairwise(heights))]
    rows = [
        {"Class": name, "As exposed as land this far above a river of 100 km²": span}
        for name, span in zip(CLASS_NAMES, [*spans, f"under {heights[-1]}"], strict=True)
    ]
    return Section(
        "How far to trust it",
        [
            "This map is unvalidated for this place. It weighs how far streams of each size must "
            "rise to reach a cell, how low the cell lies, and whether it is in a closed hollow. It "
            "knows nothing of rainfall, dikes, drains or tides. Ten or more recorded floods "
            "let it be tested and corrected.",
            Table("What the classes mean.", rows),
        ],
    )


def score_row(name: str, scores: Mapping[str, float | None]) -> dict[str, Any]:
    return {"Test": name, **score_cells(scores, _SCORES)}


def check_baseline(model_auc: float, baseline_auc: float, label: str) -> None:
    if model_auc < baseline_auc + _NEGLIGIBLE_AUC:
        how = "better than" if model_auc < baseline_auc else "as well as"
        feedback.warn(f"{label} finds these floods {how} the model does.")


def validation_section(study: Study, caveats: Sequence[str]) -> Section:
    evaluation, baseline = study.evaluation, study.baseline
    samples, (low, high) = evaluation.samples, evaluation.interval
    prevalence = np.average(samples.y, weights=samples.weight)
    ranking_only = {key: baseline.scores[key] for key in ("auc", "average_precision")}
    rows = [
        score_row("Held-out blocks", evaluation.scores),
        score_row(f"Baseline: {in_sentence(study.baseline_label)}", ranking_only),
        score_row("The paper's random split (optimistic)", study.optimistic),
    ]

    def draw(figure: Any) -> None:
        left, right = figure.subplots(1, 2)
        curves = {
            f"Model, {evaluation.auc:.3f}": evaluation,
            f"Baseline, {baseline.auc:.3f}": baseline,
        }
        charts.roc_curves(left, {name: each.ranking.roc() for name, each in curves.items()})
        if samples.presence_only:
            left.set(xlabel="Share of the land, most prone first", ylabel="Share of the floods")
        _fold_dots(right, evaluation, baseline)

    curve = "ROC curve"
    counted = (
        f"{samples.y.sum():,} flooded and {(1 - samples.y).sum():,} dry cells, weighted to stand "
        f"for all labelled cells, of which {prevalence:.2%} flooded: a guess would have that "
        f"average precision. A score of {FLOOD_THRESHOLD} or more counts as flooded."
    )
    if samples.presence_only:
        curve, rows = (
            "prediction-rate curve",
            [{k: row[k] for k in ("Test", "AUC")} for row in rows],
        )
        counted = (
            f"{samples.y.sum():,} reported floods against {(1 - samples.y).sum():,} cells of "
            "background; beside many reports, it is drawn mainly near them. The background holds "
            "unreported floods too, so even a perfect map has an AUC below 1."
        )

    return Section(
        "How far to trust it",
        [
            f"Every score below but the last row's comes from land that the model had not seen: "
            f"{evaluation.design.describe()}. The AUC is the chance that a flooded cell outranks a "
            f"dry one; 0.5 is a guess. Resampling whole blocks puts it between {low:.3f} and "
            f"{high:.3f} (95%).",
            Table(f"{counted} The random split tests on neighbours of its training cells.", rows),
            Figure(f"The {curve} of held-out cells, and the AUC of each fold.", draw, (8, 3.8)),
            *caveats,
        ],
    )


def _fold_dots(axes: Any, evaluation: Evaluation, baseline: Evaluation) -> None:
    folds = np.arange(1, len(evaluation.fold_aucs) + 1)
    axes.plot(folds, evaluation.fold_aucs, "o", label="Model")
    axes.plot(folds, baseline.fold_aucs, "s", markersize=5, label="Baseline")
    axes.set(xlabel="Fold", ylabel="AUC", xticks=folds, ylim=(min(0.5, axes.get_ylim()[0]), 1.01))
    axes.legend()


def importance_section(study: Study) -> Section:
    scorer = study.trained.scorer
    values = {f.label: value for f, value in zip(scorer.features, study.importance, strict=True)}
    label = f"Mean absolute contribution ({scorer.model.scale})"
    caption = (
        f"The most important factors, from {method_name(scorer.model)} of flooded and dry cells."
    )
    size = charts.size_for(min(len(values), 15))
    figure = charts.on_axes(caption, size, charts.ranked_bars, values, label, most=15)
    return Section("What the model relies on", [figure])


def comparison_section(rows: list[dict[str, Any]], tested: dict[str, Evaluation]) -> Section:
    def draw(figure: Any) -> None:
        left, right = figure.subplots(1, 2)
        charts.roc_curves(left, {name: each.ranking.roc() for name, each in tested.items()})
        low, high = np.transpose([each.interval for each in tested.values()])
        aucs = [each.auc for each in tested.values()]
        colours = [f"C{index}" for index in range(len(tested))]
        charts.intervals(right, list(tested), low, aucs, high, colours)
        right.set_xlabel("AUC, with its 95% interval")

    table = [
        {
            "Learner": learners.label(row["learner"]),
            **score_cells(row, _SCORES),
            "AUC behind the best": f"{row['gap_low']:.3f} to {row['gap_high']:.3f}",
            "Seconds": row["seconds"],
        }
        for row in rows
    ]
    return Section(
        "The learners",
        [
            f"All were tested on the same {tested['Baseline'].design.describe()}. The winner was "
            "picked on those folds, so its score is a little optimistic.",
            Table("Intervals are 95%, from resampling whole blocks.", table),
            Figure("ROC curves and AUC of held-out samples.", draw, (8, 3.8)),
        ],
    )


def screening_section(table: pd.DataFrame, correlation: pd.DataFrame) -> Section:
    names = list(correlation)
    weights = dict(zip(table["factor"], table["relieff"], strict=True))
    caption = "How well each factor separates flooded from dry neighbours."
    size = charts.size_for(min(len(table), 40))
    parts: list[str | Figure | Table] = [
        "The screening saw every sample, so a map validated on the same floods with this set "
        "scores a little better than it should. Trees lose little to collinear factors; the set "
        "matters most for reading importances.",
        frame_table("Class factors have no VIF or correlation.", table, _SCREENING_HEADINGS),
        charts.on_axes(caption, size, charts.ranked_bars, weights, "ReliefF weight", most=40),
    ]
    if names:
        size = (8, min(2 + 0.3 * len(names), 7))
        parts.append(charts.on_axes("Rank correlations.", size, _heat_map, names, correlation))
    return Section("The factors", parts)


def _heat_map(axes: Any, names: list[str], correlation: pd.DataFrame) -> None:
    image = axes.imshow(correlation, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    axes.figure.colorbar(image, shrink=0.6)
    axes.set_xticks(range(len(names)), names, rotation=90)
    axes.set_yticks(range(len(names)), names)


def why_section(why: WhyMap, jackknife: Sequence[dict[str, Any]]) -> Section:
    importance = {c.label: value for c, value in zip(why.causes, why.importance, strict=True)}
    size = charts.size_for(min(len(importance), 20))
    label = f"Mean absolute contribution ({why.scale})"
    members = [
        {"Cause": c.label, "Factors": [why.trained.scorer.features[i].name for i in c.factors]}
        for c in why.causes
        if len(c.factors) > 1
    ]
    dominant = "What raises the score most, where susceptibility is moderate or higher."
    ranked = "How much each cause moves the score, over the whole area."
    curves = (
        "Response curves of the strongest factors: the median contribution at each value, and the "
        "range of the middle 80% of cells."
    )
    parts: list[str | Figure | Table] = [
        f"Contributions are {why.method}. With the base value they add up to each cell's "
        f"score, as {why.scale}.",
        charts.on_axes(dominant, (8, 5), _dominant_map, why),
        charts.on_axes(ranked, size, charts.ranked_bars, importance, label),
        Table("The factors that were read as one cause.", members),
        Figure(curves, partial(_response_curves, why), (8, 4.6 if len(why.values) > 3 else 2.6)),
    ]
    if jackknife:
        losses = {row["cause"]: row["decrease_percent"] for row in jackknife}
        caption = (
            f"The jackknife: how much of the held-out AUC of {jackknife[0]['auc']:.3f} is lost "
            "when the model is retrained without a cause. Below zero it does better without. A "
            "cause that others can stand in for loses little, however real it is."
        )
        parts.append(
            charts.on_axes(caption, size, charts.ranked_bars, losses, "Decrease in AUC (%)")
        )
    return Section(f"Why: {why.trained.title}", parts)


def _dominant_map(axes: Any, why: WhyMap) -> None:
    (codes,) = why.preview.bands
    shares, colours = why.dominated / max(why.dominated.sum(), 1), why.colours
    leading = [int(code) for code in np.argsort(-shares)[:10] if code and shares[code] >= 0.005]
    entries = [(n, colours[n], f"{why.causes[n - 1].label} ({shares[n]:.0%})") for n in leading]
    others = len(colours)
    shown = codes.copy()
    shown[(shown > 0) & ~np.isin(shown, leading)] = others
    entries += [(others, OTHER_COLOUR, "Other causes"), (0, colours[0], "Low susceptibility")]
    maps.draw(axes, maps.Band(why.preview.grid, shown), Categories(entries))


def _response_curves(why: WhyMap, figure: Any) -> None:
    strongest = np.argsort(-np.abs(why.contributions).mean(axis=1))[:_CURVES]
    features = [why.trained.scorer.features[index] for index in strongest]
    panels = charts.effect_panels(figure, features, f"Contribution ({why.scale})")
    for axes, feature, index in zip(panels, features, strongest, strict=True):
        _curve(axes, feature, why.values[index], why.contributions[index])


def _curve(axes: Any, feature: Feature, values: np.ndarray, contributions: np.ndarray) -> None:
    edges = np.unique(np.quantile(values, np.linspace(0, 1, _CURVE_BINS + 1)))
    bins = np.digitize(values, edges[1:-1]) if feature.classes is None else values
    groups = [bins == each for each in np.unique(bins)]
    centres = [np.median(values[group]) for group in groups]
    low, middle, high = np.transpose(
        [np.quantile(contributions[g], [0.1, 0.5, 0.9]) for g in groups]
    )
    if feature.classes is None:
        axes.fill_between(centres, low, high, color=BLUE, alpha=0.2, linewidth=0)
        axes.plot(centres, middle, color=BLUE)
    else:
        codes = list(map(feature.class_name, centres))
        axes.errorbar(codes, middle, [middle - low, high - middle], fmt="o", color=BLUE)
        axes.set_xticks(codes, codes, rotation=45, ha="right", fontsize=7)
