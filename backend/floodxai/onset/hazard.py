"""The daily hazard: the chance that the rise starts on a day, if it has not by the day before.

Its log-odds are a sum of terms: the season, the river's state at its last reading, which fades
with time, the other gauges, and that day's weather. Each trace of weather gives a distribution of
the onset, and the forecast is their mean. The date, its interval and the chances all come from it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat, model_validator
from scipy.special import expit, logit

from floodxai.explain import packages
from floodxai.explain.explanation import BASE, PREFIX
from floodxai.learn.model_file import Record
from floodxai.onset import links
from floodxai.onset.fitting import COVERAGE, ROUNDING
from floodxai.onset.melt import DRIVERS, STORES, Melt
from floodxai.onset.rule import OnsetRule
from floodxai.onset.scoring import CHANCES, Skill
from floodxai.runtime.errors import InputError

NAME = "hazard"
# The inputs that fade with the lead, under the predictor that they are credited to. Those of one
# predictor move together, so that the effect of any one alone would mislead.
_FADING = {
    "recent_rise": links.RIVER_SIGNS,
    "ice_state": links.ICE_SIGNS,
    "linked_rise": list(links.LINKED.values()),
}
_INPUTS = [*links.SIGNS, *links.LINKED.values()]
# The days over which they fade. The height of a river tells for longer.
_FADING_DAYS, _LASTING_DAYS = (2, 10), 40
_SEASON, _WEATHER = "season", "weather"
_TERMS = {name: len(inputs) * len(_FADING_DAYS) for name, inputs in _FADING.items()} | {
    "recent_rise": len(links.RIVER_SIGNS) * len(_FADING_DAYS) + 3,
    _SEASON: 7,
    "other_gauges": 2,
    "snow_store": 2,
    _WEATHER: 2 * len(DRIVERS) + len(STORES),
}
# Where the season stands on an issue day, in standard deviations from the gauge's mean onset.
_SEASON_KNOTS = np.array([-6, -4, -3, -2, -1.5, -1, -0.5, 0, 0.5, 1, 2])
_PENALTY, _SEASON_FREEDOM = 50, 8
_MOST_CASES, _LONGEST_LEAD = 8000, 60
# The distribution runs to this many standard deviations after the mean onset, or days from today.
_TAIL_DEVIATIONS, _TAIL_DAYS = 4, 30
_WIDENINGS = np.linspace(1, 2, 21)
_BATCH = 128


class Hazard(Record):
    """A fitted daily hazard.

    Attributes:
        coefficients: Of each predictor's terms.
        usual: Each fading input's mean through the season. It stands in for a missing reading, and
            reasons are measured from it.
        stages: How a river's state is read as evidence for the other gauges.
        widening: Divides the log-odds of the distribution, so that held-out intervals hold 90%.
        skill: On held-out years, by issue day; and the same with simulated weather forecasts.
    """

    coefficients: dict[str, list[FiniteFloat]]
    usual: dict[str, list[FiniteFloat]]
    stages: links.Stages
    widening: Annotated[float, Field(ge=1, le=10)] = 1
    skill: list[Skill] = Field(default_factory=list)
    skill_with_weather: list[Skill] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check(self) -> Self:
        terms = {name: len(own) for name, own in self.coefficients.items()}
        knots = {name: len(own) for name, own in self.usual.items()}
        if terms != _TERMS or knots != dict.fromkeys(_INPUTS, len(_SEASON_KNOTS)):
            raise ValueError("the coefficients do not fit the terms")
        return self

    @property
    def predictors(self) -> list[str]:
        """Those that varied in training."""
        used = [name for name, own in self.coefficients.items() if any(own) and name != _SEASON]
        weather = ["recent_weather", "coming_weather"] if _WEATHER in used else []
        return [name for name in used if name != _WEATHER] + weather


def fit(
    cases: pd.DataFrame, stages: links.Stages, melt: Melt, rule: OnsetRule, seed: int
) -> Hazard:
    """From linked cases with their ``observed`` onset, under the weather that came."""
    from sklearn.linear_model import LogisticRegression

    cases = cases[~cases["started"] & (cases["observed"] > cases["issue_day"])]
    cases = cases.sample(min(len(cases), _MOST_CASES), random_state=seed)
    usual = _usual_inputs(cases)
    first_day = np.maximum(cases["issue_day"].to_numpy() + 1, rule.search_start)
    onset = cases["observed"].to_numpy(int)
    counts = np.minimum(onset - first_day + 1, _LONGEST_LEAD)
    case = np.repeat(np.arange(len(cases)), counts)
    day = first_day[case] + np.arange(len(case)) - np.repeat(counts.cumsum() - counts, counts)
    starts = day == onset[case]
    if starts.all() or not starts.any():
        raise InputError("The onsets all fall on the first day searched. Start the search earlier.")
    inputs = {name: own[case] for name, own in _inputs(cases, usual)[0].items()}
    terms = _terms(inputs, day, rule)
    row, issue_day = (cases[name].to_numpy()[case] for name in ("row", "issue_day"))
    fading = _fading(issue_day, day, _FADING_DAYS[1])
    drivers = melt.actual(row, day)
    terms[_WEATHER] = [*drivers, *drivers * fading, *melt.stores(row, issue_day) * fading]
    x = np.column_stack([term for name in _TERMS for term in terms[name]])
    owner = np.repeat(list(_TERMS), list(_TERMS.values()))
    varies, centre = x.std(axis=0) > 1e-9, x.mean(axis=0)
    # The season is known from every year, and needs less holding back than the rest.
    scale = x.std(axis=0)[varies] / np.where(owner == _SEASON, _SEASON_FREEDOM, 1)[varies]
    regression = LogisticRegression(C=1 / _PENALTY, solver="newton-cholesky", tol=1e-6)
    regression.fit((x - centre)[:, varies] / scale, starts)
    weights = np.zeros(len(owner))
    weights[varies] = regression.coef_[0] / scale
    weights[(owner == _SEASON).argmax()] = regression.intercept_[0] - weights @ centre
    coefficients = {name: weights[owner == name].tolist() for name in _TERMS}
    return Hazard(coefficients=coefficients, usual=usual, stages=stages)


def _season(cases: pd.DataFrame) -> np.ndarray:
    return ((cases["seen_day"] - cases["mean_onset"]) / cases["deviation"]).to_numpy()


def _fading_inputs(cases: pd.DataFrame) -> np.ndarray:
    return np.hstack([links.signs(cases), cases[list(links.LINKED.values())].to_numpy()])


def _usual_inputs(cases: pd.DataFrame) -> dict[str, list[float]]:
    values = _fading_inputs(cases)
    nearness = 1 / (1 + ((_season(cases) - _SEASON_KNOTS[:, None]) / 0.4) ** 6)
    means = nearness @ np.nan_to_num(values) / (nearness @ np.isfinite(values)).clip(1e-300)
    return dict(zip(_INPUTS, means.T.tolist(), strict=True))


def _inputs(
    cases: pd.DataFrame, usual: dict[str, list[float]]
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The cases' inputs, and the same with nothing unusual about them."""
    calendar = {name: cases[name].to_numpy() for name in ("seen_day", "mean_onset", "deviation")}
    season = _season(cases)
    neutral = {name: np.interp(season, _SEASON_KNOTS, usual[name]) for name in _INPUTS}
    neutral |= {"other_gauges": np.zeros(len(cases)), "snow_store": np.ones(len(cases))}
    given = np.column_stack([_fading_inputs(cases), cases["other_gauges"], cases["snow_store"]])
    own = {
        name: np.where(np.isnan(values), neutral[name], values)
        for name, values in zip(neutral, given.T, strict=True)
    }
    return calendar | own, calendar | neutral


