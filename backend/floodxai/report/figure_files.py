"""Draws a report's figure, and gives it as SVG with its data as CSV."""

import io
import math
import re
import tempfile
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from floodxai.io.csv_writing import write_csv
from floodxai.runtime.result import Figure

# What a page carries of each figure. More would make it slow to write, to send and to open.
MOST_PAGE_ROWS, _MOST_PAGE_MARKS, _VERTICES_PER_MARK = 25_000, 2_000, 10
_PAGE_DPI, _PRINT_DPI = 130, 300
# Users' names may hold control characters, and one of them makes an SVG unreadable.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Packed(NamedTuple):
    """A figure for a page: its picture, and a zip of that and of one in ``stride`` rows of data."""

    name: str
    svg: str
    archive: bytes
    stride: int


def draw(figure: Figure) -> Any:
    """A matplotlib figure in the report's theme. It is not registered with pyplot."""
    import matplotlib.figure

    from floodxai.report.theme import RC_PARAMS

    with matplotlib.rc_context(RC_PARAMS):
        canvas = matplotlib.figure.Figure(figsize=figure.size_inches, layout="constrained")
        canvas.set_label(figure.caption)
        figure.draw(canvas)
    return canvas


def save(figure: Figure, number: int, folder: Path) -> list[Path]:
    """Write the picture, with every mark as a shape, and all its data."""
    svg, values, _ = _rendered(figure, for_page=False)
    picture, table = (folder / f"{_name(figure, number)}.{kind}" for kind in ("svg", "csv"))
    picture.write_text(svg, encoding="utf-8")
    write_csv(_rounded(values), table)
    return [picture, table]


def pack(figure: Figure, number: int) -> Packed:
    """Crowds of marks become an image under the picture's axes and text."""
    svg, values, stride = _rendered(figure, for_page=True)
    name = _name(figure, number)
    with tempfile.TemporaryDirectory() as folder:
        write_csv(_rounded(values), table := Path(folder, "values.csv"))
        files = {
            f"{name}.svg": svg.encode(),
            f"{name}{'_thinned' * (stride > 1)}.csv": table.read_bytes(),
        }
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for file, contents in files.items():
            # A ZipInfo has no clock time, so the same run writes the same page.
            zipped.writestr(zipfile.ZipInfo(file), contents, zipfile.ZIP_DEFLATED, 4)
    return Packed(name, svg, archive.getvalue(), stride)


def _name(figure: Figure, number: int) -> str:
    words = re.findall("[a-z0-9]+", re.split("[.:,] ", figure.caption.lower().replace("'", ""))[0])
    return "_".join([f"figure_{number}", *words[:6]])[:60]


def _rounded(values: pd.DataFrame) -> pd.DataFrame:
    """To seven digits, or for a northing to the metre."""
    numbers = values.select_dtypes("float").replace([np.inf, -np.inf], np.nan)
    scale = 10 ** (6 - np.floor(np.log10(numbers.abs().where(numbers != 0, 1)))).clip(0, 22)
    return values.assign(**((numbers * scale).round() / scale))


def _rendered(figure: Figure, *, for_page: bool) -> tuple[str, pd.DataFrame, int]:
    if figure.ready_made:
        svg, values = figure.ready_made()
        return _NOT_XML.sub("", svg), values, 1
    import matplotlib

    from floodxai.report import plotted
    from floodxai.report.theme import RC_PARAMS

    canvas, picture = draw(figure), io.StringIO()
    if for_page:
        _rasterise_crowds(canvas)
    undated = dict.fromkeys(["Date", "Creator", "Format", "Type"])
    # Ticks take their style as they are drawn.
    with matplotlib.rc_context(RC_PARAMS):
        # Laid out here, since savefig would draw every image and crowd twice to do it.
        canvas.get_layout_engine().execute(canvas)
        canvas.set_layout_engine(None)
        canvas.savefig(
            picture, format="svg", dpi=_PAGE_DPI if for_page else _PRINT_DPI, metadata=undated
        )
        values, stride = plotted.values_of(canvas, MOST_PAGE_ROWS if for_page else math.inf)
    return _NOT_XML.sub("", picture.getvalue()), values, stride


def _rasterise_crowds(canvas: Any) -> None:
    marks = {
        artist: _marks(artist)
        for axes in canvas.axes
        for artist in (*axes.collections, *axes.lines)
    }
    left = sum(marks.values())
    for artist in sorted(marks, key=lambda artist: -marks[artist]):
        if left > _MOST_PAGE_MARKS:
            artist.set_rasterized(True)
            left -= marks[artist]


def _marks(artist: Any) -> float:
    """About how many dots' worth of SVG a line or a collection takes."""
    if hasattr(artist, "get_xydata"):
        has_dots = artist.get_marker() not in ("None", "none", "", " ")
        return len(artist.get_xydata()) / (1 if has_dots else _VERTICES_PER_MARK)
    paths = artist.get_paths()
    vertices = sum(len(path.vertices) for path in paths)
    return max(len(artist.get_offsets()), len(paths)) + vertices / _VERTICES_PER_MARK
