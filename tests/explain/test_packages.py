import numpy as np
import pytest
import shap
from lime.lime_tabular import LimeTabularExplainer
from sklearn.linear_model import LinearRegression

from floodxai import InputError
from floodxai.explain import methods, packages
from floodxai.explain.lime import Quartiles
from floodxai.learn import learners

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(600, 4))
Y = (X[:, 0] * X[:, 1] + X[:, 2] > 0).astype(int)
GAPPY = np.where(RANDOM.random(X.shape) < 0.05, np.nan, X)
QUARTILES = [Quartiles.of(column) for column in X.T]


def fit(learner, x=X, **settings):
    return learners.fit(learner, learners.Training(x, Y, "classify", settings=settings))


@pytest.mark.parametrize("learner", ["catboost", "xgboost", "lightgbm", "extra-trees"])
def test_the_shap_package_gives_our_values_for_trees(learner):
    model = fit(learner, GAPPY, **{"iterations" if learner == "catboost" else "n_estimators": 20})
    theirs = methods.explainer(model, package="shap")(GAPPY[:100])
    ours = methods.shap_values(model, GAPPY[:100])
    np.testing.assert_allclose(theirs.contributions, ours.contributions, atol=1e-4)
    assert theirs.method == f"SHAP values from the package shap {shap.__version__}"


def test_an_estimator_is_explained_by_shap_and_numpys_generator_is_left_alone():
    slopes = np.array([1.0, -2, 0, 3])
    model = learners.fit(LinearRegression(), learners.Training(X, X @ slopes, "regress"))
    np.random.seed(7)
    found = methods.explainer(model)(X[:5])
    assert np.random.random() == np.random.RandomState(7).random()
    expected = slopes * (X[:5] - model.background.mean(axis=0))
    np.testing.assert_allclose(found.contributions, expected, atol=1e-9)
    assert "package shap" in found.method


def test_lime_from_stored_quartiles_is_lime_from_the_training_data():
    model = fit("random-forest", n_estimators=10)
    found = methods.explainer(model, package="lime", quartiles=QUARTILES, seed=3)(X[:3])
    for row, weights in zip(X[:3], found.contributions, strict=True):
        direct = LimeTabularExplainer(X, mode="regression", random_state=3)
        expected = dict(direct.explain_instance(row, model.predict).local_exp[1])
        np.testing.assert_allclose(weights, [expected[column] for column in range(4)], atol=1e-6)


def test_lime_gives_a_gap_nothing_and_a_common_class_its_effect():
    x = np.column_stack([X[:, 0], X[:, 1] > -1])
    model = learners.fit("lightgbm", learners.Training(x, x @ [1, 5], "regress"))
    explain = methods.explainer(model, package="lime", quartiles=[Quartiles.of(c) for c in x.T])
    assert explain(np.array([[np.nan, 1]])).contributions[0] == pytest.approx([0, 5], abs=0.1)


@pytest.mark.parametrize("package", ["shap", "lime"])
def test_too_many_rows_are_refused(package):
    explain = methods.explainer(fit("lightgbm"), package=package, quartiles=QUARTILES)
    with pytest.raises(InputError, match="at most 5,000 rows or cells, and there are 5,001"):
        explain(np.zeros((packages.MAX_ROWS + 1, 4)))
