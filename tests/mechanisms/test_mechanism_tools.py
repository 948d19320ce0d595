import json
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest

import floodxai
from floodxai import InputError
from floodxai.mechanisms.contributions import NETWORKS_COLUMN, SCALED_COLUMNS, WHY_COLUMNS
from floodxai.samples.mechanisms import BASINS, simulate


def test_the_sample_gets_its_planted_mechanisms(run, events, sample):
    planted = pd.read_csv(sample("mechanisms") / "planted.csv", parse_dates=["date"])
    both = events.merge(planted, on=["site", "date"], suffixes=("", "_planted"))
    assert len(both) == len(events) == run["floods"] > 200
    pure = both[both["site"].str.contains("alpine|flashy|chalk")]
    assert (pure["mechanism"] == pure["mechanism_planted"]).mean() >= 0.9
    sites = geopandas.read_file(run["output"], layer="sites").set_index("site")
    assert sites.loc[
        ["simulated_alpine", "simulated_flashy", "simulated_chalk"], "dominant"
    ].tolist() == ["snowmelt", "recent_precipitation", "antecedent_precipitation"]
    assert (sites["nse"] > sites["baseline_nse"]).all()
    assert run["median_nse"] == pytest.approx(sites["nse"].median())


def test_the_tables_add_up(run, events):
    rise = events["simulated_peak"] - events["why_base"]
    error = (events[WHY_COLUMNS].sum(axis=1) / rise - 1).abs()
    np.testing.assert_allclose(events["completeness_error"], error, atol=1e-5)
    assert error.max() < 0.01
    np.testing.assert_allclose(events[SCALED_COLUMNS].abs().sum(axis=1), 1)
    daily = pd.read_parquet(run["daily_output"]).query("days_before < 7")
    recent = daily.groupby(["site", "date"])[["why_temperature", "precipitation"]].sum()
    np.testing.assert_allclose(
        recent, events[["why_temperature_recent", "precipitation_recent"]], atol=1e-3
    )
    ratio = events["simulated_peak"] / events["observed_peak"]
    assert events["missed"].equals(~ratio.between(0.5, 1.5, "neither"))


def test_the_report_opens_with_the_finding(run):
    page = Path(run["report"]).read_text(encoding="utf-8")
    assert run.finding in page
    assert "Snowmelt: simulated_" in page


@pytest.mark.parametrize("saved", [False, True])
def test_reclustering_repeats_the_run(run, events, tmp_path, saved):
    floodxai.cluster_mechanisms(
        events=run["events"],
        trained_model=run["model_output"] if saved else None,
        use_reference=not saved,
        output=tmp_path / "sites.csv",
        events_output=tmp_path / "again.csv",
        no_report=True,
        jobs=1,
    )
    again = pd.read_csv(tmp_path / "again.csv", parse_dates=["date"])
    pd.testing.assert_frame_equal(again, events)


def test_a_region_without_snow_through_the_command_line(events, cli, tmp_path):
    warm = events[events["site"].str.contains("flashy|chalk|lowland")]
    warm[["site", "date", "snowfall", "recent_days", *WHY_COLUMNS]].to_csv(tmp_path / "warm.csv")
    done = cli(
        "cluster-mechanisms",
        "--events",
        tmp_path / "warm.csv",
        "--clusters",
        5,
        "--output",
        tmp_path / "sites.gpkg",
        "--jobs",
        1,
        "--json",
    )
    assert done.returncode == 0, done.stderr
    names = json.loads(done.stdout)["cluster_mechanisms"]
    assert len(names) == 5
    assert set(names) == {"recent_precipitation", "antecedent_precipitation"}


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("recent_days", 5, "do not compare"),
        ("why_temperature_recent", np.nan, "Row 3 of edited.csv has no why_temperature_recent"),
        (NETWORKS_COLUMN, "[[0.1,0.2", "cut short"),
    ],
)
def test_edited_events_are_refused(events, tmp_path, column, value, message):
    events.loc[1, column] = value
    events.to_csv(tmp_path / "edited.csv", index=False)
    with pytest.raises(InputError, match=message):
        floodxai.cluster_mechanisms(
            events=tmp_path / "edited.csv", output=tmp_path / "out.csv", jobs=1
        )


