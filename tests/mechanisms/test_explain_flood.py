import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import floodxai
from floodxai import InputError
from floodxai.learn.model import pack, unpack
from floodxai.mechanisms.contributions import WHY_COLUMNS

SITE = "simulated_flashy"


@pytest.fixture(scope="module")
def series(sample):
    rows = pd.read_csv(sample("mechanisms") / "series.csv", parse_dates=["date"])
    return rows[rows["date"] >= "2017"]


@pytest.fixture
def flood(events):
    return events[(events["site"] == SITE) & (events["date"].dt.year == 2019)].iloc[0]


def test_a_saved_network_repeats_the_studys_flood(run, series, flood, cli, tmp_path):
    series.to_csv(tmp_path / "series.csv", index=False)
    done = cli(
        *("explain-flood", "--trained-model", run["networks_output"], "--json"),
        *("--series", tmp_path / "series.csv", "--date", f"{flood['date']:%Y-%m-%d}"),
        *("--output", tmp_path / "flood.csv"),
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["mechanisms"][SITE] == flood["mechanism"]
    found = pd.read_csv(tmp_path / "flood.csv").set_index("site")
    columns = [*WHY_COLUMNS, "simulated_peak", "observed_peak", "agreement"]
    np.testing.assert_allclose(found.loc[SITE, columns].astype(float), flood[columns].astype(float))
    assert len(found) == 5 and not found.at[SITE, "below_floods"]


def test_a_flood_is_found_in_a_forecast_from_half_a_year_of_weather(run, series, flood):
    own = series[series["site"] == SITE].drop(columns="runoff")
    days = (own["date"] - flood["date"]).dt.days
    result = floodxai.explain_flood(
        trained_model=run.model,
        series=own[days.between(-200, -4)],
        weather_forecast=own[days.between(-5, 4)].drop(columns="site"),
        date=(flood["date"] + pd.Timedelta(days=2)).date(),
        search_days=3,
    )
    found = result.table.iloc[0]
    assert (found["date"], found["mechanism"]) == (flood["date"], flood["mechanism"])
    assert found["simulated_peak"] == pytest.approx(flood["simulated_peak"], rel=0.05)
    assert np.isnan(found["observed_peak"]) and pd.isna(found["missed"])


def test_more_rain_gives_a_higher_peak_until_it_is_called_unknown(run, series):
    own, found = series[series["site"] == SITE].drop(columns="runoff").set_index("date"), []
    own.loc["2019-05-01":"2019-06-01", "precipitation"] = 0
    for rain in (0, 30, 120, 400):
        own.loc["2019-06-01", "precipitation"] = rain
        result = floodxai.explain_flood(
            trained_model=run.model, series=own.reset_index(), date="2019-06-01"
        )
        found.append(result.table)
    found = pd.concat(found)
    assert found["simulated_peak"].is_monotonic_increasing
    assert found["beyond_training"].tolist() == [False, False, False, True]
    assert found["below_floods"].iloc[[0, 2]].tolist() == [True, False]
    assert "unknown" in result.finding and "mm/day" not in result.finding


@pytest.mark.parametrize(
    ("column", "days", "value"),
    [("precipitation", [-12], 400), ("temperature", range(-6, 1), 42), ("runoff", [0], 300)],
)
def test_whatever_exceeds_the_record_is_beyond_training(run, series, column, days, value):
    own = series[series["site"] == SITE].copy()
    job = {"trained_model": run.model, "date": "2019-06-01"}
    assert not floodxai.explain_flood(series=own, **job).beyond_training
    own.loc[(own["date"] - pd.Timestamp(job["date"])).dt.days.isin(days), column] = value
    found = floodxai.explain_flood(
        series=own if column == "runoff" else own.drop(columns="runoff"), **job
    )
    assert found.table[["beyond_training", "below_floods"]].iloc[0].tolist() == [True, False]


def test_a_search_never_settles_for_the_days_that_have_weather(run, series, flood):
    own = series[series["site"] == SITE]
    days = (own["date"] - flood["date"]).dt.days
    job = {"trained_model": run.model, "date": flood["date"].date(), "search_days": 20}
    holed = own.assign(precipitation=own["precipitation"].mask(days == -1))
    for table, message in (
        (own[days < -3], f"run from 2017-01-01 to {own['date'][days == -4].iloc[0]:%Y-%m-%d}"),
        (own[~days.between(-9, -4)], f"is missing on {own['date'][days == -4].iloc[0]:%Y-%m-%d}"),
        (holed, "precipitation is missing"),
        (holed.drop(columns="runoff"), "precipitation is missing"),
    ):
        with pytest.raises(InputError, match=message):
            floodxai.explain_flood(series=table, **job)
    cut, whole = (floodxai.explain_flood(series=own[days <= end], **job) for end in (0, 2))
    assert "may come later" in cut.finding and not whole.table["still_rising"].any()


def test_a_forecast_belongs_to_its_own_gauge(run, series):
    past, coming = series[series["date"] < "2019-06"], series[series["date"] >= "2019-06"]
    with pytest.raises(InputError, match=r"forecast \(simulated_alpine\) is in the series"):
        floodxai.explain_flood(
            trained_model=run.model,
            series=past[past["site"] == SITE],
            weather_forecast=coming[coming["site"] == "simulated_alpine"],
            date="2019-06-03",
        )


def test_what_cannot_be_explained_is_refused_with_its_cause(run, series):
    job = {"trained_model": run.model, "series": series, "date": "2019-06-01"}
    for change, message in (
        ({"trained_model": run["model_output"]}, "no networks. Give the networks_output"),
        ({"date": "2021-06-01"}, "run from 2017-01-01 to 2020-12-31"),
        ({"date": "2017-03-01"}, "180 days of unbroken weather"),
        ({"series": series.assign(site=series["site"] + "x")}, "No site of the series"),
    ):
        with pytest.raises(InputError, match=message):
            floodxai.explain_flood(**job | change)


@pytest.mark.parametrize("name", ["members", "normal", "baseline", "severest"])
def test_networks_of_the_wrong_shape_never_reach_a_kernel(run, tmp_path, name):
    with zipfile.ZipFile(run["networks_output"]) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    arrays = unpack(members["weights/0.safetensors"])
    members["weights/0.safetensors"] = pack(arrays | {name: arrays[name][..., :-1]})
    with zipfile.ZipFile(tmp_path / "cut.fxai", "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    with pytest.raises(InputError, match="networks are malformed"):
        floodxai.load_model(tmp_path / "cut.fxai")


def test_a_flood_is_explained_in_qgis(qgis, run, sample, flood, tmp_path):
    found = qgis.run(
        "explain_flood",
        TRAINED_MODEL=run["networks_output"],
        SERIES=sample("mechanisms") / "series.csv",
        DATE=f"{flood['date']:%Y-%m-%d}",
        NO_REPORT=True,
        OUTPUT=tmp_path / "flood.gpkg",
    )
    assert found["FLOODS"] == 5
    legend = json.loads((tmp_path / "flood.why.json").read_text(encoding="utf-8"))
    assert legend["related"] == {"events": "flood.gpkg", "daily": "flood_daily.gpkg"}
