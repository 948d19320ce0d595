"""How segments and road events are shown, in QGIS and in reports."""

from typing import Any

import geopandas
import pandas as pd

from floodxai.io.styles import BLUES, Categories, Ranges
from floodxai.report import charts, maps
from floodxai.report.theme import BLUE, RED
from floodxai.report.words import frame_table
from floodxai.roads import factors
from floodxai.runtime.result import Figure, Section, Table
from floodxai.runtime.words import counted

PAPER = "Xie et al. (2025, doi:10.21203/rs.3.rs-7476416/v1)"
DRY = "#c9c9c9"
# Never green, which on a road map means open.
BY_RAIN = "#d7191c"
THIN_MM, THICK_MM = 0.3, 1.1
EVENTS_SHOWN = 40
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


def segments_style(segments: pd.DataFrame) -> Ranges | None:
    return Ranges.by_quantile(segments["EV"], "EV", "m")


def events_style(rows: pd.DataFrame, flood_depth_m: float) -> Categories | Ranges | None:
    if "reported" in rows:
        entries = [(0, DRY, "Not reported"), (1, BLUE, "Reported")]
        return Categories(entries, "reported", widths=[THIN_MM, THICK_MM])
    if "depth" in rows:
        labels = [f"Under {flood_depth_m:g} m", f"{flood_depth_m:g} m or more"]
        return Ranges([-1e3, flood_depth_m - 1e-6, 1e3], [DRY, BLUES[3]], labels, "depth")
    return Ranges.by_quantile(rows["Max_1HR"], "Max_1HR", "mm")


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


def events_finding(rows: pd.DataFrame, events: pd.DataFrame, flood_depth_m: float) -> str:
    finding = f"{len(events)} events on {rows['segment'].nunique():,} segments."
    if len(events) == 1 and "Max_1HR" in events:
        only = events.iloc[0]
        span = f" from {only['start']} to {only['end']}" if "start" in only else ""
        finding = (
            f"One event{span}, with up to {only['Max_1HR']:.1f} mm of rain in an hour and a peak "
            f"tide of {only['Max_1TD']:.2f} m."
        )
    if "flooded" in events:
        was = "was reported" if "reported" in rows else f"had {flood_depth_m:g} m of water or more"
        finding += f" A segment {was} {events['flooded'].sum():,} times."
    return finding


def events_section(events: pd.DataFrame) -> Section:
    caption, shown = "Rain is the mean over the segments.", events
    if len(events) > EVENTS_SHOWN and "flooded" in events:
        caption = f"The {EVENTS_SHOWN} of {len(events):,} events with most floods. {caption}"
        shown = events.sort_values("flooded", ascending=False, kind="stable").head(EVENTS_SHOWN)
    parts: list[Figure | Table] = [frame_table(caption, shown, _HEADINGS)]
    if len(events) > 1 and "Max_1HR" in events:
        caption = "The events' rain and tide. A model knows little outside this cloud."
        parts.insert(0, charts.on_axes(caption, (8, 4), _cloud, events))
    return Section("Events", parts)


def _cloud(axes: Any, events: pd.DataFrame) -> None:
    rain, tide = events["Max_1HR"], events["Max_1TD"]
    axes.scatter(rain, tide, s=50, facecolors="none", edgecolors=BLUE)
    if "flooded" in events:
        dots = axes.scatter(rain, tide, s=50, c=events["flooded"].astype(float), cmap="Blues")
        dots.set_zorder(0)
        axes.figure.colorbar(dots, label="Flooded segments")
    axes.set(xlabel="Peak hourly rain (mm)", ylabel="Peak tide (m)")


def segments_methods(count: int, length_m: float, width_m: float, *, has_water: bool) -> str:
    water = "the mapped surface water" if has_water else "the DEM's sea and streams"
    return (
        f"After {PAPER}, road centre lines were cut into {counted(count, 'segment')} of about "
        f"{length_m:g} m. Each was given the median, over a width of {width_m:g} m, of the DEM's "
        f"elevation, topographic wetness index and depth to water, which was measured to {water}. "
        "Roads that were marked as bridges or tunnels were given none."
    )


def events_methods(
    rows: pd.DataFrame, high_tide_m: float, drainage_mm_h: float | None, *, is_interpolated: bool
) -> str:
    text = (
        f"A table of {counted(rows['event'].nunique(), 'event')} on "
        f"{counted(rows['segment'].nunique(), 'road segment')} was built after {PAPER}."
    )
    if "Max_1HR" in rows:
        text += (
            " An event was described by its peak hourly rain, the rain in the 2 and 72 hours "
            "before that, its hours of rain, its peak tide, and its hours of tide above "
            f"{high_tide_m:g} m."
        )
    if is_interpolated:
        text += (
            " Rain was interpolated by inverse squared distance from the gauges that worked in "
            "each hour."
        )
    if drainage_mm_h is not None:
        text += (
            f" A water balance on the DEM, with drainage of {drainage_mm_h:g} mm/h, gave each "
            "segment's depth by the tide alone and by the rain alone."
        )
    return text


def reports_methods(distance_m: float, delay_h: float) -> str:
    return (
        f" A flood report marked the closest segment within {distance_m:g} m, in an event that "
        f"ended at most {delay_h:g} hours before. A segment without one may still have flooded."
    )


def depths_methods(flood_depth_m: float, *, of_rasters: bool) -> str:
    source = "its deepest cross-section in the rasters" if of_rasters else "its recorded depth"
    return f" A segment counted as flooded where {source} was {flood_depth_m:g} m or more."
