"""Each gauge's annual floods, from its series or from a list of its peaks."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from floodxai.frequency.curves import FEWEST_FLOODS
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.words import counted, some_of
from floodxai.series.variables import VARIABLES
from floodxai.series.years import annual_maxima, quietest_month, year_of

DISCHARGE_UNIT, RUNOFF_UNIT = VARIABLES["discharge"].unit, VARIABLES["runoff"].unit
DAILY, INSTANTANEOUS, MIXED, UNSTATED = "daily mean", "instantaneous", "mixed", "unstated"
_KINDS = {
    DAILY: "Peaks are daily means, which are below instantaneous ones.",
    INSTANTANEOUS: "Peaks are instantaneous.",
    MIXED: "Some peaks are daily means or from a few readings a day, and so below the crest.",
    UNSTATED: "It was not stated whether the peaks are instantaneous or daily means.",
}
_HOURLY_READINGS = 23
SHORT_RECORD_YEARS = 20
# The years of most agencies come first, to win a tie.
_LIKELY_MONTHS = (10, 1, 11, 9, 4, 7, 2, 3, 5, 6, 8, 12)
# A list in which more of the peaks share a year is not one of annual maxima.
_MOST_SHARING_A_YEAR = 0.1


class AnnualFloods(NamedTuple):
    """``floods`` has ``site, date, year, peak``. ``sites`` has each one's ``unit`` and
    ``peak_kind`` by its id, in the order of ``floods``, and also those that gave no flood."""

    floods: pd.DataFrame
    sites: pd.DataFrame


def of_series(series: pd.DataFrame, areas_km2: pd.Series, first_month: int | None) -> AnnualFloods:
    """Runoff becomes discharge where the site has an area."""
    parts, sites, faults = [], {}, defaultdict(list)
    for site, rows in series.groupby("site", sort=False):
        flow, unit = _flow(rows, areas_km2.get(site, np.nan))
        daily, kind = _daily_peaks(flow)
        dates, values = pd.DatetimeIndex(daily.index), daily.to_numpy(float)
        month = first_month or quietest_month(dates, values)
        found = annual_maxima(dates, values, month)
        is_sound, peaks = found.faults == "", values[found.positions]
        # A flood can take the gauge with it, so no gap is a reason to forget the largest.
        is_sound |= peaks > (peaks[is_sound].max() if is_sound.sum() >= FEWEST_FLOODS else np.inf)
        for fault in found.faults[~is_sound]:
            faults[fault].append(site)
        days = found.positions[is_sound]
        # A year that the river chose takes the name of the calendar year that holds most of it.
        years = found.years[is_sound] - (not first_month and 1 < month <= 6)
        columns = {"date": dates[days], "year": years, "peak": values[days]}
        parts.append(pd.DataFrame({"site": site, **columns}))
        sites[site] = {"unit": unit, "peak_kind": kind, "year_start_month": month}
    for fault, names in faults.items():
        feedback.drop("years", len(names), f"{fault}, at {some_of(dict.fromkeys(names))}")
    return AnnualFloods(pd.concat(parts, ignore_index=True), pd.DataFrame.from_dict(sites, "index"))


def _flow(rows: pd.DataFrame, area_km2: float) -> tuple[pd.Series, str]:
    flows = rows.set_index("date").reindex(columns=["discharge", "runoff"])
    if area_km2 > 0:
        return flows["discharge"].fillna(flows["runoff"] * area_km2 / 86.4).dropna(), DISCHARGE_UNIT
    if flows["discharge"].count() >= flows["runoff"].count():
        return flows["discharge"].dropna(), DISCHARGE_UNIT
    return flows["runoff"].dropna(), RUNOFF_UNIT


def _daily_peaks(flow: pd.Series) -> tuple[pd.Series, str]:
    """Each day's largest value, and what kind of peak that is."""
    days = pd.DatetimeIndex(flow.index).normalize()
    if days.is_unique:
        return flow.set_axis(days), DAILY
    by_day = flow.groupby(days)
    hourly_share = (by_day.size() >= _HOURLY_READINGS).mean()
    return by_day.max(), INSTANTANEOUS if hourly_share > 0.8 else MIXED


