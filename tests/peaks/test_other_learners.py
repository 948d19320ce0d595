import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import floodxai
from floodxai.learn import learners


@pytest.fixture
def given(floods, tmp_path):
    floods.to_csv(tmp_path / "floods.csv", index=False)
    return {"table": tmp_path / "floods.csv", "jobs": 1, "no_report": True}


@pytest.mark.parametrize("learner", learners.names("regress"))
def test_every_learner_trains_predicts_and_explains(given, tmp_path, learner):
    trained = floodxai.train_peak_model(
        **given, learner=learner, folds=2, model_output=tmp_path / "m.fxai"
    )
    assert trained.median_ape < 25
    floodxai.predict_peaks(**given, trained_model=trained.model_output, output=tmp_path / "p.csv")
    rows = pd.read_csv(tmp_path / "p.csv")
    why = rows.filter(like="why_")
    np.testing.assert_allclose(np.exp(why.sum(axis=1)), rows["predicted_peak"], rtol=1e-4)
    assert why["why_rain_mm"].std() > 3 * why["why_noise"].std()


def test_an_estimator_is_validated_and_reported(given, tmp_path):
    given |= {"no_report": False, "report": tmp_path / "r.html"}
    trained = floodxai.train_peak_model(**given, learner=Ridge(), folds=2)
    assert trained.median_ape < 25 and "model_output" not in trained


@pytest.mark.parametrize("package", ["shap", "lime"])
def test_a_published_package_explains_the_peaks(given, floods, tmp_path, package):
    # With three floods at a site the power law carries the rain, which LIME's quartiles blur.
    floods.assign(site=floods.index // 3).to_csv(given["table"], index=False)
    model = floodxai.train_peak_model(
        **given, folds=2, model_output=tmp_path / "m.fxai"
    ).model_output
    floods[::40].to_csv(given["table"], index=False)
    given |= {"trained_model": model, "output": tmp_path / "p.csv"}
    ours = pd.read_csv(floodxai.predict_peaks(**given).output)
    result = floodxai.predict_peaks(**given | {"no_report": False}, explain_with=package)
    theirs = pd.read_csv(result.output)
    for name in ("why_rain_mm", "why_area_km2", "why_noise"):
        np.testing.assert_allclose(
            theirs[name], ours[name], atol=1e-5 if package == "shap" else 0.15
        )
    assert f"package {package} 0." in json.loads((tmp_path / "p.why.json").read_text())["explains"]
    assert f"package {package} 0." in Path(result.report).read_text(encoding="utf-8")
