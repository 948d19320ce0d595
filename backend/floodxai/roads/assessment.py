"""The scores of a road model: on held-out events, and against the labels of a new table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from floodxai.learn.scores import Ranking, classification_scores
from floodxai.roads import factors
from floodxai.roads.training import Examples, Validation, worst_roads_baseline
from floodxai.runtime.errors import InputError

OUTCOMES = ("TP", "FP", "TN", "FN")
_CALIBRATION_EDGES = [0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.9]


class Assessment:
    """The held-out predictions, beside those of a list of the roads that flood most often."""

    def __init__(
        self, examples: Examples, validation: Validation, segments: pd.Series, events: Sequence[str]
    ) -> None:
        self.examples, self.probability = examples, validation.probability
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
        self.by_event = _by_event(examples.part(validation.rows), validation.predicted, events)


def _by_event(held_out: Examples, predicted: np.ndarray, names: Sequence[str]) -> pd.DataFrame:
    """Each event's mean factors and its counts of segments, the most flooded first."""
    means = pd.DataFrame(held_out.x, columns=list(factors.NAMES)).groupby(held_out.event).mean()
    flags = {
        "observed": held_out.y,
        "predicted": predicted,
        "missed": held_out.y & ~predicted,
        "false_alarms": predicted & ~held_out.y,
    }
    table = means.astype(float).round({"Max_1HR": 1})
    table = table.join(pd.DataFrame(flags).groupby(held_out.event).sum())
    table["event"] = [names[number] for number in table.index]
    return table.sort_values("observed", ascending=False, kind="stable")


def _scores(y: np.ndarray, probability: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    brier = float(np.mean((probability - y) ** 2))
    return classification_scores(y, probability, predicted) | {"brier": brier}


def against_labels(scored: pd.DataFrame) -> dict[str, float]:
    """The scores of attributed rows that have an outcome, and the count of each outcome."""
    observed = scored["outcome"].isin(["TP", "FN"]).to_numpy()
    predicted = scored["flooded"].to_numpy(int)
    scores = classification_scores(observed, scored["probability"].to_numpy(), predicted)
    return scores | {name.lower(): int((scored["outcome"] == name).sum()) for name in OUTCOMES}
