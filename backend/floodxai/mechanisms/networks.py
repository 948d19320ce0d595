"""A catchment's networks as a model file keeps them."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field

from floodxai.learn.model import Model, Scale, pack, require, unpack
from floodxai.learn.model_file import Record
from floodxai.mechanisms import floods, lstm
from floodxai.mechanisms.lstm import FORCINGS, MAX_FURTHER_DRIVERS, engine_for
from floodxai.mechanisms.study import Study

_NORMAL_DAYS = 366
_ARRAYS = ("members", "normal", "baseline", "severest")


class Gauge(Record):
    """What is known of a catchment whose networks are kept, and what they were trained on."""

    latitude: float = Field(ge=-90, le=90)
    longitude: float | None
    unit: str
    nse: float
    peak_bias: float | None
    smallest_flood: float
    largest_flood: float


@dataclass(frozen=True)
class Networks(Model):
    """``members`` is (network, weight), ``normal`` the normal year and ``baseline`` a weather.

    ``severest`` is the highest ``floods.severity`` of the training days.
    """

    kind: ClassVar[str] = "lstm"
    members: np.ndarray
    normal: np.ndarray
    baseline: np.ndarray
    severest: np.ndarray
    scale: Scale = "value"
    width: int = len(FORCINGS)

    def margin(self, x: np.ndarray) -> np.ndarray:
        """The networks' mean discharge at the end of each window of (day, forcing)."""
        count = len(self.members)
        owners, windows = np.arange(count).repeat(len(x)), np.tile(x, (count, 1, 1))
        outputs = engine_for("cpu").simulate(self.members, owners, windows)
        return outputs.reshape(count, len(x)).mean(axis=0)

    def to_bytes(self) -> bytes:
        return pack({name: getattr(self, name) for name in _ARRAYS})

    @classmethod
    def from_bytes(cls, weights: bytes, scale: Scale, width: int) -> Self:
        stored = unpack(weights)
        arrays = [stored[name].astype(np.float32) for name in _ARRAYS]
        members, normal, baseline, severest = arrays
        # The kernels check no bounds.
        fits = (
            0 <= width - len(FORCINGS) <= MAX_FURTHER_DRIVERS
            and members.shape[1:] == (lstm.SIZE,)
            and len(members)
            and normal.shape == (_NORMAL_DAYS, width)
            and baseline.shape == severest.shape == (width,)
        )
        require(fits and all(np.isfinite(a).all() for a in arrays), "its networks are malformed")
        return cls(members, normal, baseline, severest, scale, width)


def kept(found: Study, longitudes: pd.Series) -> tuple[dict[str, Gauge], dict[str, Networks]]:
    """Of the catchments whose floods were explained."""
    gauges, networks = {}, {}
    for site, outcome in found.explained.items():
        catchment, longitude = found.catchments[site], longitudes[site]
        trained, peak_bias = catchment.usable_days, outcome.scores["peak_bias"]
        gauges[site] = Gauge(
            latitude=catchment.latitude,
            longitude=None if np.isnan(longitude) else longitude,
            unit=catchment.unit,
            nse=outcome.scores["nse"],
            peak_bias=None if np.isnan(peak_bias) else peak_bias,
            smallest_flood=outcome.events["observed_peak"].min(),
            largest_flood=catchment.discharge[trained].max(),
        )
        baseline = found.settings.baseline(catchment)
        severest = floods.severity(catchment, found.settings.recent_days)[trained].max(axis=0)
        networks[site] = Networks(
            outcome.networks, catchment.normal, baseline, severest, width=len(baseline)
        )
    return gauges, networks
