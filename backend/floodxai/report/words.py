"""Names and headings that the reports share. The wording of messages is in ``runtime.words``."""

import calendar
import math
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from typing import Any

from floodxai.runtime.result import Table

SCORE_HEADINGS = {
    "auc": "AUC",
    "average_precision": "Average precision",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "brier": "Brier score",
}


def score_cells(scores: Mapping[str, Any], shown: Iterable[str]) -> dict[str, Any]:
    """The ``shown`` scores under their headings. One that was not measured is an empty cell."""
    return {SCORE_HEADINGS[key]: scores.get(key) for key in shown}


def frame_table(caption: str, frame: Any, headings: Mapping[str, str]) -> Table:
    """Those of the columns in ``headings`` that a DataFrame has, each under its heading."""
    shown = frame[[name for name in headings if name in frame]].rename(columns=headings)
    return Table(caption, shown.astype(object).where(shown.notna(), None).to_dict("records"))


def day_name(day_of_year: float, year: int = 2001) -> str:
    """As in "15 Apr"; by default in a common year."""
    day = date(year, 1, 1) + timedelta(days=round(day_of_year) - 1)
    return f"{day.day} {calendar.month_abbr[day.month]}"


def named(site: str, name: Any) -> str:
    """The id, after the name if the site has one."""
    return f"{name} ({site})" if isinstance(name, str) and name != site else site


def with_unit(label: str, unit: str) -> str:
    return f"{label} ({unit})" if unit else label


def p_value(p: float) -> str:
    if math.isnan(p):
        return "no test"
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
