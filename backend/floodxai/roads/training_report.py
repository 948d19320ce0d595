"""The scores of a road model, and what train-road-model tells its user."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from floodxai.learn.scores import Ranking, classification_scores
from floodxai.report import charts
from floodxai.report.theme import GREY
from floodxai.roads import drivers, factors, presets
from floodxai.roads.event_report import REPORTS_CAVEAT
from floodxai.roads.road_model import RoadModel
from floodxai.roads.training import Examples, Validation, worst_roads_baseline
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.result import Figure, Result, Section, Table

BALANCED_CAVEAT = (
    "This model was trained on as many dry segments as flooded ones, as in the paper, so its "
    "probabilities are too high. Its threshold allows for that."
)
SCORE_HEADINGS = {
    "auc": "AUC",
    "average_precision": "Average precision",
    "recall": "Recall",
    "precision": "Precision",
    "f1": "F1",
    "brier": "Brier score",
}
_FEW_FLOODS, _FEW_EVENTS = 200, 8
_CALIBRATION_EDGES = [0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.9]
_EXPLAINED_ROWS = 1000


def warn_about(model: RoadModel) -> None:
    if model.details.label == "reported":
        feedback.warn(REPORTS_CAVEAT)
    if model.details.balanced:
        feedback.warn(BALANCED_CAVEAT)


class Assessment:
    """The held-out predictions, beside those of a list of the roads that flood most often."""

    def __init__(
        self, examples: Examples, validation: Validation, segments: pd.Series, events: Sequence[str]
    ) -> None:
        self.examples, self.validation, self.events = examples, validation, events
        self.y, probability = examples.y[validation.rows], validation.probability
        if self.y.all() or not self.y.any():
            raise InputError("The test events hold only one class. Add events with floods.")
        self.baseline = worst_roads_baseline(examples, pd.factorize(segments)[0])[validation.rows]
        self.scores = _scores(self.y, probability, validation.predicted)
        best = Ranking.of(self.y, self.baseline).best_f1_threshold()
        self.baseline_scores = _scores(self.y, self.baseline, self.baseline >= best)
        held_out = pd.DataFrame({"predicted": probability, "observed": self.y})
        bins = held_out.groupby(np.searchsorted(_CALIBRATION_EDGES, probability))
        self.calibration = bins.mean().assign(rows=bins.size())
        gaps = (self.calibration["predicted"] - self.calibration["observed"]).abs()
        self.scores["calibration_error"] = float(np.average(gaps, weights=bins.size()))

    def by_event(self) -> list[dict[str, Any]]:
        held_out, predicted = self.examples.part(self.validation.rows), self.validation.predicted
        rows = []
        for event in np.unique(held_out.event):
            own = held_out.event == event
            y, said = held_out.y[own], predicted[own]
            rows.append(
                {
                    "Event": self.events[event],
                    "Peak rain (mm/h)": round(float(held_out.x[own, 0].mean()), 1),
                    "Peak tide (m)": float(held_out.x[own, factors.NAMES.index("Max_1TD")].mean()),
                    "Observed": int(y.sum()),
                    "Predicted": int(said.sum()),
                    "Missed": int((y & ~said).sum()),
                    "False alarms": int((said & ~y).sum()),
                }
            )
        return sorted(rows, key=lambda row: -row["Observed"])


def _scores(y: np.ndarray, probability: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    brier = float(np.mean((probability - y) ** 2))
    return classification_scores(y, probability, predicted) | {"brier": brier}


def result(model: RoadModel, assessment: Assessment) -> Result:
    scores, baseline, details = assessment.scores, assessment.baseline_scores, model.details
    warn_about(model)
    floods = int(assessment.y.sum())
    events = len(np.unique(assessment.examples.event[assessment.validation.rows][assessment.y]))
    if floods < _FEW_FLOODS or events < _FEW_EVENTS:
        feedback.warn(f"The scores rest on {floods} floods in {events} events: too few to trust.")
    if scores["average_precision"] <= baseline["average_precision"]:
        feedback.warn("The model ranks floods no better than a list of the roads that flood most.")
    what = "flooded" if details.label == "depth" else "reported"
    learner = presets.label(model.card.learner)
    finding = (
        f"On events it had not seen, the {learner} model found {scores['recall']:.0%} of the "
        f"{what} segments, and {scores['precision']:.0%} of its alarms were right "
        f"(F1 {scores['f1']:.2f}, AUC {scores['auc']:.3f}). Of all segments, "
        f"{assessment.y.mean():.1%} were {what}."
    )
    values = {
        **scores,
        "threshold": details.threshold,
        "flooded_share": assessment.y.mean(),
        "baseline_f1": baseline["f1"],
        "baseline_average_precision": baseline["average_precision"],
        "learner": model.card.learner,
        "settings": details.settings,
        "predicts": "floods" if details.label == "depth" else "reports",
    }
    return Result(finding, values, _sections(model, assessment), attributions=True)


def _sections(model: RoadModel, assessment: Assessment) -> list[Section]:
    compared = {"The model": assessment.scores, "Usual roads": assessment.baseline_scores}
    rows = [
        {"": name, **{heading: scores[key] for key, heading in SCORE_HEADINGS.items()}}
        for name, scores in compared.items()
    ]
    method = (
        f"The scores come from {model.card.validation}. A segment counts as flooded from a "
        f"probability of {model.details.threshold:.3f}. They hold for new events on these roads, "
        "not for other places."
    )
    usual = "Usual roads: how often a segment flooded in the other events, at its best threshold."
    curves = (
        "Left and middle: the ranking. Right: whether the probabilities can be taken literally."
    )
    ranges = [
        {"Factor": f.name, "Meaning": f.label, "Unit": f.unit, "From": f.minimum, "To": f.maximum}
        for f in model.card.features
    ]
    return [
        Section(
            "Validation",
            [
                method,
                Table(usual, rows),
                Figure(curves, lambda figure: _curves(figure, assessment), (9, 3.3)),
                Table("Flooded segments in each held-out event.", assessment.by_event()),
            ],
        ),
        Section(
            "What the model learned",
            [
                Figure(
                    "SHAP values of sampled segments, half of them flooded.",
                    lambda figure: _swarm(figure.subplots(), model, assessment.examples),
                ),
                Table("The training ranges. Predictions beyond them are flagged.", ranges),
            ],
        ),
    ]


def _curves(figure: Any, assessment: Assessment) -> None:
    roc, precision, calibration = figure.subplots(1, 3)
    rankings = {
        "Model": Ranking.of(assessment.y, assessment.validation.probability.round(5)),
        "Usual roads": Ranking.of(assessment.y, assessment.baseline),
    }
    charts.roc_curves(roc, {name: ranking.roc() for name, ranking in rankings.items()})
    for r in rankings.values():
        precision.plot(r.hits / r.hits[-1], r.hits / (r.hits + r.false_alarms))
    precision.set(xlabel="Recall", ylabel="Precision")
    calibration.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    calibration.plot("predicted", "observed", "o-", data=assessment.calibration)
    calibration.set(xlabel="Predicted probability", ylabel="Share that flooded")
    for axes in (precision, calibration):
        axes.set(xlim=(0, 1), ylim=(0, 1.01), aspect="equal")


def _swarm(axes: Any, model: RoadModel, examples: Examples) -> None:
    from floodxai.report.charts import beeswarm

    generator = np.random.default_rng(model.card.seed)
    halves = [generator.permutation(np.flatnonzero(side)) for side in (examples.y, ~examples.y)]
    x = examples.x[np.concatenate([half[: _EXPLAINED_ROWS // 2] for half in halves])]
    found = drivers.explain(model, x, "shap", model.card.seed)
    beeswarm(axes, found.contributions, x, found.labels, f"Contribution ({found.scale})")
