"""A tool: one function, its parameters, and what the user should know about it."""

import difflib
import inspect
import os
import re
import textwrap
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Union, cast, get_args, get_origin, get_type_hints

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import InMemory, Input, as_builtin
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
    front: Sequence[str] = ()
    needed_unless: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.function.__name__.replace("_", "-")

    @property
    def help(self) -> str:
        return "\n\n".join(" ".join(text.split()) for text in self._section("").split("\n\n"))

    @property
    def source(self) -> str:
        return " ".join(self._section("Source").split())

    @property
    def example(self) -> str:
        return textwrap.dedent(self._section("Example")).strip()

    def _section(self, title: str) -> str:
        parts = re.split(r"\n\n(Source|Example):\n", inspect.getdoc(self.function) or "")
        return dict(zip(["", *parts[1::2]], parts[::2], strict=True)).get(title, "")

    @cached_property
    def parameters(self) -> type[Parameters]:
        return next(iter(get_type_hints(self.function).values()))

    @cached_property
    def declarations(self) -> list[dict[str, Any]]:
        """The parameters as plain data: inputs and settings first, the report last."""
        fields = self.parameters.model_fields
        described = [_describe(name, declared) for name, declared in fields.items()]
        if unknown := {*self.front, *self.needed_unless} - set(fields):
            raise TypeError(f"{self.name} has no parameter {min(unknown)}")
        for d in described:
            if self.front and not d["output"]:
                d["advanced"] = d["name"] not in self.front
            if others := self.needed_unless.get(d["name"]):
                d["needed_unless"] = list(others)
        position = {name: index for index, name in enumerate(self.front)}
        described.sort(key=lambda d: position.get(d["name"], len(position)))
        kinds = {d["name"]: d["kind"] for d in described}
        # QGIS crashes when the parent of a field picker is a raster.
        if any(kinds[d["parent"]] not in ("table", "vector") for d in described if "parent" in d):
            raise TypeError(f"{self.name}: a column must be of a table or a vector layer")
        return sorted(described, key=lambda d: (d["output"], d["name"] in Reported.model_fields))

    def parse(self, arguments: Mapping[str, Any], *, needs_outputs: bool = True) -> Parameters:
        """Check the arguments. None means unset, and one value may stand for a list of one."""
        given = {name: as_builtin(value) for name, value in arguments.items() if value is not None}
        objects = {}
        for d in (d for d in self.declarations if d["name"] in given):
            name, is_input = d["name"], d["type"] == "path" and not d["output"]
            if d["multiple"] and _is_one(given[name], is_input):
                given[name] = [given[name]]
            if d["kind"] == "folder" and isinstance(given[name], os.PathLike):
                given[name] = os.fspath(given[name])
            if is_input and (sources := _with_objects(given[name], name, d["multiple"])):
                objects[name], given[name] = sources, [name] if d["multiple"] else name
        try:
            parsed = self.parameters(**given).model_copy(update=objects)
        except ValidationError as error:
            raise InputError(" ".join(map(self._sentence, error.errors()))) from None
        for d in self.declarations:
            if needs_outputs and d["required"] and d["name"] not in given:
                raise InputError(f"{self.name} needs a value for {d['name']}.")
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
            alike = difflib.get_close_matches(name, self.parameters.model_fields, n=1)
            advice = f" Did you mean {alike[0]}?" if alike else ""
            return f"{self.name} has no setting called {name}.{advice}"
        reason = (
            str(problem["msg"]).removeprefix("Value error, ").replace("Input should", "it must")
        )
        return f"{name} cannot be {problem['input']!r}: {reason.rstrip('.')}."


def tool(
    label: str,
    *,
    group: str,
    tags: Sequence[str] = (),
    results: Mapping[str, str] | None = None,
    front: Sequence[str] = (),
    needed_unless: Mapping[str, Sequence[str]] | None = None,
) -> Callable[[Callable[[Any], Result]], Tool]:
    """Declare a tool. The function's name is the tool's, and its docstring is the help.

    The docstring ends with the sections ``Source:`` and ``Example:``, for Python. The function
    returns its tables and its model. It writes only rasters, whose paths reach it already
    redirected to a staging folder. ``results`` labels the numbers that QGIS models can use.

    A dialog has at most seven inputs in front. ``front`` names them in order, where tools share
    their parameters. ``needed_unless`` maps an input that the tool needs to those that can take its
    place, so that the dialog does not call it optional.
    """
    return lambda function: Tool(
        function, label, group, tags, results or {}, front, needed_unless or {}
    )


def _is_one(value: object, is_input: bool) -> bool:
    if is_input:
        return not isinstance(value, list | tuple | Iterator)
    return isinstance(value, str | int | float)


def _with_objects(value: Any, name: str, multiple: bool) -> Input | list[Input]:
    """An input's value, with whatever is not a path marked as being in memory."""

    def source(item: Any, called: str) -> Input:
        if isinstance(item, str | os.PathLike):
            return Path(item)
        return item if isinstance(item, InMemory) else InMemory(item, called)

    if not multiple:
        return source(value, name)
    items = list(value)
    numbers = [f"_{index + 1}" if len(items) > 1 else "" for index in range(len(items))]
    return [source(item, name + number) for item, number in zip(items, numbers, strict=True)]


def _first_of_union(annotation: Any) -> Any:
    """The type that a command or a dialog gives. Python may also give the others."""
    if get_origin(annotation) in (Union, types.UnionType):
        return next(a for a in get_args(annotation) if a is not type(None))
    return annotation


def _describe(name: str, info: FieldInfo) -> dict[str, Any]:
    annotation = _first_of_union(info.annotation)
    multiple = get_origin(annotation) is list
    if multiple:
        annotation = _first_of_union(get_args(annotation)[0])
    choices = list(get_args(annotation)) if get_origin(annotation) is Literal else []
    details = cast(dict[str, Any], info.json_schema_extra)
    return {
        "name": name,
        "label": info.title,
        "help": info.description,
        "type": "text" if choices else _TYPE_NAMES[annotation],
        "multiple": multiple,
        "required": info.is_required(),
        "default": None if info.is_required() else info.default,
        "output": details["kind"].endswith("_output"),
        **({"choices": choices} if choices else {}),
        **details,
    }
