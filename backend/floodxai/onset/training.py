"""Validates learners on held-out years, scores them beside climatology, and makes the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from floodxai.explain.explanation import BASE, PREFIX
from floodxai.learn.learners import Choice, find
from floodxai.learn.model_file import Card
from floodxai.learn.validation import Fold
from floodxai.onset import fitting, scoring
from floodxai.onset import forecast_predictors as known
from floodxai.onset import hindcast_predictors as past
from floodxai.onset.fitting import PLAIN, WITH_WEATHER, Calibration, Fitted, Mode
from floodxai.onset.hazard import Hazard
from floodxai.onset.model import LEARNERS_PREDICTORS, OnsetDetails, OnsetModel, describe
from floodxai.onset.normals import MINIMUM_ONSETS, Gauge, Normals, describe_gauges
from floodxai.onset.rule import NO_SNOW, NO_SNOW_ADVICE, OnsetRule, Onsets, find_onsets
from floodxai.onset.scoring import Skill
from floodxai.onset.station_years import StationYears
from floodxai.runtime import executor, feedback
from floodxai.runtime.errors import InputError

_ISSUE_STEP_DAYS = 5
# Forecasts are scored from this many days before the search starts.
_FIRST_SCORED_DAYS = 30


def usable_years(years: StationYears, rule: OnsetRule, mode: Mode) -> tuple[StationYears, Onsets]:
    """Those with an onset, and with what the mode needs besides."""
    onsets = find_onsets(years, rule)
    usable = np.isfinite(onsets.day)
    for reason, count in pd.Series(onsets.basis[~usable]).value_counts().items():
        feedback.drop("station-years", count, str(reason))
    if (onsets.basis == NO_SNOW).all():
        raise InputError(f"No gauge has a spring rise to learn. {NO_SNOW_ADVICE}")
    if mode == "hindcast":
        weather = past.has_weather(years, rule)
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
    return years.take(usable), onsets.take(usable)


class Problem:
    """What one mode learns from. What is usual at a gauge is learnt inside each fold."""

    def __init__(
        self,
        mode: Mode,
        years: StationYears,
        onsets: Onsets,
        gauges: pd.DataFrame,
        rule: OnsetRule,
        *,
        seed: int = 0,
        score_every: int = 15,
    ) -> None:
        self.mode, self.years, self.onsets, self.rule = mode, years, onsets, rule
        self.gauges, self.seed = gauges.loc[pd.unique(years.site)], seed
        self.takes_weather = mode == "forecast" and past.has_weather(years, rule).any()
        end = int(onsets.day.max()) + 1
        self._trained_days = range(fitting.first_issue_day(rule), end, _ISSUE_STEP_DAYS)
        first_scored = rule.search_start - _FIRST_SCORED_DAYS // score_every * score_every
        self._scored_days = [day for day in range(first_scored, end, score_every) if day > 0]
        if mode == "hindcast":
            self._springs = past.Springs.of(years, rule)
        if mode == "paper":
            self._paper_predictors = past.paper_predictors(years, onsets, rule, self.gauges)
        # Every model of a forecast uses these. functools.cache cannot be sent to a cluster.
        self._forecast_inputs: dict[bytes, tuple[dict[str, Gauge], Normals, pd.DataFrame]] = {}

    def normals(self, train: np.ndarray) -> dict[str, Any]:
        """What the ``train`` rows show to be usual, under its name in the model's details."""
        if self.mode == "forecast":
            return {"gauges": self.forecast_inputs(train)[0]}
        if self.mode == "hindcast":
            return {"springs": self._springs.normals(self.onsets.day, train)}
        site, onset = self.years.site[train], self.onsets.day[train]
        return {"rivers": past.RiverNormals.of(site, onset, self.gauges)}

    def forecast_inputs(self, train: np.ndarray) -> tuple[dict[str, Gauge], Normals, pd.DataFrame]:
        """The gauges and normals of the ``train`` rows, and every station-year's cases."""
        if (key := train.tobytes()) not in self._forecast_inputs:
            gauges = describe_gauges(self.years, self.onsets, train)
            normals = Normals.of(gauges, self.years)
            days = sorted({*self._trained_days, *self._scored_days})
            cases = known.forecast_cases(self.years, normals, self.rule, days)
            self._forecast_inputs[key] = gauges, normals, cases
        return self._forecast_inputs[key]

    def cases(self, train: np.ndarray, with_weather: bool = False) -> pd.DataFrame:
        """Every station-year's cases, with the normals of the ``train`` rows alone."""
        if self.mode == "hindcast":
            return self._springs.cases(self.normals(train)["springs"])
        if self.mode == "paper":
            rivers = self.normals(train)["rivers"]
            return rivers.cases(self._paper_predictors, self.years.site, self.gauges)
        _, normals, cases = self.forecast_inputs(train)
        if not with_weather:
            return cases
        weather = known.simulate_weather_forecasts(self.years, cases, self.seed)
        return known.with_weather_forecast(cases, normals, *weather)

    def labelled_cases(self, train: np.ndarray, with_weather: bool = False) -> pd.DataFrame:
        """The cases of the gauges that ``train`` has, with whose they are and what was observed."""
        cases = self.cases(train, with_weather).dropna(subset="base")
        row, years = cases["row"], self.years
        labels = {"site": years.site[row], "year": years.year[row], "is_south": years.is_south[row]}
        return cases.assign(**labels, observed=self.onsets.day[row])

    def is_trained_on(self, cases: pd.DataFrame) -> pd.Series:
        return cases["issue_day"].isin(self._trained_days)

    def is_scored(self, cases: pd.DataFrame) -> pd.Series:
        return cases["issue_day"].isin(self._scored_days) & scoring.is_to_come(cases)


