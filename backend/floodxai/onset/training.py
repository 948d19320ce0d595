"""Validates learners on held-out years, scores them beside climatology, and makes the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from floodxai.explain.explanation import BASE, PREFIX
from floodxai.learn.intervals import error_bounds
from floodxai.learn.learners import Choice, find
from floodxai.learn.model_file import Card
from floodxai.learn.scores import regression_scores
from floodxai.learn.validation import Fold
from floodxai.onset import fitting
from floodxai.onset import forecast_predictors as known
from floodxai.onset import hindcast_predictors as past
from floodxai.onset.fitting import PLAIN, Calibration, Fitted, Mode, Skill
from floodxai.onset.forecast_predictors import MINIMUM_ONSETS
from floodxai.onset.model import PREDICTORS, OnsetDetails, OnsetModel, describe
from floodxai.onset.rule import OnsetRule, find_onsets
from floodxai.onset.station_years import StationYears
from floodxai.runtime import executor, feedback
from floodxai.runtime.errors import InputError

_ISSUE_STEP_DAYS, _SCORED_EVERY_DAYS = 5, 15


def usable_years(years: StationYears, rule: OnsetRule, mode: Mode) -> StationYears:
    """Those with an onset, and with what the mode needs besides."""
    onsets = find_onsets(years, rule)
    usable = np.isfinite(onsets.day)
    for reason, count in pd.Series(onsets.basis[~usable]).value_counts().items():
        feedback.drop("station-years", count, str(reason))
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
    return years.take(usable)


class Problem:
    """What one mode learns from. What is usual at a gauge is learnt inside each fold."""

    def __init__(
        self, mode: Mode, years: StationYears, gauges: pd.DataFrame, rule: OnsetRule, seed: int
    ) -> None:
        self.mode, self.years, self.rule, self.seed = mode, years, rule, seed
        self.onsets, self.gauges = find_onsets(years, rule), gauges.loc[pd.unique(years.site)]
        self.takes_weather = mode == "forecast" and past.has_weather(years, rule).any()
        if mode == "hindcast":
            self._springs = past.Springs.of(years, rule)
        # Both of a forecast's learners use these. functools.cache cannot be sent to a cluster.
        self._forecast_cases: dict[bytes, tuple[pd.DataFrame, known.Normals]] = {}

    def normals(self, train: np.ndarray) -> dict[str, Any]:
        """What the ``train`` rows show to be usual, under its name in the model's details."""
        if self.mode == "forecast":
            return {"gauges": known.describe_gauges(self.years, self.onsets, train)}
        if self.mode == "hindcast":
            return {"springs": self._springs.normals(self.onsets.day, train)}
        site, onset = self.years.site[train], self.onsets.day[train]
        return {"rivers": past.RiverNormals.of(site, onset, self.gauges)}

    def cases(self, train: np.ndarray, with_weather: bool = False) -> pd.DataFrame:
        """Every station-year's cases, with the normals of the ``train`` rows alone."""
        years, rule = self.years, self.rule
        if self.mode == "hindcast":
            return self._springs.cases(self.normals(train)["springs"])
        if self.mode == "paper":
            predictors = past.paper_predictors(years, self.onsets, rule, self.gauges)
            return self.normals(train)["rivers"].cases(predictors, years.site, self.gauges)
        if (key := train.tobytes()) not in self._forecast_cases:
            normals = known.Normals.of(self.normals(train)["gauges"], years)
            last_day = int(self.onsets.day.max())
            days = range(fitting.first_issue_day(rule), last_day + 1, _ISSUE_STEP_DAYS)
            self._forecast_cases[key] = known.forecast_cases(years, normals, rule, days), normals
        cases, normals = self._forecast_cases[key]
        if not with_weather:
            return cases
        weather = known.simulate_weather_forecasts(years, cases, self.seed)
        return known.with_weather_forecast(cases, normals, *weather)


@dataclass(frozen=True)
class Trained:
    """A learner trained on all years, and what it and the others made of held-out ones.

    Attributes:
        fitted: The learner that is kept.
        held_out: The cases, with ``site``, ``year``, ``fold``, the ``observed`` onset, the columns
            of ``fitting.to_days`` and the ``why_`` columns.
        scored: Those that count. A forecast is scored every 15 days, from 30 before the season.
        started: The cases that were flagged as started, and so not predicted.
        by_learner: Each learner's scores.
        by_issue_day: A forecast's scores, and how the final onset judged its flag.
    """

    fitted: Fitted
    held_out: pd.DataFrame
    scored: pd.DataFrame
    started: pd.DataFrame
    by_learner: list[dict[str, Any]]
    by_issue_day: list[dict[str, Any]]


