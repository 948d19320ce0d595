import numpy as np
import pytest
import shap
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from floodxai.explain.methods import shap_values
from floodxai.learn import learners
from floodxai.learn.forest import MAX_DEPTH, Forest


def noisy(seed, rows, width, gaps=0.0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, width)).astype(np.float32)
    y = x[:, 0] * x[:, -1] + np.sin(2 * x).sum(axis=1) + random.normal(size=rows)
    x[random.random(x.shape) < gaps] = np.nan
    return x, y


def chain(depth):
    """One tree that sends a sample left, to a leaf worth k, at the first k with x <= k."""
    nodes = np.arange(2 * depth + 1)
    split = (nodes % 2 == 0) & (nodes < 2 * depth)
    tree = {
        "left": np.where(split, nodes + 1, -1),
        "right": np.where(split, nodes + 2, -1),
        "feature": np.zeros(len(nodes)),
        "threshold": nodes // 2,
        "missing_left": np.zeros(len(nodes)),
        "value": nodes // 2,
        "cover": np.where(split, depth + 1 - nodes // 2, 1),
    }
    return Forest.from_trees([tree], "value", 1)


@given(st.integers(0, 999), st.integers(1, 7), st.integers(1, 9), st.sampled_from([0, 0.1]))
def test_equals_the_shap_library(seed, width, depth, gaps):
    x, y = noisy(seed, 150, width, gaps)
    settings = {"n_estimators": 3, "max_depth": depth, "min_samples_leaf": 1}
    model = learners.fit("random-forest", learners.Training(x, y, "regress", seed, settings))
    twin = RandomForestRegressor(**settings, random_state=seed).fit(x, y)
    library, ours = shap.TreeExplainer(twin), shap_values(model, x)
    np.testing.assert_allclose(ours.contributions, library.shap_values(x), atol=1e-5)
    assert ours.base == pytest.approx(library.expected_value[0])


def test_deep_unpruned_forest_stays_exact():
    x, y = noisy(0, 15000, 25, gaps=0.02)
    settings = {"n_estimators": 2, "min_samples_leaf": 1}
    model = learners.fit("random-forest", learners.Training(x, y > 0, "classify", 0, settings))
    twin = RandomForestClassifier(**settings, random_state=0).fit(x, y > 0)
    assert twin.estimators_[0].get_depth() > 20
    expected = shap.TreeExplainer(twin).shap_values(x[500:560])[..., 1]
    np.testing.assert_allclose(
        shap_values(model, x[:700]).contributions[500:560], expected, atol=1e-6
    )
    many = np.tile(x, (3, 1))
    np.testing.assert_allclose(model.predict(many), twin.predict_proba(many)[:, 1])


def test_a_lone_feature_gets_the_whole_difference_at_the_greatest_depth():
    x = np.array([[-1], [17], [17.5], [5000], [np.nan]])
    explained = shap_values(chain(MAX_DEPTH), x)
    expected = np.array([0, 17, 18, MAX_DEPTH, MAX_DEPTH]) - MAX_DEPTH / 2
    np.testing.assert_allclose(explained.contributions[:, 0], expected, atol=0.02)


def test_a_tree_without_splits_and_no_samples():
    assert shap_values(chain(0), np.ones((2, 1))).contributions.tolist() == [[0], [0]]
    assert shap_values(chain(3), np.ones((0, 1))).contributions.shape == (0, 1)


def test_a_tree_past_the_depth_limit_is_refused():
    with pytest.raises(ValueError, match="too deep"):
        chain(MAX_DEPTH + 1)
