"""Runs a tool the same way for Python, the command line and QGIS."""

import inspect
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from floodxai.app import manifest
from floodxai.io.geopackage import is_geopackage, layer_name
from floodxai.io.inputs import InputData
from floodxai.io.paths import matches, sidecar, split_layer, with_layer
from floodxai.io.staging import staging
from floodxai.runtime import cluster, executor, feedback, workspace
from floodxai.runtime.environment import own_environment
from floodxai.runtime.errors import InputError
from floodxai.runtime.parameters import Parameters, Reported
from floodxai.runtime.result import Result, in_sentence
from floodxai.runtime.tool import Tool


def load_tool(name: str) -> Tool:
    for entry in manifest.tools():
        if entry["name"] == name:
            with own_environment():
                return getattr(import_module(entry["module"]), entry["id"])
    raise InputError(f"This backend has no tool called {name}. Update it to match the plugin.")


def run(tool: Tool, arguments: Mapping[str, Any], listener: feedback.Listener) -> Result:
    given = tool.parse(arguments)
    inputs = _inputs(tool, given)
    destinations = _destinations(tool, given)
    input_data = InputData(_paths(inputs))
    _check_destinations(tool, destinations, input_data)
    with (
        own_environment(),
        feedback.recording(listener) as journal,
        executor.budget(getattr(given, "jobs", None)),
        cluster.connected(getattr(given, "scheduler", None)),
        workspace.opened(getattr(given, "work_folder", None)),
        staging(input_data) as area,
    ):
        staged = {name: area.redirect(path) for name, path in destinations.items()}
        wants_report = isinstance(given, Reported) and not given.no_report
        if wants_report and staged and "report" not in staged:
            staged["report"] = sidecar(next(iter(staged.values())), "_report.html")
        with feedback.step("", 0, 0.95):
            result = tool.function(given.model_copy(update={**inputs, **staged}))
        result.warnings, result.dropped = journal.warnings, journal.dropped
        result.outputs = {
            name: str(area.destination(path))
            for name, path in staged.items()
            if name == "report" or split_layer(path)[0].exists()
        }
        result.layers = {label: area.destination(path) for label, path in result.layers.items()}
        if "report" in staged:
            from floodxai.report.page import write_report

            with feedback.step("Writing the report", 0.95, 1):
                write_report(staged["report"], tool, given, result)
        feedback.advance(1)
    return result


def as_function(name: str) -> Callable[..., Result]:
    """The tool as a Python function with keyword arguments, a signature and a docstring."""
    tool = load_tool(name)

    def function(*, progress: feedback.Listener | None = None, **arguments: Any) -> Result:
        return run(tool, arguments, progress or (lambda event: None))

    keyword, empty = inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.empty
    keywords = [
        inspect.Parameter(d["name"], keyword, default=empty if d["required"] else d["default"])
        for d in tool.declarations
    ]
    keywords.append(inspect.Parameter("progress", keyword, default=None))
    described = [f"{d['name']}: {d['help']}" for d in tool.declarations]
    described.append("progress: Called with each progress event, message and warning, as a dict.")
    function.__name__ = function.__qualname__ = tool.function.__name__
    function.__doc__ = tool.help + "\n\n" + "\n".join(described)
    function.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    return function


def _inputs(tool: Tool, given: Parameters) -> dict[str, Any]:
    """The input paths with wildcards expanded, and absolute so that none is taken for a URL."""
    return {
        d["name"]: [match for path in value for match in _matches(path, d["label"])]
        if d["multiple"]
        else _only_match(value, d["label"])
        for d in tool.declarations
        if d["type"] == "path" and not d["output"] and (value := getattr(given, d["name"]))
    }


def _matches(path: Path, label: str) -> list[Path]:
    try:
        return matches(path.expanduser().absolute())
    except InputError as error:
        raise InputError(f"{label}: {in_sentence(str(error))}") from None


def _only_match(path: Path, label: str) -> Path:
    first, *others = _matches(path, label)
    if others:
        raise InputError(
            f"{label} takes one file, but {path.name} matches {len(others) + 1}, such as "
            f"{first.name} and {others[0].name}. Name one."
        )
    return first


def _paths(inputs: dict[str, Any]) -> list[Path]:
    return [p for value in inputs.values() for p in (value if isinstance(value, list) else [value])]


def _destinations(tool: Tool, given: Parameters) -> dict[str, Path]:
    destinations = {
        d["name"]: _resolved(path)
        for d in tool.declarations
        if d["output"] and (path := getattr(given, d["name"]))
    }
    if isinstance(given, Reported) and given.no_report:
        destinations.pop("report", None)
    return destinations


def _resolved(output: Path) -> Path:
    file, layer = split_layer(output)
    return with_layer(file.expanduser().resolve(), layer)


def _check_destinations(tool: Tool, destinations: dict[str, Path], inputs: InputData) -> None:
    declared = {d["name"]: d for d in tool.declarations}
    taken: set[tuple[str, str]] = set()
    for name, path in destinations.items():
        label, extensions = declared[name]["label"], declared[name].get("extensions")
        file, _ = split_layer(path)
        if extensions and file.suffix.lower() not in extensions:
            raise InputError(f"{label}: {file.name} must end in {' or '.join(extensions)}.")
        if file.exists() and file.is_dir() == bool(extensions):
            raise InputError(f"{label}: {file} is {'a folder' if extensions else 'a file'}.")
        if inputs.holds(path):
            raise InputError(f"{label} would overwrite the input {path}. Choose another name.")
        # Layers, and files on Windows and macOS, ignore case.
        place = str(file).casefold(), layer_name(path).casefold() if is_geopackage(file) else ""
        if place in taken:
            raise InputError(f"Two outputs would be written to {file}. Give each its own name.")
        taken.add(place)
