"""How a model's validation and its floods are shown, in QGIS and in reports."""

from functools import partial
from typing import Any

import geopandas
import numpy as np
import pandas as pd

from floodxai.io.styles import Categories
from floodxai.learn import learners
from floodxai.learn.scores import Ranking
from floodxai.report import charts, maps
from floodxai.report.theme import BLUE, GREEN, GREY, ORANGE, SKY
from floodxai.report.words import frame_table, score_cells
from floodxai.roads import drivers
from floodxai.roads.assessment import Assessment
from floodxai.roads.bounds import CLEAR_MARGIN_M
from floodxai.roads.examples import Examples
from floodxai.roads.model import RoadModel
from floodxai.roads.reports.events import BY_RAIN, DRY, EVENTS_SHOWN, THICK_MM, THIN_MM
from floodxai.runtime.result import Figure, Section, Table

_UNKNOWN = "#d9c84a"
OUTCOME_STYLE = Categories(
    [
        ("TN", DRY, "TN: rightly dry"),
        ("TP", GREEN, "TP: rightly flooded"),
        ("FP", ORANGE, "FP: false alarm"),
        ("FN", "#000000", "FN: missed flood"),
    ],
    "outcome",
    widths=[THIN_MM] + [THICK_MM] * 3,
)
_STREETS_SHOWN = 20
_STREET_HEADINGS = {
    "rank": "Rank",
    "street": "Street",
    "driver": "Main driver",
    "flooded_m": "Flooded (m)",
    "rain_m": "By rain (m)",
    "tide_m": "By tide (m)",
    "compound_m": "Compound (m)",
}
_TOTAL_HEADINGS = {
    "event": "Event",
    "segments": "Segments",
    **{f"{name}_m": f"{name.capitalize()} (km)" for name in (*drivers.DRIVERS, "compound")},
    "flooded_m2": "Area (m²)",
}
_CAUSED = {"rain": "by rain", "tide": "by tide", "undetermined": "undetermined"}
_SCORES = ("auc", "average_precision", "recall", "precision", "f1", "brier")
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


def driver_style(predicts: str) -> Categories:
    """Rain is red and the tide blue, as in the forecast."""
    dry = drivers.DRY[predicts]
    entries = [
        (dry, DRY, dry.capitalize()),
        ("not assessed", "#5a5a5a", "Not assessed (bridge, tunnel, no data)"),
        ("unknown", _UNKNOWN, "Unknown (beyond all evidence)"),
        ("undetermined", "#7b3294", "Flooded, driver undetermined"),
        ("rain, compound", "#f4a09a", "Rain, only with the tide"),
        ("tide, compound", SKY, "Tide, only with the rain"),
        ("rain", BY_RAIN, "Rain"),
        ("tide", BLUE, "Tide"),
    ]
    return Categories(entries, "status", widths=[THIN_MM] * 2 + [2 * THIN_MM] + [THICK_MM] * 5)


