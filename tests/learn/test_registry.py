import numpy as np
import optuna
import pytest
import torch
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from floodxai.learn import learners
from floodxai.learn.model_file import Feature
from floodxai.learn.tuning import tune
from floodxai.learn.validation import stratified_split
from floodxai.runtime import executor

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 2))
Y = (X[:, 0] > 0).astype(int)


@pytest.mark.parametrize("name", learners.names("classify"))
def test_every_learner_fits_with_settings_from_its_search_space(name):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    settings = learners.search_space(name)(study.ask())
    model = learners.fit(name, learners.Training(X[:300], Y[:300], "classify", settings=settings))
    score = model.predict(X[300:])
    assert np.corrcoef(score, Y[300:])[0, 1] > 0.5


@pytest.mark.parametrize(
    "estimator",
    [make_pipeline(StandardScaler(), LogisticRegression()), KNeighborsClassifier(50)],
)
def test_an_estimator_is_cloned_and_honours_weights_even_if_it_takes_none(estimator):
    coin = RANDOM.integers(2, size=len(X))
    model = learners.fit(estimator, learners.Training(X, coin, "classify", weight=1 + 8.0 * coin))
    assert model.predict(X).mean() == pytest.approx(0.9, abs=0.05)
    with pytest.raises(NotFittedError):
        estimator.predict(X)


@pytest.mark.parametrize("sampler", ["tpe", "random", "grid"])
def test_each_sampler_finds_the_best_setting_and_leaves_optunas_log_level(sampler):
    def space(trial):
        return {"depth": trial.suggest_int("depth", 1, 5)}

    level = optuna.logging.get_verbosity()
    best = tune(
        lambda settings: -abs(settings.get("depth", 0) - 4),
        {"depth": [1, 2, 3, 4, 5]} if sampler == "grid" else space,
        sampler=sampler,
        trials=20,
        seed=0,
    )
    assert best == {"depth": 4}
    assert optuna.logging.get_verbosity() == level == optuna.logging.INFO


def test_networks_leave_torchs_threads_and_generator_as_they_were():
    def train(seed):
        training = learners.Training(X, Y, "classify", seed, {"epochs": 1})
        return learners.fit("dnn", training).margin(X)

    usual, state = torch.get_num_threads(), torch.get_rng_state()
    torch.set_num_threads(3)
    try:
        with executor.budget(2, libraries=False):
            list(executor.map_threads(train, range(4)))
            in_new_threads = list(executor.map_threads(lambda _: torch.get_num_threads(), [0, 1]))
        assert [torch.get_num_threads(), *in_new_threads] == [3, 3, 3]
    finally:
        torch.set_num_threads(usual)
    assert torch.equal(torch.get_rng_state(), state)


def test_a_stratified_split_holds_out_the_share_of_each_class():
    y = RANDOM.permutation([0] * 90 + [1] * 10)
    train, test = stratified_split(y, 0.3, RANDOM)
    assert np.bincount(y[test]).tolist() == [27, 3]
    assert sorted([*train, *test]) == list(range(100))


def test_what_is_outside_a_features_training_range():
    values = np.array([0.09, 0.1, np.float32(0.3), 0.31, np.nan])
    assert np.flatnonzero(Feature(name="a", minimum=0.1, maximum=0.3).outside(values)).tolist() == [
        0,
        3,
    ]
    assert np.flatnonzero(Feature(name="a", classes=[0.1, 0.31]).outside(values)).tolist() == [0, 2]
    assert not Feature(name="a").outside(values).any()
