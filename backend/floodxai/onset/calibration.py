"""How far a forecast follows its learner, and how wide its interval is, from held-out errors.

Both depend on the stage: how long it is until the gauge's usual onset. Weeks ahead there is often
nothing to know, and the forecast is then the climatology itself.
"""

from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from floodxai.explain.explanation import BASE
from floodxai.learn.intervals import error_bounds
from floodxai.onset.rule import Rule

COVERAGE = 0.9
_STAGE_EDGES_DAYS = (-5, 8, 20, 35)
_STAGES = len(_STAGE_EDGES_DAYS) + 1
_TRUSTS = (0.25, 0.5, 0.75, 1.0)
_MINIMUM_ERRORS = 40


class Stage(BaseModel):
    """``low`` and ``high`` are in units of the gauge's spread."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    trust: Annotated[float, Field(ge=0, le=1)]
    low: Annotated[float, Field(le=0)]
    high: Annotated[float, Field(ge=0)]


class Calibration(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    stages: Annotated[list[Stage], Field(min_length=_STAGES, max_length=_STAGES)]

    @classmethod
    def fit(cls, held_out: pd.DataFrame, shift: np.ndarray, with_weather: bool) -> Self:
        """``held_out`` is the cases' ``about``, with ``observed`` and ``year``."""
        stage, year = _stage(held_out), held_out["year"].to_numpy()
        wanted = (held_out["observed"] - held_out["base"]).to_numpy()
        members = [stage == index for index in range(_STAGES)]
        trusts = [_trust(wanted[rows], shift[rows], year[rows]) for rows in members]
        if with_weather:
            # Within five weeks of the onset, coming warmth counts even if few years show it.
            trusts[:-1] = [max(trust, _TRUSTS[0]) for trust in trusts[:-1]]
        errors = (wanted - np.take(trusts, stage) * shift) / held_out["spread"].to_numpy()
        # Gauges share their weather, so a few years show less than their many cases suggest.
        aim = COVERAGE * (1 + 0.5 / max(len(np.unique(year)), 5))
        samples = [errors[rows] if rows.sum() >= _MINIMUM_ERRORS else errors for rows in members]
        bounds = [error_bounds(sample, aim) for sample in samples]
        return cls(
            stages=[
                Stage(trust=trust, low=min(low, 0), high=max(high, 0))
                for trust, (low, high) in zip(trusts, bounds, strict=True)
            ]
        )

    def apply(self, about: pd.DataFrame, shift: np.ndarray, rule: Rule) -> pd.DataFrame:
        """``predicted``, ``low`` and ``high`` in whole days, and the ``trust`` behind them."""
        table = np.array([(stage.trust, stage.low, stage.high) for stage in self.stages])
        trust, low, high = table[_stage(about)].T
        trust = np.where(about["issue_day"] < first_issue_day(rule), 0, trust)
        middle = about["base"] + trust * shift
        days = {
            "predicted": middle,
            "low": middle + low * about["spread"],
            "high": middle + high * about["spread"],
        }
        return (
            pd.DataFrame(days).clip(rule.search_start, rule.search_end).round().assign(trust=trust)
        )


def of_onset_day(
    why: pd.DataFrame, shift: pd.Series | np.ndarray, days: pd.DataFrame
) -> pd.DataFrame:
    """Turn the ``why_`` columns of a learner's shift into those of the day that it led to.

    They count as far as the shift is trusted. The base gains the day without the shift, which takes
    in the rounding to a whole day inside the season.
    """
    why = why.mul(days["trust"], axis=0)
    why[BASE] += days["predicted"] - days["trust"] * shift
    return why


def first_issue_day(rule: Rule) -> int:
    """The earliest day that learners are trained on."""
    return max(rule.search_start - 45, rule.search_start % 15 or 15)


def _stage(about: pd.DataFrame) -> np.ndarray:
    return np.digitize(about["usual"] - about["issue_day"], _STAGE_EDGES_DAYS)


def _trust(wanted: np.ndarray, shift: np.ndarray, year: np.ndarray) -> float:
    """The best share of the shift, if its gain over the years passes a one-sided 5% test."""
    years, member = np.unique(year, return_inverse=True)
    if len(years) < 3:
        return 0.0
    gains = {t: np.bincount(member, np.abs(wanted) - np.abs(wanted - t * shift)) for t in _TRUSTS}
    best = max(gains, key=lambda trust: gains[trust].sum())
    standard_error = gains[best].std(ddof=1) / np.sqrt(len(years))
    return best if gains[best].mean() > 1.645 * standard_error else 0.0
