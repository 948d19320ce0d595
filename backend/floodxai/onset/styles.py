"""How onset layers and dates are shown."""

from itertools import pairwise

import numpy as np
import pandas as pd

from floodxai.io.styles import VIRIDIS, Categories, Ranges

WARM = ("#ffffb2", "#fecc5c", "#fd8d3c", "#f03b20", "#bd0026")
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


def outlook(forecast: pd.DataFrame) -> np.ndarray:
    ahead = forecast["days_ahead"].to_numpy(float, na_value=np.nan)
    tests = [forecast["started"], ahead <= 7, ahead <= 14, ahead <= 28, ahead > 28]
    return np.select(tests, [str(value) for value, _, _ in OUTLOOK.entries[:0:-1]], "none")


def day_label(day: float) -> str:
    """As in "15 Apr", in a common year."""
    date = pd.Timestamp("2000-12-31") + pd.Timedelta(days=round(day))
    return f"{date.day} {date.month_name()[:3]}"


def error_style(mae: pd.Series) -> Ranges:
    edges = _even_edges(mae)
    labels = [f"Error of {a:g} to {b:g} days" for a, b in pairwise(edges)]
    return Ranges(edges, WARM, labels, "mae")


def onset_style(days: pd.Series, column: str) -> Ranges:
    edges = _even_edges(days)
    labels = [f"{day_label(a)} to {day_label(b)}" for a, b in pairwise(edges)]
    return Ranges(edges, VIRIDIS, labels, column)


def _even_edges(values: pd.Series) -> list[float]:
    """Five classes of whole days that hold all the values."""
    low = np.floor(values.min())
    return (low + max(np.ceil((values.max() - low) / 5), 1) * np.arange(6)).tolist()
