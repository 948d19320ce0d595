"""Fits a learner to cases, and turns what it predicts into days with an interval.

Cases are a frame with a row for each thing to predict. Beside the predictors it has the
station-year's ``row``, the ``base`` from which a learner predicts the onset's shift, and the
``climatology`` that it must beat.
"""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import AliasChoices, Field, FiniteFloat

from floodxai.explain import methods
from floodxai.explain.explanation import BASE, PREFIX
from floodxai.explain.lime import Quartiles
from floodxai.explain.packages import Package
from floodxai.learn import learners
from floodxai.learn.intervals import error_bounds
from floodxai.learn.model import Model
from floodxai.learn.model_file import Feature, Record
from floodxai.onset.rule import OnsetRule, Share
from floodxai.onset.scoring import Skill
from floodxai.runtime.errors import InputError

Mode = Literal["forecast", "hindcast", "paper"]
# A model has one learner, and a second if it can use a weather forecast.
PLAIN, WITH_WEATHER = "plain", "with_weather"

ROUNDING = "rounding"
COVERAGE = 0.9
MAX_CASES = 40_000
_STAGE_EDGES_DAYS = (-5, 8, 20, 35)
_STAGES = len(_STAGE_EDGES_DAYS) + 1
_WEIGHTS = (0.25, 0.5, 0.75, 1.0)
_MINIMUM_ERRORS = 40
_EXACT_DAYS = ("rise_candidate_day", "breakup_day")


class Stage(Record):
    """The ``weight`` of the learner's shift, and the interval in units of the gauge's spread."""

    weight: Share = Field(validation_alias=AliasChoices("weight", "trust"))
    low: Annotated[FiniteFloat, Field(le=0)]
    high: Annotated[FiniteFloat, Field(ge=0)]


class Calibration(Record):
    """How far a forecast follows its learner, and how wide its interval is, from held-out errors.

    Both depend on the stage: how long it is until the gauge's usual onset. Weeks ahead there is
    often nothing to know, and the forecast is then the climatology itself.
    """

    stages: Annotated[list[Stage], Field(min_length=_STAGES, max_length=_STAGES)]

    @classmethod
    def fit(cls, held_out: pd.DataFrame, shift: pd.Series, with_weather: bool) -> Self:
        """``held_out`` are cases with their ``observed`` onset and their ``year``."""
        stage, year = _stage(held_out), held_out["year"]
        wanted = held_out["observed"] - held_out["base"]
        members = [stage == index for index in range(_STAGES)]
        weights = [_best_weight(wanted[rows], shift[rows], year[rows]) for rows in members]
        if with_weather:
            # Within five weeks of the onset, coming warmth counts even if few years show it.
            weights[:-1] = [max(weight, _WEIGHTS[0]) for weight in weights[:-1]]
        errors = ((wanted - np.take(weights, stage) * shift) / held_out["spread"]).to_numpy()
        # Gauges share their weather, so a few years show less than their many cases suggest.
        aim = COVERAGE * (1 + 0.5 / max(year.nunique(), 5))
        stages = []
        for weight, rows in zip(weights, members, strict=True):
            low, high = error_bounds(errors[rows] if rows.sum() >= _MINIMUM_ERRORS else errors, aim)
            stages.append(Stage(weight=weight, low=min(low, 0), high=max(high, 0)))
        return cls(stages=stages)


def to_days(
    cases: pd.DataFrame, shift: pd.Series, calibration: Calibration | None, rule: OnsetRule
) -> pd.DataFrame:
    """``predicted`` and the shift's ``weight``; if calibrated, also ``low`` and ``high``."""
    if calibration is None:
        return pd.DataFrame({"predicted": cases["base"] + shift, "weight": 1.0})
    stages = np.array([(stage.weight, stage.low, stage.high) for stage in calibration.stages])
    weight, low, high = stages[_stage(cases)].T
    weight = np.where(cases["issue_day"] < first_issue_day(rule), 0, weight)
    middle = cases["base"] + weight * shift
    days = with_interval(middle, low * cases["spread"], high * cases["spread"], rule)
    return days.clip(lower=cases["issue_day"] + 1, axis=0).assign(weight=weight)


def with_interval(day: pd.Series, low: Any, high: Any, rule: OnsetRule) -> pd.DataFrame:
    """``predicted``, ``low`` and ``high`` as whole days of the season."""
    days = pd.DataFrame({"predicted": day, "low": day + low, "high": day + high})
    return days.clip(rule.search_start, rule.search_end).round()


def of_onset_day(
    why: pd.DataFrame, cases: pd.DataFrame, shift: pd.Series, days: pd.DataFrame
) -> pd.DataFrame:
    """Turn the ``why_`` columns of a learner's shift into those of the day that it led to.

    They count by the shift's weight, and the base gains the day that is shifted. A forecast is
    then rounded to a day that is still to come, which has a column of its own.
    """
    why = why.mul(days["weight"], axis=0)
    why[BASE] += cases["base"]
    if "low" in days:
        rounding = days["predicted"] - (cases["base"] + days["weight"] * shift)
        why.insert(why.columns.get_loc(BASE), PREFIX + ROUNDING, rounding)
    return why


