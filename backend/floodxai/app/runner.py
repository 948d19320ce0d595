"""Runs a tool the same way for Python, the command line and QGIS."""

import atexit
import shlex
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from floodxai.app import about, manifest
from floodxai.app.results import OnDemand, RasterOnDisk, ToolResult
from floodxai.io import frames
from floodxai.io.geopackage import is_geopackage, layer_name
from floodxai.io.outputs import write_tables
from floodxai.io.ownership import InputData
from floodxai.io.paths import all_matches, only_match, sidecar, split_layer, with_layer
from floodxai.io.places import places_table, write_places
from floodxai.io.staging import Staging, scratch_folder, staging
from floodxai.runtime import cluster, executor, feedback, workspace
from floodxai.runtime.environment import own_environment
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import InMemory, Input
from floodxai.runtime.parameters import Parameters, Reported
from floodxai.runtime.result import Result, plain
from floodxai.runtime.tool import Tool

Declaration = Mapping[str, Any]


def load_tool(name: str) -> Tool:
    for entry in manifest.tools():
        if entry["name"] == name:
            with own_environment():
                return getattr(import_module(entry["module"]), entry["id"])
    raise InputError(f"This backend has no tool called {name}. Update it to match the plugin.")


def run(
    tool: Tool,
    arguments: Mapping[str, Any],
    listener: feedback.Listener,
    *,
    needs_outputs: bool = True,
) -> ToolResult[Any]:
    """Check the arguments, call the tool, and publish what it made, whole or not at all.

    Unless it ``needs_outputs``, an output without a path is only returned.
    """
    given = tool.parse(arguments, needs_outputs=needs_outputs)
    inputs = _inputs(tool, given)
    destinations = _destinations(tool, given)
    input_data = InputData(path for path in _flat(inputs) if isinstance(path, Path))
    _check_destinations(tool, destinations, input_data)
    with (
        own_environment(),
        feedback.recording(listener) as journal,
        executor.budget(getattr(given, "jobs", None)),
        cluster.connected(getattr(given, "scheduler", None)),
        workspace.opened(getattr(given, "work_folder", None)),
        staging(input_data) as area,
        ExitStack() as temporary,
    ):
        staged = {name: area.redirect(path) for name, path in destinations.items()}
        wants_report = isinstance(given, Reported) and not given.no_report
        if wants_report and staged and "report" not in staged:
            staged["report"] = sidecar(next(iter(staged.values())), "_report.html")
        stand_ins = _stand_ins(tool, given, inputs, staged, temporary)
        axes = frames.axes_of(_flat(inputs))
        with feedback.step("", 0, 0.9):
            found = tool.function(given.model_copy(update=inputs | staged | stand_ins))
        found.sections = [*about.source_sections(inputs), *found.sections]
        with feedback.step("", 0.9, 0.95):
            staged |= write_tables(found.tables, staged)
            model_file = staged.get("model_output")
            # A tool that has two model outputs saves its own part in each.
            if found.model is not None and model_file and not model_file.exists():
                found.model.save(model_file)
            about.save(tool, found, journal.warnings, written=staged, inputs=inputs)
            for name, places in journal.places.items():
                found.tables = {**found.tables, name: places_table(places)}
                if "output" in staged:
                    staged[name] = write_places(places, beside=staged["output"])
                    path = str(area.destination(staged[name]))
                    feedback.emit({"type": "places", "label": places.label, "path": path})
        settings = _settings(tool, given)
        result: ToolResult[Any] = ToolResult(
            label=tool.label,
            found=found,
            arguments=settings,
            command=_command(tool, given, settings),
            warnings=journal.warnings,
            dropped=journal.dropped,
            outputs={
                name: str(area.destination(path))
                for name, path in staged.items()
                if name == "report" or split_layer(path)[0].exists()
            },
            layers={n: area.destination(p) for n, p in found.layers.items() if area.holds(p)},
            rasters=_rasters(tool, found, staged | stand_ins, area, axes),
        )
        if "report" in staged:
            from floodxai.report.page import render

            with feedback.step("Writing the report", 0.95, 1):
                staged["report"].write_text(render(result), encoding="utf-8")
        feedback.advance(1)
    return result


