"""The report's sections for a susceptibility map."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from floodxai.explain.methods import method_name
from floodxai.report import charts
from floodxai.runtime.result import Figure, Section, Table, in_sentence
from floodxai.susceptibility import classes
from floodxai.susceptibility.evaluation import FLOOD_THRESHOLD, Evaluation
from floodxai.susceptibility.mapping import UNFAMILIAR_COLOUR, DrawnMap
from floodxai.susceptibility.preview import add_legend
from floodxai.susceptibility.sampling import Samples
from floodxai.susceptibility.training import Study

SCORE_HEADINGS = {
    "auc": "AUC",
    "average_precision": "Average precision",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
}
_FAMILIAR_COLOUR = "#e4e7ea"


def flood_shares(drawn: DrawnMap, samples: Samples, score: np.ndarray) -> np.ndarray:
    """Each class's share of the flooded samples."""
    found = classes.classify(score[samples.y == 1], drawn.trained.details.breaks).astype(int)
    return np.bincount(found, minlength=6)[1:] / len(found)


def class_rows(drawn: DrawnMap, floods: np.ndarray | None) -> list[dict[str, Any]]:
    edges = [0, *drawn.trained.details.breaks, 1]
    return [
        {
            "class": name,
            "from": edges[index],
            "to": edges[index + 1],
            "area_km2": drawn.area_km2[index].sum(),
            "area_share": drawn.class_shares[index],
            **({} if floods is None else {"flood_share": floods[index]}),
        }
        for index, name in enumerate(classes.NAMES)
    ]


def map_section(drawn: DrawnMap, rows: Sequence[dict[str, Any]], floods_are: str) -> Section:
    def draw(figure: Any) -> None:
        left, right = figure.subplots(1, 2, sharey=True)
        drawn.preview.draw(left, drawn.preview.bands[1] - 1, classes.COLOURS)
        drawn.preview.draw(right, drawn.preview.bands[2], [_FAMILIAR_COLOUR, UNFAMILIAR_COLOUR])
        left.set_title("Susceptibility")
        right.set(title="Unlike the training data", ylabel="")
        colours = [*classes.COLOURS[::-1], UNFAMILIAR_COLOUR]
        add_legend(figure, colours, [*classes.NAMES[::-1], "Unfamiliar"])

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
            Figure(caption, draw, (8, 4.2)),
            Table(
                "The classes, at natural breaks of the scores where the model was trained.", table
            ),
        ],
    )


def score_row(name: str, scores: Mapping[str, float | None]) -> dict[str, Any]:
    return {"Test": name, **{heading: scores.get(key) for key, heading in SCORE_HEADINGS.items()}}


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
    figure = Figure(
        f"The most important factors, from {method_name(scorer.model)} of flooded and dry cells.",
        lambda figure: charts.ranked_bars(figure.subplots(), values, label, most=15),
        (8, 1 + 0.2 * min(len(values), 15)),
    )
    return Section("What the model relies on", [figure])
