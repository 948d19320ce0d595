"""Puts attributions into words. A reading that is stale or missing is never cited."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from floodxai.explain.explanation import PREFIX
from floodxai.onset.forecast_predictors import COMING, FOR_HAZARD, ON_ISSUE_DATE
from floodxai.runtime.words import counted

_MOST, _SMALLEST_DAYS = 3, 0.3
# These only say where in the season the issue date is.
_CALENDAR = ("issue_day", "days_to_usual", "usual_wait", "usual_onset")
_ICE_STATES = {0: "Still under ice", 1: "Stable ice has ended", 2: "Breakup without a rise yet"}
_LABELS = {
    name: label
    for name, (label, _) in (ON_ISSUE_DATE | FOR_HAZARD | COMING).items()
    if name not in _CALENDAR
}


def in_words(
    why: pd.DataFrame, values: pd.DataFrame, labels: Mapping[str, str | pd.Series]
) -> pd.Series:
    """Each row's largest contributions as sentences, which are empty if none is large enough.

    A label may differ by row. A predictor whose value is NaN is passed over.
    """
    names = [name for name in labels if PREFIX + name in why]
    days = why[[PREFIX + name for name in names]].to_numpy(float)
    days = np.nan_to_num(days) * values.reindex(columns=names).notna().to_numpy()
    words = pd.DataFrame({name: labels[name] for name in names}, why.index).to_numpy()
    sentences = [
        " ".join(
            f"{own_words[k]}: {abs(own[k]):.1f} days {'later' if own[k] > 0 else 'earlier'}."
            for k in np.argsort(-np.abs(own), kind="stable")[:_MOST]
            if abs(own[k]) >= _SMALLEST_DAYS
        )
        for own, own_words in zip(days, words, strict=True)
    ]
    return pd.Series(sentences, why.index, dtype="str")


def of_forecast(why: pd.DataFrame, cases: pd.DataFrame) -> pd.Series:
    """For the cases of one issue date, which name the other gauge that counts most."""
    has_ice, has_river = cases["ice_broken"].notna(), cases["height"].notna()
    values = cases.assign(
        under_ice=cases["under_ice"].where(has_ice),
        breaking_up=cases["breaking_up"].where(has_ice),
        highest=cases["highest"].where(has_river),
    )
    labels: dict[str, str | pd.Series] = dict(_LABELS)
    labels["ice_state"] = cases["ice_state"].map(_ICE_STATES)
    if "leading_gauge" in cases:
        days_late = (cases["started_day"] - cases["usual_onset"]).set_axis(cases["site"])
        leaders = zip(cases["leading_gauge"], cases["other_gauges"], strict=True)
        news = [_news(site, days_late.get(site, np.nan), shift) for site, shift in leaders]
        labels["other_gauges"] = pd.Series(news, cases.index)
    return in_words(why, values, labels)


def _news(site: str, days_late: float, shift: float) -> str:
    if np.isnan(days_late):
        state = "has not started" if shift > 0 else "looks set to start early"
        return f"Other gauges ({site} {state})"
    late = round(days_late)
    when = f"{counted(abs(late), 'day')} {'late' if late > 0 else 'early'}" if late else "on time"
    return f"Other gauges ({site} started {when})"
