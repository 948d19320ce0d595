"""The peak of a storm whose outcome is unknown, and the chance that it floods.

Floods are the storms that ran off most, so a model of floods alone makes small storms too large
and large ones too small. This one learns from all large storms. Its target is the peak per mm of
rain, which more rain never lowers: so the peak grows at least in proportion to the rain.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pydantic import Field

from floodxai.explain import Explanation
from floodxai.explain.lime import Quartiles
from floodxai.explain.packages import Package
from floodxai.peaks.columns import RAIN, SCALES_WITH_RAIN, STORM_PEAK, WETNESS
from floodxai.peaks.design import WETNESS_OF
from floodxai.peaks.regression import Interval, PeakRegression, RegressionSettings
from floodxai.peaks.soil import CAPACITY_MM
from floodxai.peaks.trend import FiniteRecord, Ridge, Trend, centred_terms, solve_above
from floodxai.series.attributes import AREA

# A river that stays dry has no logarithm. This is 0.009 mm a day.
LEAST_PEAK_PER_KM2 = 1e-4
_LEAST_RAIN_MM = 0.1
_ALL_WITHIN_A_DAY = 1 / 86.4
_ELASTICITY_FACTOR = 1.25
_NEWTON_STEPS = 6
# Log-odds have far larger coefficients than log peaks, so they are shrunk less.
_PENALTY_SHARE = 0.01


class Bounds(FiniteRecord):
    """The typical and the extreme training storm, and the most m³/s per km² and mm of rain.

    The ``estimate`` stops at what 1% of the larger storms pass. The ``interval`` stops where all
    the rain leaves within a day, or at what 0.1% pass if that is more.
    """

    typical_rain_mm: float = Field(gt=0)
    extreme_rain_mm: float = Field(gt=0)
    estimate: float = Field(gt=0)
    interval: float = Field(gt=0)

    @classmethod
    def of(cls, storms: pd.DataFrame) -> "Bounds":
        typical, extreme = storms[RAIN].quantile([0.5, 0.99])
        ratios = (observed_peaks(storms) / storms[AREA] / storms[RAIN])[storms[RAIN] >= typical]
        return cls(
            typical_rain_mm=typical,
            extreme_rain_mm=extreme,
            estimate=ratios.quantile(0.99),
            interval=max(ratios.quantile(0.999), _ALL_WITHIN_A_DAY),
        )

    def soaked(self, storms: pd.DataFrame) -> pd.DataFrame:
        """Rain beyond an extreme storm's wets the ground itself, which too few storms can teach."""
        if WETNESS not in storms:
            return storms
        room_left = np.exp(-(storms[RAIN] - self.extreme_rain_mm).clip(0) / CAPACITY_MM)
        return storms.assign(**{WETNESS: 100 - (100 - storms[WETNESS]) * room_left})


def observed_peaks(storms: pd.DataFrame) -> pd.Series:
    return np.maximum(storms[STORM_PEAK], LEAST_PEAK_PER_KM2 * storms[AREA])


