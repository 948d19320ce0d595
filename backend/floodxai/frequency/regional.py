"""The frequency curve of a basin without a gauge, from those of a region's gauges.

Two things are learnt: the logarithm of the 2-year flood, and the growth from it to the 100-year
flood. Any other flood lies a fixed share of the way along that growth, which is above zero. So a
curve always rises, and each predictor's part in it is a sum of its parts in the two.

Each is learnt by a Gaussian process and by extra trees. The process is the better in a dense
network, and the trees across unlike climates, so held-out gauges decide their shares. Beside a
similar gauge the trees give way, since the process then has a donor.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field, PositiveFloat

from floodxai.explain.methods import shap_values
from floodxai.frequency import kriging
from floodxai.frequency.distributions import GEV
from floodxai.frequency.kriging import Basins, Covariance, Estimate, Process
from floodxai.learn import learners
from floodxai.learn.model import Model
from floodxai.learn.model_file import Record
from floodxai.series.attributes import AREA, POSITION
from floodxai.terrain.nesting import points_in_space

# The return periods at which gauges are compared with the model.
PERIODS = np.array([1.01, 1.25, 2, 5, 10, 25, 50, 100, 200, 500, 1000, 10_000])
INDEX_PERIOD, RARE_PERIOD, _SHAPE_PERIOD = 2, 100, 10
# Floods grow about as this power of the area, until the gauges show otherwise.
_USUAL_AREA_EXPONENT = 0.75
TARGETS = ("index", "growth")
_GAUGES_FOR_EACH_IN_A_LEAF, _TARGET_STEP = 300, 2.0**-14
_NEVER_ABROAD_KM = 500
_MOST_TUNED_GAUGES, _NEARLY_ZERO = 1000, 0.02


class Gauges(NamedTuple):
    """``table`` has the predictors, the position and the ``years`` of each gauge, by its id.

    ``log_floods`` are as (gauge, period) at ``PERIODS``.
    """

    table: pd.DataFrame
    log_floods: np.ndarray

    def take(self, rows: np.ndarray) -> "Gauges":
        return Gauges(self.table.iloc[rows], self.log_floods[rows])

    def log_flood(self, period: float) -> np.ndarray:
        return self.log_floods[:, PERIODS.searchsorted(period)]

    def log_growth(self, period: float = RARE_PERIOD) -> np.ndarray:
        return self.log_flood(period) - self.log_flood(INDEX_PERIOD)


class Scale(Record):
    """Standard scores of ``log(value + shift)``, or of the value itself if there is no shift."""

    model_config = ConfigDict(allow_inf_nan=False)

    name: str
    low: float
    high: float
    shift: float | None
    centre: float = 0.0
    deviation: PositiveFloat = 1.0

    @classmethod
    def of(cls, values: pd.Series) -> "Scale":
        name, known = str(values.name), values.dropna().to_numpy(float)
        if not known.size:
            return cls(name=name, low=0, high=0, shift=None)
        low, shift = known.min(), None
        if name == AREA or (name not in POSITION and low > _NEARLY_ZERO * np.median(known) > 0):
            shift = 0.0
        elif name not in POSITION and low >= 0 and known.any():
            shift = known.mean()
        plain = cls(name=name, low=low, high=known.max(), shift=shift)
        scaled = plain.scores(known)
        return plain.model_copy(
            update={"centre": scaled.mean(), "deviation": max(scaled.std(), 1e-9)}
        )

    def scores(self, values: np.ndarray) -> np.ndarray:
        """A gap counts as the mean. Only the area's power is trusted beyond the gauges' range."""
        values = values if self.name == AREA else values.clip(self.low, self.high)
        scaled = values if self.shift is None else np.log(values + self.shift)
        return np.nan_to_num((scaled - self.centre) / self.deviation)


class Regression(Record):
    """What is learnt from the gauges, beside their own values and the trees."""

    scales: list[Scale]
    index: Covariance
    growth: Covariance
    shape: float = Field(ge=-2, le=2)
    tree_share: float = Field(ge=0, le=1)


def fit(gauges: Gauges, predictors: list[str], seed: int, tree_share: float = 0) -> Regression:
    scales = [Scale.of(gauges.table[name]) for name in predictors]
    # The settings are few, so a large region's are learnt as well from a part of it.
    rows = np.sort(np.random.default_rng(seed).permutation(len(gauges.table))[:_MOST_TUNED_GAUGES])
    some = gauges.take(rows)
    basins = scaled_basins(scales, some.table)
    shapes = np.linspace(-1, 1, 201)
    share = np.median(gauges.log_growth(_SHAPE_PERIOD) / gauges.log_growth())
    return Regression(
        scales=scales,
        index=kriging.tune(basins, some.log_flood(INDEX_PERIOD) - _of_area(some.table)),
        growth=kriging.tune(basins, some.log_growth()),
        shape=np.interp(share, growth_shares(np.array(_SHAPE_PERIOD), shapes), shapes),
        tree_share=tree_share,
    )


def fit_trees(regression: Regression, gauges: Gauges, seed: int) -> dict[str, Model]:
    x = scaled_basins(regression.scales, gauges.table).x
    settings = {
        "max_features": 0.6,
        "min_samples_leaf": max(len(x) // _GAUGES_FOR_EACH_IN_A_LEAF, 1),
    }
    exact = gauges.log_flood(INDEX_PERIOD) - _of_area(gauges.table), gauges.log_growth()
    # Small nodes tie between splits, and a logarithm's last bit, which differs by system, would
    # decide. Sums of these steps are exact.
    targets = (np.round(target / _TARGET_STEP) * _TARGET_STEP for target in exact)
    return {
        name: learners.fit("extra-trees", learners.Training(x, target, "regress", seed, settings))
        for name, target in zip(TARGETS, targets, strict=True)
    }


def growth_shares(return_periods: np.ndarray, shape: float | np.ndarray) -> np.ndarray:
    """0 for the 2-year flood and 1 for the 100-year flood, along a GEV of the logarithms."""
    own, index, rare = (
        GEV.standard(1 - 1 / np.asarray(period), np.asarray(shape))
        for period in (return_periods, INDEX_PERIOD, RARE_PERIOD)
    )
    return (own - index) / (rare - index)


def scaled_basins(scales: list[Scale], table: pd.DataFrame) -> Basins:
    x = np.column_stack([scale.scores(table[scale.name].to_numpy(float)) for scale in scales])
    return Basins(
        x, points_in_space(*table[POSITION].to_numpy(float).T), table["years"].to_numpy(float)
    )


def _of_area(table: pd.DataFrame) -> np.ndarray:
    return _USUAL_AREA_EXPONENT * np.log(table[AREA].to_numpy(float))


class Reasons(NamedTuple):
    """The last axis has the predictors and then the donors. A base is as (basin, period)."""

    contributions: np.ndarray
    base: np.ndarray


@dataclass(frozen=True)
class Region:
    """A regression and the gauges that it draws on. Floods are logarithms, as (basin, period)."""

    regression: Regression
    trees: Mapping[str, Model]
    table: pd.DataFrame
    log_index: np.ndarray
    log_growth: np.ndarray

    @classmethod
    def of(cls, regression: Regression, trees: Mapping[str, Model], gauges: Gauges) -> "Region":
        return cls(
            regression, trees, gauges.table, gauges.log_flood(INDEX_PERIOD), gauges.log_growth()
        )

    @cached_property
    def _processes(self) -> tuple[Process, Process]:
        gauges = scaled_basins(self.regression.scales, self.table)
        return (
            Process(self.regression.index, gauges, self.log_index - _of_area(self.table)),
            Process(self.regression.growth, gauges, self.log_growth),
        )

    def _basins(self, table: pd.DataFrame) -> Basins:
        return scaled_basins(
            self.regression.scales, table.assign(years=self.table["years"].median())
        )

    def is_abroad(self, table: pd.DataFrame) -> np.ndarray:
        """Whether each site is farther from the gauges' region than that region is wide."""
        gauged = self._processes[0].gauges.points
        if not (gauged := gauged[np.isfinite(gauged).all(axis=1)]).size:
            return np.zeros(len(table), bool)
        centre = gauged.mean(axis=0)
        radius_km = np.linalg.norm(gauged - centre, axis=1).max()
        beyond_km = np.linalg.norm(self._basins(table).points - centre, axis=1) - radius_km
        return beyond_km > max(2 * radius_km, _NEVER_ABROAD_KM)

    def _bounded(self, growth: np.ndarray) -> np.ndarray:
        return growth.clip(np.quantile(self.log_growth, 0.02), 1.25 * self.log_growth.max())

    def _curves(
        self, table: pd.DataFrame, index: Estimate, growth: Estimate, periods: np.ndarray
    ) -> Estimate:
        shares = growth_shares(periods, self.regression.shape)
        mean = (index.mean + _of_area(table))[:, None] + np.outer(
            self._bounded(growth.mean), shares
        )
        return Estimate(mean, index.variance[:, None] + np.outer(growth.variance, shares**2))

    def predict(self, table: pd.DataFrame, periods: np.ndarray) -> Estimate:
        """``table`` has the predictors and a position. A gap in it adds to the variance."""
        basins, estimates = self._basins(table), []
        gaps = table[[scale.name for scale in self.regression.scales]].isna().to_numpy()
        for process in self._processes:
            mean, variance = process.predict(basins)
            estimates.append(Estimate(mean, variance + gaps @ process.slopes**2))
        mean, variance = self._curves(table, estimates[0], estimates[1], periods)
        return Estimate(
            blended(mean, self.by_trees(table, periods), self._tree_shares(basins)), variance
        )

    def _tree_shares(self, basins: Basins) -> np.ndarray:
        return self.regression.tree_share * self._processes[0].isolation(basins)[:, None]

    def isolation(self, rows: np.ndarray) -> np.ndarray:
        """From 0 to 1, how little the other gauges can give to each of these, as a column."""
        process = self._processes[0]
        return process.isolation(process.gauges.take(rows), without=rows)[:, None]

    def by_trees(self, table: pd.DataFrame, periods: np.ndarray) -> np.ndarray:
        x = self._basins(table).x
        index, growth = (self.trees[name].predict(x) for name in TARGETS)
        return (index + _of_area(table))[:, None] + np.outer(
            growth, growth_shares(periods, self.regression.shape)
        )

    def held_out(self, rows: np.ndarray) -> Estimate:
        """What the process gives for these gauges at ``PERIODS``, from the other gauges."""
        index, growth = (process.held_out(rows) for process in self._processes)
        return self._curves(self.table.iloc[rows], index, growth, PERIODS)

    def donations(self, table: pd.DataFrame) -> np.ndarray:
        """What each gauge adds to each basin's 2-year flood, as (basin, gauge)."""
        basins = self._basins(table)
        return blended(self._processes[0].donations(basins), 0, self._tree_shares(basins))

    def explain(self, table: pd.DataFrame, periods: np.ndarray) -> Reasons:
        basins, shares = self._basins(table), growth_shares(periods, self.regression.shape)
        of_processes = [_with_donors(process, basins) for process in self._processes]
        of_processes[1] = self._within_bounds(of_processes[1])
        parts, bases, tree_shares = [], [], self._tree_shares(basins)
        for name, (values, base) in zip(TARGETS, of_processes, strict=True):
            of_trees = shap_values(self.trees[name], basins.x)
            parts.append(
                blended(values, np.pad(of_trees.contributions, [(0, 0), (0, 1)]), tree_shares)
            )
            bases.append(blended(base, of_trees.base[0], tree_shares))
        (index, growth), usual_area = parts, _of_area(self.table).mean()
        index[:, 0] += _of_area(table) - usual_area
        contributions = index[:, None] + shares[:, None] * growth[:, None]
        return Reasons(contributions, bases[0] + usual_area + shares * bases[1])

    def _within_bounds(self, growth: Reasons) -> Reasons:
        """Where the growth meets its bound, every part of it shrinks alike."""
        rise, base = growth.contributions.sum(axis=1), self._bounded(growth.base)
        kept = self._bounded(growth.base + rise) - base
        factor = np.divide(kept, rise, out=np.ones_like(rise), where=np.abs(rise) > 1e-12)
        return Reasons(growth.contributions * factor[:, None], base)


def blended(
    of_process: np.ndarray, of_trees: np.ndarray | float, tree_share: np.ndarray
) -> np.ndarray:
    return of_process + tree_share * (of_trees - of_process)


def _with_donors(process: Process, basins: Basins) -> Reasons:
    values, base = process.shap_values(basins.x)
    return Reasons(np.column_stack([values, process.donations(basins).sum(axis=1)]), np.array(base))
