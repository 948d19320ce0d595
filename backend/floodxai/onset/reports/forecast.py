"""The report of one issue date's forecast."""

from datetime import date, timedelta
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from floodxai.explain.packages import Package
from floodxai.io.styles import Categories
from floodxai.onset.forecast_predictors import FRESH_DAYS
from floodxai.onset.model import OnsetModel
from floodxai.onset.reports import skill
from floodxai.onset.reports.words import PAPER, definition
from floodxai.onset.scoring import CHANCES
from floodxai.report import charts, maps
from floodxai.report.theme import BLUE, GREY, ORANGE, SKY
from floodxai.report.words import frame_table, named
from floodxai.runtime.result import Figure, Section, Table
from floodxai.runtime.words import counted

OUTLOOK = Categories(
    [
        ("none", "#ffffff", "No forecast"),
        ("later", "#ffffb2", "In more than 4 weeks"),
        ("within 4 weeks", "#fecc5c", "Within 4 weeks"),
        ("within 2 weeks", "#fd8d3c", "Within 2 weeks"),
        ("within a week", "#bd0026", "Within a week"),
        ("probably started", SKY, "Probably started"),
        ("started", BLUE, "Started"),
    ],
    "outlook",
)
_HEADINGS = {
    "site": "gauge",
    "name": "name",
    "onset_date": "onset",
    "onset_low_date": "from",
    "onset_high_date": "to",
    **{name: f"within {days} days" for name, days in CHANCES.items()},
    "reasons": "reasons",
}
_MOST_GAUGES_DRAWN, _MOST_GAUGES_NAMED = 60, 30


def short_date(day: date | str) -> str:
    """As in "15 Apr"."""
    return f"{pd.Timestamp(day).day} {pd.Timestamp(day).month_name()[:3]}"


def percent(chance: float) -> str:
    """No forecast from a few decades of springs is certain."""
    if np.isnan(chance):
        return ""
    return "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else f"{chance:.0%}"


def finding(table: pd.DataFrame, issue_date: date, with_weather: bool) -> str:
    known = "the weather forecast and what was known" if with_weather else "only what was known"
    return f"Forecast mode, using {known} on {issue_date}. {situation(table)}"


def by_urgency(table: pd.DataFrame) -> pd.DataFrame:
    """The gauges that rise next, then those with no forecast, then the latest starts."""
    order = np.lexsort(
        (-table["chance_3d"], table["days_ahead"].astype(float).abs(), table["started"])
    )
    return table.iloc[order]


def situation(table: pd.DataFrame) -> str:
    text = f"The rise has started at {table['started'].sum()} of {counted(len(table), 'gauge')}"
    probably = table["outlook"] == "probably started"
    text += f", and probably at {probably.sum()} more." if probably.any() else "."
    silence = pd.to_datetime(table["issue_date"]) - pd.to_datetime(table["last_reading"])
    if silent := (~table["started"] & ~(silence.dt.days <= FRESH_DAYS)).sum():
        text += f" There is no recent reading at {silent}."
    if len(waiting := by_urgency(table[~table["started"] & ~probably].dropna(subset="days_ahead"))):
        first = waiting.iloc[0]
        text += (
            f" Next is {named(first['site'], first.get('name'))}, on {first['onset_date']} (90% "
            f"interval: {first['onset_low_date']} to {first['onset_high_date']})."
        )
        if chance := percent(first["chance_7d"]):
            text += f" Its chance of starting within 7 days is {chance}."
    return text


def methods(model: OnsetModel, issue_date: date, package: Package) -> str:
    details = model.details
    return (
        f"The onset of the spring rise was forecast from the observations up to {issue_date}, by "
        f"a model of {counted(len(details.gauges), 'gauge')} trained on {len(details.years)} "
        f"springs. The onset follows {PAPER}. {definition(details.rule)} {skill.method(model)} "
        f"Reasons are {model.method(package)} (Lundberg and Lee 2017, arXiv:1705.07874)."
    )


def has_map(table: pd.DataFrame) -> bool:
    return hasattr(table, "crs") and table.geometry.notna().any()


def sections(table: pd.DataFrame, issue_date: date, model: OnsetModel) -> list[Section]:
    ordered = by_urgency(table)
    drawn = ordered.dropna(subset="onset_day").head(_MOST_GAUGES_DRAWN)
    drawn = drawn.sort_values("days_ahead", kind="stable")
    caption = "Onsets with their 90% intervals, earliest first. The dotted line is the issue date."
    parts: list[Figure | Table] = [
        Figure(caption, partial(_draw_chart, drawn, issue_date), charts.size_for(len(drawn) + 1))
    ]
    if has_map(table):
        parts.append(charts.on_axes("When the rise starts.", (8, 4.5), draw_map, table))
    chances = {name: ordered[name].map(percent) for name in CHANCES if ordered[name].notna().any()}
    shown = pd.DataFrame(ordered).drop(columns=list(CHANCES)).assign(**chances)
    caption = (
        "Reasons are shifts from the onset of a year with nothing unusual that has not started."
    )
    parts.append(frame_table(caption, shown, _HEADINGS))
    return [Section("The forecast", parts), skill.section(model)]


def draw_map(axes: Any, table: Any) -> None:
    points = maps.as_points(table[table.geometry.notna()])
    maps.draw(axes, points, OUTLOOK)
    if len(points) <= _MOST_GAUGES_NAMED:
        maps.mark(axes, points.geometry, [site[:24] for site in points["site"]], s=0)


def draw_intervals(axes: Any, table: pd.DataFrame, issue_date: date) -> None:
    """A row for each gauge, on an axis of dates."""
    started, ahead = (
        table["started"].to_numpy(),
        table["days_ahead"].to_numpy(float, na_value=np.nan),
    )
    issue_day = table["onset_day"].astype(float) - ahead
    low, high, usual = (
        table[name].astype(float) - issue_day for name in ("onset_low", "onset_high", "usual_day")
    )
    names = [site[:24] for site in table["site"]]
    charts.intervals(axes, names, low, ahead, high, np.where(started, BLUE, ORANGE))
    for label, rows, colour in (("Started", started, BLUE), ("Forecast", ~started, ORANGE)):
        if rows.any():
            axes.plot([], [], "o-", color=colour, label=label)
    axes.plot(usual, range(len(table)), "|k", label="Usual onset", zorder=4)
    axes.axvline(0, color=GREY, linestyle=":")
    axes.locator_params(axis="x", integer=True)
    axes.xaxis.set_major_formatter(lambda days, _: short_date(issue_date + timedelta(round(days))))


def _draw_chart(table: pd.DataFrame, issue_date: date, figure: Any) -> None:
    axes = figure.subplots()
    if len(table):
        draw_intervals(axes, table, issue_date)
        axes.set_xlabel("Onset")
        figure.legend(loc="outside upper center", ncols=3)
