"""The one search for a learner's settings."""

import threading
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from floodxai.learn.learners import Settings
from floodxai.runtime import executor

_logging = threading.Lock()


def tune(
    score: Callable[[Settings], float],
    space: Any,
    *,
    sampler: Literal["tpe", "random", "grid"],
    trials: int | None,
    seed: int,
) -> Settings:
    """The settings with the highest score.

    Args:
        score: Rates settings. It must use only training data, or validation is worthless.
        space: For a grid, the values of each setting. Otherwise a function that draws settings
            from an Optuna trial, as ``learners.search_space`` gives.
        sampler: ``tpe`` tries the defaults, and then learns from each trial where to look next
            (Bergstra et al. 2011). ``random`` and ``grid`` run their trials side by side.
        trials: How many settings to try. A grid is sampled if it has more, and whole with None.
        seed: Of the draws.
    """
    if sampler == "grid":
        tried = grid_points(space, trials, seed)
    elif trials is None:
        raise ValueError("only a grid can be searched whole")
    elif sampler == "random":
        study = _study(sampler, seed)
        tried = [space(study.ask()) for _ in range(trials)]
    else:
        study, tried = _study(sampler, seed), [{}]
        scores = [np.nan_to_num(score({}))]
        for _ in range(trials - 1):
            trial = study.ask()
            tried.append(space(trial))
            scores.append(np.nan_to_num(score(tried[-1])))
            study.tell(trial, scores[-1])
        return tried[int(np.argmax(scores))]
    scores = list(executor.map_tasks(score, tried))
    return tried[int(np.argmax(np.nan_to_num(scores, nan=-np.inf)))]


def grid_points(grid: dict[str, list[Any]], trials: int | None, seed: int) -> list[Settings]:
    """The whole grid, or ``trials`` seeded draws from it, in the grid's order."""
    from sklearn.model_selection import ParameterGrid

    points = ParameterGrid(grid)
    drawn = np.random.default_rng(seed).permutation(len(points))[:trials]
    return [points[index] for index in np.sort(drawn)]


def _study(sampler: str, seed: int) -> Any:
    import optuna

    if sampler == "tpe":
        drawer = optuna.samplers.TPESampler(seed=seed, n_startup_trials=5)
    else:
        drawer = optuna.samplers.RandomSampler(seed)
    # Optuna announces each new study, and its log level belongs to the whole process.
    with _logging:
        level = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        try:
            return optuna.create_study(direction="maximize", sampler=drawer)
        finally:
            optuna.logging.set_verbosity(level)
