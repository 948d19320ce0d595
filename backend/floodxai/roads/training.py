"""Trains the flood classifier, and validates it on whole events at the real share of floods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from floodxai.learn import learners, validation
from floodxai.learn.model import Model
from floodxai.learn.scores import Ranking, classification_scores
from floodxai.learn.tuning import tune
from floodxai.learn.validation import Fold
from floodxai.roads import factors
from floodxai.runtime.errors import InputError

MIN_EVENTS_WITH_FLOODS = 3
MIN_FLOODED = 30
MONOTONE = [int(name in factors.WEATHER_NAMES) for name in factors.NAMES]
Preset = Literal["default", "paper"]

DEFAULT_SETTINGS: dict[str, dict[str, Any]] = {
    # The penalty keeps rain and tide out of each tree's top three levels. Terrain then splits
    # first, so rain and tide get credit only on the ground where they matter.
    "lightgbm": {
        "n_estimators": 200,
        "num_leaves": 31,
        "learning_rate": 0.1,
        "lambda_l2": 1,
        "monotone_penalty": 3,
        # A few dozen events cannot tell six weather factors apart. Discounting the gains of the
        # 72-hour rain and the two durations keeps them from taking the credit of the peaks.
        "feature_contri": [1, 1, 0.2, 0.2, 1, 0.2, 1, 1, 1],
    },
    "catboost": {"iterations": 200, "depth": 6, "learning_rate": 0.15, "model_shrink_rate": 0},
    "random-forest": {"n_estimators": 100, "min_samples_leaf": 5, "max_features": 0.5},
    "xgboost": {"n_estimators": 200, "max_depth": 6, "learning_rate": 0.1},
    "extra-trees": {"n_estimators": 100, "min_samples_leaf": 5, "max_features": 0.5},
    "logistic-regression": {},
    "mlp": {"max_iter": 50, "batch_size": 512, "learning_rate_init": 0.005},
}

# Table 4 of Xie et al. 2025. Their forest is a regressor of the 0/1 label. A classifier that tries
# every feature grows the same trees if ccp_alpha is doubled: Gini impurity is twice the variance.
PAPER_SETTINGS: dict[str, dict[str, Any]] = {
    "random-forest": {
        "n_estimators": 150,
        "max_depth": None,
        "min_samples_split": 5,
        "min_samples_leaf": 2,
        "ccp_alpha": 2 * 0.00025,
        "max_features": None,
    },
    "logistic-regression": {"l1_ratio": 1, "C": 10, "solver": "liblinear", "max_iter": 100},
    "mlp": {
        "hidden_layer_sizes": (100,),
        "activation": "tanh",
        "solver": "adam",
        "learning_rate": "constant",
        "max_iter": 500,
    },
}

GRIDS: dict[str, dict[str, list[Any]]] = {
    "lightgbm": {"num_leaves": [15, 31, 63], "learning_rate": [0.05, 0.1], "lambda_l2": [1, 10]},
    "xgboost": {"max_depth": [4, 6, 8], "learning_rate": [0.05, 0.1], "lambda": [1, 10]},
    "extra-trees": {"min_samples_leaf": [2, 5, 20], "max_features": [0.3, 0.5, 1.0]},
    "svm": {"C": [0.3, 1, 10], "gamma": [0.03, 0.1, 0.3]},
    "dnn": {"learning_rate": [1e-3, 3e-3, 1e-2], "dropout": [0, 0.1, 0.3]},
    "catboost": {"depth": [4, 6, 8], "learning_rate": [0.05, 0.15], "l2_leaf_reg": [3, 30]},
    "random-forest": {
        "n_estimators": [50, 100, 200],
        "max_depth": [5, 10, 20, None],
        "min_samples_split": [2, 5, 10],
        "min_samples_leaf": [1, 2, 4],
        "ccp_alpha": [2 * 0.0002, 2 * 0.00025, 2 * 0.0003],
    },
    "logistic-regression": {
        "l1_ratio": [1, 0],
        "C": [0.1, 1, 10],
        "solver": ["liblinear", "saga"],
        "max_iter": [100, 200, 500],
    },
    "mlp": {
        "hidden_layer_sizes": [(10,), (50,), (100,)],
        "activation": ["relu", "tanh"],
        "solver": ["sgd", "adam"],
        "learning_rate": ["constant", "adaptive"],
        "max_iter": [100, 200, 500],
    },
}
_CALIBRATION_EDGES = [0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.9]


@dataclass(frozen=True)
class Examples:
    """The nine factors, whether the segment flooded, and the numbers of its event and segment."""

    x: np.ndarray
    y: np.ndarray
    event: np.ndarray
    segment: np.ndarray
    event_names: Sequence[str]

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "Examples":
        """From rows with ``flooded``, sorted so that the model does not depend on their order."""
        rows = rows.sort_values(["event", "segment"])
        event, names = pd.factorize(rows["event"])
        flooded, segment = rows["flooded"].to_numpy(bool), pd.factorize(rows["segment"])[0]
        return cls(factors.matrix(rows), flooded, event, segment, list(names))

    def part(self, rows: np.ndarray) -> "Examples":
        x, y, event, segment = (a[rows] for a in (self.x, self.y, self.event, self.segment))
        return Examples(x, y, event, segment, self.event_names)

    def spread_over_events(self, count: int, seed: int) -> np.ndarray:
        """The factors of rows drawn evenly from the events, which decide what weather is usual."""
        by_event = np.lexsort([np.random.default_rng(seed).random(len(self.y)), self.event])
        positions = (np.arange(count) + 0.5) / count * len(by_event)
        return self.x[by_event[positions.astype(int)]]


@dataclass(frozen=True)
class Trainer:
    """``balanced`` trains on as many dry rows as flooded ones, as the paper's scores imply."""

    learner: learners.Choice
    settings: Mapping[str, Any]
    balanced: bool = False
    max_rows: int = 100_000
    seed: int = 0

    def fit(self, examples: Examples) -> Model:
        rows, weight = self._sample(examples.y)
        x, y = examples.x[rows], examples.y[rows].astype(int)
        training = learners.Training(
            x,
            y,
            "classify",
            self.seed,
            self.settings,
            weight=weight,
            monotone=MONOTONE,
            groups=examples.event[rows],
        )
        return learners.fit(self.learner, training)

    def _sample(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Thin the commoner class first. Weights put the real share back, unless balanced."""
        rare, common = sorted((np.flatnonzero(y), np.flatnonzero(~y)), key=len)
        if not len(rare):
            raise InputError(
                "With some events held out, the rest hold only one class. Add events in which some "
                "roads flood and others do not."
            )
        few = min(len(rare), self.max_rows // 2)
        many = few if self.balanced else min(len(common), self.max_rows - few)
        generator = np.random.default_rng(self.seed)
        rows = np.append(generator.permutation(rare)[:few], generator.permutation(common)[:many])
        weight = np.repeat([len(rare) / few, len(common) / many], [few, many])
        order = np.argsort(rows)
        return rows[order], None if self.balanced or len(rows) == len(y) else weight[order]


@dataclass(frozen=True)
class Validation:
    """``probability`` and ``predicted`` are for the ``rows`` that were held out."""

    scheme: str
    rows: np.ndarray
    probability: np.ndarray
    predicted: np.ndarray
    threshold: float


def check_enough(examples: Examples, what: str) -> None:
    """``what`` says what the positive class is, as in "flooded segments"."""
    floods, events = examples.y.sum(), len(np.unique(examples.event[examples.y]))
    if floods < MIN_FLOODED or events < MIN_EVENTS_WITH_FLOODS:
        raise InputError(
            f"The table has {floods:,} {what} in {events} events: too few to train on and to "
            f"validate, which takes {MIN_FLOODED} in {MIN_EVENTS_WITH_FLOODS} events."
        )
    if (dry := len(examples.y) - floods) < MIN_FLOODED:
        raise InputError(
            f"The table has {floods:,} {what} and only {dry} others. A model needs dry roads too; "
            "check the unit of the depths."
        )


def check_no_copy(rows: pd.DataFrame, label: str) -> None:
    for name, column in zip(factors.NAMES, factors.matrix(rows).T, strict=True):
        if np.ptp(column) and abs(np.corrcoef(column, rows[label])[0, 1]) > 0.9999:
            raise InputError(f"{name} is a copy of the label, so no score would mean anything.")


def cross_validate(examples: Examples, trainer: Trainer, folds: int) -> Validation:
    """Every event is held out once. A fold's threshold is chosen without its own predictions."""
    splits = _folds(examples, folds, trainer.seed)
    probability = _held_out(examples, trainer, splits)
    predicted = np.zeros(len(probability), bool)
    for others, own in splits:
        predicted[own] = probability[own] >= _threshold(examples.y[others], probability[others])
    scheme = f"{len(splits)}-fold cross-validation over whole events"
    threshold = _threshold(examples.y, probability)
    return Validation(scheme, np.arange(len(predicted)), probability, predicted, threshold)


def alternate_events(examples: Examples) -> np.ndarray:
    """The paper's split: by falling peak rain, every other event is a test event."""
    peaks = np.bincount(examples.event, examples.x[:, 0]) / np.bincount(examples.event)
    return np.isin(examples.event, np.argsort(-peaks, kind="stable")[1::2])


def validate_on_alternate_events(examples: Examples, trainer: Trainer, folds: int) -> Validation:
    """The threshold comes from the training half alone."""
    tested = alternate_events(examples)
    known = examples.part(~tested)
    threshold = _threshold(known.y, _held_out(known, trainer, _folds(known, folds, trainer.seed)))
    probability = trainer.fit(known).predict(examples.x[tested])
    scheme = "a test on every other event, in order of peak rain"
    rows = np.flatnonzero(tested)
    return Validation(scheme, rows, probability, probability >= threshold, threshold)


def tuned(examples: Examples, trainer: Trainer, folds: int, trials: int | None) -> Trainer:
    """By recall on balanced training data, as in the paper; otherwise by average precision.

    The search sees only the training half of ``alternate_events``.
    """
    examples = examples.part(~alternate_events(examples))
    splits = _folds(examples, folds, trainer.seed)

    def with_settings(settings: Mapping[str, Any]) -> Trainer:
        return replace(trainer, settings={**trainer.settings, **settings})

    def score(settings: Mapping[str, Any]) -> float:
        probability = _held_out(examples, with_settings(settings), splits)
        if trainer.balanced:
            return float(np.mean(probability[examples.y] >= 0.5))
        return Ranking.of(examples.y, probability).average_precision()

    grid = GRIDS[learners.tunable(trainer.learner)]
    return with_settings(tune(score, grid, sampler="grid", trials=trials, seed=trainer.seed))


def _folds(examples: Examples, folds: int, seed: int) -> list[Fold]:
    return validation.group_folds(examples.event, folds, seed, "events", examples.y * 1.0)


def _held_out(examples: Examples, trainer: Trainer, splits: Sequence[Fold]) -> np.ndarray:
    def fit_and_predict(fold: Fold) -> np.ndarray:
        return trainer.fit(examples.part(fold.train)).predict(examples.x[fold.test])

    return validation.out_of_fold(fit_and_predict, splits, len(examples.y))


def _threshold(y: np.ndarray, probability: np.ndarray) -> float:
    """Midway between the lowest probability that the best F1 accepts and the next one down."""
    lowest = Ranking.of(y, probability).best_f1_threshold()
    return float(lowest + probability[probability < lowest].max(initial=0)) / 2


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
        self.by_event = _by_event(examples.part(validation.rows), validation.predicted)


def _by_event(held_out: Examples, predicted: np.ndarray) -> pd.DataFrame:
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
    table["event"] = [held_out.event_names[number] for number in table.index]
    return table.sort_values("observed", ascending=False, kind="stable")


def _scores(y: np.ndarray, probability: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    brier = float(np.mean((probability - y) ** 2))
    return classification_scores(y, probability, predicted) | {"brier": brier}
