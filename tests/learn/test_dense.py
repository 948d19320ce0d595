import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from floodxai.learn import learners
from floodxai.learn.model import pack, unpack
from floodxai.learn.smooth import Dense

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(1500, 3)) * [1, 100, 0] + 5
Y = X[:, 0] + X[:, 1] / 100 + RANDOM.normal(size=1500) > 5


def fit(learner, **settings):
    return learners.fit(learner, learners.Training(X, Y, "classify", settings=settings))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("learner", "estimator", "settings"),
    [
        ("logistic-regression", LogisticRegression, {"C": 10}),
        ("mlp", MLPClassifier, {"activation": "tanh", "max_iter": 5}),
        ("mlp", MLPClassifier, {"hidden_layer_sizes": (8, 4), "max_iter": 5}),
    ],
)
def test_stored_form_predicts_as_scikit_learn(learner, estimator, settings):
    stored = Dense.from_bytes(fit(learner, **settings).to_bytes(), "log-odds", 3)
    twin = make_pipeline(StandardScaler(), estimator(**settings, random_state=0)).fit(X, Y)
    np.testing.assert_allclose(stored.predict(X), twin.predict_proba(X)[:, 1], atol=1e-4)


def test_a_gap_is_the_training_mean():
    model = fit("logistic-regression")
    gap, mean = model.predict(np.array([[np.nan, 0, 5], [X[:, 0].mean(), 0, 5]]))
    assert gap == pytest.approx(mean)


@pytest.mark.parametrize(
    "damage",
    [
        {"weights_0": np.zeros((4, 1))},
        {"biases_0": np.array([np.nan])},
        {"spread": np.zeros(3)},
        {"centre": np.zeros(2)},
    ],
)
def test_weights_that_do_not_fit_are_refused(damage):
    arrays = unpack(fit("logistic-regression").to_bytes()) | damage
    with pytest.raises(ValueError, match=r"^(it|a )"):
        Dense.from_bytes(pack(arrays), "log-odds", 3)
