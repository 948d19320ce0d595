from dataclasses import replace
from pathlib import Path
from typing import Literal

import pandas as pd

from floodxai.io.outputs import TableOutput
from floodxai.mechanisms import inputs, regimes, trends
from floodxai.mechanisms.reports import attributes
from floodxai.mechanisms.reports import trends as report
from floodxai.mechanisms.tools import _options
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.options import SiteColumns, column_names
from floodxai.series.trend import MIN_VALUES, NO_TEST


class Parameters(SiteColumns, declare.Reported):
    events: Input = declare.table("Floods", "From flood-mechanisms or cluster-mechanisms.")
    sites: Input | None = declare.table(
        "Sites", "Catchment outlines to map, and attributes to set the mechanisms against.", None
    )
    attributes: list[str] | None = declare.column(
        "Attributes",
        "By default, the columns named for elevation, slope, snow, aridity or area.",
        None,
        of="sites",
    )
    regions: Input | None = declare.table(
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
        "Years with a flood in each period",
        "Catchments with fewer are not compared.",
        15,
        minimum=2,
        maximum=200,
    )
    window_years: int = declare.option(
        "Moving window", "For shares over time.", 20, unit="years", minimum=2, maximum=200
    )
    min_window_floods: int = declare.option(
        "Years with a flood in a window",
        "Windows with fewer give no share.",
        10,
        minimum=1,
        maximum=200,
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
    group=_options.GROUP,
    tags=["Mann-Kendall", "Theil-Sen", "climate change", "seasonality", "Sankey"],
    results={
        "catchments_changed": "Catchments with a significant change",
        **{f"slope_{n}": f"Points per decade: {regimes.label(n)}" for n in regimes.MECHANISMS},
        "slope_flood_size": "Per cent per decade: flood size",
        "slope_flood_date": "Days per decade: flood date",
    },
)
def mechanism_trends(p: Parameters) -> Result:
    """Tests whether floods are changing in cause, size and date, in each catchment and pooled.

    Each catchment gets Theil-Sen slopes and Mann-Kendall tests. The pooled test is a regional
    Kendall test, which allows for gauges that open or close and for floods that neighbours share.
    The report compares two periods, and sets the mechanisms beside their drivers and the
    catchments' attributes.

    Source:
        Jiang et al. 2022, doi:10.5194/hess-26-6339-2022; Hamed and Rao 1998,
        doi:10.1016/S0022-1694(97)00125-X.

    Example:
        >>> import floodxai
        >>> result = floodxai.mechanism_trends(events="sample/mechanisms/planted.csv")
        >>> slopes = result.table.set_index("site")["slope_snowmelt"]
        >>> bool(slopes["simulated_foothills"] < 0)
        True
    """
    events = inputs.read_classified(p.events)
    _check(p, events["year"])
    settings = trends.TrendSettings(
        p.window_years, p.min_window_floods, paper=p.preset == "paper", seed=p.seed
    )
    places = inputs.places_of(events, p.sites, column_names(p))
    described = attributes.chosen(places, p.attributes)
    members = inputs.read_regions(p.regions, p.region_column, places) if p.regions else {}
    split_year = p.split_year or int(events["year"].median() + 0.5)
    shifts = regimes.compare_periods(events, split_year, p.min_period_years)
    grids = trends.yearly_grids(events)
    changes = trends.catchment_trends(grids, settings)
    least_years = p.window_years + MIN_VALUES - 1
    too_short = f"under {least_years} years from first to last flood, or too many gaps"
    feedback.drop("catchments from their own trend test", changes["change"].isna().sum(), too_short)
    too_few = f"under {p.min_period_years} years with a flood in a period"
    feedback.drop("catchments from the comparison of periods", len(changes) - len(shifts), too_few)
    if settings.paper and shifts.empty:
        raise InputError(f"The paper preset pools nothing: every catchment has {too_few}.")
    pooled = events[events["site"].isin(shifts.index)] if settings.paper else events
    groups = [(name, pooled[pooled["site"].isin(own)]) for name, own in members.items()]
    series = [trends.pool(trends.EVERYWHERE, pooled, settings)]
    series += [trends.pool(name, own, settings) for name, own in groups if len(own)]
    with feedback.step("Testing shuffled years", 0.3, 0.9):
        alarms = {
            preset: trends.false_alarms(grids, replace(settings, paper=preset == "paper"))
            for preset in ("default", "paper")
        }
    if settings.paper and (rate := alarms["paper"]["catchment"]) > 0.1:
        feedback.warn(f"On shuffled years, the paper's test finds a trend in {rate:.0%} of cases.")
    summary, seasons = regimes.summarise(events), regimes.seasons(events)
    per_site = changes.join([summary["floods"], shifts, seasons])
    sites = _options.site_table(places, per_site)
    tested = (*regimes.MECHANISMS, trends.SIZE, trends.DATE)
    overall = {name: series[0].trends.get(name, NO_TEST) for name in tested}
    values = {
        **{f"slope_{n}": trends.per_decade(n, trend.slope) for n, trend in overall.items()},
        **{f"p_{name}": trend.p for name, trend in overall.items()},
        "catchments_tested": changes["change"].count(),
        "catchments_changed": (changes["change"].dropna() != trends.NO_CHANGE).sum(),
        "regimes_shifted": (shifts["regime_early"] != shifts["regime_late"]).sum(),
        "split_year": split_year,
        "false_alarm_rates": alarms,
    }
    sections = [
        report.pooled(series[0], adjusted=not settings.paper),
        report.catchments(sites, alarms),
        report.size_and_date(series[0], sites),
        report.shifts(events, shifts, split_year),
        report.drivers(series, p.window_years),
        *attributes.sections(summary.join(seasons), described),
    ]
    yearly = pd.concat([region.table() for region in series], ignore_index=True)
    tables = {
        "output": TableOutput(sites, report.CHANGE_STYLE),
        "yearly_output": TableOutput(yearly),
    }
    finding = report.finding(series[0], changes["change"])
    methods = report.methods(series[0], settings, split_year if len(shifts) else None)
    return Result(finding, values, sections, tables=tables, methods=methods)


def _check(p: Parameters, years: pd.Series) -> None:
    if p.min_window_floods > p.window_years:
        raise InputError(
            f"A window of {p.window_years} years cannot hold {p.min_window_floods} with a flood."
        )
    if years.nunique() < MIN_VALUES:
        raise InputError(f"A trend needs {MIN_VALUES} years; the floods cover {years.nunique()}.")
    if p.split_year and not years.min() < p.split_year <= years.max():
        raise InputError(
            f"The later period cannot start in {p.split_year}: the floods run from {years.min()} "
            f"to {years.max()}."
        )
