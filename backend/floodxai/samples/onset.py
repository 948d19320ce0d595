"""Simulated snowmelt rivers with ice codes, up to a spring that has yet to come."""

from pathlib import Path

import numpy as np
import pandas as pd

FILES = {
    "series.csv": "daily level, ice codes and weather at 8 gauges, from 2003 to 15 April 2024",
    "sites.csv": "the gauges' positions and rivers",
    "weather_forecast.csv": "the ten days after 15 April 2024",
}
RIVERS = ("Simulated Alder", "Simulated Birch", "Simulated Cedar", "Simulated Larch")
ISSUE_DATE = "2024-04-15"


def write(folder: Path, seed: int) -> None:
    generator, count = np.random.default_rng(seed), 2 * len(RIVERS)
    dates = pd.date_range("2002-09-01", "2024-04-25")
    sites = [f"0{7001 + index}" for index in range(count)]
    coldness = np.linspace(0, 6, count)
    temperature, precipitation = _weather(generator, dates, coldness)
    level, codes = _rivers(generator, temperature, precipitation)
    table = pd.DataFrame(
        {
            "site": np.repeat(sites, len(dates)),
            "date": np.tile(dates, count),
            "level": level.T.ravel().round().astype(int),
            "ice_code": codes.T.ravel(),
            "temperature": temperature.T.ravel().round(1),
            "precipitation": precipitation.T.ravel().round(1),
        }
    )
    past = table["date"] <= ISSUE_DATE
    table[past & (table["date"] >= "2003")].to_csv(folder / "series.csv", index=False)
    coming = table.loc[~past, ["site", "date", "temperature", "precipitation"]]
    coming.to_csv(folder / "weather_forecast.csv", index=False)
    places = {
        "site": sites,
        "river": np.repeat(RIVERS, 2),
        "latitude": (60 + 0.7 * coldness).round(3),
        "longitude": generator.uniform(150, 158, count).round(3),
        "area_km2": generator.integers(500, 9000, count),
    }
    pd.DataFrame(places).to_csv(folder / "sites.csv", index=False)


def _weather(
    generator: np.random.Generator, dates: pd.DatetimeIndex, coldness: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(day, gauge). Warm and cold spells last about a week, and are mostly shared."""
    shape = len(dates), len(coldness)
    noise = 1.5 * generator.normal(size=(len(dates), 1)) + generator.normal(size=shape)
    spells = pd.DataFrame(noise).ewm(alpha=0.12, adjust=False).mean().to_numpy() / 0.12
    season = -16 * np.cos(2 * np.pi * (dates.day_of_year.to_numpy() - 15) / 365.25)
    wetness = generator.lognormal(0, 0.25, len(dates) // 365 + 1).repeat(365)[: len(dates), None]
    showers = generator.exponential(4.5, shape) * (generator.random(shape) < 0.3)
    return 1.5 + season[:, None] - coldness + spells, showers * wetness


def _rivers(
    generator: np.random.Generator, temperature: np.ndarray, precipitation: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Snow must ripen before it drains. Ice breaks up as it thins and the river lifts it."""
    snow, cold, flow, ice = np.zeros((4, temperature.shape[1]))
    level, thickness = np.empty((2, *temperature.shape))
    for day, (degrees, falling) in enumerate(zip(temperature, precipitation, strict=True)):
        warmth = degrees.clip(0)
        snow += falling * (degrees < 1)
        cold = (cold - 0.3 * degrees.clip(None, 0) - warmth).clip(0, 0.08 * snow)
        melted = np.minimum(snow, 3 * warmth) * (cold == 0)
        snow -= melted
        flow += (melted + 0.25 * falling * (degrees >= 1) - flow) / 9
        ice = (ice - 0.1 * degrees.clip(None, 0) - 1.5 * warmth - 3 * flow * (warmth > 0)).clip(
            0, 70
        )
        level[day], thickness[day] = 100 + 45 * flow, ice
    breaking = (thickness < 20) & (np.roll(thickness, 5, axis=0) >= 20)
    codes = np.select([breaking, thickness >= 20], ["breakup", "stable_ice"], "")
    return level + generator.normal(0, 1, level.shape), codes
