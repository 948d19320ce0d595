"""Scores of predicted peaks, overall, by basin and by percentile of a predictor."""

import numpy as np
import pandas as pd

from floodxai.learn.scores import regression_scores

BIAS_BINS = 10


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


def errors_by_basin(sites: pd.Series, observed: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
    percent = pd.Series(100 * (predicted / observed - 1))
    site = sites.to_numpy()
    return pd.DataFrame(
        {
            "events": percent.groupby(site).size(),
            "median_error_percent": percent.groupby(site).median(),
            "median_ape": percent.abs().groupby(site).median(),
        }
    )
