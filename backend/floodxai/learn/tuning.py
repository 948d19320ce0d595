"""Searches a learner's settings under a budget, with Optuna."""

from collections.abc import Callable
from typing import Any

import numpy as np

from floodxai.learn import learners


def tune(
    learner: str, score: Callable[[dict[str, Any]], float], trials: int, seed: int
) -> dict[str, Any]:
    """The settings with the highest score in ``trials`` tries. The first try is the defaults.

    ``score`` must use only training data, or the result's validation is worthless.
    """
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=5)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    tried: list[tuple[float, dict[str, Any]]] = [(np.nan_to_num(score({})), {})]
    for _ in range(trials - 1):
        trial = study.ask()
        settings = learners.search_space(learner, trial)
        tried.append((np.nan_to_num(score(settings)), settings))
        study.tell(trial, tried[-1][0])
    return max(tried, key=lambda outcome: outcome[0])[1]
