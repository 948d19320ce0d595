"""The sections on a susceptibility map, and on the learners that could draw it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from floodxai.explain.methods import method_name
from floodxai.learn import learners
from floodxai.report import charts, maps
from floodxai.report.words import (
    score_cells,
)
from floodxai.runtime.result import Figure, Section, Table, in_sentence
from floodxai.susceptibility.evaluation import FLOOD_THRESHOLD, Evaluation
from floodxai.susceptibility.mapping import UNFAMILIAR_STYLE, DrawnMap, score_style
from floodxai.susceptibility.training import Study

_SCORES = ("auc", "average_precision", "accuracy", "precision", "recall", "f1")


def map_section(drawn: DrawnMap, rows: Sequence[dict[str, Any]], floods_are: str) -> Section:
    def draw(figure: Any) -> None:
        score, _, unfamiliar = (maps.Band(drawn.preview.grid, band) for band in drawn.preview.bands)
        left, right = (panel.subplots() for panel in figure.subfigures(1, 2))
        maps.draw(left, score, score_style(drawn.trained), title="Susceptibility", legend="below")
        maps.draw(
            right, unfamiliar, UNFAMILIAR_STYLE, title="Unlike the training data", legend="below"
        )
        for axes in (left, right):
            axes.set_anchor("N")

    table = [
        {
            "Class": row["class"],
            "Score": f"{row['from']:.3f} to {row['to']:.3f}",
            "Area (km²)": row["area_km2"],
            "Area (%)": 100 * row["area_share"],
            **({f"{floods_are} (%)": 100 * row["flood_share"]} if "flood_share" in row else {}),
        }
        for row in rows
    ]
    caption = f"{drawn.unfamiliar_share:.1%} of the area is unlike the training data."
    return Section(
        f"The map of {drawn.trained.title}",
        [
            "The score ranks cells from least to most prone. It is relative, not the chance of a "
            "flood: flooded and dry cells weighed the same in training.",
            Figure(caption, draw, (8, 5.2)),
            Table(
                "The classes, at natural breaks of the scores where the model was trained.", table
            ),
        ],
    )


def score_row(name: str, scores: Mapping[str, float | None]) -> dict[str, Any]:
    return {"Test": name, **score_cells(scores, _SCORES)}


def trust_section(study: Study, caveats: Sequence[str]) -> Section:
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
        _fold_dots(right, evaluation, baseline)

    return Section(
        "How far to trust it",
        [
            f"Every score below but the last row's comes from land that the model had not seen: "
            f"{evaluation.design.describe()}. The AUC is the chance that a flooded cell outranks a "
            f"dry one; 0.5 is a guess. Resampling whole blocks puts it between {low:.3f} and "
            f"{high:.3f} (95%).",
            Table(
                f"{samples.y.sum():,} flooded and {(1 - samples.y).sum():,} dry cells, weighted to "
                f"stand for all labelled cells, of which {prevalence:.2%} flooded: a guess would "
                f"have that average precision. A score of {FLOOD_THRESHOLD} or more counts as "
                "flooded. The random split tests on neighbours of its training cells.",
                rows,
            ),
            Figure("The ROC curve of held-out cells, and the AUC of each fold.", draw, (8, 3.8)),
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
