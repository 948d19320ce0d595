import json

import numpy as np
import pytest
import xgboost

from floodxai.learn import learners
from floodxai.learn.forest import XGBoostTrees
from floodxai.runtime import executor


def trained(task, **options):
    random = np.random.default_rng(0)
    x = random.integers(0, 12, (600, 4)).astype(float) / 10
    y = 3 + x[:, 0] * x[:, 1] - x[:, 2] + random.normal(0, 0.2, 600)
    x[random.random(x.shape) < 0.1] = np.nan
    y = y > 3 if task == "classify" else y
    with executor.budget(1):
        training = learners.Training(x, y, task, settings={"n_estimators": 30}, **options)
        return learners.fit("xgboost", training), x


@pytest.mark.parametrize("task", ["classify", "regress"])
def test_stored_trees_predict_as_xgboost_does_on_ties_and_gaps(task):
    model, x = trained(task)
    library = xgboost.Booster({"nthread": 1}, model_file=bytearray(model.to_bytes()))
    again = XGBoostTrees.from_bytes(model.to_bytes(), model.scale, model.width)
    assert again.predict(x) == pytest.approx(library.inplace_predict(x), abs=1e-5)


def test_monotone_constraints_hold():
    model, x = trained("regress", monotone=[0, 0, 1, 0])
    x = np.nan_to_num(x)
    assert (model.predict(x + np.array([0, 0, 0.3, 0])) >= model.predict(x) - 1e-9).all()


def test_a_child_outside_its_tree_is_refused():
    model, _ = trained("regress")
    native = json.loads(model.to_bytes())
    native["learner"]["gradient_booster"]["model"]["trees"][0]["left_children"][0] = 10**6
    with pytest.raises(ValueError, match="outside its tree"):
        XGBoostTrees(json.dumps(native).encode(), "value", 4)
