"""All tables are simulated."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from floodxai.peaks.columns import EVENTS
from floodxai.series import predictors

choose_predictors = partial(predictors.choose_predictors, vocabulary=EVENTS)

HONEST = ["area_km2", "attribute", "height_above_sea_level", "rain_mm", "SAAR"]


def simulated(seed=0, basins=120, floods=8):
    random = np.random.default_rng(seed)

    def per_basin(spread):
        return random.lognormal(0, spread, basins).repeat(floods)

    area, climate, attribute = 200 * per_basin(1.2), per_basin(0.5), per_basin(0.4)
    rain = random.lognormal(4, 0.4, basins * floods)
    noise = per_basin(0.4) * random.lognormal(0, 0.35, basins * floods)
    return pd.DataFrame(
        {
            "site": np.arange(basins).repeat(floods).astype(str),
            "area_km2": area,
            "peak": 0.02 * area**0.8 * climate * attribute * rain * noise,
            "rain_mm": rain,
            "SAAR": 1000 * climate,
            "attribute": attribute,
            "height_above_sea_level": 300 * per_basin(0.6),
        }
    )


def blurred(values, spread):
    return values * np.random.default_rng(9).lognormal(0, spread, len(values))


def usual_peak(table):
    return table.groupby("site")["peak"].transform("mean")


LEAKS = {
    "L1": usual_peak,
    "slope_index": usual_peak,
    "yield": lambda t: usual_peak(t) / t["area_km2"],
    "score": lambda t: np.log(usual_peak(t)) - 5,
    "storm_size": lambda t: blurred(t["peak"], 0.15),
    "storm_response": lambda t: blurred(t["peak"] / t["area_km2"], 0.15),
    "growth": lambda t: t["peak"] / usual_peak(t),
    "c": lambda t: t["peak"] / t["area_km2"] / t["rain_mm"],
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_left_out_whatever_its_name(name):
    table = simulated()
    assert choose_predictors(table.assign(**{name: LEAKS[name](table)})) == HONEST


def test_a_pair_that_gives_the_peak_is_left_out():
    table = simulated()
    mask = np.random.default_rng(3).lognormal(0, 2, len(table))
    assert choose_predictors(table.assign(a=mask, b=table["peak"] * mask)) == HONEST


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("basins", "floods"), [(4, 10), (12, 3), (40, 1)])
def test_small_tables_keep_their_honest_predictors(seed, basins, floods):
    assert choose_predictors(simulated(seed, basins, floods)) == HONEST


def test_only_a_doubtful_leak_can_be_asked_for():
    table = simulated()
    error = np.random.default_rng(1).lognormal(0, 0.22, 120).repeat(8)
    table["model"] = usual_peak(table) * error
    assert choose_predictors(table) == HONEST
    assert choose_predictors(table, only=["model"]) == ["area_km2", "model"]
    assert choose_predictors(table.assign(copy=table["peak"]), only=["copy"]) == ["area_km2"]
