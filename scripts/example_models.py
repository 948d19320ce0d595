"""Writes resources/models, a model for each question. It runs inside QGIS: make models."""

from typing import Any

from scripts.model_building import (
    Step,
    Types,
    advanced,
    any_layer,
    file_of,
    given,
    layer,
    made_by,
    number,
    raster,
    save,
    text,
    text_of,
)

_MAPPED = {
    "DEM": given("dem"),
    "INVENTORY": given("floods"),
    "INFLOWS": given("inflows"),
    "FLOOD_VALUES": given("codes"),
    "PERMANENT_WATER": given("water"),
}
_MAP = {"OUTPUT": "Susceptibility", "HATCHING_OUTPUT": "Unfamiliar land"}
_RECORDS = {"SERIES": given("series"), "SITES": given("sites")}


def _valley() -> list[Any]:
    return [
        raster("dem", "DEM", "susceptibility/dem"),
        any_layer("floods", "Past floods", "susceptibility/floods"),
        text("codes", "Their codes for flooded, if not 1", optional=True),
        any_layer("water", "Permanent water", "susceptibility/water"),
        advanced(layer("inflows", "Inflow points", kind=Types.VectorPoint, optional=True)),
    ]


def _town() -> list[Any]:
    return [
        layer("roads", "Roads", "roads/roads", kind=Types.VectorLine),
        raster("dem", "DEM", "roads/dem"),
        layer("sea", "Sea", kind=Types.VectorAnyGeometry, optional=True),
    ]


def _rivers(workflow: str) -> list[Any]:
    return [
        layer("series", "Daily series", f"{workflow}/series"),
        layer("sites", "Sites", f"{workflow}/sites"),
    ]


def _basins() -> list[Any]:
    return [
        raster("dem", "DEM", "peaks/dem"),
        layer("gauges", "Gauges", "peaks/gauges"),
        layer("series", "Their series", "peaks/series"),
        layer("outlets", "Ungauged outlets", "peaks/ungauged"),
    ]


def _delineate(label: str, outlets: str) -> Step:
    return Step("basin_descriptors", label, {"DEM": given("dem"), "OUTLETS": given(outlets)})


def susceptibility() -> None:
    explained = {
        "DEM": given("dem"),
        "INFLOWS": given("inflows"),
        "PERMANENT_WATER": given("water"),
        "TRAINED_MODEL": made_by("map", "MODEL_OUTPUT"),
    }
    steps = {
        "map": Step("map_susceptibility", "Map", _MAPPED, _MAP | {"REPORT": "Report"}),
        "why": Step("explain_susceptibility", "Explain", explained, {"OUTPUT": "Contributions"}),
    }
    help = "Which land floods, and why? The map is then ready for Explain a place."
    save("Susceptibility: map and explain", help, "susceptibility", _valley(), steps)


def exposure() -> None:
    inputs = [
        *_valley(),
        layer("assets", "Buildings, roads or sites", "susceptibility/buildings"),
        layer(
            "zones", "Zones", "susceptibility/districts", kind=Types.VectorPolygon, optional=True
        ),
        any_layer("population", "Population"),
    ]
    counted = {name.upper(): given(name) for name in ("assets", "zones", "population")}
    steps = {
        "map": Step("map_susceptibility", "Map", _MAPPED, _MAP),
        "count": Step(
            "flood_exposure",
            "Count",
            counted | {"SUSCEPTIBILITY": made_by("map", "OUTPUT")},
            {"OUTPUT": "Exposed assets", "REPORT": "Report"},
        ),
    }
    help = "Who and what lies on land that floods?"
    save("Exposure: what lies on land that floods", help, "exposure", inputs, steps)


def closures() -> None:
    inputs = [
        *_town(),
        layer("rain", "Rain forecast", "roads/forecast_rain", optional=True),
        number("rain_total", "Or: total rain in mm, over 3 hours"),
        layer("tide", "Tide forecast", "roads/forecast_tide", optional=True),
        number("tide_peak", "Or: high water in m"),
    ]
    night = {name.upper(): given(name) for name in ("roads", "dem", "rain_total", "tide_peak")}
    night |= {"WATER": given("sea"), "RAIN": file_of("rain"), "TIDE": file_of("tide")}
    outputs = {"OUTPUT": "Road forecast", "DEPTH_OUTPUT": "Greatest depth", "REPORT": "Report"}
    steps = {"forecast": Step("forecast_roads", "Forecast", night, outputs)}
    help = "Which streets close tonight? It needs rain, a tide or both, and no past floods."
    save("Closures: tonight's roads, with no past floods", help, "forecast", inputs, steps)


