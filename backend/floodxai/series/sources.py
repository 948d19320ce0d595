"""A file to import, and the first look at it by which a format knows its own."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from floodxai.io.cells import Cells, bare_key
from floodxai.io.paths import split_layer, with_layer
from floodxai.io.table_layout import SEPARATORS, decode, read_bytes, read_text
from floodxai.io.tables import TEXT_EXTENSIONS, open_table
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import InMemory, Input
from floodxai.series.logs import DATE_PARTS, TIME_NAMES
from floodxai.series.readings import SITE_NAMES, Layout
from floodxai.series.variables import READINGS

_HEAD_BYTES = 32_768
_HEADER_SEARCH_LINES = 40
_TYPED_EXTENSIONS = (".xlsx", ".parquet", ".gpkg")
_USUAL_HEADERS = (*TIME_NAMES, *DATE_PARTS, *READINGS, *SITE_NAMES, "latitude", "longitude")


@dataclass(frozen=True)
class Choices:
    """What the user has said about the files. ``layout`` is for plain tables."""

    site: str | None = None
    only_sites: Sequence[str] = ()
    keep_times: bool = False
    layout: Layout = field(default_factory=Layout)

    @property
    def expected_headers(self) -> list[str]:
        return [*_USUAL_HEADERS, *self.layout.columns.values()]


@dataclass(frozen=True)
class Source:
    """``path`` can be opened; ``origin`` is where the user has it, perhaps compressed.

    A ``frame`` has neither, and is known by its columns as a Parquet file is.
    """

    path: Path
    origin: Path
    choices: Choices
    in_folder: bool
    layer: str | None = None
    frame: InMemory | None = None

    @property
    def name(self) -> str:
        return self.origin.name

    @property
    def extension(self) -> str:
        return ".parquet" if self.frame else self.path.suffix.lower()

    @property
    def is_text_table(self) -> bool:
        return self.extension in TEXT_EXTENSIONS

    @property
    def is_table(self) -> bool:
        return self.is_text_table or self.extension in _TYPED_EXTENSIONS

    @cached_property
    def head(self) -> str:
        """The first whole lines, as text."""
        if self.extension in (*_TYPED_EXTENSIONS, ".nc"):
            return ""
        with self.path.open("rb") as stream:
            lines = stream.read(_HEAD_BYTES) + stream.readline(_HEAD_BYTES)
            # In UTF-16 a line ends with two bytes.
            return decode(lines + stream.read(len(lines) % 2))

    def text(self) -> str:
        return read_text(self.path)

    @cached_property
    def cells(self) -> Cells:
        if self._is_geojson:
            return _cells_of_features(self.text(), self.name)
        table = self.frame or with_layer(self.path, self.layer)
        return open_table(table, self.choices.expected_headers)

    @cached_property
    def header_rows(self) -> list[set[str]]:
        """The ``bare_key`` of the cells of each row that may be the header."""
        if self._is_geojson or self.extension in _TYPED_EXTENSIONS:
            return [set(map(bare_key, self.cells.headers))]
        lines = self.head.splitlines()[:_HEADER_SEARCH_LINES] if self.is_text_table else []
        rows = (re.split(f"[{''.join(SEPARATORS)}]", line) for line in lines)
        return [{bare_key(cell.strip(' "')) for cell in row} for row in rows]

    def has_columns(self, *names: str) -> bool:
        keys = set(map(bare_key, names))
        return any(keys <= row for row in self.header_rows)

    def site_from_name(self, pattern: str = ".+") -> str:
        """The id of a file that does not hold one: the user's, or else part of its name."""
        return self.choices.site or part_of_name(self.path, pattern)

    def sites_by_name(self, pattern: str = ".+") -> str | pd.Series:
        """``site_from_name`` for each row of ``cells``."""
        return self.site_from_name(pattern)

    def pass_over(self, reason: str) -> None:
        """A file of no use is left out if it was only found, and refused if it was named."""
        if not self.in_folder:
            raise InputError(f"{self.name} {reason}")

    @property
    def _is_geojson(self) -> bool:
        return self.head.lstrip().startswith("{") and bool(re.search(r'"[fF]eature', self.head))


def part_of_name(file: Path, pattern: str) -> str:
    found = re.search(pattern, file.stem)
    return found[0] if found else file.stem


@contextmanager
def opened(path: Input, in_folder: bool, choices: Choices, scratch: Path) -> Iterator[Source]:
    file, layer = split_layer(path)
    if file.suffix.lower() != ".gz":
        yield Source(
            file, file, choices, in_folder, layer, path if isinstance(path, InMemory) else None
        )
        return
    unpacked = scratch / file.stem
    unpacked.write_bytes(read_bytes(file))
    try:
        yield Source(unpacked, file, choices, in_folder, layer)
    finally:
        unpacked.unlink()


def _cells_of_features(text: str, name: str) -> Cells:
    """GeoJSON from an OGC API as the same service's CSV has it, with a point's ``x`` and ``y``."""
    try:
        answer = json.loads(text)
        features = answer.get("features", [answer])
        rows = [_position(feature) | (feature.get("properties") or {}) for feature in features]
        has_next_page = any(link["rel"] == "next" for link in answer.get("links", []))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{name} is not whole GeoJSON: {error}.") from None
    if has_next_page:
        feedback.warn(f"{name} is one page of a longer answer. Import its next pages with it.")
    frame = pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=object)
    frame = frame.map(lambda cell: _joined(cell) if isinstance(cell, list) else cell)
    return Cells(name, frame.astype("str"), decimal_mark=".")


def _position(feature: dict) -> dict[str, float]:
    geometry = feature.get("geometry") or {}
    is_point = geometry.get("type") == "Point"
    return dict(zip("xy", geometry["coordinates"], strict=False)) if is_point else {}


def _joined(items: Iterable[object]) -> str:
    return ",".join(map(str, items))
