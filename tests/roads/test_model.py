import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import floodxai
from floodxai import InputError
from floodxai.explain import Explanation
from floodxai.learn import learners
from floodxai.learn.tuning import grid_points
from floodxai.roads import drivers, factors, held_out, learner_settings
from floodxai.roads.examples import Examples
from floodxai.roads.training import Trainer
from floodxai.samples.roads import simulate

DATA = Path(__file__).parent / "data"
WHY = [f"why_{name}" for name in (*factors.NAMES, "tide_excess", "base")]


def train(bench, rows, **more):
    rows.to_parquet(bench.folder / "rows.parquet")
    files = {"table": bench.folder / "rows.parquet", "model_output": bench.folder / "model.fxai"}
    return floodxai.train_road_model(**files, **{"jobs": 1, "folds": 2, "no_report": True} | more)


def attribute(bench, model, rows, **more):
    rows.to_csv(bench.folder / "rows.csv", index=False)
    return bench.run(
        "attribute_roads", trained_model=model, table=bench.folder / "rows.csv", **more
    )


@pytest.fixture
def few(history):
    """Every tenth segment."""
    return history[history["segment"].isin(history["segment"].unique()[::10])].dropna()


def test_the_default_beats_a_list_of_usual_roads_and_is_calibrated(trained, history):
    assert trained.average_precision > 1.5 * trained.baseline_average_precision
    assert trained.auc > 0.93
    assert trained.calibration_error < 0.03
    assert trained.flooded_share == pytest.approx((history["depth"].dropna() >= 0.3).mean())


@pytest.mark.parametrize("learner", ["lightgbm", "catboost", "xgboost"])
def test_more_rain_or_tide_never_dries_a_road(bench, few, learner):
    model = floodxai.load_model(Path(train(bench, few, learner=learner).model_output))
    before, random = model.floods(few), np.random.default_rng(0)
    for name in factors.WEATHER_NAMES:
        rise = 3 * random.random(len(few)) * few[name].std()
        after = model.floods(few.assign(**{name: few[name] + rise}))
        assert (after["probability"] >= before["probability"] - 1e-9).all()
        assert (after["flooded"] >= before["flooded"]).all()


def test_events_are_held_out_whole(bench, few):
    """Whole events flood at random, which only a leak between folds could predict."""
    random = np.random.default_rng(0)
    events = np.arange(len(few)) % 150
    rows = few.assign(event=events, segment=np.arange(len(few)), depth=random.random(150)[events])
    rows[factors.RAIN_NAMES + factors.TIDE_NAMES] = random.random((150, 6))[events]
    assert train(bench, rows).auc < 0.65


def test_sampled_training_keeps_the_real_share(bench, history):
    result = train(bench, history, learner="logistic-regression", max_rows=4000)
    assert result.calibration_error < 0.05


def test_the_same_rows_in_any_order_give_the_same_file(bench, few):
    first = Path(train(bench, few).model_output).read_bytes()
    assert Path(train(bench, few.sample(frac=1, random_state=0)).model_output).read_bytes() == first


def test_the_papers_forest_is_its_regressor(few):
    x, y = factors.matrix(few), few["depth"] >= 0.3
    settings = learner_settings.PAPER_SETTINGS["random-forest"] | {
        "n_estimators": 5,
        "random_state": 0,
    }
    ours = RandomForestClassifier(**settings).fit(x, y).predict_proba(x)[:, 1]
    theirs = RandomForestRegressor(**settings | {"ccp_alpha": 0.00025}).fit(x, y).predict(x)
    assert np.abs(ours - theirs).mean() < 0.005


def test_the_papers_split_and_tuning(bench, few):
    examples = Examples.of(few.assign(flooded=few["depth"] >= 0.3))
    settings = {"solver": "liblinear", "l1_ratio": 1}
    trainer = Trainer("logistic-regression", settings, balanced=True)
    held = held_out.validate_on_alternate_events(examples, trainer, 3)
    by_rain = few.groupby("event")["Max_1HR"].mean().sort_values(ascending=False, kind="stable")
    assert {examples.event_names[n] for n in examples.event[held.rows]} == set(by_rain.index[1::2])
    tuned = train(bench, few, learner="logistic-regression", preset="paper", tune=True, trials=4)
    assert tuned.settings in grid_points(learner_settings.GRIDS["logistic-regression"], 4, 0)
    assert any("probabilities are too high" in warning for warning in tuned.warnings)


