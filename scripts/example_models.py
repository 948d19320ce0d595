"""Writes resources/models. It runs inside QGIS: make models.

The inputs' defaults are the layers of the sample project.
"""

import os
from pathlib import Path
from typing import Any, NamedTuple

from qgis import core
from qgis.PyQt.QtCore import QPointF

FOLDER = Path(os.environ["MODELS"])
Source = core.QgsProcessingModelChildParameterSource


class Step(NamedTuple):
    """``outputs`` maps the step's outputs to their names as the model's."""

    algorithm: str
    label: str
    inputs: dict[str, Any]
    outputs: dict[str, str] = {}  # noqa: RUF012


def raster(name: str, label: str, default: str) -> Any:
    return core.QgsProcessingParameterRasterLayer(name, label, default)


def layer(name: str, label: str, default: str) -> Any:
    return core.QgsProcessingParameterVectorLayer(
        name, label, [core.Qgis.ProcessingSourceType.Vector], default
    )


given, made_by = Source.fromModelParameter, Source.fromChildOutput


def text_of(definition: Any) -> Any:
    """qgis_process hands a model's steps no default for an input that was left out."""
    return Source.fromExpression(f"coalesce(@{definition.name()}, '{definition.defaultValue()}')")


def file_of(name: str) -> Any:
    return Source.fromExpression(f"layer_property(@{name}, 'path')")


def save(name: str, help: str, inputs: list[Any], steps: dict[str, Step]) -> None:
    model = core.QgsProcessingModelAlgorithm(name, "Example models")
    model.setHelpContent({"ALG_DESC": f"{help} The defaults are the layers of the sample project."})
    for column, definition in enumerate(inputs):
        box = core.QgsProcessingModelParameter(definition.name())
        box.setPosition(QPointF(120 + 230 * column, 60))
        model.addModelParameter(definition, box)
    model.setParameterOrder([definition.name() for definition in inputs])
    for row, (key, step) in enumerate(steps.items()):
        child = core.QgsProcessingModelChildAlgorithm(
            step.algorithm if ":" in step.algorithm else f"floodxai:{step.algorithm}"
        )
        child.setChildId(key)
        child.setDescription(step.label)
        child.setPosition(corner := QPointF(240 + 110 * row, 180 + 130 * row))
        for parameter, value in step.inputs.items():
            source = value if isinstance(value, Source) else Source.fromStaticValue(value)
            child.addParameterSources(parameter, [source])
        outputs = {}
        for column, (own, label) in enumerate(step.outputs.items(), 1):
            output = outputs[label] = core.QgsProcessingModelOutput(label, label)
            output.setChildId(key)
            output.setChildOutputName(own)
            output.setPosition(corner + QPointF(60 + 220 * column, 50))
        child.setModelOutputs(outputs)
        model.addChildAlgorithm(child)
    model.toFile(str(FOLDER / f"{name.split(':')[0].lower().replace(' ', '_')}.model3"))


def susceptibility() -> None:
    inputs = [
        raster("dem", "DEM", "susceptibility/dem"),
        layer("floods", "Past floods", "susceptibility/floods"),
        layer("water", "Permanent water", "susceptibility/water"),
    ]
    area = {"DEM": given("dem")}
    floods = {"INVENTORY": made_by("repair", "OUTPUT"), "PERMANENT_WATER": given("water")}
    steps = {
        "repair": Step("native:fixgeometries", "Repair the floods", {"INPUT": given("floods")}),
        "map": Step(
            "map_susceptibility",
            "Map",
            area | floods,
            {"OUTPUT": "Susceptibility", "REPORT": "Report"},
        ),
        "why": Step(
            "explain_susceptibility",
            "Explain",
            area | {"TRAINED_MODEL": made_by("map", "MODEL_OUTPUT")},
            {"OUTPUT": "Contributions"},
        ),
    }
    save(
        "Susceptibility: map and explain",
        "Maps flood susceptibility, ready for Explain a place.",
        inputs,
        steps,
    )


