"""Scores held-out onsets beside climatology.

A forecast is scored on every onset that was still to come, against the gauge's other years that
were also still to come. Seeing that a rise has started is scored apart.
"""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import FiniteFloat

from floodxai.learn.intervals import error_bounds
from floodxai.learn.model_file import Record
from floodxai.learn.scores import regression_scores
from floodxai.onset.rule import OnsetRule

CHANCES = {f"chance_{days}d": days for days in (3, 7, 14)}
# A start should be seen once it is this old, in days. Older ones would only pad the score.
RECENT_START_DAYS = (3, 15)
_CHANCE_EDGES = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)


class Skill(Record):
    """On held-out years, at one issue date."""

    issue_day: int
    cases: int
    mae: FiniteFloat
    climatology_mae: FiniteFloat
    coverage: FiniteFloat
    interval_days: FiniteFloat
    flagged: int
    flagged_too_early: int
    started_unflagged: int
    brier_skill: FiniteFloat | None = None

    @classmethod
    def of(cls, rows: list[dict[str, Any]]) -> "list[Skill]":
        known = (pd.Series(row, dtype=object).filter(cls.model_fields).dropna() for row in rows)
        return [cls(**row.to_dict()) for row in known]


def is_to_come(cases: pd.DataFrame) -> pd.Series:
    return cases["observed"] > cases["issue_day"]


def started_bounds(cases: pd.DataFrame) -> tuple[float, float]:
    """The days from a flagged start to the ends of its interval."""
    errors = (cases["observed"] - cases["started_day"]).dropna().to_numpy()
    low, high = error_bounds(errors) if errors.size else (0.0, 0.0)
    return min(low, 0), max(high, 0)


def with_false_starts(to_come: pd.DataFrame, bounds: tuple[float, float]) -> pd.DataFrame:
    """A user who was told too early that the rise had started got that day as the forecast."""
    day = to_come["started_day"].fillna(to_come["issue_day"])
    told = {"predicted": day, "low": day + bounds[0], "high": day + bounds[1]}
    told |= {name: 1.0 for name in CHANCES if name in to_come}
    return to_come.assign(**{k: to_come[k].mask(to_come["started"], v) for k, v in told.items()})


def scores(cases: pd.DataFrame) -> dict[str, float]:
    observed = cases["observed"].to_numpy()
    own = regression_scores(observed, cases["predicted"].to_numpy())
    naive = regression_scores(observed, cases["climatology"].to_numpy())
    found = {"cases": len(cases), **own, **{f"climatology_{k}": v for k, v in naive.items()}}
    found["ratio"] = own["mae"] / naive["mae"] if naive["mae"] else np.nan
    if "low" in cases:
        found["coverage"] = float(cases["observed"].between(cases["low"], cases["high"]).mean())
        found["interval_days"] = float((cases["high"] - cases["low"]).mean())
    if "chance_7d" in cases:
        brier, naive_brier = (
            ((cases[name] - _within_a_week(cases)) ** 2).mean()
            for name in ("chance_7d", "climatology_chance")
        )
        found["brier_skill"] = float(1 - brier / naive_brier) if naive_brier else np.nan
    return found


def _within_a_week(cases: pd.DataFrame) -> pd.Series:
    return cases["observed"] <= cases["issue_day"] + 7


def scores_by(cases: pd.DataFrame, key: str) -> pd.DataFrame:
    return pd.DataFrame({key: value, **scores(group)} for value, group in cases.groupby(key))


def reliability(cases: pd.DataFrame) -> pd.DataFrame:
    """For classes of the 7-day chance: its mean, and how often the rise did start in that week."""
    cases = cases[~cases["started"]]
    classes = pd.cut(cases["chance_7d"], _CHANCE_EDGES, include_lowest=True)
    groups = cases.assign(came=_within_a_week(cases)).groupby(classes, observed=True)
    table = groups.agg(cases=("came", "size"), chance=("chance_7d", "mean"), came=("came", "mean"))
    return table.reset_index(drop=True)


def near_the_onset(scored: pd.DataFrame) -> dict[str, float]:
    """The errors from two weeks before a gauge's usual onset. Earlier there is little to know."""
    near = scored[scored["days_to_usual"] <= 14]
    errors = near[["predicted", "climatology"]].sub(near["observed"], axis=0).abs().mean()
    return {"near_mae": errors["predicted"], "near_climatology_mae": errors["climatology"]}


def by_issue_day(scored: pd.DataFrame, cases: pd.DataFrame) -> list[dict[str, Any]]:
    """The skill on the ``scored`` cases, and how the final onset judged the flag in all."""
    rows = []
    for day, to_come in scored.groupby("issue_day"):
        own = cases[cases["issue_day"] == day]
        flags = {
            "flagged": int(own["started"].sum()),
            "flagged_too_early": int(to_come["started"].sum()),
            "started_unflagged": int((~own["started"] & ~is_to_come(own)).sum()),
        }
        rows.append({"issue_day": day, **scores(to_come), **flags})
    return rows


def detection(cases: pd.DataFrame, rule: OnsetRule) -> dict[str, float]:
    """How well starts are seen, over the issue days on which a rise can have started."""
    cases = cases[cases["issue_day"] >= rule.search_start]
    recent = cases[(cases["issue_day"] - cases["observed"]).between(*RECENT_START_DAYS)]
    return {
        "starts_confirmed": recent["started"].mean(),
        "starts_seen": (recent["started"] | recent["probably_started"]).mean(),
        "false_starts": cases["started"][is_to_come(cases)].mean(),
        "flag_disagreement": (cases["started"] == is_to_come(cases)).mean(),
    }
