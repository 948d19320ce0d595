"""Fits the flood classifier, with each road's flood tide as its last factor."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from floodxai.learn import learners, validation
from floodxai.learn.model import Model
from floodxai.roads import factors
from floodxai.roads.examples import Examples
from floodxai.roads.flood_tides import FloodTides
from floodxai.runtime.errors import InputError

# A few dozen events cannot tell six weather factors apart. Discounting LightGBM's gains from the
# 72-hour rain and the two durations keeps them from taking the credit of the peaks.
_DISCOUNTS = dict.fromkeys(("Max_1HR_72", "RH_Count", "TD_Count"), 0.2)
_FLOOD_TIDE_FOLDS = 4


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
