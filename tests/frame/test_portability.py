import os
import sys

import pytest

import floodxai


@pytest.mark.parametrize("code_page", ["cp1251", "cp932", "ascii"])
def test_help_is_printed_whole_under_any_code_page(cli, code_page):
    environment = os.environ | {"PYTHONIOENCODING": code_page}
    done = cli("map-susceptibility", "--help", env=environment, encoding="utf-8")
    assert done.returncode == 0 and "km²" in done.stdout


@pytest.fixture
def without_openmp(monkeypatch, tmp_path):
    """As on a Mac without libomp, where both libraries raise as they are imported."""
    for name in ("xgboost", "lightgbm"):
        (tmp_path / f"{name}.py").write_text('raise OSError("Library not loaded: libomp.dylib")')
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.syspath_prepend(tmp_path)


def test_a_library_that_does_not_load_costs_only_its_learner(without_openmp, sample, tmp_path):
    checked = floodxai.doctor()
    assert "catboost" in checked.libraries and "xgboost" not in checked.libraries
    assert sum("libomp" in warning for warning in checked.warnings) == 2
    valley = sample("susceptibility")
    job = {"dem": valley / "dem.tif", "inventory": valley / "floods.gpkg", "factors": ["slope"]}
    job |= {"samples": 200, "folds": 2, "jobs": 1, "no_report": True}
    with pytest.raises(floodxai.FloodXAIError, match=r"learner xgboost cannot train.*libomp"):
        floodxai.map_susceptibility(**job, learner="xgboost", output=tmp_path / "map.tif")
    compared = floodxai.compare_learners(
        **job, learners=["lightgbm", "svm"], output=tmp_path / "compared.csv"
    )
    assert compared.winner == "svm" and any("left out" in text for text in compared.warnings)
