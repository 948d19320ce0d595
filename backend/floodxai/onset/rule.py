"""What counts as the onset of the spring rise."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from floodxai.io.frames import as_input, is_array
from floodxai.learn.model_file import Record
from floodxai.onset.inputs import read_record
from floodxai.onset.station_years import StationYears, row_means
from floodxai.runtime.errors import InputError
from floodxai.runtime.session import library_call

NO_SNOW = "no snow season"
NO_SNOW_ADVICE = (
    "A river without ice has no snow season if its winter is mild or brings its largest floods. If "
    "the temperature is that of a valley below the snow, raise the warmest winter."
)
_MINIMUM_WINTER_DAYS = 10
# About how long a river takes from its onset to its peak.
_FRESHET_DAYS = 30
# A record that opens with fewer days of the search left may open after the freshet.
_LATE_OPENING_DAYS = 45
# The share of a gauge's years with ice that proves a cold winter.
_ICY_YEARS = 0.25

Day = Annotated[int, Field(ge=1, le=365)]
Window = Annotated[int, Field(ge=1, le=60)]
Wait = Annotated[int, Field(ge=0, le=60)]
Share = Annotated[float, Field(ge=0, le=1)]
Centimetres = Annotated[float, Field(ge=0, le=1000)]


class OnsetRule(Record):
    """The frozen constants of the onset's definition. A model keeps those of its training.

    Source:
        The defaults are our reading of "Assessing the onset of spring water-level rise in
        snowmelt-dominated rivers of northeastern Russia using machine learning".

    Args:
        winter_start: The day of the year on which the winter median starts.
        winter_end: The day on which it ends.
        search_start: The earliest onset.
        search_end: The latest onset.
        smoothing_days: The width of the centred mean; odd.
        rise_fraction: The share of the year's amplitude by which the river must pass its median.
        slope_days: The slope is the mean of this many daily changes.
        min_slope: For levels, in cm a day.
        gain_days: The gain is over this many following days.
        min_gain: For levels, in cm.
        slope_fraction: For discharge, the least slope as a share of the amplitude.
        gain_fraction: For discharge, the least gain as a share of the amplitude.
        breakup_lead_days: The onset is at most this long before the first breakup.
        min_coverage: The share of the days searched that need a reading.
        longest_gap_days: A rise that begins in a longer gap has no known day.
        warmest_winter: In °C. A gauge without ice whose coldest month is warmer has no snow season.

    Example:
        >>> import floodxai
        >>> floodxai.OnsetRule(rise_fraction=0.3).search_start
        90
    """

    winter_start: Day = 1
    winter_end: Day = 90
    search_start: Day = 90
    search_end: Day = 220
    smoothing_days: Window = 5
    rise_fraction: Share = 0.15
    slope_days: Window = 5
    min_slope: Centimetres = 0.02
    gain_days: Window = 5
    min_gain: Centimetres = 1.0
    slope_fraction: Share = 0.0002
    gain_fraction: Share = 0.01
    breakup_lead_days: Wait = 3
    min_coverage: Share = 0.5
    longest_gap_days: Wait = 7
    warmest_winter: Annotated[float, Field(ge=-50, le=50)] = 3.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.winter_start < self.winter_end or not self.search_start < self.search_end:
            raise ValueError("The winter and the search must each start before they end.")
        if self.smoothing_days % 2 == 0:
            raise ValueError("A centred mean needs an odd number of smoothing days.")
        return self


@library_call()
def onset_day(
    river: Any,
    *,
    ice_code: Any = None,
    variable: Literal["level", "discharge", "runoff"] = "level",
    rule: OnsetRule | None = None,
    hemisphere: Literal["north", "south"] = "north",
) -> float:
    """The day of the year on which one spring's rise starts, or NaN if none can be seen.

    It is the first day on which the smoothed river is well above its winter median, has been
    rising and goes on rising, as in ``onset_table``. The rule reads the river alone: temperature
    predicts the onset, but does not define it.

    Args:
        river: One spring's readings: daily values from 1 January with NaN for gaps, or a Series
            indexed by dates. Go on past the flood's peak, which sets the threshold.
        ice_code: The same days' river states or ice symbols. Breakup holds the onset back.
        variable: What ``river`` holds. Levels are in cm; the unit of the others does not matter.
        rule: The constants, if not the defaults.
        hemisphere: In the south the year starts on 1 July, for ``river`` and for the result.

    Source:
        "Assessing the onset of spring water-level rise in snowmelt-dominated rivers of
        northeastern Russia using machine learning".

    Example:
        >>> import floodxai, numpy as np
        >>> level = np.interp(np.arange(1, 366), [120, 150, 160, 190], [100, 430, 430, 100])
        >>> floodxai.onset_day(level)
        125.0
    """
    if np.ndim(river) != 1 or (ice_code is not None and np.shape(ice_code) != np.shape(river)):
        raise InputError("river must be one gauge's readings, and ice_code of the same length.")
    dates = getattr(river.to_series() if is_array(river) else river, "index", None)
    if not isinstance(dates, pd.Index) or pd.api.types.is_numeric_dtype(dates):
        dates = pd.date_range("1999-07" if hemisphere == "south" else "2000", periods=len(river))
    table = pd.DataFrame({variable: np.asarray(river), "ice_code": np.asarray(ice_code)}, dates)
    years, _ = read_record(as_input(table.rename_axis("date"), "river"), hemisphere=hemisphere)
    onsets = find_onsets(years, rule or OnsetRule())
    if (onsets.coverage > 0).sum() > 1:
        raise InputError("river must hold one spring. onset_table takes many years.")
    return float(np.fmax.reduce(onsets.day))


@dataclass(frozen=True)
class Hydrographs:
    """Completed and smoothed (row, day) curves from day 1, with what the rule measures on them.

    They are made from the days that they are given alone, so a cut record sees nothing later.
    """

    filled: np.ndarray
    smooth: np.ndarray
    in_long_gap: np.ndarray
    baseline: np.ndarray
    amplitude: np.ndarray
    is_level: np.ndarray

    @classmethod
    def of(cls, river: np.ndarray, is_level: np.ndarray, rule: OnsetRule) -> "Hydrographs":
        filled, gap = fill_gaps(river)
        smooth = centred_mean(filled, rule.smoothing_days)
        winter = slice(rule.winter_start - 1, rule.winter_end)
        measured = np.isfinite(river[:, winter]).sum(axis=1) >= _MINIMUM_WINTER_DAYS
        baseline = np.full(len(river), np.nan)
        if measured.any():
            baseline[measured] = np.median(smooth[measured, winter], axis=1)
        amplitude = _amplitude(smooth, baseline, is_level)
        return cls(filled, smooth, gap > rule.longest_gap_days, baseline, amplitude, is_level)

    def with_baseline(self, baseline: np.ndarray) -> "Hydrographs":
        amplitude = _amplitude(self.smooth, baseline, self.is_level)
        return replace(self, baseline=baseline, amplitude=amplitude)

    def above(self, rule: OnsetRule, amplitude: np.ndarray) -> np.ndarray:
        # The margin keeps rounding errors from lifting a flat river above itself.
        margin = 1e-9 * np.abs(self.baseline)
        return self.smooth > (self.baseline + rule.rise_fraction * amplitude + margin)[:, None]

    def high_after_gap(self, rule: OnsetRule, amplitude: np.ndarray) -> np.ndarray:
        """The first day of the search on which a rise may have begun in a long gap, or NaN."""
        above = self.above(rule, amplitude)
        above[:, :-1] |= above[:, 1:]
        searched = slice(rule.search_start - 1, rule.search_end)
        return first_day((self.in_long_gap & above)[:, searched], rule.search_start)

    def first_rise(self, rule: OnsetRule, amplitude: np.ndarray) -> np.ndarray:
        """The first day that passes the three tests, or NaN. Windows stop at the record's ends."""
        days = np.arange(rule.search_start - 1, min(rule.search_end, self.smooth.shape[1]))
        before = np.maximum(days - rule.slope_days, 0)
        after = np.minimum(days + rule.gain_days, self.smooth.shape[1] - 1)
        slope = (self.smooth[:, days] - self.smooth[:, before]) / np.maximum(days - before, 1)
        gain = self.smooth[:, after] - self.smooth[:, days]
        least_slope = np.where(self.is_level, rule.min_slope, rule.slope_fraction * amplitude)
        least_gain = np.where(self.is_level, rule.min_gain, rule.gain_fraction * amplitude)
        rising = (slope > least_slope[:, None]) & (gain > least_gain[:, None])
        return first_day(self.above(rule, amplitude)[:, days] & rising, rule.search_start)


