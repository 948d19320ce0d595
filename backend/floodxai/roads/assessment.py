"""Scores held-out predictions at the real share of floods, and finds the model's weaknesses."""

import numpy as np
import pandas as pd

from floodxai.learn.scores import Ranking, classification_scores
from floodxai.roads import factors
from floodxai.roads.examples import Examples
from floodxai.roads.held_out import Validation
from floodxai.runtime.errors import InputError

_FEW_FLOODS, _FEW_EVENTS, _POOR_RECALL = 200, 8, 1 / 3
_CALIBRATION_EDGES = [0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.9]


def _usual_roads(examples: Examples) -> np.ndarray:
    """How often each segment flooded in the other events: what a list of bad spots would say."""
    segment = examples.segment
    floods, events = np.bincount(segment, examples.y)[segment], np.bincount(segment)[segment]
    return (floods - examples.y) / np.maximum(events - 1, 1)


class Assessment:
    """The held-out predictions, beside those of a list of the roads that flood most often."""

    def __init__(self, examples: Examples, validation: Validation) -> None:
        self.examples, self.validation = examples, validation
        self.y, probability = examples.y[validation.rows], validation.probability
        if self.y.all() or not self.y.any():
            raise InputError("The test events hold only one class. Add events with floods.")
        self.baseline = _usual_roads(examples)[validation.rows]
        self.scores = _scores(self.y, probability, validation.predicted)
        best = Ranking.of(self.y, self.baseline).best_f1_threshold()
        self.baseline_scores = _scores(self.y, self.baseline, self.baseline >= best)
        held_out = pd.DataFrame({"predicted": probability, "observed": self.y})
        bins = held_out.groupby(np.searchsorted(_CALIBRATION_EDGES, probability))
        self.calibration = bins.mean().assign(rows=bins.size())
        gaps = (self.calibration["predicted"] - self.calibration["observed"]).abs()
        self.scores["calibration_error"] = float(np.average(gaps, weights=bins.size()))
        tested = examples.part(validation.rows)
        self.by_event = _by_event(tested, validation.predicted)
        self.by_weather = _by_weather(tested, validation)
        for kind, scores in self.by_weather.items():
            self.scores |= {
                f"{kind}_{name}": scores[name] for name in ("recall", "precision", "f1")
            }

    def weaknesses(self) -> list[str]:
        """What anyone who applies the model must be told."""
        found = []
        floods, events = self.y.sum(), (self.by_event["observed"] > 0).sum()
        if floods < _FEW_FLOODS or events < _FEW_EVENTS:
            found.append(
                f"The model's scores rest on {floods} floods in {events} events: too few to trust."
            )
        if self.scores["average_precision"] <= self.baseline_scores["average_precision"]:
            found.append(
                "The model ranks floods no better than a list of the roads that flood most."
            )
        found += [
            f"In {kind} events that it had not seen, the model found only {scores['recall']:.0%} "
            f"of {scores['floods']:,} floods."
            for kind, scores in self.by_weather.items()
            if scores["recall"] < _POOR_RECALL
        ]
        return found


def _by_weather(held_out: Examples, validation: Validation) -> dict[str, dict[str, float]]:
    """Tides are far easier to foresee than cloudbursts, and one score would hide that."""
    rainless = factors.is_rainless(held_out.frame())
    return {
        kind: _scores(held_out.y[own], validation.probability[own], validation.predicted[own])
        | {"floods": int(held_out.y[own].sum())}
        for kind, own in (("rainy", ~rainless), ("rainless", rainless))
        if held_out.y[own].any()
    }


def _by_event(held_out: Examples, predicted: np.ndarray) -> pd.DataFrame:
    """Each event's mean factors and its counts of segments, the most flooded first."""
    means = held_out.frame().groupby(held_out.event).mean()
    flags = {
        "observed": held_out.y,
        "predicted": predicted,
        "missed": held_out.y & ~predicted,
        "false_alarms": predicted & ~held_out.y,
    }
    table = means.astype(float).round({"Max_1HR": 1})
    table = table.join(pd.DataFrame(flags).groupby(held_out.event).sum())
    table["event"] = [held_out.event_names[number] for number in table.index]
    return table.sort_values("observed", ascending=False, kind="stable")


def _scores(y: np.ndarray, probability: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    brier = float(np.mean((probability - y) ** 2))
    return classification_scores(y, probability, predicted) | {"brier": brier}
