"""The three mechanisms, and which of them rule a catchment."""

from itertools import combinations

import numpy as np
import pandas as pd

from floodxai.io.styles import Categories
from floodxai.report import theme

RECENT, ANTECEDENT, SNOWMELT = "recent_precipitation", "antecedent_precipitation", "snowmelt"
MECHANISMS = (RECENT, ANTECEDENT, SNOWMELT)
MIXTURE = "mixture"
DOMINANT_LEAD_POINTS = 70

REGIMES = [" + ".join(some) for size in (1, 2, 3) for some in combinations(MECHANISMS, size)]
COLOURS = dict(
    zip(
        REGIMES,
        (theme.BLUE, theme.GREEN, theme.RED, theme.SKY, theme.PINK, theme.YELLOW, theme.GREY),
        strict=True,
    )
)
LEFT_OUT_COLOUR = "#ffffff"


def label(regime: str) -> str:
    if " + " not in regime:
        return regime.replace("_", " ").capitalize()
    return "Mixture: " + regime.replace("_precipitation", "").replace(" + ", ", ")


def style(column: str) -> Categories:
    """For a column of regimes, or the events' ``mechanism``."""
    if column == "mechanism":
        return Categories([(name, COLOURS[name], label(name)) for name in MECHANISMS], column)
    entries = [(name, COLOURS[name], label(name)) for name in REGIMES]
    return Categories([*entries, (None, LEFT_OUT_COLOUR, "Left out")], column)


def count(events: pd.DataFrame, by: str) -> pd.DataFrame:
    """The number of floods, with a column for each mechanism."""
    flags = pd.DataFrame({name: events["mechanism"] == name for name in MECHANISMS})
    return flags.groupby(events[by]).sum()


def summarise(events: pd.DataFrame) -> pd.DataFrame:
    """Per site: the shares, and the mechanism that leads the next by over 70 points, if any.

    A mixture's ``regime`` names every mechanism that occurs in it.
    """
    counts = count(events, "site")
    floods, ranked = counts.sum(axis=1), np.sort(counts.to_numpy(), axis=1)
    clear = 100 * (ranked[:, -1] - ranked[:, -2]) > DOMINANT_LEAD_POINTS * floods
    leading = counts.idxmax(axis=1)
    present = [" + ".join(counts.columns[row > 0]) for row in counts.to_numpy()]
    return pd.DataFrame(
        {
            "dominant": leading.where(clear, MIXTURE),
            "regime": leading.where(clear, present),
            "leading": leading,
            "floods": floods,
            **{f"share_{name}": counts[name] / floods for name in MECHANISMS},
        }
    )