def _amplitude(smooth: np.ndarray, baseline: np.ndarray, is_level: np.ndarray) -> np.ndarray:
    return np.maximum(smooth.max(axis=1) - baseline, np.where(is_level, 1, 0))


@dataclass(frozen=True)
class Onsets:
    """Each station-year's onset, or NaN and the reason in ``basis``."""

    day: np.ndarray
    basis: np.ndarray
    rise_day: np.ndarray
    breakup_day: np.ndarray
    early_rise: np.ndarray
    coverage: np.ndarray
    hydrographs: Hydrographs

    def take(self, rows: np.ndarray) -> "Onsets":
        curves = Hydrographs(**{name: own[rows] for name, own in vars(self.hydrographs).items()})
        arrays = {name: own[rows] for name, own in vars(self).items() if name != "hydrographs"}
        return Onsets(**arrays, hydrographs=curves)


def find_onsets(years: StationYears, rule: OnsetRule) -> Onsets:
    """A year with gaps is judged beside its gauge's other years."""
    river, window = years.days("river", 1, 366), (rule.search_start, rule.search_end)
    curves = Hydrographs.of(river, years.variable == "level", rule)
    measured = np.isfinite(years.days("river", *window))
    coverage = measured.mean(axis=1)
    has_spring = measured.sum(axis=1) >= min(_FRESHET_DAYS, measured.shape[1])
    peak_day = curves.smooth[:, window[0] - 1 : window[1]].argmax(axis=1) + window[0]
    peak_day = np.where(has_spring, peak_day, np.nan)

    opens_late = np.isnan(curves.baseline) & has_spring
    opening = first_day(np.isfinite(river), 1)
    opens_in_time = opening <= np.fmin(years.gauge_median(peak_day), window[1] - _LATE_OPENING_DAYS)
    opens_low = opens_late & opens_in_time & _opens_low(years, curves, rule)
    curves = curves.with_baseline(np.where(opens_low, curves.filled[:, 0], curves.baseline))
    sparse = (coverage < rule.min_coverage) & ~opens_low

    rise = curves.first_rise(rule, curves.amplitude)
    above = curves.above(rule, curves.amplitude)
    hidden = curves.high_after_gap(rule, curves.amplitude) <= rise
    hidden |= _gap_hides_freshet(years, curves, rule, rise, peak_day)
    snowless = ~_has_snow_season(years, curves, rule, has_spring)
    rise[hidden | sparse | snowless] = np.nan

    breakups = years.days("breakup", *window)
    seen = measured | breakups | years.days("stable_ice", *window)
    # A gauge that reports ice alone has nothing to say once the river is open.
    until_open = measured.any(axis=1, keepdims=True) | (breakups.cumsum(axis=1) == 0) | breakups
    watched = (seen & until_open).sum(axis=1) / until_open.sum(axis=1)
    has_breakup = ((watched >= rule.min_coverage) | opens_low) & ~snowless
    breakup = np.where(has_breakup, first_day(breakups, window[0]), np.nan)
    day = np.where(np.isnan(rise), breakup, np.fmax(rise, breakup - rule.breakup_lead_days))
    day[hidden] = np.nan
    reasons = {
        NO_SNOW: snowless,
        "rise and breakup": np.isfinite(rise + breakup),
        "rise": np.isfinite(rise),
        "breakup": np.isfinite(day),
        "record starts after the rise": opens_late & ~opens_low,
        "spring mostly missing": sparse,
        "winter missing": np.isnan(curves.baseline),
        "rise hidden in a gap": hidden,
    }
    basis = np.select(list(reasons.values()), list(reasons), "no rise")
    early = (
        above[:, max(window[0] - 2, 0)] & ~curves.in_long_gap[:, window[0] - 1] & np.isfinite(day)
    )
    return Onsets(day, basis, rise, breakup, early, coverage, curves)