def _inputs(tool: Tool, given: Parameters) -> dict[str, Any]:
    """The inputs, with wildcards expanded and paths absolute so that none is taken for a URL."""

    def each(source: Input, label: str) -> list[Any]:
        return [source] if isinstance(source, InMemory) else all_matches(source, label)

    def one(source: Input, label: str) -> Input:
        return source if isinstance(source, InMemory) else only_match(source, label)

    return {
        d["name"]: [match for source in value for match in each(source, d["label"])]
        if d["multiple"]
        else one(value, d["label"])
        for d in tool.declarations
        if d["type"] == "path" and not d["output"] and (value := getattr(given, d["name"]))
    }


def _flat(values: Mapping[str, Any]) -> list[Any]:
    return [v for value in values.values() for v in (value if isinstance(value, list) else [value])]


def _lacks_output(tool: Tool, given: Parameters) -> bool:
    """Only Python can leave out the main output, and it then gets every raster as an array."""
    return any(d["required"] and getattr(given, d["name"]) is None for d in tool.declarations)


def _stand_ins(
    tool: Tool,
    given: Parameters,
    inputs: Mapping[str, Any],
    staged: Mapping[str, Path],
    temporary: ExitStack,
) -> dict[str, Any]:
    """Temporary files for rasters that come or go as arrays, since tools work window by window."""

    def as_file(source: Input, kind: str) -> Input:
        is_raster = kind == "raster" or frames.is_array(getattr(source, "data", None))
        if isinstance(source, Path) or not is_raster:
            return source
        return frames.raster_file(source, temporary.enter_context(scratch_folder()))

    files: dict[str, Any] = {}
    for d in tool.declarations:
        name, kind = d["name"], d["kind"]
        if kind in ("raster", "layer") and (value := inputs.get(name)):
            files[name] = (
                [as_file(v, kind) for v in value] if d["multiple"] else as_file(value, kind)
            )
        elif kind == "raster_output" and _lacks_output(tool, given) and name not in staged:
            files[name] = temporary.enter_context(scratch_folder()) / f"{name}.tif"
    return files


def _rasters(
    tool: Tool, found: Result, paths: Mapping[str, Any], area: Staging, axes: Sequence[Any]
) -> Mapping[str, Any]:
    """Those that have no destination are read now, before their files go."""
    outputs = [d["name"] for d in tool.declarations if d["kind"] == "raster_output"]
    files = {name.removesuffix("_output"): paths[name] for name in outputs if name in paths}
    makers: dict[str, Callable[[], Any]] = {}
    for name, path in (files | found.rasters).items():
        if area.holds(path) and path.exists():
            stamp = workspace.file_stamp(path)[1:3]
            makers[name] = RasterOnDisk(area.destination(path), stamp, axes)
        elif path.exists():
            makers[name] = partial(_same, frames.read_array(path, axes))
    return OnDemand(makers)


def _same(value: Any) -> Any:
    return value


def _destinations(tool: Tool, given: Parameters) -> dict[str, Path]:
    destinations = {}
    for d in (d for d in tool.declarations if d["output"]):
        if path := getattr(given, d["name"]):
            file, layer = split_layer(path)
            destinations[d["name"]] = with_layer(file.expanduser().resolve(), layer)
        elif d["kind"] == "folder_output":
            destinations[d["name"]] = _folder_until_exit()
    if isinstance(given, Reported) and given.no_report:
        destinations.pop("report", None)
    return destinations


def _folder_until_exit() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="floodxai-")).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder / "output"


def _settings(tool: Tool, given: Parameters) -> list[tuple[Declaration, Any]]:
    settings = [(d, plain(getattr(given, d["name"]))) for d in tool.declarations]
    return [(d, value) for d, value in settings if value not in (None, [])]


def _command(tool: Tool, given: Parameters, settings: list[tuple[Declaration, Any]]) -> str:
    """The command that repeats the run, or nothing if only Python could have asked for it."""
    if _lacks_output(tool, given) or any(
        isinstance(value, InMemory) for value in _flat(dict(given))
    ):
        return ""
    words = ["floodxai", tool.name]
    for declaration, value in settings:
        flag, values = manifest.flag(declaration["name"]), _flat({"": value})
        if "estimator" in declaration and not set(values) <= set(declaration["choices"]):
            return ""
        if value == declaration["default"]:
            continue
        if isinstance(value, bool):
            words.append(flag if value else f"--no-{flag[2:]}")
        else:
            words += [flag, *map(str, values)]
    return shlex.join(words)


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