def of_peaks(peaks: pd.DataFrame, first_month: int | None, kind: str) -> AnnualFloods:
    """``peaks`` has ``site`` and ``peak``, and a ``date`` or a ``year`` or both, in their order."""
    dates, values = pd.DatetimeIndex(peaks["date"]), peaks["peak"].to_numpy()
    stated, years = peaks["year"].to_numpy(float), np.zeros(len(peaks), int)
    for rows in peaks.groupby("site").indices.values():
        years[rows] = _years(dates[rows], stated[rows], values[rows], first_month)
    peaks = peaks[["site", "date"]].assign(year=years, peak=values)
    largest = peaks.loc[peaks.groupby(["site", "year"])["peak"].idxmax()]
    if crowded := peaks["site"].drop(largest.index).unique().tolist():
        feedback.drop("peaks", len(peaks) - len(largest), "not their year's largest")
        feedback.warn(
            f"Some years have several peaks at {some_of(crowded)}, and only the largest counts. "
            "If these are peaks over a threshold, add the years that have none, or the curve will "
            "be too high."
        )
    sites = pd.DataFrame({"unit": DISCHARGE_UNIT, "peak_kind": kind}, largest["site"].unique())
    return AnnualFloods(largest.reset_index(drop=True), sites)


def _years(
    dates: pd.DatetimeIndex, stated: np.ndarray, peaks: np.ndarray, first_month: int | None
) -> np.ndarray:
    """The years of whoever made the list: those that give each peak a year of its own."""
    if dates.hasnans:
        return np.where(np.isnan(stated), dates.year, stated)
    if first_month:
        return _water_years(dates, first_month)
    ways = [stated] if np.isfinite(stated).all() else []
    for month in _LIKELY_MONTHS:
        if ways and not _repeats(ways[-1]):
            return ways[-1]
        ways.append(_water_years(dates, month))
    best = min(ways, key=_repeats)
    if _repeats(best) <= max(_MOST_SHARING_A_YEAR * len(dates), 1):
        return best
    return year_of(dates, quietest_month(dates, peaks))


def _repeats(years: np.ndarray) -> int:
    return len(years) - len(np.unique(years))


def _water_years(dates: pd.DatetimeIndex, first_month: int) -> np.ndarray:
    """An agency's year can end in the morning of the next one's first day, as Britain's does."""
    years = year_of(dates, first_month)
    if _repeats(years):
        on_first_day = (dates.month == first_month) & (dates.day == 1)
        shares_year = np.append(years[1:] == years[:-1], False)
        years = years - (on_first_day & shares_year & ~np.isin(years - 1, years))
    return years


def fit_to_use(annual: AnnualFloods, min_years: int) -> AnnualFloods:
    """Without the floods of the sites that can have no curve. ``left_out`` says why."""
    floods, sites = annual
    with_flow = floods["peak"].where(floods["peak"] > 0).groupby(floods["site"])
    counts = with_flow.agg(["size", "count", "nunique"]).reindex(sites.index, fill_value=0)
    reasons = {
        f"under {min_years} years of record": counts["size"] < min_years,
        f"under {FEWEST_FLOODS} years with any flow": counts["count"] < FEWEST_FLOODS,
        "nearly all its floods are equal": counts["nunique"] < 3,
    }
    left_out = pd.Series(np.select(list(reasons.values()), list(reasons), ""), sites.index)
    if (left_out != "").all():
        site = counts["size"].idxmax()
        raise InputError(
            f"No site can have a curve. The longest record, {site}, gives "
            f"{counted(counts.at[site, 'size'], 'annual flood')}, and is left out: "
            f"{left_out[site]}. A series needs a value for each day or more often."
        )
    for reason in reasons:
        if len(names := left_out.index[left_out == reason]):
            feedback.warn(f"No curve for {some_of(names)}: {reason}.")
    sites = sites.assign(years=counts["size"], left_out=left_out.where(left_out != ""))
    kept = floods[floods["site"].map(left_out) == ""]
    return AnnualFloods(kept.reset_index(drop=True), sites)


def kind_in_words(kinds: Iterable[str]) -> str:
    """A sentence that says what the peaks are, since a daily mean can be half of the true peak."""
    distinct = set(kinds)
    return _KINDS[distinct.pop() if len(distinct) == 1 else MIXED]
