"""The peak tools and the model on frames and arrays. All but the MOPEX data are simulated."""

import pickle

import geopandas
import numpy as np
import pandas as pd
import pytest
import rioxarray
import xarray as xr

import floodxai
from floodxai.io.vectors import read_layer

PEAKS = ["predicted_peak", "peak_low", "peak_high"]


@pytest.fixture
def events(island):
    """Shuffled, with labels that repeat, a row without an area and one without a record."""
    rows = pd.read_csv(island.made / "events.csv").dropna(subset="excess_rain_mm")
    rows = rows.sample(12, random_state=0, ignore_index=True)
    rows.loc[2, "area_km2"] = rows.loc[5, "rain_before_7d_mm"] = np.nan
    return rows.set_axis(list("zzyxwvutsrqp"))


def test_the_chain_needs_no_file_and_gives_what_files_give(island, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dem, soil = (
        rioxarray.open_rasterio(island.given / f"{name}.tif", masked=True).load().rename(name)
        for name in ("dem", "curve_number")
    )
    outlets = geopandas.read_file(island.given / "gauges.gpkg")
    described = floodxai.basin_descriptors(dem=dem, outlets=outlets, rasters=soil, jobs=1)
    basins, from_file = described.table, read_layer(island.made / "basins.gpkg")
    pd.testing.assert_frame_equal(basins, from_file, check_dtype=False)

    series = pd.read_csv(island.given / "series.csv")
    floods = floodxai.flood_events(series=series, sites=basins).table
    trained = floodxai.train_peak_model(table=floods, jobs=1)
    assert trained.median_ape == pytest.approx(island.training.median_ape)
    assert list(trained.tables) == ["errors", "held_out"]
    expected = floodxai.load_model(island.model).predict(island.made / "events.csv")
    pd.testing.assert_frame_equal(trained.model.predict(floods), expected)

    gridded = floodxai.flood_events(
        series=series,
        sites=basins,
        rain_grids=xr.load_dataset(island.given / "rain.nc"),
        flow_distance=described.rasters["flow_distance"],
    ).table
    gridded, floods = (table.dropna(subset="peak") for table in (gridded, floods))
    assert gridded["rain_mm"].to_numpy() == pytest.approx(floods["rain_mm"], abs=0.05)
    assert gridded["wet_distance_mean"].notna().all()
    assert list(tmp_path.iterdir()) == []


def test_predict_and_explain_equal_the_tool_on_the_callers_index(island, events):
    model, before = pickle.loads(pickle.dumps(island.training.model)), events.copy()
    tool = floodxai.predict_peaks(trained_model=model, table=events).table.set_axis(events.index)
    peaks, why = model.predict(events), model.explain(events)
    pd.testing.assert_frame_equal(peaks, pd.DataFrame(tool[peaks.columns]))
    pd.testing.assert_frame_equal(why.to_frame(), pd.DataFrame(tool.filter(like="why_")))
    assert peaks["model_used"].iloc[[0, 2, 5]].tolist() == ["main", "", "design"]
    np.testing.assert_allclose(np.exp(why.total()), peaks["predicted_peak"], rtol=1e-4)
    assert why.to_shap().feature_names[0] == "Basin area"
    pd.testing.assert_frame_equal(events, before)


def test_the_model_converts_units_warns_and_refuses_as_the_tool_does(island, events):
    model = island.training.model
    in_inches = events.assign(rain_mm=events["rain_mm"] / 25.4)
    in_inches = in_inches.rename(columns={"rain_mm": "Rain (in)", "area_km2": "size"})
    found = model.predict(in_inches, area_column="size")
    pd.testing.assert_frame_equal(found[PEAKS], model.predict(events)[PEAKS], rtol=1e-4)
    with pytest.warns(floodxai.FloodXAIWarning, match=r"11 of 11 rows .* range \(rain_mm"):
        model.predict(events.assign(rain_mm=900))
    with pytest.raises(floodxai.InputError, match="table lacks these predictors"):
        model.explain(events.drop(columns="curve_number"))


def test_catchment_weather_takes_a_dataset_or_an_array(island):
    basins, file = read_layer(island.made / "new_basins.gpkg"), island.given / "rain.nc"
    expected = floodxai.catchment_weather(grids=file, catchments=island.made / "new_basins.gpkg")
    dataset = xr.load_dataset(file, decode_coords="all")
    halves = [dataset.isel(time=slice(1000)), dataset.isel(time=slice(1000, None))]
    for grids in (dataset, dataset["precipitation"], halves):
        found = floodxai.catchment_weather(grids=grids, catchments=basins)
        pd.testing.assert_frame_equal(found.table, expected.table)
        assert len(found.tables["sites"]) == 3
    with pytest.raises(floodxai.InputError, match="a Dataset or a DataArray, not ndarray"):
        floodxai.catchment_weather(grids=np.ones((2, 2, 2)), catchments=basins)


def test_mopex_keeps_its_skill_on_held_out_basins(shared):
    """The manual gives 25% for five folds. Two folds train on less."""
    data = shared / "mopex"
    floods = floodxai.flood_events(series=data / "daily.parquet", sites=data / "sites.csv").table
    result = floodxai.train_peak_model(table=floods, folds=2, jobs=1)
    assert result.median_ape < min(30, 0.85 * result.baseline_median_ape)
    assert 85 < result.coverage < 95 and 85 < result.design_coverage < 95
    assert 0.8 < result.design_median_ratio < 1.25 and 1.4 < result.elasticity < 2.1
