"""For the GPU tests and benchmark, on a machine that has only torch, timm, NumPy and pandas."""

import sys
from importlib.util import find_spec
from types import ModuleType

import numpy as np
import pandas as pd
import torch

from floodxai.mechanisms.catchment import Catchment, from_rows

# Without a GPU the same code runs in torch on the CPU, which shows only that it is wired up.
HAS_GPU = torch.cuda.is_available()


def allow_missing_numba() -> None:
    """The networks' input scaling, which is CPU code, then runs as plain Python."""
    if not sys.modules.get("numba") and not find_spec("numba"):
        sys.modules["numba"] = ModuleType("numba")
        sys.modules["numba"].njit = lambda **options: lambda function: function


def simulated_catchments(count: int, years: int) -> list[Catchment]:
    """Degree-day snow over one reservoir, from cold to warm."""
    random, dates = np.random.default_rng(0), pd.date_range("1950", periods=round(years * 365.25))
    shape = len(dates), count
    season = -np.cos(2 * np.pi * dates.day_of_year.to_numpy() / 365)[:, None]
    warmth = np.linspace(0, 16, count) + 11 * season + random.normal(0, 3, shape)
    rain = random.exponential(7, shape) * (random.random(shape) < 0.35)
    snow, store, runoff = np.zeros(count), np.zeros(count), np.empty(shape)
    for day, (fallen, celsius) in enumerate(zip(rain, warmth, strict=True)):
        melt = np.minimum(snow, 3 * celsius.clip(0))
        snow += fallen * (celsius < 0) - melt
        store += fallen * (celsius >= 0) + melt
        runoff[day] = store / 5
        store -= runoff[day]
    columns = {"precipitation": rain, "temperature": warmth, "runoff": runoff}
    return [
        from_rows(
            str(n), pd.DataFrame({"date": dates, **{k: v[:, n] for k, v in columns.items()}}), 47
        )
        for n in range(count)
    ]
