"""What train-road-model tells its user."""

from functools import partial
from typing import Any

import numpy as np

from floodxai.learn.scores import Ranking
from floodxai.report import charts
from floodxai.report.theme import GREY
from floodxai.report.words import (
    frame_table,
    score_cells,
)
from floodxai.roads import drivers, presets
from floodxai.roads.assessment import Assessment
from floodxai.roads.reports.event_report import REPORTS_CAVEAT
from floodxai.roads.road_model import RoadModel
from floodxai.roads.training import Examples
from floodxai.runtime import feedback
from floodxai.runtime.result import Figure, Result, Section, Table

BALANCED_CAVEAT = (
    "This model was trained on as many dry segments as flooded ones, as in the paper, so its "
    "probabilities are too high. Its threshold allows for that."
)
SCORES = ("auc", "average_precision", "recall", "precision", "f1", "brier")
_FEW_FLOODS, _FEW_EVENTS = 200, 8
_EVENT_HEADINGS = {
    "event": "Event",
    "Max_1HR": "Peak rain (mm/h)",
    "Max_1TD": "Peak tide (m)",
    "observed": "Observed",
    "predicted": "Predicted",
    "missed": "Missed",
    "false_alarms": "False alarms",
}
_EXPLAINED_ROWS = 1000


def warn_about(model: RoadModel) -> None:
    if model.details.label == "reported":
        feedback.warn(REPORTS_CAVEAT)
    if model.details.balanced:
        feedback.warn(BALANCED_CAVEAT)


def result(model: RoadModel, assessment: Assessment) -> Result:
    scores, baseline, details = assessment.scores, assessment.baseline_scores, model.details
    warn_about(model)
    floods = int(assessment.y.sum())
    events = int((assessment.by_event["observed"] > 0).sum())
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
    rows = [{"": name, **score_cells(scores, SCORES)} for name, scores in compared.items()]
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
    by_event = "Flooded segments in each held-out event."
    validation: list[str | Figure | Table] = [
        method,
        Table(usual, rows),
        Figure(curves, partial(_curves, assessment), (9, 3.3)),
        frame_table(by_event, assessment.by_event, _EVENT_HEADINGS),
    ]
    caption = "SHAP values of sampled segments, half of them flooded."
    swarm = charts.on_axes(caption, (8, 4), _swarm, model, assessment.examples)
    limits = Table("The training ranges. Predictions beyond them are flagged.", ranges)
    return [Section("Validation", validation), Section("What the model learned", [swarm, limits])]


def _curves(assessment: Assessment, figure: Any) -> None:
    roc, precision, calibration = figure.subplots(1, 3)
    rankings = {
        "Model": Ranking.of(assessment.y, assessment.probability.round(5)),
        "Usual roads": Ranking.of(assessment.y, assessment.baseline),
    }
    charts.roc_curves(roc, {name: ranking.roc() for name, ranking in rankings.items()})
    for ranking in rankings.values():
        alarms = ranking.hits + ranking.false_alarms
        precision.plot(ranking.hits / ranking.hits[-1], ranking.hits / alarms)
    precision.set(xlabel="Recall", ylabel="Precision")
    calibration.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    calibration.plot("predicted", "observed", "o-", data=assessment.calibration)
    calibration.set(xlabel="Predicted probability", ylabel="Share that flooded")
    for axes in (precision, calibration):
        axes.set(xlim=(0, 1), ylim=(0, 1.01), aspect="equal")


def _swarm(axes: Any, model: RoadModel, examples: Examples) -> None:
    generator = np.random.default_rng(model.card.seed)
    halves = [generator.permutation(np.flatnonzero(side)) for side in (examples.y, ~examples.y)]
    x = examples.x[np.concatenate([half[: _EXPLAINED_ROWS // 2] for half in halves])]
    found = drivers.explain(model, x, "shap", model.card.seed)
    charts.beeswarm(axes, found.contributions, x, found.labels, f"Contribution ({found.scale})")
