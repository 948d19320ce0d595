"""What a trained model may not get wrong, whatever its labels taught it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import floodxai
from floodxai import FloodXAIWarning
from floodxai.roads import factors
from floodxai.roads.flood_tides import FloodTides

pytestmark = pytest.mark.filterwarnings("ignore::floodxai.FloodXAIWarning")
NO_RAIN = dict.fromkeys(factors.RAIN_NAMES, 0)


@pytest.fixture(scope="module")
def roads(history):
    return history.dropna().drop_duplicates("segment")[factors.TERRAIN_NAMES][::3]


def shore(seed):
    """200 dry days on 30 roads that flood from a tide of their own; the first is behind a dike."""
    random = np.random.default_rng(seed)
    ground = np.append(-1, random.uniform(0.4, 1.0, 29)).round(3)
    flood_tide = np.append(9, ground[1:] + random.uniform(0.2, 0.5, 29))
    tide = random.uniform(0.5, 1.6, 200)
    day, road = np.indices((200, 30)).reshape(2, -1)
    rows = pd.DataFrame({"event": day, "segment": road, "EV": ground[road], "Max_1TD": tide[day]})
    depth = np.where(tide[day] > flood_tide[road], 0.4, 0)
    return rows.assign(**NO_RAIN, TD_Count=0, DTW=50.0, TWI=road, depth=depth), flood_tide


@pytest.mark.parametrize("seed", range(3))
def test_each_roads_flood_tide_is_found(seed):
    rows, truth = shore(seed)
    x = factors.matrix(rows)
    found = FloodTides.fit(x, rows["depth"].to_numpy() > 0, flood_depth_m=0.3).learnt(x[:30])
    np.testing.assert_allclose(found[1:], truth[1:], atol=0.06)
    assert found[0] > 1.6


def test_land_behind_a_dike_is_dry_until_the_tide_passes_all_that_were_seen():
    rows, _ = shore(0)
    model = floodxai.train_road_model(table=rows, folds=2, jobs=1).model
    polder = pd.concat([rows[:1].assign(Max_1TD=tide) for tide in (1.2, 1.62, 2.5)])
    assert model.predict(polder)["status"].tolist() == ["dry", "unknown", "tide"]


@pytest.mark.parametrize("is_format_1", [False, True])
def test_floods_keep_growing_with_the_sea(trained, roads, is_format_1):
    released = Path(__file__).parent / "data" / "version_1.fxai"
    model = floodxai.load_model(released) if is_format_1 else trained.model
    counts = []
    for tide in (1.07, 1.57, 2.07, 3.07):
        found = model.predict(roads.assign(**NO_RAIN, Max_1TD=tide, TD_Count=10))
        assert (found["flooded"][tide - roads["EV"] >= 1] == 1).all()
        assert "rain" not in set(found["driver"])
        counts.append(found["flooded"].sum())
    assert (np.diff(counts) > 0).all()
    assert set(found["status"][roads["EV"].between(2.5, 3.05)]) == {"unknown"}


def test_record_rain_is_left_to_the_ponds_or_is_unknown(trained, roads):
    record = roads.nlargest(3, "EV").assign(**NO_RAIN, Max_1TD=0.4, TD_Count=0, TWI=5.0)
    record = record.assign(Max_1HR=300, RH_Count=1)
    assert set(trained.model.predict(record)["status"]) == {"unknown"}
    found = trained.model.predict(record.assign(sea_depth=0, pond_depth=[0, 0.2, 0.5]))
    assert found["status"].tolist() == ["dry", "unknown", "rain"]
    assert found["decided_by"].tolist() == ["model", "model", "physics"]


def test_an_unknown_road_is_not_written_as_dry_and_still_counts_as_missed(trained, roads):
    record = roads.nlargest(2, "EV").assign(**NO_RAIN, Max_1TD=0.4, TD_Count=0, TWI=5.0)
    record = record.assign(Max_1HR=300, RH_Count=1, depth=[0.5, 0], segment=["a", "b"], event="e")
    found = floodxai.attribute_roads(trained_model=trained.model, table=record)
    assert found.table[["flooded", "compound"]].isna().all(axis=None)
    assert (found.unknown, found.not_assessed, found.fn, found.tn) == (2, 0, 1, 1)


def test_earlier_rain_is_not_the_driver_of_a_dry_day(trained, roads):
    soaked = roads.assign(**NO_RAIN | {"Max_1HR_72": 150}, Max_1TD=1.3, TD_Count=7)
    assert set(trained.model.predict(soaked)["driver"].dropna()) == {"tide"}


def test_a_model_of_reports_says_so_and_repeats_its_weakness(tmp_path):
    rows, _ = shore(0)
    reported = (rows["depth"] > 0) & (rows["segment"] == 1)
    rows = rows.drop(columns="depth").assign(reported=reported.astype(int))
    floodxai.train_road_model(table=rows, folds=2, jobs=1).model.save(tmp_path / "m.fxai")
    tonight = rows[2:30].drop(columns="reported").assign(Max_1TD=1.5)
    with pytest.warns(FloodXAIWarning, match="too few to trust"):
        found = floodxai.load_model(tmp_path / "m.fxai").predict(tonight)
    assert set(found["status"][tonight["EV"] < 0.89]) == {"tide"}
    assert set(found["status"][tonight["EV"] > 0.91]) == {"no report expected"}


def test_skill_is_given_for_rainy_and_rainless_events_apart():
    """Floods in the rain fall at random, and those of the tide do not."""
    rows, _ = shore(0)
    rainy = rows["event"] % 4 == 0
    rows.loc[rainy, ["Max_1HR", "RH_Count", "Max_1TD"]] = 10, 2, 0.5
    rows.loc[rainy, "depth"] = 0.4 * (np.random.default_rng(0).random(rainy.sum()) < 0.05)
    result = floodxai.train_road_model(table=rows, folds=2, jobs=1)
    assert result.rainless_f1 > 0.9 > 0.2 > result.rainy_f1
    assert any("In rainy events" in warning for warning in result.warnings)


def test_events_get_the_same_depths_as_a_forecast(town):
    given = {name: town / f"forecast_{name}.csv" for name in ("rain", "tide")}
    given |= {"dem": town / "dem.tif", "jobs": 1}
    rows = floodxai.road_events(segments=town / "segments.gpkg", **given).table
    tonight = floodxai.forecast_roads(roads=town / "roads.gpkg", **given).table
    depths = [t.set_index("segment")[factors.BALANCE_NAMES].dropna() for t in (rows, tonight)]
    assert (depths[0].max() > 0.3).all()
    pd.testing.assert_frame_equal(*depths, atol=0.02)


def test_a_model_that_learnt_from_the_water_balance_needs_it():
    rows, _ = shore(0)
    rows = rows.assign(sea_depth=rows["depth"] * rows["Max_1TD"], pond_depth=0.0)
    model = floodxai.train_road_model(table=rows, folds=2, jobs=1).model
    assert model.explain(rows[:5]).names[9:] == ["sea_depth", "pond_depth", "tide_excess"]
    with pytest.raises(floodxai.InputError, match="Give road-events the DEM"):
        model.predict(rows.drop(columns=factors.BALANCE_NAMES))


def test_floods_keep_growing_with_record_rain(trained, town):
    given = {name: town / f"forecast_{name}.csv" for name in ("rain", "tide")}
    given |= {"segments": town / "segments.gpkg", "dem": town / "dem.tif", "jobs": 1}
    tables = [floodxai.road_events(rain_scale=scale, **given).table for scale in (4, 8, 16)]
    counts = [trained.model.floods(rows)["flooded"].sum() for rows in tables]
    assert (np.diff(counts) > 0).all()