@pytest.mark.parametrize(
    ("change", "more", "message"),
    [
        (lambda t: t.drop(columns="depth"), {}, "no depth to learn from"),
        (lambda t: t.drop(columns="TWI"), {}, "no column called TWI"),
        (lambda t: t.assign(depth=0), {}, "0 segments with 0.3 m of water"),
        (lambda t: t.assign(depth=1), {}, "needs dry roads"),
        (lambda t: t.assign(event="one", segment=range(len(t))), {}, "in 1 events"),
        (lambda t: t.assign(DTW=100 * t["depth"]), {}, "DTW is a copy of the label"),
        (lambda t: t.assign(Max_1HR=-9999), {}, "cannot be negative"),
        (lambda t: pd.concat([t, t[:1].assign(EV=9)]), {}, "disagree"),
        (lambda t: t, {"preset": "paper", "learner": "catboost"}, "The paper has no catboost"),
    ],
)
def test_training_refusals(bench, few, change, more, message):
    with pytest.raises(InputError, match=message):
        train(bench, change(few), **more)


def test_the_papers_rule():
    contributions = np.zeros((3, 9))
    contributions[0, [0, 1, 2, 5, 6]] = 0.2, 0.2, 0.2, 0.3, 5
    contributions[1, [2, 4]] = 0.1, -3
    contributions[2, [0, 4, 8]] = -1, -1, 2
    why = Explanation(contributions, np.zeros(3), "value", contributions, "", factors.FEATURES)
    flags = {"flooded": 1, "rain_alone": False, "tide_alone": False, "rainless": False}
    named = drivers.name_drivers(pd.DataFrame(flags, range(3)), why, by_top_factor=True)
    assert named["driver"].tolist() == ["tide", "rain", "undetermined"]
    assert named["top_factor"].fillna("").tolist() == ["TD_Count", "Max_1HR_72", ""]


def test_drivers_of_events_that_were_not_trained_on(bench, trained):
    next_year = simulate(0, year=1)
    unseen = next_year.rows.assign(event="next " + next_year.rows["event"])
    result, mapped = attribute(bench, trained.model_output, unseen)
    mapped = mapped.assign(true_driver=next_year.truth["true_driver"]).query("flooded == 1")
    for driver in ("rain", "tide"):
        assert (mapped["driver"][mapped["true_driver"] == driver] == driver).mean() > 0.9
    flagged = mapped.groupby("true_driver")["compound"].mean()
    assert flagged["both"] > 2 * flagged[["rain", "tide", "either"]].max()
    assert result.tp + result.fn == (unseen["depth"] >= 0.3).sum()
    assert not any("trained on" in warning for warning in result.warnings)


@pytest.mark.parametrize("learner", learners.names("classify"))
def test_shap_adds_up_for_every_learner(bench, few, learner):
    model = train(bench, few, learner=learner, max_rows=1500).model_output
    _, mapped = attribute(bench, model, few[::40])
    total = mapped[WHY].sum(axis=1)
    legend = json.loads((bench.folder / "attribute_roads.why.json").read_text())
    expected = 1 / (1 + np.exp(-total)) if legend["scale"] == "log-odds" else total
    np.testing.assert_allclose(mapped["probability"], expected, atol=1e-4)
    groups = mapped[[f"{group}_contribution" for group in factors.GROUPS]].sum(axis=1)
    np.testing.assert_allclose(groups + mapped["why_base"], total, atol=1e-6)
    assert (mapped["driver"].notna() == (mapped["flooded"] == 1)).all()


def test_the_tide_above_a_roads_flood_tide_is_written_beside_its_contribution(bench, trained, few):
    rows = few[:20]
    before, after = (
        attribute(bench, trained.model_output, rows.assign(Max_1TD=tide))[1] for tide in (0.8, 1.1)
    )
    np.testing.assert_allclose(after["tide_excess"] - before["tide_excess"], 0.3, atol=1e-5)


@pytest.mark.parametrize(("package", "agreement"), [("shap", 0.99999), ("lime", 0.95)])
def test_our_explainers_agree_with_the_published_packages(bench, trained, few, package, agreement):
    rows = few.dropna(subset=factors.NAMES).sample(12, random_state=0)
    _, ours = attribute(bench, trained.model_output, rows, explainer=package)
    result, theirs = attribute(
        bench, trained.model_output, rows, explain_with=package, no_report=False
    )
    weights = [mapped[WHY].drop(columns="why_base").to_numpy().ravel() for mapped in (ours, theirs)]
    assert np.corrcoef(weights)[0, 1] > agreement
    assert np.std(weights[0]) == pytest.approx(np.std(weights[1]), rel=0.15)
    legend = json.loads((bench.folder / "attribute_roads.why.json").read_text())
    assert f"package {package} 0." in legend["explains"]
    assert f"package {package} 0." in Path(result.report).read_text(encoding="utf-8")


