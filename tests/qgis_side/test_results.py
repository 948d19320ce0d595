"""Results in the desktop: their layers, the panel and the printed page."""

from datetime import date
from pathlib import Path

import geopandas
import pandas as pd
import pytest

import floodxai

CLASSES = ["Very low", "Low", "Moderate", "High", "Very high"]


@pytest.fixture(scope="module")
def made(sample, tmp_path_factory):
    folder, town, rivers = tmp_path_factory.mktemp("made"), sample("roads"), sample("mechanisms")
    past = pd.read_csv(town / "road_events.csv")
    model = {"model_output": folder / "roads.fxai", "no_report": True}
    floodxai.train_road_model(table=past, folds=2, max_rows=2000, **model)
    wettest = past.groupby("event")["depth"].sum().nlargest(9).index[::4]
    segments = geopandas.read_file(town / "segments.gpkg", layer="segments")[
        ["segment", "geometry"]
    ]
    segments.merge(past[past["event"].isin(wettest)]).to_file(folder / "events.gpkg")
    records = {name: rivers / f"{name}.csv" for name in ("series", "sites")}
    floodxai.flood_frequency(**records, output=folder / "curves.gpkg", no_report=True)
    return folder


@pytest.fixture(scope="module")
def seen(qgis, in_desktop, sample, made):
    script = Path(__file__).with_name("results_session.py")
    released = script.parent / "data/simulated_outputs_0_1_0.zip"
    return in_desktop(qgis, script, VALLEY=sample("susceptibility"), MADE=made, RELEASED=released)


def test_a_map_lies_over_a_hillshade_and_under_points_and_nothing_buries_it(seen):
    assert [
        name for name, shown in seen("mapped")["stack"] if shown and name != "Entering rivers"
    ] == [
        "My floods",
        "Unfamiliar land",
        "Susceptibility",
        "Hillshade",
        "My DEM",
    ]
    assert ["Entering rivers", True] in seen("mapped")["stack"][:2]
    assert ["Contributions", False] in seen("mapped")["stack"]
    assert seen("mapped")["hatching"] == "LinePatternFill"
    assert seen("mapped")["legend"] == CLASSES[::-1]


def test_the_panel_opens_with_the_maps_own_class_and_folds_the_numbers(seen):
    pairs = [(CLASSES[int(code) - 1], text) for code, text in seen("cells")["classes"]]
    assert len({name for name, _ in pairs}) >= 3
    assert all(text.startswith((f"{name}: this cell is ", f"{name}.")) for name, text in pairs)
    assert {row[0] for row in seen("cells")["causes"]} == {"Height above drainage", "Steepness"}
    assert seen("cells")["folded"] == [True, True]
    assert "odds" not in seen("cells")["sentence"] + seen("cells")["details"]


def test_a_page_has_its_parts_and_keeps_a_name_as_text(seen):
    items = seen("page")["items"]
    assert {"map", "legend", "scale", "north"} <= set(items) and not seen("page")["off the page"]
    assert items["title"].replace("\u200b", "") == "Map [% 1 + 1 %]"
    assert items["skill"].startswith(f"AUC {seen('mapped')['auc']:.2f} ")
    assert "no return period" in items["caveat"] and "Rivers seem to enter" in items["caveat"]
    assert f"Page made on {date.today():%Y}" in items["date"]
    assert not {"Hillshade", "My DEM"} & set(seen("page")["legend"])
    assert "My floods" in seen("page")["drawn"] and "Entering rivers" not in seen("page")["drawn"]


def test_the_panel_clears_with_the_project(seen):
    assert seen("cleared") == [True, True, ""]


def test_a_rerun_into_the_same_file_shows_the_new_map_over_one_hillshade(seen):
    elevation, slope = seen("rerun")["values"]
    assert elevation > 90 > slope
    assert [name for name, _ in seen("rerun")["stack"]][1:] == ["Hillshade"]


def test_the_picker_draws_one_event_and_leaves_every_row_to_other_tools(seen, made):
    events = seen("events")
    flooded = floodxai.attribute_roads(
        trained_model=made / "roads.fxai", table=made / "events.gpkg"
    ).table
    assert events["first"] == flooded.groupby("event")["flooded"].sum().idxmax()
    assert events["as filtered"] == [True] * 3 and events["rows"] == len(flooded)
    assert events["last"] in events["choice"] and events["last"] in events["page"]["items"]["title"]
    assert "of the floods found" in events["page"]["items"]["skill"]


def test_a_roads_factors_are_summed_into_rain_tide_and_terrain(seen):
    causes, factors = seen("events")["causes"], seen("events")["factors"]
    assert {row[0] for row in causes} == {"Rain", "Tide", "Terrain"} and len(factors) == 10
    assert sum(row[2] for row in causes) == pytest.approx(sum(row[2] for row in factors))
    assert seen("events")["sentence"].startswith("Flooded")


def test_a_gauge_shows_its_frequency_curve_and_its_record(seen, made):
    curves = geopandas.read_file(made / "curves.gpkg", layer="curves")
    own = curves[curves["site"] == curves["site"][0]]
    assert (
        seen("curve")["curve"] == own[["return_period", "discharge", "low", "high"]].values.tolist()
    )
    assert seen("curve")["shown"] and seen("curve")["floods"] == own["years"].iloc[0]
    assert seen("curve")["sentence"].startswith("The 100-year flood is ")
    assert seen("curve")["page"]["items"]["title"] == "Frequency curves · the 100-year flood"


@pytest.mark.parametrize(
    ("file", "opening", "factors"),
    [
        ("why.tif", "Score 0.", 3),
        ("roads.gpkg", "Flooded by rain, but only with the tide: elevation is 0.99 m", 9),
        ("peaks.gpkg", "Predicted peak: 565 m³/s (90%: 348 to 790). Basin area", 18),
        ("onset.gpkg", "Onset: 2024-04-17 (90%: 2024-04-10 to 2024-05-08).", 16),
        ("catchments.gpkg", "The flood of 1979-06-06, with a peak of 27.3 mm/day", 6),
    ],
)
def test_outputs_of_release_0_1_0_open_in_the_panel(seen, file, opening, factors):
    shown = seen("released")[file]
    assert shown["sentence"].startswith(opening) and len(shown["factors"]) == factors


def test_an_output_of_release_0_1_0_keeps_its_days_and_prints_without_a_claim_of_skill(seen):
    assert seen("released")["days"] == 180
    assert seen("released")["page"]["items"]["skill"].startswith("Not recorded")


def test_a_lone_gauge_is_printed_once_by_its_name_and_among_coasts(seen):
    page = seen("lone_gauge")
    assert page["label"] == "Ubaye" and page["drawn"] == ["Frequency curves", "Countries"]


def test_exposed_points_replace_the_users_and_their_legend_has_what_occurs(seen):
    exposed = seen("exposed")
    assert exposed["ticked"]["Exposed assets"] and not exposed["ticked"]["My floods"]
    assert exposed["legend"] == [name for name in CLASSES[::-1] if name in exposed["classes"]]
    assert "[Beside the main output]" in exposed["hints"]