def roads() -> None:
    inputs = [
        layer("roads", "Roads", "roads/roads"),
        raster("dem", "DEM", "roads/dem"),
        layer("history", "Past road events", "roads/road_events"),
        layer("rain", "Rain forecast", "roads/forecast_rain"),
        layer("tide", "Tide forecast", "roads/forecast_tide"),
    ]
    night = {"SEGMENTS": made_by("cut", "OUTPUT"), "RAIN": file_of("rain"), "TIDE": file_of("tide")}
    forecast = {
        "TRAINED_MODEL": made_by("train", "MODEL_OUTPUT"),
        "TABLE": made_by("night", "OUTPUT"),
    }
    steps = {
        "cut": Step(
            "segment_roads", "Cut the roads", {"ROADS": given("roads"), "DEM": given("dem")}
        ),
        "night": Step("road_events", "Tonight's factors", night),
        "train": Step("train_road_model", "Train", {"TABLE": given("history")}),
        "map": Step(
            "attribute_roads",
            "Rain or tide",
            forecast,
            {"OUTPUT": "Flooded roads", "REPORT": "Report"},
        ),
    }
    save(
        "Roads: tonight's floods and their driver",
        "Maps the roads that a forecast floods.",
        inputs,
        steps,
    )


def mechanisms() -> None:
    inputs = [
        layer("series", "Daily series", "mechanisms/series"),
        layer("sites", "Sites", "mechanisms/sites"),
    ]
    records = {"SERIES": given("series"), "SITES": given("sites")}
    steps = {
        "find": Step(
            "flood_mechanisms",
            "Find mechanisms",
            records,
            {"OUTPUT": "Catchments", "REPORT": "Report"},
        ),
        "trend": Step(
            "mechanism_trends",
            "Test for trends",
            {"EVENTS": made_by("find", "EVENTS")},
            {"OUTPUT": "Trends"},
        ),
    }
    save(
        "Mechanisms: causes and trends",
        "Finds what causes floods, and whether that is changing.",
        inputs,
        steps,
    )


def peaks() -> None:
    inputs = [
        raster("dem", "DEM", "peaks/dem"),
        layer("gauges", "Gauges", "peaks/gauges"),
        layer("series", "Their series", "peaks/series"),
        layer("outlets", "Ungauged outlets", "peaks/ungauged"),
        core.QgsProcessingParameterString(
            "depth", "Design rain in mm, separated by commas", "50, 80"
        ),
    ]
    forecast = {
        "TRAINED_MODEL": made_by("train", "MODEL_OUTPUT"),
        "TABLE": made_by("storms", "OUTPUT"),
    }
    steps = {
        "gauged": Step(
            "basin_descriptors", "Gauged basins", {"DEM": given("dem"), "OUTLETS": given("gauges")}
        ),
        "floods": Step(
            "flood_events",
            "Past floods",
            {"SITES": made_by("gauged", "OUTPUT"), "SERIES": given("series")},
        ),
        "train": Step("train_peak_model", "Train", {"TABLE": made_by("floods", "OUTPUT")}),
        "new": Step(
            "basin_descriptors",
            "Ungauged basins",
            {"DEM": given("dem"), "OUTLETS": given("outlets")},
        ),
        "storms": Step(
            "flood_events",
            "Design storms",
            {"SITES": made_by("new", "OUTPUT"), "DESIGN_DEPTH": text_of(inputs[-1])},
        ),
        "peaks": Step(
            "predict_peaks", "Predict", forecast, {"OUTPUT": "Peaks", "REPORT": "Report"}
        ),
    }
    save(
        "Peaks: design storms in ungauged basins",
        "Predicts peak discharge where there is no gauge.",
        inputs,
        steps,
    )


def onset() -> None:
    inputs = [
        layer("series", "Daily series", "onset/series"),
        layer("sites", "Gauges", "onset/sites"),
        core.QgsProcessingParameterString("day", "Issue date", "2024-04-15"),
    ]
    records = {"SERIES": given("series"), "SITES": given("sites")}
    forecast = records | {
        "TRAINED_MODEL": made_by("train", "MODEL_OUTPUT"),
        "ISSUE_DATE": text_of(inputs[-1]),
    }
    steps = {
        "train": Step("train_onset_model", "Train", records),
        "forecast": Step(
            "forecast_onset", "Forecast", forecast, {"OUTPUT": "Onset forecast", "REPORT": "Report"}
        ),
    }
    save(
        "Onset: forecast the spring rise",
        "Forecasts the day on which each gauge starts to rise.",
        inputs,
        steps,
    )


FOLDER.mkdir(exist_ok=True)
for write in (susceptibility, roads, mechanisms, peaks, onset):
    write()