def train(
    problem: Problem, chosen: Sequence[Choice], folds: Sequence[Fold], with_weather: bool = False
) -> Trained:
    """The first of the learners is kept. It is explained on the years that each fold held out."""
    names = [find(learner).name for learner in chosen]

    def run(fold: Fold) -> tuple[Fitted, pd.DataFrame]:
        cases = problem.cases(fold.train, with_weather).dropna(subset="base")
        cases = cases.assign(observed=problem.onsets.day[cases["row"]])
        training = cases[cases["row"].isin(fold.train) & ~_has_started(cases)]
        test = cases[cases["row"].isin(fold.test)]
        predictors = training.loc[:, training.columns.isin(PREDICTORS)]
        shift = (training["observed"] - training["base"]).to_numpy()
        kept, *others = (
            fitting.fit(learner, problem.mode, predictors, shift, problem.seed)
            for learner in (chosen if len(test) else chosen[:1])
        )
        if test.empty:
            return kept, test
        shifts = {name: own.shift(test) for name, own in zip(names, [kept, *others], strict=True)}
        return kept, test.assign(**shifts).join(kept.why(test))

    everything = Fold(np.arange(len(problem.years)), np.empty(0, int))
    *outcomes, (fitted, _) = executor.map_tasks(run, [*folds, everything])
    parts = [part.assign(fold=fold) for fold, (_, part) in enumerate(outcomes, 1) if len(part)]
    if len(parts) < 2:
        raise InputError("Too few gauges have onsets in several years to validate a model.")
    cases = pd.concat(parts, ignore_index=True)
    cases = cases.assign(
        site=problem.years.site[cases["row"]], year=problem.years.year[cases["row"]]
    )
    started, cases = cases[_has_started(cases)], cases[~_has_started(cases)]

    days = {name: _held_out_days(problem, cases, cases[name], with_weather) for name in names}
    shift, why = cases[names[0]], [*(PREFIX + name for name in fitted.variant.medians), BASE]
    cases[why] = fitting.of_onset_day(cases.reindex(columns=why).fillna(0), shift, days[names[0]])
    scored, by_issue_day = cases.join(days[names[0]]), []
    if problem.mode == "forecast":
        since = scored["issue_day"] - problem.rule.search_start
        scored = scored[(since >= -2 * _SCORED_EVERY_DAYS) & (since % _SCORED_EVERY_DAYS == 0)]
        scored = scored.round({"climatology": 0})
        by_issue_day = _by_issue_day(scored, started)
        skill = [Skill(**{name: row[name] for name in Skill.model_fields}) for row in by_issue_day]
        learnt = {"calibration": Calibration.fit(cases, shift, with_weather), "skill": skill}
        fitted = Fitted(fitted.model, fitted.variant.model_copy(update=learnt))
    outcome = scored[["observed", "climatology"]]
    by_learner = [{"learner": n, **scores(outcome.join(days[n]["predicted"]))} for n in names]
    return Trained(fitted, cases, scored, started, by_learner, by_issue_day)


def _has_started(cases: pd.DataFrame) -> pd.Series:
    """Only a forecast's cases can have."""
    return cases.reindex(columns=["started_day"])["started_day"].notna()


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


def scores(cases: pd.DataFrame) -> dict[str, float]:
    observed = cases["observed"].to_numpy()
    own = regression_scores(observed, cases["predicted"].to_numpy())
    naive = regression_scores(observed, cases["climatology"].to_numpy())
    found = {"cases": len(cases), **own, **{f"climatology_{k}": v for k, v in naive.items()}}
    found["ratio"] = own["mae"] / naive["mae"] if naive["mae"] else np.nan
    if "low" in cases:
        found["coverage"] = float(cases["observed"].between(cases["low"], cases["high"]).mean())
        found["interval_days"] = float((cases["high"] - cases["low"]).mean())
    return found


def scores_by(cases: pd.DataFrame, key: str) -> pd.DataFrame:
    return pd.DataFrame({key: value, **scores(group)} for value, group in cases.groupby(key))


def _by_issue_day(waiting: pd.DataFrame, started: pd.DataFrame) -> list[dict[str, Any]]:
    """Skill over the years not flagged as started, and how the final onset judged the flag."""
    rows = []
    for day, unflagged in waiting.groupby("issue_day"):
        flagged = started[started["issue_day"] == day]
        flags = {
            "flagged": len(flagged),
            "flagged_too_early": int((flagged["observed"] > day).sum()),
            "started_unflagged": int((unflagged["observed"] <= day).sum()),
        }
        rows.append({"issue_day": day, **scores(unflagged), **flags})
    return rows


def make_model(problem: Problem, variants: Mapping[str, Trained]) -> OnsetModel:
    """The learners that were trained on all years, with the plain one's held-out scores."""
    plain, low, high = variants[PLAIN], 0.0, 0.0
    overall = scores(plain.scored)
    if problem.mode == "forecast":
        overall["flag_disagreement"] = _flag_disagreement(plain.by_issue_day, problem.rule)
    if len(plain.started):
        low, high = error_bounds((plain.started["observed"] - plain.started["started_day"]).values)
    details = OnsetDetails(
        mode=problem.mode,
        rule=problem.rule,
        years=np.unique(problem.years.year).tolist(),
        variants={name: trained.fitted.variant for name, trained in variants.items()},
        started_bounds=(min(low, 0), max(high, 0)),
        **problem.normals(np.arange(len(problem.years))),
    )
    features, folds = describe(plain.fitted.variant.medians), plain.held_out["fold"].nunique()
    card = Card(
        workflow=OnsetModel.workflow,
        learner=plain.by_learner[0]["learner"],
        features=[f.with_range(plain.held_out[f.name].to_numpy()) for f in features],
        validation=f"{folds} folds of whole years, in {problem.mode} mode",
        scores=dict(overall),
        seed=problem.seed,
    )
    return OnsetModel(card, details, {name: own.fitted.model for name, own in variants.items()})


def _flag_disagreement(rows: list[dict[str, Any]], rule: OnsetRule) -> float:
    """Over the issue dates on which a rise can have started."""
    table = pd.DataFrame(rows).set_index("issue_day").loc[rule.search_start :].sum()
    total = table["cases"] + table["flagged"]
    return (table["flagged_too_early"] + table["started_unflagged"]) / total if total else np.nan
