import numpy as np
import shap

from floodxai.explain.methods import shap_values
from floodxai.learn.scaling import Standardiser
from floodxai.learn.smooth import Dense

RANDOM = np.random.default_rng(0)
X, BACKGROUND = RANDOM.normal(size=(2, 60, 6))
UNSCALED = Standardiser(np.zeros(6, np.float32), np.ones(6, np.float32))
NETWORK = Dense(
    UNSCALED,
    [(RANDOM.normal(size=(6, 12)) / 2, np.ones(12)), (RANDOM.normal(size=(12, 1)), np.zeros(1))],
    "tanh",
    "log-odds",
)


def test_linear_model_has_its_known_values():
    slopes = np.arange(6.0)
    model = Dense(UNSCALED, [(slopes[:, None], np.ones(1))], "relu", "log-odds")
    expected = slopes * (X - BACKGROUND.mean(axis=0))
    np.testing.assert_allclose(shap_values(model, X, BACKGROUND).contributions, expected, atol=1e-5)


def test_network_is_close_to_every_coalition_counted():
    exact = shap.ExactExplainer(NETWORK.margin, BACKGROUND)(X, silent=True).values
    sampled = shap_values(NETWORK, X, BACKGROUND)
    assert np.abs(sampled.contributions - exact).mean() < 0.06 * np.abs(exact).mean()
    np.testing.assert_allclose(sampled.total(), NETWORK.margin(X), atol=1e-5)


def test_a_sample_does_not_depend_on_its_neighbours():
    together = shap_values(NETWORK, X, BACKGROUND[:5], seed=3).contributions
    alone = shap_values(NETWORK, X[7:8], BACKGROUND[:5], seed=3).contributions
    np.testing.assert_allclose(alone, together[7:8], atol=1e-5)
