"""What terrain alone says of flooding, and how much say it keeps beside recorded floods.

The prior is a weighted geometric mean of heights, so it needs no labels and no ranks, and reads as
the height above a river at which land would be as exposed. Nothing in it is fitted.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from floodxai.learn.blend import Blend, Curves
from floodxai.learn.model import Model, logistic
from floodxai.learn.model_file import Feature
from floodxai.terrain.river_levels import CHANNEL_DEPTH_M

# The classes end at these heights above a river of 100 km², from very low to very high.
CLASS_HEIGHTS_M = (24, 12, 6, 3)
# The prior weighs as much as this many independent floods.
PRIOR_FLOODS = 5
# What was learnt in one place keeps this share of its say in another.
SHARE_ELSEWHERE = 0.05

_LATTICE, _LEAST_SQUARE_M = 100, 100.0
_KNOTS = 201


class _Term(NamedTuple):
    """``weight`` × ln(1 + height / ``scale_m``). Ground below zero is no worse unless signed."""

    weight: float
    scale_m: float = CHANNEL_DEPTH_M
    is_signed: bool = False


# Half the weight is on streams of any size, a quarter on the main rivers, and a quarter on lying
# low, which still holds where a river is traced wrongly or the flood comes from a lake or the sea.
_INDEX, _INDEX_WEIGHT = "flood_index", 2.0
_TERMS = {
    "main_river_rise": _Term(-1.0),
    "above_mean_1000m": _Term(-0.5, is_signed=True),
    "above_lowest_10000m": _Term(-0.5),
    "pond_depth": _Term(0.5, scale_m=1.0),
}
PRIOR_FACTORS = (_INDEX, *_TERMS)
# Twice the flood index on the bank of a river of 100 km².
_ON_THE_BANK = 1.0


def _margin_at(height_m: np.ndarray | float) -> np.ndarray:
    """On a slope beside that river every term is the same height, and their weights add up to 4."""
    return _ON_THE_BANK - 4 * np.log1p(np.divide(height_m, CHANNEL_DEPTH_M))


# A score of 0.5 parts the moderate from the high class.
_CONSTANT = -float(_margin_at(CLASS_HEIGHTS_M[2]))
PRIOR_BREAKS = logistic(_margin_at(np.array(CLASS_HEIGHTS_M)) + _CONSTANT).round(3).tolist()


def terrain_prior(inputs: Sequence[str]) -> Curves | None:
    """The prior over a model's inputs, from those of its factors that are among them."""
    steps = np.linspace(-10, 10, _KNOTS)
    curves = {_INDEX: (steps, _INDEX_WEIGHT * steps)}
    for name, term in _TERMS.items():
        heights = np.sign(steps) * np.expm1(np.abs(steps)) * term.scale_m
        curves[name] = heights, term.weight * (steps if term.is_signed else steps.clip(0))
    known = [name for name in curves if name in inputs]
    if not known:
        return None
    arrays = {
        "features": np.array([inputs.index(name) for name in known]),
        "knots": np.array([curves[name][0] for name in known]),
        "values": np.array([curves[name][1] for name in known]),
        "constant": np.array(_CONSTANT),
    }
    return Curves(arrays, "log-odds", len(inputs))


def has_prior(features: Sequence[Feature]) -> bool:
    return {feature.name for feature in features if feature.classes is None} >= {*PRIOR_FACTORS}


def independent_floods(positions_m: np.ndarray, y: np.ndarray) -> int:
    """The flooded squares of a lattice over the area, since neighbouring cells are one flood."""
    places = positions_m - positions_m.min(axis=0)
    squares = places[y == 1] // max(places.max() / _LATTICE, _LEAST_SQUARE_M)
    return len(np.unique(squares, axis=0))


def blend_with_prior(prior: Curves, trees: Model, floods: int) -> Blend:
    learnt = floods / (floods + PRIOR_FLOODS)
    return Blend([prior, trees], [1 - learnt, learnt])


def for_another_place(blend: Blend) -> Blend:
    """Trees learn one valley's flood levels, which say little of the next valley's."""
    return Blend(blend.members, [1 - SHARE_ELSEWHERE, SHARE_ELSEWHERE])
