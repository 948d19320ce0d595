"""The report of onset-table."""

from typing import Any

import numpy as np
import pandas as pd

from floodxai.onset.onset_table import by_gauge
from floodxai.onset.rule import Onsets, Rule
from floodxai.onset.station_years import StationYears
from floodxai.report import charts
from floodxai.report.theme import BLUE, GREY, ORANGE, SKY
from floodxai.report.words import (
    day_name,
)
from floodxai.runtime.result import Figure, Section, Table
from floodxai.series.variables import VARIABLES

_EXAMPLES = 6


def sections(table: pd.DataFrame, years: StationYears, onsets: Onsets, rule: Rule) -> list[Section]:
    definition = (
        f"On the {rule.smoothing_days}-day centred mean, the onset is the first day from "
        f"{rule.search_start} to {rule.search_end} on which the river is above its winter median "
        f"by {rule.rise_fraction:g} of the year's amplitude, has been rising, and goes on rising. "
        f"It is at most {rule.breakup_lead_days} days before the first breakup; without a rise, it "
        "is the breakup day."
    )
    basis = table["basis"].value_counts().rename("station-years").reset_index()
    gauges = by_gauge(table).rename(columns=lambda name: name.replace("_", " "))
    figures = [
        Figure(
            "Station-years from the earliest onset to the latest: readings (grey), their smoothed "
            "curve (blue), the threshold (dotted), stable ice (shaded) and the onset (orange).",
            lambda figure: _draw_examples(figure, table, years, onsets, rule),
            (9, 4.6),
        ),
        Figure(
            "Each gauge's onset, and the median of all.", lambda f: _draw_years(f, table), (9, 3.2)
        ),
    ]
    return [
        Section("The onsets", [definition, *(figures if table["onset_day"].count() else [])]),
        Section(
            "By gauge",
            [
                Table("What each onset rests on, or why there is none.", basis.to_dict("records")),
                Table(
                    f"Days of the year. An early rise began before day {rule.search_start}, "
                    "so its onset is later than its true start.",
                    gauges.to_dict("records"),
                ),
            ],
        ),
    ]


def _draw_examples(
    figure: Any, table: pd.DataFrame, years: StationYears, onsets: Onsets, rule: Rule
) -> None:
    ordered = np.argsort(onsets.day, kind="stable")[: np.isfinite(onsets.day).sum()]
    ranks = (np.linspace(0.02, 0.98, _EXAMPLES) * len(ordered)).astype(int)
    chosen = ordered[np.unique(ranks)]
    first, last = max(rule.search_start - 45, 1), rule.search_end
    days = np.arange(first, last + 1)
    for axes, row in zip(charts.panel_grid(figure, len(chosen)), chosen, strict=True):
        ice = years.days("stable_ice", first, last)[row]
        axes.fill_between(
            days, 0, 1, where=ice, color=SKY, alpha=0.2, lw=0, transform=axes.get_xaxis_transform()
        )
        axes.plot(days, years.days("river", first, last)[row], ".", color=GREY, markersize=2)
        axes.plot(days, onsets.hydrographs.smooth[row, first - 1 : last], color=BLUE, linewidth=1.2)
        axes.axhline(table["threshold"][row], color=GREY, linestyle=":", linewidth=1)
        axes.axvline(onsets.day[row], color=ORANGE)
        variable = years.variable[row]
        axes.set(title=f"{years.site[row][:24]}, {years.year[row]}", xlabel="Day of year")
        axes.set_ylabel(f"{variable.capitalize()} ({VARIABLES[variable].unit})")


def _draw_years(figure: Any, table: pd.DataFrame) -> None:
    axes, days = figure.subplots(), table["onset_day"].astype(float)
    axes.plot(table["year"], days, ".", color=SKY, markersize=4)
    axes.plot(days.groupby(table["year"]).median(), "o-", color=BLUE, markersize=3)
    axes.yaxis.set_major_formatter(lambda day, _: day_name(day))
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.ticklabel_format(axis="x", useOffset=False)
