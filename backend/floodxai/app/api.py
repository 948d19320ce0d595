"""Each tool as a Python function. They are made from the manifest, so none loads a library."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from typing import Any

from floodxai.app import manifest

_WIDTH = 96
_PYTHON_FORMS = {
    "table": "A path or a DataFrame.",
    "vector": "A path or a GeoDataFrame.",
    "raster": "A path or a DataArray.",
    "layer": "A path, a GeoDataFrame or a DataArray.",
}


def as_function(tool: Mapping[str, Any]) -> Callable[..., Any]:
    """A function of keywords that ``floodxai`` holds under the tool's name, so that it pickles."""

    def function(*, progress: Callable[[dict[str, Any]], None] | None = None, **given: Any) -> Any:
        from floodxai.app import runner
        from floodxai.runtime.feedback import to_python

        def listener(event: dict[str, Any]) -> None:
            if progress:
                progress(event)
            to_python(event)

        return runner.run(runner.load_tool(tool["name"]), given, listener, needs_outputs=False)

    keyword, empty = inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.empty
    keywords = [
        inspect.Parameter(p["name"], keyword, default=empty if is_needed(p) else p["default"])
        for p in tool["parameters"]
    ]
    keywords.append(inspect.Parameter("progress", keyword, default=None))
    function.__module__ = "floodxai"
    function.__name__ = function.__qualname__ = tool["id"]
    function.__doc__ = docstring(tool)
    function.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    return function


def is_needed(parameter: Mapping[str, Any]) -> bool:
    """In Python a result holds what was made, so no output needs a path."""
    return bool(parameter["required"] and not parameter["output"])


def trains(tool: Mapping[str, Any]) -> bool:
    return any(parameter["name"] == "model_output" for parameter in tool["parameters"])


def docstring(tool: Mapping[str, Any], *, wrapped: bool = False) -> str:
    """The help, the arguments, what is returned, a source and an example."""

    def paragraph(text: str, indent: int = 0, hanging: int = 0) -> str:
        if not wrapped:
            return " " * indent + text
        first, later = " " * indent, " " * (indent + hanging)
        return textwrap.fill(text, _WIDTH, initial_indent=first, subsequent_indent=later)

    arguments = [f"{p['name']}: {_argument_help(p)}" for p in tool["parameters"]]
    arguments.append("progress: Called with each progress event, message and warning, as a dict.")
    sections = [
        *map(paragraph, tool["help"].split("\n\n")),
        "Args:\n" + "\n".join(paragraph(line, 4, 4) for line in arguments),
        "Returns:\n" + paragraph(_returns(tool), 4),
    ]
    if tool["source"]:
        sections.append("Source:\n" + paragraph(tool["source"], 4))
    if tool["example"]:
        sections.append("Example:\n" + textwrap.indent(tool["example"], "    "))
    return "\n\n".join(sections)


def _argument_help(parameter: Mapping[str, Any]) -> str:
    form = _PYTHON_FORMS.get(parameter["kind"], "")
    if parameter.get("extensions") == [".fxai"] and not parameter["output"]:
        form = "A path or the model."
    return f"{manifest.help_text(parameter)} {form}".strip()


def _returns(tool: Mapping[str, Any]) -> str:
    def made(kind: str) -> list[str]:
        names = (p["name"] for p in tool["parameters"] if p["kind"] == f"{kind}_output")
        return [
            kind if name == "output" else f'{kind}s["{name.removesuffix("_output")}"]'
            for name in names
        ]

    held = [*made("table"), *made("raster"), *(["model"] if trains(tool) else []), *tool["results"]]
    return "A ToolResult with " + ", ".join(f"``{name}``" for name in ["finding", *held]) + "."
