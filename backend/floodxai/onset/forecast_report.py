"""The report of forecast-onset."""

from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from floodxai.onset.skill_report import issue_date_section
from floodxai.onset.stored import PLAIN, WITH_WEATHER, Details
from floodxai.report.theme import BLUE, GREY, ORANGE
from floodxai.runtime.result import Figure, Section, Table

_MOST_GAUGES_DRAWN = 60


def finding(table: pd.DataFrame, issue_date: date, with_weather: bool) -> str:
    known = "the weather forecast and what was known" if with_weather else "only what was known"
    text = (
        f"Forecast mode, using {known} on {issue_date}. The rise has started at "
        f"{table['started'].sum()} of {len(table)} gauges."
    )
    waiting = (
        table[~table["started"]].dropna(subset="onset_day").sort_values("onset_day", kind="stable")
    )
    if len(waiting):
        first = waiting.iloc[0]
        text += (
            f" Next is {first['site']}, on {first['onset_date']} (90% interval: "
            f"{first['onset_low_date']} to {first['onset_high_date']})."
        )
    return text


def sections(table: pd.DataFrame, issue_date: date, details: Details) -> list[Section]:
    ordered = table.sort_values("onset_day", kind="stable")
    headings = {
        "site": "gauge",
        "onset_date": "onset",
        "onset_low_date": "from",
        "onset_high_date": "to",
    }
    rows = ordered[[*headings, "reasons"]].rename(columns=headings)
    drawn = ordered.dropna(subset="onset_day").head(_MOST_GAUGES_DRAWN)
    figure = Figure(
        "Onsets with their 90% intervals, earliest first. The dotted line is the issue date.",
        partial(_draw, drawn, issue_date),
        (8, 1.4 + 0.2 * len(drawn)),
    )
    plain, aided = (
        [row.model_dump() for row in details.variants[name].skill]
        if name in details.variants
        else []
        for name in (PLAIN, WITH_WEATHER)
    )
    caption = "Reasons are shifts from the onset that is usual in years not yet started."
    return [
        Section("The forecast", [figure, Table(caption, rows.to_dict("records"))]),
        issue_date_section(plain, aided),
    ]


def _draw(table: pd.DataFrame, issue_date: date, figure: Any) -> None:
    axes, position = figure.subplots(), np.arange(len(table))
    day, low, high = (table[f"onset_{end}"].to_numpy(float) for end in ("day", "low", "high"))
    started = table["started"].to_numpy()
    for label, rows, colour in (("Started", started, BLUE), ("Forecast", ~started, ORANGE)):
        if rows.any():
            reach = [(day - low)[rows], (high - day)[rows]]
            axes.errorbar(day[rows], position[rows], xerr=reach, fmt="o", color=colour, label=label)
    axes.plot(table["usual_day"], position, "|", color="black", label="Usual onset", zorder=3)
    axes.axvline(issue_date.timetuple().tm_yday, color=GREY, linestyle=":")
    axes.set_yticks(position, [site[:24] for site in table["site"]])
    axes.set_ylim(len(table) - 0.4, -0.6)
    new_year = pd.Timestamp(issue_date.year, 1, 1)
    axes.xaxis.set_major_formatter(
        lambda day, _: f"{new_year + pd.Timedelta(days=round(day) - 1):%d %b}"
    )
    figure.legend(loc="outside upper center", ncols=3)
