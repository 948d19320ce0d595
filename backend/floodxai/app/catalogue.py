"""Finds the tools and generates the manifest and the reference page from their declarations.

A tool is any ``floodxai/<package>/tools/<name>.py`` that declares a tool of its own name.
"""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

from floodxai.app import manifest, steps
from floodxai.runtime.result import plain
from floodxai.runtime.tool import Tool

_PACKAGE_ORDER = (
    *("samples", "system", "terrain", "susceptibility", "roads", "series"),
    *("mechanisms", "peaks", "frequency", "onset"),
)
_FRAME_NAMES = {
    "floodxai.runtime.errors": ("FloodXAIError", "FloodXAIWarning", "InputError"),
    "floodxai.app.results": ("ToolResult",),
    "floodxai.learn.trained_model": ("TrainedModel", "load_model"),
}


def discover() -> list[Tool]:
    return [
        getattr(import_module(f"floodxai.{package}.tools.{file.stem}"), file.stem)
        for package in _PACKAGE_ORDER
        for file in sorted(Path(__file__).parents[1].glob(f"{package}/tools/[a-z]*.py"))
    ]


def exports() -> dict[str, str]:
    """The public names beside the tools: those of the frame, and what each package exports."""
    names = {name: module for module, held in _FRAME_NAMES.items() for name in held}
    for module in (f"floodxai.{package}" for package in ("learn", "explain", *_PACKAGE_ORDER)):
        names |= dict.fromkeys(getattr(import_module(module), "__all__", ()), module)
    return dict(sorted(names.items()))


def manifest_text(tools: list[Tool]) -> str:
    entries = [
        {
            "name": tool.name,
            "id": tool.function.__name__,
            "module": tool.function.__module__,
            "label": tool.label,
            "group": tool.group,
            **steps.place_of(tool.name, tool.group),
            "tags": tool.tags,
            "help": tool.help,
            "source": tool.source,
            "example": tool.example,
            "results": tool.results,
            "parameters": tool.declarations,
        }
        for tool in tools
    ]
    return (
        json.dumps({"tools": plain(entries), "exports": exports()}, indent=1, ensure_ascii=False)
        + "\n"
    )


def reference_text(tools: list[Tool]) -> str:
    lines = [
        "# Tool reference",
        "",
        "Generated from the tools' declarations by `make manifest`. The option `--model-output` is",
        "`model_output` in Python and `MODEL_OUTPUT` in QGIS. Every command also takes `--json`.",
    ]
    for tool in tools:
        lines += ["", f"## {tool.name}", "", tool.help, ""]
        lines += [f"Source: {tool.source}", ""] if tool.source else []
        lines += ["| option | default | meaning |", "|---|---|---|"]
        lines += [_reference_row(declaration) for declaration in tool.declarations]
        if tool.results:
            results = "; ".join(f"`{name}` ({label})" for name, label in tool.results.items())
            lines += ["", f"Results: {results}."]
    return "\n".join(lines) + "\n"


def _reference_row(d: dict[str, Any]) -> str:
    default = "required" if d["required"] else manifest.default_text(d)
    if others := d.get("needed_unless"):
        default = "required without " + " or ".join(f"`{manifest.flag(o)}`" for o in others)
    meaning = manifest.help_text(d).replace("|", "\\|")
    many = " ..." if d["multiple"] else ""
    return f"| `{manifest.flag(d['name'])}{many}` | {default} | {meaning} |"
