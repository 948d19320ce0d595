import numpy as np
from lime.lime_tabular import LimeTabularExplainer

from floodxai.explain.lime import Quartiles, lime_values
from floodxai.learn import learners

RANDOM = np.random.default_rng(0)
X = np.column_stack(
    [RANDOM.normal(size=(3000, 2)), RANDOM.gamma(1, size=3000), RANDOM.poisson(0.5, 3000)]
)
Y = X[:, 0] * X[:, 2] + X[:, 3] + RANDOM.normal(size=3000) > 1
QUARTILES = [Quartiles.of(column) for column in X.T]
MODEL = learners.fit("random-forest", learners.Training(X, Y, "classify", 0, {"n_estimators": 10}))


def from_the_package(seed, rows):
    explainer = LimeTabularExplainer(X, mode="regression", random_state=seed)
    found = [dict(explainer.explain_instance(row, MODEL.predict).local_exp[1]) for row in rows]
    return np.array([[weights[index] for index in range(4)] for weights in found])


def test_agrees_with_the_package_as_well_as_it_does_with_itself():
    first, second = from_the_package(1, X[:25]), from_the_package(2, X[:25])
    ours = lime_values(MODEL, X[:25], QUARTILES)
    assert np.abs(ours - first).mean() < np.abs(second - first).mean()


def test_seeded_and_independent_of_other_samples():
    together = lime_values(MODEL, X[:200], QUARTILES, seed=5)
    alone = lime_values(MODEL, X[9:10], QUARTILES, seed=5)
    # BLAS rounds a product of one row unlike one of many.
    np.testing.assert_allclose(alone, together[9:10], rtol=0, atol=1e-14)
    assert not np.array_equal(lime_values(MODEL, X[:200], QUARTILES, seed=6), together)


def test_a_constant_feature_adds_nothing():
    quartiles = [Quartiles.of(np.zeros(9)), *QUARTILES[1:]]
    found = lime_values(MODEL, X[:20] * [0, 1, 1, 1], quartiles)
    np.testing.assert_allclose(found[:, 0], 0, atol=1e-9)
