"""Builds the self-contained HTML report of a run."""

import base64
import io
from typing import Any

import jinja2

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
    environment.filters.update(picture=_picture, cell=_cell)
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


def draw(figure: Figure) -> Any:
    """A matplotlib figure in the report's theme. It is not registered with pyplot."""
    import matplotlib.figure

    from floodxai.report.theme import RC_PARAMS

    with matplotlib.rc_context(RC_PARAMS):
        canvas = matplotlib.figure.Figure(figsize=figure.size_inches, layout="constrained")
        canvas.set_label(figure.caption)
        figure.draw(canvas)
    return canvas


def _picture(figure: Figure) -> str:
    if figure.svg:
        return "data:image/svg+xml;base64," + base64.b64encode(figure.svg().encode()).decode()
    import matplotlib

    from floodxai.report.theme import RC_PARAMS

    image = io.BytesIO()
    # Ticks take their style as they are drawn.
    with matplotlib.rc_context(RC_PARAMS):
        draw(figure).savefig(image, format="png", dpi=120, pil_kwargs={"compress_level": 3})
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
