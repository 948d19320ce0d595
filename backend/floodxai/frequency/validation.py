"""Scores a regional model on gauges that it has not seen, and makes its intervals from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from floodxai.frequency import regional
from floodxai.frequency.curves import COVERAGE, RETURN_PERIODS
from floodxai.frequency.regional import PERIODS, Gauges, Region
from floodxai.learn.intervals import error_bounds
from floodxai.learn.validation import Fold
from floodxai.runtime import executor

_RIDGE_PENALTIES = np.logspace(-2, 3, 11)
_SCORED = np.isin(PERIODS, RETURN_PERIODS)


@dataclass(frozen=True)
class HeldOut:
    """Logarithms of floods, as (gauge, period) at ``PERIODS``.

    ``predicted`` is without the gauge's whole group, and ``with_donors`` without the gauge alone.
    The two power laws are without the group too.
    """

    observed: np.ndarray
    predicted: np.ndarray
    variance: np.ndarray
    with_donors: np.ndarray
    power_law: np.ndarray
    area_alone: np.ndarray
    folds: Sequence[Fold]

    def bounds(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The interval's ends in standard deviations, as (period, 2), from these gauges' errors."""
        errors = ((self.observed - self.predicted) / np.sqrt(self.variance))[rows]
        # A curve may give no flow at all for its smallest floods.
        ends = np.array([error_bounds(own, COVERAGE) for own in errors.clip(-1e3, None).T])
        return ends.clip([-50, 0], [0, 50])

    @cached_property
    def interval(self) -> np.ndarray:
        """As (gauge, period, 2), from the errors of the other folds."""
        ends = np.empty((*self.predicted.shape, 2))
        for others, own in self.folds:
            ends[own] = self.predicted[own, :, None] + np.sqrt(
                self.variance[own, :, None]
            ) * self.bounds(others)
        return ends

    def scores(self) -> pd.DataFrame:
        """By return period, in %: median absolute errors, the median error, and the coverage."""
        observed = self.observed[:, _SCORED]
        low, high = np.moveaxis(self.interval[:, _SCORED], 2, 0)

        def errors(estimate: np.ndarray) -> np.ndarray:
            return np.expm1(estimate[:, _SCORED] - observed)

        estimates = {
            "median_ape": self.predicted,
            "donor_median_ape": self.with_donors,
            "power_law_median_ape": self.power_law,
            "area_median_ape": self.area_alone,
        }
        scores = {name: np.median(np.abs(errors(own)), axis=0) for name, own in estimates.items()}
        scores["bias"] = np.median(errors(self.predicted), axis=0)
        scores["coverage"] = ((low <= observed) & (observed <= high)).mean(axis=0)
        return 100 * pd.DataFrame(scores, pd.Index(PERIODS[_SCORED], name="return_period"))

    def table(self, sites: pd.Index) -> pd.DataFrame:
        """A row for each gauge and return period, in m³/s."""
        floods = {
            "gauged_discharge": self.observed,
            "discharge": self.predicted,
            "low": self.interval[..., 0],
            "high": self.interval[..., 1],
            "with_donors": self.with_donors,
            "power_law": self.power_law,
        }
        rows = pd.MultiIndex.from_product(
            [sites, PERIODS[_SCORED]], names=["site", "return_period"]
        )
        columns = {name: np.exp(logs[:, _SCORED]).ravel() for name, logs in floods.items()}
        return pd.DataFrame(columns, rows).reset_index()


def hold_out(
    gauges: Gauges, predictors: list[str], groups: np.ndarray, folds: Sequence[Fold], seed: int
) -> HeldOut:
    """Predicts each group from all the others, with settings that were learnt without its fold."""
    task = partial(_hold_out_fold, gauges, predictors, groups, seed)
    found = np.full((5, *gauges.log_floods.shape), np.nan)
    for fold, own in zip(folds, executor.map_tasks(task, folds), strict=True):
        found[:, fold.test] = own
    predicted, variance, with_donors, power_law, area_alone = found
    return HeldOut(
        gauges.log_floods, predicted, variance, with_donors, power_law, area_alone, folds
    )


def _hold_out_fold(
    gauges: Gauges, predictors: list[str], groups: np.ndarray, seed: int, fold: Fold
) -> np.ndarray:
    regression = regional.fit(gauges.take(fold.train), predictors, seed)
    region, x = (
        Region.of(regression, gauges),
        regional.scaled_basins(regression.scales, gauges.table).x,
    )
    found = np.full((5, *gauges.log_floods.shape), np.nan)
    for group in np.unique(groups[fold.test]):
        is_own = groups == group
        rows = np.flatnonzero(is_own)
        found[:2, rows] = region.held_out(rows)
        found[2, rows] = [region.held_out(np.array([row])).mean[0] for row in rows]
        for place, columns in ((3, x), (4, x[:, :1])):
            found[place][np.ix_(rows, _SCORED)] = _power_law(
                columns, gauges.log_floods[:, _SCORED], is_own
            )
    return found[:, fold.test]


def _power_law(x: np.ndarray, log_floods: np.ndarray, is_held_out: np.ndarray) -> np.ndarray:
    """The usual regional equations: one for each return period, here with a tuned ridge."""
    from sklearn.linear_model import RidgeCV

    ridge = RidgeCV(_RIDGE_PENALTIES, alpha_per_target=True)
    return ridge.fit(x[~is_held_out], log_floods[~is_held_out]).predict(x[is_held_out])
