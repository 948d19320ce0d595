"""Design storms: a depth and a duration become the predictors of a recorded storm."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from floodxai.peaks.records import HOUR_S, Steps, Weather
from floodxai.peaks.storms import BURSTS_H, Windows, storm_depths, window_steps
from floodxai.runtime.errors import InputError

Shape = Literal["nested", "triangular", "uniform"]
Antecedent = Literal["dry", "usual", "wet"]
# Percentiles of the soil moisture that a basin's large storms meet.
WETNESS_OF: dict[str, float] = {"dry": 10, "usual": 50, "wet": 90}
# In MOPEX's large storms, the wettest t hours hold rain in proportion to t to these powers.
POWER_WITHIN, POWER_AROUND = 0.49, 0.25
_LENGTH_PER_DURATION = 3
_LEAST_SHARE_SEEN = 2 / 3


@dataclass(frozen=True)
class DesignStorm:
    depth_mm: float
    duration_h: float
    shape: Shape = "nested"
    antecedent: Antecedent = "usual"

    @property
    def label(self) -> str:
        ground = "" if self.antecedent == "usual" else f", {self.antecedent} ground"
        return f"{self.depth_mm:g} mm in {self.duration_h:g} h{ground}"

    def rain(self, step: int) -> np.ndarray:
        """The mm in each step."""
        steps = self.duration_h * HOUR_S / step
        if self.shape == "nested":
            return self.depth_mm * _nested_shares(steps, max(BURSTS_H) * HOUR_S / step)
        share = (np.arange(math.ceil(steps) + 1) / steps).clip(0, 1)
        if self.shape == "triangular":
            share = np.where(share < 0.5, 2 * share**2, 1 - 2 * (1 - share) ** 2)
        return self.depth_mm * np.diff(share)

    def depths(self, step: int, lag_h: float, area_km2: float) -> dict[str, np.ndarray]:
        """``storm_depths`` of its wettest window, unless they would describe another storm."""
        if self.duration_h * HOUR_S < step:
            raise InputError(
                f"Rain in steps of {step / HOUR_S:g} h cannot tell a storm of "
                f"{self.duration_h:g} h from a longer one. Give the depth of {step / HOUR_S:g} h "
                "or more. For a model trained on finer rain, set the rain step to match it."
            )
        width = int(window_steps(np.array(lag_h), Steps(0, step, 0)))
        rain = np.pad(self.rain(step), max(width, max(BURSTS_H) * HOUR_S // step))
        weather, ends = Weather(Steps(0, step, len(rain)), rain), np.arange(width, len(rain))
        stop = ends[[weather.rain_sums.total(ends - width, ends).argmax()]]
        depths = storm_depths(weather, Windows(stop - width, stop), area_km2)
        seen_mm = max(depths["rain_mm"][0], depths[f"rain_{max(BURSTS_H)}h_mm"][0])
        if seen_mm < _LEAST_SHARE_SEEN * self.depth_mm:
            raise InputError(
                f"A model sees only the wettest {max(BURSTS_H)} hours of {self.label}, which hold "
                f"{seen_mm:.0f} mm. Give the depth of those hours, with a wet antecedent state."
            )
        return depths


def _nested_shares(duration: float, longest_burst: float) -> np.ndarray:
    """Alternating blocks, of which the wettest ``duration`` steps add up to 1.

    A real storm's wettest hours do not stand between dry days, so lighter rain surrounds them.
    """
    length = max(duration, min(_LENGTH_PER_DURATION * duration, longest_burst))
    relative = np.arange(math.ceil(length) + 1).clip(max=length) / duration
    blocks = np.diff(relative ** np.where(relative < 1, POWER_WITHIN, POWER_AROUND))
    return np.concatenate([blocks[1::2][::-1], blocks[::2]])
