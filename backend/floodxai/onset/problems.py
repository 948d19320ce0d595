"""Sets up what each mode learns from."""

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
    mode: Mode, years: StationYears, onsets: Onsets, rule: Rule, gauges: pd.DataFrame, seed: int
) -> list[Problem]:
    """The mode's problem; then, for a forecast from weather, the same with weather forecasts."""
    problem = partial(Problem, mode, years.site, years.year, onsets.day, rule)
    if mode == "hindcast":
        return [problem(partial(Springs.of(years, rule).cases, onsets.day))]
    if mode == "paper":
        river = gauges.reindex(index=years.site, columns=["river"])["river"].astype(object)
        predictors = paper_predictors(years, onsets, rule, gauges)
        rivers = river.fillna("").to_numpy()
        return [problem(partial(paper_cases, predictors, years.site, rivers, onsets.day))]
    days = range(first_issue_day(rule), int(onsets.day.max()) + 1, _ISSUE_STEP_DAYS)

    # A plain dict, because functools.cache cannot be sent to a cluster.
    made: dict[tuple[int, ...], tuple[Cases, Normals]] = {}

    def known(train: tuple[int, ...]) -> tuple[Cases, Normals]:
        if train not in made:
            normals = Normals.of(describe_gauges(years, onsets, np.array(train)), years)
            made[train] = forecast.forecast_cases(years, normals, rule, days), normals
        return made[train]

    def with_weather(train: np.ndarray) -> Cases:
        cases, normals = known(tuple(train))
        weather = forecast.simulate_weather_forecasts(years, cases, seed)
        return forecast.with_weather_forecast(cases, normals, *weather)

    plain = problem(lambda train: known(tuple(train))[0])
    return [plain, problem(with_weather, True)] if has_weather(years, rule).any() else [plain]
