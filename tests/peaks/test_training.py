from types import SimpleNamespace

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import floodxai
from floodxai.io.vectors import read_layer
from floodxai.learn.validation import stratified_split
from floodxai.peaks import training
from floodxai.peaks.evaluation import conditional_bias, peak_scores
from floodxai.peaks.regression import Interval
from floodxai.peaks.trend import fit_trend
from floodxai.runtime.errors import InputError
from floodxai.series.attributes import comes_from_discharge
from floodxai.terrain import nesting


@pytest.fixture
def train(tmp_path):
    def run(events, name="events.csv", **options):
        if events is not None:
            events.to_csv(tmp_path / name, index=False)
        return floodxai.train_peak_model(
            table=tmp_path / name,
            model_output=tmp_path / "model.fxai",
            held_out_output=tmp_path / "held_out.parquet",
            **{"no_report": True, "jobs": 1, "folds": 3} | options,
        )

    return run


def test_the_sample_beats_area_alone_and_its_outputs_agree(island):
    result, held_out = island.training, pd.read_csv(island.made / "held_out.csv")
    assert result.median_ape < 0.75 * result.baseline_median_ape
    assert result.random_split_median_ape < result.median_ape
    scores = peak_scores(held_out["peak"].to_numpy(), held_out["predicted_peak"].to_numpy())
    assert scores == pytest.approx({name: result[name] for name in scores})
    inside = held_out["peak"].between(held_out["peak_low"], held_out["peak_high"])
    assert 80 < result.coverage == pytest.approx(100 * inside.mean())
    assert len(read_layer(island.made / "errors.gpkg")) == result.basins == 40
    assert "daily-mean" in result.finding and "for 1% more rain" in result.finding


def test_nested_basins_share_a_fold(island):
    basins = read_layer(island.made / "basins.gpkg")
    fold = pd.read_csv(island.made / "held_out.csv").groupby("site")["fold"].unique()
    inner, outer = basins.sindex.query(basins.geometry, "within")
    assert (inner != outer).sum() >= 3
    assert fold.map(len).eq(1).all()
    assert fold[basins["site"][inner]].tolist() == fold[basins["site"][outer]].tolist()


def test_what_is_particular_to_a_basin_cannot_be_learned_for_it(train, floods):
    quirk = np.repeat(np.random.default_rng(1).lognormal(0, 1, 20), 15)
    result = train(floods.assign(peak=floods["peak"] * quirk))
    assert result.median_ape > 1.5 * result.random_split_median_ape


def test_groups_come_from_proximity_a_column_or_polygons(train, floods, tmp_path):
    floods.loc[floods["site"] == "0101", ["latitude", "longitude"]] = 40.01, 0
    assert train(floods).basin_groups == 19
    assert (
        train(floods.assign(River=floods["site"].str[-1]), group_column="river").basin_groups == 10
    )
    boxes = [shapely.box(n // 4, 0, n // 4 + 1 - n % 4 / 10, 1) for n in range(20)]
    polygons = geopandas.GeoDataFrame({"site": floods["site"].unique()}, geometry=boxes, crs=4326)
    polygons.to_file(tmp_path / "basins.gpkg")
    assert train(floods, basins=tmp_path / "basins.gpkg").basin_groups == 5


def test_a_main_stem_gauge_does_not_swallow_every_basin():
    sites, areas = pd.Series(list("abcdef")), np.array([1000.0, 50, 40, 30, 20, 10])
    pairs = np.array([[0, 0, 0, 0, 0, 1], [1, 2, 3, 4, 5, 2]])
    assert "".join(nesting.nested_groups(sites, areas, pairs)) == "abbdef"


def test_nothing_from_discharge_predicts(train, floods):
    result = train(
        floods.assign(q_mean=floods["noise"], Lag=floods["noise"], x=floods["peak"] * 35)
    )
    assert result.predictors == ["area_km2", "latitude", "longitude", "noise", "rain_mm"]
    assert "x is the peak in another form" in result.warnings[0]
    assert result.pruned_predictors == ["area_km2", "rain_mm"]


@pytest.mark.parametrize(
    ("names", "derived"),
    [
        ("q5 Q_mean am_mean_doy runoff_ratio slope_fdc baseflow_index hfd_mean stream_elas", True),
        ("lag_h peakFlow high_q_dur dis_m3_pyr mean_annual_flood action_stage QMED", True),
        (
            "storm_runoff_mm storm_peak stormflow rainfall_runoff_ratio rain_to_peak_h Lcv HQ100",
            True,
        ),
        ("height_above_sea_level BFIHOST rain_q95 peak_intensity flow_direction SAAR6190", False),
        ("runoff_curve_number flow_distance_mean_km peak_rain_mm storm_duration_h aridity", False),
    ],
)
def test_names_tell_what_comes_from_discharge(names, derived):
    assert [name for name in names.split() if comes_from_discharge(name) != derived] == []


def test_a_messy_table_gives_the_same_model(train, floods, tmp_path):
    train(floods)
    clean = (tmp_path / "model.fxai").read_bytes()
    messy = (
        floods.sample(frac=1, random_state=1).iloc[:, ::-1].rename(columns={"rain_mm": "Rain MM"})
    )
    text = messy.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    (tmp_path / "messy.csv").write_text("\ufeffFloods of the region\n\n" + text, encoding="utf-8")
    train(None, "messy.csv")
    assert (tmp_path / "model.fxai").read_bytes() == clean


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[:20], "at least 30"),
        (lambda t: t.assign(area_km2=t["area_km2"] * 1e6), "must be in km²"),
        (lambda t: t.assign(latitude=40, longitude=0, area_km2=99), "one nested group"),
        (lambda t: t.assign(window_lag="observed"), "placed by the observed peak"),
        (lambda t: t.assign(rain_mm=["4O", *t["rain_mm"][1:]]), "has '4O' in row"),
        (lambda t: t.assign(noise=["4O", *t["noise"][1:]]), "also '4O'"),
        (lambda t: t.assign(peak=[1e5, *t["peak"][1:]]), "twice the world's record"),
        (lambda t: t.assign(peak=t["peak"] * 35, discharge_step_h=24), "than its storm brought"),
        (lambda t: t.rename(columns={"peak": "peak (buckets)"}), "states 'buckets'"),
        (lambda t: pd.concat([t, t[:1].assign(peak=1)]), "disagree about site 0100"),
    ],
)
def test_bad_tables_are_refused(train, floods, change, message):
    with pytest.raises(InputError, match=message):
        train(change(floods))


