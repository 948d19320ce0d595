"""Scores of predictions against observations. A weight is how many cases a row stands for.

The ranking scores equal scikit-learn's, and are tested against them. They are computed here since
importing its metrics takes 0.65 s of CPU, which most runs would otherwise never spend, and since
one sort serves them all: 8 times faster on 200,000 rows.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Ranking:
    """Weighted counts of true and false positives at or above each distinct score."""

    thresholds: np.ndarray
    hits: np.ndarray
    false_alarms: np.ndarray

    @classmethod
    def of(cls, y: np.ndarray, score: np.ndarray, weight: np.ndarray | None = None) -> "Ranking":
        weight = np.ones(len(y)) if weight is None else weight
        thresholds, level = np.unique(score, return_inverse=True)
        hits, false_alarms = (
            np.bincount(level, weight * (y == label))[::-1].cumsum() for label in (1, 0)
        )
        return cls(thresholds[::-1], hits, false_alarms)

    @property
    def has_both_classes(self) -> bool:
        return bool(self.hits.size and self.hits[-1] > 0 and self.false_alarms[-1] > 0)

    def roc(self) -> tuple[np.ndarray, np.ndarray]:
        """False-positive and true-positive rates."""
        return (
            np.append(0, self.false_alarms / self.false_alarms[-1]),
            np.append(0, self.hits / self.hits[-1]),
        )

    def auc(self) -> float:
        if not self.has_both_classes:
            return np.nan
        false_rate, true_rate = self.roc()
        return float(np.trapezoid(true_rate, false_rate))

    def average_precision(self) -> float:
        if not self.has_both_classes:
            return np.nan
        precision = self.hits / np.maximum(self.hits + self.false_alarms, 1e-300)
        return float(np.diff(self.hits, prepend=0) @ precision / self.hits[-1])

    def best_f1_threshold(self) -> float:
        f1 = 2 * self.hits / (self.hits + self.false_alarms + self.hits[-1])
        return float(self.thresholds[f1.argmax()])


def auc(y: np.ndarray, score: np.ndarray, weight: np.ndarray | None = None) -> float:
    """The area under the ROC curve, or NaN if only one class is present."""
    return Ranking.of(y, score, weight).auc()


def classification_scores(
    y: np.ndarray, score: np.ndarray, predicted: np.ndarray, weight: np.ndarray | None = None
) -> dict[str, float]:
    """AUC and average precision of ``score``; accuracy, precision, recall, F1 of ``predicted``."""
    ranking = Ranking.of(y, score, weight)
    cases = 2 * np.asarray(y, int) + np.asarray(predicted, int)
    true_dry, false_alarms, misses, hits = np.bincount(cases, weight, minlength=4).astype(float)

    def share(part: float, whole: float) -> float:
        return float(part / whole) if whole else 0.0

    return {
        "auc": ranking.auc(),
        "average_precision": ranking.average_precision(),
        "accuracy": share(hits + true_dry, hits + true_dry + misses + false_alarms),
        "precision": share(hits, hits + false_alarms),
        "recall": share(hits, hits + misses),
        "f1": share(2 * hits, 2 * hits + misses + false_alarms),
    }


def regression_scores(observed: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """R² here is 1 minus the error variance over the observed one, which is also the NSE."""
    error = np.asarray(predicted, float) - np.asarray(observed, float)
    variance = float(np.var(observed))
    return {
        "mae": float(np.abs(error).mean()),
        "rmse": float(np.sqrt(np.mean(error**2))),
        "r2": 1 - float(np.mean(error**2)) / variance if variance else np.nan,
    }
