"""Builds the self-contained HTML report of a run."""

import base64
import itertools
from typing import Any
from urllib.parse import quote

import jinja2

from floodxai.report.figure_files import pack
from floodxai.runtime.result import Figure, Table, plain
from floodxai.version import VERSION

MAX_TABLE_ROWS = 200
_NOTEBOOK_TABLE_ROWS = 12


def render(result: Any, *, whole_page: bool = True) -> str:
    """The report of a ``ToolResult``: a page, or a part of one for a notebook."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("floodxai.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    numbers = itertools.count(1)
    environment.filters.update(
        packed=lambda figure: pack(figure, next(numbers)),
        picture=_picture,
        archive=_archive,
        cell=_cell,
    )
    environment.tests.update(
        figure=lambda part: isinstance(part, Figure),
        table=lambda part: isinstance(part, Table),
    )
    return environment.get_template("report.html").render(
        result=result,
        version=VERSION,
        whole_page=whole_page,
        max_rows=MAX_TABLE_ROWS if whole_page else _NOTEBOOK_TABLE_ROWS,
    )


def _picture(svg: str) -> str:
    """As text, which is a quarter shorter than Base64."""
    return "data:image/svg+xml;charset=utf-8," + quote(svg, safe=" =:/;,.()+")


def _archive(zipped: bytes) -> str:
    return "data:application/zip;base64," + base64.b64encode(zipped).decode("ascii")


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