def _fading(known_on: Any, day: np.ndarray, days: float) -> np.ndarray:
    return np.exp((known_on + 1 - day) / days)


def _terms(
    inputs: dict[str, np.ndarray], day: np.ndarray, rule: OnsetRule
) -> dict[str, list[np.ndarray]]:
    """Each predictor's terms on the given days, with which the inputs must broadcast."""

    def climb(lateness: np.ndarray) -> np.ndarray:
        """The log hazard of a logistic distribution with a standard deviation near 1."""
        return -np.logaddexp(0, -1.7 * lateness)

    fading = [_fading(inputs["seen_day"], day, days) for days in _FADING_DAYS]
    days_late = day - inputs["mean_onset"]
    season = (days_late / inputs["deviation"]).clip(-8, 3)
    moved = ((days_late - inputs["other_gauges"]) / inputs["deviation"]).clip(-8, 3)
    # Rivers that were already high all get the first day searched.
    opening = np.broadcast_to(day == rule.search_start, season.shape)
    snow = np.log(inputs["snow_store"])
    straight = season.clip(-3)
    terms = {
        _SEASON: [
            np.ones(season.shape),
            climb(season),
            straight,
            opening,
            opening * straight,
            *fading,
        ],
        "other_gauges": [climb(moved) - climb(season), moved - season],
        "snow_store": [np.broadcast_to(snow, season.shape), snow * fading[1]],
    } | {
        predictor: [inputs[name] * fade for name in names for fade in fading]
        for predictor, names in _FADING.items()
    }
    # The sign stretches heights near the winter level. Near the threshold the plain height tells.
    height = inputs["height_for_flood"]
    terms["recent_rise"] += [np.sinh(height).clip(0) * fade for fade in fading]
    terms["recent_rise"] += [height * _fading(inputs["seen_day"], day, _LASTING_DAYS)]
    return terms


