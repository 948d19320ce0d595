"""The hydrograph that the networks simulate for days that they never saw, and its scores."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from floodxai.learn.scores import regression_scores
from floodxai.mechanisms.catchment import Catchment
from floodxai.mechanisms.lstm import Engine
from floodxai.mechanisms.lstm.training import Fold

# One pass gives so many days, each of which has at least the full memory behind it.
BLOCK_DAYS = 30


def fold_of_days(folds: Sequence[Fold], days: int) -> np.ndarray:
    """The fold that each day is held out in. A day without discharge goes with those before it."""
    return np.searchsorted([fold.test_days[0] for fold in folds[1:]], np.arange(days), "right")


def simulate_held_out(
    catchments: Sequence[Catchment],
    splits: Sequence[Sequence[Fold]],
    networks: np.ndarray,
    engine: Engine,
    *,
    memory_days: int,
    block_days: int = BLOCK_DAYS,
) -> list[np.ndarray]:
    """Each day's mean discharge of the networks that never saw it, where the weather is known.

    Every fold has equally many ``networks``, next to each other.
    """
    windows, owners, places = [], [], []
    first_fold = first_block = 0
    for catchment, folds in zip(catchments, splits, strict=True):
        days = np.flatnonzero(catchment.has_window)
        fold = fold_of_days(folds, len(catchment.dates))[days]
        ends = np.minimum(days + (-days - 1) % block_days, days[-1])
        blocks, block = np.unique(np.column_stack([fold, ends]), axis=0, return_inverse=True)
        places.append((days, first_block + block, block_days - 1 - (ends - days)))
        windows.append(catchment.weather(blocks[:, 1], memory_days + block_days - 1))
        owners.append(first_fold + blocks[:, 0])
        first_fold += len(folds)
        first_block += len(blocks)
    job = np.concatenate(owners), np.concatenate(windows), block_days
    ensembles = networks.reshape(first_fold, -1, networks.shape[-1]).swapaxes(0, 1)
    outputs = np.mean([engine.simulate(own.copy(), *job) for own in ensembles], axis=0)
    hydrographs = [np.full(len(catchment.dates), np.nan, np.float32) for catchment in catchments]
    for hydrograph, (days, block, day_in_block) in zip(hydrographs, places, strict=True):
        hydrograph[days] = outputs[block, day_in_block]
    return hydrographs


def scores(
    catchment: Catchment, folds: Sequence[Fold], held_out: np.ndarray, maxima: np.ndarray
) -> dict[str, float]:
    """Of all held-out days together, since a drought alone has too little variance to judge by.

    The baseline is the training years' mean for the week of the year. KGE is that of Gupta et al.
    2009, doi:10.1016/j.jhydrol.2009.08.003.
    """
    flow, days = catchment.discharge, catchment.usable_days
    week = np.minimum(catchment.dates.day_of_year.to_numpy() // 7, 51)
    naive = np.full(len(flow), np.nan)
    for fold in folds:
        known = fold.training_days
        counts = np.maximum(np.bincount(week[known], minlength=52), 1)
        normal = np.bincount(week[known], flow[known], 52) / counts
        naive[fold.test_days] = normal[week[fold.test_days]]
    observed, simulated = flow[days], held_out[days].astype(float)
    correlation = np.corrcoef(observed, simulated)[0, 1] if np.ptp(simulated) else 0.0
    bias, spread = simulated.mean() / observed.mean() - 1, simulated.std() / observed.std() - 1
    by_fold = [regression_scores(flow[f.test_days], held_out[f.test_days])["r2"] for f in folds]
    peak_ratio = held_out[maxima].sum(dtype=float) / flow[maxima].sum() if len(maxima) else np.nan
    return {
        "nse": regression_scores(observed, simulated)["r2"],
        "kge": 1 - float(np.linalg.norm([correlation - 1, bias, spread])),
        "peak_bias": peak_ratio - 1,
        "volume_bias": bias,
        "correlation": correlation,
        "nse_sd": pd.Series(by_fold).std(),
        "baseline_nse": regression_scores(observed, naive[days])["r2"],
    }