def roads() -> None:
    inputs = [
        *_town(),
        layer("history", "Past road events", "roads/road_events"),
        layer("rain", "Rain forecast", "roads/forecast_rain"),
        layer("tide", "Tide forecast", "roads/forecast_tide"),
    ]
    town = {"ROADS": given("roads"), "DEM": given("dem"), "WATER": given("sea")}
    night = {"SEGMENTS": made_by("cut", "OUTPUT"), "RAIN": file_of("rain"), "TIDE": file_of("tide")}
    night |= {"DEM": given("dem"), "WATER": given("sea")}
    steps = {
        "cut": Step("segment_roads", "Cut the roads", town),
        "night": Step("road_events", "Tonight's factors", night),
        "train": Step("train_road_model", "Train", {"TABLE": given("history")}),
        "map": Step(
            "attribute_roads",
            "Rain or tide",
            {
                "TRAINED_MODEL": made_by("train", "MODEL_OUTPUT"),
                "TABLE": made_by("night", "OUTPUT"),
            },
            {"OUTPUT": "Flooded roads", "REPORT": "Report"},
        ),
    }
    help = (
        "Which roads flood tonight, and by rain or by tide? It learns from past road events, which "
        "Build road events makes."
    )
    save("Roads: tonight's floods and their driver", help, "roads", inputs, steps)


def mechanisms() -> None:
    found = {"OUTPUT": "Catchments", "REPORT": "Report"}
    floods = {"EVENTS": made_by("find", "EVENTS")}
    steps = {
        "find": Step("flood_mechanisms", "Find mechanisms", _RECORDS, found),
        "trend": Step("mechanism_trends", "Test for trends", floods, {"OUTPUT": "Trends"}),
    }
    help = "What causes a river's floods, and is that changing?"
    save("Mechanisms: causes and trends", help, "mechanisms", _rivers("mechanisms"), steps)


def one_flood() -> None:
    inputs = [*_rivers("mechanisms"), text("day", "Day of the peak, as 2024-05-31", "2012-05-23")]
    flood = {
        "TRAINED_MODEL": made_by("learn", "NETWORKS_OUTPUT"),
        "SERIES": given("series"),
        "DATE": given("day"),
    }
    outputs = {"OUTPUT": "Explained floods", "REPORT": "Report"}
    steps = {
        "learn": Step("flood_mechanisms", "Learn the rivers", _RECORDS),
        "why": Step("explain_flood", "Explain the flood", flood, outputs),
    }
    save("One flood: what caused it", "What caused this flood?", "mechanisms", inputs, steps)


def peaks() -> None:
    depth = text("depth", "Design rain in mm, separated by commas", default="50, 80")
    past = {"SITES": made_by("gauged", "OUTPUT"), "SERIES": given("series")}
    design = {"SITES": made_by("new", "OUTPUT"), "DESIGN_DEPTH": text_of(depth)}
    steps = {
        "gauged": _delineate("Gauged basins", "gauges"),
        "floods": Step("flood_events", "Past storms", past),
        "train": Step("train_peak_model", "Train", {"TABLE": made_by("floods", "OUTPUT")}),
        "new": _delineate("Ungauged basins", "outlets"),
        "storms": Step("flood_events", "Design storms", design),
        "peaks": Step(
            "predict_peaks",
            "Predict",
            {
                "TRAINED_MODEL": made_by("train", "MODEL_OUTPUT"),
                "TABLE": made_by("storms", "OUTPUT"),
            },
            {"OUTPUT": "Peaks", "REPORT": "Report"},
        ),
    }
    help = "How high will a storm's peak be where there is no gauge?"
    save("Peaks: design storms in ungauged basins", help, "peaks", [*_basins(), depth], steps)


def frequency() -> None:
    steps = {
        "find": Step("flood_mechanisms", "Find mechanisms", _RECORDS),
        "fit": Step(
            "flood_frequency",
            "Fit the curves",
            _RECORDS | {"EVENTS": made_by("find", "EVENTS")},
            {"OUTPUT": "Frequency curves", "REPORT": "Report"},
        ),
    }
    name, help = (
        "Frequency: the 100-year flood and its cause",
        "How large is it, and what makes it?",
    )
    save(name, help, "frequency", _rivers("mechanisms"), steps)


def ungauged_frequency() -> None:
    gauges = {"SITES": made_by("gauged", "OUTPUT"), "SERIES": given("series")}
    steps = {
        "gauged": _delineate("Gauged basins", "gauges"),
        "train": Step("train_frequency_model", "Train", gauges),
        "new": _delineate("Ungauged basins", "outlets"),
        "curves": Step(
            "predict_frequency",
            "Predict",
            {"TRAINED_MODEL": made_by("train", "MODEL_OUTPUT"), "SITES": made_by("new", "OUTPUT")},
            {"OUTPUT": "Ungauged curves", "REPORT": "Report"},
        ),
    }
    name = "Ungauged frequency: the 100-year flood with no gauge"
    save(name, "How large is it, judged from gauged basins?", "frequency", _basins(), steps)


def onset() -> None:
    inputs = [*_rivers("onset"), text("day", "Issue date, as 2024-04-15", "2024-04-15")]
    today = _RECORDS | {
        "TRAINED_MODEL": made_by("train", "MODEL_OUTPUT"),
        "ISSUE_DATE": given("day"),
    }
    outputs = {"OUTPUT": "Onset forecast", "REPORT": "Report"}
    steps = {
        "train": Step("train_onset_model", "Train", _RECORDS),
        "forecast": Step("forecast_onset", "Forecast", today, outputs),
    }
    help = "On which day will each river start to rise?"
    save("Onset: forecast the spring rise", help, "onset", inputs, steps)


for write in (
    *(susceptibility, exposure, closures, roads, mechanisms, one_flood),
    *(peaks, frequency, ungauged_frequency, onset),
):
    write()
