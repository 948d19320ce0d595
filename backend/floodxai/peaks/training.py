"""Trains a peak model, and measures it on basins that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from floodxai.learn.intervals import covered_share
from floodxai.learn.validation import Fold, group_folds, out_of_fold
from floodxai.peaks.columns import AREA, LACKING
from floodxai.peaks.interval import Interval
from floodxai.peaks.model import PeakModel, Recipe
from floodxai.peaks.paper_search import Search
from floodxai.peaks.scoring import peak_scores
from floodxai.runtime import executor, feedback


@dataclass(frozen=True)
class HeldOut:
    """Every event's peak, predicted without its basin or any nested with it."""

    observed: np.ndarray
    predicted: np.ndarray
    distance: np.ndarray
    folds: Sequence[Fold]

    @property
    def log_errors(self) -> np.ndarray:
        return np.log(self.observed / self.predicted)

    def interval(self) -> Interval:
        return Interval.calibrate(self.log_errors, self.distance)

    def own_bounds(self) -> np.ndarray:
        """Each event's interval as log errors, calibrated on the other folds."""
        errors, bounds = self.log_errors, np.empty((len(self.observed), 2))
        for others, own in self.folds:
            interval = Interval.calibrate(errors[others], self.distance[others])
            bounds[own] = interval.log_bounds(self.distance[own])
        return bounds

    def scores(self) -> dict[str, float]:
        coverage = 100 * covered_share(self.log_errors, self.own_bounds())
        return peak_scores(self.observed, self.predicted) | {"coverage": coverage}


@dataclass(frozen=True)
class Trained:
    """``models`` has "main", and those of ``columns.LACKING`` that have fewer predictors.

    ``held_out`` has those, "all" and "pruned" (one of which is "main"), and "area".
    ``importance`` has a column for each repeat: the paper's, or else the folds.
    """

    models: dict[str, PeakModel]
    held_out: dict[str, HeldOut]
    random_split: dict[str, float]
    importance: pd.DataFrame
    search: Search | None


def above_mean(importance: pd.Series) -> list[str]:
    """The predictors of the pruned model. The area always stays."""
    kept = (importance >= importance.mean() - 1e-12) | (importance.index == AREA)
    return list(importance.index[kept])


def train(
    events: pd.DataFrame,
    predictors: Sequence[str],
    groups: np.ndarray,
    recipe: Recipe,
    folds: int,
    prune: bool = False,
    search: Search | None = None,
) -> Trained:
    basin_folds = group_folds(groups, folds, recipe.seed, "groups of nested basins")
    with feedback.step("Holding out basins", 0, 0.65):
        held_out, importance = _hold_out_basins(events, predictors, basin_folds, recipe, prune)
    with feedback.step("Holding out random events", 0.65, 0.85):
        if search:
            importance = pd.concat([repeat.importance for repeat in search.repeats], axis=1)
            test = events.iloc[search.test_rows]
            random_split = peak_scores(test["peak"].to_numpy(), search.best.model.predict(test))
        else:
            random_split = _hold_out_events(events, predictors, folds, recipe)
    with feedback.step("Fitting on all basins", 0.85, 1):
        chosen = above_mean(importance.mean(axis=1)) if prune else predictors
        models = _with_fallbacks(recipe.fit(events, chosen), events, recipe)
    first_names = {id(model): name for name, model in reversed(models.items())}
    distinct = {name: model for name, model in models.items() if name in first_names.values()}
    return Trained(distinct, held_out, random_split, importance, search)


def _with_fallbacks(main: PeakModel, events: pd.DataFrame, recipe: Recipe) -> dict[str, PeakModel]:
    models, model = {}, main
    for name, lacking in LACKING.items():
        if lacking & set(model.predictors):
            model = recipe.fit(events, [n for n in model.predictors if n not in lacking])
        models[name] = model
    return models


def _hold_out_basins(
    events: pd.DataFrame,
    predictors: Sequence[str],
    folds: Sequence[Fold],
    recipe: Recipe,
    prune: bool,
) -> tuple[dict[str, HeldOut], pd.DataFrame]:
    def run(fold: Fold) -> tuple[dict[str, np.ndarray], pd.Series]:
        training, test = events.iloc[fold.train], events.iloc[fold.test]
        whole = recipe.fit(training, predictors)
        importance = whole.importance(training)
        pruned = recipe.fit(training, above_mean(importance))
        models = _with_fallbacks(pruned if prune else whole, training, recipe)
        models |= {"all": whole, "pruned": pruned}
        found = {name: np.array([m.predict(test), m.distance(test)]) for name, m in models.items()}
        found["area"] = np.array([_from_area(training, test), np.zeros(len(test))])
        return found, importance

    parts, importances = zip(*executor.map_tasks(run, folds), strict=True)
    in_order = np.argsort(np.concatenate([fold.test for fold in folds]))
    held_out = {}
    for name in parts[0]:
        predicted, distance = np.hstack([part[name] for part in parts])[:, in_order]
        held_out[name] = HeldOut(events["peak"].to_numpy(), predicted, distance, folds)
    return held_out, pd.concat(importances, axis=1)


def _from_area(training: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    """The classic regional law: the peak is a constant times a power of the area."""
    area, peak = np.log(training[AREA].to_numpy()), np.log(training["peak"].to_numpy())
    power = np.cov(area, peak, bias=True)[0, 1] / area.var() if np.ptp(area) > 0 else 1.0
    return np.exp(peak.mean() + power * (np.log(test[AREA].to_numpy()) - area.mean()))


def _hold_out_events(
    events: pd.DataFrame, predictors: Sequence[str], folds: int, recipe: Recipe
) -> dict[str, float]:
    def fit_and_predict(fold: Fold) -> np.ndarray:
        return recipe.fit(events.iloc[fold.train], predictors).predict(events.iloc[fold.test])

    peak = events["peak"].to_numpy()
    # Dealing the events in order of size stratifies the folds.
    event_folds = group_folds(np.arange(len(events)), folds, recipe.seed, "events", peak)
    return peak_scores(peak, out_of_fold(fit_and_predict, event_folds, len(events)))
