"""The tide at which each road floods: its elevation, corrected by what was seen there.

A DEM misses tide gates, pipes that run backwards and the lag of a creek. A few dozen tides show
their sum at each place, which trees could learn only by telling every place apart.
"""

from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field, model_validator
from scipy import sparse, special

from floodxai.learn.model import require
from floodxai.learn.model_file import Record
from floodxai.roads import factors

_RAIN, _TIDE = (factors.NAMES.index(name) for name in ("Max_1HR", "Max_1TD"))
_TERRAIN = [factors.NAMES.index(name) for name in factors.TERRAIN_NAMES]
# segment-roads rounds the terrain factors to these steps.
_STEPS_PER_UNIT = np.array([1000, 10, 1000])
_LEVELS, _ABOVE_ALL_TIDES_M = 80, 0.3
# How far the gauge's peak may be from the water at the road, and the DEM from the truth.
_TIDE_ERROR_M, _GROUND_ERROR_M = 0.06, 0.3
# The chances of a flood that the tide did not cause, and of missing one that it did.
_CHANCE_WITHOUT_RAIN, _CHANCE_IN_HEAVY_RAIN, _CHANCE_MISSED = 0.002, 0.5, 0.03
_HEAVY_RAIN_MM = 5.0
_FEWEST_PLACES = 3


class FloodTides(Record):
    """A place is known by its three terrain factors, so no id is needed and none can be mistaken.

    A place that is not listed follows the line that the listed ones make against their elevation,
    but floods no sooner than the tide stands ``flood_depth_m`` above it. The methods take ``x`` as
    ``factors.matrix`` gives it.
    """

    model_config = ConfigDict(allow_inf_nan=False)

    flood_depth_m: float
    intercept_m: float = 0.0
    slope: float = 1.0
    terrain: list[tuple[float, float, float]] = Field(default=[])
    levels_m: list[float] = Field(default=[])

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.terrain) == len(self.levels_m), "its flood tides lack places")
        require(pd.Index(_keys(self.terrain)).is_unique, "a place has two flood tides")
        return self

    @classmethod
    def fit(cls, x: np.ndarray, flooded: np.ndarray, flood_depth_m: float) -> Self:
        """The posterior median at each place, from a heavy-tailed prior around its elevation."""
        _, first, place = np.unique(_keys(x[:, _TERRAIN]), return_index=True, return_inverse=True)
        terrain = np.round(x[first][:, _TERRAIN].astype(float) * _STEPS_PER_UNIT) / _STEPS_PER_UNIT
        ground = terrain[:, 0]
        tides = x[:, _TIDE].astype(float)
        levels = np.linspace(tides.min(), tides.max() + _ABOVE_ALL_TIDES_M, _LEVELS)
        edges = np.concatenate([[-np.inf], (levels[1:] + levels[:-1]) / 2, [np.inf]])

        kind = flooded * (1 + (x[:, _RAIN] > _HEAVY_RAIN_MM))
        sighting = kind * _LEVELS + np.searchsorted(edges[1:-1], tides)
        counts = sparse.csr_array((np.ones(len(x)), (place, sighting)), (len(first), 3 * _LEVELS))
        log_likelihood = counts @ _log_likelihoods(levels)

        def medians(expected: np.ndarray) -> np.ndarray:
            prior = np.diff(np.arctan((edges - expected[:, None]) / _GROUND_ERROR_M))
            posterior = special.softmax(np.log(prior) + log_likelihood, axis=1)
            median = (posterior.cumsum(axis=1) < 0.5).sum(axis=1)
            # The first and the last level stand for all beyond them.
            beyond = [np.minimum(expected, levels[0]), np.maximum(expected, levels[-1])]
            return np.select([median == 0, median == _LEVELS - 1], beyond, levels[median])

        # The places that the tides put to the test tell what to expect of the others.
        tested = ground + flood_depth_m < tides.max()
        line = _line(ground[tested], medians(ground + flood_depth_m)[tested])
        expected = cls(flood_depth_m=flood_depth_m, **line).expected(ground)
        found = medians(expected)
        listed = tested | (found != expected)
        return cls(
            flood_depth_m=flood_depth_m,
            terrain=terrain[listed].tolist(),
            levels_m=found[listed].round(3).tolist(),
            **line,
        )

    def expected(self, ground_m: np.ndarray) -> np.ndarray:
        """The flood tide of places that were never watched."""
        return np.maximum(self.intercept_m + self.slope * ground_m, ground_m + self.flood_depth_m)

    def learnt(self, x: np.ndarray) -> np.ndarray:
        """Each row's flood tide, or NaN if its place is not listed."""
        position = pd.Index(_keys(self.terrain)).get_indexer(_keys(x[:, _TERRAIN]))
        return np.append(self.levels_m, np.nan)[position]

    def excess(self, x: np.ndarray) -> np.ndarray:
        """How far each row's tide stands above the one that floods its road."""
        learnt, usual = self.learnt(x), self.expected(x[:, _TERRAIN[0]])
        return (x[:, _TIDE] - np.where(np.isnan(learnt), usual, learnt)).astype(np.float32)


def _keys(terrain: np.ndarray | list[tuple[float, float, float]]) -> np.ndarray:
    steps = np.round(np.array(terrain, float).reshape(-1, 3) * _STEPS_PER_UNIT).astype(np.int64)
    return steps @ np.array([2**42, 2**18, 1])


def _line(ground_m: np.ndarray, flood_tide_m: np.ndarray) -> dict[str, Any]:
    """Its slope is near 1 for a good DEM, and near 0 where elevation tells nothing."""
    if len(np.unique(ground_m)) < _FEWEST_PLACES:
        return {}
    slope = np.polyfit(ground_m, flood_tide_m, 1)[0].clip(0, 1)
    return {"slope": slope, "intercept_m": np.median(flood_tide_m - slope * ground_m)}


def _log_likelihoods(levels: np.ndarray) -> np.ndarray:
    """As (sighting, flood tide): dry at each tide, then flooded, then flooded in heavy rain."""
    by_tide = (1 - _CHANCE_MISSED) * special.expit((levels[:, None] - levels) / _TIDE_ERROR_M)
    floods = [
        other + (1 - other) * by_tide for other in (_CHANCE_WITHOUT_RAIN, _CHANCE_IN_HEAVY_RAIN)
    ]
    return np.log(np.vstack([1 - by_tide, *floods]))
