"""A user's estimator as the learner, and the published packages as explainers."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

import floodxai
from floodxai import InputError
from tests.rasters import load


def test_an_estimator_maps_and_its_report_offers_no_command(quick_map):
    mapped = quick_map(learner=GaussianNB(), folds=2, no_report=False)
    assert mapped.auc > 0.85 and "GaussianNB() has an AUC" in mapped.finding
    assert next(iter(mapped.importance)) != "slope"
    assert "floodxai map-susceptibility" not in Path(mapped.report).read_text(encoding="utf-8")


def test_what_an_estimator_cannot_do_is_refused(quick_map, tmp_path):
    with pytest.raises(InputError, match=r"cannot be saved as a \.fxai"):
        quick_map(learner=GaussianNB(), model_output=tmp_path / "m.fxai")
    with pytest.raises(InputError, match="classifier with predict_proba"):
        quick_map(learner=SVC())
    with pytest.raises(InputError, match="it must be 'blend', 'catboost', 'extra-trees'"):
        quick_map(learner="forest")
    assert not list(tmp_path.iterdir())


def test_estimators_are_compared_with_our_learners(valley, floods, tmp_path):
    given = {"dem": valley / "dem.tif", **floods, "samples": 200, "folds": 2, "jobs": 1}
    forests = [RandomForestClassifier(trees) for trees in (1, 20)]
    result = floodxai.compare_learners(
        **given, learners=["lightgbm", *forests], output=tmp_path / "c.csv"
    )
    aucs = {row["learner"]: row["auc"] for row in result.learners}
    one, many = (aucs[f"RandomForestClassifier(n_estimators={trees})"] for trees in (1, 20))
    assert 0.7 < one < min(many, aucs["lightgbm"])
    with pytest.raises(InputError, match="GridSearchCV"):
        floodxai.compare_learners(**given, learners=forests[0], trials=2, output=tmp_path / "c.csv")


@pytest.mark.parametrize("package", ["shap", "lime"])
def test_a_published_package_explains_some_cells(quick_map, valley, tmp_path, package):
    model = quick_map(folds=2, model_output=tmp_path / "m.fxai").model_output
    given = {"trained_model": model, "dem": valley / "dem.tif", "jobs": 1}
    ours = floodxai.explain_susceptibility(
        **given, step=50, output=tmp_path / "o.tif", no_report=True
    )
    given |= {"explain_with": package, "output": tmp_path / "w.tif"}
    theirs = floodxai.explain_susceptibility(**given, step=50)
    bands = [load(result.output, None)[:-1].ravel() for result in (ours, theirs)]
    assert np.corrcoef(bands)[0, 1] > (0.99999 if package == "shap" else 0.6)
    legend = json.loads((tmp_path / "w.why.json").read_text())
    assert f"package {package} 0." in legend["explains"]
    assert f"package {package} 0." in Path(theirs.report).read_text(encoding="utf-8")
    with pytest.raises(InputError, match="at most 5,000"):
        floodxai.explain_susceptibility(**given, step=1)