def _opens_low(years: StationYears, curves: Hydrographs, rule: OnsetRule) -> np.ndarray:
    """Whether a year's first reading is so near low water that it can stand for the winter."""
    low_water = np.where(curves.is_level, years.gauge_median(curves.smooth.min(axis=1)), 0)
    height, amplitude = curves.filled[:, 0] - low_water, curves.smooth.max(axis=1) - low_water
    return height <= rule.rise_fraction / 2 * amplitude


def _gap_hides_freshet(
    years: StationYears,
    curves: Hydrographs,
    rule: OnsetRule,
    rise: np.ndarray,
    peak_day: np.ndarray,
) -> np.ndarray:
    """Whether a long gap follows the rise before half of a usual freshet has been seen.

    The amplitude is then that of what is left of the year, and a creep under ice can pass for
    the rise.
    """
    days = np.arange(1, rule.search_end + 1)
    gap_start = first_day(curves.in_long_gap[:, : len(days)] & (days > rise[:, None]), 1)
    is_whole = np.isfinite(rise) & np.isnan(gap_start)
    usual = years.gauge_median(np.where(is_whole, curves.amplitude, np.nan))
    usual_peak_day = years.gauge_median(np.where(is_whole, peak_day, np.nan))
    before_gap = np.where(days < gap_start[:, None], curves.smooth[:, : len(days)], -np.inf)
    seen = before_gap.max(axis=1) - curves.baseline
    too_little = seen < np.fmax(usual, curves.amplitude) / 2
    in_freshet = gap_start <= usual_peak_day + _FRESHET_DAYS / 2
    return np.where(np.isnan(usual), gap_start <= rise + _FRESHET_DAYS, too_little & in_freshet)


