"""The look of the onset layers, in QGIS and in the reports."""

import numpy as np
import pandas as pd

from floodxai.io.styles import Categories, Ranges
from floodxai.report.words import (
    day_name,
)

_WARM = ("#ffffb2", "#fecc5c", "#fd8d3c", "#f03b20", "#bd0026")
OUTLOOK = Categories(
    [
        ("none", "#ffffff", "No forecast"),
        ("later", "#ffffb2", "In more than 4 weeks"),
        ("within 4 weeks", "#fecc5c", "Within 4 weeks"),
        ("within 2 weeks", "#fd8d3c", "Within 2 weeks"),
        ("within a week", "#bd0026", "Within a week"),
        ("started", "#0072b2", "Started"),
    ],
    "outlook",
)


def error_style(mae: pd.Series) -> Ranges | None:
    return Ranges.by_quantile(mae, "mae", "days of error", _WARM)


def onset_style(days: pd.Series | np.ndarray, column: str) -> Ranges | None:
    return Ranges.by_quantile(days, column, whole=True, name=day_name)
