import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import floodxai
from floodxai import FrequencyModel, InputError

DATA = Path(__file__).parent / "data"
NEW = pd.DataFrame(
    {"site": ["east", "west"], "latitude": 47.0, "longitude": [6.0, 1.0]}
    | {"area_km2": 100.0, "rain_mm": 1000.0, "forest": 0.5}
)


def test_it_beats_a_power_law_and_finds_the_true_floods(trained):
    assert trained.median_ape < 0.9 * trained.power_law_median_ape
    assert 80 <= trained.coverage <= 98
    median = trained.model.predict(NEW, return_periods=[2])["discharge"]
    assert median.tolist() == pytest.approx(0.4 * 100**0.8 * 1.11 * np.array([2.5, 1]), rel=0.2)


def test_a_held_out_flood_owes_nothing_to_its_group(region):
    sites, peaks = region
    sites = sites.assign(basin_group=np.arange(80) // 4)
    changed = peaks.assign(peak=np.where(peaks["site"] < "004", 3, 1) * peaks["peak"])
    before, after = (
        floodxai.train_frequency_model(peaks=own, sites=sites, folds=2).tables["held_out"][:28]
        for own in (peaks, changed)
    )
    # The bound on growth is the whole region's, and a multiple of the floods leaves it alone.
    assert after["discharge"].tolist() == pytest.approx(before["discharge"].tolist())
    assert after["with_donors"].tolist() != pytest.approx(before["with_donors"].tolist())


def test_the_last_bit_of_the_floods_does_not_change_the_trees(region):
    sites, peaks = region
    noise = np.random.default_rng(0).normal(1, 1e-15, len(peaks))
    one, other = (
        floodxai.train_frequency_model(peaks=own, sites=sites, folds=2).model.weights
        for own in (peaks, peaks.assign(peak=peaks["peak"] * noise))
    )
    assert all(one[name].to_bytes() == other[name].to_bytes() for name in one)


def test_a_donor_pulls_its_neighbour_towards_its_own_floods(region):
    sites, peaks = region
    # Floods vary from valley to valley, and each valley has two gauges.
    twins = pd.concat([sites[:40], sites[:40].assign(site=sites["site"][40:].to_numpy())])
    twins["latitude"] += np.repeat([0, 0.01], 40)
    valley = np.repeat(np.random.default_rng(1).lognormal(0, 0.4, 40), 40)
    first = peaks[:1600].assign(peak=peaks["peak"][:1600] * valley)
    both = pd.concat([first, first.assign(site=peaks["site"][1600:].to_numpy())])
    result = floodxai.train_frequency_model(peaks=both, sites=twins)
    assert result.basin_groups <= 40
    assert result.donor_median_ape < 0.3 * result.median_ape


@given(st.floats(3, 5000), st.floats(1, 9000), st.floats(40, 54), st.floats(-4, 13))
def test_curves_never_cross_and_reasons_add_up_even_beyond_the_gauges(
    trained, area, rain, north, east
):
    site = NEW[:1].assign(area_km2=area, rain_mm=rain, latitude=north, longitude=east)
    periods = {"return_periods": [1.01, 1.5, 2, 3, 30, 99, 100, 750, 10_000]}
    curve = trained.model.predict(site, **periods)[["low", "discharge", "high"]].to_numpy()
    assert (np.diff(curve, axis=1) > 0).all()
    assert (np.diff(curve, axis=0) >= -1e-9).all()
    assert (np.diff(curve[:, 1]) > 0).all()
    assert np.exp(trained.model.explain(site, **periods).total()) == pytest.approx(
        curve[:, 1], 1e-5
    )


def test_beyond_the_gauges_floods_keep_growing_and_then_are_unknown(trained, region):
    areas = region[0]["area_km2"].max() * np.array([0.5, 2, 8, 20, np.nan])
    sites = NEW.loc[[0] * 5].assign(site=list("abcde"), area_km2=areas)
    result = floodxai.predict_frequency(trained_model=trained.model, sites=sites)
    rare = result.table.query("return_period == 100")
    powers = np.diff(np.log(rare["discharge"][:3])) / np.log(4)
    assert ((powers > 0.55) & (powers < 1)).all()
    assert rare["outside_range"].tolist() == [False, True, True, True, True]
    assert rare["discharge"].isna().tolist() == [False, False, False, True, True]
    assert "The floods of d, e are unknown" in result.warnings[0]


def test_another_continent_is_unknown(trained):
    curves = trained.model.predict(NEW.assign(latitude=[47, -30]), return_periods=[100])
    assert curves["discharge"].isna().tolist() == [False, True]
    with pytest.raises(InputError, match="far outside the region"):
        trained.model.predict(NEW.assign(longitude=140))


def test_a_missing_predictor_widens_the_interval(trained):
    known, lacking = (trained.model.predict(own) for own in (NEW, NEW.assign(rain_mm=np.nan)))
    assert (lacking.eval("high / low") > known.eval("high / low")).all()
    assert set(lacking["outside_predictors"]) == {"rain_mm"}
    with pytest.raises(InputError, match="lacks these predictors of the model: rain_mm"):
        trained.model.predict(NEW.drop(columns="rain_mm"))


def test_statistics_of_the_floods_never_predict_whatever_their_names(region):
    sites, peaks = region
    peaks = peaks[peaks["date"].dt.year < 2000 + peaks["site"].astype(int) % 20]
    own = floodxai.flood_frequency(peaks=peaks).tables["summary"]
    leaky = sites.assign(a=own["median_flood"], b=own["q100"] / own["q2"], n=own["years"])
    result = floodxai.train_frequency_model(peaks=peaks, sites=leaky, folds=2)
    assert result.predictors == ["area_km2", "forest", "latitude", "longitude", "rain_mm"]


def test_a_table_without_positions_still_trains(region):
    sites, peaks = region
    result = floodxai.train_frequency_model(
        peaks=peaks,
        sites=sites[["site", "area_km2", "forest"]].rename(columns={"area_km2": "A"}),
        area_column="A",
        predictors=["A"],
        folds=2,
    )
    assert result.predictors == ["area_km2"]
    assert len(result.figures) == 2
    curves = floodxai.predict_frequency(trained_model=result.model, sites=NEW).table
    assert set(curves["donors"]) == {""}
    assert curves["why_donors"].abs().max() < 1e-9


def test_too_few_gauges_are_refused(region):
    sites, peaks = region
    with pytest.raises(InputError, match="give 9 gauges"):
        floodxai.train_frequency_model(peaks=peaks, sites=sites[:9])


def test_the_tool_and_a_saved_model_agree(trained, tmp_path):
    trained.model.save(tmp_path / "model.fxai")
    table = floodxai.predict_frequency(trained_model=tmp_path / "model.fxai", sites=NEW).table
    expected = trained.model.predict(NEW)
    pd.testing.assert_frame_equal(pd.DataFrame(table[list(expected)]), expected)
    assert np.exp(table.filter(like="why_").sum(axis=1)).tolist() == pytest.approx(
        table["discharge"].tolist(), 1e-5
    )


def test_a_stored_model_gives_what_it_gave():
    curves = FrequencyModel.load(DATA / "simulated.fxai").predict(NEW)
    expected = pd.read_csv(DATA / "simulated_expected.csv")
    pd.testing.assert_frame_equal(curves[list(expected)], expected, check_dtype=False)


def test_a_damaged_model_is_refused(tmp_path):
    with zipfile.ZipFile(DATA / "simulated.fxai") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    card = json.loads(members["card.json"])
    card["details"]["regression"]["index"]["relevances"].pop()
    with zipfile.ZipFile(tmp_path / "cut.fxai", "w") as archive:
        for name, content in (members | {"card.json": json.dumps(card)}).items():
            archive.writestr(name, content)
    with pytest.raises(InputError, match="damaged: its parts do not fit"):
        FrequencyModel.load(tmp_path / "cut.fxai")