def _has_snow_season(
    years: StationYears, curves: Hydrographs, rule: OnsetRule, has_spring: np.ndarray
) -> np.ndarray:
    """For each row, whether its gauge has river ice or a freezing winter.

    Where the winter is only just milder, or unknown, the spring must mostly top its floods.
    """
    has_ice = (years.daily["stable_ice"] | years.daily["breakup"]).any(axis=1)
    icy = pd.Series(has_ice).groupby(years.site).transform("mean").to_numpy() >= _ICY_YEARS
    coldest = coldest_month(years)
    winter = curves.smooth[:, rule.winter_start - 1 : rule.winter_end].max(axis=1)
    spring = curves.smooth[:, rule.search_start - 1 : rule.search_end].max(axis=1)
    lead = np.where(has_spring & np.isfinite(curves.baseline), np.sign(spring - winter), np.nan)
    peaks_in_winter = years.gauge_median(lead) < 0
    freezes = coldest <= min(rule.warmest_winter, 0)
    return icy | freezes | ~((coldest > rule.warmest_winter) | peaks_in_winter)


def coldest_month(years: StationYears) -> np.ndarray:
    """For each row, its gauge's mean temperature in the coldest winter month; NaN if unknown."""
    months = [row_means(years.days("temperature", day, day + 29), 0.5) for day in (-29, 1, 31)]
    return (
        pd.DataFrame(np.column_stack(months))
        .groupby(years.site)
        .transform("mean")
        .min(axis=1)
        .to_numpy()
    )


def first_day(happens: np.ndarray, first: int) -> np.ndarray:
    """The day of each row's first True, or NaN, where the columns start on day ``first``."""
    if not happens.shape[1]:
        return np.full(len(happens), np.nan)
    return np.where(happens.any(axis=1), happens.argmax(axis=1) + first, np.nan)


def fill_gaps(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows interpolated linearly and held at their ends, and the length of the gap at each day."""
    filled, lengths = values.copy(), np.zeros(values.shape, int)
    days = np.arange(values.shape[1])
    # Most rows lack only their last day, which is day 366.
    if len(days) > 1:
        filled[:, -1] = np.where(np.isnan(values[:, -1]), values[:, -2], values[:, -1])
    for row in np.flatnonzero(np.isnan(filled).any(axis=1)):
        known = days[np.isfinite(values[row])]
        edges = np.concatenate([[-1], known, [len(days)]])
        lengths[row] = (np.diff(edges) - 1)[np.searchsorted(known, days)]
        lengths[row, known] = 0
        if known.size:
            filled[row] = np.interp(days, known, values[row, known])
    return filled, lengths


def centred_mean(values: np.ndarray, width: int) -> np.ndarray:
    """Of each row, over fewer days at its ends."""
    sums, counts = values.copy(), np.ones(values.shape[1])
    for lag in range(1, width // 2 + 1):
        sums[:, lag:] += values[:, :-lag]
        sums[:, :-lag] += values[:, lag:]
        counts[lag:] += 1
        counts[:-lag] += 1
    return sums / counts
