"""The paper's screens: no regulated gauges, and only the warm half-year in snowy basins."""

import numpy as np
import pandas as pd

from floodxai.io.cells import name_key
from floodxai.runtime.errors import InputError

SNOWY_SHARE = 0.2
_SNOW_COLUMNS = ("snow_frac", "frac_snow", "snow_fraction", "snow_share", "snow_percent")
_YES, _NO = (
    ("yes", "y", "true", "t", "regulated"),
    ("no", "n", "false", "f", "unregulated", "natural"),
)


def find_column(sites: pd.DataFrame, given: str | None, usual: tuple[str, ...]) -> str | None:
    """The column that the user named, or else the first of the usual ones that is there."""
    by_key = {name_key(name): name for name in sites.columns}
    if given and name_key(given) not in by_key:
        raise InputError(f"The sites table has no column called {given}.")
    keys = map(name_key, [given] if given else usual)
    return next((by_key[key] for key in keys if key in by_key), None)


def numbers_in(sites: pd.DataFrame, column: str | None) -> pd.Series:
    if column is None:
        return pd.Series(np.nan, sites.index)
    numbers = pd.to_numeric(sites[column], errors="coerce").astype(float)
    if (unread := numbers.isna() & sites[column].notna()).any():
        word = sites[column][unread].iloc[0]
        raise InputError(f"Column {column} of the sites has {word!r}, which is not a number.")
    return numbers.mask(numbers <= -999)


def regulated(sites: pd.DataFrame, column: str | None) -> pd.Series:
    """Yes, true or any number above zero means regulated; an empty cell does not."""
    if column is None:
        return pd.Series(False, sites.index)
    words = sites[column].astype("str").str.strip().str.lower()
    numbers = pd.to_numeric(words, errors="coerce")
    if (unknown := words.notna() & numbers.isna() & ~words.isin(_YES + _NO)).any():
        raise InputError(
            f"Column {column} of the sites has {words[unknown].iloc[0]!r}. Write yes or no."
        )
    return words.isin(_YES) | (numbers > 0)


def snow_shares(sites: pd.DataFrame, given: str | None) -> pd.Series:
    column = find_column(sites, given, _SNOW_COLUMNS)
    shares = numbers_in(sites, column)
    return shares / 100 if shares.max() > 1 or "percent" in str(column).lower() else shares


def out_of_season(dates: pd.Series, snow_share: float, latitude: float) -> np.ndarray:
    """Outside May to October in a snowy basin; south of the equator, November to April."""
    northern_summer = dates.dt.month.between(5, 10).to_numpy()
    return (northern_summer == (latitude < 0)) & (snow_share > SNOWY_SHARE)
