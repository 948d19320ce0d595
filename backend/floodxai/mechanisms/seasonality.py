"""When in the year floods happen, by circular statistics."""

import numpy as np
import pandas as pd

from floodxai.mechanisms.catchment import YEAR_DAYS


def seasons(events: pd.DataFrame, by: str | list[str] = "site") -> pd.DataFrame:
    """The mean day of the year, and the concentration: 0 if spread evenly, 1 if on one day."""
    dates = events["date"].dt
    angle = 2 * np.pi * dates.day_of_year / (365 + dates.is_leap_year)
    mean = events.assign(x=np.cos(angle), y=np.sin(angle)).groupby(by)[["x", "y"]].mean()
    return pd.DataFrame(
        {
            "mean_flood_day": np.arctan2(mean["y"], mean["x"]) / (2 * np.pi) % 1 * YEAR_DAYS,
            "concentration": np.hypot(mean["x"], mean["y"]),
        }
    )


def days_later(before: pd.Series, after: pd.Series) -> pd.Series:
    """The shorter way round the year: from 30 December to 2 January is 3 days later."""
    return (after - before + YEAR_DAYS / 2) % YEAR_DAYS - YEAR_DAYS / 2
