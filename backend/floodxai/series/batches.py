"""Reads many daily CSV files with one header as one table, since each table has a fixed cost.

A batch only ever gives what its files give one by one. Where that is in doubt it steps aside.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from floodxai.io.cells import Cells, bare_key
from floodxai.io.table_layout import count_lines, regular_cells
from floodxai.runtime.inputs import Input
from floodxai.series.formats import camels, plain
from floodxai.series.formats.delivery import Delivery
from floodxai.series.readings import SITE_NAMES
from floodxai.series.sources import Choices, Source, part_of_name
from floodxai.series.table_order import site_codes
from floodxai.series.time import is_midnight

# Enough to hide the fixed cost, and little enough for memory to be used again.
BATCH_BYTES = 8 * 2**20
_DAILY_TABLE = re.compile(rb'([^\n]+\n)(?:[^\n]*[,;\t])?"?\d{4}-\d\d-\d\d"?[,;\t\r\n]')
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(frozen=True, kw_only=True)
class Batch(Source):
    """Stands where its first file would. ``lengths`` are the numbers of rows of the ``files``."""

    files: Sequence[Path]
    lengths: Sequence[int]
    joined: Cells

    @cached_property
    def cells(self) -> Cells:
        return self.joined

    @cached_property
    def header_rows(self) -> list[set[str]]:
        return [set(map(bare_key, self.joined.headers))]

    def sites_by_name(self, pattern: str = ".+") -> pd.Series:
        ids = pd.Categorical([part_of_name(file, pattern) for file in self.files])
        return pd.Series(ids.repeat(self.lengths), self.joined.frame.index)


def in_lots(files: Mapping[Input, bool]) -> list[dict[Path, bool]]:
    """The small CSV files, in lots that can be read side by side."""
    lots: list[dict[Path, bool]] = []
    room = 0
    for file, in_folder in files.items():
        if not isinstance(file, Path) or file.suffix.lower() != ".csv":
            continue
        if (size := file.stat().st_size) <= BATCH_BYTES / 2:
            if room <= 0:
                lots.append({})
                room = BATCH_BYTES
            lots[-1][file] = in_folder
            room -= size
    if len(lots) > 1 and len(lots[-1]) == 1:
        lots[-2:] = [lots[-2] | lots[-1]]
    return lots


def in_batches(lot: Mapping[Path, bool], choices: Choices) -> Iterator[tuple[Batch, Delivery]]:
    """What of a lot can be read in batches. It says which were only found in a folder."""
    groups: dict[tuple[bytes, bool], dict[Path, bytes]] = {}
    for file, in_folder in lot.items():
        content = file.read_bytes()
        if start := _DAILY_TABLE.match(content):
            body = content[start.end(1) :].rstrip(b"\r\n") + b"\n"
            groups.setdefault((start[1], in_folder), {})[file] = body
    for (header, in_folder), bodies in groups.items():
        if len(bodies) < 2:
            continue
        files, lengths = list(bodies), [count_lines(body) for body in bodies.values()]
        name = f"{files[0].name} and {len(files) - 1:,} files like it"
        content = b"".join([header, *bodies.values()])
        cells = regular_cells(content, name, choices.expected_headers)
        # With commas in its cells, each file has to show its own decimal mark.
        if not cells or len(cells.frame) != sum(lengths) or not _has_points(cells):
            continue
        batch = Batch(
            files[0], files[0], choices, in_folder, files=files, lengths=lengths, joined=cells
        )
        if (delivery := _delivery(batch)) and _is_daily_and_apart(batch, delivery):
            yield batch, delivery


def _has_points(cells: Cells) -> bool:
    columns = (column for _, column in cells.frame.items())
    return bool(cells.decimal_mark) or not any(c.str.contains(",").any() for c in columns)


def _delivery(batch: Batch) -> Delivery | None:
    if camels.member_of(batch):
        return camels.read_member(batch)
    # Canada's tables have columns of the usual names, and a reader of their own.
    if batch.has_columns("station_number") or not plain.has_variables(batch):
        return None
    return plain.read(batch)


def _is_daily_and_apart(batch: Batch, delivery: Delivery) -> bool:
    """Whether all dates are plain days, and no site is in two of the files."""
    readings = delivery.readings[0]
    ends = np.cumsum(batch.lengths)
    # Such a column names the sites only of those files that hold several.
    site_header = readings.headers.get("site")
    if (
        site_header
        and not batch.cells.find(SITE_NAMES)
        and "site" not in batch.choices.layout.columns
    ):
        return False
    # A file that spelled its dates otherwise would have to show their order by itself.
    dates = batch.cells.frame[readings.headers["date"]]
    if not all(_ISO_DATE.fullmatch(str(dates.iloc[end - 1])) for end in ends):
        return False
    site, names = site_codes(readings.rows["site"])
    runs = (own[np.append(True, own[1:] != own[:-1])] for own in np.split(site, ends[:-1]))
    owners = sum(len(np.unique(own)) for own in runs)
    is_daily = is_midnight(readings.rows["date"].to_numpy()).all()
    return bool(is_daily and owners == len(names))
