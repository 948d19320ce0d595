"""Fits the regressions, and measures them on basins that they have not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from floodxai.learn import learners
from floodxai.learn.scores import regression_scores
from floodxai.learn.tuning import tune
from floodxai.learn.validation import Fold, group_folds, out_of_fold, stratified_split
from floodxai.peaks.columns import LACKING, group_of
from floodxai.peaks.evaluation import HeldOut, peak_scores
from floodxai.peaks.regression import PeakRegression, RegressionSettings
from floodxai.runtime import executor, feedback
from floodxai.series.attributes import AREA

INNER_FOLDS = 4
HELD_SHARE = 0.15
ALLOWED_LOSS = 0.15


@dataclass(frozen=True)
class Validation:
    """How the regressions did on basins that they had not seen, and on random events.

    ``held_out`` has the variants of ``columns.LACKING``, "all" and "pruned" (one of which is
    "main"), and "area". ``importance`` has a column for each fold, or repeat of a search.
    """

    held_out: Mapping[str, HeldOut]
    importance: pd.DataFrame
    random_split: dict[str, float]

    @cached_property
    def scores(self) -> dict[str, dict[str, float]]:
        return {name: held_out.scores() for name, held_out in self.held_out.items()}

    @property
    def shares(self) -> pd.Series:
        """Each predictor's mean importance, the largest first."""
        return self.importance.mean(axis=1).sort_values(ascending=False, kind="stable")

    def summary(self) -> dict[str, Any]:
        """The scores and importances under the names that a result gives them."""
        by_prefix = {
            "": self.scores["main"],
            "random_split_": self.random_split,
            "baseline_": self.scores["area"],
            "pruned_": self.scores["pruned"],
        }
        return {
            **{prefix + name: own[name] for prefix, own in by_prefix.items() for name in own},
            "pruned_predictors": above_mean(self.shares),
            "importance": self.shares.to_dict(),
            "importance_by_group": self.shares.groupby(group_of).sum().to_dict(),
        }


def above_mean(importance: pd.Series) -> list[str]:
    """The predictors of the pruned model. The area always stays."""
    kept = (importance >= importance.mean() - 1e-12) | (importance.index == AREA)
    return list(importance.index[kept])


def fit_variants(
    main: PeakRegression, events: pd.DataFrame, settings: RegressionSettings
) -> dict[str, PeakRegression]:
    """A regression for each set of ``columns.LACKING``. Sets that leave the same share one."""
    variants, latest = {}, main
    for name, lacking in LACKING.items():
        if lacking & set(latest.predictors):
            latest = settings.fit(events, [n for n in latest.predictors if n not in lacking])
        variants[name] = latest
    return variants


def hold_out_basins(
    events: pd.DataFrame,
    predictors: Sequence[str],
    folds: Sequence[Fold],
    settings: RegressionSettings,
    *,
    prune: bool,
) -> tuple[dict[str, HeldOut], pd.DataFrame]:
    """Each regression's predictions for unseen basins, and each fold's importances."""

    def run(fold: Fold) -> tuple[dict[str, np.ndarray], pd.Series]:
        training, test = events.iloc[fold.train], events.iloc[fold.test]
        whole = settings.fit(training, predictors)
        importance = whole.importance(training)
        pruned = settings.fit(training, above_mean(importance))
        models = fit_variants(pruned if prune else whole, training, settings)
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


def hold_out_events(
    events: pd.DataFrame, predictors: Sequence[str], folds: int, settings: RegressionSettings
) -> dict[str, float]:
    """Scores on random events, as in the paper, whose basins are also in training."""
    peak = events["peak"].to_numpy()
    # Dealing the events in order of size stratifies the folds.
    event_folds = group_folds(np.arange(len(events)), folds, settings.seed, "events", peak)
    return peak_scores(peak, _cross_validated(events, predictors, event_folds, settings))


def _cross_validated(
    events: pd.DataFrame,
    predictors: Sequence[str],
    folds: Sequence[Fold],
    settings: RegressionSettings,
) -> np.ndarray:
    def fit_and_predict(fold: Fold) -> np.ndarray:
        return settings.fit(events.iloc[fold.train], predictors).predict(events.iloc[fold.test])

    return out_of_fold(fit_and_predict, folds, len(events))


@dataclass(frozen=True)
class Repeat:
    settings: RegressionSettings
    regression: PeakRegression
    training_r2: float
    validation_r2: float
    importance: pd.Series

    @property
    def loss(self) -> float:
        return self.training_r2 - self.validation_r2


@dataclass(frozen=True)
class Search:
    repeats: Sequence[Repeat]
    best: Repeat
    test_scores: dict[str, float]


def paper_search(
    events: pd.DataFrame,
    predictors: Sequence[str],
    *,
    learner: str,
    trials: int,
    repeats: int,
    seed: int,
) -> Search:
    """The paper's protocol (its sections 3b and 4a): random splits of events, and random search."""
    feedback.say(f"The paper's search fits {repeats * (trials * INNER_FOLDS + 1):,} models.")
    generator, peak = np.random.default_rng(seed), events["peak"].to_numpy(float)
    rest, test = stratified_split(peak, HELD_SHARE, generator)
    done = []
    for number in range(repeats):
        with feedback.step("", number / repeats, (number + 1) / repeats):
            split = stratified_split(peak[rest], HELD_SHARE / (1 - HELD_SHARE), generator)
            training, validation = (events.iloc[rest[rows]] for rows in split)
            own_seed = int(generator.integers(2**31))
            settings = _best_settings(training, predictors, learner, trials=trials, seed=own_seed)
            regression = settings.fit(training, predictors)
            training_r2 = _r2(training, regression.predict(training))
            validation_r2 = _r2(validation, regression.predict(validation))
            importance = regression.importance(training)
            done.append(Repeat(settings, regression, training_r2, validation_r2, importance))
    best = choose(done)
    return Search(done, best, peak_scores(peak[test], best.regression.predict(events.iloc[test])))


def choose(repeats: Sequence[Repeat]) -> Repeat:
    """The best validation R² among the models that lose under 0.15 of R² from training."""
    if steady := [repeat for repeat in repeats if repeat.loss < ALLOWED_LOSS]:
        return max(steady, key=lambda repeat: repeat.validation_r2)
    least = min(repeats, key=lambda repeat: repeat.loss)
    feedback.warn(
        f"Every repeat lost {ALLOWED_LOSS} or more of R² from training to validation, so the one "
        f"that lost least ({least.loss:.2f}) was taken."
    )
    return least


def _best_settings(
    events: pd.DataFrame, predictors: Sequence[str], learner: str, *, trials: int, seed: int
) -> RegressionSettings:
    folds = group_folds(np.arange(len(events)), INNER_FOLDS, seed, "events")
    tree_count = "iterations" if learner == "catboost" else "n_estimators"

    def space(trial: Any) -> learners.Settings:
        settings = learners.search_space(learner)(trial)
        return settings | {tree_count: trial.suggest_int("trees", 50, 300)}

    def skill(hyperparameters: learners.Settings) -> float:
        settings = RegressionSettings(learner, hyperparameters, seed, raw_peak=True)
        return _r2(events, _cross_validated(events, predictors, folds, settings))

    best = tune(skill, space, sampler="random", trials=trials, seed=seed)
    return RegressionSettings(learner, best, seed, raw_peak=True)


def _r2(events: pd.DataFrame, predicted: np.ndarray) -> float:
    return regression_scores(events["peak"].to_numpy(), predicted)["r2"]
