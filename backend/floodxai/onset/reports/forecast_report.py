"""The report of forecast-onset, and the skill by issue date that training shows too."""

from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from floodxai.onset.stored import PLAIN, WITH_WEATHER, Details
from floodxai.report import charts
from floodxai.report.theme import BLUE, GREY, ORANGE
from floodxai.report.words import (
    day_name,
    frame_table,
)
from floodxai.runtime.result import Figure, Section, Table

Rows = Sequence[Mapping[str, Any]]

_MOST_GAUGES_DRAWN = 60
_WITH_WEATHER = "MAE with weather forecast"
_HEADINGS = {
    "site": "gauge",
    "onset_date": "onset",
    "onset_low_date": "from",
    "onset_high_date": "to",
    "reasons": "reasons",
}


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
    drawn = ordered.dropna(subset="onset_day").head(_MOST_GAUGES_DRAWN)
    figure = Figure(
        "Onsets with their 90% intervals, earliest first. The dotted line is the issue date.",
        partial(_draw, drawn, issue_date),
        charts.size_for(len(drawn) + 1),
    )
    plain, with_weather = (
        [row.model_dump() for row in details.variants[name].skill]
        if name in details.variants
        else []
        for name in (PLAIN, WITH_WEATHER)
    )
    caption = "Reasons are shifts from the onset that is usual in years not yet started."
    return [
        Section("The forecast", [figure, frame_table(caption, ordered, _HEADINGS)]),
        issue_date_section(plain, with_weather),
    ]


def _draw(table: pd.DataFrame, issue_date: date, figure: Any) -> None:
    axes, started = figure.subplots(), table["started"].to_numpy()
    low, day, high = (table[f"onset_{end}"].to_numpy(float) for end in ("low", "day", "high"))
    names = [site[:24] for site in table["site"]]
    charts.intervals(axes, names, low, day, high, np.where(started, BLUE, ORANGE))
    for label, rows, colour in (("Started", started, BLUE), ("Forecast", ~started, ORANGE)):
        if rows.any():
            axes.plot([], [], "o-", color=colour, label=label)
    axes.plot(table["usual_day"], range(len(table)), "|k", label="Usual onset", zorder=4)
    axes.axvline(issue_date.timetuple().tm_yday, color=GREY, linestyle=":")
    axes.xaxis.set_major_formatter(lambda day, _: day_name(day, issue_date.year))
    figure.legend(loc="outside upper center", ncols=3)


def issue_date_section(plain: Rows, with_weather: Rows) -> Section:
    weather_mae = {row["issue_day"]: row["mae"] for row in with_weather}
    skill = [
        {
            "issued": day_name(row["issue_day"]),
            "years not started": row["cases"],
            "MAE": row["mae"],
            "climatology's MAE": row["climatology_mae"],
            "ratio": row["mae"] / (row["climatology_mae"] or np.nan),
            "inside the interval": row["coverage"],
            "its width": row["interval_days"],
            **({_WITH_WEATHER: weather_mae.get(row["issue_day"])} if weather_mae else {}),
        }
        for row in plain
    ]
    flags = [
        {
            "issued": day_name(row["issue_day"]),
            "flagged as started": row["flagged"],
            "of which the onset came later": row["flagged_too_early"],
            "not flagged": row["cases"],
            "of which the onset had passed": row["started_unflagged"],
        }
        for row in plain
        if row["flagged"] or row["started_unflagged"]
    ]
    caption = (
        "In days, over every held-out station-year that was not flagged as started. Climatology is "
        "the gauge's median onset among its training years that had not started by that date."
    )
    if weather_mae:
        caption += (
            " The weather forecasts are simulated: the weather that came, for 3 to 14 days, with "
            "errors added. Real forecasts were not tested."
        )
    flag_caption = (
        "The flag uses past data only. The final onset also depends on the year's peak, so the "
        "two can disagree."
    )
    return Section("Skill by issue date", [Table(caption, skill), Table(flag_caption, flags)])
