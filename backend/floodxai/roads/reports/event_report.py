"""What segment-roads and road-events tell their user."""

from typing import Any

import geopandas
import pandas as pd

from floodxai.io.styles import Ranges
from floodxai.report import charts, maps
from floodxai.report.theme import BLUE, RED
from floodxai.report.words import (
    frame_table,
)
from floodxai.roads import factors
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


def terrain_section(segments: geopandas.GeoDataFrame) -> Section:
    def draw(figure: Any) -> None:
        for panel, feature in zip(figure.subfigures(1, 3), factors.TERRAIN, strict=True):
            axes = panel.subplots()
            style = Ranges.by_quantile(segments[feature.name], feature.name, feature.unit)
            maps.draw(axes, segments, style, title=feature.label, legend="below", missing=RED)

    ranges = [
        {
            "Factor": f"{feature.label} ({feature.name})",
            "Unit": feature.unit,
            "Lowest": segments[feature.name].min(),
            "Median": segments[feature.name].median(),
            "Highest": segments[feature.name].max(),
        }
        for feature in factors.TERRAIN
    ]
    caption = "Each colour holds about a fifth of the segments. Red ones have no terrain factors."
    table = Table("Medians over each segment's width.", ranges)
    return Section("Terrain factors", [Figure(caption, draw, (10, 4)), table])


def result(
    rows: pd.DataFrame,
    events: pd.DataFrame,
    *,
    flood_depth_m: float,
    rain_scale: float,
    sea_level_rise_m: float,
) -> Result:
    finding = f"{len(events)} events on {rows['segment'].nunique():,} segments."
    if len(events) == 1 and "Max_1HR" in events:
        only = events.iloc[0]
        span = f" from {only['start']} to {only['end']}" if "start" in only else ""
        finding = (
            f"One event{span}, with up to {only['Max_1HR']:.1f} mm of rain in an hour and a peak "
            f"tide of {only['Max_1TD']:.2f} m."
        )
    if rain_scale != 1 or sea_level_rise_m != 0:
        finding += f" What if: rain × {rain_scale:g}, sea level {sea_level_rise_m:+g} m."
    values: dict[str, Any] = {"event_count": len(events), "rows": len(rows)}
    if "flooded" in events:
        values["flooded"] = events["flooded"].sum()
        was = "was reported" if "reported" in rows else f"had {flood_depth_m:g} m of water or more"
        finding += f" A segment {was} {values['flooded']:,} times."
    _warn(rows, events)
    parts: list[Figure | Table] = [
        frame_table("Rain is the mean over the segments.", events, _HEADINGS)
    ]
    if len(events) > 1 and "Max_1HR" in events:
        caption = "The events' rain and tide. A model knows little outside this cloud."
        parts.insert(0, charts.on_axes(caption, (8, 4), _cloud, events))
    return Result(finding, values, [Section("Events", parts)])


def _warn(rows: pd.DataFrame, events: pd.DataFrame) -> None:
    if "reported" in rows:
        feedback.warn(REPORTS_CAVEAT)
    if "flooded" in events and len(blank := events["event"][events["flooded"].isna()]):
        feedback.warn(
            f"{len(blank)} events have no labels, such as {blank.iloc[0]}, and will not be used in "
            "training. If they are quiet days on which nothing flooded, set 'Quiet days are dry'."
        )
    drowned = (rows["EV"] < rows["Max_1TD"].min()).mean() if "Max_1TD" in rows else 0
    if len(events) > 1 and drowned > 0.25:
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
