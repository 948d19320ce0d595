import json
import pickle
import subprocess
import sys
import zipfile

import catboost
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from floodxai import InputError
from floodxai.explain.methods import shap_values
from floodxai.learn import learners, model_file, scaling, scores
from floodxai.learn.model import pack
from floodxai.learn.model_file import Card, read_model_file, save_model
from floodxai.learn.validation import SpatialBlocks
from floodxai.runtime import executor

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(1500, 5)).astype("float32")
Y = (X[:, 0] * X[:, 1] + X[:, 2] + 0.3 * RANDOM.normal(size=1500) > 0).astype(int)
GAPPY = np.where(RANDOM.random(X.shape) < 0.05, np.nan, X)
CARD = Card(workflow="test", learner="any", features=[], validation="none", scores={}, seed=0)
QUICK = {
    "catboost": {"iterations": 40},
    "random-forest": {"n_estimators": 10},
    "dnn": {"epochs": 6},
}


def fit(learner, x=X):
    with executor.budget(1):
        training = learners.Training(x, Y, "classify", settings=QUICK.get(learner, {}))
        return learners.fit(learner, training)


@pytest.mark.parametrize("learner", ["catboost", "random-forest", "svm", "dnn"])
def test_a_model_learns_reloads_and_repeats_exactly(tmp_path, learner):
    for name in ("a", "b"):
        save_model(tmp_path / f"{name}.fxai", CARD, {"m": (model := fit(learner, GAPPY))})
    assert (tmp_path / "a.fxai").read_bytes() == (tmp_path / "b.fxai").read_bytes()
    reloaded = read_model_file(tmp_path / "a.fxai", "test").models["m"]
    assert np.array_equal(reloaded.predict(GAPPY), model.predict(GAPPY))
    assert scores.auc(Y, reloaded.predict(GAPPY)) > 0.88
    found = shap_values(reloaded, GAPPY[:200], background=X[:16])
    assert found.total() == pytest.approx(reloaded.margin(GAPPY[:200]), abs=1e-3)
    assert set(np.argsort(found.importance.to_numpy())[:2]) == {3, 4}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("learner", ["svm", "mlp", "logistic-regression", "extra-trees"])
def test_a_few_rows_are_learnt_quietly_and_without_numpys_global_generator(learner):
    settings = {"batch_size": 512} if learner == "mlp" else {}
    before = pickle.dumps(np.random.get_state())
    with executor.budget(1):
        learners.fit(learner, learners.Training(X[:60], Y[:60], "classify", settings=settings))
    assert pickle.dumps(np.random.get_state()) == before


def test_stored_catboost_predicts_and_explains_as_the_library_does(tmp_path):
    model = fit("catboost", GAPPY)
    (tmp_path / "native.json").write_bytes(model.to_bytes())
    library = catboost.CatBoost().load_model(str(tmp_path / "native.json"), format="json")
    assert model.margin(GAPPY) == pytest.approx(library.predict(GAPPY), abs=1e-9)
    theirs = library.get_feature_importance(catboost.Pool(GAPPY), "ShapValues", thread_count=1)
    ours = shap_values(model, GAPPY)
    assert ours.contributions == pytest.approx(theirs[:, :-1], abs=1e-5)
    assert ours.base == pytest.approx(theirs[0, -1], abs=1e-6)


def test_stored_forest_and_svm_predict_as_scikit_learn_does():
    forest = RandomForestClassifier(10, min_samples_leaf=5, random_state=0).fit(GAPPY, Y)
    assert fit("random-forest", GAPPY).predict(GAPPY) == pytest.approx(
        forest.predict_proba(GAPPY)[:, 1]
    )
    scaled = scaling.scale(X, scaling.quantile_knots(X))
    distance = SVC(gamma=0.2, class_weight="balanced").fit(scaled, Y).decision_function(scaled)
    assert np.corrcoef(fit("svm").margin(X), distance)[0, 1] > 0.99999


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.fxai"
    save_model(path, CARD, {"trees": fit("random-forest"), "boosted": fit("catboost")})
    return path