class WorstEvent:
    """Shows the event of attributed rows in which most road floods, beside the others' totals."""

    def __init__(self, mapped: pd.DataFrame, predicts: str) -> None:
        self.predicts, self.style = predicts, driver_style(predicts)
        self.events = drivers.by_event(mapped)
        self.name = self.events["flooded_m"].idxmax()
        self.totals = self.events.loc[self.name]
        self.rows = mapped[mapped["event"] == self.name]
        self.streets = drivers.by_street(self.rows)

    def finding(self) -> str:
        verb = "flood" if self.predicts == "floods" else "be reported as flooded"
        finding = f"No road segment is expected to {verb}."
        if self.totals["segments"]:
            finding = self._what_floods(verb)
        if overruled := (self.rows["decided_by"] == "physics").sum():
            finding += f" {overruled:,} segments count as flooded by their depth of water alone."
        if unknown := (self.rows["status"] == "unknown").sum():
            finding += f" {unknown:,} others are unknown: the event is beyond all in training."
        if unassessed := (self.rows["status"] == "not assessed").sum():
            finding += f" {unassessed:,} segments, such as bridges and tunnels, were not assessed."
        return finding

    def _what_floods(self, verb: str) -> str:
        km, count = self.totals / 1000, len(self.events)
        opening = f"In {self.name}, the worst of {count} events, " if count > 1 else ""
        shares = ", ".join(
            f"{km[f'{driver}_m']:,.1f} km {phrase}"
            for driver, phrase in _CAUSED.items()
            if km[f"{driver}_m"]
        )
        finding = (
            f"{opening}{km['flooded_m']:,.1f} km of road ({int(self.totals['segments']):,} "
            f"segments) is expected to {verb}: {shares}."
        )
        if km["compound_m"]:
            finding += f" Of this, {km['compound_m']:,.1f} km takes rain and tide together."
        if named := [street for street in self.streets["street"] if street != drivers.NO_NAME]:
            finding += f" Worst hit: {', '.join(named[:3])}."
        return finding

    def sections(self) -> list[Section]:
        by_driver = [
            {
                "Driver": "All" if name == "flooded" else name.capitalize(),
                "Length (km)": self.totals[f"{name}_m"] / 1000,
                "Area (m²)": int(self.totals[f"{name}_m2"]),
            }
            for name in (*drivers.DRIVERS, "flooded")
        ]
        parts: list[Figure | Table] = [
            *self._map("Flooded roads by driver", self.style, {"": self.rows}),
            Table(f"Flooded road by driver: {self.name}.", by_driver),
        ]
        if len(self.events) > 1:
            events = self.events.sort_values("flooded_m", ascending=False).reset_index()
            events[events.filter(regex="_m$").columns] /= 1000
            caption = "Every event. Compound floods count under their driver too."
            parts.append(frame_table(caption, events.astype({"flooded_m2": int}), _TOTAL_HEADINGS))
        sections = [Section("Flooded roads", parts)]
        if "street" in self.rows and len(shown := self.streets.head(_STREETS_SHOWN)):
            shown = shown.assign(**shown.filter(regex="_m$").round().astype(int))
            caption = f"{len(shown)} of the {len(self.streets)} flooded streets: {self.name}."
            sections.append(Section("Streets", [frame_table(caption, shown, _STREET_HEADINGS)]))
        return sections

    def comparison(self, wet: pd.DataFrame, first: str, second: str, agreement: float) -> Section:
        """The drivers that two explainers name for the flooded rows of all events."""
        columns = {first.upper(): "driver", second.upper(): f"driver_{second}"}
        panels = {
            title: self.rows.assign(status=self.rows[column].fillna(self.rows["status"]))
            for title, column in columns.items()
        }
        counts = pd.crosstab(wet["driver"], wet[f"driver_{second}"])
        counts = counts.reindex(index=drivers.DRIVERS, columns=drivers.DRIVERS, fill_value=0)
        counts = counts.add_prefix(f"{first.upper()}: ", axis=0).add_prefix(f"{second.upper()}: ")
        rows = counts.rename_axis("").reset_index().to_dict("records")
        text = f"They name the same driver for {agreement:.0%} of the flooded segments."
        parts: list[str | Figure | Table] = [
            text if len(wet) else "Nothing floods, so there are no drivers to compare.",
            *self._map("The driver by each explainer", self.style, panels),
            Table("Flooded segments by the driver that each names.", rows),
        ]
        return Section("SHAP and LIME", parts)

    def against_labels(self, scores: dict[str, float]) -> Section:
        row = {name: scores[name.lower()] for name in drivers.OUTCOMES}
        row |= score_cells(scores, [key for key in _SCORES if key in scores])
        labelled = self.rows["outcome"].notna().any()
        figures = self._map("Hits and misses", OUTCOME_STYLE, {"": self.rows}) if labelled else []
        return Section("Against the observations", [*figures, Table("Over all events.", [row])])

    def _map(self, title: str, style: Categories, panels: dict[str, pd.DataFrame]) -> list[Figure]:
        if not isinstance(self.rows, geopandas.GeoDataFrame):
            return []
        draw = partial(maps.panels, layers=panels, style=style)
        return [Figure(f"{title}: {self.name}.", draw, (8, 6.2 if len(panels) == 1 else 4.2))]


