"""A simulated river whose rise travels downstream, with no weather to give it away."""

import numpy as np
import pandas as pd
import pytest

import floodxai
from floodxai.onset import links, scoring
from floodxai.onset.normals import Normals

SITES = ["top", "upper", "middle", "lower", "mouth"]


def river(starts):
    """Each gauge starts five days after the one above it, and its ice breaks a week later."""
    random, parts = np.random.default_rng(0), []
    for year, start in starts.items():
        dates = pd.date_range(f"{year}-01-01", f"{year}-12-31")
        for place, site in enumerate(SITES):
            own, day = start + 5 * place + random.integers(-1, 2), dates.day_of_year
            level = np.interp(day, own + np.array([0, 30, 40, 70]), [100, 430, 430, 100])
            ice = np.select([day < own + 5, day < own + 9], ["stable_ice", "breakup"], "")
            parts.append(
                pd.DataFrame({"site": site, "date": dates, "level": level, "ice_code": ice})
            )
    return pd.concat(parts, ignore_index=True)


@pytest.fixture(scope="module")
def model():
    starts = np.random.default_rng(1).permutation(np.arange(110, 131))
    series = river(dict(enumerate(starts, 2000)))
    return floodxai.train_onset_model(series=series, compare=False, folds=3, jobs=1).model


def on_day(model, series, day):
    issued = pd.Timestamp("2029-12-31") + pd.Timedelta(days=day)
    return model.predict(series, issued).set_index("site")


def test_an_early_start_upstream_brings_the_rest_forward_and_is_named(model):
    table = on_day(model, river({2030: 112}), 120)
    assert table.index[table["started"]].tolist() == ["top"]
    mouth, early = table.loc["mouth"], table["usual_day"]["top"] - table["onset_day"]["top"]
    assert mouth["usual_day"] == pytest.approx(145, abs=1)
    came = floodxai.onset_table(series=river({2030: 112})).table.set_index("site")["onset_day"]
    assert mouth["onset_day"] == pytest.approx(came["mouth"], abs=2)
    assert f"top started {early:.0f} days early" in mouth["reasons"]
    alone = on_day(model, river({2030: 112}).query("site == 'mouth'"), 120).loc["mouth"]
    assert alone["onset_day"] == pytest.approx(145, abs=3) and alone["why_other_gauges"] == 0


@pytest.mark.parametrize("day", [100, 125, 150, 200])
def test_the_date_the_interval_and_the_chances_agree_even_in_a_year_later_than_any(model, day):
    table = on_day(model, river({2030: 205}), day)
    assert (table["onset_low"] > day).all()
    for days in (3, 7, 14):
        chance = table[f"chance_{days}d"]
        for name, share in (("onset_low", 0.05), ("onset_day", 0.5), ("onset_high", 0.95)):
            assert (chance[table[name] <= day + days] >= share).all()
            assert (chance[table[name] > day + days] <= share).all()


def test_a_breakup_without_levels_is_a_start(model):
    series = river({2030: 112})
    series.loc[series["site"] == "top", "level"] = np.nan
    top = on_day(model, series, 140).loc["top"]
    assert top["started"]
    assert (
        top["onset_day"]
        == floodxai.onset_table(series=series).table.set_index("site")["onset_day"]["top"]
    )


def test_a_silent_gauge_cites_no_reading_and_gives_up_once_its_rise_is_due(model):
    series = river({2030: 112})
    series = series[(series["site"] != "lower") | (series["date"] < "2030-02")]
    lower = on_day(model, series, 120).loc["lower"]
    assert "top started" in lower["reasons"]
    assert lower["why_recent_rise"] == 0 and "ice" not in lower["reasons"]
    late = on_day(model, series, 150).loc["lower"]
    assert pd.isna(late["onset_day"]) and "no recent reading" in late["reasons"]


def test_a_rise_in_a_gap_has_started_on_no_known_day(model):
    series = river({2030: 112})
    series = series[(series["site"] != "top") | ~series["date"].between("2030-04-10", "2030-05-10")]
    top = on_day(model, series, 135).loc["top"]
    assert top["started"] and pd.isna(top["onset_day"])


