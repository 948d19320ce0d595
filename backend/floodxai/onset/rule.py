"""What counts as the onset of the spring rise."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import model_validator

from floodxai.onset.station_years import StationYears
from floodxai.runtime import parameters as declare

_MINIMUM_WINTER_DAYS = 10


def _day(label: str, help: str, default: int) -> int:
    return declare.option(label, help, default, unit="day of year", minimum=1, maximum=365)


def _amount(label: str, help: str, default: float, unit: str = "", most: float = 1000) -> float:
    return declare.option(label, help, default, unit=unit, minimum=0, maximum=most)


def _days(label: str, help: str, default: int, least: int = 1) -> int:
    return declare.option(label, help, default, unit="days", minimum=least, maximum=60)


class Rule(declare.Parameters):
    """The constants of the onset's definition. A model keeps those that it was trained with."""

    winter_start: int = _day("First winter day", "The winter median starts here.", 1)
    winter_end: int = _day("Last winter day", "The winter median ends here.", 90)
    search_start: int = _day("Earliest onset", "The search starts here.", 90)
    search_end: int = _day("Latest onset", "The search ends here.", 220)
    smoothing_days: int = _days("Smoothing", "The width of the centred mean; odd.", 5)
    rise_fraction: float = _amount(
        "Rise fraction",
        "The river must be this share of the year's amplitude above its winter median.",
        0.15,
        most=1,
    )
    slope_days: int = _days(
        "Slope window", "The slope is the mean of this many changes, up to the day.", 5
    )
    min_slope: float = _amount("Minimum slope", "For levels.", 0.02, "cm/day")
    gain_days: int = _days("Gain window", "The gain is over this many following days.", 5)
    min_gain: float = _amount("Minimum gain", "For levels.", 1.0, "cm")
    slope_fraction: float = _amount(
        "Minimum slope of discharge", "A share of the amplitude per day.", 0.0002, most=1
    )
    gain_fraction: float = _amount(
        "Minimum gain of discharge", "A share of the amplitude.", 0.01, most=1
    )
    breakup_lead_days: int = _days(
        "Lead on breakup", "The onset is at most this long before the first breakup day.", 3, 0
    )
    min_coverage: float = _amount(
        "Minimum coverage", "A year needs readings on this share of the days searched.", 0.5, most=1
    )
    longest_gap_days: int = _days(
        "Longest gap", "A rise that begins in a longer gap has no known day.", 7, 0
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.winter_start < self.winter_end or not self.search_start < self.search_end:
            raise ValueError("The winter and the search must each start before they end.")
        if self.smoothing_days % 2 == 0:
            raise ValueError("A centred mean needs an odd number of smoothing days.")
        return self

    @classmethod
    def of(cls, parameters: "Rule") -> "Rule":
        return Rule(**{name: getattr(parameters, name) for name in Rule.model_fields})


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
    def of(cls, river: np.ndarray, is_level: np.ndarray, rule: Rule) -> "Hydrographs":
        filled, gap = fill_gaps(river)
        smooth = centred_mean(filled, rule.smoothing_days)
        winter = slice(rule.winter_start - 1, rule.winter_end)
        measured = np.isfinite(river[:, winter]).sum(axis=1) >= _MINIMUM_WINTER_DAYS
        baseline = np.full(len(river), np.nan)
        if measured.any():
            baseline[measured] = np.median(smooth[measured, winter], axis=1)
        amplitude = np.maximum(smooth.max(axis=1) - baseline, np.where(is_level, 1, 0))
        return cls(filled, smooth, gap > rule.longest_gap_days, baseline, amplitude, is_level)

    def above(self, rule: Rule, amplitude: np.ndarray) -> np.ndarray:
        # The margin keeps rounding errors from lifting a flat river above itself.
        margin = 1e-9 * np.abs(self.baseline)
        return self.smooth > (self.baseline + rule.rise_fraction * amplitude + margin)[:, None]

    def first_rise(self, rule: Rule, amplitude: np.ndarray) -> np.ndarray:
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


def find_onsets(years: StationYears, rule: Rule) -> Onsets:
    curves = Hydrographs.of(years.days("river", 1, 366), years.variable == "level", rule)
    window = rule.search_start, rule.search_end
    measured = np.isfinite(years.days("river", *window))
    coverage = measured.mean(axis=1)
    rise = curves.first_rise(rule, curves.amplitude)
    above = curves.above(rule, curves.amplitude)
    # A river that comes out of a long gap already high may have started to rise on any of its days.
    unseen = curves.in_long_gap & (above | np.roll(above, -1, axis=1))
    hidden = first_day(unseen[:, window[0] - 1 :], window[0]) <= rise
    sparse = coverage < rule.min_coverage
    rise[hidden | sparse] = np.nan
    breakups = years.days("breakup", *window)
    watched = (measured | breakups | years.days("stable_ice", *window)).mean(axis=1)
    breakup = np.where(watched < rule.min_coverage, np.nan, first_day(breakups, window[0]))
    day = np.where(np.isnan(rise), breakup, np.fmax(rise, breakup - rule.breakup_lead_days))
    reasons = {
        "rise and breakup": np.isfinite(rise + breakup),
        "rise": np.isfinite(rise),
        "breakup": np.isfinite(breakup),
        "spring mostly missing": sparse,
        "winter missing": np.isnan(curves.baseline),
        "rise hidden in a gap": hidden,
    }
    basis = np.select(list(reasons.values()), list(reasons), "no rise")
    early = above[:, max(window[0] - 2, 0)] & ~curves.in_long_gap[:, window[0] - 1]
    return Onsets(day, basis, rise, breakup, early, coverage, curves)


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