def first_issue_day(rule: OnsetRule) -> int:
    """The earliest day that learners are trained on."""
    return max(rule.search_start - 45, rule.search_start % 15 or 15)


def _stage(cases: pd.DataFrame) -> np.ndarray:
    return np.digitize(cases["days_to_usual"], _STAGE_EDGES_DAYS)


def _best_weight(wanted: pd.Series, shift: pd.Series, year: pd.Series) -> float:
    """The best share of the shift, if its gain over the years passes a one-sided 5% test."""
    if year.nunique() < 3:
        return 0.0
    gains = {weight: wanted.abs() - (wanted - weight * shift).abs() for weight in _WEIGHTS}
    yearly = pd.DataFrame(gains).groupby(year).sum()
    best = yearly.sum().idxmax()
    return float(best) if yearly[best].mean() > 1.645 * yearly[best].sem() else 0.0


class Variant(Record):
    """What is stored with a learner's weights.

    ``medians`` names its predictors, in order, with what stands in for their gaps.
    """

    medians: dict[str, FiniteFloat]
    calibration: Calibration | None = None
    skill: list[Skill] = Field(default_factory=list)
    quartiles: list[Quartiles] = Field(default_factory=list)


@dataclass(frozen=True)
class Fitted:
    model: Model
    variant: Variant

    @property
    def predictors(self) -> list[str]:
        return list(self.variant.medians)

    def matrix(self, cases: pd.DataFrame) -> np.ndarray:
        values = cases.reindex(columns=list(self.variant.medians)).to_numpy(float)
        return np.where(np.isfinite(values), values, list(self.variant.medians.values()))

    def shift(self, cases: pd.DataFrame) -> pd.Series:
        return pd.Series(self.model.predict(self.matrix(cases)), cases.index)

    def why(self, cases: pd.DataFrame, package: Package = "floodxai") -> pd.DataFrame:
        """The ``why_`` columns of the shift, in days."""
        explain = methods.explainer(self.model, package=package, quartiles=self.variant.quartiles)
        features = [Feature(name=name) for name in self.variant.medians]
        return explain(self.matrix(cases)).named(features, cases.index).to_frame()

    def predict(self, cases: pd.DataFrame, rule: OnsetRule, package: Package) -> pd.DataFrame:
        """The columns of ``to_days``, and the ``why_`` columns that add up to ``predicted``."""
        shift = self.shift(cases)
        days = to_days(cases, shift, self.variant.calibration, rule)
        return days.join(of_onset_day(self.why(cases, package), cases, shift, days))


def fit(
    learner: learners.Choice, mode: Mode, predictors: pd.DataFrame, shift: np.ndarray, seed: int
) -> Fitted:
    """Predictors that never vary are left out."""
    medians = predictors.loc[:, predictors.max() > predictors.min()].median()
    if medians.empty:
        raise InputError("No predictor varies between the station-years, so nothing can be learnt.")
    x = predictors[medians.index].fillna(medians).to_numpy(float)
    rows = np.sort(np.random.default_rng(seed).permutation(len(x))[:MAX_CASES])
    settings = _settings(learners.find(learner).name, mode, list(medians.index))
    training = learners.Training(x[rows], shift[rows], "regress", seed=seed, settings=settings)
    quartiles = [Quartiles.of(column) for column in training.x.T]
    variant = Variant(medians=medians.to_dict(), quartiles=quartiles)
    return Fitted(learners.fit(learner, training), variant)


def _settings(learner: str, mode: Mode, predictors: list[str]) -> dict[str, Any]:
    """Small trees: gauges share their weather, and a forecast meets each year many times."""
    leaf, trees = (20, 50) if mode == "forecast" else (3, 100)
    forest = {"n_estimators": trees, "min_samples_leaf": leaf, "max_features": 0.5}
    bagging = {"max_samples": 0.3, "min_samples_leaf": 10} if mode == "forecast" else {}
    boosting = {"n_estimators": 150, "learning_rate": 0.06, "max_bin": 63}
    xgboost = {"objective": "reg:absoluteerror", "max_depth": 4, "min_child_weight": 2 * leaf}
    catboost = {"loss_function": "MAE", "allow_const_label": True, "learning_rate": 0.05}
    # Few bins train four times as fast, and only the days that the onset is built from need more.
    bins = [f"{k}:border_count=254" for k, name in enumerate(predictors) if name in _EXACT_DAYS]
    papers_size = {"iterations": 500, "depth": 6, "per_float_feature_quantization": bins or None}
    size = papers_size if mode == "paper" else {"iterations": 300, "depth": 4}
    chosen: dict[str, dict[str, Any]] = {
        "catboost": catboost | size | {"border_count": 32},
        "extra-trees": forest,
        "random-forest": forest | bagging,
        "xgboost": boosting | xgboost,
        "lightgbm": {**boosting, "objective": "l1", "num_leaves": 8, "min_data_in_leaf": 2 * leaf},
    }
    return chosen.get(learner, {})