def test_one_exact_start_moves_the_others_as_the_conditional_normal_does():
    loadings = np.random.default_rng(0).uniform(0.2, 0.5, (4, 3))
    lateness = np.broadcast_to(np.linspace(-6, 6, 601), (1, 4, 601))
    evidence = np.ones(lateness.shape)
    evidence[0, 0] = np.exp(-0.5 * ((lateness[0, 0] + 1.5) / 0.3) ** 2)
    pulls = links._pulls(loadings, lateness, evidence)[0]
    expected = (loadings @ loadings.T)[1:, 0] * -1.5 / (1 + 0.3**2)
    np.testing.assert_allclose(pulls[1:, 0], expected, rtol=0.01)
    assert not pulls[:, 1:].any() and pulls[0, 0] == 0


def test_climatology_is_of_the_years_still_to_come():
    normals = Normals(np.array([[100.0, 110, 120, 130, 140]]), np.array([120.0]), *[None] * 10)
    assert normals.climatology(np.array([115.0])) == 130
    assert normals.chance(115, 122) == pytest.approx(1 / 3)


def test_a_false_start_is_scored_as_the_forecast_that_it_was():
    cases = pd.DataFrame(
        {
            "issue_day": 120,
            "observed": [130, 124],
            "started": [True, False],
            "started_day": [118, None],
        }
    ).assign(predicted=[None, 125], low=121, high=131, chance_7d=[None, 0.5])
    cases = cases.astype({"predicted": float}).assign(climatology=128, climatology_chance=0.5)
    found = scoring.scores(scoring.with_false_starts(cases, (-1, 1)))
    assert (found["mae"], found["climatology_mae"], found["coverage"]) == (6.5, 3, 0.5)
    assert found["brier_skill"] == 1 - (1 + 0.25) / (0.25 + 0.25)


def test_the_lena_keeps_its_skill(shared):
    series = pd.read_parquet(shared / "lena/daily.parquet")
    result = floodxai.train_onset_model(series=series, compare=False, folds=3, jobs=1)
    found = scoring.scores(result.tables["held_out"].query("issue_day >= 110"))
    assert found["ratio"] < 0.82 and found["brier_skill"] > 0.25


@pytest.mark.parametrize("days_late", [1, 2, 3])
def test_readings_that_arrive_late_do_not_count_as_a_river_that_stopped(model, days_late):
    series = river({2030: 118})
    arrived = series[series["date"] <= "2030-04-30"]
    then, later = on_day(model, arrived, 120), on_day(model, arrived, 120 + days_late)
    assert not later["started"].any()
    np.testing.assert_allclose(later["other_gauges"], then["other_gauges"])
    assert (later["onset_day"] - then["onset_day"]).between(0, 1).all()


@pytest.mark.parametrize("day", [3, 10, 40])
def test_in_midwinter_the_other_gauges_have_no_news(model, day):
    table = on_day(model, river({2029: 120, 2030: 120}), day)
    assert (table["why_other_gauges"].abs() < 0.3).all()
    assert table["usual_day"].between(table["onset_low"], table["onset_high"]).all()


def test_a_gauge_that_the_series_lack_is_named(model):
    with pytest.warns(floodxai.FloodXAIWarning, match="No forecast for middle, which the series"):
        on_day(model, river({2030: 112}).query("site != 'middle'"), 120)


def test_a_winter_in_metres_is_refused_until_it_says_so(model):
    series = river({2030: 112})
    series["level"] += 1
    in_metres = series.assign(level=series["level"] / 100)
    with pytest.raises(floodxai.InputError, match="look like metres"):
        on_day(model, in_metres, 120)
    stated = in_metres.rename(columns={"level": "level (m)"})
    pd.testing.assert_frame_equal(on_day(model, stated, 120), on_day(model, series, 120))


def test_a_csv_whose_ice_symbols_are_listed_with_commas_gives_the_same_forecast(model, tmp_path):
    series = river({2030: 112})
    series["ice_symbols"] = np.where(series["ice_code"] == "breakup", "26,25", "46")
    series.to_csv(tmp_path / "series.csv", index=False)
    pd.testing.assert_frame_equal(
        on_day(model, tmp_path / "series.csv", 120), on_day(model, series, 120)
    )
