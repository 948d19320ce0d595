"""The issue day's bulletin: one page, as a PDF that prints alike everywhere."""

import re
import textwrap
from collections.abc import Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from floodxai.onset.model import OnsetModel
from floodxai.onset.reports import forecast, skill
from floodxai.onset.reports.words import day_namer
from floodxai.onset.scoring import CHANCES
from floodxai.report.figure_files import draw
from floodxai.report.theme import GREY, INK
from floodxai.runtime.result import Figure
from floodxai.version import VERSION

_A4_INCHES = (8.27, 11.69)
_MOST_ROWS, _MOST_NOTES = 30, 4
# Places on the page, as shares of its width and height.
_LEFT, _RIGHT, _ROW_HEIGHT, _TABLE_BOTTOM = 0.06, 0.94, 0.03, 0.16
_DATES_AT, _CHART, _CHANCES_AT, _REASON_AT = 0.2, (0.355, 0.135), (0.54, 0.585, 0.63), 0.645


def write(
    path: Path, table: pd.DataFrame, issue_date: date, model: OnsetModel, notes: Sequence[str]
) -> None:
    page = Figure("Bulletin", partial(_draw, table, issue_date, model, notes), _A4_INCHES)
    draw(page).savefig(path, format="pdf", metadata={"CreationDate": None})


def _draw(
    table: pd.DataFrame, issue_date: date, model: OnsetModel, notes: Sequence[str], page: Any
) -> None:
    page.set_layout_engine("none")
    day = f"{issue_date.day} {pd.Timestamp(issue_date).month_name()} {issue_date.year}"
    page.text(_LEFT, 0.955, f"Spring rise bulletin, {day}", size=17, weight="bold", va="top")
    page.text(_LEFT, 0.925, textwrap.fill(forecast.situation(table), 96), size=10, va="top")
    top = 0.83
    if forecast.has_map(table):
        axes, top = page.add_axes((0.09, 0.645, 0.62, 0.235)), 0.59
        forecast.draw_map(axes, table)
        page.legends[0].set_bbox_to_anchor((_RIGHT + 0.02, 0.76))
    shown = forecast.by_urgency(table).head(_MOST_ROWS)
    _draw_rows(page, shown, issue_date, top)

    lines = [_skill_in_words(table, model), *notes[:_MOST_NOTES]]
    if any(name.startswith("why_coming_") for name in table):
        lines.insert(0, "This forecast uses a weather forecast.")
    if len(notes) > _MOST_NOTES:
        lines.append("The report has more warnings.")
    if len(table) > len(shown):
        lines.insert(0, f"These are {len(shown)} of {len(table):,} gauges. The table has them all.")
    text = "\n".join(textwrap.fill(line, 138, max_lines=2, placeholder=" …") for line in lines)
    page.text(_LEFT, _TABLE_BOTTOM - 0.015, text, size=7, va="top", color=INK, linespacing=1.25)
    footer = (
        "The onset is the start of the rise, not its peak. Chances hold if it has not yet started. "
        f"Flood XAI {VERSION}"
    )
    page.text(_LEFT, 0.035, footer, size=7, color=GREY)


def _draw_rows(page: Any, table: pd.DataFrame, issue_date: date, top: float) -> None:
    from matplotlib.patches import Rectangle

    height = min(_ROW_HEIGHT, (top - _TABLE_BOTTOM) / len(table))
    axes = page.add_axes((_CHART[0], top - height * len(table), _CHART[1], height * len(table)))
    forecast.draw_intervals(axes, table, issue_date)
    axes.set(yticks=[], ylim=(len(table) - 0.5, -0.5), facecolor="none")
    axes.spines[:].set_visible(False)
    axes.xaxis.tick_top()
    axes.locator_params(axis="x", nbins=3)
    axes.tick_params(labelsize=6.5, length=2, pad=1)
    heading = partial(page.text, y=top + 0.005, size=7, weight="bold")
    heading(_LEFT, s="Gauge")
    heading(_DATES_AT, s="Onset (90% interval)")
    heading(_CHART[0], y=top + 0.02, s="usual (|) and today (⋮)", weight="normal")
    heading(_REASON_AT, s="Main reason")
    if table["chance_7d"].notna().any():
        heading(_CHANCES_AT[-1], y=top + 0.02, s="Chance within", ha="right")
        for place, days in zip(_CHANCES_AT, CHANCES.values(), strict=True):
            heading(place, s=f"{days} d", ha="right")
    for number, (_, row) in enumerate(table.iterrows()):
        middle = top - height * (number + 0.5)
        if number % 2 == 0:
            corner = _LEFT - 0.005, middle - height / 2
            page.add_artist(
                Rectangle(corner, _RIGHT - _LEFT + 0.01, height, fc="#eef2f5", zorder=-1)
            )
        cell = partial(page.text, y=middle, size=7, va="center")
        if isinstance(name := row.get("name"), str):
            # Reasons cite other gauges by their ids.
            gauge = "\n".join(_shortened(line, 6) for line in (name, row["site"]))
            cell(_LEFT, s=gauge, size=6, linespacing=0.95)
        else:
            cell(_LEFT, s=_shortened(row["site"], 7))
        cell(_DATES_AT, s=_dates(row))
        for place, chance in zip(_CHANCES_AT, CHANCES, strict=True):
            cell(place, s=forecast.percent(row[chance]), ha="right")
        reason = textwrap.fill(_main_reason(row), 60, max_lines=2, placeholder=" …")
        cell(_REASON_AT, s=reason, size=6, linespacing=0.95)


def _shortened(text: str, size: int) -> str:
    """To the width of the first column, which capitals fill with far fewer letters."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font, room = FontProperties(size=size), (_DATES_AT - _LEFT - 0.005) * _A4_INCHES[0] * 72
    shorter = (text[:end].rstrip() + "…" for end in range(min(len(text), 60), 0, -1))
    return next(
        each
        for each in (text, *shorter)
        if text_to_path.get_text_width_height_descent(each, font, ismath=False)[0] <= room
    )


def _dates(row: pd.Series) -> str:
    if pd.isna(row["onset_date"]):
        return "Day unknown" if row["started"] else "No forecast"
    day, low, high = (forecast.short_date(row[f"onset_{end}date"]) for end in ("", "low_", "high_"))
    return f"Started {day}" if row["started"] else f"{day} ({low}–{high})"


def _main_reason(row: pd.Series) -> str:
    if row["started"] and pd.notna(row["onset_date"]):
        return ""
    if doubt := re.match(r"(.*?\.) If ", row["reasons"]):
        return f"{doubt[1]} The figures hold if it has not started."
    first = re.match(r".*?days (later|earlier)", row["reasons"])
    return first[0] if first else row["reasons"]


def _skill_in_words(table: pd.DataFrame, model: OnsetModel) -> str:
    """At the scored issue day that is nearest to this one."""
    issue_day = (table["onset_day"] - table["days_ahead"]).astype(float).median()
    rows = skill.by_issue_day(model)[0]
    if skill.counts_passed_onsets(model) or np.isnan(issue_day) or not rows:
        return "The model holds no true score for this date."
    near = min(rows, key=lambda row: abs(row.issue_day - issue_day))
    return (
        f"Tested on other years, {near.cases:,} forecasts of "
        f"{day_namer(model.details.is_south.values())(near.issue_day)} without a weather forecast "
        f"missed by {near.mae:.1f} days on average, against {near.climatology_mae:.1f} for the "
        f"usual date. Their intervals held {near.coverage:.0%} of the onsets."
    )
