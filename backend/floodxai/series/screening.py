"""Turns false values into gaps, and refuses values that are in another unit."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from floodxai.io.missing import FILL_VALUES, is_fill
from floodxai.io.units import Conversion
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.words import some_of
from floodxai.series.table_order import site_codes
from floodxai.series.time import DAY, is_midnight, spans
from floodxai.series.variables import READINGS

# Stands for a word such as "Ice" in a column of numbers, until it has been counted.
WORD = np.inf
# Regridding and packing leave amounts such as -1e-7.
_ROUNDING = 1e-3
# Glaciers, karst and gauges that catch too little snow can give twice the measured precipitation.
_MOST_RUNOFF_PER_RAIN = 3
# What snow and groundwater can add to a short record.
_MOST_STORED_MM = 1000


def screen(
    series: pd.DataFrame,
    source: str,
    conversions: Mapping[str, Conversion] | None = None,
    fill_values: Sequence[float] = FILL_VALUES,
    *,
    file_per_site: bool = False,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The converted series with gaps for false values, and their counts by site.

    The counts have the columns (variable, "words" or "sentinels" or "impossible"). A site whose
    values are all in another unit is refused, since gaps would hide the mistake.
    """
    site, names = site_codes(series["site"])
    cleaned, counts = {}, {}
    for name in (name for name in READINGS if name in series):
        variable, raw = READINGS[name], series[name].to_numpy(float)
        conversion = (conversions or {}).get(name, Conversion())
        step = _steps(series, raw, site) if conversion.step_power else DAY
        values = np.array(conversion.apply(raw, step))
        word = raw == WORD
        impossible = (values < variable.low - _ROUNDING) | (values > variable.high)
        sentinel = is_fill(raw, groups=site, impossible=impossible, codes=fill_values)
        values[word | sentinel] = np.nan
        if suspect := _other_unit(name, values, site, file_per_site):
            raise InputError(
                f"In {source}, the {name} of site {names[suspect[0]]} looks like {suspect[1]}, "
                f"and must be in {variable.unit}. Give its unit to import-series to convert it."
            )
        values[impossible] = np.nan
        cleaned[name] = np.maximum(values, variable.low, out=values)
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


def check_water_balance(series: pd.DataFrame, areas_km2: Mapping[str, float] | None = None) -> None:
    """Refuse daily series in which far more water leaves a catchment than can have fallen on it.

    That is the mark of a wrong unit: cubic feet taken for cubic metres are 35 times too much.
    """
    if "precipitation" not in series or not (areas_km2 or "runoff" in series):
        return
    site, names = site_codes(series["site"])
    rain = series["precipitation"].to_numpy(float)
    area = pd.Series(areas_km2, dtype=float).reindex(names).to_numpy()
    for name in (name for name in ("discharge", "runoff") if name in series):
        flow = series[name].to_numpy(float)
        both = np.isfinite(rain + flow)
        fallen, left = (np.bincount(site[both], v[both], len(names)) for v in (rain, flow))
        left = left * 86.4 / area if name == "discharge" else left
        impossible = np.flatnonzero(left > _MOST_RUNOFF_PER_RAIN * fallen + _MOST_STORED_MM)
        if impossible.size:
            first = impossible[0]
            others = (
                f" So it is at {some_of(names[impossible[1:]])}." if impossible[1:].size else ""
            )
            over = f" from {area[first]:,.4g} km²" if name == "discharge" else ""
            raise InputError(
                f"The {name} of site {names[first]} amounts to {left[first]:,.0f} mm{over}, while "
                f"{fallen[first]:,.0f} mm of precipitation fell, which is impossible.{others} "
                f"Check the area, and give import-series the right {name}_unit and "
                "precipitation_unit."
            )


def _steps(series: pd.DataFrame, values: np.ndarray, site: np.ndarray) -> np.ndarray | pd.Timedelta:
    """The time that each value stands for, judged by the rows that have one."""
    if is_midnight(series["date"].to_numpy()).all():
        return DAY
    known = ~np.isnan(values)
    steps = np.full(len(values), DAY.to_timedelta64())
    steps[known] = spans(series["date"].to_numpy("datetime64[us]")[known], site[known])
    return steps


def _other_unit(
    name: str, values: np.ndarray, site: np.ndarray, file_per_site: bool
) -> tuple[int, str] | None:
    def count(condition: np.ndarray) -> np.ndarray:
        return np.bincount(site[condition], minlength=site_count)

    is_mild = name.endswith("temperature") and not (values > 55).any()
    if name in ("discharge", "runoff") or is_mild:
        return None
    site_count = site.max() + 1
    known = np.bincount(site, np.isfinite(values), site_count)
    signs: dict[str, np.ndarray] = {}
    if name.endswith("temperature"):
        signs["kelvin"] = count(values > 180) > known / 2
        signs["°F or tenths of a degree"] = count(values > 55) > np.maximum(known / 50, 5)
    elif name == "precipitation":
        if (is_slight := count(values > 0.5) == 0).any():
            # The tips of a bucket are small too.
            has_traces = count((values > 0) & (values < 0.09)) > 0
            signs["metres or kg/m²/s"] = is_slight & has_traces & (count(values > 0) >= 60)
    elif name == "radiation":
        signs["W/m²"] = count(values > 50) > np.maximum(known / 10, 5)
    elif name == "level":
        by_site = pd.Series(values).groupby(site)
        ranges = (by_site.max() - by_site.min()).to_numpy()
        # One lively site shows the unit of its whole file.
        narrow = ((ranges if file_per_site else np.fmax.reduce(ranges)) < 25) & (known >= 300)
        signs["metres"] = narrow & (count(values % 1 > 0) > known / 2)
    return next(((int(s.argmax()), unit) for unit, s in signs.items() if s.any()), None)
