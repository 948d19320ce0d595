"""The part of a report that shows a forecast's skill at fixed issue dates."""

from collections.abc import Mapping, Sequence
from typing import Any

from floodxai.onset.styles import day_label
from floodxai.runtime.result import Section, Table

Rows = Sequence[Mapping[str, Any]]


def issue_date_section(plain: Rows, with_weather: Rows) -> Section:
    aided = {row["issue_day"]: row["mae"] for row in with_weather}
    skill = [
        {
            "issued": day_label(row["issue_day"]),
            "years not started": row["cases"],
            "MAE": row["mae"],
            "climatology's MAE": row["climatology_mae"],
            "ratio": row["mae"] / row["climatology_mae"]
            if row["climatology_mae"]
            else float("nan"),
            "inside the interval": row["coverage"],
            "its width": row["interval_days"],
            **({"MAE with weather forecast": aided.get(row["issue_day"])} if aided else {}),
        }
        for row in plain
    ]
    flags = [
        {
            "issued": day_label(row["issue_day"]),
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
    if aided:
        caption += (
            " The weather forecasts are simulated: the weather that came, for 3 to 14 days, with "
            "errors added. Real forecasts were not tested."
        )
    return Section(
        "Skill by issue date",
        [
            Table(caption, skill),
            Table(
                "The flag uses past data only. The final onset also depends on the year's peak, so "
                "the two can disagree.",
                flags,
            ),
        ],
    )
