"""Turns one site's rows of the series table into its weather and its hydrograph."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from floodxai.peaks.gridded_rain import BasinRain
from floodxai.peaks.records import (
    HOUR_S,
    STEPS_H,
    Hydrograph,
    Steps,
    Weather,
    middles_in_seconds,
    step_in_seconds,
    to_seconds,
)
from floodxai.runtime.errors import InputError

# A river above its flood threshold for longer than this has a threshold in another unit.
_LONGEST_SHARE_IN_FLOOD = 0.5


@dataclass(frozen=True)
class SiteRecord:
    site: str
    times: np.ndarray
    values: dict[str, np.ndarray]

    def known(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The times at which a variable has a value, and the values."""
        values = self.values.get(name, np.full(len(self.times), np.nan))
        known = np.isfinite(values)
        return self.times[known], values[known]

    def rain_step(self) -> int | None:
        times, _ = self.known("precipitation")
        return step_in_seconds(times, f"precipitation of site {self.site}") if len(times) else None

    def weather(self, step: int, gridded: BasinRain | None) -> Weather | None:
        if gridded:
            means, own_step = gridded.means(), gridded.step
            middles, amounts = gridded.middles[np.isfinite(means)], means[np.isfinite(means)]
        else:
            (times, amounts), own_step = self.known("precipitation"), self.rain_step() or step
            middles = middles_in_seconds(times, own_step)
        if not len(middles):
            return None
        steps, warmth = Steps.covering(middles, step), self.known("temperature")
        temperature = steps.means(*warmth) if len(warmth[0]) else None
        return Weather(steps, steps.totals(middles, amounts, own_step), temperature)

    def hydrograph(self, area_km2: float) -> Hydrograph | None:
        times, discharge = self._discharge(area_km2)
        return Hydrograph.of(times, discharge, self.site) if len(times) else None

    def _discharge(self, area_km2: float) -> tuple[np.ndarray, np.ndarray]:
        times, discharge = self.known("discharge")
        if len(times):
            return times, discharge
        times, runoff = self.known("runoff")
        return times, runoff * area_km2 / 86.4

    def in_flood(
        self, area_km2: float, stage_cm: float, threshold: float, quantile: float
    ) -> np.ndarray:
        """For each discharge: above the action stage, else the threshold, else the quantile."""
        times, discharge = self._discharge(area_km2)
        if np.isfinite(stage_cm):
            level_times, level = self.known("level")
            if not len(level):
                raise InputError(
                    f"Site {self.site} has an action stage, but the series has no level for it. "
                    "Add its level in cm, or give its threshold in m³/s instead."
                )
            above = np.interp(times, level_times, level, -np.inf, -np.inf) > stage_cm
            limit = f"action stage of {stage_cm:g} cm"
        elif np.isfinite(threshold):
            above, limit = discharge > threshold, f"threshold of {threshold:g} m³/s"
        else:
            return discharge > np.quantile(discharge, quantile)
        if above.mean() > _LONGEST_SHARE_IN_FLOOD and times[-1] - times[0] > 90 * 24 * HOUR_S:
            raise InputError(
                f"Site {self.site} is above its {limit} for {above.mean():.0%} of its record. "
                "Check that value's unit."
            )
        return above


def split_by_site(series: pd.DataFrame) -> dict[str, SiteRecord]:
    """The series must be sorted by site and date."""
    times = to_seconds(series["date"])
    values = {name: series[name].to_numpy() for name in series.columns.drop(["site", "date"])}
    codes, sites = pd.factorize(series["site"])
    edges = np.searchsorted(codes, np.arange(len(sites) + 1))
    return {
        site: SiteRecord(site, times[a:b], {name: v[a:b] for name, v in values.items()})
        for site, a, b in zip(sites, edges[:-1], edges[1:], strict=True)
    }


def common_step(own_steps: Iterable[int | None], wanted_h: int | None) -> int:
    """The step of every site's rain: as asked, or else the coarsest site's, and an hour or more."""
    coarsest = max(filter(None, own_steps), default=0)
    if wanted_h is None:
        fitting = (h * HOUR_S for h in STEPS_H if coarsest and h * HOUR_S % coarsest == 0)
        return next(fitting, 24 * HOUR_S)
    if wanted_h not in STEPS_H:
        raise InputError(f"The rain step must be one of {', '.join(map(str, STEPS_H))} hours.")
    if coarsest and wanted_h * HOUR_S % coarsest:
        raise InputError(
            f"Rain that comes every {coarsest / HOUR_S:g} h cannot be put into steps of "
            f"{wanted_h} h."
        )
    return wanted_h * HOUR_S
