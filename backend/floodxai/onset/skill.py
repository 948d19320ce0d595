"""Scores of held-out predictions, always beside climatology's."""

from typing import Any

import numpy as np
import pandas as pd

from floodxai.learn.scores import regression_scores
from floodxai.onset.rule import Rule

_SCORED_EVERY_DAYS = 15


def on_scored_days(cases: pd.DataFrame, rule: Rule) -> pd.DataFrame:
    """A forecast is scored every 15 days, from 30 days before the earliest onset."""
    if "issue_day" not in cases:
        return cases
    since = cases["issue_day"] - rule.search_start
    return cases[(since >= -2 * _SCORED_EVERY_DAYS) & (since % _SCORED_EVERY_DAYS == 0)]


def scores(cases: pd.DataFrame) -> dict[str, float]:
    observed = cases["observed"].to_numpy()
    own, naive = (
        regression_scores(observed, cases[c].to_numpy()) for c in ("predicted", "climatology")
    )
    found = {"cases": len(cases), **own, **{f"climatology_{k}": v for k, v in naive.items()}}
    found["ratio"] = own["mae"] / naive["mae"] if naive["mae"] else np.nan
    if "low" in cases:
        found["coverage"] = float(cases["observed"].between(cases["low"], cases["high"]).mean())
        found["interval_days"] = float((cases["high"] - cases["low"]).mean())
    return found


def scores_by(cases: pd.DataFrame, key: str) -> list[dict[str, Any]]:
    return [{key: value, **scores(group)} for value, group in cases.groupby(key)]


def by_issue_day(waiting: pd.DataFrame, started: pd.DataFrame) -> list[dict[str, Any]]:
    """Skill over the years not flagged as started, and how the final onset judged the flag."""
    rows = scores_by(waiting, "issue_day")
    for row in rows:
        day = row["issue_day"]
        flagged, unflagged = (c["observed"][c["issue_day"] == day] for c in (started, waiting))
        row["flagged"] = len(flagged)
        row["flagged_too_early"] = int((flagged > day).sum())
        row["started_unflagged"] = int((unflagged <= day).sum())
    return rows


def flag_disagreement(rows: list[dict[str, Any]], rule: Rule) -> float:
    """Over the issue dates on which a rise can have started."""
    table = pd.DataFrame(rows).set_index("issue_day").loc[rule.search_start :].sum()
    total = table["cases"] + table["flagged"]
    return (table["flagged_too_early"] + table["started_unflagged"]) / total if total else np.nan
