from dataclasses import replace
from pathlib import Path
from typing import Literal

import pandas as pd

from floodxai.io.tables import write_table
from floodxai.mechanisms import classification, periods, regimes, regions, seasonality, trends
from floodxai.mechanisms.event_table import places_of, read_classified
from floodxai.mechanisms.reports import trend_report
from floodxai.mechanisms.trend_tests import MIN_VALUES
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.options import SiteColumns, column_names


class Parameters(SiteColumns, declare.Reported):
    events: Path = declare.table("Annual floods", "From flood-mechanisms or cluster-mechanisms.")
    sites: Path | None = declare.table(
        "Sites", "Catchment outlines, to map in place of points.", None
    )
    regions: Path | None = declare.table(
        "Regions", "Polygons, or a table of site and region. Each region gets its own series.", None
    )
    region_column: str = declare.column(
        "Region column", "The region's name.", "region", of="regions"
    )
    split_year: int | None = declare.option(
        "First year of the later period",
        "By default, the floods' middle year.",
        None,
        minimum=1000,
        maximum=3000,
        advanced=False,
    )
    min_period_years: int = declare.option(
        "Floods in each period",
        "Catchments with fewer are not compared.",
        15,
        minimum=2,
        maximum=200,
    )
    window_years: int = declare.option(
        "Moving window", "For shares over time.", 20, unit="years", minimum=2, maximum=200
    )
    min_window_floods: int = declare.option(
        "Floods in a window", "Windows with fewer give no share.", 10, minimum=1, maximum=200
    )
    preset: Literal["default", "paper"] = declare.option(
        "Preset",
        "paper tests the overlapping windows, and finds many trends that are not there.",
        "default",
    )
    seed: int = declare.seed()
    output: Path = declare.table_output(
        "Catchment trends", "A row per catchment: slopes, p values, regimes and flood season."
    )
    yearly_output: Path | None = declare.table_output(
        "Yearly shares", "A row per region and year, with the drivers.", None, advanced=True
    )


@tool(
    "Test trends in flood mechanisms",
    group=classification.GROUP,
    tags=["Mann-Kendall", "Theil-Sen", "climate change", "seasonality", "Sankey"],
    results={
        "catchments_changed": "Catchments with a significant change",
        **{f"slope_{n}": f"Points per decade: {regimes.label(n)}" for n in regimes.MECHANISMS},
    },
)
def mechanism_trends(p: Parameters) -> Result:
    """Tests whether the causes of floods are changing, in each catchment and pooled.

    Gives Theil-Sen slopes and Hamed-Rao Mann-Kendall tests of each mechanism's share, the shifts of
    regime and flood season between two periods, and regional series beside their drivers. The
    tests' false-alarm rate is measured on shuffled years and reported.
    """
    events = read_classified(p.events, regions.DRIVERS)
    _check(p, events["year"])
    rules = trends.Rules(p.window_years, p.min_window_floods, p.preset == "paper")
    places = places_of(events, p.sites, column_names(p))
    members = regions.read_members(p.regions, p.region_column, places) if p.regions else {}
    split_year = p.split_year or periods.middle_year(events)
    shifts = periods.compare(events, split_year, p.min_period_years)
    grid = trends.flood_grid(events)
    changes = trends.catchment_trends(grid, rules)
    too_short = (
        f"under {p.window_years + MIN_VALUES - 1} years from first to last flood, or too many gaps"
    )
    feedback.drop("catchments from their own trend test", changes["change"].isna().sum(), too_short)
    too_few = f"under {p.min_period_years} floods in a period"
    feedback.drop("catchments from the comparison of periods", len(grid) - len(shifts), too_few)
    if rules.paper:
        if shifts.empty:
            raise InputError(f"The paper preset pools nothing: every catchment has {too_few}.")
        pooled = events[events["site"].isin(shifts.index)]
    else:
        pooled = events
    groups = {name: pooled[pooled["site"].isin(own)] for name, own in members.items()}
    series = [
        regions.pool(name, own, rules)
        for name, own in [(regions.EVERYWHERE, pooled), *groups.items()]
        if len(own)
    ]
    with feedback.step("Testing shuffled years", 0.3, 0.9):
        alarms = {
            preset: trends.false_alarms(grid, replace(rules, paper=preset == "paper"), p.seed)
            for preset in ("default", "paper")
        }
    if rules.paper and (rate := alarms["paper"]["catchment"]) > 0.1:
        feedback.warn(f"On shuffled years, the paper's test finds a trend in {rate:.0%} of cases.")
    per_site = changes.join(
        [grid.count(axis=1).rename("floods"), shifts, seasonality.seasons(events)]
    )
    sites = classification.site_table(places, per_site)
    write_table(sites, p.output, trend_report.CHANGE_STYLE)
    if p.yearly_output:
        write_table(pd.concat([region.table() for region in series]), p.yearly_output)
    overall = series[0].trends
    values = {
        **{f"slope_{n}": trends.POINTS_PER_DECADE * overall[n].slope for n in regimes.MECHANISMS},
        **{f"p_{name}": overall[name].p for name in regimes.MECHANISMS},
        "catchments_tested": changes["change"].count(),
        "catchments_changed": (changes["change"].dropna() != trends.NO_CHANGE).sum(),
        "regimes_shifted": (shifts["regime_early"] != shifts["regime_late"]).sum(),
        "split_year": split_year,
        "false_alarm_rates": alarms,
    }
    sections = [
        trend_report.pooled(series[0], rules),
        trend_report.catchments(sites, alarms),
        trend_report.shifts(events, shifts, split_year),
        trend_report.drivers(series, rules),
    ]
    return Result(trend_report.finding(series[0], changes["change"]), values, sections)


def _check(p: Parameters, years: pd.Series) -> None:
    if p.min_window_floods > p.window_years:
        raise InputError(
            f"A window of {p.window_years} years cannot hold {p.min_window_floods} annual floods."
        )
    if years.nunique() < MIN_VALUES:
        raise InputError(f"A trend needs {MIN_VALUES} years; the floods cover {years.nunique()}.")
    if p.split_year and not years.min() < p.split_year <= years.max():
        raise InputError(
            f"The later period cannot start in {p.split_year}: the floods run from {years.min()} "
            f"to {years.max()}."
        )
