"""Simulated catchments whose floods have a known cause.

Water passes a degree-day snow store and two linear reservoirs, so each day's runoff splits exactly
into melt, the last week's rain and earlier rain. The largest part is the planted mechanism.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from floodxai.io.tables import write_table
from floodxai.mechanisms.catchment import RESPONSE_DAYS, from_rows
from floodxai.mechanisms.floods import observed_maxima, water_year
from floodxai.mechanisms.regimes import ANTECEDENT, RECENT, SNOWMELT

FILES = {
    "series.csv": "daily precipitation, temperature and runoff of five catchments over 44 years",
    "sites.csv": "their positions, and a region for each",
    "planted.csv": "the true mechanism of each annual flood",
}
MELT_MM_PER_DEGREE = 3.5


@dataclass(frozen=True)
class Basin:
    """``wet_season`` and ``seasons`` are the amplitudes of precipitation and temperature."""

    mean_celsius: float
    seasons: float
    rainy_share: float
    storm_mm: float
    wet_season: float
    quick_share: float
    quick_days: float
    slow_days: float
    warming_celsius: float = 0


BASINS = {
    "alpine": Basin(-1, 12, 0.45, 6, 0.6, 0.7, 3, 30),
    "foothills": Basin(0.5, 9, 0.35, 9, 0.3, 0.8, 2.5, 30, warming_celsius=8),
    "flashy": Basin(17, 7, 0.2, 14, 0.1, 0.85, 1.5, 20),
    "chalk": Basin(13, 5, 0.6, 4, 0.6, 0.03, 4, 45),
    "lowland": Basin(14, 6, 0.5, 5, 0.5, 0.06, 3, 35),
}
_PLACES = {
    "latitude": [47.0, 46.6, 44.2, 46.2, 45.3],
    "longitude": [-31.0, -32.4, -31.6, -35.1, -34.2],
    "region": ["mountains", "mountains", "plains", "plains", "plains"],
}


def write(folder: Path, seed: int) -> None:
    generator = np.random.default_rng(seed)
    made = [simulate(f"simulated_{name}", basin, 44, generator) for name, basin in BASINS.items()]
    series, planted = (pd.concat(parts) for parts in zip(*made, strict=True))
    write_table(series, folder / "series.csv")
    write_table(planted, folder / "planted.csv")
    write_table(pd.DataFrame({"site": series["site"].unique(), **_PLACES}), folder / "sites.csv")


def simulate(
    site: str, basin: Basin, years: int, generator: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The daily series up to 2020, and the planted mechanism of each water year's maximum."""
    dates = pd.date_range(f"{2020 - years}-01-01", "2020-12-31")
    winter = np.cos(2 * np.pi * (dates.day_of_year.to_numpy() - 15) / 365.25)
    spells = lfilter([1], [1, -0.75], generator.normal(0, 2, len(dates)))
    warming = np.linspace(0, basin.warming_celsius, len(dates))
    temperature = basin.mean_celsius - basin.seasons * winter + spells + warming
    wet = generator.random(len(dates)) < basin.rainy_share
    precipitation = wet * generator.gamma(
        0.8, basin.storm_mm / 0.8 * (1 + basin.wet_season * winter)
    )
    rain = np.where(temperature > 0, precipitation, 0)
    melt = _melt(precipitation - rain, temperature)
    kept = np.clip(1 - 0.02 * temperature, 0.3, 1)
    lag = np.arange(365)
    quick, slow = (
        (1 - np.exp(-1 / days)) * np.exp(-lag / days)
        for days in (basin.quick_days, basin.slow_days)
    )
    response = basin.quick_share * quick + (1 - basin.quick_share) * slow
    sources = {
        RECENT: (rain, response * (lag < RESPONSE_DAYS)),
        ANTECEDENT: (rain, response * (lag >= RESPONSE_DAYS)),
        SNOWMELT: (melt, response),
    }
    parts = pd.DataFrame(
        {
            name: np.convolve(kept * water, unit)[: len(dates)]
            for name, (water, unit) in sources.items()
        }
    )
    series = pd.DataFrame(
        {
            "site": site,
            "date": dates,
            "precipitation": precipitation.round(1),
            "temperature": temperature.round(1),
            "runoff": (parts.sum(axis=1) * generator.lognormal(0, 0.05, len(dates))).round(3),
        }
    )
    # The first year only fills the stores.
    series = series[dates.year > dates.year[0]]
    catchment = from_rows(site, series, latitude=0)
    year = water_year(catchment)
    days = observed_maxima(catchment, year)[0]
    peaks = series.iloc[days][["site", "date"]].assign(year=year.of(catchment.dates)[days])
    return series, peaks.assign(mechanism=parts.loc[peaks.index].idxmax(axis=1))


def _melt(snowfall: np.ndarray, temperature: np.ndarray) -> np.ndarray:
    balance = np.cumsum(snowfall - MELT_MM_PER_DEGREE * np.maximum(temperature, 0))
    pack = balance - np.minimum(np.minimum.accumulate(balance), 0)
    return np.maximum(snowfall - np.diff(pack, prepend=0), 0)
