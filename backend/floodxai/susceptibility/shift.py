"""Notices when a new area as a whole differs from the one that a model was trained on.

Cell by cell, a flat plain can look familiar to a model from a deep valley: it is like that
valley's dry plateau. Only the spread of the factors over the whole area gives it away.
"""

from collections.abc import Sequence

import numpy as np

from floodxai.learn.model_file import Feature
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.terrain.factors import FACTORS

SPREAD_RATIO_WARNED = 4
# An extra factor wholly outside its training range, and this many times larger or smaller, is
# taken to be in another unit: kelvin for °C, or metres for millimetres.
MAGNITUDE_RATIO_REFUSED = 8


def spreads(x: np.ndarray) -> list[float]:
    """The width of the middle 80% of each column."""
    return np.nan_to_num(np.ptp(np.nanquantile(x, [0.1, 0.9], axis=0), axis=0)).tolist()


def check_shift(
    features: Sequence[Feature], trained_spreads: Sequence[float], x: np.ndarray
) -> None:
    """``x`` is an even sample of the new area."""
    shifted = []
    for feature, values, there, here in zip(
        features, x.T, trained_spreads, spreads(x), strict=True
    ):
        if feature.classes is not None:
            continue
        if feature.name not in FACTORS:
            _refuse_other_unit(feature, values)
        if max(there, here) > SPREAD_RATIO_WARNED * min(there, here):
            shifted.append(feature.name)
    if len(shifted) > len(features) / 4:
        feedback.warn(
            f"This is another kind of landscape than the model was trained on: {len(shifted)} of "
            f"{len(features)} factors, such as {shifted[0]}, vary over {SPREAD_RATIO_WARNED} times "
            "more or less here. The map may be no better than a guess. Test it with an inventory, "
            "or train on this area."
        )


def _refuse_other_unit(feature: Feature, values: np.ndarray) -> None:
    low, high = feature.minimum, feature.maximum
    if low is None or high is None or not feature.outside(values).all():
        return
    usual = float(np.median(values))
    smaller, larger = sorted([abs(usual), max(abs(low), abs(high))])
    if larger > MAGNITUDE_RATIO_REFUSED * smaller:
        raise InputError(
            f"The factor {feature.name} is about {usual:.4g} here, but lay between {low:.4g} and "
            f"{high:.4g} in training. Check its unit."
        )
