import lightgbm
import numpy as np
import pytest

from floodxai.explain.methods import shap_values
from floodxai.learn import learners
from floodxai.learn.forest import LightGBMTrees
from floodxai.runtime import executor


def samples(seed, gappy_columns):
    random = np.random.default_rng(seed)
    x = random.normal(size=(400, 4)).astype(np.float32)
    y = x[:, 0] * x[:, 1] + x[:, 2]
    x[:, :gappy_columns][random.random((400, gappy_columns)) < 0.2] = np.nan
    return x, y


def fit(x, y, task):
    with executor.budget(1):
        return learners.fit("lightgbm", learners.Training(x, y, task, 0, {"n_estimators": 20}))


@pytest.mark.parametrize("task", ["classify", "regress"])
def test_predictions_and_attributions_equal_the_librarys_even_for_unseen_gaps(task):
    x, y = samples(0, gappy_columns=1)
    model = fit(x, y > 0 if task == "classify" else y, task)
    booster = lightgbm.Booster(model_str=model.to_bytes().decode())
    new, _ = samples(1, gappy_columns=4)
    np.testing.assert_allclose(model.predict(new), booster.predict(new, num_threads=1), atol=1e-9)
    expected = booster.predict(new, pred_contrib=True, num_threads=1)[:, :-1]
    np.testing.assert_allclose(shap_values(model, new).contributions, expected, atol=1e-4)


def test_a_constant_target_gives_a_single_leaf():
    x, _ = samples(0, 0)
    np.testing.assert_allclose(fit(x, np.full(len(x), 3.0), "regress").predict(x), 3)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: text.replace(b"left_child=", b"left_child=0 ", 1),
        lambda text: text.replace(b"objective=regression", b"objective=poisson"),
    ],
)
def test_damaged_weights_are_refused(damage):
    model = fit(*samples(0, 0), "regress")
    with pytest.raises(ValueError):
        LightGBMTrees.from_bytes(damage(model.to_bytes()), "value", 4)
