"""What several figures of this workflow draw alike."""

import calendar
from typing import Any

import numpy as np
import pandas as pd

EDGE = "#333333"
# A map of fewer catchments says less than their table.
MIN_MAPPED_SITES = 3


def can_map(sites: pd.DataFrame) -> bool:
    return sites["longitude"].count() >= MIN_MAPPED_SITES


def dots(axes: Any, sites: pd.DataFrame, size: float = 40, **style: Any) -> Any:
    style = {"edgecolors": EDGE, "linewidths": 0.4} | style
    return axes.scatter(sites["longitude"], sites["latitude"], size, **style)


def frame_map(axes: Any, sites: pd.DataFrame) -> None:
    shrink = max(np.cos(np.radians(sites["latitude"].mean())), 0.2)
    axes.set_aspect(1 / shrink, adjustable="datalim")
    axes.xaxis.set_major_formatter("{x:g}°")
    axes.yaxis.set_major_formatter("{x:g}°")
    axes.locator_params(nbins=5)
    axes.grid(color="#eeeeee")
    axes.set_axisbelow(True)


def month_ticks(axis: Any) -> None:
    """Name the months on an axis of days of the year."""
    axis.set_ticks(np.arange(12) * 30.44 + 15, [name[0] for name in calendar.month_abbr[1:]])


def day_name(day_of_year: float) -> str:
    day = pd.Timestamp("2000-12-31") + pd.Timedelta(days=round(day_of_year))
    return f"{day.day} {calendar.month_abbr[day.month]}"
