"""The station-year table, and the daily table that it can be traced to."""

import numpy as np
import pandas as pd

from floodxai.onset.paper_predictors import paper_predictors
from floodxai.onset.rule import Onsets, Rule
from floodxai.onset.station_years import StationYears, to_date
from floodxai.series.ice import STATES


def yearly_table(
    years: StationYears, onsets: Onsets, rule: Rule, gauges: pd.DataFrame
) -> pd.DataFrame:
    curves = onsets.hydrographs
    measured = onsets.coverage >= rule.min_coverage
    table = pd.DataFrame(
        {
            "site": years.site,
            "year": years.year,
            "onset_day": pd.array(onsets.day, "Int64"),
            "onset_date": to_date(years.year, onsets.day),
            "basis": onsets.basis,
            "early_rise": onsets.early_rise,
            "variable": years.variable,
            "coverage": onsets.coverage.round(3),
            "threshold": curves.baseline + rule.rise_fraction * curves.amplitude,
            "peak_day": pd.array(
                np.where(measured, curves.filled.argmax(axis=1) + 1, np.nan), "Int64"
            ),
            "peak": np.where(measured, curves.filled.max(axis=1), np.nan),
        }
    )
    if "river" in gauges:
        table["river"] = gauges["river"].reindex(years.site).to_numpy()
    return table.join(paper_predictors(years, onsets, rule, gauges))


def daily_table(years: StationYears, onsets: Onsets) -> pd.DataFrame:
    row, day = np.nonzero(np.arange(366) < 365 + years.is_leap[:, None])
    new_year = (years.year - 1970).astype("datetime64[Y]").astype("datetime64[D]")
    states = {state: years.days(state, 1, 366) for state in STATES if years.daily[state].any()}
    return pd.DataFrame(
        {
            "site": years.site[row],
            "date": (new_year[row] + day).astype("datetime64[us]"),
            "year": years.year[row],
            "day": day + 1,
            "variable": years.variable[row],
            "reading": years.days("river", 1, 366)[row, day],
            "completed": onsets.hydrographs.filled[row, day],
            "smoothed": onsets.hydrographs.smooth[row, day],
            **{state: values[row, day] for state, values in states.items()},
            "is_onset": day + 1 == onsets.day[row],
        }
    )


def by_gauge(table: pd.DataFrame) -> pd.DataFrame:
    """The count and the range of each gauge's onsets."""
    days = table["onset_day"].astype(float).groupby(table["site"])
    summary = days.agg(onsets="count", median_day="median", earliest_day="min", latest_day="max")
    return summary.assign(early_rises=table.groupby("site")["early_rise"].sum()).reset_index()
