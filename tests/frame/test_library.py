"""The package as a library: typed functions, objects in and out, and no lasting side effect."""

import inspect
import logging
import pickle
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
import rioxarray
import shapely
import xarray as xr

import floodxai
from floodxai import FloodXAIError, FloodXAIWarning, InputError
from floodxai.app import api, manifest, runner
from floodxai.io.frames import raster_file, read_array, with_index_of
from floodxai.io.outputs import TableOutput
from floodxai.io.tables import Column, read_table
from floodxai.io.vectors import read_layer
from floodxai.runtime import executor, feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.inputs import InMemory, Input
from floodxai.runtime.result import Figure, Result, Section
from floodxai.runtime.session import library_call
from floodxai.runtime.tool import tool


class Parameters(declare.Reported):
    table: Input = declare.table("Floods", "A row for each flood.")
    output: Path = declare.table_output("Peaks", "In m³/s.")
    largest_output: Path | None = declare.table_output("Largest", "One row.", None)


@tool("Peaks", group="Tests")
def peaks(p: Parameters) -> Result:
    """Reads peaks."""
    rows = read_table(p.table, {"peak": Column("number", unit="m³/s")})
    feedback.warn("Few <floods>.")
    feedback.say("Read them.")
    figure = Figure("The peaks.", lambda canvas: canvas.subplots().plot(rows["peak"]))
    tables = {
        "output": TableOutput(rows),
        "largest_output": TableOutput(lambda: rows.nlargest(1, "peak"), beside="_largest.csv"),
    }
    return Result("Two floods.", {"count": len(rows)}, [Section("Peaks", [figure])], tables=tables)


@pytest.fixture
def call(monkeypatch):
    monkeypatch.setattr(runner, "load_tool", lambda name: peaks)
    return api.as_function(manifest.tools()[0])


FLOODS = pd.DataFrame({"Peak (l/s)": [1000, 3000]}, pd.Index(["a", "b"], name="site"))