@dataclass(frozen=True)
class Trained:
    """A model trained on all years, and what it and the others made of held-out ones.

    Attributes:
        fitted: The model that is kept.
        held_out: The cases, with ``site``, ``year``, ``fold`` and the ``observed`` onset.
        scored: Those that count, with their prediction and its ``why_`` columns.
        by_learner: Each learner's scores.
        by_issue_day: A forecast's scores, and how the final onset judged its flag.
    """

    fitted: Fitted | Hazard
    held_out: pd.DataFrame
    scored: pd.DataFrame
    by_learner: list[dict[str, Any]]
    by_issue_day: list[dict[str, Any]]

    @property
    def predictors(self) -> list[str]:
        """Those that it has without a weather forecast."""
        return [name for name in self.fitted.predictors if name in self.held_out]


def with_last_fit(problem: Problem, folds: Sequence[Fold]) -> list[Fold]:
    """The folds, and then one that holds nothing out."""
    return [*folds, Fold(np.arange(len(problem.years)), np.empty(0, int))]


def joined_folds(held_out: Sequence[pd.DataFrame]) -> pd.DataFrame:
    parts = [part.assign(fold=fold) for fold, part in enumerate(held_out, 1) if len(part)]
    if len(parts) < 2:
        raise InputError("Too few gauges have onsets in several years to validate a model.")
    return pd.concat(parts)


