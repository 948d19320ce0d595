"""The one table reader, and the writer that goes with it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from floodxai.io import table_layout
from floodxai.io.cells import Cells, name_key
from floodxai.io.csv_writing import write_csv
from floodxai.io.geopackage import write_layer
from floodxai.io.missing import is_fill
from floodxai.io.paths import split_layer
from floodxai.io.styles import Categories, Ranges
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input

TEXT_EXTENSIONS = (".csv", ".tsv", ".txt", ".tab", ".dat", ".gz")


@dataclass(frozen=True)
class Column:
    """A column to read.

    Attributes:
        kind: A ``date`` is as it is written, and a ``time`` is in UTC if it states its zone.
        source: Its name in the file, where the user has given one.
        required: Whether a table without it is refused.
        words_are_gaps: Whether words such as ``Ice`` among numbers are gaps, and not errors.
        aliases: Other usual names, tried in order.
        unit: The unit of the result. A header or a row of units that states another is converted,
            and one that states an unknown unit is refused.
        step: The time that each value stands for, so that an amount and its rate convert.
        fill_values: Numbers that mean a gap, unless they are among others of their size.
    """

    kind: Literal["text", "number", "date", "time"]
    source: str | None = None
    required: bool = True
    words_are_gaps: bool = False
    aliases: Sequence[str] = ()
    unit: str | None = None
    step: timedelta | None = None
    fill_values: Sequence[float] = ()

    def names(self, key: str) -> list[str]:
        """The names to look for. One that the user has chosen rules out the usual ones."""
        return [self.source] if self.source and self.is_chosen(key) else [key, *self.aliases]

    def is_chosen(self, key: str) -> bool:
        return bool(self.source) and name_key(self.source) != name_key(key)


def open_table(path: Input, expected: Collection[str] = ()) -> Cells:
    """The cells of a CSV file, a spreadsheet, Parquet, a vector layer or a DataFrame.

    ``expected`` column names tell the header from a title, and the right sheet from others.
    """
    file, layer = split_layer(path)
    if file.suffix.lower() in TEXT_EXTENSIONS:
        cells = table_layout.cells_of_bytes(table_layout.read_bytes(file), file.name, expected)
    elif file.suffix.lower() == ".xlsx":
        cells = table_layout.cells_of_sheet(file, layer, expected)
    else:
        from floodxai.io.vectors import read_layer

        frame = read_layer(path)
        cells = Cells(file.name, frame.set_axis(pd.RangeIndex(1, len(frame) + 1)))
    if cells.frame.empty:
        raise InputError(f"{file.name} has no rows.")
    return cells


def read_table(path: Input, columns: Mapping[str, Column]) -> pd.DataFrame:
    """Read a table as people save it; see ``open_table`` and ``read_columns``."""
    expected = [name for key, column in columns.items() for name in column.names(key)]
    return read_columns(open_table(path, expected), columns)


def read_columns(cells: Cells, columns: Mapping[str, Column]) -> pd.DataFrame:
    """The requested columns under their keys, as text, floats or timestamps, and then the others.

    Those keep their names, and are floats if every cell is a number. A layer keeps its geometry.
    The index is the line or row number, for messages.
    """
    if cells.repeated:
        raise InputError(f"{cells.name} has two columns called {min(cells.repeated)}. Rename one.")
    found = find_columns(cells, columns)
    table = cells.frame.drop(columns=[h for h in cells.headers if h in (*found, *found.values())])
    for header in table.columns:
        table[header] = cells.numbers_if_all_are(header)
    for position, (key, header) in enumerate(found.items()):
        table.insert(position, key, _values(cells, header, columns[key]))
    return table


def find_columns(cells: Cells, columns: Mapping[str, Column]) -> dict[str, str]:
    """The header of each requested column that the table has."""
    found = {}
    for key, column in columns.items():
        names, stepped = column.names(key), column.step is not None
        if header := cells.find(names, column.unit, stepped=stepped):
            found[key] = header
        elif column.required or column.is_chosen(key):
            raise InputError(f"{cells.name} has no column called {names[0]}. {cells.listing()}")
    return found


def _values(cells: Cells, header: str, column: Column) -> pd.Series:
    match column.kind:
        case "text":
            return cells.text(header)
        case "date":
            return cells.timestamps(header).local
        case "time":
            return cells.timestamps(header).instants()
    values = cells.numbers(header, word=np.nan if column.words_are_gaps else None)
    filled = is_fill(values.to_numpy(), codes=column.fill_values)
    what = f"cells of column {header} of {cells.name}"
    feedback.drop(what, filled.sum(), "codes for missing data")
    values = values.mask(filled)
    if column.unit is None:
        return values
    conversion = cells.conversion(header, column.unit, stepped=column.step is not None)
    return conversion.apply(values, column.step)


def unique_rows(table: pd.DataFrame, keys: Sequence[str], source: str) -> pd.DataFrame:
    """Sort by ``keys`` and drop repeated rows. Rows that share keys but disagree are an error."""
    keys = list(keys)
    if (blank := table[keys].isna()).to_numpy().any():
        row = blank.any(axis=1).idxmax()
        raise InputError(f"Row {row} of {source} has no {blank.loc[row].idxmax()}.")
    if table.duplicated(keys).any():
        repeated = table.duplicated()
        feedback.drop(f"rows of {source}", repeated.sum(), "exact repeats")
        table = table[~repeated]
        if (clash := table.duplicated(keys)).any():
            shared = table.loc[clash, keys].iloc[0]
            first, second = table.index[(table[keys] == shared).all(axis=1)][:2]
            named = ", ".join(f"{key} {value}" for key, value in shared.items())
            raise InputError(
                f"Rows {first} and {second} of {source} disagree about {named}. Keep one."
            )
    return table.sort_values(keys, kind="stable")


def write_table(table: pd.DataFrame, path: Path, style: Categories | Ranges | None = None) -> None:
    """Write the format that the extension names. CSV holds neither geometry nor style."""
    file, _ = split_layer(path)
    match file.suffix.lower():
        case ".parquet":
            table.to_parquet(file, index=False)
        case ".gpkg":
            write_layer(table, path, style)
        case _:
            geometry = getattr(table, "active_geometry_name", None)
            write_csv(pd.DataFrame(table.drop(columns=geometry) if geometry else table), file)
