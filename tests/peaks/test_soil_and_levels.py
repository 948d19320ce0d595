"""The soil store, and the Gaussian process over basins. All data are simulated."""

from itertools import permutations, product

import numpy as np
import pytest

from floodxai.peaks import soil
from floodxai.peaks.levels import Kernel, fit_levels
from floodxai.peaks.records import DAY_S, HOUR_S, Steps, Weather
from floodxai.peaks.trend import Term


def daily(rain, temperature=10.0):
    return Weather(Steps(0, DAY_S, len(rain)), rain, np.full(len(rain), temperature))


def test_steady_rain_leaves_as_excess_what_does_not_evaporate():
    balance = soil.water_balance(daily(np.full(2000, 6.0)), lag_h=12)
    assert balance.quick[-1] == pytest.approx(6 - 1.245) == balance.slow[-1]


def test_wet_soil_sheds_more_of_a_storm_and_snow_sheds_none():
    dry, wet = np.zeros(200), np.full(200, 3.0)
    dry[190] = wet[190] = 50
    shed = [soil.water_balance(w, 6).quick[190] for w in (daily(dry), daily(wet), daily(wet, -5.0))]
    assert shed[1] > 5 * shed[0] > 0 and shed[2] < 0.01


def test_the_store_hardly_depends_on_the_step():
    random = np.random.default_rng(0)
    rain = random.exponential(8, 500) * (random.random(500) < 0.4)
    hourly = Weather(Steps(0, HOUR_S, 12_000), rain.repeat(24) / 24, np.full(12_000, 10.0))
    fills = soil.water_balance(daily(rain), 12).fill, soil.water_balance(hourly, 12).fill[::24]
    np.testing.assert_allclose(*fills, atol=0.01)


@pytest.mark.parametrize("power", [1, 2])
def test_a_kernels_contributions_are_shapley_values(power):
    random = np.random.default_rng(0)
    basins, row = random.normal(size=(4, 3)), random.normal(size=3)
    terms = dict.fromkeys(range(3), Term(low=-9, high=9, shift=None, weight=0.7))
    kernel = Kernel.over(basins, terms, power).model_copy(update={"weights": [1, -2, 0.5, 3]})
    background = np.array(list(product(*basins.T)))

    def worth(known):
        return kernel.total(np.where(np.isin(range(3), known), row, background)).mean()

    expected = np.zeros(3)
    for order in permutations(range(3)):
        for count, column in enumerate(order):
            expected[column] += (worth(order[: count + 1]) - worth(order[:count])) / 6
    np.testing.assert_allclose(kernel.contributions(row[None])[0], expected)
    assert kernel.intercept == pytest.approx(worth([]))


def test_levels_follow_a_pattern_on_the_map_that_no_power_law_has():
    random = np.random.default_rng(0)
    x = np.column_stack([random.lognormal(5, 1, 200), random.uniform(40, 50, (200, 2))])
    level = 0.8 * np.log(x[:, 0]) + 0.5 * np.sin(x[:, 1]) * np.cos(x[:, 2] / 2)
    trend, kernels = fit_levels(
        x[:150], ["area_km2", "latitude", "longitude"], level[:150], np.arange(150)
    )
    predicted = sum(part.total(x[150:]) for part in (trend, *kernels))
    assert np.std(predicted - level[150:]) < 0.4 * np.std(level - 0.8 * np.log(x[:, 0]))