def model_section(model: RoadModel, explainer: str) -> Section:
    card, details = model.card, model.details
    flooded = (
        f"has {details.flood_depth_m:g} m of water or more"
        if details.label == "depth"
        else "is reported as flooded"
    )
    return Section(
        "The model",
        [
            f"The {learner_label(card.learner)} model, trained on "
            f"{len(details.events)} events, gives the probability that a segment {flooded}. From "
            f"{details.threshold:.3f} the segment is shown as flooded.",
            f"{driver_rule(model, explainer)} A flood is compound if the model predicts none "
            f"without the rain, and none with the tide peaking at {details.calm_tide[0]:.2f} m. "
            f"Where the sea stands {CLEAR_MARGIN_M:g} m above the flood depth, a segment is "
            "flooded whatever its probability.",
            Table(f"Its scores in {card.validation}.", [score_cells(card.scores, _SCORES)]),
        ],
    )


def driver_rule(model: RoadModel, explainer: str) -> str:
    if model.follows_paper:
        return f"The rain or tide factor with the largest {explainer.upper()} value is the driver."
    return (
        "The driver is the one that floods the road alone, or else the one whose "
        f"{explainer.upper()} values add up to more."
    )


def learner_label(name: str) -> str:
    """It says if rain and tide can only raise the learner's probability."""
    is_monotone = name in learners.LEARNERS and learners.LEARNERS[name].monotone
    return f"monotone {learners.label(name)}" if is_monotone else learners.label(name)


def training_finding(model: RoadModel, assessment: Assessment) -> str:
    scores = assessment.scores
    what = "flooded" if model.predicts == "floods" else "reported"
    learner = learner_label(model.card.learner)
    return (
        f"On events it had not seen, the {learner} model found {scores['recall']:.0%} of the "
        f"{what} segments, and {scores['precision']:.0%} of its alarms were right "
        f"(F1 {scores['f1']:.2f}, AUC {scores['auc']:.3f}). Of all segments, "
        f"{100 * assessment.y.mean():.2g}% were {what}."
    ) + "".join(
        f" In {kind} events F1 was {own['f1']:.2f}." for kind, own in assessment.by_weather.items()
    )


def training_sections(model: RoadModel, assessment: Assessment) -> list[Section]:
    by_weather = {
        f"in {kind} events ({own['floods']:,} floods)": own
        for kind, own in assessment.by_weather.items()
    }
    compared = {"The model": assessment.scores, **by_weather}
    compared["Usual roads"] = assessment.baseline_scores
    rows = [{"": name, **score_cells(scores, _SCORES)} for name, scores in compared.items()]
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
    by_event = "Flooded segments in the held-out events with the most."
    validation: list[str | Figure | Table] = [
        method,
        Table(usual, rows),
        Figure(curves, partial(_curves, assessment), (9, 3.3)),
        frame_table(by_event, assessment.by_event.head(EVENTS_SHOWN), _EVENT_HEADINGS),
    ]
    caption = "SHAP values of sampled segments, half of them flooded."
    swarm = charts.on_axes(caption, (8, 4), _swarm, model, assessment.examples)
    limits = Table("The training ranges. Predictions beyond them are flagged.", ranges)
    return [Section("Validation", validation), Section("What the model learned", [swarm, limits])]


def _curves(assessment: Assessment, figure: Any) -> None:
    roc, precision, calibration = figure.subplots(1, 3)
    rankings = {
        "Model": Ranking.of(assessment.y, assessment.validation.probability.round(5)),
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
    shown = examples.part(np.concatenate([half[: _EXPLAINED_ROWS // 2] for half in halves]))
    why = model.explain_rows(shown.frame(), seed=model.card.seed)
    charts.beeswarm(axes, why.contributions, why.values, why.labels, f"Contribution ({why.scale})")
