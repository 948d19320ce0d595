"""The predictors of the paper. Several are known only after the onset, and two define it."""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from floodxai.onset.predictors import Cases
from floodxai.onset.rule import Onsets, Rule, first_day
from floodxai.onset.station_years import StationYears

SITE_ATTRIBUTES = (
    "latitude",
    "longitude",
    "area_km2",
    "distance_from_source_km",
    "distance_to_mouth_km",
    "gauge_zero_m",
)
THAW_DAYS = 3
# The share of a month's days that its weather needs.
_COVERAGE = 0.8
# A river's mean onset is drawn towards that of all rivers by this many station-years.
_RIVER_PRIOR = 5


def paper_predictors(
    years: StationYears, onsets: Onsets, rule: Rule, gauges: pd.DataFrame
) -> pd.DataFrame:
    attributes = pd.DataFrame(gauges[[name for name in SITE_ATTRIBUTES if name in gauges]])
    attributes = attributes.apply(pd.to_numeric, errors="coerce").reindex(years.site)
    columns = {
        **{name: attributes[name].to_numpy() for name in attributes},
        **weather_predictors(years),
        **_river_predictors(onsets, rule),
        **_ice_predictors(years, onsets, rule),
    }
    return pd.DataFrame(columns)


def weather_predictors(years: StationYears) -> dict[str, np.ndarray]:
    def months(name: str, first: int, last: int) -> np.ndarray:
        """Days are numbered as in a common year, from March on."""
        shifted = years.days(name, first + 1, last + 1)
        return np.where(years.is_leap[:, None], shifted, years.days(name, first, last))

    def mean(values: np.ndarray) -> np.ndarray:
        known = np.isfinite(values).sum(axis=1)
        enough = np.where(known >= _COVERAGE * values.shape[1], known, np.nan)
        return np.nansum(values, axis=1) / enough

    warm = years.days("temperature", 1, 366) > 0
    thaw = first_day(sliding_window_view(warm, THAW_DAYS, axis=1).min(axis=2), 1)
    degree_days = 61 * mean(months("temperature", 60, 120).clip(0))
    return {
        "march_temperature": mean(months("temperature", 60, 90)),
        "april_temperature": mean(months("temperature", 91, 120)),
        "april_precipitation": 30 * mean(months("precipitation", 91, 120)),
        "may_precipitation": 31 * mean(months("precipitation", 121, 151)),
        "degree_days": degree_days,
        "radiation": 61 * mean(months("radiation", 60, 120)),
        "first_thaw_day": np.where(np.isfinite(degree_days), thaw, np.nan),
    }


def _river_predictors(onsets: Onsets, rule: Rule) -> dict[str, np.ndarray]:
    curves = onsets.hydrographs
    smooth = np.where((onsets.coverage >= rule.min_coverage)[:, None], curves.smooth, np.nan)
    winter = curves.smooth[:, rule.winter_start - 1 : rule.winter_end]
    return {
        "winter_median": curves.baseline,
        "winter_deviation": np.where(np.isnan(curves.baseline), np.nan, winter.std(axis=1, ddof=1)),
        "largest_rise_7d": (smooth[:, 7:] - smooth[:, :-7]).max(axis=1),
        "largest_rise_14d": (smooth[:, 14:] - smooth[:, :-14]).max(axis=1),
        "amplitude": np.where(np.isnan(smooth[:, 0]), np.nan, curves.amplitude),
        "rise_candidate_day": onsets.rise_day,
    }


def _ice_predictors(years: StationYears, onsets: Onsets, rule: Rule) -> dict[str, np.ndarray]:
    ice, breakup, jam = (years.days(state, 1, 366) for state in ("stable_ice", "breakup", "jam"))
    has_codes = pd.Series((ice | breakup | jam).any(axis=1)).groupby(years.site).transform("any")
    predictors = {
        # The ice of the next winter does not count.
        "last_ice_day": rule.search_end - first_day(ice[:, rule.search_end - 1 :: -1], 0),
        "breakup_day": onsets.breakup_day,
        "ice_days": ice.sum(axis=1),
        "transition_days": (breakup | jam).sum(axis=1),
        "ice_jam": jam.any(axis=1),
    }
    return {name: np.where(has_codes, values, np.nan) for name, values in predictors.items()}


def paper_cases(
    predictors: pd.DataFrame,
    site: np.ndarray,
    river: np.ndarray,
    onset: np.ndarray,
    train: np.ndarray,
) -> Cases:
    """The river's name enters as its mean onset in the training rows, so any learner can use it."""
    known, middle = pd.Series(onset[train]), np.median(onset[train])
    by_river = known.groupby(river[train]).agg(["sum", "count"]).reindex(river, fill_value=0)
    encoded = (by_river["sum"] + _RIVER_PRIOR * middle) / (by_river["count"] + _RIVER_PRIOR)
    usual = known.groupby(site[train]).median().reindex(site, fill_value=middle)
    about = {"row": np.arange(len(site)), "base": middle, "climatology": usual.to_numpy()}
    return Cases(pd.DataFrame(about), predictors.assign(river=encoded.to_numpy()))
