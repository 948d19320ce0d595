"""The sample from raw files to the map."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import geopandas
import pandas as pd


def test_the_tools_rebuild_the_samples_training_table(bench, town, history):
    cut, _ = bench.run("segment_roads", roads=town / "roads.gpkg", dem=town / "dem.tif")
    _, rows = bench.run(
        "road_events",
        segments=cut.output,
        rain=town / "rain.csv",
        gauges=town / "gauges.csv",
        tide=town / "tide.csv",
        depth_rasters=town / "depths",
        no_report=False,
    )
    pd.testing.assert_frame_equal(pd.DataFrame(rows[history.columns]), history, atol=2e-3)


def test_a_forecast_gives_a_styled_map_through_qgis(qgis, town, trained, tmp_path):
    tonight = qgis.run(
        "road_events",
        SEGMENTS=town / "segments.gpkg",
        RAIN=[town / "forecast_rain.csv"],
        TIDE=[town / "forecast_tide.csv"],
        TIDE_OFFSET="0.0",
        OUTPUT=tmp_path / "tonight.gpkg",
    )
    done = qgis.run(
        "attribute_roads",
        TRAINED_MODEL=trained.model_output,
        TABLE=tonight["OUTPUT"],
        JOBS=1,
        OUTPUT=tmp_path / "map.gpkg",
    )
    mapped = geopandas.read_file(done["OUTPUT"], layer="map")
    assert done["FLOODED"] == mapped["flooded"].sum() > 50
    heights = mapped.groupby("driver")["EV"].median()
    assert heights["tide"] < heights["rain"]
    with closing(sqlite3.connect(done["OUTPUT"])) as layer:
        ((style,),) = layer.execute("SELECT styleQML FROM layer_styles WHERE useAsDefault")
    assert all(f'value="{status}"' in style for status in mapped["status"].unique())


def test_the_command_line_and_its_report(cli, town, trained, history, tmp_path):
    worst = history.groupby("event")["depth"].mean().idxmax()
    rows = history[history["event"] == worst].assign(street="<b>=Quay</b>")
    rows.rename(columns=str.upper).to_csv(tmp_path / "rows.csv", sep=";", decimal=",", index=False)
    done = cli(
        *("attribute-roads", "--trained-model", trained.model_output, "--compare", "--json"),
        *("--table", tmp_path / "rows.csv", "--segments", town / "segments.gpkg"),
        *("--output", tmp_path / "map.csv", "--jobs", 1),
    )
    result, mapped = json.loads(done.stdout), pd.read_csv(tmp_path / "map.csv")
    assert list(mapped)[:5] == ["segment", "event", "probability", "flooded", "driver"]
    wet = mapped.dropna(subset="driver")
    assert result["agreement"] == (wet["driver"] == wet["driver_lime"]).mean()
    page = Path(result["report"]).read_text(encoding="utf-8")
    assert page.count("<img") == page.count("Save as SVG and CSV") == 3
    assert f"flooded from a probability of {result['threshold']:.3f}, or where" in page
    assert "&lt;b&gt;=Quay" in page
    assert "<b>=Quay" not in page
