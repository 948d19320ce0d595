from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from floodxai.io.outputs import TableOutput
from floodxai.onset import reports
from floodxai.onset.hindcast_predictors import paper_predictors
from floodxai.onset.inputs import on_map, read_record
from floodxai.onset.rule import OnsetRule, Onsets, find_onsets
from floodxai.onset.station_years import StationYears, new_year, to_date
from floodxai.onset.tools._options import RuleInput
from floodxai.report.words import day_name
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.ice import STATES
from floodxai.series.options import column_names


class Parameters(declare.Reported, RuleInput):
    output: Path = declare.table_output("Onsets", "A row per site and year.")
    sites_output: Path | None = declare.table_output(
        "Usual onset by gauge", "A row per site, styled by its median onset.", None, advanced=True
    )
    daily_output: Path | None = declare.table_output(
        "Daily curves", "The completed and smoothed days behind each onset.", None, advanced=True
    )


@tool(
    "Tabulate spring onsets",
    group="Spring onset",
    tags=["snowmelt", "freshet", "breakup", "ice", "timing"],
    results={"onsets": "Station-years with an onset", "median_day": "Median onset day"},
)
def onset_table(p: Parameters) -> Result:
    """Finds the day on which each gauge started its spring rise, year by year.

    It uses level, or discharge where there is none, and ice codes where there are any. The table
    also has the predictors of the paper, and says why a year has no onset.

    Source:
        "Assessing the onset of spring water-level rise in snowmelt-dominated rivers of
        northeastern Russia using machine learning".

    Example:
        >>> import floodxai
        >>> table = floodxai.onset_table(series="sample/onset/series.csv").table
        >>> list(table.columns[:5])
        ['site', 'year', 'onset_day', 'onset_date', 'basis']
    """
    years, gauges = read_record(p.series, p.sites, column_names(p))
    onsets = find_onsets(years, rule := p.rule())
    table = _yearly_table(years, onsets, rule, gauges)
    summary, days = _by_gauge(table), onsets.day[np.isfinite(onsets.day)]
    finding = f"{len(days):,} of {len(table):,} station-years have an onset."
    if days.size:
        finding += f" The median is day {np.median(days):.0f} ({day_name(np.median(days))})."
    if (early := int(onsets.early_rise[np.isfinite(onsets.day)].sum())) > 0.2 * len(days):
        feedback.warn(
            f"In {early:,} of them the river was already high before day {rule.search_start}. "
            "Consider an earlier winter and search."
        )
    values = {
        "station_years": len(table),
        "onsets": len(days),
        "early_rises": early,
        "median_day": np.median(days) if days.size else None,
    }
    tables = {
        "output": TableOutput(on_map(table, gauges), reports.onset_style(table, "onset_day")),
        "sites_output": TableOutput(
            on_map(summary, gauges), reports.onset_style(summary, "median_day")
        ),
        "daily_output": TableOutput(partial(_daily_table, years, onsets)),
    }
    sections = reports.table_sections(table, summary, years, onsets, rule)
    return Result(finding, values, sections, tables=tables)


def _yearly_table(
    years: StationYears, onsets: Onsets, rule: OnsetRule, gauges: pd.DataFrame
) -> pd.DataFrame:
    curves = onsets.hydrographs
    measured = onsets.coverage >= rule.min_coverage
    peak_day = np.where(measured, curves.filled.argmax(axis=1) + 1, np.nan)
    columns = {
        "site": years.site,
        "year": years.year,
        "onset_day": pd.array(onsets.day, "Int64"),
        "onset_date": to_date(years.year, onsets.day),
        "basis": onsets.basis,
        "early_rise": onsets.early_rise,
        "variable": years.variable,
        "coverage": onsets.coverage.round(3),
        "threshold": curves.baseline + rule.rise_fraction * curves.amplitude,
        "peak_day": pd.array(peak_day, "Int64"),
        "peak": np.where(measured, curves.filled.max(axis=1), np.nan),
    }
    if "river" in gauges:
        columns["river"] = gauges["river"].reindex(years.site).to_numpy()
    return pd.DataFrame(columns).join(paper_predictors(years, onsets, rule, gauges))


def _daily_table(years: StationYears, onsets: Onsets) -> pd.DataFrame:
    row, day = np.nonzero(np.arange(366) < 365 + years.is_leap[:, None])
    states = {state: years.days(state, 1, 366) for state in STATES if years.daily[state].any()}
    columns = {
        "site": years.site[row],
        "date": (new_year(years.year)[row] + day).astype("datetime64[us]"),
        "year": years.year[row],
        "day": day + 1,
        "variable": years.variable[row],
        "reading": years.days("river", 1, 366)[row, day],
        "completed": onsets.hydrographs.filled[row, day],
        "smoothed": onsets.hydrographs.smooth[row, day],
        **{state: values[row, day] for state, values in states.items()},
        "is_onset": day + 1 == onsets.day[row],
    }
    return pd.DataFrame(columns)


def _by_gauge(table: pd.DataFrame) -> pd.DataFrame:
    """The count and the range of each gauge's onsets."""
    days = table["onset_day"].astype(float).groupby(table["site"])
    summary = days.agg(onsets="count", median_day="median", earliest_day="min", latest_day="max")
    return summary.assign(early_rises=table.groupby("site")["early_rise"].sum()).reset_index()
