"""The look of the road layers, in QGIS and in the reports."""

import pandas as pd

from floodxai.io.styles import BLUES, Categories, Ranges
from floodxai.report.theme import BLUE, GREEN, ORANGE, PINK, RED, SKY

DRY, UNKNOWN = "#c9c9c9", "#5a5a5a"
_THIN_MM, _THICK_MM = 0.3, 1.1

DRIVERS = Categories(
    [
        ("dry", DRY, "Dry"),
        ("not assessed", UNKNOWN, "Not assessed (bridge, tunnel, no data)"),
        ("undetermined", PINK, "Flooded, driver undetermined"),
        ("rain, compound", SKY, "Rain, only with the tide"),
        ("tide, compound", ORANGE, "Tide, only with the rain"),
        ("rain", BLUE, "Rain"),
        ("tide", RED, "Tide"),
    ],
    "status",
    widths=[_THIN_MM] * 2 + [_THICK_MM] * 5,
)
OUTCOMES = Categories(
    [
        ("TN", DRY, "TN: rightly dry"),
        ("TP", GREEN, "TP: rightly flooded"),
        ("FP", ORANGE, "FP: false alarm"),
        ("FN", "#000000", "FN: missed flood"),
    ],
    "outcome",
    widths=[_THIN_MM] + [_THICK_MM] * 3,
)


def elevation_style(elevation: pd.Series) -> Ranges | None:
    return Ranges.by_quantile(elevation, "EV", "m")


def events_style(rows: pd.DataFrame, flood_depth_m: float) -> Categories | Ranges | None:
    if "reported" in rows:
        entries = [(0, DRY, "Not reported"), (1, BLUE, "Reported")]
        return Categories(entries, "reported", widths=[_THIN_MM, _THICK_MM])
    if "depth" in rows:
        labels = [f"Under {flood_depth_m:g} m", f"{flood_depth_m:g} m or more"]
        return Ranges([-1e3, flood_depth_m - 1e-6, 1e3], [DRY, BLUES[3]], labels, "depth")
    return Ranges.by_quantile(rows["Max_1HR"], "Max_1HR", "mm")
