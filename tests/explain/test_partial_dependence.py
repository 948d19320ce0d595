import numpy as np
from sklearn import inspection
from sklearn.ensemble import ExtraTreesRegressor

from floodxai.explain.effects import partial_dependence
from floodxai.learn import learners
from floodxai.runtime import executor


def test_the_curve_of_stored_extra_trees_equals_scikit_learns():
    x = np.random.default_rng(0).normal(size=(300, 3)).astype(np.float32)
    y = x[:, 0] ** 2 + x[:, 1]
    settings = {"n_estimators": 10, "min_samples_leaf": 3}
    with executor.budget(1):
        model = learners.fit("extra-trees", learners.Training(x, y, "regress", 0, settings))
    values, curve = partial_dependence(model, x, 0)
    library = ExtraTreesRegressor(**settings, random_state=0).fit(x, y)
    expected = inspection.partial_dependence(library, x, [0], custom_values={0: values})
    np.testing.assert_allclose(curve, expected["average"][0], atol=1e-6)
