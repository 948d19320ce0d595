"""Turns false values into gaps, and refuses values that are in another unit."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.variables import VARIABLES

NEGATIVE_FILL_VALUES = (-99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -32767, -32768, -999999)
FILL_VALUES = (*NEGATIVE_FILL_VALUES, 999, 999.9, 999.99, 9999, 9999.9, 99999, 999999)
# Stands for a word such as "Ice" in a column of numbers, until it has been counted.
WORD = np.inf
# Regridding and packing leave amounts such as -1e-7.
_ROUNDING = 1e-3


def screen(
    series: pd.DataFrame,
    source: str,
    conversions: Mapping[str, tuple[float, float]] | None = None,
    fill_values: Sequence[float] = FILL_VALUES,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The converted series with gaps for false values, and their counts by site.

    The counts have the columns (variable, "words" or "sentinels" or "impossible"). A site whose
    values are all in another unit is refused, since gaps would hide the mistake.
    """
    site, names = pd.factorize(series["site"])
    cleaned, counts = {}, {}
    for name in (name for name in VARIABLES if name in series):
        variable, raw = VARIABLES[name], series[name].to_numpy(float)
        factor, offset = (conversions or {}).get(name, (1, 0))
        values = raw * factor + offset
        word = raw == WORD
        impossible = (values < variable.low - _ROUNDING) | (values > variable.high)
        sentinel = _sentinels(raw, site, fill_values, impossible)
        values[word | sentinel] = np.nan
        if suspect := _other_unit(name, values, site):
            raise InputError(
                f"In {source}, the {name} of site {names[suspect[0]]} looks like {suspect[1]}, "
                f"and must be in {variable.unit}. Give its unit to import-series to convert it."
            )
        values[impossible] = np.nan
        cleaned[name] = np.maximum(values, variable.low)
        impossible &= ~(word | sentinel)
        for reason, rows in (("words", word), ("sentinels", sentinel), ("impossible", impossible)):
            counts[name, reason] = np.bincount(site[rows], minlength=len(names))
    return pd.DataFrame(dict(series.items()) | cleaned, copy=False), pd.DataFrame(
        counts, index=names
    )


def report_gaps(counts: pd.DataFrame) -> None:
    """Tell the user what ``screen`` counted. Words are reported by whatever read them."""
    reasons = {"sentinels": "codes for missing data", "impossible": "impossible"}
    for (name, reason), per_site in counts.items():
        if reason in reasons:
            sites = some_of(per_site.index[per_site > 0])
            feedback.drop(f"{name} values", per_site.sum(), f"{reasons[reason]}, at {sites}")


def some_of(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _sentinels(
    values: np.ndarray, site: np.ndarray, fill_values: Sequence[float], impossible: np.ndarray
) -> np.ndarray:
    """Fill values, except where a site has others of their size: a level may well be -99 cm."""
    suspect = np.isin(
        values.clip(-1e30, 1e30).astype(np.float32), np.array(fill_values, np.float32)
    )
    for fill in np.unique(values[suspect & ~impossible]):
        alike = (values / fill > 0.7) & (values / fill < 1.4) & ~suspect
        suspect &= ~((values == fill) & np.isin(site, site[alike]))
    return suspect


def _other_unit(name: str, values: np.ndarray, site: np.ndarray) -> tuple[int, str] | None:
    def count(condition: np.ndarray) -> np.ndarray:
        return np.bincount(site[condition], minlength=site.max() + 1)

    known = count(np.isfinite(values))
    signs: dict[str, np.ndarray] = {}
    if name == "temperature":
        signs["kelvin"] = count(values > 180) > known / 2
        signs["°F or tenths of a degree"] = count(values > 55) > np.maximum(known / 50, 5)
    elif name == "precipitation":
        signs["metres or kg/m²/s"] = (count(values > 0) >= 60) & (count(values > 0.5) == 0)
    elif name == "radiation":
        signs["W/m²"] = count(values > 50) > np.maximum(known / 10, 5)
    elif name == "level":
        by_site = pd.Series(values).groupby(site)
        narrow = ((by_site.max() - by_site.min()).max() < 25) & (known >= 300)
        signs["metres"] = narrow & (count(values % 1 > 0) > known / 2)
    return next(((int(s.argmax()), unit) for unit, s in signs.items() if s.any()), None)
