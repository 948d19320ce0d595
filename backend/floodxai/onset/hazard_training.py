"""Validates the daily hazard on held-out years, and fits it to all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from floodxai.learn.validation import Fold
from floodxai.onset import hazard, links, scoring
from floodxai.onset.forecast_predictors import simulate_weather_forecasts
from floodxai.onset.hazard import Hazard
from floodxai.onset.melt import Melt
from floodxai.onset.scoring import Skill
from floodxai.onset.training import Problem, Trained, joined_folds, with_last_fit
from floodxai.runtime import executor


class _Outcome(NamedTuple):
    """A fold's held-out cases, and the distributions of those that got a forecast."""

    hazard: Hazard
    cases: pd.DataFrame
    plain: list[pd.DataFrame]
    with_weather: list[pd.DataFrame]


def train(problem: Problem, folds: Sequence[Fold]) -> tuple[Trained, Trained | None]:
    """The results without a weather forecast, and with simulated ones if it can use any."""
    *outcomes, last = executor.map_tasks(
        lambda fold: _run(problem, fold), with_last_fit(problem, folds)
    )
    cases = joined_folds([outcome.cases for outcome in outcomes])
    plain = hazard.joined([own for outcome in outcomes for own in outcome.plain])
    fold, observed = cases["fold"][plain.index], cases["observed"]
    # Each fold's distributions are widened by what the other folds call for.
    widenings = {k: hazard.best_widening(plain[fold != k], observed) for k in fold.unique()}
    bounds = scoring.started_bounds(cases)

    def scored(distribution: pd.DataFrame) -> pd.DataFrame:
        days = pd.concat(
            hazard.summarise(distribution[fold == k], cases["issue_day"], widening)
            for k, widening in widenings.items()
        )
        return scoring.with_false_starts(cases[problem.is_scored(cases)].join(days), bounds)

    tables = [scored(plain)]
    if aided := [own for outcome in outcomes for own in outcome.with_weather]:
        tables.append(scored(hazard.joined(aided)))
    by_day = [scoring.by_issue_day(table, cases) for table in tables]
    learnt = dict(zip(("skill", "skill_with_weather"), map(Skill.of, by_day), strict=False))
    fitted = last.hazard.model_copy(
        update={"widening": hazard.best_widening(plain, observed), **learnt}
    )
    without, *with_weather = (
        Trained(fitted, cases, table, [{"learner": hazard.NAME, **scoring.scores(table)}], rows)
        for table, rows in zip(tables, by_day, strict=True)
    )
    return without, next(iter(with_weather), None)


def _run(problem: Problem, fold: Fold) -> _Outcome:
    years, rule = problem.years, problem.rule
    gauges, normals, _ = problem.forecast_inputs(fold.train)
    cases = problem.labelled_cases(fold.train)
    cases = cases[cases["row"].isin(fold.test) | problem.is_trained_on(cases)]
    stages = links.Stages.fit(cases[cases["row"].isin(fold.train)])
    cases = links.with_links(cases, gauges, stages)
    cases["recent_weather"] = cases["temperature_5d"]
    test = cases[cases["row"].isin(fold.test)]
    waiting = test[problem.is_scored(test) & ~test["started"]]
    melt = Melt(years, gauges, normals, waiting["issue_day"].unique().tolist())
    fitted = hazard.fit(cases[cases["row"].isin(fold.train)], stages, melt, rule, problem.seed)
    plain, why, aided = [], [], []
    for outlook in hazard.outlooks(fitted, waiting, melt, rule):
        plain.append(outlook.distribution())
        why.append(outlook.why())
    if "coming_weather" in fitted.predictors:
        coming = np.stack(simulate_weather_forecasts(years, waiting, problem.seed))[:, :, None]
        aided = [own.distribution() for own in hazard.outlooks(fitted, waiting, melt, rule, coming)]
    return _Outcome(fitted, test.join(pd.concat(why)) if why else test, plain, aided)