@dataclass(frozen=True)
class StormRegression:
    """``per_mm`` gives the peak for each mm of rain."""

    per_mm: PeakRegression
    bounds: Bounds

    @classmethod
    def fit(
        cls, storms: pd.DataFrame, predictors: Sequence[str], settings: RegressionSettings
    ) -> "StormRegression":
        bounds = Bounds.of(storms)
        per_mm = bounds.soaked(storms).assign(peak=observed_peaks(storms) / storms[RAIN])
        return cls(replace(settings, runoff_ratio=True).fit(per_mm, predictors), bounds)

    @property
    def predictors(self) -> Sequence[str]:
        return self.per_mm.predictors

    def predict(self, storms: pd.DataFrame) -> np.ndarray:
        most = self.bounds.estimate * storms[AREA].to_numpy()
        return np.minimum(self.per_mm.predict(self.bounds.soaked(storms)), most) * _rain(storms)

    def shortfall(self, storms: pd.DataFrame, peak: np.ndarray) -> np.ndarray:
        """The logarithm of the highest possible peak over this one. Low runoff is less certain."""
        return np.log(self.bounds.interval * storms[AREA].to_numpy() * _rain(storms) / peak).clip(0)

    def elasticity(self, storms: pd.DataFrame) -> np.ndarray:
        """The % that each peak grows for 1% more rain."""
        depths = [name for name in storms if name in SCALES_WITH_RAIN]
        less, more = (
            self.predict(storms.assign(**{name: storms[name] * factor for name in depths}))
            for factor in (1 / _ELASTICITY_FACTOR, _ELASTICITY_FACTOR)
        )
        return np.log(more / less) / (2 * np.log(_ELASTICITY_FACTOR))

    def explain(
        self, storms: pd.DataFrame, package: Package, quartiles: Sequence[Quartiles]
    ) -> Explanation:
        """The storm's rain also takes the peak's proportion to it, and what the bound cuts off."""
        soaked = self.bounds.soaked(storms)
        found = self.per_mm.explain(soaked, package, quartiles)
        base = np.log(self.bounds.typical_rain_mm)
        contributions = found.contributions.copy()
        factor = self.predict(storms) / self.per_mm.predict(soaked)
        contributions[:, found.names.index(RAIN)] += np.log(factor) - base
        return replace(found, contributions=contributions, base=found.base + base)


def _rain(storms: pd.DataFrame) -> np.ndarray:
    return storms[RAIN].to_numpy().clip(_LEAST_RAIN_MM)


def on_usual_ground(storms: pd.DataFrame) -> pd.DataFrame:
    return storms.assign(**{WETNESS: WETNESS_OF["usual"]})


class Chance(FiniteRecord):
    """The log-odds of a flood: ``trend``, plus ``slope`` times the log of the peak per km²."""

    trend: Trend
    slope: float = Field(ge=0)

    def of(self, x: np.ndarray, peak: np.ndarray) -> np.ndarray:
        from scipy.special import expit

        return expit(self.trend.total(x) + self.slope * np.log(peak / x[:, 0]))

    @classmethod
    def fit(
        cls,
        x: np.ndarray,
        names: Sequence[str],
        basin: np.ndarray,
        peak: np.ndarray,
        flooded: np.ndarray,
    ) -> "Chance":
        """Logistic ridge regression on held-out peaks. More water never lowers the odds."""
        from scipy.special import expit

        ridge = Ridge.of(x, names, basin, centred_terms(x, names))
        design = np.column_stack([ridge.standard, np.log(peak / x[:, 0]), np.ones(len(x))])
        penalty = np.diag(np.append(_PENALTY_SHARE * ridge.penalty, [1e-6, 1e-9]))
        lowest, weights = np.append(ridge.lowest, [0, -np.inf]), np.zeros(design.shape[1])
        for _ in range(_NEWTON_STEPS):
            odds = design @ weights
            chance = expit(odds).clip(1e-4, 1 - 1e-4)
            spread = chance * (1 - chance)
            normal = (design.T * spread) @ design / len(x) + penalty
            weights = solve_above(
                normal, design.T @ (spread * odds + flooded - chance) / len(x), lowest
            )
        return cls(
            trend=ridge.trend(weights[-1], weights[:-2] / ridge.spread), slope=max(weights[-2], 0)
        )


class Outlook(FiniteRecord):
    """What held-out basins taught about a regression's peaks."""

    interval: Interval
    chance: Chance

    def of(self, x: np.ndarray, peak: np.ndarray, shortfall: np.ndarray) -> np.ndarray:
        """Each storm's peak, the ends of its interval, and its chance of a flood."""
        low, high = self.interval.log_bounds(shortfall).T
        ends = peak * np.exp([low, np.minimum(high, shortfall)])
        return np.column_stack([peak, *ends, self.chance.of(x, peak)])