def rewritten(saved, folder, name, change):
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(folder / "m.fxai", "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return folder / "m.fxai"


def test_a_newer_a_foreign_and_an_oversized_model_are_refused(saved, tmp_path, monkeypatch):
    newer = json.dumps({"format_version": 3, "anything": "else"})
    with pytest.raises(InputError, match="Update Flood XAI"):
        read_model_file(rewritten(saved, tmp_path, "card.json", lambda _: newer), "test")
    with pytest.raises(InputError, match="needs a roads model"):
        read_model_file(saved, "roads")
    monkeypatch.setattr(model_file, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to"):
        read_model_file(saved, "test")


def test_a_model_that_unpacks_to_a_vast_list_is_refused_within_a_memory_cap(saved, tmp_path):
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(tmp_path / "m.fxai", "w") as new:
        for member in old.namelist():
            content = b"[" + b"[]," * 2**25 if member == "weights/1.json" else old.read(member)
            new.writestr(member, content, zipfile.ZIP_DEFLATED, 1)
    script = (
        "import pathlib, resource, sys, psutil;"
        "import floodxai.learn.forest, floodxai.learn.oblivious;"
        "from floodxai.learn.model_file import read_model_file;"
        "cap = psutil.Process().memory_info().vms + 2**29;"
        "resource.setrlimit(resource.RLIMIT_AS, (cap, cap));"
        "read_model_file(pathlib.Path(sys.argv[1]), 'test')"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "m.fxai"], capture_output=True)
    assert b"unpacks to over 50 times its size" in done.stderr


def test_an_index_outside_a_tree_is_refused(saved, tmp_path):
    arrays = read_model_file(saved, "test").models["trees"].arrays
    arrays["left"][0] = 10**6
    with pytest.raises(InputError, match="points outside its tree"):
        read_model_file(
            rewritten(saved, tmp_path, "weights/0.safetensors", lambda _: pack(arrays)), "test"
        )
    stray = rewritten(
        saved, tmp_path, "weights/1.json", lambda b: b.replace(b'index":2', b'index":9')
    )
    with pytest.raises(InputError, match="a split has no feature"):
        read_model_file(stray, "test")


@given(st.floats(0, 0.999))
def test_a_truncated_model_is_refused(saved, tmp_path_factory, share):
    cut = tmp_path_factory.mktemp("cut") / "m.fxai"
    cut.write_bytes(saved.read_bytes()[: int(share * saved.stat().st_size)])
    with pytest.raises(InputError, match="damaged"):
        read_model_file(cut, "test")


@given(st.integers(0, 1000))
def test_scores_equal_scikit_learn(seed):
    random = np.random.default_rng(seed)
    y, score, weight = np.arange(60) % 2, random.integers(0, 9, 60) / 8, random.random(60)
    ours = scores.classification_scores(y, score, score > 0.5, weight)
    assert ours["auc"] == pytest.approx(metrics.roc_auc_score(y, score, sample_weight=weight))
    theirs = metrics.average_precision_score(y, score, sample_weight=weight)
    assert ours["average_precision"] == pytest.approx(theirs)
    for name in ("accuracy", "precision", "recall", "f1"):
        theirs = getattr(metrics, f"{name}_score")(y, score > 0.5, sample_weight=weight)
        assert ours[name] == pytest.approx(theirs)


@given(st.integers(0, 1000), st.floats(0, 80))
def test_folds_test_every_point_once_and_keep_the_buffer(seed, buffer):
    points = np.random.default_rng(seed).random((400, 2)) * 1000
    splitter = SpatialBlocks(buffer_m=buffer, seed=seed)
    folds, block = list(splitter.split(points)), splitter.block_of(points)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(400))
    for train, test in folds:
        assert not set(block[train]) & set(block[test])
        assert metrics.pairwise_distances(points[train], points[test]).min() > buffer
