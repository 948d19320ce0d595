from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from floodxai.io.outputs import TableOutput
from floodxai.onset.hindcast_predictors import paper_predictors
from floodxai.onset.inputs import on_map, read_record
from floodxai.onset.reports import onsets as reports
from floodxai.onset.reports.words import day_namer
from floodxai.onset.rule import NO_SNOW, NO_SNOW_ADVICE, OnsetRule, Onsets, find_onsets
from floodxai.onset.station_years import StationYears
from floodxai.onset.tools._options import RuleInput
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.runtime.words import some_of
from floodxai.series.ice import STATES
from floodxai.series.options import column_names
from floodxai.series.trend import mann_kendall, regional_kendall


class Parameters(declare.Reported, RuleInput):
    output: Path = declare.table_output("Onsets", "A row per site and year.")
    sites_output: Path | None = declare.table_output(
        "Usual onset by gauge",
        "A row per site, with its median onset and its trend.",
        None,
        advanced=True,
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
    also has the predictors of the paper, and says why a year has no onset. The report adds
    the trend in the onsets and each gauge's range of hydrographs.

    Source:
        "Assessing the onset of spring water-level rise in snowmelt-dominated rivers of
        northeastern Russia using machine learning".

    Example:
        >>> import floodxai
        >>> table = floodxai.onset_table(series="sample/onset/series.csv").table
        >>> list(table.columns[:5])
        ['site', 'year', 'onset_day', 'onset_date', 'basis']
    """
    years, gauges = read_record(p.series, p.sites, column_names(p), hemisphere=p.hemisphere)
    onsets = find_onsets(years, rule := p.rule())
    table = _yearly_table(years, onsets, rule, gauges)
    summary, days = _by_gauge(table), onsets.day[np.isfinite(onsets.day)]
    finding = f"{len(days):,} of {len(table):,} station-years have an onset."
    by_year = table.pivot(index="site", columns="year", values="onset_day").astype(float)
    trend = regional_kendall(by_year.to_numpy(), by_year.columns.to_numpy())
    if days.size:
        median = day_namer(years.is_south[np.isfinite(onsets.day)])(np.median(days))
        finding += f" The median is {median}. {reports.trend_in_words(trend)}"
    if snowless := pd.unique(years.site[onsets.basis == NO_SNOW]).tolist():
        feedback.warn(f"There is no spring rise at {some_of(snowless)}. {NO_SNOW_ADVICE}")
    if (early := int(onsets.early_rise.sum())) > 0.2 * len(days):
        feedback.warn(
            f"At {early:,} of the onsets the river was already high before day "
            f"{rule.search_start}. Consider an earlier winter and search."
        )
    values = {
        "station_years": len(table),
        "onsets": len(days),
        "early_rises": early,
        "median_day": np.median(days) if days.size else None,
        "trend_days_per_decade": 10 * trend.slope,
        "trend_p": trend.p,
    }
    tables = {
        "output": TableOutput(on_map(table, gauges), reports.style(table, "onset_day")),
        "sites_output": TableOutput(on_map(summary, gauges), reports.style(summary, "median_day")),
        "daily_output": TableOutput(partial(_daily_table, years, onsets)),
    }
    sections = reports.sections(table, summary, years, onsets, rule, trend)
    return Result(finding, values, sections, tables=tables, methods=reports.methods(rule, table))


def _yearly_table(
    years: StationYears, onsets: Onsets, rule: OnsetRule, gauges: pd.DataFrame
) -> pd.DataFrame:
    curves = onsets.hydrographs
    measured = (onsets.coverage >= rule.min_coverage) | np.isfinite(onsets.rise_day)
    peak_day = np.where(measured, curves.filled.argmax(axis=1) + 1, np.nan)
    columns = {
        "site": years.site,
        "year": years.year,
        "onset_day": pd.array(onsets.day, "Int64"),
        "onset_date": years.dates(onsets.day),
        "basis": onsets.basis,
        "early_rise": onsets.early_rise,
        "hemisphere": years.hemisphere,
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
        "date": (years.new_year[row] + day).astype("datetime64[us]"),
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
    """The count, the range and the trend of each gauge's onsets."""
    days = table["onset_day"].astype(float).groupby(table["site"])
    summary = days.agg(onsets="count", median_day="median", earliest_day="min", latest_day="max")
    trends = pd.DataFrame(mann_kendall(own, table["year"][own.index]) for _, own in days)
    gauges = table.groupby("site")
    return summary.assign(
        early_rises=gauges["early_rise"].sum(),
        trend_days_per_decade=10 * trends["slope"].to_numpy(),
        trend_p=trends["p"].to_numpy(),
        hemisphere=gauges["hemisphere"].first(),
    ).reset_index()
