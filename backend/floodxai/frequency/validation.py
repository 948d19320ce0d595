"""Scores a regional model on gauges that it has not seen, and makes its intervals from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from floodxai.frequency import regional
from floodxai.frequency.curves import COVERAGE, RETURN_PERIODS
from floodxai.frequency.regional import PERIODS, Gauges, Region, blended
from floodxai.learn.intervals import error_bounds
from floodxai.learn.validation import Fold
from floodxai.runtime import executor

_RIDGE_PENALTIES = np.logspace(-2, 3, 11)
_TREE_SHARES = np.linspace(0, 1, 11)
_SCORED = np.isin(PERIODS, RETURN_PERIODS)


@dataclass(frozen=True)
class HeldOut:
    """Logarithms of floods, as (gauge, period) at ``PERIODS``.

    ``predicted`` is without the gauge's whole group, and ``with_donors`` without the gauge alone.
    The two power laws are without the group too. The trees in the first two are without its whole
    fold. ``tree_share`` is the best for all gauges, and no prediction here has used it.
    """

    observed: np.ndarray
    predicted: np.ndarray
    variance: np.ndarray
    with_donors: np.ndarray
    power_law: np.ndarray
    area_alone: np.ndarray
    folds: Sequence[Fold]
    tree_share: float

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


class _Unseen(NamedTuple):
    """What each part of the model gives for gauges that it has not seen, as (gauge, period)."""

    trees: np.ndarray
    process: np.ndarray
    variance: np.ndarray
    isolation: np.ndarray
    with_donors: np.ndarray
    isolation_with_donors: np.ndarray
    power_law: np.ndarray
    area_alone: np.ndarray

    @classmethod
    def empty(cls, gauges: Gauges) -> "_Unseen":
        return cls(*np.full((len(cls._fields), *gauges.log_floods.shape), np.nan))

    def best_tree_share(self, observed: np.ndarray, rows: np.ndarray | slice) -> float:
        blends = blended(self.process, self.trees, _TREE_SHARES[:, None, None] * self.isolation)
        errors = np.abs(blends - observed)[:, rows][..., _SCORED]
        return float(_TREE_SHARES[errors.mean(axis=(1, 2)).argmin()])


def hold_out(
    gauges: Gauges, predictors: list[str], groups: np.ndarray, folds: Sequence[Fold], seed: int
) -> HeldOut:
    """Predicts each group from all the others, with settings that were learnt without its fold."""
    task, found = partial(_hold_out_fold, gauges, predictors, groups, seed), _Unseen.empty(gauges)
    for fold, own in zip(folds, executor.map_tasks(task, folds), strict=True):
        for whole, part in zip(found, own, strict=True):
            whole[fold.test] = part[fold.test]
    observed, share = gauges.log_floods, np.empty((len(groups), 1))
    for fold in folds:
        share[fold.test] = found.best_tree_share(observed, fold.train)
    return HeldOut(
        observed=observed,
        predicted=blended(found.process, found.trees, share * found.isolation),
        variance=found.variance,
        with_donors=blended(found.with_donors, found.trees, share * found.isolation_with_donors),
        power_law=found.power_law,
        area_alone=found.area_alone,
        folds=folds,
        tree_share=found.best_tree_share(observed, slice(None)),
    )


def _hold_out_fold(
    gauges: Gauges, predictors: list[str], groups: np.ndarray, seed: int, fold: Fold
) -> _Unseen:
    known, found = gauges.take(fold.train), _Unseen.empty(gauges)
    regression = regional.fit(known, predictors, seed)
    region = Region.of(regression, regional.fit_trees(regression, known, seed), gauges)
    x, scored = (
        regional.scaled_basins(regression.scales, gauges.table).x,
        gauges.log_floods[:, _SCORED],
    )
    found.trees[:] = region.by_trees(gauges.table, PERIODS)
    for group in np.unique(groups[fold.test]):
        rows = np.flatnonzero(is_own := groups == group)
        found.process[rows], found.variance[rows] = region.held_out(rows)
        found.isolation[rows] = region.isolation(rows)
        found.power_law[np.ix_(rows, _SCORED)] = _power_law(x, scored, is_own)
        found.area_alone[np.ix_(rows, _SCORED)] = _power_law(x[:, :1], scored, is_own)
    for alone in fold.test[:, None]:
        found.with_donors[alone] = region.held_out(alone).mean
        found.isolation_with_donors[alone] = region.isolation(alone)
    return found


def _power_law(x: np.ndarray, log_floods: np.ndarray, is_held_out: np.ndarray) -> np.ndarray:
    """The usual regional equations: one for each return period, here with a tuned ridge."""
    from sklearn.linear_model import RidgeCV

    ridge = RidgeCV(_RIDGE_PENALTIES, alpha_per_target=True)
    return ridge.fit(x[~is_held_out], log_floods[~is_held_out]).predict(x[is_held_out])
