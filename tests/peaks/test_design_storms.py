"""Storms whose outcome is unknown. All data are simulated."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import floodxai
from floodxai.peaks.design import DesignStorm
from floodxai.peaks.floods import responses
from floodxai.peaks.records import DAY_S, HOUR_S, Hydrograph, Steps, Weather
from floodxai.peaks.storm_regression import Chance
from floodxai.peaks.storms import Windows

RELEASED = Path(__file__).parent / "data/simulated_v1.fxai"


@pytest.fixture(scope="module")
def events(island):
    return pd.read_csv(island.made / "events.csv")


@pytest.fixture
def design(island):
    def predict(**options):
        storms = floodxai.flood_events(sites=island.made / "new_basins.gpkg", **options).table
        return floodxai.predict_peaks(trained_model=island.training.model, table=storms).table

    return predict


def test_the_finding_names_the_river_and_owns_up_to_extrapolation(island):
    storms = floodxai.flood_events(sites=island.made / "new_basins.gpkg", design_depth=900).table
    named = storms.assign(name="Mill Beck")
    finding = floodxai.predict_peaks(trained_model=island.training.model, table=named).finding
    assert "(Mill Beck, " in finding
    assert "outside the training range" in finding


def test_large_storms_are_chosen_by_rain_alone(island, events):
    given = {"series": island.given / "series.csv", "sites": island.made / "basins.gpkg"}
    ungauged = floodxai.flood_events(**given, storms_only=True, storms_per_year=8).table
    gauged = events.dropna(subset="storm_peak")
    keys = [
        set(zip(t["site"], t["window_end"].astype(str), strict=True)) for t in (gauged, ungauged)
    ]
    assert keys[0] <= keys[1] and len(keys[0]) > 0.98 * len(keys[1])
    assert 0.1 < gauged["flooded"].mean() < 0.5
    assert events.loc[events["flooded"] == 0, "peak"].isna().all()
    assert not events.duplicated(["site", "date"]).any()


def test_a_storms_peak_stops_at_a_larger_storm_and_never_spans_a_gap():
    rain, discharge = np.zeros(30), np.ones(30)
    rain[[2, 5, 20]], discharge[[3, 6, 21]] = (10, 40, 30), (4, 9, 7)
    days = np.delete(np.arange(30), 22)
    flow = Hydrograph(days * DAY_S + DAY_S // 2, discharge[days], DAY_S)
    storms = Windows(np.array([2, 5, 20]), np.array([3, 6, 21]))
    peaks, flooded = responses(
        flow, flow.discharge > 5, Weather(Steps(0, DAY_S, 30), rain), storms, 12
    )
    np.testing.assert_array_equal(peaks, [4, 9, np.nan])
    assert flooded[:2].tolist() == [False, True]


@pytest.mark.filterwarnings("ignore::floodxai.FloodXAIWarning")
@pytest.mark.parametrize("has_record", [False, True])
def test_peaks_grow_at_least_with_the_rain_and_never_pass_it(island, design, has_record):
    depths = np.geomspace(2, 2000, 25)
    series = island.given / "ungauged_weather.csv" if has_record else None
    peaks = design(design_depth=list(depths), antecedent=["dry", "usual", "wet"], series=series)
    for _, rows in peaks.groupby(["site", "antecedent"]):
        power = np.diff(np.log(rows["predicted_peak"])) / np.diff(np.log(depths))
        assert power.min() > 0.999 and power[-1] < 1.1 < power.max()
        assert (np.diff(rows["flood_chance"]) >= 0).all()
        assert rows["flood_chance"].iloc[0] < 0.01 and rows["flood_chance"].iloc[-1] > 0.99
        assert rows["outside_range"].iloc[[0, -1]].all()
    assert (peaks["peak_high"] * 86.4 / peaks["area_km2"] < 1.001 * peaks["rain_mm"]).all()
    deluge = peaks[peaks["storm"].str.startswith("2000")].groupby("site")["predicted_peak"]
    assert (deluge.max() / deluge.min()).max() < 1.01
    total = np.exp(peaks.filter(like="why_").sum(axis=1))
    np.testing.assert_allclose(total, peaks["predicted_peak"], rtol=1e-4)


def test_wetter_ground_gives_more_and_usual_ground_allows_for_both(design):
    peaks = design(design_depth=40, antecedent=["dry", "usual", "wet"])
    dry, usual, wet = (
        peaks[peaks["antecedent"] == state].set_index("site") for state in ("dry", "usual", "wet")
    )
    for name in ("predicted_peak", "flood_chance"):
        assert ((dry[name] < usual[name]) & (usual[name] < wet[name])).all()
    assert (usual["peak_low"] < dry["predicted_peak"]).all()
    assert (usual["peak_high"] > wet["predicted_peak"]).all()
    assert wet["storm"].iloc[0] == "40 mm in 24 h, wet ground"


def test_only_known_floods_are_answered_as_floods(island, events):
    model, storms = island.training.model, events.dropna(subset=["storm_peak", "excess_rain_mm"])
    assert model.predict(storms)["given_flood"].tolist() == (storms["flooded"] == 1).tolist()
    blind = storms.drop(columns=["peak", "storm_peak", "flooded", "discharge_step_h"])
    unknown = model.predict(blind)
    pd.testing.assert_frame_equal(unknown, model.predict(storms, question="storm"))
    small = storms["rain_mm"] < storms["rain_mm"].median()
    as_floods = model.predict(blind, question="flood")
    assert (unknown["predicted_peak"] / storms["storm_peak"])[small].median() == pytest.approx(
        1, abs=0.1
    )
    assert (as_floods["predicted_peak"] / storms["storm_peak"])[small].median() > 1.5
    assert as_floods["flood_chance"].isna().all()


def test_unseen_storms_have_fair_peaks_and_chances(island):
    given = {
        "series": island.given / "ungauged_truth.csv",
        "sites": island.made / "new_basins.gpkg",
    }
    rows = floodxai.flood_events(**given).table
    result = floodxai.predict_peaks(trained_model=island.training.model, table=rows)
    assert 0.8 < result.storm_median_ratio < 1.25 and result.storm_brier_skill > 0.3


@pytest.mark.filterwarnings("ignore::floodxai.FloodXAIWarning")
def test_a_model_of_floods_alone_answers_for_no_other_storm(island, events):
    model = floodxai.load_model(RELEASED)
    storms = floodxai.flood_events(sites=island.made / "new_basins.gpkg", design_depth=60).table
    with pytest.raises(floodxai.InputError, match="learned only from floods"):
        model.predict(storms)
    assert model.predict(storms, question="flood")["given_flood"].all()
    assert (
        model.predict(events)["predicted_peak"].notna().tolist()
        == (events["flooded"] == 1).tolist()
    )


def test_an_unknown_antecedent_state_is_refused(island):
    storms = floodxai.flood_events(sites=island.made / "new_basins.gpkg", design_depth=60).table
    with pytest.raises(floodxai.InputError, match="'soaked' is not dry, usual or wet"):
        island.training.model.predict(storms.assign(antecedent="Soaked"))


@pytest.mark.parametrize(
    ("hours", "message"), [(6, "cannot tell a storm of 6 h"), (480, "only the wettest 72")]
)
def test_a_duration_that_the_model_cannot_see_is_refused(design, hours, message):
    with pytest.raises(floodxai.InputError, match=message):
        design(design_depth=100, design_duration=hours)


@given(st.sampled_from([1, 3, 6, 24]), st.integers(1, 40))
def test_the_wettest_stretch_of_a_nested_storm_holds_its_depth(step_h, steps):
    rain = DesignStorm(80, step_h * steps).rain(step_h * HOUR_S)
    assert np.convolve(rain, np.ones(steps), "valid").max() == pytest.approx(80)
    assert 80 - 1e-9 <= rain.sum() < 80 * 1.32


def test_the_chance_is_a_logistic_regression():
    random = np.random.default_rng(0)
    x = np.column_stack([np.full(20_000, 100.0), random.normal(size=20_000)])
    peak = random.lognormal(0, 1, len(x))
    flooded = random.random(len(x)) < expit(2 * np.log(peak) - x[:, 1] - 2)
    ours = Chance.fit(x, ["area_km2", "aspect"], np.arange(len(x)) % 50, peak, flooded * 1.0)
    terms = np.column_stack([x[:, 1], np.log(peak)])
    theirs = LogisticRegression(C=1e6).fit(terms, flooded).predict_proba(terms)[:, 1]
    np.testing.assert_allclose(ours.of(x, peak), theirs, atol=0.01)
