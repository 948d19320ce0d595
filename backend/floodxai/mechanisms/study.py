"""Runs the method on a series table, and accounts for every site that is left out."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from floodxai.mechanisms import event_table
from floodxai.mechanisms.batches import analyse_all
from floodxai.mechanisms.catchment import FLOWS, LONGEST_FILLED_GAP_DAYS, Catchment, from_rows
from floodxai.mechanisms.ensemble import Outcome, Recipe
from floodxai.mechanisms.network import DRIVERS, WINDOW_DAYS
from floodxai.runtime import feedback
from floodxai.runtime.errors import FloodXAIError, InputError

MIN_USABLE_DAYS = 730


@dataclass(frozen=True)
class Study:
    """``sites`` has a row for every site, with ``left_out`` saying why where it has no floods."""

    sites: pd.DataFrame
    catchments: dict[str, Catchment]
    explained: dict[str, tuple[pd.DataFrame, np.ndarray]]

    def events(self) -> pd.DataFrame:
        return pd.concat([events for events, _ in self.explained.values()], ignore_index=True)

    def daily(self, site: str) -> pd.DataFrame:
        events, daily = self.explained[site]
        return event_table.daily_table(self.catchments[site], events["date"], daily)


def screen(
    series: pd.DataFrame, latitudes: pd.Series, min_years: float
) -> tuple[list[Catchment], pd.DataFrame]:
    """The catchments that can be modelled, and each site's years and reason if it cannot."""
    if not series.columns.isin(FLOWS).any():
        raise InputError("The series have neither discharge nor runoff. Name the column with it.")
    every = [from_rows(str(site), rows, latitudes[site]) for site, rows in series.groupby("site")]
    sites = pd.DataFrame(
        {"years": [c.years for c in every], "left_out": [_unfit(c, min_years) for c in every]},
        [c.site for c in every],
    ).astype({"left_out": "str"})
    fit = [c for c in every if pd.isna(sites.at[c.site, "left_out"])]
    if not fit:
        site = sites["years"].idxmax()
        raise InputError(
            f"No catchment can be modelled. The longest record, {site}, has "
            f"{sites.at[site, 'years']:.1f} years with both weather and discharge, and is left "
            f"out for: {sites.at[site, 'left_out']}."
        )
    for index, name in enumerate(DRIVERS[:2]):
        if filled := sum(c.filled[:, index].sum() for c in fit):
            feedback.warn(
                f"Gaps of up to {LONGEST_FILLED_GAP_DAYS} days in {name} were filled in "
                f"(days: {filled:,})."
            )
    return fit, sites


def _unfit(catchment: Catchment, min_years: float) -> str | None:
    if np.isnan(catchment.latitude):
        return "no latitude"
    # Rounded, so that 20 calendar years count as 20 wherever their leap days fall.
    if round(catchment.years, 2) < min_years:
        return f"under {min_years:g} years of record"
    if len(catchment.usable_days) < MIN_USABLE_DAYS:
        return f"too few days after {WINDOW_DAYS} days of unbroken weather"
    if np.ptp(catchment.discharge[catchment.usable_days]) == 0:
        return "constant discharge"
    return None


def run(catchments: list[Catchment], sites: pd.DataFrame, recipe: Recipe) -> Study:
    outcomes = analyse_all(catchments, recipe)
    if all(o.failure for o in outcomes):
        raise FloodXAIError(
            f"No catchment has a result. For {outcomes[0].site}, {outcomes[0].failure}."
        )
    for outcome in outcomes:
        if outcome.failure:
            feedback.warn(f"Catchment {outcome.site} is left out: {outcome.failure}.")
    scores = pd.DataFrame([o.scores for o in outcomes], [o.site for o in outcomes])
    reasons = pd.Series({o.site: _unexplained(o, recipe.min_nse) for o in outcomes}, dtype="str")
    sites = scores.reindex(sites.index).join(sites.fillna({"left_out": reasons}))
    for reason, count in sites["left_out"].value_counts().items():
        feedback.drop("catchments", count, str(reason))
    for reason, count in sum((o.years_without_flood for o in outcomes), Counter[str]()).items():
        feedback.drop("years", count, reason)
    explained = {
        o.site: (o.events, o.daily)
        for o in outcomes
        if o.events is not None and o.daily is not None and len(o.events)
    }
    if loose := sum(
        (events["completeness_error"] >= 0.01).sum() for events, _ in explained.values()
    ):
        feedback.warn(f"The completeness error of {loose:,} of the floods is 1% or more.")
    return Study(sites, {c.site: c for c in catchments}, explained)


def _unexplained(outcome: Outcome, min_nse: float) -> str | None:
    if outcome.failure:
        return outcome.failure
    if not outcome.scores["nse"] > min_nse:
        return f"mean test NSE not above {min_nse:g}"
    return None if outcome.events is not None and len(outcome.events) else "no usable annual flood"
