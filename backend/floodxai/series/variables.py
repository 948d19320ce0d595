"""The variables of a series table, and the screening that turns false values into gaps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from floodxai.runtime.errors import InputError


@dataclass(frozen=True)
class Variable:
    """``low`` and ``high`` bound what is possible. An amount adds up over a day; others average."""

    unit: str
    low: float
    high: float
    is_amount: bool = False


VARIABLES = {
    "precipitation": Variable("mm", 0, 1900, is_amount=True),
    "temperature": Variable("°C", -90, 60),
    "radiation": Variable("MJ/m²", 0, 50, is_amount=True),
    "discharge": Variable("m³/s", 0, 400_000),
    "runoff": Variable("mm/day", 0, 3000),
    "level": Variable("cm", -50_000, 600_000),
}
ICE_CODE = "ice_code"

_FILL_VALUES = (-99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -32767, -32768)
_FILL_VALUES += (999, 999.9, 999.99, 9999, 9999.9, 99999, 999999)
# Regridding and packing leave amounts such as -1e-7.
_ROUNDING = 1e-3


def screen(series: pd.DataFrame, source: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The series with gaps for sentinels and impossible values, and their counts per site.

    A site whose values are all in another unit is refused, since gaps would hide the mistake.
    """
    site, names = pd.factorize(series["site"])
    cleaned, counts = {}, {}
    for name in VARIABLES.keys() & set(series.columns):
        variable, values = VARIABLES[name], series[name].to_numpy(float, copy=True)
        sentinel = _sentinels(values, site, variable)
        values[sentinel] = np.nan
        if suspect := _other_unit(name, values, site):
            raise InputError(
                f"In {source}, the {name} of site {names[suspect[0]]} looks like {suspect[1]}, "
                f"and must be in {variable.unit}. Convert it with import-series, naming its unit."
            )
        impossible = (values < variable.low - _ROUNDING) | (values > variable.high)
        values[impossible] = np.nan
        cleaned[name] = np.maximum(values, variable.low)
        counts[name, "sentinels"] = np.bincount(site[sentinel], minlength=len(names))
        counts[name, "impossible"] = np.bincount(site[impossible], minlength=len(names))
    return series.assign(**cleaned), pd.DataFrame(dict(sorted(counts.items())), index=names)


def _sentinels(values: np.ndarray, site: np.ndarray, variable: Variable) -> np.ndarray:
    """Fill values, except where a site has others of their size: a level may well be -99 cm."""
    suspect = np.isin(values.astype(np.float32), np.float32(_FILL_VALUES))
    ordinary = np.where(suspect, np.nan, values)
    for fill in np.unique(values[suspect]):
        if variable.low <= fill <= variable.high:
            alike = (ordinary / fill > 0.7) & (ordinary / fill < 1.4)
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