def train(
    problem: Problem, chosen: Sequence[Choice], folds: Sequence[Fold], with_weather: bool = False
) -> Trained:
    """The first of the learners is kept. It is explained on the years that each fold held out."""
    names, is_forecast = [find(learner).name for learner in chosen], problem.mode == "forecast"

    def run(fold: Fold) -> tuple[Fitted, pd.DataFrame]:
        cases = problem.labelled_cases(fold.train, with_weather)
        training, test = (cases[cases["row"].isin(rows)] for rows in fold)
        if is_forecast:
            training = training[problem.is_trained_on(training) & _is_waiting(training)]
        predictors = training.loc[:, training.columns.isin(LEARNERS_PREDICTORS)]
        shift = (training["observed"] - training["base"]).to_numpy()
        kept, *others = (
            fitting.fit(learner, problem.mode, predictors, shift, problem.seed)
            for learner in (chosen if len(test) else chosen[:1])
        )
        if test.empty:
            return kept, test
        shifts = {name: own.shift(test) for name, own in zip(names, [kept, *others], strict=True)}
        return kept, test.assign(**shifts).join(kept.why(test))

    *outcomes, (fitted, _) = executor.map_tasks(run, with_last_fit(problem, folds))
    cases = joined_folds([part for _, part in outcomes])
    shifts = cases.reindex(columns=[*(PREFIX + name for name in fitted.predictors), BASE]).fillna(0)
    cases = cases.drop(columns=cases.filter(like=PREFIX).columns)
    asked = cases[_is_waiting(cases)] if is_forecast else cases
    days = {name: _held_out_days(problem, asked, asked[name], with_weather) for name in names}
    why = fitting.of_onset_day(shifts.loc[asked.index], asked, asked[names[0]], days[names[0]])
    counted = cases[problem.is_scored(cases)] if is_forecast else cases
    scored, by_issue_day = {name: counted.join(days[name]) for name in names}, []
    if is_forecast:
        bounds = scoring.started_bounds(cases)
        scored = {name: scoring.with_false_starts(own, bounds) for name, own in scored.items()}
        by_issue_day = scoring.by_issue_day(scored[names[0]], cases)
        calibration = Calibration.fit(asked, asked[names[0]], with_weather)
        learnt = {"calibration": calibration, "skill": Skill.of(by_issue_day)}
        fitted = Fitted(fitted.model, fitted.variant.model_copy(update=learnt))
    by_learner = [{"learner": name, **scoring.scores(own)} for name, own in scored.items()]
    return Trained(fitted, cases, scored[names[0]].join(why), by_learner, by_issue_day)


def _is_waiting(cases: pd.DataFrame) -> pd.Series:
    return scoring.is_to_come(cases) & ~cases["started"]


def _held_out_days(
    problem: Problem, cases: pd.DataFrame, shift: pd.Series, with_weather: bool
) -> pd.DataFrame:
    """Each fold's forecasts are calibrated on the other folds."""
    if problem.mode != "forecast":
        return fitting.to_days(cases, shift, None, problem.rule)
    parts = []
    for fold in cases["fold"].unique():
        own = cases["fold"] == fold
        calibration = Calibration.fit(cases[~own], shift[~own], with_weather)
        parts.append(fitting.to_days(cases[own], shift[own], calibration, problem.rule))
    return pd.concat(parts)


def make_model(problem: Problem, plain: Trained, with_weather: Trained | None) -> OnsetModel:
    """What was trained on all years, with its held-out scores without a weather forecast."""
    overall, is_forecast = scoring.scores(plain.scored), problem.mode == "forecast"
    if is_forecast:
        overall |= scoring.detection(plain.held_out, problem.rule)
        overall |= scoring.near_the_onset(plain.scored)
    both = {PLAIN: plain.fitted, WITH_WEATHER: with_weather and with_weather.fitted}
    learners = {name: own for name, own in both.items() if isinstance(own, Fitted)}
    details = OnsetDetails(
        mode=problem.mode,
        rule=problem.rule,
        years=np.unique(problem.years.year).tolist(),
        variants={name: own.variant for name, own in learners.items()},
        hazard=plain.fitted if isinstance(plain.fitted, Hazard) else None,
        started_bounds=scoring.started_bounds(plain.held_out) if is_forecast else (0, 0),
        southern=pd.unique(problem.years.site[problem.years.is_south]).tolist(),
        **problem.normals(np.arange(len(problem.years))),
    )
    features, folds = describe(plain.predictors), plain.held_out["fold"].nunique()
    card = Card(
        workflow=OnsetModel.workflow,
        learner=plain.by_learner[0]["learner"],
        features=[f.with_range(plain.held_out[f.name].to_numpy()) for f in features],
        validation=f"{folds} folds of whole years, in {problem.mode} mode",
        scores=dict(overall),
        seed=problem.seed,
    )
    return OnsetModel(card, details, {name: own.model for name, own in learners.items()})