def test_one_good_catchment_among_unfit_ones(analyse, snowy_rows, tmp_path):
    noise = np.random.default_rng(0).permutation(snowy_rows["runoff"])
    series = pd.concat(
        [
            snowy_rows.rename(columns={"runoff": "discharge"}),
            snowy_rows[:1500].assign(site="short"),
            snowy_rows.assign(site="noise", runoff=noise),
            snowy_rows.assign(site="stuck", runoff=1.0),
        ]
    )
    result = analyse(series)
    assert result["left_out"] == {
        "noise": "held-out NSE not above 0.5",
        "short": "under 5 years of record",
        "stuck": "constant discharge",
    }
    sites = pd.read_csv(result["output"]).set_index("site")
    assert sites["dominant"].dropna().to_dict() == {"snowy": "snowmelt"}
    assert sites.loc["noise", "nse"] < 0.1
    assert set(pd.read_csv(tmp_path / "out_events.csv")["unit"]) == {"m³/s"}
    legend = json.loads((tmp_path / "out.why.json").read_text(encoding="utf-8"))
    assert legend["related"] == {"events": "out_events.csv", "daily": "out_daily.gpkg"}
    assert len(geopandas.read_file(tmp_path / "out_daily.gpkg")) == 365 * result["floods"]


def test_a_run_that_leaves_everything_out_says_so(analyse, snowy_rows):
    result = analyse(snowy_rows[:2000], min_nse=1, training_steps=10, no_report=False)
    assert "Left out: held-out NSE not above 1" in Path(result["report"]).read_text("utf-8")
    assert len(result.tables["simulated"]) == 2000 - 179
    assert result["floods"] == 0
    assert "Every catchment is left out: held-out NSE not above 1" in result.finding
    assert pd.read_csv(result["output"])["dominant"].isna().all()


def test_series_that_cannot_be_modelled_are_refused(analyse, snowy_rows):
    with pytest.raises(InputError, match=r"has 4\.1 years .* under 5 years"):
        analyse(snowy_rows[:1500])
    with pytest.raises(InputError, match="neither discharge nor runoff"):
        analyse(snowy_rows.drop(columns="runoff"))


def test_a_real_snowy_and_a_real_rainy_catchment(shared, analyse):
    chosen = [("site", "in", ["13186000", "02387000"])]
    result = analyse(
        pd.read_parquet(shared / "mopex/daily.parquet", filters=chosen),
    )
    sites = pd.read_csv(result["output"], dtype={"site": str}).set_index("site")
    assert sites["leading"].to_dict() == {
        "02387000": "recent_precipitation",
        "13186000": "snowmelt",
    }
    assert result["max_completeness_error"] < 0.01


def test_mechanisms_and_trends_in_qgis(qgis, sample, tmp_path):
    folder = sample("mechanisms")
    found = qgis.run(
        "flood_mechanisms",
        SERIES=folder / "series.csv",
        SITES=folder / "sites.csv",
        FOLDS=2,
        TRAINING_STEPS=25,
        JOBS=1,
        NO_REPORT=True,
        OUTPUT=tmp_path / "sites.gpkg",
        EVENTS=tmp_path / "events.gpkg",
    )
    assert found["MEDIAN_NSE"] > 0.8
    styles = geopandas.read_file(tmp_path / "sites.gpkg", layer="layer_styles")
    assert "Mixture: recent, snowmelt" in styles["styleQML"].iloc[0]
    qgis.run(
        "mechanism_trends", EVENTS=found["EVENTS"], NO_REPORT=True, OUTPUT=tmp_path / "trends.gpkg"
    )
    changes = geopandas.read_file(tmp_path / "trends.gpkg", layer="trends").set_index("site")
    assert changes.loc["simulated_foothills", "slope_snowmelt"] < 0
    assert changes.loc["simulated_flashy", "change"] == "none"


def test_frames_give_what_files_give_and_leave_nothing(analyse, snowy_rows, tmp_path, monkeypatch):
    from_files = analyse(snowy_rows, no_report=True)
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    sites = pd.read_csv(tmp_path / "sites.csv")
    result = floodxai.flood_mechanisms(
        series=snowy_rows, sites=sites, folds=2, training_steps=25, jobs=1
    )
    for name in ("output", "events", "daily"):
        pd.testing.assert_frame_equal(result.tables[name], from_files.tables[name])
    events = result.tables["events"]
    again = floodxai.cluster_mechanisms(events=events, trained_model=result.model, jobs=1)
    pd.testing.assert_frame_equal(again.tables["events"], events, check_dtype=False)
    trends = [floodxai.mechanism_trends(events=e) for e in (events, tmp_path / "out_events.csv")]
    pd.testing.assert_frame_equal(trends[0].table, trends[1].table)
    assert not list(Path.cwd().iterdir())


def test_a_flood_keeps_its_mechanism_whatever_else_is_in_the_run(sample, events):
    series = pd.read_csv(sample("mechanisms") / "series.csv").query("site == 'simulated_lowland'")
    sites = sample("mechanisms") / "sites.csv"
    alone = floodxai.flood_mechanisms(series=series, sites=sites, folds=2).tables["events"]
    columns = ["mechanism", "agreement", "centroid_distance", *WHY_COLUMNS]
    in_company = events.query("site == 'simulated_lowland'").reset_index()
    pd.testing.assert_frame_equal(pd.DataFrame(alone[columns]), in_company[columns])