@dataclass(frozen=True)
class Outlook:
    """The log-odds of cases that share an issue day, as (case, trace of weather, day).

    ``base`` holds for a year with nothing unusual, and each predictor adds its ``part``.
    """

    index: pd.Index
    days: range
    base: np.ndarray
    parts: dict[str, np.ndarray]

    def distribution(self) -> pd.DataFrame:
        """The chance that the rise has started by each day, which names the column."""
        return pd.DataFrame(_by_day(self.base + sum(self.parts.values())), self.index, self.days)

    def why(self, package: packages.Package = "floodxai") -> pd.DataFrame:
        """The ``why_`` columns of the median, in days.

        The predictors are added one at a time, in their order and in its reverse. That gives their
        Shapley values if they interact only in pairs, and always adds up.
        """
        names, base = list(self.parts), self._median(self.base)
        by_day = _by_day(self.base + sum(self.parts.values()))
        shares = np.zeros((len(self.index), len(names)))
        if package == "shap":
            shares = np.array([self._by_shap(case) for case in range(len(self.index))])
        else:
            for order in (range(len(names)), reversed(range(len(names)))):
                log_odds, before = self.base, base
                for place in order:
                    if (part := self.parts[names[place]]).any():
                        after = self._median(log_odds := log_odds + part)
                        shares[:, place] += (after - before) / 2
                        before = after
        rounding = (by_day < 0.5).sum(axis=1) - _middle(by_day)
        why = pd.DataFrame(shares, self.index, names).assign(**{ROUNDING: rounding})
        return why.add_prefix(PREFIX).assign(**{BASE: base})

    def _median(self, log_odds: np.ndarray) -> np.ndarray:
        return self.days.start + _middle(_by_day(log_odds))

    def _by_shap(self, case: int) -> np.ndarray:
        parts = np.stack(
            np.broadcast_arrays(self.base[case], *(p[case] for p in self.parts.values()))
        )

        def median(kept: np.ndarray) -> np.ndarray:
            return self._median(parts[0] + np.tensordot(kept, parts[1:], 1))

        model: Any = SimpleNamespace(margin=median)
        absent = np.zeros((1, len(self.parts)))
        return packages.permutation_kernel(model, absent, seed=0)(absent + 1)[0][0]


def _by_day(log_odds: np.ndarray) -> np.ndarray:
    """(case, day). What is left at the end falls on the last day."""
    by_day = 1 - np.cumprod(1 / (1 + np.exp(log_odds.clip(max=30))), axis=2).mean(axis=1)
    by_day[:, -1] = 1
    return by_day.astype(float)


def _middle(by_day: np.ndarray) -> np.ndarray:
    """The median as a column number, with each day's chance spread evenly over the day."""
    cases, column = np.arange(len(by_day)), (by_day < 0.5).sum(axis=1)
    before = np.where(column, by_day[cases, column - 1], 0)
    return column - 0.5 + (0.5 - before) / (by_day[cases, column] - before)


def outlooks(
    hazard: Hazard,
    cases: pd.DataFrame,
    melt: Melt,
    rule: OnsetRule,
    forecast: np.ndarray | None = None,
) -> Iterator[Outlook]:
    """For linked cases, in batches. ``forecast`` is as in ``Melt.ahead``, with a row for each."""
    latest = (cases["mean_onset"] + _TAIL_DEVIATIONS * cases["deviation"]).to_numpy()
    for issue_day, same_day in cases.groupby("issue_day").indices.items():
        first = max(issue_day + 1, rule.search_start)
        last = min(max(int(latest[same_day].max()), first + _TAIL_DAYS), rule.search_end)
        for start in range(0, len(same_day), _BATCH):
            batch = same_day[start : start + _BATCH]
            coming = None if forecast is None else forecast[:, batch]
            yield _outlook(hazard, cases.iloc[batch], range(first, last + 1), melt, rule, coming)


