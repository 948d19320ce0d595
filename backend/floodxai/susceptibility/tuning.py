"""Tunes a learner inside whatever samples it is trained on."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from floodxai.learn.learners import search_space
from floodxai.learn.scores import auc
from floodxai.learn.tuning import tune
from floodxai.learn.validation import out_of_fold
from floodxai.susceptibility.evaluation import Design, Fit, held_out_scores
from floodxai.susceptibility.recipes import Recipe
from floodxai.susceptibility.sampling import Samples
from floodxai.susceptibility.scorer import Scorer

INNER_FOLDS = 3


def tuned_fit(recipe: Recipe, trials: int, design: Design) -> Fit:
    """A fit that first searches settings on blocks of its own samples, never the outer test's."""
    if not trials:
        return recipe.fit
    space = search_space(recipe.learner)

    def fit(samples: Samples) -> Scorer:
        splits = replace(design.splitter, folds=INNER_FOLDS).split(samples.positions_m, samples.y)
        folds = [fold for fold in splits if len(set(samples.y[fold.train])) == 2]

        def score(settings: dict[str, Any]) -> float:
            candidate = recipe.with_settings(settings)
            scores = out_of_fold(
                partial(held_out_scores, candidate.fit, samples), folds, len(samples.y)
            )
            tested = ~np.isnan(scores)
            return auc(samples.y[tested], scores[tested])

        best = tune(score, space, sampler="tpe", trials=trials, seed=recipe.seed) if folds else {}
        return recipe.with_settings(best).fit(samples)

    return fit
