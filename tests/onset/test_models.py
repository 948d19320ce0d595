import json
import pickle
import re
import sqlite3
import zipfile
from contextlib import closing
from datetime import date
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import floodxai
from floodxai import InputError, OnsetRule
from floodxai.explain.methods import shap_values
from floodxai.onset import training
from floodxai.onset.forecast_predictors import forecast_cases
from floodxai.onset.normals import Normals, describe_gauges
from floodxai.onset.reports import bulletin
from floodxai.onset.reports import forecast as forecast_report
from floodxai.onset.rule import find_onsets
from floodxai.onset.station_years import column, station_years
from floodxai.report.figure_files import draw
from floodxai.series.table import read_series

DATA = Path(__file__).parent / "data"
QUICK = {"compare": False, "folds": 3, "jobs": 1}
OBSERVED = ["level", "temperature", "precipitation"]


@pytest.fixture(scope="module")
def folder(sample):
    return sample("onset")


@pytest.fixture(scope="module")
def series(folder):
    return read_series(folder / "series.csv", [*OBSERVED, "ice_code"])


@pytest.fixture(scope="module")
def years(series):
    return training.usable_years(station_years(series), OnsetRule(), "forecast")[0]


@pytest.fixture(scope="module")
def trained(folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("onset")
    return floodxai.train_onset_model(
        series=folder / "series.csv",
        sites=folder / "sites.csv",
        model_output=out / "model.fxai",
        held_out_output=out / "held_out.parquet",
        **QUICK,
    )


@pytest.fixture(scope="module")
def with_learner(series):
    return floodxai.train_onset_model(series=series, learner="lightgbm", **QUICK).model


def forecast(model, series, issue_date, out, **options):
    series.to_parquet(out / "series.parquet")
    result = floodxai.forecast_onset(
        trained_model=model,
        series=out / "series.parquet",
        issue_date=issue_date,
        output=out / "forecast.parquet",
        **{"no_report": True} | options,
    )
    return pd.read_parquet(result.output), result


def test_the_forecast_beats_climatology_on_held_out_years_with_honest_intervals(trained):
    cases = pd.read_parquet(trained.held_out_output)
    assert (cases.groupby("year")["fold"].nunique() == 1).all()
    assert trained.mae == pytest.approx((cases["predicted"] - cases["observed"]).abs().mean())
    assert trained.mae < trained.climatology_mae
    assert 0.85 <= trained.coverage <= 0.95
    assert (cases["observed"] > cases["issue_day"]).all()
    assert trained.with_weather["brier_skill"] > trained.brier_skill > 0.25
    cases = cases[~cases["started"]]
    assert (cases["low"] > cases["issue_day"]).all()
    np.testing.assert_allclose(cases.filter(like="why_").sum(axis=1), cases["predicted"], atol=1e-4)
    assert cases["why_rounding"].abs().max() <= 0.5
    assert "Forecast mode" in Path(trained.report).read_text(encoding="utf-8")


@settings(max_examples=12)
@given(st.integers(40, 150), st.integers(0, 1000), st.sampled_from(["change", "remove", "cut"]))
def test_nothing_after_the_issue_date_changes_the_forecast(
    trained, series, tmp_path_factory, day, seed, damage
):
    out, random = tmp_path_factory.mktemp("issue"), np.random.default_rng(seed)
    issue = pd.Timestamp("2019-12-31") + pd.Timedelta(days=day)
    # One gauge is new to the model, and gaps reach up to the issue date.
    record = series[series["date"].dt.year.between(2014, 2021)].replace({"site": {"07008": "new"}})
    record[OBSERVED] = record[OBSERVED].mask(random.random((len(record), 3)) < 0.2)
    later = record["date"] > issue
    altered = record[
        ~(later & (random.random(len(record)) < {"change": 0, "remove": 0.5, "cut": 1}[damage]))
    ].copy()
    if damage == "change":
        altered.loc[later, OBSERVED] = random.uniform(-500, 5000, (later.sum(), 3))
        altered.loc[later, "ice_code"] = random.choice(["breakup", "frozen", "I"], later.sum())
    expected, _ = forecast(trained.model_output, record, issue.date(), out)
    found, _ = forecast(trained.model_output, altered, issue.date(), out)
    assert expected["onset_day"].notna().all()
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


@settings(max_examples=5)
@given(st.integers(45, 150))
def test_training_cases_see_nothing_after_their_issue_day(years, day):
    rule = OnsetRule()
    normals = Normals.of(
        describe_gauges(years, find_onsets(years, rule), np.arange(len(years))), years
    )
    cut = years.take(np.arange(len(years)))
    for values in cut.daily.values():
        values[:, column(day + 1) :] = 77
    whole, blind = (forecast_cases(record, normals, rule, [day]) for record in (years, cut))
    pd.testing.assert_frame_equal(whole, blind)


@pytest.mark.parametrize("mode", ["forecast", "hindcast"])
def test_a_held_out_years_flood_does_not_reach_its_predictors(years, mode):
    held_out = years.year >= 2020
    altered = years.take(np.arange(len(years)))
    altered.daily["river"][held_out, column(100) :] = (
        3 * np.roll(years.daily["river"][held_out], 20, axis=1)[:, column(100) :]
    )
    tables = []
    for record in (years, altered):
        gauges = pd.DataFrame(index=pd.unique(record.site))
        onsets = find_onsets(record, OnsetRule())
        problem = training.Problem(mode, record, onsets, gauges, OnsetRule())
        table = problem.cases(np.flatnonzero(~held_out))
        tables.append(table[table["issue_day"] < 100] if mode == "forecast" else table)
    pd.testing.assert_frame_equal(*tables)


def test_started_gauges_are_flagged_near_their_final_onset(trained, series, years, tmp_path):
    final = find_onsets(years, OnsetRule()).day[years.year == 2020]
    table, result = forecast(trained.model_output, series, "2020-06-20", tmp_path)
    assert table["started"].all()
    assert np.abs(table["onset_day"] - final).median() <= 2
    assert "no test of it" in result.warnings[0]
    table, _ = forecast(trained.model_output, series, "2020-01-10", tmp_path)
    assert not table["started"].any()
    assert (table["onset_day"] - table["usual_day"]).abs().mean() <= 3
    assert (table["chance_14d"] == 0).all()


def test_the_hazards_reasons_match_those_of_the_shap_package(trained, series):
    ours, theirs = (
        trained.model.explain(series, "2024-04-12", explain_with=package)
        for package in ("floodxai", "shap")
    )
    assert np.corrcoef(ours.contributions.ravel(), theirs.contributions.ravel())[0, 1] > 0.98
    np.testing.assert_allclose(theirs.total(), ours.total(), atol=1e-3)
    with pytest.raises(InputError, match="LIME explains a learner"):
        trained.model.explain(series, "2024-04-12", explain_with="lime")


def test_a_learners_base_is_not_the_remainder(with_learner, series):
    table = with_learner.predict(series, "2024-04-12").dropna(subset="why_base")
    stages = with_learner.details.variants["plain"].calibration.stages
    weight = np.take(
        [s.weight for s in stages], np.digitize(table["days_to_usual"], [-5, 8, 20, 35])
    )
    learner = with_learner.weights["plain"]
    mean_shift = shap_values(learner, np.zeros((1, learner.width))).base[0]
    np.testing.assert_allclose(table["why_base"], 103 + table["usual_wait"] + weight * mean_shift)
    np.testing.assert_allclose(
        table.filter(like="why_").sum(axis=1), table["onset_day"].astype(float), atol=1e-4
    )
    assert (table["onset_low"] > 103).all() and table["chance_7d"].isna().all()


@pytest.mark.parametrize("package", ["shap", "lime"])
def test_a_published_package_explains_a_learners_forecast(with_learner, series, tmp_path, package):
    given = with_learner, series, "2024-04-05", tmp_path
    ours, _ = forecast(*given)
    theirs, result = forecast(*given, explain_with=package, no_report=False)
    assert theirs["onset_day"].equals(ours["onset_day"])
    days = [
        table.filter(regex="why_(?!base|rounding)").dropna().to_numpy().ravel()
        for table in (ours, theirs)
    ]
    assert np.corrcoef(days)[0, 1] > (0.99999 if package == "shap" else 0.7)
    assert f"package {package} 0." in (tmp_path / "forecast.why.json").read_text()
    assert f"package {package} 0." in Path(result.report).read_text(encoding="utf-8")


def test_an_estimator_is_validated_and_explained(folder, tmp_path):
    result = floodxai.train_onset_model(
        series=folder / "series.csv",
        mode="hindcast",
        learner=make_pipeline(StandardScaler(), Ridge(10)),
        held_out_output=tmp_path / "h.csv",
        no_report=True,
        **QUICK,
    )
    assert result.mae < result.climatology_mae
    assert result.learners[0]["learner"] == "StandardScaler() + Ridge(alpha=10)"
    cases = pd.read_csv(result.held_out_output)
    np.testing.assert_allclose(cases.filter(like="why_").sum(axis=1), cases["predicted"], atol=1e-4)


def test_a_warm_weather_forecast_brings_the_onset_forward(trained, series, tmp_path):
    days = {}
    for degrees in (-15, 8):
        coming = pd.DataFrame(
            {"date": pd.date_range("2024-04-06", periods=10), "temperature": degrees}
        )
        coming.to_csv(tmp_path / "weather.csv", index=False)
        options = {"weather_forecast": tmp_path / "weather.csv", "no_report": degrees < 0}
        table, _ = forecast(trained.model_output, series, "2024-04-05", tmp_path, **options)
        table = table[~table["started"]]
        np.testing.assert_allclose(
            table.filter(like="why_").sum(axis=1), table["onset_day"].astype(float), atol=1e-4
        )
        assert table["onset_day"].between(table["onset_low"], table["onset_high"]).all()
        days[degrees] = table["onset_day"]
    assert (days[8] - days[-15]).mean() < -2
    with pytest.raises(InputError, match="Check its sites and dates"):
        forecast(trained.model_output, series, "2024-03-01", tmp_path, **options)


def test_gauges_that_cannot_be_forecast_say_why(trained, series, tmp_path):
    recent = series[series["date"] >= "2023"].replace({"site": {"07001": "new"}})
    stops = recent["site"].map({"07002": "2023-06", "07008": "2024-03"}).fillna("2025")
    table, result = forecast(
        trained.model_output, recent[recent["date"] < stops], "2024-04-01", tmp_path
    )
    reasons = table[table["onset_day"].isna()].set_index("site")["reasons"]
    assert list(reasons.index) == ["07002", "new"]
    assert "no reading" in reasons["07002"]
    assert "does not know" in reasons["new"]
    assert any("07008, so a rise could have started unseen" in text for text in result.warnings)
    with pytest.raises(InputError, match="No gauge can be forecast"):
        forecast(trained.model_output, series, "2030-04-01", tmp_path)


@pytest.mark.parametrize("mode", ["hindcast", "paper"])
def test_other_modes_explain_the_past_but_cannot_forecast(folder, series, tmp_path, mode):
    result = floodxai.train_onset_model(
        series=folder / "series.csv",
        sites=folder / "sites.csv",
        mode=mode,
        model_output=tmp_path / "model.fxai",
        held_out_output=tmp_path / "why.csv",
        no_report=True,
        **QUICK | {"compare": mode == "hindcast", "folds": 2},
    )
    assert len(result.learners) == (5 if mode == "hindcast" else 1)
    assert all(learner["ratio"] < 0.5 for learner in result.learners)
    leading = pd.read_csv(result.held_out_output).filter(regex="why_(?!base)").std().idxmax()
    assert (
        leading
        in {
            "hindcast": ["why_melt_timing"],
            "paper": ["why_rise_candidate_day", "why_breakup_day"],
        }[mode]
    )
    with pytest.raises(InputError, match=f"{mode} mode.*cannot forecast"):
        forecast(result.model_output, series, "2024-04-01", tmp_path)

    model = floodxai.load_model(result.model_output)
    table = model.predict(series).set_index(["site", "year"])
    assert (table["onset_day"] - table["observed"]).abs().mean() < result.mae
    explanation = model.explain(series)
    np.testing.assert_allclose(explanation.total(), table["onset_day"].dropna(), atol=1e-3)
    assert explanation.index.equals(table["onset_day"].dropna().index)
    # The stored normals serve one gauge's one spring, whose id has lost its leading zero.
    spring = series.query("site == '07003' and '2018-09' <= date < '2020'").assign(site="7003")
    alone = model.predict(spring).set_index("year")
    assert alone["onset_day"][2019] == pytest.approx(table["onset_day"]["07003", 2019])
    assert np.isnan(alone["onset_day"][2018]) and "missing" in alone["reasons"][2018]
    with_sites = model.predict(series, sites=folder / "sites.csv")
    np.testing.assert_allclose(with_sites["onset_day"], table["onset_day"])

    with pytest.warns(floodxai.FloodXAIWarning, match="missing, and taken as usual.*recipitation"):
        model.predict(series.drop(columns="precipitation"))

    lacking = model.details.model_copy(update={"springs": {}, "rivers": None})
    with pytest.raises(InputError, match="Train it again"):
        floodxai.OnsetModel(model.card, lacking, model.weights).predict(series)


def test_frames_give_what_files_give_and_leave_no_file(trained, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {name: folder / f"{name}.csv" for name in ("series", "sites")}
    frames = {name: pd.read_csv(path, dtype={"site": str}) for name, path in files.items()}
    ours, theirs = floodxai.onset_table(**frames), floodxai.onset_table(**files)
    for name in ("output", "sites", "daily"):
        pd.testing.assert_frame_equal(ours.tables[name], theirs.tables[name])
    again = floodxai.train_onset_model(**frames, **QUICK)
    for name in ("errors", "held_out"):
        pd.testing.assert_frame_equal(again.tables[name], trained.tables[name])

    weather = folder / "weather_forecast.csv"
    expected = floodxai.forecast_onset(
        trained_model=trained.model_output,
        issue_date="2024-04-15",
        weather_forecast=weather,
        **files,
    ).table
    frames |= {"issue_date": "2024-04-15", "weather_forecast": pd.read_csv(weather)}
    found = floodxai.forecast_onset(trained_model=again.model, **frames).table
    pd.testing.assert_frame_equal(found, expected)
    pd.testing.assert_frame_equal(
        pickle.loads(pickle.dumps(again.model)).predict(**frames), expected
    )
    assert list(tmp_path.iterdir()) == []


def test_the_issue_date_is_by_default_the_last_day_with_a_reading(trained, series):
    recent = series[series["date"] >= "2019-09"].copy()
    recent.loc[recent["date"] > "2021-04-10", [*OBSERVED, "ice_code"]] = np.nan
    recent = recent[(recent["site"] != "07002") | (recent["date"] < "2020-07")]
    table = trained.model.predict(recent)
    pd.testing.assert_frame_equal(table, trained.model.predict(recent, pd.Timestamp("2021-04-10")))
    assert "no reading" in table.set_index("site")["reasons"]["07002"]
    with pytest.raises(InputError, match="issue_date must be like"):
        trained.model.predict(recent, "04/05/2021")


def test_the_explanation_adds_up_for_the_gauges_that_are_waiting(trained, series, years):
    middle = np.median(find_onsets(years, OnsetRule()).day[years.year == 2020])
    issue = pd.Timestamp("2020-01-01") + pd.Timedelta(days=int(middle) + 2)
    # Only one gauge has a weather forecast, and the others must not feel it.
    weather = pd.DataFrame(
        {"site": "07008", "date": [issue + pd.Timedelta(days=1)], "temperature": 9}
    )
    table = trained.model.predict(series, issue, weather).set_index("site")
    waiting = table[~table["started"]]
    explanation = trained.model.explain(series, issue, weather)
    assert 0 < len(waiting) < len(table) and explanation.index.equals(waiting.index)
    np.testing.assert_allclose(explanation.total(), waiting["onset_day"].astype(float), atol=1e-4)
    pd.testing.assert_frame_equal(explanation.to_frame(), waiting.filter(like="why_"))
    assert (waiting["why_coming_weather"].drop("07008") == 0).all()
    assert "Snow of this winter" in explanation.to_shap().feature_names


def test_a_weather_frame_without_sites_holds_for_every_gauge(trained, series):
    weather = pd.DataFrame({"temperature": 8.0}, pd.date_range("2024-04-06", periods=10))
    each = pd.concat(weather.assign(site=site) for site in series["site"].unique())
    tables = [trained.model.predict(series, "2024-04-05", own) for own in (weather, each)]
    pd.testing.assert_frame_equal(*tables)
    assert (tables[0]["coming_weather"] > 0).all()


def test_an_ensemble_gives_the_mean_of_its_members_chances(trained, series):
    def members(*degrees):
        dates = pd.date_range("2024-04-06", periods=14)
        return pd.concat(
            pd.DataFrame({"member": k, "date": dates, "temperature": own})
            for k, own in enumerate(degrees)
        )

    model = trained.model
    unwidened = model.details.hazard.model_copy(update={"widening": 1})
    model = floodxai.OnsetModel(
        model.card, model.details.model_copy(update={"hazard": unwidened}), {}
    )
    cold, warm, both = (
        model.predict(series, "2024-04-05", members(*own))["chance_7d"].dropna()
        for own in ((-10, -10), (10, 10), (-10, 10))
    )
    assert (warm - cold).mean() > 0.5
    np.testing.assert_allclose(both, (cold + warm) / 2, atol=0.03)


def test_a_warm_spell_outlasts_a_temperature_that_is_a_day_late(trained, series):
    def chance(today):
        warm = series.copy()
        warm.loc[warm["date"].between("2024-04-02", "2024-04-04"), "temperature"] = 10
        warm.loc[warm["date"] == "2024-04-05", "temperature"] = today
        return trained.model.predict(warm, "2024-04-05")["chance_14d"].mean()

    assert chance(5) < chance(np.nan) < chance(10)


def test_weather_beyond_all_training_keeps_its_direction(trained, series):
    dates = pd.date_range("2024-04-06", periods=14)
    tables = [
        trained.model.predict(series, "2024-04-05", pd.DataFrame({"temperature": degrees}, dates))
        for degrees in (-50, -10, 5, 15)
    ]
    assert (np.diff([table["chance_14d"].dropna() for table in tables], axis=0) >= 0).all()
    assert all((table["onset_low"][~table["started"]] > 96).all() for table in tables)


def test_the_south_gets_the_same_forecast_half_a_year_later(trained, series):
    # 1 January and 1 July are 181 or 182 days apart, so each spring is moved by itself.
    spring = series["date"].dt.year + (series["date"].dt.month > 8)
    north, south = (pd.to_datetime(spring.astype(str) + day) for day in ("-01-01", "-07-01"))
    moved = series.assign(date=south + (series["date"] - north)).drop_duplicates(["site", "date"])
    model = floodxai.train_onset_model(series=moved, **QUICK).model
    ours, theirs = model.predict(moved, "2024-10-09"), trained.model.predict(series, "2024-04-10")
    assert (ours["hemisphere"] == "south").all()
    # January belongs to the spring that began in the year before.
    with pytest.warns(UserWarning, match="no test of it"):
        model.predict(moved, f"{max(model.details.years) + 1}-01-05")
    assert (ours["onset_day"] - theirs["onset_day"]).abs().max() <= 1
    waits = pd.to_datetime(ours["onset_date"]) - pd.Timestamp("2024-10-09")
    assert waits.dt.days.tolist() == ours["days_ahead"].tolist()


def test_the_hindcast_keeps_its_skill_on_real_rivers(shared):
    sites = pd.read_csv(shared / "mopex/sites.csv", dtype={"site": str}).query("snow_frac >= 0.35")
    daily = pd.read_parquet(
        shared / "mopex/daily.parquet", filters=[("site", "in", [*sites["site"]])]
    )
    result = floodxai.train_onset_model(series=daily, mode="hindcast", compare=False, jobs=1)
    assert result.climatology_mae == pytest.approx(9.7, abs=0.3)
    assert result.ratio < 0.56


def test_a_weather_forecast_in_unstated_fahrenheit_is_refused(trained, series):
    def table(header, degrees):
        weather = pd.DataFrame({header: degrees}, pd.date_range("2024-04-06", periods=7))
        return trained.model.predict(series, "2024-04-05", weather)

    with pytest.raises(InputError, match="looks like °F"):
        table("temperature", 32.0)
    pd.testing.assert_frame_equal(table("temperature (°F)", 32.0), table("temperature", 0.0))


def test_amounts_in_an_unstated_unit_are_refused(trained, series):
    flow = series.rename(columns={"level": "discharge"})
    by_flow = floodxai.train_onset_model(series=flow, **QUICK).model
    cases = (
        (by_flow, flow, "discharge", 35.3147, "cfs", "m³/s"),
        (trained.model, series, "precipitation", 1 / 25.4, "in", "mm"),
    )
    for model, table, name, factor, unit, usual_unit in cases:
        other = table.assign(**{name: table[name] * factor})
        with pytest.raises(InputError, match=rf"times the usual.*{name} \({unit}\)"):
            model.predict(other, "2024-04-05")
        stated = model.predict(other.rename(columns={name: f"{name} ({unit})"}), "2024-04-05")
        assert stated["onset_day"].equals(model.predict(table, "2024-04-05")["onset_day"])
        # A freak winter must still get its forecast.
        with pytest.warns(UserWarning, match="times the usual"):
            model.predict(other.rename(columns={name: f"{name} ({usual_unit})"}), "2024-04-05")


def test_a_leap_on_the_latest_day_waits_for_the_next_reading(trained, series):
    def forecast_with(levels, issue_date):
        typed = series.assign(ice_code=None)
        for day, cm in levels.items():
            typed.loc[(typed["site"] == "07001") & (typed["date"] == day), "level"] = cm
        return trained.model.predict(typed, issue_date)

    with pytest.warns(UserWarning, match="leaps out of a still river at 07001 on 2024-04-04"):
        found = forecast_with({"2024-04-04": 1500}, "2024-04-04")
    gap = forecast_with({"2024-04-04": np.nan}, "2024-04-04")
    told = ["outlook", "reasons"]
    pd.testing.assert_frame_equal(found.drop(columns=told), gap.drop(columns=told))
    assert found["outlook"][0] == "probably started" and "leaps" in found["reasons"][0]
    assert forecast_with({"2024-04-04": 1500, "2024-04-05": 1550}, "2024-04-05")["started"][0]


def test_the_forecast_and_its_bulletin_call_gauges_by_their_names(trained, series):
    ids = series["site"].unique()
    names = [f"UST-KUT {k} - BOLSHAYA REKA NEAR THE MOUTH" for k in range(len(ids) - 1)]
    sites = pd.DataFrame({"site": ids, "Station name": [*names, None], "lat": 57.0, "lon": 106.0})
    table, page = trained.model.predict(series, "2024-04-05", sites=sites[::-1]), Figure()
    assert table["name"][:-1].tolist() == names
    bulletin._draw(table, date(2024, 4, 5), trained.model, [], page)
    cells = [own.get_text() for own in page.texts]
    assert any(re.fullmatch(r"UST-KUT 0.*…\n07001", cell) for cell in cells) and ids[-1] in cells


def test_a_slip_of_the_pen_does_not_start_the_rise(trained, series):
    day = (series["site"] == "07001") & (series["date"] == "2024-04-02")
    slip, gap = (
        series.assign(level=series["level"].mask(day, cm), ice_code=None) for cm in (1500, np.nan)
    )
    with pytest.warns(UserWarning, match="left out at 07001 on 2024-04-02"):
        found = trained.model.predict(slip, "2024-04-04")
    pd.testing.assert_frame_equal(found, trained.model.predict(gap, "2024-04-04"))
    assert not found["started"][0]


def test_a_silent_gauge_says_so_once_its_rise_could_have_begun(trained, series, tmp_path):
    silent = series[(series["site"] != "07008") | (series["date"] < "2024-02")]
    for issue_date, says_so in (("2024-03-01", False), ("2024-04-05", True)):
        table, result = forecast(trained.model, silent, issue_date, tmp_path)
        assert table["reasons"].str.contains("no recent reading").sum() == says_so
        assert any("started unseen" in text for text in result.warnings) == says_so


def test_the_bulletin_says_what_its_figures_rest_on(trained, series):
    silent = series[(series["site"] != "07008") | (series["date"] < "2024-02")]
    weather = pd.DataFrame({"temperature": 0.0}, pd.date_range("2024-04-06", periods=7))
    for coming in (None, weather):
        table, page = trained.model.predict(silent, "2024-04-05", coming), Figure()
        bulletin._draw(table, date(2024, 4, 5), trained.model, [], page)
        text = " ".join(" ".join(own.get_text() for own in page.texts).split())
        assert "no recent reading. The figures hold if it has not started." in text
        assert "There is no recent reading at 1." in text
        assert ("uses a weather forecast" in text) == (coming is not None)


def test_many_started_gauges_do_not_crowd_the_next_out_of_the_report(trained, series):
    row = trained.model.predict(series, "2024-04-05").iloc[[0] * 72].reset_index(drop=True)
    table = row.assign(
        site=[f"old{k}" for k in range(70)] + ["less likely", "likely"],
        started=[True] * 70 + [False] * 2,
        days_ahead=pd.array([-3] * 70 + [2, 2], "Int64"),
        chance_3d=[np.nan] * 70 + [0.6, 0.9],
    )
    assert "Next is likely" in forecast_report.situation(table)
    chart = forecast_report.sections(table, date(2024, 4, 5), trained.model)[0].parts[0]
    assert "likely" in [label.get_text() for label in draw(chart).axes[0].get_yticklabels()]


def test_too_few_years_are_refused(series, tmp_path):
    series[series["date"] >= "2022"].to_parquet(tmp_path / "short.parquet")
    with pytest.raises(InputError, match="at least 4 years"):
        floodxai.train_onset_model(
            series=tmp_path / "short.parquet", model_output=tmp_path / "m.fxai"
        )


def test_a_version_1_model_gives_its_forecast(tmp_path):
    table, _ = forecast(
        DATA / "version1.fxai", pd.read_csv(DATA / "simulated_winter.csv"), "2024-04-05", tmp_path
    )
    # That release let an interval begin in the past, and counted the rounding in the base.
    expected = pd.read_csv(DATA / "expected.csv")
    expected.loc[~expected["started"], "onset_low"] = 97
    table["why_base"] += table["why_rounding"]
    np.testing.assert_allclose(
        table[expected.columns[1:]].astype(float), expected.iloc[:, 1:].astype(float), atol=1e-3
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda details: details["variants"]["plain"]["medians"].popitem(),
        lambda details: details["variants"]["plain"]["calibration"]["stages"].pop(),
        lambda details: details["gauges"].clear(),
        lambda details: details["rule"].update(search_end=9999),
    ],
)
def test_a_damaged_model_is_refused(series, tmp_path, damage):
    with (
        zipfile.ZipFile(DATA / "version1.fxai") as whole,
        zipfile.ZipFile(tmp_path / "m.fxai", "w") as copy,
    ):
        card = json.loads(whole.read("card.json"))
        damage(card["details"])
        for name in whole.namelist():
            copy.writestr(name, json.dumps(card) if name == "card.json" else whole.read(name))
    with pytest.raises(InputError, match="damaged"):
        forecast(tmp_path / "m.fxai", series.head(), "2024-04-01", tmp_path)


def test_qgis_maps_the_forecast(qgis, trained, folder, tmp_path):
    results = qgis.run(
        "forecast_onset",
        TRAINED_MODEL=trained.model_output,
        SERIES=folder / "series.csv",
        SITES=folder / "sites.csv",
        ISSUE_DATE="2024-04-15",
        WEATHER_FORECAST=folder / "weather_forecast.csv",
        OUTPUT=tmp_path / "forecast.gpkg",
        BULLETIN_OUTPUT=tmp_path / "bulletin.pdf",
    )
    assert b"/Count 1 " in Path(results["BULLETIN_OUTPUT"]).read_bytes()
    layer = geopandas.read_file(results["OUTPUT"], layer="forecast")
    assert layer["site"].tolist() == [f"0700{number}" for number in range(1, 9)]
    assert layer.geometry.notna().all()
    with closing(sqlite3.connect(results["OUTPUT"])) as database:
        assert (
            "Within a week" in database.execute("SELECT styleQML FROM layer_styles").fetchone()[0]
        )
