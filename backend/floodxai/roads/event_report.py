"""What road-events tells its user."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from floodxai.report.theme import BLUE
from floodxai.roads import factors, table
from floodxai.roads.event_options import EventOptions
from floodxai.roads.events import Event, events_table
from floodxai.runtime import feedback
from floodxai.runtime.result import Figure, Result, Section, Table

REPORTS_CAVEAT = (
    "The labels are flood reports. A model trained on them predicts where flooding is reported, "
    "not where it happens: a road without a report may have been flooded."
)
_HEADINGS = {
    "event": "Event",
    "start": "Start",
    "end": "End",
    "kind": "Kind",
    "Max_1HR": "Peak rain (mm/h)",
    "Max_1HR_72": "72 h before (mm)",
    "RH_Count": "Rain hours",
    "Max_1TD": "Peak tide (m)",
    "TD_Count": "High-tide hours",
    "flooded": "Flooded segments",
}


def summary(rows: pd.DataFrame, events: Sequence[Event], flood_depth_m: float) -> pd.DataFrame:
    """A row for each event: its times, its mean factors, and how many segments flooded."""
    weather = [name for name in factors.RAIN_NAMES + factors.TIDE_NAMES if name in rows]
    means = rows.groupby("event", sort=False)[weather].mean().round(3)
    label, flooded = table.observed(rows, flood_depth_m)
    if label:
        means["flooded"] = (
            pd.Series(flooded).groupby(rows["event"]).sum(min_count=1).astype("Int64")
        )
    means = means.reset_index()
    return events_table(events).merge(means, how="right") if events else means


def result(rows: pd.DataFrame, events: pd.DataFrame, p: EventOptions) -> Result:
    finding = f"{len(events)} events on {rows['segment'].nunique():,} segments."
    if len(events) == 1 and "Max_1HR" in events:
        only = events.iloc[0]
        span = f" from {only['start']} to {only['end']}" if "start" in only else ""
        finding = (
            f"One event{span}, with up to {only['Max_1HR']:.1f} mm of rain in an hour and a peak "
            f"tide of {only['Max_1TD']:.2f} m."
        )
    if p.is_what_if:
        finding += f" What if: rain × {p.rain_scale:g}, sea level {p.sea_level_rise:+g} m."
    values: dict[str, Any] = {"event_count": len(events), "rows": len(rows)}
    if "flooded" in events:
        values["flooded"] = events["flooded"].sum()
        was = "was reported" if p.flood_reports else f"had {p.flood_depth:g} m of water or more"
        finding += f" A segment {was} {values['flooded']:,} times."
    _warn(rows, events, p)
    shown = events[[name for name in _HEADINGS if name in events]].rename(columns=_HEADINGS)
    records = shown.astype(object).where(shown.notna(), None).to_dict("records")
    parts: list[Figure | Table] = [Table("Rain is the mean over the segments.", records)]
    if len(events) > 1 and "Max_1HR" in events:
        caption = "The events' rain and tide. A model knows little outside this cloud."
        parts.insert(0, Figure(caption, lambda figure: _cloud(figure.subplots(), events)))
    return Result(finding, values, [Section("Events", parts)])


def _warn(rows: pd.DataFrame, events: pd.DataFrame, p: EventOptions) -> None:
    if p.flood_reports:
        feedback.warn(REPORTS_CAVEAT)
    if "flooded" in events and len(blank := events["event"][events["flooded"].isna()]):
        feedback.warn(
            f"{len(blank)} events have no labels, such as {blank.iloc[0]}, and will not be used in "
            "training. If they are quiet days on which nothing flooded, set 'Quiet days are dry'."
        )
    if (
        "Max_1TD" in rows
        and len(events) > 1
        and (drowned := (rows["EV"] < rows["Max_1TD"].min()).mean()) > 0.25
    ):
        feedback.warn(
            f"The tide is above {drowned:.0%} of the roads in every event. Check its unit, and "
            "that its offset brings it to the DEM's datum."
        )


def _cloud(axes: Any, events: pd.DataFrame) -> None:
    rain, tide = events["Max_1HR"], events["Max_1TD"]
    axes.scatter(rain, tide, s=50, facecolors="none", edgecolors=BLUE)
    if "flooded" in events:
        dots = axes.scatter(rain, tide, s=50, c=events["flooded"].astype(float), cmap="Blues")
        dots.set_zorder(0)
        axes.figure.colorbar(dots, label="Flooded segments")
    axes.set(xlabel="Peak hourly rain (mm)", ylabel="Peak tide (m)")
