"""Runs a tool the same way for Python, the command line and QGIS."""

import inspect
import os
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from floodxai import manifest
from floodxai.io.paths import sidecar, split_layer
from floodxai.io.staging import staging
from floodxai.runtime import cluster, executor, feedback, workspace
from floodxai.runtime.errors import InputError
from floodxai.runtime.parameters import Parameters, Reported
from floodxai.runtime.result import Result
from floodxai.runtime.tool import Tool


def load_tool(name: str) -> Tool:
    # OpenMP reads this as it loads. Its threads otherwise spin while they wait, which makes
    # training many times slower whenever another program keeps a core busy.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    for entry in manifest.tools():
        if entry["name"] == name:
            return getattr(import_module(entry["module"]), entry["id"])
    raise InputError(f"This backend has no tool called {name}. Update it to match the plugin.")


def run(tool: Tool, arguments: Mapping[str, Any], listener: feedback.Listener) -> Result:
    given = tool.parse(arguments)
    inputs = _inputs(tool, given)
    destinations = _destinations(tool, given)
    _check_destinations(tool, destinations, inputs)
    with (
        feedback.recording(listener) as journal,
        executor.budget(getattr(given, "jobs", None)),
        cluster.connected(getattr(given, "scheduler", None)),
        workspace.opened(getattr(given, "work_folder", None)),
        staging() as area,
    ):
        staged = {name: area.redirect(path) for name, path in destinations.items()}
        with feedback.step("", 0, 0.95):
            result = tool.function(given.model_copy(update={**inputs, **staged}))
        result.warnings, result.dropped = journal.warnings, journal.dropped
        result.outputs = {
            name: str(path)
            for name, path in destinations.items()
            if name == "report" or split_layer(staged[name])[0].exists()
        }
        result.layers = {label: area.destination(path) for label, path in result.layers.items()}
        if "report" in staged:
            from floodxai.report.page import write_report

            with feedback.step("Writing the report", 0.95, 1):
                write_report(staged["report"], tool, given, result)
        declared = {split_layer(path)[0] for path in destinations.values()}
        files = [path for path in _paths(inputs) if not path.is_dir()]
        for _, path in area.files():
            # Declared outputs were checked before the run; these are the files beside them.
            if path not in declared and any(_same_data(path, s) for s in files):
                raise InputError(
                    f"An output would overwrite the input {path}. Choose another name."
                )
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
    """The input paths, made absolute so that no library can take one for a URL."""

    def existing(path: Path, label: str) -> Path:
        path = path.expanduser().absolute()
        if not split_layer(path)[0].exists():
            raise InputError(f"{label}: there is no file {split_layer(path)[0]}.")
        return path

    return {
        d["name"]: [existing(path, d["label"]) for path in value]
        if d["multiple"]
        else existing(value, d["label"])
        for d in tool.declarations
        if d["type"] == "path" and not d["output"] and (value := getattr(given, d["name"]))
    }


def _paths(inputs: dict[str, Any]) -> list[Path]:
    return [p for value in inputs.values() for p in (value if isinstance(value, list) else [value])]


def _destinations(tool: Tool, given: Parameters) -> dict[str, Path]:
    destinations = {
        d["name"]: path.expanduser().resolve()
        for d in tool.declarations
        if d["output"] and (path := getattr(given, d["name"]))
    }
    if isinstance(given, Reported):
        if given.no_report:
            destinations.pop("report", None)
        else:
            main_output = next(iter(destinations.values()))
            destinations.setdefault("report", sidecar(main_output, "_report.html"))
    return destinations


def _check_destinations(tool: Tool, destinations: dict[str, Path], inputs: dict[str, Any]) -> None:
    declared = {d["name"]: d for d in tool.declarations}
    taken: list[Path] = []
    for name, path in destinations.items():
        label, extensions = declared[name]["label"], declared[name].get("extensions")
        file, _ = split_layer(path)
        if extensions and file.suffix.lower() not in extensions:
            raise InputError(f"{label}: {file.name} must end in {' or '.join(extensions)}.")
        if file.exists() and file.is_dir() == bool(extensions):
            raise InputError(f"{label}: {file} is {'a folder' if extensions else 'a file'}.")
        if any(_same_data(path, source) for source in _paths(inputs)):
            raise InputError(f"{label} would overwrite the input {file}. Choose another name.")
        if any(_same_data(path, other) for other in taken):
            raise InputError(f"Two outputs would be written to {file}. Give each its own name.")
        taken.append(path)


def _same_data(output: Path, other: Path) -> bool:
    (file, layer), (other_file, other_layer) = split_layer(output), split_layer(other)
    if other_file.is_dir():
        return file.is_file() and file.is_relative_to(other_file.resolve())
    both_exist = file.exists() and other_file.exists()
    same_file = file.samefile(other_file) if both_exist else file == other_file
    own_layer = layer and layer.lower() != (other_layer or other_file.stem).lower()
    return same_file and not own_layer
