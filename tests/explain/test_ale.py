import numpy as np
import pytest

from floodxai.explain.effects import accumulated_local_effects


def correlated(rho):
    return np.random.default_rng(0).multivariate_normal([0, 0], [[1, rho], [rho, 1]], 40_000)


def test_an_additive_term_is_recovered_without_its_correlated_neighbour():
    x = correlated(0.9)
    found = accumulated_local_effects(lambda x: x[:, 0] ** 2 + 5 * x[:, 1], x, 0, bins=100)
    assert found.effect == pytest.approx(found.edges**2 - 1, abs=0.03)


def test_a_product_gives_the_analytic_effect_where_partial_dependence_is_flat():
    # d(x0 x1)/dx0 = x1, whose mean given x0 is rho x0; its integral is rho x0² / 2.
    found = accumulated_local_effects(lambda x: x[:, 0] * x[:, 1], correlated(0.8), 0, bins=100)
    expected = 0.8 * (found.edges**2 - 1) / 2
    assert found.effect[1:-1] == pytest.approx(expected[1:-1], abs=0.03)


def test_ties_gaps_and_constants():
    x = np.array([[0, 1], [0, 1], [0, 1], [1, 1], [np.nan, 1]])
    assert accumulated_local_effects(lambda x: 4 * x[:, 0], x, 0).effect.tolist() == [-1, 3]
    assert accumulated_local_effects(lambda x: x[:, 1], x, 1).effect.tolist() == [0]
