from itertools import permutations

import numpy as np
import pytest

from floodxai.frequency import kriging
from floodxai.frequency.kriging import Basins, Process

RANDOM = np.random.default_rng(0)
GAUGES = Basins(
    RANDOM.normal(size=(12, 3)), RANDOM.uniform(0, 300, (12, 3)), RANDOM.uniform(10, 60, 12)
)
TARGET = np.sin(2 * GAUGES.x[:, 0]) * GAUGES.x[:, 1] + GAUGES.x[:, 2]


@pytest.fixture(scope="module")
def process():
    return Process(kriging.tune(GAUGES, TARGET), GAUGES, TARGET)


def test_holding_gauges_out_equals_fitting_without_them(process):
    own, others = np.array([2, 7, 8]), np.delete(np.arange(12), [2, 7, 8])
    refitted = Process(process.covariance, GAUGES.take(others), TARGET[others])
    assert np.allclose(process.held_out(own), refitted.predict(GAUGES.take(own)))


def test_the_gradient_is_that_of_the_likelihood(process):
    settings, km, numeric = process.covariance, GAUGES.distances_km(GAUGES), []
    misfit, gradient = kriging._misfit(settings, GAUGES, km, TARGET)
    for name, value in list(settings)[2:]:
        for step in 1e-6 * np.eye(np.size(value)):
            moved = value + step if name == "noise_slopes" else value * np.exp(step)
            changed = settings.model_copy(update={name: moved.squeeze().tolist()})
            numeric.append((kriging._misfit(changed, GAUGES, km, TARGET)[0] - misfit) / 1e-6)
    assert gradient == pytest.approx(numeric, abs=1e-4)


def test_shap_values_are_the_mean_over_every_order(process):
    row = np.array([0.5, -1.0, 2.0])
    background = np.stack(np.meshgrid(*GAUGES.x.T), axis=-1).reshape(-1, 3)

    def worth(known):
        x = np.where(np.isin(range(3), known), row, background)
        nowhere = Basins(x, np.full(x.shape, np.nan), np.ones(len(x)))
        return process.predict(nowhere).mean.mean()

    expected = np.zeros(3)
    for order in permutations(range(3)):
        expected[list(order)] += np.diff([worth(order[:count]) for count in range(4)]) / 6
    values, base = process.shap_values(row[None])
    assert (values[0], base) == (pytest.approx(expected), pytest.approx(worth([])))
