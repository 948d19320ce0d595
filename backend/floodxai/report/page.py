"""Builds the self-contained HTML report of a run."""

import base64
import io
import shlex
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure as Canvas

from floodxai.report.theme import RC_PARAMS
from floodxai.runtime.parameters import Parameters
from floodxai.runtime.result import Figure, Result, Table, plain
from floodxai.runtime.tool import Tool
from floodxai.version import VERSION

MAX_TABLE_ROWS = 200


def write_report(path: Path, tool: Tool, given: Parameters, result: Result) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("floodxai.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(picture=_picture, cell=_cell)
    environment.tests.update(
        figure=lambda part: isinstance(part, Figure),
        table=lambda part: isinstance(part, Table),
    )
    settings = [(d, plain(getattr(given, d["name"]))) for d in tool.declarations]
    settings = [(d, value) for d, value in settings if value not in (None, [])]
    page = environment.get_template("report.html").render(
        tool=tool,
        result=result,
        settings=settings,
        command=_command(tool, settings),
        version=VERSION,
        max_rows=MAX_TABLE_ROWS,
    )
    path.write_text(page, encoding="utf-8")


def _picture(figure: Figure) -> str:
    with matplotlib.rc_context(RC_PARAMS):
        canvas = Canvas(figsize=figure.size_inches, layout="constrained")
        figure.draw(canvas)
        image = io.BytesIO()
        canvas.savefig(image, format="png", dpi=120, pil_kwargs={"compress_level": 3})
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode("ascii")


def _cell(value: Any) -> str:
    value = plain(value)
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    if isinstance(value, float):
        if abs(value) >= 1000:
            return f"{value:,.0f}"
        return f"{value:.3f}" if 0.01 <= abs(value) < 1 else f"{value:.3g}"
    # Without a separator below 10,000, years read as years.
    return f"{value:,}" if isinstance(value, int) and abs(value) >= 10_000 else str(value)


def _command(tool: Tool, settings: list[tuple[dict[str, Any], Any]]) -> str:
    """The command that repeats the run, or nothing if it took an object that only Python has."""
    words = ["floodxai", tool.name]
    for declaration, value in settings:
        values = value if isinstance(value, list) else [value]
        if "estimator" in declaration and not set(values) <= set(declaration["choices"]):
            return ""
        name = declaration["name"].replace("_", "-")
        if value == declaration["default"]:
            continue
        if isinstance(value, bool):
            words.append(f"--{name}" if value else f"--no-{name}")
        else:
            words += [f"--{name}", *map(str, values)]
    return shlex.join(words)
