from pathlib import Path

import numpy as np

from floodxai.io.tables import write_table
from floodxai.onset.inputs import OnsetInput, on_map, read_gauges, read_years
from floodxai.onset.onset_table import by_gauge, daily_table, yearly_table
from floodxai.onset.reports import styles, table_report
from floodxai.onset.rule import Rule, find_onsets
from floodxai.report.words import (
    day_name,
)
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool


class Parameters(declare.Reported, Rule, OnsetInput):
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
    """
    years, rule = read_years(p), Rule.of(p)
    gauges, onsets = read_gauges(p, years), find_onsets(years, rule)
    table = yearly_table(years, onsets, rule, gauges)
    days = onsets.day[np.isfinite(onsets.day)]
    summary = by_gauge(table)
    style = styles.onset_style(days, "onset_day")
    write_table(on_map(table, gauges), p.output, style)
    if p.sites_output:
        style = styles.onset_style(summary["median_day"], "median_day")
        write_table(on_map(summary, gauges), p.sites_output, style)
    if p.daily_output:
        write_table(daily_table(years, onsets), p.daily_output)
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
    return Result(finding, values, table_report.sections(table, years, onsets, rule))
