"""From a catchment's record to tested networks and the attributions of its annual floods."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from floodxai.learn.scores import regression_scores
from floodxai.mechanisms import contributions, floods, integrated_gradients, training
from floodxai.mechanisms.catchment import Catchment, windows
from floodxai.mechanisms.engines import engine_for
from floodxai.mechanisms.folds import Fold, split
from floodxai.runtime import executor, feedback


@dataclass(frozen=True)
class Recipe:
    preset: str = "default"
    folds: int = 10
    steps: int = training.STEPS
    seed: int = 0
    device: str = "cpu"
    min_nse: float = 0.5
    first_month: int = 1
    recent_days: int = floods.RESPONSE_DAYS


@dataclass(frozen=True)
class Outcome:
    """Scores on held-out days. Floods are explained only if the NSE is above the limit.

    ``daily`` is the networks' mean attribution, as (event, day, driver).
    """

    site: str
    scores: dict[str, float]
    events: pd.DataFrame | None
    daily: np.ndarray | None
    years_without_flood: Counter[str]
    failure: str | None = None


def catchments_per_batch(recipe: Recipe) -> int:
    if recipe.preset == "paper":
        return 1
    return max(1, engine_for(recipe.device).folds_per_batch() // recipe.folds)


def analyse(catchments: Sequence[Catchment], recipe: Recipe) -> list[Outcome]:
    splits = [split(catchment, recipe.folds, recipe.seed) for catchment in catchments]
    with feedback.step("", 0, 0.75):
        networks = train([fold for folds in splits for fold in folds], recipe)
    cases = list(zip(catchments, splits, np.split(networks, len(catchments)), strict=True))
    with feedback.step("", 0.75, 1), engine_for(recipe.device).session():
        return list(executor.map_threads(lambda case: assess(*case, recipe), cases))


def train(folds: Sequence[Fold], recipe: Recipe) -> np.ndarray:
    engine, on_cpu = engine_for(recipe.device), recipe.device == "cpu"
    if recipe.preset == "paper":
        from floodxai.mechanisms import paper_training

        one = partial(paper_training.train, device=recipe.device)
        return np.stack(list((executor.map_processes if on_cpu else map)(one, folds)))
    groups = [[fold] for fold in folds] if on_cpu else [list(folds)]
    several = partial(training.train, engine=engine, steps=recipe.steps)
    with engine.session():
        return np.concatenate(list(executor.map_threads(several, groups)))


def assess(
    catchment: Catchment, folds: Sequence[Fold], networks: np.ndarray, recipe: Recipe
) -> Outcome:
    with feedback.step("", 0, 0.3):
        held_out = _simulate_held_out(catchment, folds, networks, recipe.device)
    scores = _scores(catchment, folds, held_out)
    if not scores["nse"] > recipe.min_nse:
        return Outcome(catchment.site, scores, None, None, Counter())
    days, skipped = floods.annual_maxima(catchment, recipe.first_month, recipe.recent_days)
    if not len(days):
        return Outcome(catchment.site, scores, None, None, skipped)
    inputs = windows(catchment.drivers, days)
    paper = recipe.preset == "paper"
    steps = integrated_gradients.PAPER_STEPS if paper else integrated_gradients.STEPS
    with feedback.step("", 0.3, 1):
        explanation = integrated_gradients.explain(
            networks, inputs, engine_for(recipe.device), steps
        )
    events = floods.describe(catchment, days, recipe.first_month).assign(
        held_out_peak=held_out[days],
        unit=catchment.unit,
        nse=scores["nse"],
        **contributions.columns(explanation, inputs, recipe.recent_days),
    )
    responds = (explanation.simulated != explanation.baseline).any(axis=1)
    skipped["no network responds to the weather before the flood"] += int((~responds).sum())
    daily = explanation.daily.mean(axis=1)
    return Outcome(catchment.site, scores, events[responds], daily[responds], skipped)


def _simulate_held_out(
    catchment: Catchment, folds: Sequence[Fold], networks: np.ndarray, device: str
) -> np.ndarray:
    """Each day's discharge from the network that never saw it, on a true 180-day window."""
    engine = engine_for(device)

    def simulate(index: int) -> np.ndarray:
        inputs = windows(catchment.drivers, folds[index].test_days)
        return engine.last_outputs(networks[index], inputs)

    simulated = np.full(len(catchment.discharge), np.nan)
    for fold, part in zip(folds, executor.map_threads(simulate, range(len(folds))), strict=True):
        simulated[fold.test_days] = part
    return simulated


def _scores(catchment: Catchment, folds: Sequence[Fold], held_out: np.ndarray) -> dict[str, float]:
    """The naive baseline is the training years' mean for the week of the year."""
    observed, week = (
        catchment.discharge,
        np.minimum(catchment.dates.day_of_year.to_numpy() // 7, 51),
    )
    rows = []
    for fold in folds:
        test, known = fold.test_days, fold.training_days
        days = np.maximum(np.bincount(week[known], minlength=52), 1)
        normal = np.bincount(week[known], observed[known], 52) / days
        guesses = held_out[test], normal[week[test]]
        rows.append([regression_scores(observed[test], guess)["r2"] for guess in guesses])
    table = pd.DataFrame(rows)
    return {"nse": table[0].mean(), "nse_sd": table[0].std(), "baseline_nse": table[1].mean()}