def test_the_scores_are_those_of_the_simulated_hydrograph(run, events):
    days = pd.read_parquet(run["simulated_output"]).query("site == 'simulated_chalk'")
    scores = run.table.set_index("site").loc["simulated_chalk"]
    error = days["simulated"] - days["observed"]
    assert scores["nse"] == pytest.approx(1 - (error**2).mean() / days["observed"].var(ddof=0))
    peaks = events.merge(days.astype({"date": events["date"].dtype}), on=["site", "date"])
    np.testing.assert_allclose(peaks["held_out_peak"], peaks["simulated"], rtol=1e-6)
    bias = peaks["simulated"].sum() / peaks["observed"].sum() - 1
    assert scores["peak_bias"] == pytest.approx(bias, abs=1e-5)


def test_five_years_give_peaks_over_a_threshold_with_a_longer_memory(analyse, snowy_rows):
    result = analyse(snowy_rows[:1826], peaks_per_year=2, memory_days=500)
    found = result.tables["events"]
    assert 7 <= len(found) <= 10 and found["year"].duplicated().any()
    assert found["observed_peak"].min() == result.table["threshold"].iloc[0]
    assert len(result.tables["daily"]) == 500 * len(found)


def test_centroids_of_format_1_get_floods_explained_as_theirs_were(analyse, snowy_rows):
    warm = snowy_rows[:2000].assign(temperature=snowy_rows["temperature"] + 25)
    old = Path(__file__).parent / "data" / "centroids_v1.fxai"
    found = analyse(warm, trained_model=old, min_nse=-9, training_steps=10).tables["events"]
    assert set(found["memory_days"]) == {180} and set(found["baseline_temperature"]) == {0}


@pytest.fixture(scope="module")
def dammed():
    """A flashy river below a dam, whose releases make a few of its floods."""
    random = np.random.default_rng(3)
    rows = simulate("dammed", BASINS["flashy"], 10, random)[0]
    release = (random.random(len(rows)) < 0.01) * random.uniform(5, 45, len(rows))
    return rows.assign(runoff=rows["runoff"] + release, **{"Dam release (hm3)": release * 2})


def test_a_further_driver_is_learnt_explained_and_saved(analyse, dammed):
    without = analyse(dammed, min_nse=1, training_steps=50)
    result = analyse(dammed, drivers=["Dam release (hm3)"], training_steps=50, peaks_per_year=3)
    assert result.median_nse > max(0.85, without.median_nse + 0.2)
    found = result.tables["events"]
    released = dammed.set_index("date").loc[found["date"], "Dam release (hm3)"].to_numpy() / 2
    by_dam = released > 0.8 * found["observed_peak"]
    assert (found["mechanism"][by_dam] == "unfamiliar").mean() > 0.8
    assert (found["mechanism"][released == 0] == "recent_precipitation").mean() > 0.8
    explanation = result.model.explain(found)
    np.testing.assert_allclose(explanation.total(), found["simulated_peak"], rtol=0.01)
    last = found.iloc[-1]
    again = floodxai.explain_flood(
        trained_model=result.model, series=dammed, date=last["date"].date()
    )
    column = "why_dam_release_hm3_recent"
    assert again.table[column].iloc[0] == pytest.approx(last[column])


@pytest.mark.parametrize(
    ("driver", "message"),
    [("stage", "all but equals"), ("runoff", "name is in use"), ("wind", "no column called wind")],
)
def test_drivers_that_cannot_serve_are_refused(analyse, dammed, driver, message):
    with pytest.raises(InputError, match=message):
        analyse(dammed.assign(stage=dammed["runoff"] ** 0.4), drivers=[driver])


def test_a_page_points_to_a_mistyped_flow(analyse, snowy_rows):
    rows = snowy_rows.tail(2200).copy()
    rows.loc[rows.index[1000], "runoff"] = 500
    result = analyse(rows, no_report=False)
    report = Path(result["report"]).read_text(encoding="utf-8")
    assert f"of the squared error: {rows['date'].iloc[1000]:%Y-%m-%d}" in report


def test_a_site_keeps_its_name(snowy_rows):
    sites = pd.DataFrame({"site": ["snowy"], "name": "L'Ubaye", "latitude": 47, "longitude": -30})
    result = floodxai.flood_mechanisms(series=snowy_rows.tail(2200), sites=sites, folds=2, jobs=1)
    assert "at L'Ubaye (snowy)," in result.finding
    assert result.table["name"].tolist() == ["L'Ubaye"]
