"""The three mechanisms, which of them rule a catchment, and in which season."""

from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from floodxai.io.styles import Categories
from floodxai.mechanisms.catchment import YEAR_DAYS
from floodxai.report.theme import BLUE, GREEN, GREY, PINK, RED, SKY, YELLOW
from floodxai.runtime.errors import InputError

RECENT, ANTECEDENT, SNOWMELT = "recent_precipitation", "antecedent_precipitation", "snowmelt"
MECHANISMS = (RECENT, ANTECEDENT, SNOWMELT)
# The class of a flood that is unlike any reference. It counts among all floods.
UNFAMILIAR = "unfamiliar"
CLASSES = (*MECHANISMS, UNFAMILIAR)
MIXTURE = "mixture"
DOMINANT_LEAD_POINTS = 70

REGIMES = [" + ".join(some) for size in (1, 2, 3) for some in combinations(MECHANISMS, size)]
REGIMES.append(UNFAMILIAR)
COLOURS = dict(zip(REGIMES, (BLUE, GREEN, RED, SKY, PINK, YELLOW, GREY, "#000000"), strict=True))
LEFT_OUT_COLOUR = "#ffffff"


def label(regime: str) -> str:
    if " + " not in regime:
        return regime.replace("_", " ").capitalize()
    return "Mixture: " + regime.replace("_precipitation", "").replace(" + ", ", ")


_ENTRIES = [(regime, colour, label(regime)) for regime, colour in COLOURS.items()]
MECHANISM_STYLE = Categories([entry for entry in _ENTRIES if entry[0] in CLASSES], "mechanism")
REGIME_STYLE = Categories([*_ENTRIES, (None, LEFT_OUT_COLOUR, "Left out")], "regime")


def by_mechanism(events: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The floods of each mechanism that has any."""
    return {name: own for name in MECHANISMS if len(own := events[events["mechanism"] == name])}


def summarise(events: pd.DataFrame) -> pd.DataFrame:
    """Per site: the shares, and the mechanism that leads the next by over 70 points, if any.

    A mixture's ``regime`` names every mechanism that occurs in it. It is ``unfamiliar`` where
    such floods are the most frequent.
    """
    flags = pd.DataFrame({name: events["mechanism"] == name for name in CLASSES})
    counts = flags.groupby(events["site"]).sum()
    floods, ranked = counts.sum(axis=1), np.sort(counts.to_numpy(), axis=1)
    clear = 100 * (ranked[:, -1] - ranked[:, -2]) > DOMINANT_LEAD_POINTS * floods
    leading = counts.idxmax(axis=1)
    occurs = counts[list(MECHANISMS)] > 0
    present = [" + ".join(occurs.columns[row]) for row in occurs.to_numpy()]
    return pd.DataFrame(
        {
            "dominant": leading.where(clear, MIXTURE),
            "regime": leading.where(clear | (leading == UNFAMILIAR), present),
            "leading": leading,
            "floods": floods,
            **{f"share_{name}": counts[name] / floods for name in CLASSES},
        }
    )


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


def flood_season(dates: ArrayLike) -> pd.Series:
    """When in the year floods happen, by circular statistics, so that New Year is no edge.

    Args:
        dates: A date for each flood.

    Returns:
        ``mean_flood_day``, a day of the year, and ``concentration``: 0 if the floods are spread
        evenly, and 1 if all fall on one day.

    Source:
        Jiang et al. 2022, doi:10.5194/hess-26-6339-2022.

    Example:
        >>> import floodxai
        >>> floodxai.flood_season(["2001-12-22", "2003-01-19"]).round(1).to_dict()
        {'mean_flood_day': 5.0, 'concentration': 1.0}
    """
    given = pd.Series(dates).reset_index(drop=True)
    if given.empty or pd.api.types.is_numeric_dtype(given):
        raise InputError("dates must hold at least one date, such as 2021-07-14.")
    floods = pd.DataFrame({"site": "", "date": pd.to_datetime(given, format="ISO8601")})
    return seasons(floods).iloc[0].rename(None)


def days_later(before: pd.Series, after: pd.Series) -> pd.Series:
    """The shorter way round the year: from 30 December to 2 January is 3 days later."""
    return (after - before + YEAR_DAYS / 2) % YEAR_DAYS - YEAR_DAYS / 2


def compare_periods(events: pd.DataFrame, split_year: int, min_years: int) -> pd.DataFrame:
    """The regime and the flood season before and from ``split_year``, where both have floods."""
    is_late = events["year"] >= split_year
    before, after = (
        summarise(part).join(seasons(part))[part.groupby("site")["year"].nunique() >= min_years]
        for part in (events[~is_late], events[is_late])
    )
    before, after = before.align(after, join="inner", axis=0)
    return pd.DataFrame(
        {
            "regime_early": before["regime"],
            "regime_late": after["regime"],
            "season_shift_days": days_later(before["mean_flood_day"], after["mean_flood_day"]),
            "concentration_change": after["concentration"] - before["concentration"],
        }
    )
