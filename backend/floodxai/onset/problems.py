"""Sets up what each mode learns from."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from floodxai.onset import forecast_predictors as forecast
from floodxai.onset.calibration import first_issue_day
from floodxai.onset.fitting import Mode
from floodxai.onset.hindcast_predictors import Springs, has_weather
from floodxai.onset.normals import MINIMUM_ONSETS, Normals, describe_gauges
from floodxai.onset.paper_predictors import paper_cases, paper_predictors
from floodxai.onset.predictors import Cases
from floodxai.onset.rule import Onsets, Rule, find_onsets
from floodxai.onset.station_years import StationYears
from floodxai.onset.training import Problem
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError

_ISSUE_STEP_DAYS = 5


def usable_years(years: StationYears, rule: Rule, mode: Mode) -> StationYears:
    """Those with an onset, and with what the mode needs besides."""
    onsets = find_onsets(years, rule)
    usable = np.isfinite(onsets.day)
    for reason, count in pd.Series(onsets.basis[~usable]).value_counts().items():
        feedback.drop("station-years", count, str(reason))
    if mode == "hindcast":
        weather = has_weather(years, rule)
        if not weather.any():
            raise InputError("A hindcast explains onset by the weather, and needs temperature.")
        feedback.drop("station-years", (usable & ~weather).sum(), "spring temperature missing")
        usable &= weather
    if mode != "paper":
        few = pd.Series(usable).groupby(years.site).transform("sum").to_numpy() < MINIMUM_ONSETS
        reason = f"the gauge has fewer than {MINIMUM_ONSETS} onsets"
        feedback.drop("station-years", (usable & few).sum(), reason)
        usable &= ~few
    if len(np.unique(years.year[usable])) < MINIMUM_ONSETS:
        raise InputError(
            f"Training needs gauges with an onset in at least {MINIMUM_ONSETS} years. onset-table "
            "shows each year's onset, or why it has none."
        )
    return years.take(np.flatnonzero(usable))


def set_up(
    mode: Mode, years: StationYears, onsets: Onsets, rule: Rule, gauges: pd.DataFrame
) -> Problem:
    problem = partial(Problem, mode, years.site, years.year, onsets.day, rule)
    if mode == "hindcast":
        return problem(partial(Springs.of(years, rule).cases, onsets.day))
    if mode == "paper":
        river = (
            gauges.reindex(index=years.site, columns=["river"])["river"].astype(object).fillna("")
        )
        predictors = paper_predictors(years, onsets, rule, gauges)
        return problem(partial(paper_cases, predictors, years.site, river.to_numpy(), onsets.day))
    days = range(first_issue_day(rule), int(onsets.day.max()) + 1, _ISSUE_STEP_DAYS)
    known: dict[bytes, Cases] = {}

    def cases(train: np.ndarray) -> Cases:
        # The model with weather forecasts asks for the same folds again.
        if train.tobytes() not in known:
            described = describe_gauges(years, onsets, train)
            known[train.tobytes()] = forecast.forecast_cases(years, described, rule, days)
        return known[train.tobytes()]

    return problem(cases)


def with_weather(problem: Problem, years: StationYears, onsets: Onsets, seed: int) -> Problem:
    """The forecast problem, where each case also has a simulated weather forecast."""

    def cases(train: np.ndarray) -> Cases:
        plain = problem.cases(train)
        normals = Normals.of(describe_gauges(years, onsets, train), years)
        weather = forecast.simulate_weather_forecasts(years, plain, seed)
        return forecast.with_weather_forecast(plain, normals, *weather)

    return replace(problem, cases=cases, with_weather=True)
