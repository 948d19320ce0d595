"""How good predicted peaks are: overall, by basin, and along each predictor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from floodxai.explain import Explanation
from floodxai.explain.effects import LocalEffects, accumulated_local_effects
from floodxai.learn.intervals import covered_share
from floodxai.learn.scores import regression_scores
from floodxai.learn.validation import Fold
from floodxai.peaks.columns import FLOODED, RAIN
from floodxai.peaks.regression import Interval, PeakRegression, thinned
from floodxai.peaks.storm_regression import observed_peaks
from floodxai.series.attributes import AREA

BIAS_BINS = 10
_BIAS_PREDICTORS, _EFFECT_PREDICTORS, _EXPLAINED_EVENTS = 40, 9, 1500


def peak_scores(observed: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """The mean relative error is the mean error over the mean peak. It and the median are in %."""
    scores = regression_scores(observed, predicted)
    return {
        "r2": scores["r2"],
        "rmse": scores["rmse"],
        "mean_relative_error": 100 * float(predicted.sum() / observed.sum() - 1),
        "median_ape": 100 * float(np.median(np.abs(predicted / observed - 1))),
    }


def conditional_bias(values: np.ndarray, observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The mean relative error in each tenth of the values; NaN where ties leave a tenth empty."""
    known = np.isfinite(values)
    rank = (pd.Series(values[known]).rank().to_numpy() - 0.5) / max(known.sum(), 1)
    tenth = (rank * BIAS_BINS).astype(int)
    total, truth = (np.bincount(tenth, peaks[known], BIAS_BINS) for peaks in (predicted, observed))
    return 100 * (total / np.where(truth > 0, truth, np.nan) - 1)


@dataclass(frozen=True)
class HeldOut:
    """Every event's peak, predicted without its basin or any nested with it."""

    observed: np.ndarray
    predicted: np.ndarray
    distance: np.ndarray
    folds: Sequence[Fold]

    @property
    def log_errors(self) -> np.ndarray:
        return np.log(self.observed / self.predicted)

    def interval(self) -> Interval:
        return Interval.calibrate(self.log_errors, self.distance)

    def own_bounds(self) -> np.ndarray:
        """Each event's interval as log errors, calibrated on the other folds."""
        errors, bounds = self.log_errors, np.empty((len(self.observed), 2))
        for others, own in self.folds:
            interval = Interval.calibrate(errors[others], self.distance[others])
            bounds[own] = interval.log_bounds(self.distance[own])
        return bounds

    def usual_factors(self) -> np.ndarray:
        """The median ends of the interval, as factors on the prediction."""
        return np.exp(np.median(self.own_bounds(), axis=0))

    def scores(self) -> dict[str, float]:
        coverage = 100 * covered_share(self.log_errors, self.own_bounds())
        return peak_scores(self.observed, self.predicted) | {"coverage": coverage}

    def table(self, events: pd.DataFrame, groups: np.ndarray) -> pd.DataFrame:
        """Each event with its prediction, its interval, its group and its fold."""
        fold = np.zeros(len(events), int)
        for number, (_, test) in enumerate(self.folds, 1):
            fold[test] = number
        low, high = self.predicted * np.exp(self.own_bounds()).T
        rows = events.filter(["site", "date", AREA, "peak"])
        rows = rows.assign(predicted_peak=self.predicted, peak_low=low, peak_high=high)
        return rows.assign(basin_group=groups, fold=fold)

    def errors_by_basin(self, sites: pd.Series) -> pd.DataFrame:
        percent = pd.Series(100 * (self.predicted / self.observed - 1), sites.to_numpy())
        return percent.groupby(level=0).agg(
            events="size",
            median_error_percent="median",
            median_ape=lambda errors: errors.abs().median(),
        )


@dataclass(frozen=True)
class Diagnostics:
    """Where a regression errs and what drives it, for the most important predictors.

    ``bias`` has a row for each predictor, and a column for each tenth of its values. ``effects``
    and ``explanation`` are of the logarithm of the peak if ``logarithmic``.
    """

    bias: pd.DataFrame
    effects: Mapping[str, LocalEffects]
    explanation: Explanation
    logarithmic: bool


def diagnose(
    regression: PeakRegression, events: pd.DataFrame, held_out: HeldOut, ranked: Sequence[str]
) -> Diagnostics:
    """``ranked`` lists the predictors, the most important first."""
    bias = {
        name: conditional_bias(events[name].to_numpy(float), held_out.observed, held_out.predicted)
        for name in ranked[:_BIAS_PREDICTORS]
    }
    sample, names = thinned(events, _EXPLAINED_EVENTS), list(regression.predictors)
    x, strongest = regression.matrix(sample), [name for name in ranked if name in names]
    effects = {
        name: accumulated_local_effects(regression.margin, x, names.index(name))
        for name in strongest[:_EFFECT_PREDICTORS]
    }
    explanation = regression.explain(sample)
    return Diagnostics(pd.DataFrame(bias).T, effects, explanation, bool(regression.trend))


def gauged_scores(rows: pd.DataFrame) -> dict[str, float]:
    """The scores of predicted rows that also have an observed ``peak``."""
    inside = rows["peak"].between(rows["peak_low"], rows["peak_high"])
    scores = peak_scores(rows["peak"].to_numpy(), rows["predicted_peak"].to_numpy())
    return scores | {"coverage": 100 * float(inside.mean())}


def storm_scores(storms: pd.DataFrame) -> dict[str, float]:
    """Of predicted storms that have a ``storm_peak`` and ``flooded``.

    The Brier skill of the chance is against the share of the storms that flooded.
    """
    rows, flooded = storms.assign(peak=observed_peaks(storms)), storms[FLOODED]
    brier = ((storms["flood_chance"] - flooded) ** 2).mean()
    return gauged_scores(rows) | {
        "median_ratio": float((rows["predicted_peak"] / rows["peak"]).median()),
        "chance": 100 * float(storms["flood_chance"].mean()),
        "flooded": 100 * float(flooded.mean()),
        "brier_skill": float(1 - brier / (flooded.var(ddof=0) or np.nan)),
    }


def scores_by_quarter(storms: pd.DataFrame, size: pd.Series) -> pd.DataFrame:
    """``storm_scores`` in each quarter of ``size``, from the smallest."""
    quarters = storms.groupby(np.ceil(4 * size.rank(pct=True)).astype(int).to_numpy())
    rows = {
        quarter: {"least_mm": own[RAIN].min(), "most_mm": own[RAIN].max(), **storm_scores(own)}
        for quarter, own in quarters
    }
    return pd.DataFrame(rows).T.rename_axis("quarter")