def _outlook(
    hazard: Hazard,
    cases: pd.DataFrame,
    days: range,
    melt: Melt,
    rule: OnsetRule,
    forecast: np.ndarray | None,
) -> Outlook:
    def log_odds(terms: Any, name: str) -> np.ndarray:
        weighted = zip(hazard.coefficients[name], terms, strict=True)
        return np.asarray(sum(weight * term for weight, term in weighted), np.float32)

    own, neutral = (
        _terms({name: v[:, None, None] for name, v in inputs.items()}, np.array(days), rule)
        for inputs in _inputs(cases, hazard.usual)
    )
    usual = {name: log_odds(terms, name) for name, terms in neutral.items()}
    base = np.sum(list(usual.values()), axis=0)
    parts = {
        name: log_odds(own[name], name) - usual[name] for name in hazard.predictors if name in own
    }
    if any(hazard.coefficients[_WEATHER]):
        rows, issue_day = cases["row"].to_numpy(), int(cases["issue_day"].iloc[0])
        weigh = partial(
            _weather_log_odds, hazard, _fading(issue_day, np.array(days), _FADING_DAYS[1])
        )
        past = weigh(melt.usual(rows, days), melt.usual_stores(rows, issue_day))
        stores = melt.stores(rows, np.full(len(rows), issue_day))[..., None]
        plain = coming = weigh(melt.ahead(rows, issue_day, days), stores)
        if forecast is not None:
            coming = weigh(melt.ahead(rows, issue_day, days, forecast), stores)
        year = np.arange(coming.shape[1]) % past.shape[1]
        is_fresh = cases["temperature_5d"].notna().to_numpy()[:, None, None]
        base = base + past[:, year]
        parts["recent_weather"] = (plain - past)[:, year] * is_fresh
        parts["coming_weather"] = coming - plain[:, year]
    return Outlook(cases.index, days, base, parts)


def _weather_log_odds(
    hazard: Hazard, fading: np.ndarray, drivers: np.ndarray, stores: np.ndarray
) -> np.ndarray:
    """What the stores held on the issue day is in the river already, so it is weighed apart."""
    lasting, early, held = np.split(hazard.coefficients[_WEATHER], [len(DRIVERS), 2 * len(DRIVERS)])
    weights = (lasting[:, None] + early[:, None] * fading).astype(np.float32)
    already = np.tensordot(held, stores, 1)[..., None] * fading
    return np.einsum("kd,kctd->ctd", weights, drivers) + already.astype(np.float32)


def joined(distributions: list[pd.DataFrame]) -> pd.DataFrame:
    """Distributions of several issue days as one, with a column for every day."""
    return pd.concat(distributions).sort_index().sort_index(axis=1).ffill(axis=1).fillna(0)


def summarise(distribution: pd.DataFrame, issue_day: pd.Series, widening: float) -> pd.DataFrame:
    """``predicted``, ``low``, ``high`` and the chances."""
    by_day, first = expit(logit(distribution.to_numpy()) / widening), distribution.columns[0]
    tail = (1 - COVERAGE) / 2
    shares = {"predicted": 0.5, "low": tail, "high": 1 - tail}
    found = {name: first + (by_day < share).sum(axis=1) for name, share in shares.items()}
    for name, days in CHANCES.items():
        column = issue_day[distribution.index].to_numpy() + days - first
        chance = by_day[np.arange(len(by_day)), column.clip(0, by_day.shape[1] - 1)]
        found[name] = np.where(column < 0, 0, chance)
    return pd.DataFrame(found, distribution.index, dtype=float)


def best_widening(distribution: pd.DataFrame, observed: pd.Series) -> float:
    """The least that makes the intervals of these held-out cases hold their share."""
    if distribution.empty:
        return 1
    padded = np.pad(distribution.to_numpy(), ((0, 0), (1, 1)), constant_values=(0, 1))
    column = (observed[distribution.index].to_numpy(int) - distribution.columns[0] + 1).clip(
        1, padded.shape[1] - 1
    )
    before, after = (logit(padded[np.arange(len(padded)), column - lag]) for lag in (1, 0))
    reach = _WIDENINGS[:, None] * logit(0.5 + COVERAGE / 2)
    holds = ((after >= -reach) & (before < reach)).mean(axis=1) >= COVERAGE
    return float(_WIDENINGS[holds.argmax() if holds.any() else -1])