def test_lime_weights_from_the_shap_package_are_refused(bench, trained, few):
    with pytest.raises(InputError, match="gives no LIME weights"):
        attribute(bench, trained.model_output, few[:5], explainer="lime", explain_with="shap")


def test_an_estimator_is_validated_without_any_output(few, tmp_path):
    few.to_csv(tmp_path / "few.csv", index=False)
    forest = RandomForestClassifier(10, min_samples_leaf=5)
    result = floodxai.train_road_model(table=tmp_path / "few.csv", learner=forest, jobs=1)
    assert result.auc > 0.8 and result.learner.startswith("RandomForestClassifier(")
    assert [file.name for file in tmp_path.iterdir()] == ["few.csv"]


def test_totals_streets_and_bridges(bench, trained, history, town):
    worst = history.groupby("event")["depth"].mean().idxmax()
    streets = bench.folder / "streets.csv"
    more = {"event": worst, "segments": town / "segments.gpkg", "streets_output": streets}
    result, mapped = attribute(bench, trained.model_output, history, **more)
    wet = mapped[mapped["flooded"] == 1]
    assert result.flooded_km == pytest.approx(wet.length.sum() / 1000, rel=1e-3)
    assert result.rain_area_m2 == pytest.approx(7200 * result.rain_km, rel=1e-4)
    ranked = pd.read_csv(streets)
    assert ranked["street"][0] == wet.groupby("street")["length_m"].sum().idxmax()
    bridges = mapped[mapped["EV"].isna()]
    assert len(bridges) == result.not_assessed > 0
    assert set(bridges["status"]) == {"not assessed"}
    assert bridges["flooded"].isna().all()
    assert any("flatter it" in warning for warning in result.warnings)


def test_a_calm_night_is_dry_and_a_record_one_is_flagged(bench, trained, history):
    calm = history.dropna().drop_duplicates("segment").drop(columns="depth").assign(event="calm")
    calm[factors.RAIN_NAMES + factors.TIDE_NAMES] = 0, 0, 0, 0, 0.4, 0
    result, _ = attribute(bench, trained.model_output, calm, compare=True, no_report=False)
    assert (result.flooded, result.beyond_range) == (0, 0)
    result, mapped = attribute(bench, trained.model_output, calm.assign(Max_1TD=4.0))
    assert set(mapped["beyond_range"]) == {"Max_1TD"}
    assert any("may be worse than shown" in warning for warning in result.warnings)


def test_another_high_tide_than_in_training_is_refused(bench, few):
    model = train(bench, few.assign(high_tide_m=0.8), learner="logistic-regression").model_output
    with pytest.raises(InputError, match=r"above 1 m.*above 0\.8 m"):
        attribute(bench, model, few.assign(high_tide_m=1))


def test_a_version_1_model_still_predicts_the_same(bench):
    expected = pd.read_csv(DATA / "version_1_expected.csv")
    _, mapped = attribute(bench, DATA / "version_1.fxai", expected)
    columns = ["probability", "flooded", "compound", "rain_contribution", "tide_contribution"]
    np.testing.assert_allclose(mapped[columns], expected[columns], atol=1e-5)
    assert mapped["driver"].fillna("").tolist() == expected["driver"].fillna("").tolist()


@pytest.mark.parametrize(
    "damage",
    [
        lambda card: card["details"].update(threshold=7),
        lambda card: card["details"]["quartiles"][0].update(edges=[1]),
        lambda card: card["details"].update(background=[[1, 2]]),
        lambda card: card["features"].reverse(),
        lambda card: card["features"][0].update(minimum=None),
    ],
)
def test_a_damaged_card_is_refused(tmp_path, damage):
    with zipfile.ZipFile(DATA / "version_1.fxai") as good:
        members = {name: good.read(name) for name in good.namelist()}
    card = json.loads(members["card.json"])
    damage(card)
    with zipfile.ZipFile(tmp_path / "bad.fxai", "w") as bad:
        for name, content in (members | {"card.json": json.dumps(card)}).items():
            bad.writestr(name, content)
    with pytest.raises(InputError, match="is damaged"):
        floodxai.load_model(tmp_path / "bad.fxai")
