import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import floodxai
from floodxai.io.vectors import read_layer
from floodxai.runtime.errors import InputError

DATA = Path(__file__).parent / "data"


@pytest.fixture
def predict(island, tmp_path):
    def run(rows=None, model=island.model, **event_options):
        table = tmp_path / "rows.csv"
        if rows is None:
            sites = island.made / "new_basins.gpkg"
            floodxai.flood_events(sites=sites, output=table, no_report=True, **event_options)
        else:
            rows.to_csv(table, index=False)
        run.result = floodxai.predict_peaks(
            trained_model=model, table=table, output=tmp_path / "peaks.csv", jobs=1, no_report=True
        )
        return pd.read_csv(tmp_path / "peaks.csv")

    return run


@pytest.fixture
def events(island):
    return pd.read_csv(island.made / "events.csv")[:20]


def test_unseen_basins_are_predicted_and_their_reasons_add_up(island, predict):
    peaks = predict(series=island.given / "ungauged_truth.csv")
    assert predict.result.median_ape < 30
    assert peaks["predicted_peak"].between(peaks["peak_low"], peaks["peak_high"]).all()
    total = np.exp(peaks.filter(like="why_").sum(axis=1))
    assert total.to_numpy() == pytest.approx(peaks["predicted_peak"], rel=1e-4)
    assert peaks["main_contributions"].str.count("×").eq(3).all()


def test_more_design_rain_gives_a_higher_peak_and_then_a_flag(predict):
    peaks = predict(design_depth=[30, 50, 70, 600])
    assert set(peaks["model_used"]) == {"no_record"}
    for _, rows in peaks.groupby("site"):
        assert (np.diff(rows["predicted_peak"]) > 0).all()
        assert rows["outside_range"].iloc[-1] and "rain_mm" in rows["outside_predictors"].iloc[-1]


def test_a_weather_record_gives_a_design_storm_its_climate(island, predict):
    peaks = predict(design_depth=60, series=island.given / "ungauged_weather.csv")
    assert peaks["model_used"].tolist() == ["design"] * 3


def test_gaps_are_flagged_and_a_row_without_area_gets_no_peak(predict, events):
    events.loc[1, "curve_number"], events.loc[2, "area_km2"] = -9999, np.nan
    peaks = predict(events.rename(columns=str.upper))
    assert peaks["outside_range"].tolist() == [False, True] + [False] * 18
    assert peaks["predicted_peak"].isna().tolist() == [False, False, True] + [False] * 17


def test_a_missing_attribute_or_another_rain_step_is_refused(predict, events):
    with pytest.raises(InputError, match="lacks these predictors of the model: curve_number"):
        predict(events.drop(columns="curve_number"))
    with pytest.raises(InputError, match="with a rain step of 24 h"):
        predict(design_depth=50, rain_step=1)


def test_names_stay_text_in_the_report(island, events, tmp_path):
    events.assign(site="<b>$x$").to_csv(tmp_path / "rows.csv", index=False)
    result = floodxai.predict_peaks(
        trained_model=island.model, table=tmp_path / "rows.csv", output=tmp_path / "p.gpkg", jobs=1
    )
    page = Path(result.report).read_text(encoding="utf-8")
    assert "&lt;b&gt;$x$" in page and "<b>" not in page
    assert read_layer(tmp_path / "p.gpkg").geom_type.eq("Point").all()


def test_a_version_1_model_keeps_its_predictions(predict):
    expected = pd.read_csv(DATA / "simulated_v1_expected.csv")
    numbers = ["predicted_peak", "peak_low", "peak_high"]
    peaks = predict(expected.drop(columns=numbers), DATA / "simulated_v1.fxai")
    pd.testing.assert_frame_equal(peaks[numbers], expected[numbers], rtol=1e-6)


@pytest.mark.parametrize(
    "damage",
    [
        lambda main: main["trend"]["terms"].pop(),
        lambda main: main["predictors"].reverse(),
        lambda main: main["typical"]["means"].pop(),
        lambda main: main["interval"].update(low=1),
    ],
)
def test_a_model_whose_parts_do_not_fit_is_refused(predict, events, tmp_path, damage):
    with (
        zipfile.ZipFile(DATA / "simulated_v1.fxai") as good,
        zipfile.ZipFile(tmp_path / "bad.fxai", "w") as bad,
    ):
        members = {name: good.read(name) for name in good.namelist()}
        card = json.loads(members["card.json"])
        damage(card["details"]["variants"]["main"])
        for name, content in (members | {"card.json": json.dumps(card)}).items():
            bad.writestr(name, content)
    with pytest.raises(InputError, match="damaged"):
        predict(events, tmp_path / "bad.fxai")


def test_a_design_storm_goes_through_qgis(qgis, island, tmp_path):
    storms, peaks = tmp_path / "storms.gpkg", tmp_path / "peaks.gpkg"
    sites = island.made / "new_basins.gpkg"
    qgis.run("flood_events", SITES=sites, DESIGN_DEPTH="50, 80", OUTPUT=storms, NO_REPORT=True)
    qgis.run("predict_peaks", TRAINED_MODEL=island.model, TABLE=storms, OUTPUT=peaks, JOBS=1)
    found = read_layer(peaks)
    assert found["storm"].tolist() == ["50 mm in 24 h", "80 mm in 24 h"] * 3
    assert (found["peak_low"] > 0).all()