def test_undated_floods_may_share_a_peak(train, floods):
    undated = floods.drop(columns="date").assign(peak=np.ceil(floods["peak"] / 10) * 10)
    assert train(undated).events == 300


def test_catboost_learns_and_the_pruned_model_can_be_saved(train, floods):
    result = train(floods, learner="catboost", prune=True)
    assert result.predictors == ["area_km2", "rain_mm"]
    assert result.median_ape == result.pruned_median_ape < 20


def test_the_paper_preset_trains_reports_and_never_predicts_a_negative_peak(
    train, floods, tmp_path
):
    result = train(floods, preset="paper", trials=2, repeats=2, no_report=False)
    assert result.random_split_r2 > 0.6
    assert "Validation R²" in (tmp_path / "model_report.html").read_text(encoding="utf-8")
    floods.assign(rain_mm=0, area_km2=floods["area_km2"] / 50).to_csv(tmp_path / "dry.csv")
    floodxai.predict_peaks(
        trained_model=result.model_output, table=tmp_path / "dry.csv", output=tmp_path / "p.csv"
    )
    assert (pd.read_csv(tmp_path / "p.csv")["peak_low"] > 0).all()


def test_the_paper_split_is_stratified_and_its_choice_follows_the_rule():
    peak = np.random.default_rng(0).permutation(1000)
    rest, held = stratified_split(peak.astype(float), 0.15, np.random.default_rng(0))
    assert (len(rest), len(held)) == (850, 150)
    assert np.abs(np.sort(peak[held]) - np.linspace(0, 999, 150)).max() < 40
    skills = [(0.9, 0.16), (0.8, 0.14), (0.7, 0.01)]
    repeats = [SimpleNamespace(validation_r2=r2, loss=loss) for r2, loss in skills]
    assert training.choose(repeats) is repeats[1]


def test_the_trend_recovers_a_power_of_area():
    area = np.geomspace(10, 10_000, 5000)
    trend = fit_trend(area[:, None], ["area_km2"], 2 * area**0.7, np.arange(5000) // 50)
    assert np.exp(trend.total(np.array([[1e5]]))) == pytest.approx(2 * 1e5**0.7, rel=0.03)


def test_the_interval_covers_unusual_rows_as_well_as_ordinary_ones():
    random = np.random.default_rng(0)
    distance = random.uniform(0, 3, 40_000)
    errors = random.normal(0, 0.2 + 0.3 * distance)
    low, high = Interval.calibrate(errors[:20_000], distance[:20_000]).log_bounds(distance).T
    inside = pd.Series((low < errors) & (errors < high)).groupby(distance.astype(int)).mean()
    assert inside.to_numpy() == pytest.approx(0.9, abs=0.015)


def test_scores_and_conditional_bias_have_known_values():
    observed, predicted = np.full(20, 10.0), np.repeat([8.0, 15], 10)
    assert conditional_bias(np.arange(20.0), observed, predicted) == pytest.approx(
        [-20] * 5 + [50] * 5
    )
    scores = peak_scores(observed, predicted)
    assert (scores["mean_relative_error"], scores["median_ape"]) == pytest.approx((15, 35))
