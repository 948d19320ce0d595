"""The frequency study of gauged sites: curves, fits and checks, as tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from floodxai.frequency.curves import Curve, plotting_periods
from floodxai.frequency.distributions import DISTRIBUTIONS, l_moment_weights
from floodxai.frequency.floods import SHORT_RECORD_YEARS, AnnualFloods
from floodxai.runtime import feedback
from floodxai.runtime.words import some_of
from floodxai.series.trend import ALPHA, mann_kendall

_MOST_OVER_SECOND = 5
# A river that can stay dry also has years whose flood is under this share of the median.
_PERENNIAL_SHARE = 0.25


@dataclass(frozen=True)
class Settings:
    """``return_periods`` rise, and hold the ``design_period``, which findings and maps show."""

    distribution: str
    return_periods: np.ndarray
    design_period: float
    seed: int = 0


@dataclass(frozen=True)
class Study:
    """``curves`` has a row for each site and return period, ``fits`` for each site and
    distribution, and ``floods`` for each site and year. ``sites`` is indexed by their ids."""

    settings: Settings
    curves: pd.DataFrame
    fits: pd.DataFrame
    floods: pd.DataFrame
    sites: pd.DataFrame


def study(annual: AnnualFloods, settings: Settings) -> Study:
    peaks, years = annual.floods["peak"].to_numpy(), annual.floods["year"].to_numpy()
    by_site, periods = annual.floods.groupby("site").indices, settings.return_periods
    fitted, ranked = np.empty(len(peaks)), np.empty(len(peaks))
    calendar_years = annual.floods["date"].dt.year.fillna(annual.floods["year"]).to_numpy(int)
    flows, fits, checks = {}, {}, {}
    # Records of one length share their simulations.
    for done, site in enumerate(sorted(by_site, key=lambda site: len(by_site[site]))):
        rows = by_site[site]
        curves = {name: Curve.fit(peaks[rows], family) for name, family in DISTRIBUTIONS.items()}
        chosen = curves[settings.distribution]
        flows[site] = np.column_stack(
            [chosen.discharge(periods), *chosen.interval(periods, settings.seed)]
        )
        fitted[rows], ranked[rows] = (
            chosen.return_period(peaks[rows]),
            plotting_periods(peaks[rows]),
        )
        fits[site] = [
            {"site": site, "distribution": name, **_fit(curve, peaks[rows], settings.design_period)}
            for name, curve in curves.items()
        ]
        best = min(fits[site], key=lambda fit: fit["fit_error_percent"])["distribution"]
        checks[site] = {
            "best_fit": best,
            "skew_raised": chosen.skew_raised,
            **_checks(peaks[rows], years[rows], calendar_years[rows], fitted[rows]),
        }
        feedback.advance(done / len(by_site))
    ids = pd.Index(list(by_site), dtype="str")
    table = pd.DataFrame(
        np.concatenate([flows[site] for site in ids]), columns=["discharge", "low", "high"]
    )
    table.insert(0, "site", ids.repeat(len(periods)))
    table.insert(1, "return_period", np.tile(periods, len(ids)))
    sites = annual.sites.join(
        [design_floods(table, settings.design_period), pd.DataFrame.from_dict(checks, "index")]
    )
    _warn(sites.loc[ids], annual.floods, settings)
    floods = annual.floods.assign(return_period=fitted, empirical_return_period=ranked)
    return Study(
        settings, table, pd.DataFrame([fit for site in ids for fit in fits[site]]), floods, sites
    )


def design_floods(curves: pd.DataFrame, design_period: float) -> pd.DataFrame:
    """``design_period``, ``design_discharge``, ``design_low`` and ``design_high``, by site."""
    rows = curves[curves["return_period"] == design_period].set_index("site")
    rows = rows[["return_period", "discharge", "low", "high"]].rename(
        columns={"return_period": "period"}
    )
    return rows.add_prefix("design_")


def _fit(curve: Curve, peaks: np.ndarray, design_period: float) -> dict[str, float]:
    """The error is the root mean square gap on the probability plot, over the mean flood."""
    expected = curve.discharge(np.append(plotting_periods(peaks), design_period))
    error = np.sqrt(np.mean((expected[:-1] - peaks) ** 2)) / peaks.mean()
    return {
        **{name: float(value) for name, value in curve.parameters._asdict().items()},
        "skew_raised": curve.skew_raised,
        "fit_error_percent": 100 * error,
        "design_discharge": expected[-1],
    }


def _checks(
    peaks: np.ndarray, years: np.ndarray, calendar_years: np.ndarray, return_periods: np.ndarray
) -> dict[str, Any]:
    mean, spread, third, fourth = np.sort(peaks) @ l_moment_weights(len(peaks))
    trend, largest = mann_kendall(peaks, years), peaks.argmax()
    direction = "rising" if trend.z > 0 else "falling"
    return {
        "first_year": calendar_years[0],
        "last_year": calendar_years[-1],
        "dry_years": (peaks == 0).sum(),
        "median_flood": np.median(peaks),
        "mean_flood": mean,
        "l_cv": spread / mean,
        "l_skewness": third / spread,
        "l_kurtosis": fourth / spread,
        "largest_flood": peaks[largest],
        "largest_flood_year": calendar_years[largest],
        "largest_return_period": return_periods[largest],
        "trend": "no test" if np.isnan(trend.p) else direction if trend.p < ALPHA else "none",
        "trend_percent_per_decade": 1000 * trend.slope / mean,
        "trend_p": trend.p,
    }


def _warn(sites: pd.DataFrame, floods: pd.DataFrame, settings: Settings) -> None:
    label = DISTRIBUTIONS[settings.distribution].label
    with_flow = floods[floods["peak"] > 0].sort_values("peak").set_index("site")["peak"]
    smallest, second = (with_flow.groupby("site").nth(n).reindex(sites.index) for n in (0, -2))
    stands_alone = sites["largest_flood"] > _MOST_OVER_SECOND * second
    flows_well = smallest > _PERENNIAL_SHARE * sites["median_flood"].where(lambda flow: flow > 0)
    cautions = {
        f"The record has under {SHORT_RECORD_YEARS} years at {{}}. Rare floods there are poorly "
        "known, so read the interval with the estimate.": sites["years"] < SHORT_RECORD_YEARS,
        "Annual floods rise over the years at {}. The curve is that of the whole record, and "
        "may be too low for today.": sites["trend"] == "rising",
        "Annual floods fall over the years at {}. The curve is that of the whole record, and "
        "may be too high for today.": sites["trend"] == "falling",
        f"The {label} of the record's own skew leaves no room for the largest flood at {{}}. The "
        "skew was raised until it does, so other programs will give lower rare floods there. "
        "Compare the other distributions.": sites["skew_raised"].astype(bool),
        f"The largest flood is over {_MOST_OVER_SECOND} times the next at {{}}, and decides the "
        "curve. Check that value.": stands_alone,
        "A flood of 0 counts as a dry year at {}, though the river flows well in all others. If "
        "it stands for a gap, leave it empty.": flows_well & (sites["dry_years"] > 0),
    }
    for text, applies in cautions.items():
        if applies.any():
            feedback.warn(text.format(some_of(sites.index[applies])))
