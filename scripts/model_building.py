"""The vocabulary in which ``example_models`` describes a model. It runs inside QGIS."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from qgis import core
from qgis.PyQt.QtCore import QPointF

Source = core.QgsProcessingModelChildParameterSource
Types = core.Qgis.ProcessingSourceType
given, made_by = Source.fromModelParameter, Source.fromChildOutput


class Step(NamedTuple):
    """``outputs`` maps the step's outputs to their names as the model's."""

    tool: str
    label: str
    inputs: dict[str, Any]
    outputs: dict[str, str] = {}  # noqa: RUF012


def _asked(definition: Any, sample: str, optional: bool) -> Any:
    """``sample`` fills the dialog in the sample project, and nowhere else."""
    if sample:
        definition.setMetadata({"sample": sample})
    if optional:
        definition.setFlags(definition.flags() | core.Qgis.ProcessingParameterFlag.Optional)
    elif definition.defaultValue() is None:
        definition.setDescription(f"{definition.description()} [needed]")
    return definition


def raster(name: str, label: str, sample: str) -> Any:
    return _asked(core.QgsProcessingParameterRasterLayer(name, label), sample, optional=False)


def layer(
    name: str, label: str, sample: str = "", *, kind: Any = Types.Vector, optional: bool = False
) -> Any:
    return _asked(core.QgsProcessingParameterVectorLayer(name, label, [kind]), sample, optional)


def any_layer(name: str, label: str, sample: str = "") -> Any:
    """A raster or a vector layer, or none."""
    made = core.QgsProcessingParameterMapLayer(name, label, types=[Types.Raster, Types.Vector])
    return _asked(made, sample, optional=True)


def text(
    name: str, label: str, sample: str = "", *, default: str | None = None, optional: bool = False
) -> Any:
    return _asked(core.QgsProcessingParameterString(name, label, default), sample, optional)


def number(name: str, label: str) -> Any:
    kind = core.Qgis.ProcessingNumberParameterType.Double
    return _asked(core.QgsProcessingParameterNumber(name, label, kind), "", optional=True)


def advanced(definition: Any) -> Any:
    definition.setFlags(definition.flags() | core.Qgis.ProcessingParameterFlag.Advanced)
    return definition


def text_of(definition: Any) -> Any:
    """qgis_process hands a model's steps no default for an input that was left out."""
    return Source.fromExpression(f"coalesce(@{definition.name()}, '{definition.defaultValue()}')")


def file_of(name: str) -> Any:
    return Source.fromExpression(f"layer_property(@{name}, 'path')")


def save(name: str, help: str, page: str, inputs: list[Any], steps: dict[str, Step]) -> None:
    """``name`` starts with a short title and a colon. ``page`` is the manual's."""
    title = name.partition(":")[0]
    model = core.QgsProcessingModelAlgorithm(name, "Example models")
    model.setHelpContent({"ALG_DESC": help, "MANUAL_PAGE": page})
    for column, definition in enumerate(inputs):
        box = core.QgsProcessingModelParameter(definition.name())
        box.setPosition(QPointF(120 + 230 * column, 60))
        model.addModelParameter(definition, box)
    model.setParameterOrder([definition.name() for definition in inputs])
    for row, (key, step) in enumerate(steps.items()):
        child = core.QgsProcessingModelChildAlgorithm(f"floodxai:{step.tool}")
        child.setChildId(key)
        child.setDescription(step.label)
        child.setPosition(corner := QPointF(240 + 110 * row, 180 + 130 * row))
        for parameter, value in step.inputs.items():
            source = value if isinstance(value, Source) else Source.fromStaticValue(value)
            child.addParameterSources(parameter, [source])
        outputs = {}
        for column, (own, label) in enumerate(step.outputs.items(), 1):
            # The results viewer lists a report under its description.
            described = f"{title}: report" if own == "REPORT" else label
            output = outputs[label] = core.QgsProcessingModelOutput(label, described)
            output.setChildId(key)
            output.setChildOutputName(own)
            output.setPosition(corner + QPointF(60 + 220 * column, 50))
        child.setModelOutputs(outputs)
        model.addChildAlgorithm(child)
    model.setOutputOrder(
        [f"{key}:{own}" for key, step in steps.items() for own in step.outputs.values()]
    )
    model.toFile(str(Path(os.environ["MODELS"], f"{title.lower().replace(' ', '_')}.model3")))
