"""The paper's protocol (its sections 3b and 4a): random splits of events, and random search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from floodxai.learn import learners
from floodxai.learn.scores import regression_scores
from floodxai.learn.tuning import tune
from floodxai.learn.validation import Fold, group_folds, out_of_fold, stratified_split
from floodxai.peaks.model import PeakModel, Recipe
from floodxai.runtime import feedback

INNER_FOLDS = 4
HELD_SHARE = 0.15
ALLOWED_LOSS = 0.15


@dataclass(frozen=True)
class Repeat:
    recipe: Recipe
    model: PeakModel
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
    test_rows: np.ndarray


def paper_search(
    events: pd.DataFrame,
    predictors: Sequence[str],
    learner: str,
    trials: int,
    repeats: int,
    seed: int,
) -> Search:
    feedback.say(f"The paper's search fits {repeats * (trials * INNER_FOLDS + 1):,} models.")
    generator, peak = np.random.default_rng(seed), events["peak"].to_numpy(float)
    rest, test = stratified_split(peak, HELD_SHARE, generator)
    done = []
    for number in range(repeats):
        with feedback.step("", number / repeats, (number + 1) / repeats):
            split = stratified_split(peak[rest], HELD_SHARE / (1 - HELD_SHARE), generator)
            training, validation = (events.iloc[rest[rows]] for rows in split)
            recipe = _best_recipe(
                training, predictors, learner, trials, int(generator.integers(2**31))
            )
            model = recipe.fit(training, predictors)
            r2 = (_r2(part, model.predict(part)) for part in (training, validation))
            done.append(Repeat(recipe, model, next(r2), next(r2), model.importance(training)))
    return Search(done, choose(done), test)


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


def _best_recipe(
    events: pd.DataFrame, predictors: Sequence[str], learner: str, trials: int, seed: int
) -> Recipe:
    folds = group_folds(np.arange(len(events)), INNER_FOLDS, seed, "events")

    tree_count = "iterations" if learner == "catboost" else "n_estimators"

    def space(trial: Any) -> learners.Settings:
        settings = learners.search_space(learner)(trial)
        return settings | {tree_count: trial.suggest_int("trees", 50, 300)}

    def skill(settings: learners.Settings) -> float:
        recipe = Recipe(learner, settings, seed, raw_peak=True)

        def fit_and_predict(fold: Fold) -> np.ndarray:
            return recipe.fit(events.iloc[fold.train], predictors).predict(events.iloc[fold.test])

        return _r2(events, out_of_fold(fit_and_predict, folds, len(events)))

    best = tune(skill, space, sampler="random", trials=trials, seed=seed)
    return Recipe(learner, best, seed, raw_peak=True)


def _r2(events: pd.DataFrame, predicted: np.ndarray) -> float:
    return regression_scores(events["peak"].to_numpy(), predicted)["r2"]
