"""The paper's screens: no regulated gauges, and only the warm half-year in snowy basins."""

import re

import numpy as np
import pandas as pd

from floodxai.io.cells import Cells
from floodxai.runtime.errors import InputError

SNOWY_SHARE = 0.2
_SNOW_COLUMNS = ("snow_frac", "frac_snow", "snow_fraction", "snow_share", "snow_percent")
_YES, _NO = (
    ("yes", "y", "true", "t", "regulated"),
    ("no", "n", "false", "f", "unregulated", "natural"),
)


def regulated(sites: pd.DataFrame) -> pd.Series:
    """Yes, true or any number above zero means regulated; an empty cell does not."""
    if "regulated" not in sites:
        return pd.Series(False, sites.index)
    words = sites["regulated"].astype("str").str.strip().str.lower()
    numbers = pd.to_numeric(words, errors="coerce")
    if (unknown := words.notna() & numbers.isna() & ~words.isin(_YES + _NO)).any():
        raise InputError(
            f"The regulation column of the sites has {words[unknown].iloc[0]!r}. Write yes or no."
        )
    return words.isin(_YES) | (numbers > 0)


def snow_shares(sites: pd.DataFrame, given: str | None) -> pd.Series:
    cells = Cells("The sites table", sites)
    column = cells.named(given) if given else cells.find(_SNOW_COLUMNS)
    if column is None:
        return pd.Series(np.nan, sites.index)
    shares = cells.numbers(column).where(lambda share: share >= 0)
    in_percent = shares.max() > 1 or re.search("percent|pct|%", column.lower())
    return shares / 100 if in_percent else shares


def out_of_season(dates: pd.Series, snow_share: float, latitude: float) -> np.ndarray:
    """Outside May to October in a snowy basin; south of the equator, November to April."""
    northern_summer = dates.dt.month.between(5, 10).to_numpy()
    return (northern_summer == (latitude < 0)) & (snow_share > SNOWY_SHARE)
