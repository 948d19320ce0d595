"""The report of the onset table: examples, the hydrograph envelopes and the trend."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from floodxai.io.styles import Ranges
from floodxai.onset.reports.words import PAPER, day_namer, definition
from floodxai.onset.rule import OnsetRule, Onsets
from floodxai.onset.station_years import StationYears
from floodxai.report import charts
from floodxai.report.theme import BLUE, GREY, ORANGE, RED, SKY
from floodxai.report.words import frame_table, p_value
from floodxai.runtime.result import Figure, Section, Table
from floodxai.runtime.words import counted
from floodxai.series.trend import Trend
from floodxai.series.variables import VARIABLES

_EXAMPLES, _ENVELOPES = 6, 9
_SIGNIFICANCE = 0.05


def style(table: pd.DataFrame, column: str) -> Ranges | None:
    name = day_namer(table["hemisphere"] == "south")
    return Ranges.by_quantile(table[column].astype(float).dropna(), column, whole=True, name=name)


def trend_in_words(trend: Trend) -> str:
    if np.isnan(trend.p):
        return "There are too few years to test for a trend."
    change = (
        f"{abs(10 * trend.slope):.1f} days {'later' if trend.slope > 0 else 'earlier'} a decade"
    )
    if trend.p < _SIGNIFICANCE:
        return f"Over all gauges it has come {change} ({p_value(trend.p)})."
    return f"Over all gauges there is no clear trend ({change}, {p_value(trend.p)})."


def methods(rule: OnsetRule, table: pd.DataFrame) -> str:
    return (
        f"The onset of the spring rise was sought in {len(table):,} station-years of "
        f"{counted(table['site'].nunique(), 'gauge')}, following {PAPER}. {definition(rule)} "
        f"Rivers with no snow season, and years in which a gap of over {rule.longest_gap_days} "
        "days hid the rise, were given none. Trends are Sen's slopes, tested at each gauge by "
        "Mann-Kendall with an allowance for autocorrelation (Hamed and Rao 1998), and over all "
        "gauges by a regional Kendall test that shuffles whole years."
    )


def sections(
    table: pd.DataFrame,
    by_gauge: pd.DataFrame,
    years: StationYears,
    onsets: Onsets,
    rule: OnsetRule,
    trend: Trend,
) -> list[Section]:
    basis = table["basis"].value_counts().rename("station-years").reset_index()
    caption = (
        f"Days of the year. An early rise began before day {rule.search_start}, so its onset is "
        "later than its true start. A trend needs 10 onsets; among many gauges, one in twenty has "
        "p under 0.05 by chance."
    )
    tables = [
        Table("What each onset rests on, or why there is none.", basis.to_dict("records")),
        frame_table(caption, by_gauge, {name: name.replace("_", " ") for name in by_gauge}),
    ]
    if not table["onset_day"].count():
        return [Section("The onsets", [definition(rule), *tables])]
    examples = Figure(
        "Station-years from the earliest onset to the latest: readings (grey), their smoothed "
        "curve (blue), the threshold (dotted), stable ice (shaded) and the onset (orange).",
        lambda figure: _draw_examples(figure, table, years, onsets, rule),
        (9, 4.6),
    )
    longest = by_gauge[by_gauge["onsets"] > 0].nlargest(_ENVELOPES, "onsets").sort_index()
    envelopes = Figure(
        "The range of all years on each day, with the first and the last year that have an onset, "
        f"at up to {_ENVELOPES} gauges with the most onsets. The dotted line is the median onset.",
        partial(_draw_envelopes, longest, years, onsets),
        (9, 0.6 + 2.1 * np.ceil(len(longest) / 3)),
    )
    caption = "Each gauge's onset, the median of all, and the regional trend."
    name = day_namer(years.is_south)
    dates = charts.on_axes(caption, (9, 3.2), _draw_years, table, trend, name)
    return [
        Section("The onsets", [definition(rule), examples, envelopes]),
        Section("The trend", [trend_in_words(trend), dates]),
        Section("By gauge", tables),
    ]


def _draw_examples(
    figure: Any, table: pd.DataFrame, years: StationYears, onsets: Onsets, rule: OnsetRule
) -> None:
    ordered = np.argsort(onsets.day, kind="stable")[: np.isfinite(onsets.day).sum()]
    ranks = (np.linspace(0.02, 0.98, _EXAMPLES) * len(ordered)).astype(int)
    chosen = ordered[np.unique(ranks)]
    first, last = max(rule.search_start - 45, 1), rule.search_end
    days = np.arange(first, last + 1)
    for axes, row in zip(charts.panel_grid(figure, len(chosen)), chosen, strict=True):
        ice = years.days("stable_ice", first, last)[row]
        top_to_bottom = axes.get_xaxis_transform()
        axes.fill_between(days, 0, 1, ice, color=SKY, alpha=0.2, lw=0, transform=top_to_bottom)
        axes.plot(days, years.days("river", first, last)[row], ".", color=GREY, markersize=2)
        axes.plot(days, onsets.hydrographs.smooth[row, first - 1 : last], color=BLUE, linewidth=1.2)
        axes.axhline(table["threshold"][row], color=GREY, linestyle=":", linewidth=1)
        axes.axvline(onsets.day[row], color=ORANGE)
        axes.set(title=f"{years.site[row][:24]}, {years.year[row]}", xlabel="Day of year")
        axes.set_ylabel(_axis_label(years.variable[row]))


def _axis_label(variable: str) -> str:
    return f"{variable.capitalize()} ({VARIABLES[variable].unit})"


def _draw_envelopes(gauges: pd.DataFrame, years: StationYears, onsets: Onsets, figure: Any) -> None:
    days, river = np.arange(1, 366), years.days("river", 1, 365)
    panels = charts.panel_grid(figure, len(gauges))
    for axes, site, median in zip(panels, gauges["site"], gauges["median_day"], strict=True):
        has_onset = (years.site == site) & np.isfinite(onsets.day)
        variable = pd.Series(years.variable[has_onset]).mode()[0]
        own = (years.site == site) & (years.variable == variable)
        low, high = np.fmin.reduce(river[own]), np.fmax.reduce(river[own])
        axes.fill_between(days, low, high, color=SKY, alpha=0.35, lw=0, label="All years")
        for row, colour in zip(np.flatnonzero(own & has_onset)[[0, -1]], (BLUE, RED), strict=True):
            axes.plot(days, river[row], color=colour, linewidth=0.9, label=str(years.year[row]))
        axes.axvline(median, color=GREY, linestyle=":", linewidth=1)
        name = day_namer(years.is_south[own])
        axes.set(title=site[:24], ylabel=_axis_label(variable), xticks=[1, 121, 244], xlim=(1, 365))
        axes.xaxis.set_major_formatter(lambda day, _, name=name: name(day))
        axes.legend(fontsize=7, handlelength=1, loc="upper right")


def _draw_years(axes: Any, table: pd.DataFrame, trend: Trend, name: Callable[[float], str]) -> None:
    days = table["onset_day"].astype(float)
    axes.plot(table["year"], days, ".", color=SKY, markersize=4, label="A gauge")
    axes.plot(days.groupby(table["year"]).median(), "o-", color=BLUE, markersize=3, label="Median")
    if np.isfinite(trend.slope):
        ends = table["year"][days.notna()].agg(["min", "max"])
        line = trend.slope * ends + (days - trend.slope * table["year"]).median()
        axes.plot(ends, line, color=ORANGE, label="Trend")
    axes.set(xlabel="Year", ylabel="Onset")
    axes.yaxis.set_major_formatter(lambda day, _: name(day))
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.ticklabel_format(axis="x", useOffset=False)
    axes.figure.legend(loc="outside upper center", ncols=3)
