"""Conformal prediction intervals from held-out errors (Lei et al. 2018, JASA 113, 1094).

An error is the observation minus a prediction made without it. Errors of new cases resemble these,
so their quantiles bound a new prediction, whatever the model.
"""

import numpy as np


def error_bounds(errors: np.ndarray, coverage: float = 0.9) -> tuple[float, float]:
    """What to add to a prediction for the ends of its interval, with equal tails.

    The ranks allow for the new case being one more draw. With too few errors for the coverage
    (under 19 for 90%) the ends are the extremes, which cover less.
    """
    ordered = np.sort(errors[np.isfinite(errors)])
    outside = int((len(ordered) + 1) * (1 - coverage) / 2 + 1e-9)
    rank = max(outside - 1, 0)
    return float(ordered[rank]), float(ordered[-1 - rank])


def covered_share(errors: np.ndarray, bounds: np.ndarray) -> float:
    """The share of the errors that lie inside their own (low, high)."""
    known = np.isfinite(errors) & np.isfinite(bounds[:, 0])
    inside = (errors >= bounds[:, 0]) & (errors <= bounds[:, 1])
    return float(inside[known].mean()) if known.any() else np.nan
