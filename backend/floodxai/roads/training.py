"""Trains the flood classifier, and validates it on whole events at the real share of floods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from floodxai.learn import learners, validation
from floodxai.learn.model import Model
from floodxai.learn.scores import Ranking, classification_scores
from floodxai.learn.tuning import tune
from floodxai.learn.validation import Fold
from floodxai.roads import factors
from floodxai.roads.flood_tides import FloodTides
from floodxai.runtime.errors import InputError

MIN_EVENTS_WITH_FLOODS = 3
MIN_FLOODED = 30
# A few dozen events cannot tell six weather factors apart. Discounting LightGBM's gains from the
# 72-hour rain and the two durations keeps them from taking the credit of the peaks.
_DISCOUNTS = dict.fromkeys(("Max_1HR_72", "RH_Count", "TD_Count"), 0.2)
_FLOOD_TIDE_FOLDS = 4
_LONGEST_STORM_DAYS = 7
Preset = Literal["default", "paper"]

DEFAULT_SETTINGS: dict[str, dict[str, Any]] = {
    # The penalty keeps rain and tide out of each tree's top three levels. Terrain then splits
    # first, so rain and tide get credit only on the ground where they matter.
    "lightgbm": {
        "n_estimators": 150,
        "num_leaves": 31,
        "learning_rate": 0.1,
        "lambda_l2": 10,
        "monotone_penalty": 3,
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
_FEW_FLOODS, _FEW_EVENTS, _POOR_RECALL = 200, 8, 1 / 3
_CALIBRATION_EDGES = [0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.9]


@dataclass(frozen=True)
class Examples:
    """The factors, whether the segment flooded, and the numbers of its event and segment.

    ``names`` are the columns of ``x``: the nine, and then any depths of the water balance.
    """

    x: np.ndarray
    y: np.ndarray
    event: np.ndarray
    segment: np.ndarray
    event_names: Sequence[str]
    names: Sequence[str]

    @classmethod
    def of(cls, rows: pd.DataFrame, names: Sequence[str] = factors.NAMES) -> "Examples":
        """From rows with ``flooded``, sorted so that the model does not depend on their order."""
        rows = rows.sort_values(["event", "segment"])
        event, event_names = pd.factorize(rows["event"])
        flooded, segment = rows["flooded"].to_numpy(bool), pd.factorize(rows["segment"])[0]
        return cls(factors.matrix(rows, names), flooded, event, segment, list(event_names), names)

    def part(self, rows: np.ndarray) -> "Examples":
        x, y, event, segment = (a[rows] for a in (self.x, self.y, self.event, self.segment))
        return replace(self, x=x, y=y, event=event, segment=segment)

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.x, columns=list(self.names))

    def storms(self) -> np.ndarray:
        """Each row's storm. Days in a row with floods are one, so that no fold splits them."""
        dates = pd.to_datetime(pd.Series(self.event_names), format="%Y-%m-%d", errors="coerce")
        has_floods = pd.Series(np.bincount(self.event, self.y, len(dates)) > 0)
        goes_on = (dates.diff().dt.days == 1) & has_floods & has_floods.shift(fill_value=False)
        day_of_storm = dates.groupby((~goes_on).cumsum()).cumcount()
        return (day_of_storm % _LONGEST_STORM_DAYS == 0).cumsum().to_numpy()[self.event]

    def spread_over_events(self, count: int, seed: int) -> np.ndarray:
        """The factors of rows drawn evenly from the events, which decide what weather is usual."""
        by_event = np.lexsort([np.random.default_rng(seed).random(len(self.y)), self.event])
        positions = (np.arange(count) + 0.5) / count * len(by_event)
        return self.x[by_event[positions.astype(int)]]


class Fitted(NamedTuple):
    """A classifier, and the flood tides that give it its last column, if it has one."""

    classifier: Model
    flood_tides: FloodTides | None

    def inputs(self, x: np.ndarray) -> np.ndarray:
        return x if self.flood_tides is None else np.column_stack([x, self.flood_tides.excess(x)])

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.classifier.predict(self.inputs(x))


@dataclass(frozen=True)
class Trainer:
    """``balanced`` is the paper's way: its factors alone, and as many dry rows as flooded ones."""

    learner: learners.Choice
    settings: Mapping[str, Any]
    balanced: bool = False
    max_rows: int = 100_000
    seed: int = 0
    flood_depth_m: float = factors.FLOOD_DEPTH_M

    def fit(self, examples: Examples) -> Fitted:
        rows, weight = self._sample(examples.y)
        x, names, flood_tides = examples.x[rows], list(examples.names), None
        if not self.balanced:
            flood_tides = FloodTides.fit(examples.x, examples.y, self.flood_depth_m)
            x = np.column_stack([x, self._held_out_excess(examples, rows)])
            names.append(factors.TIDE_EXCESS.name)
        settings = dict(self.settings)
        if self.learner == "lightgbm":
            settings["feature_contri"] = [_DISCOUNTS.get(name, 1) for name in names]
        training = learners.Training(
            x,
            examples.y[rows].astype(int),
            "classify",
            self.seed,
            settings,
            weight=weight,
            monotone=[int(name not in factors.TERRAIN_NAMES) for name in names],
            groups=examples.event[rows],
        )
        return Fitted(learners.fit(self.learner, training), flood_tides)

    def _held_out_excess(self, examples: Examples, rows: np.ndarray) -> np.ndarray:
        """From flood tides that never saw the row's storm, or the learner would overrate them."""
        fold = validation.assign_folds(examples.storms(), _FLOOD_TIDE_FOLDS, self.seed, examples.y)
        excess = np.empty(len(rows), np.float32)
        for number in np.unique(fold):
            others, own = fold != number, fold[rows] == number
            if others.any():
                tides = FloodTides.fit(examples.x[others], examples.y[others], self.flood_depth_m)
            else:
                tides = FloodTides(flood_depth_m=self.flood_depth_m)
            excess[own] = tides.excess(examples.x[rows[own]])
        return excess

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
    storms = examples.storms()
    if len(np.unique(storms[examples.y])) < MIN_EVENTS_WITH_FLOODS:
        storms = examples.event
    return validation.group_folds(storms, folds, seed, "events", examples.y * 1.0)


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
