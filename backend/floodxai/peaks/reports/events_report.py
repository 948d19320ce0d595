"""What basin-descriptors and flood-events tell their user."""

from typing import Any

import geopandas
import pandas as pd

from floodxai.io.styles import Ranges
from floodxai.peaks.columns import DISCHARGE_STEP, RAIN_STEP, WINDOW_LAG
from floodxai.report import charts, maps
from floodxai.report.theme import BLUE, RED
from floodxai.report.words import frame_table
from floodxai.runtime.result import Figure, Section, Table
from floodxai.runtime.words import counted, short_number
from floodxai.series.attributes import AREA

_BASIN_HEADINGS = {
    "site": "Site",
    AREA: "Area (km²)",
    "stated_area_km2": "Stated (km²)",
    "snapped_m": "Moved (m)",
    "river_length_km": "River length (km)",
    "shape_factor": "Shape factor",
    "drainage_density": "Drainage density (km/km²)",
    "relief_m": "Relief (m)",
    "slope_percent": "Slope (%)",
}
_MOST_LABELS = 25
_BLUES = ("#deebf7", "#b3d3e8", "#6baed6", "#3182bd", "#08519c")


def events_finding(events: pd.DataFrame, floods: int, *, is_design: bool) -> str:
    storms, kind = len(events) - floods, "design storm" if is_design else "large storm"
    kind = f"other {kind}" if floods else kind
    counts = [counted(n, word) for n, word in ((floods, "flood"), (storms, kind)) if n]
    finding = f"Built {' and '.join(counts)} at {counted(events['site'].nunique(), 'site')}."
    if floods and events[DISCHARGE_STEP].max() >= 24:
        finding += " Daily data give daily-mean peaks."
    return finding


def events_sections(events: pd.DataFrame) -> list[Section]:
    parts: list[str | Figure | Table] = [_windows(events)] if RAIN_STEP in events else []
    if "lag_h" in events and events["lag_h"].notna().any():
        caption = "Each flood's peak against its storm, and the lag of the peaks behind the rain."
        parts.append(Figure(caption, lambda figure: _overview(figure, events), (8, 3.4)))
    return [Section("Events", [*parts, Table("The rows of each site.", _by_site(events))])]


def _windows(events: pd.DataFrame) -> str:
    step = f"Rain is in steps of {events[RAIN_STEP].max():g} h."
    if (events[WINDOW_LAG] == "observed").any():
        return (
            f"{step} As in the paper, each flood's window is 1.5 observed lags long and ends at "
            "the observed peak. An ungauged basin has neither, so these rows flatter a model."
        )
    if "storm" in events:
        return (
            f"{step} Storm rain is that of each storm's wettest window of 1.5 lags, so it can "
            "differ from the design depth."
        )
    return (
        f"{step} Each storm's window is 1.5 lags long, with the lag estimated from the basin's "
        "size, and is placed where it holds most rain. Discharge shapes no predictor."
    )


def _overview(figure: Any, events: pd.DataFrame) -> None:
    floods = events[events["peak"].notna() & (events["rain_mm"] > 0)]
    rain, lag = figure.subplots(1, 2)
    charts.dots(rain, floods["rain_mm"], floods["peak"] / floods[AREA])
    rain.set(xlabel="Storm rain (mm)", ylabel="Peak per area (m³/s per km²)")
    charts.log_axes(rain)
    lag.hist(floods["lag_h"].clip(upper=floods["lag_h"].quantile(0.99)), 25, color=BLUE)
    lag.set(xlabel="Observed lag (h)", ylabel="Floods")


def _by_site(events: pd.DataFrame) -> list[dict[str, Any]]:
    summaries = {
        "Area (km²)": (AREA, "first"),
        "Rows": (AREA, "size"),
        "Floods": ("peak", "count"),
        "Largest peak (m³/s)": ("peak", "max"),
        "Median lag (h)": ("lag_h", "median"),
        "Largest storm (mm)": ("rain_mm", "max"),
    }
    present = {heading: how for heading, how in summaries.items() if how[0] in events}
    by_site = pd.DataFrame(events).groupby("site").agg(**present)
    return by_site.rename_axis("Site").reset_index().to_dict("records")


def size_style(table: pd.DataFrame, column: str, unit: str) -> Ranges | None:
    return Ranges.by_quantile(table[column], column, unit, _BLUES)


def basins_finding(basins: pd.DataFrame) -> str:
    largest, smallest = map(short_number, basins[AREA].iloc[[0, -1]])
    if len(basins) == 1:
        return f"Delineated a basin of {largest} km²."
    return f"Delineated {len(basins):,} basins of {smallest} to {largest} km²."


def basins_sections(basins: geopandas.GeoDataFrame, outlets: geopandas.GeoSeries) -> list[Section]:
    drawn = charts.on_axes("The basins and their outlets.", (8, 5.5), _basin_map, basins, outlets)
    table = frame_table("The main descriptors; the layer has them all.", basins, _BASIN_HEADINGS)
    return [Section("Basins", [drawn, table])]


def _basin_map(axes: Any, basins: geopandas.GeoDataFrame, outlets: geopandas.GeoSeries) -> None:
    maps.draw(axes, basins, size_style(basins, AREA, "km²"), legend_title="Area")
    names = list(basins["site"]) if len(basins) <= _MOST_LABELS else []
    maps.mark(axes, outlets, names, s=14, color=RED, edgecolors="white")
