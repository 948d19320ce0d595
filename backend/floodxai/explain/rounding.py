"""Drops the digits that mean nothing, which are most of the size of a compressed raster."""

import numpy as np

# Powers of two, so that the dropped bits are zeros.
_STEPS = {"log-odds": 2.0**-8, "probability": 2.0**-12}
_FINER_FOR_THE_SUM = 2.0**-8
_SIGNIFICANT_BITS = 12


def round_contributions(contributions: np.ndarray, scale: str) -> np.ndarray:
    """Each moves by at most 1½ steps, and their sum along axis 0 by 1/512 of one.

    The running sum is rounded, so errors cannot pile up. The largest takes what is left over.
    """
    if scale not in _STEPS:
        return contributions
    step = _STEPS[scale]
    running = contributions.cumsum(axis=0, dtype=float) / step
    whole_steps = running.round()
    left_over = ((running[-1] - whole_steps[-1]) / _FINER_FOR_THE_SUM).round() * _FINER_FOR_THE_SUM
    rounded = np.diff(whole_steps, axis=0, prepend=0)
    largest = np.abs(contributions).argmax(axis=0)[None]
    np.put_along_axis(rounded, largest, np.take_along_axis(rounded, largest, 0) + left_over, 0)
    return (rounded * step).astype(np.float32)


def round_values(values: np.ndarray) -> np.ndarray:
    """Each moves by at most 1 part in 4,096."""
    fraction, exponent = np.frexp(values)
    return np.ldexp((fraction * 2**_SIGNIFICANT_BITS).round(), exponent - _SIGNIFICANT_BITS)