def test_a_frame_goes_through_the_checks_of_a_file_and_nothing_is_written(
    call, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    before = FLOODS.copy()
    result = call(table=FLOODS)
    assert result.table[["site", "peak"]].to_dict("list") == {"site": ["a", "b"], "peak": [1, 3]}
    assert result.tables["largest"]["site"].tolist() == ["b"]
    assert [figure.get_label() for figure in result.figures] == ["The peaks."]
    assert list(tmp_path.iterdir()) == []
    pd.testing.assert_frame_equal(FLOODS, before)
    with pytest.raises(InputError, match="table has no column called peak"):
        call(table=FLOODS.set_axis(["size"], axis=1))
    with pytest.raises(InputError, match="must be a path or a DataFrame, not ndarray"):
        call(table=np.ones(3))


def test_warnings_and_messages_use_pythons_own_channels(call, caplog):
    with caplog.at_level(logging.INFO, "floodxai"), pytest.warns(FloodXAIWarning) as seen:
        call(table=FLOODS)
    assert [(str(w.message), w.filename) for w in seen] == [("Few <floods>.", __file__)]
    assert "Read them." in caplog.messages


@pytest.mark.parametrize("mapper", [executor.map_threads, executor.map_processes])
def test_a_warning_in_a_task_reaches_the_run(mapper):
    with feedback.recording() as journal, executor.budget(2):
        list(mapper(feedback.warn, ["One.", "Two."]))
    assert sorted(journal.warnings) == ["One.", "Two."]


def test_a_result_shows_itself_and_survives_pickling(call):
    result = pickle.loads(pickle.dumps(call(table=FLOODS)))
    shown = result._repr_html_()
    assert "Two floods." in shown and "Few &lt;floods&gt;." in shown and "<img" in shown
    assert "<style" not in shown
    assert (result.count, len(result.tables["largest"])) == (2, 1)
    with pytest.raises(AttributeError, match=r"has no raster. It has: finding, count"):
        _ = result.raster


def test_rows_go_back_to_the_callers_index():
    frame = pd.DataFrame({"peak": [5, 1, 3]}, [30, 10, 20])
    rows = read_table(source := InMemory(frame, "table"), {}).sort_values("peak")
    pd.testing.assert_frame_equal(with_index_of(source, rows), frame)


def test_a_table_written_beside_the_output_is_named(call, tmp_path):
    result = call(table=FLOODS, output=tmp_path / "peaks.csv")
    assert pd.read_csv(result.largest_output)["peak"].tolist() == [3]
    assert result.tables["largest"].index.tolist() == [0]


def test_threads_that_overlap_leave_no_warning_filter():
    entered, first_has_left = [threading.Event(), threading.Event()], threading.Event()

    def fit(number):
        if number:
            entered[0].wait()
        with warnings.catch_warnings(action="ignore"):
            entered[number].set()
            (first_has_left if number else entered[1]).wait()
        first_has_left.set()

    before = list(warnings.filters)
    with library_call(), executor.budget(2):
        list(executor.map_threads(fit, [0, 1]))
    assert warnings.filters == before


def test_arrow_columns_are_read_as_others_are(tmp_path):
    times = pd.date_range("2025-07-14", periods=4, freq="h", tz="America/New_York", unit="us")
    rain = pd.DataFrame({"time": times, "rain_mm": [0, 2.5, 9, 1]}, [7, 5, 3, 1])
    rain["gauge"] = pd.array([2**60 + 1, None, 1, 1])
    arrow = rain.convert_dtypes(dtype_backend="pyarrow")
    arrow.to_parquet(tmp_path / "rain.parquet", index=False)
    for source in (InMemory(arrow, "rain"), tmp_path / "rain.parquet"):
        pd.testing.assert_frame_equal(read_layer(source), rain.reset_index(drop=True))
    assert isinstance(arrow["time"].dtype, pd.ArrowDtype)


def test_numpy_scalars_are_settings():
    sites = pd.DataFrame({"site": ["a"], "area_km2": [10]})
    storms = floodxai.flood_events(
        sites=sites, design_depth=np.float32(80), design_duration=np.int64(24)
    ).table
    assert storms["rain_mm"].tolist() == pytest.approx([80])
    day = np.datetime64("2024-04-15", "ns")
    given = {"trained_model": "m.fxai", "series": "s.csv", "issue_date": day}
    parsed = runner.load_tool("forecast-onset").parse(given, needs_outputs=False)
    assert str(parsed.issue_date) == "2024-04-15"


def test_a_dataset_has_the_index_of_its_frame_and_no_level_hides_a_column():
    source = InMemory(FLOODS.to_xarray(), "table")
    rows = with_index_of(source, read_table(source, {}))
    assert rows.index.tolist() == ["a", "b"]
    assert rows.groupby("site")["Peak (l/s)"].sum().to_dict() == {"a": 1000, "b": 3000}


def test_any_geometry_column_and_index_of_dates_will_do():
    points = geopandas.GeoSeries([shapely.Point(1, 2, 3)], crs=4326, name="shape")
    frame = geopandas.GeoDataFrame(points, geometry="shape").set_axis(
        pd.to_datetime(["2020-01-01"])
    )
    rows = read_table(InMemory(frame, "table"), {"date": Column("date")})
    assert (rows.geometry.name, rows.geometry.iloc[0]) == ("geometry", shapely.Point(1, 2))
    assert rows["date"].iloc[0] == pd.Timestamp("2020-01-01")


def test_an_array_gives_the_raster_of_its_file(sample, tmp_path):
    path, wanted = sample("susceptibility") / "dem.tif", ["slope", "elevation"]
    written = floodxai.terrain_factors(dem=path, factors=wanted, output=tmp_path / "f.tif")
    dem = rioxarray.open_rasterio(path)
    in_feet = (dem.where(dem != dem.rio.nodata) / 0.3048).assign_attrs(units="ft")
    for array in (dem, in_feet.squeeze().sortby("y").transpose("x", "y")):
        found = floodxai.terrain_factors(dem=array, factors=wanted).raster
        assert found["band"].values.tolist() == wanted and found.rio.crs == dem.rio.crs
        xr.testing.assert_allclose(found, written.raster, atol=2e-3)
    again = floodxai.terrain_factors(dem=found.sel(band="elevation"), factors="slope").raster
    np.testing.assert_allclose(again, found.sel(band="slope"), atol=1e-5)


def hill(x, y):
    heights = np.add.outer(np.arange(len(y)), np.arange(len(x))).astype("float32")
    return xr.DataArray(heights, {"y": y, "x": x}).rio.write_crs(4326)


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize("output", [None, "slope.tif"])
def test_a_raster_has_the_very_coordinates_of_its_array(tmp_path, precision, output):
    steps = np.arange(200) / 36_000
    dem = hill((-109.3 + steps).astype(precision), (40.2 + steps).astype(precision))
    path = output and tmp_path / output
    slope = floodxai.terrain_factors(dem=dem, factors="slope", output=path).raster
    assert (slope + dem).shape == dem.shape


def test_a_mask_need_not_hold_the_nodata_that_it_inherits(tmp_path):
    mask = (hill([10, 11], [1, 0]) > 0).assign_attrs(_FillValue=255)
    found = read_array(raster_file(InMemory(mask, "inventory"), tmp_path))
    assert found.to_numpy().tolist() == [[0, 1], [1, 1]]


def test_an_array_needs_cells_that_lie_evenly():
    even = np.arange(300) / 1000
    # No step is 5% longer than another, yet the middle lies more than a cell from its place.
    drifting = even * (1 + even / 15)
    with pytest.raises(InputError, match="not evenly spaced along y"):
        floodxai.terrain_factors(dem=hill(even, drifting))
    with pytest.raises(InputError, match="has no cells"):
        floodxai.terrain_factors(dem=hill(even, even).sel(y=slice(0.2, 0.1)))


def test_an_array_must_know_where_it_is():
    bare = xr.DataArray(np.ones((4, 4)), {"y": np.arange(4.0), "x": np.arange(4.0)})
    with pytest.raises(InputError, match="no coordinate reference system"):
        floodxai.terrain_factors(dem=bare)


def test_a_raster_that_was_replaced_is_not_passed_off_as_this_runs(sample, tmp_path):
    job = {"dem": sample("susceptibility") / "dem.tif", "output": tmp_path / "f.tif"}
    first = floodxai.terrain_factors(**job, factors="slope")
    floodxai.terrain_factors(**job, factors="elevation")
    with pytest.raises(FloodXAIError, match="has changed"):
        _ = first.raster


@pytest.mark.parametrize("entry", manifest.tools(), ids=lambda entry: entry["id"])
def test_every_tool_is_a_real_documented_function(entry):
    function = vars(floodxai)[entry["id"]]
    declared = [parameter["name"] for parameter in entry["parameters"]]
    assert pickle.loads(pickle.dumps(function)) is function
    assert list(inspect.signature(function).parameters) == [*declared, "progress"]
    assert function.__doc__.startswith(entry["help"])


def test_mypy_rejects_a_misspelt_argument_and_a_wrong_choice(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import floodxai\n"
        "floodxai.map_susceptibility(dem='dem.tif', inventory='floods.gpkg')\n"
        "floodxai.map_susceptibility(dem='dem.tif', inventory='floods.gpkg', sampels=9)\n"
        "floodxai.terrain_factors(dem='dem.tif', factors=['slop'])\n"
    )
    # Reading the libraries' own types would take a minute, and the stub's are enough.
    settings = "[mypy]\nfollow_imports = skip\n[mypy-floodxai]\nfollow_imports = normal\n"
    (tmp_path / "mypy.ini").write_text(settings)
    command = [sys.executable, "-m", "mypy", script]
    said = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path).stdout
    errors = [line for line in said.splitlines() if ": error:" in line]
    assert [line.split(":")[1] for line in errors] == ["3", "4"], said
    assert 'Unexpected keyword argument "sampels"' in errors[0]
