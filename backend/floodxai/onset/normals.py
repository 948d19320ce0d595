"""What is usual at each gauge, from the years that a forecast may learn from."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import zip_longest
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from floodxai.onset.rule import Onsets
from floodxai.onset.station_years import AUTUMN_DAYS, WIDTH, StationYears, column
from floodxai.series.snow import banded_pack

MINIMUM_ONSETS = 4
_ANGLE = 2 * np.pi * (np.arange(WIDTH) - AUTUMN_DAYS) / 365.25
_SEASONS = np.stack([np.ones(WIDTH), np.cos(_ANGLE), np.sin(_ANGLE)], axis=1)
_SNOW_STEP = 5
# A gauge's spread of onsets is drawn towards that of all gauges by this many years.
_SPREAD_PRIOR = 8


class Gauge(BaseModel):
    """``temperature`` is the mean, cosine and sine of the year; ``snow`` is of every fifth day."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    onsets: Annotated[list[float], Field(min_length=1)]
    amplitude: dict[str, Annotated[float, Field(gt=0)]]
    waits_for_breakup: bool
    temperature: tuple[float, float, float] | None
    precipitation: float | None
    snow: Annotated[list[float], Field(min_length=98, max_length=98)] | None


def describe_gauges(years: StationYears, onsets: Onsets, rows: np.ndarray) -> dict[str, Gauge]:
    """From the given station-years, which must have onsets."""
    groups = {
        site: rows[at] for site, at in pd.Series(rows).groupby(years.site[rows]).indices.items()
    }
    gauges = {site: _gauge(years, onsets, own) for site, own in groups.items()}
    snow = Normals.of(gauges, years).snow_on_ground(years)[:, ::_SNOW_STEP]
    return {
        site: gauge.model_copy(
            update={"snow": snow[groups[site]].mean(axis=0).astype(float).round(2).tolist()}
        )
        if gauge.temperature and gauge.precipitation
        else gauge
        for site, gauge in gauges.items()
    }


def _gauge(years: StationYears, onsets: Onsets, rows: np.ndarray) -> Gauge:
    amplitude = pd.Series(onsets.hydrographs.amplitude[rows]).groupby(years.variable[rows]).median()
    temperature = years.daily["temperature"][rows]
    counts = np.isfinite(temperature).sum(axis=0)
    seasons = None
    if (counts[column(1) :] > 0).sum() >= 120:
        weight, mean = np.sqrt(counts), np.nansum(temperature, axis=0) / np.maximum(counts, 1)
        seasons = tuple(np.linalg.lstsq(_SEASONS * weight[:, None], mean * weight)[0])
    cold_half = years.daily["precipitation"][rows, : column(150)]
    cold_half = cold_half[np.isfinite(cold_half)]
    return Gauge(
        onsets=onsets.day[rows].tolist(),
        amplitude=amplitude[amplitude > 0].to_dict(),
        waits_for_breakup=bool(np.isfinite(onsets.breakup_day[rows]).mean() >= 0.5),
        temperature=seasons,
        precipitation=cold_half.mean() if cold_half.size >= 120 and cold_half.any() else None,
        snow=None,
    )


@dataclass(frozen=True)
class Normals:
    """The normals of each station-year's gauge, with NaN where it has none.

    ``departures`` are all gauges' onsets from their own usual one, in units of their ``spread``.
    """

    onsets: np.ndarray
    usual: np.ndarray
    spread: np.ndarray
    departures: np.ndarray
    amplitude: np.ndarray
    waits_for_breakup: np.ndarray
    temperature: np.ndarray
    precipitation: np.ndarray
    snow: np.ndarray

    @classmethod
    def of(cls, gauges: Mapping[str, Gauge], years: StationYears) -> "Normals":
        def per_row(values: list[object]) -> np.ndarray:
            return pd.DataFrame(values, list(gauges), dtype=float).reindex(years.site).to_numpy()

        each = gauges.values()
        onsets = pd.DataFrame(zip_longest(*(gauge.onsets for gauge in each)), dtype=float).T
        usual = onsets.median(axis=1)
        off = onsets.sub(usual, axis=0)
        pooled = np.nanmean(off.abs())
        spread = (off.abs().sum(axis=1) + _SPREAD_PRIOR * pooled) / (
            off.count(axis=1) + _SPREAD_PRIOR
        )
        spread = spread.clip(1)
        departures = off.div(spread, axis=0).to_numpy()
        amplitudes = {(s, v): a for s, gauge in gauges.items() for v, a in gauge.amplitude.items()}
        snow = per_row([gauge.snow or [np.nan] * 98 for gauge in each])
        return cls(
            per_row(onsets.to_numpy().tolist()),
            per_row(usual.tolist())[:, 0],
            per_row(spread.tolist())[:, 0],
            np.sort(departures[np.isfinite(departures)]),
            np.array(
                [
                    amplitudes.get(key, np.nan)
                    for key in zip(years.site, years.variable, strict=True)
                ]
            ),
            per_row([gauge.waits_for_breakup for gauge in each])[:, 0] == 1,
            per_row([gauge.temperature or [np.nan] * 3 for gauge in each]) @ _SEASONS.T,
            per_row([gauge.precipitation for gauge in each])[:, 0],
            snow,
        )

    def usual_snow(self, day: int) -> np.ndarray:
        return self.snow[:, min(round(column(day) / _SNOW_STEP), self.snow.shape[1] - 1)]

    def snow_on_ground(self, years: StationYears) -> np.ndarray:
        """Gaps in the weather take the normals, which keeps each day free of later ones."""
        temperature, precipitation = years.daily["temperature"], years.daily["precipitation"]
        return banded_pack(
            np.where(np.isnan(temperature), self.temperature, temperature),
            np.where(np.isnan(precipitation), self.precipitation[:, None], precipitation),
        )[1]

    def climatology(self, after: np.ndarray) -> np.ndarray:
        """The median of the gauge's own onsets that came later than the day ``after``."""
        later = np.sort(np.where(self.onsets > after[:, None], self.onsets, np.inf), axis=1)
        count = np.isfinite(later).sum(axis=1)
        middle = np.take_along_axis(later, np.stack([(count - 1) // 2, count // 2], 1), 1).mean(1)
        return np.where(count > 0, middle, after + 1 + 0 * self.usual)

    def expected(self, after: np.ndarray) -> np.ndarray:
        """As ``climatology``, but from all gauges' departures: steady where few years are left."""
        passed = np.searchsorted(self.departures, (after - self.usual) / self.spread, "right")
        passed[after == 0] = 0
        middle = np.minimum((passed + len(self.departures)) // 2, len(self.departures) - 1)
        return np.maximum(self.usual + self.spread * self.departures[middle], after + 1)
