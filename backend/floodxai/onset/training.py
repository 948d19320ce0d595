"""Validates learners on held-out years, and trains the one that is kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from floodxai.explain.explanation import BASE, PREFIX
from floodxai.learn.learners import Choice, find
from floodxai.learn.validation import Fold
from floodxai.onset import fitting
from floodxai.onset.calibration import Calibration, of_onset_day
from floodxai.onset.predictors import Cases
from floodxai.onset.rule import Rule
from floodxai.runtime import executor
from floodxai.runtime.errors import InputError


@dataclass(frozen=True)
class Problem:
    """``cases(train)`` gives every station-year's cases, learning only from the ``train`` rows."""

    mode: fitting.Mode
    site: np.ndarray
    year: np.ndarray
    onset: np.ndarray
    rule: Rule
    cases: Callable[[np.ndarray], Cases]
    with_weather: bool = False


@dataclass(frozen=True)
class Trained:
    """A learner trained on all years, and what it and the others made of held-out ones.

    ``held_out`` has each case's ``about``, ``observed``, ``fold`` and ``predicted``, with ``low``
    and ``high`` in a forecast. ``by_learner``, ``x`` and ``why`` share its index. ``started`` are
    the cases that were flagged as started, and so not predicted.
    """

    fitted: fitting.Fitted
    calibration: Calibration | None
    held_out: pd.DataFrame
    by_learner: pd.DataFrame
    x: pd.DataFrame
    why: pd.DataFrame
    started: pd.DataFrame


def train(problem: Problem, chosen: Sequence[Choice], folds: Sequence[Fold], seed: int) -> Trained:
    """The first of the learners is kept. It is explained on the years that each fold held out."""
    learners = [find(learner).name for learner in chosen]

    def run(fold: Fold) -> tuple[fitting.Fitted, pd.DataFrame]:
        cases = problem.cases(fold.train)
        cases = cases.where(cases.about["base"].notna())
        waiting = cases.about.get("started_day", cases.about["base"] * np.nan).isna()
        training = cases.where(waiting & cases.about["row"].isin(fold.train))
        models = {
            find(learner).name: fitting.fit(learner, problem.mode, training, problem.onset, seed)
            for learner in (chosen if fold.test.size else chosen[:1])
        }
        kept, test = models[learners[0]], cases.where(cases.about["row"].isin(fold.test))
        if test.about.empty:
            return kept, pd.DataFrame()
        shifts = pd.DataFrame(
            {name: model.shift(test.x) for name, model in models.items()}, test.x.index
        )
        why = kept.explain(test.x).to_frame()
        return kept, pd.concat(
            {"about": test.about, "shift": shifts, "x": test.x, "why": why}, axis=1
        )

    everything = Fold(np.arange(len(problem.year)), np.empty(0, int))
    *outcomes, (fitted, _) = executor.map_tasks(run, [*folds, everything])
    parts = {number: part for number, (_, part) in enumerate(outcomes, 1) if len(part)}
    if len(parts) < 2:
        raise InputError("Too few gauges have onsets in several years to validate a model.")
    table = pd.concat(parts)
    fold, table = table.index.get_level_values(0), table.reset_index(drop=True)
    rows = table["about"]["row"]
    about = table["about"].assign(
        site=problem.site[rows], year=problem.year[rows], observed=problem.onset[rows], fold=fold
    )
    is_started = about.get("started_day", about["base"] * np.nan).notna()
    started, about, table = about[is_started], about[~is_started], table[~is_started]
    predictions = {name: _predict(problem, about, table["shift"][name]) for name in learners}
    held_out = about.join(predictions[learners[0]])
    names = list(fitted.medians)
    why = table["why"].reindex(columns=[*(PREFIX + name for name in names), BASE]).fillna(0)
    why = of_onset_day(why, table["shift"][learners[0]], held_out)
    calibration = None
    if problem.mode == "forecast":
        calibration = Calibration.fit(
            about, table["shift"][learners[0]].to_numpy(), problem.with_weather
        )
        held_out["climatology"] = held_out["climatology"].round()
    by_learner = pd.DataFrame({name: p["predicted"] for name, p in predictions.items()})
    return Trained(fitted, calibration, held_out, by_learner, table["x"][names], why, started)


def _predict(problem: Problem, about: pd.DataFrame, shift: pd.Series) -> pd.DataFrame:
    if problem.mode != "forecast":
        return pd.DataFrame({"predicted": about["base"] + shift, "trust": 1.0})
    parts = []
    for fold in about["fold"].unique():
        own = about["fold"] == fold
        calibration = Calibration.fit(about[~own], shift[~own].to_numpy(), problem.with_weather)
        parts.append(calibration.apply(about[own], shift[own].to_numpy(), problem.rule))
    return pd.concat(parts)
