"""A tool: one function, its parameters, and what the user should know about it."""

import inspect
import types
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Union, cast, get_args, get_origin, get_type_hints

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from floodxai.runtime.errors import InputError
from floodxai.runtime.parameters import Parameters, Reported
from floodxai.runtime.result import Result, in_sentence

_TYPE_NAMES = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "text",
    date: "date",
    Path: "path",
}


@dataclass(frozen=True)
class Tool:
    function: Callable[[Any], Result]
    label: str
    group: str
    tags: Sequence[str]
    results: Mapping[str, str]

    @property
    def name(self) -> str:
        return self.function.__name__.replace("_", "-")

    @property
    def help(self) -> str:
        paragraphs = (inspect.getdoc(self.function) or "").split("\n\n")
        return "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)

    @cached_property
    def parameters(self) -> type[Parameters]:
        return next(iter(get_type_hints(self.function).values()))

    @cached_property
    def declarations(self) -> list[dict[str, Any]]:
        """The parameters as plain data: inputs and settings first, the report last."""
        fields = self.parameters.model_fields
        described = [_describe(name, field) for name, field in fields.items()]
        kinds = {d["name"]: d["kind"] for d in described}
        # QGIS crashes when the parent of a field picker is a raster.
        if any(kinds[d["parent"]] not in ("table", "vector") for d in described if "parent" in d):
            raise TypeError(f"{self.name}: a column must be of a table or a vector layer")
        return sorted(described, key=lambda d: (d["output"], d["name"] in Reported.model_fields))

    def parse(self, arguments: Mapping[str, Any]) -> Parameters:
        """Check the arguments. None means unset, and one value may stand for a list of one."""
        lists = {d["name"] for d in self.declarations if d["multiple"]}
        given = {
            name: [value]
            if name in lists and isinstance(value, str | Path | int | float)
            else value
            for name, value in arguments.items()
            if value is not None
        }
        try:
            parsed = self.parameters(**given)
        except ValidationError as error:
            raise InputError(" ".join(map(self._sentence, error.errors()))) from None
        labels = {d["name"]: d["label"].partition(" (")[0] for d in self.declarations}
        for d in self.declarations:
            if "needs" in d and getattr(parsed, d["name"]) and not getattr(parsed, d["needs"]):
                raise InputError(
                    f"{d['label']} is used only together with {in_sentence(labels[d['needs']])}. "
                    "Give both, or neither."
                )
        return parsed

    def _sentence(self, problem: Mapping[str, Any]) -> str:
        if not problem["loc"]:
            return str(problem["msg"]).removeprefix("Value error, ")
        name = problem["loc"][0]
        if problem["type"] == "missing":
            return f"{self.name} needs a value for {name}."
        if problem["type"] == "extra_forbidden":
            return f"{self.name} has no setting called {name}."
        reason = (
            str(problem["msg"]).removeprefix("Value error, ").replace("Input should", "it must")
        )
        return f"{name} cannot be {problem['input']!r}: {reason.rstrip('.')}."


def tool(
    label: str, *, group: str, tags: Sequence[str] = (), results: Mapping[str, str] | None = None
) -> Callable[[Callable[[Any], Result]], Tool]:
    """Declare a tool. The function's name is the tool's, and its docstring is the help.

    Output paths reach the function already redirected to a staging folder, so it simply writes
    them. ``results`` labels the numbers in the result that QGIS models can use.
    """
    return lambda function: Tool(function, label, group, tags, results or {})


def _first_of_union(annotation: Any) -> Any:
    """The type that a command or a dialog gives. Python may also give the others."""
    if get_origin(annotation) in (Union, types.UnionType):
        return next(a for a in get_args(annotation) if a is not type(None))
    return annotation


def _describe(name: str, field: FieldInfo) -> dict[str, Any]:
    annotation = _first_of_union(field.annotation)
    multiple = get_origin(annotation) is list
    if multiple:
        annotation = _first_of_union(get_args(annotation)[0])
    choices = list(get_args(annotation)) if get_origin(annotation) is Literal else []
    details = cast(dict[str, Any], field.json_schema_extra)
    return {
        "name": name,
        "label": field.title,
        "help": field.description,
        "type": "text" if choices else _TYPE_NAMES[annotation],
        "multiple": multiple,
        "required": field.is_required(),
        "default": None if field.is_required() else field.default,
        "output": details["kind"].endswith("_output"),
        **({"choices": choices} if choices else {}),
        **details,
    }
