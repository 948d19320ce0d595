"""Fits the storm regressions, and measures them on basins that they have not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from floodxai.learn.validation import Fold
from floodxai.peaks.columns import ANSWERS, FLOODED, LACKING, RAIN, WETNESS
from floodxai.peaks.evaluation import storm_scores
from floodxai.peaks.regression import Interval, RegressionSettings
from floodxai.peaks.storm_regression import (
    Bounds,
    Chance,
    Outlook,
    StormRegression,
    observed_peaks,
    on_usual_ground,
)
from floodxai.runtime import executor

FEWEST_STORMS = 100
# A variant, and whether the wetness of the ground is known to it.
Case = tuple[str, bool]


def variant_predictors(predictors: Sequence[str]) -> dict[str, list[str]]:
    """Each distinct set that ``columns.LACKING`` leaves. A design storm states its wetness."""
    variants: dict[str, list[str]] = {}
    for name, lacking in LACKING.items():
        own = [predictor for predictor in predictors if predictor not in lacking - {WETNESS}]
        if own not in variants.values():
            variants[name] = own
    return variants


@dataclass(frozen=True)
class HeldOutStorms:
    """Every storm's peak and shortfall, predicted without its basin or any nested with it."""

    storms: pd.DataFrame
    predictors: Sequence[str]
    peak: np.ndarray
    shortfall: np.ndarray
    elasticity: np.ndarray
    folds: Sequence[Fold]

    @cached_property
    def _x(self) -> np.ndarray:
        return Bounds.of(self.storms).soaked(self.storms)[list(self.predictors)].to_numpy(float)

    def outlook(self, rows: np.ndarray | slice = slice(None)) -> Outlook:
        storms, peak = self.storms.iloc[rows], self.peak[rows]
        errors = np.log(observed_peaks(storms).to_numpy() / peak)
        basin, flooded = pd.factorize(storms["site"])[0], storms[FLOODED].to_numpy()
        return Outlook(
            interval=Interval.calibrate(errors, self.shortfall[rows]),
            chance=Chance.fit(self._x[rows], self.predictors, basin, peak, flooded),
        )

    @cached_property
    def table(self) -> pd.DataFrame:
        """The storms with what predict-peaks would say, each fold calibrated on the others."""
        found = np.empty((len(self.storms), len(ANSWERS)))
        for others, own in self.folds:
            found[own] = self.outlook(others).of(self._x[own], self.peak[own], self.shortfall[own])
        return self.storms.assign(**dict(zip(ANSWERS, found.T, strict=True)))


@dataclass(frozen=True)
class StormFit:
    """``held_out`` has each variant with the wetness known and, if it matters, with it unknown."""

    storms: pd.DataFrame
    regressions: Mapping[str, StormRegression]
    held_out: Mapping[Case, HeldOutStorms]

    @property
    def design_variant(self) -> str:
        """The one that answers for a design storm in a basin with a weather record."""
        usable = (name for name in ("design", "no_grids", "main") if name in self.regressions)
        return next(usable)

    def of(self, variant: str, *, wetness_known: bool) -> HeldOutStorms:
        return self.held_out.get((variant, wetness_known), self.held_out[variant, True])

    @property
    def design(self) -> HeldOutStorms:
        return self.of(self.design_variant, wetness_known=False)

    @cached_property
    def summary(self) -> dict[str, float]:
        """The scores under the names that a result gives them."""
        recorded = storm_scores(self.of("main", wetness_known=True).table)
        return {
            **{f"storm_{name}": score for name, score in recorded.items()},
            **{f"design_{name}": score for name, score in storm_scores(self.design.table).items()},
            "elasticity": float(np.median(self.design.elasticity)),
            "observed_elasticity": observed_elasticity(self.storms),
        }


def fit_storms(
    storms: pd.DataFrame,
    predictors: Sequence[str],
    folds: Sequence[Fold],
    settings: RegressionSettings,
) -> StormFit:
    variants = variant_predictors(predictors)
    cases = {(name, True): storms for name in variants}
    if WETNESS in predictors:
        cases |= {(name, False): on_usual_ground(storms) for name in variants}
        usual = cases["main", False][[WETNESS]]
        cases |= {(name, True): storms.fillna(usual) for name in variants}

    def fit(rows: np.ndarray | slice) -> dict[str, StormRegression]:
        training = cases["main", True].iloc[rows]
        return {
            name: StormRegression.fit(training, own, settings) for name, own in variants.items()
        }

    def hold_out(fold: Fold) -> dict[Case, np.ndarray]:
        regressions, found = fit(fold.train), {}
        for case, rows in cases.items():
            regression, test = regressions[case[0]], rows.iloc[fold.test]
            peak = regression.predict(test)
            found[case] = np.array(
                [peak, regression.shortfall(test, peak), regression.elasticity(test)]
            )
        return found

    parts = list(executor.map_tasks(hold_out, folds))
    in_order = np.argsort(np.concatenate([fold.test for fold in folds]))
    held_out = {}
    for case, rows in cases.items():
        peak, shortfall, elasticity = np.hstack([part[case] for part in parts])[:, in_order]
        held_out[case] = HeldOutStorms(rows, variants[case[0]], peak, shortfall, elasticity, folds)
    return StormFit(storms, fit(slice(None)), held_out)


def observed_elasticity(storms: pd.DataFrame) -> float:
    """The slope of the log peak on the log rain, within basins."""
    logs = np.log(pd.DataFrame({"peak": observed_peaks(storms), "rain": storms[RAIN]}))
    within = logs - logs.groupby(storms["site"]).transform("mean")
    return float((within["peak"] @ within["rain"]) / ((within["rain"] ** 2).sum() or np.nan))
