"""Unshuffled folds of a catchment's record, each blind to the discharge that it is tested on."""

import zlib
from dataclasses import dataclass

import numpy as np

from floodxai.mechanisms import network
from floodxai.mechanisms.catchment import Catchment


@dataclass(frozen=True)
class Fold:
    """Scaled training data. ``target`` is NaN on every day that may not be learned from."""

    drivers: np.ndarray
    target: np.ndarray
    driver_scale: np.ndarray
    target_scale: float
    test_days: np.ndarray
    seed: tuple[int, ...]

    @property
    def training_days(self) -> np.ndarray:
        return np.flatnonzero(np.isfinite(self.target))

    def in_physical_units(self, weights: np.ndarray) -> np.ndarray:
        return network.in_physical_units(weights, self.driver_scale, self.target_scale)


def split(catchment: Catchment, folds: int, seed: int) -> list[Fold]:
    """Scale by the training days' standard deviation and do not centre, so zero stays 0 mm, 0 °C.

    A fold's seed depends on the site's name, not on which other sites are in the run.
    """
    days = catchment.usable_days
    result = []
    for index, test_days in enumerate(np.array_split(days, folds)):
        training = days[(days < test_days[0]) | (days > test_days[-1])]
        driver_scale = _spread(catchment.drivers[training])
        target_scale = float(_spread(catchment.discharge[training]))
        target = np.full(len(catchment.discharge), np.nan, np.float32)
        target[training] = catchment.discharge[training] / target_scale
        drivers = np.nan_to_num(catchment.drivers / driver_scale)
        own_seed = seed, zlib.crc32(catchment.site.encode()), index
        result.append(Fold(drivers, target, driver_scale, target_scale, test_days, own_seed))
    return result


def _spread(values: np.ndarray) -> np.ndarray:
    # Day length is constant on the equator.
    deviation = values.std(axis=0, dtype=float)
    return np.where(deviation > 1e-6, deviation, 1).astype(np.float32)
