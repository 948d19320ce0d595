"""The one table reader, and the writer that goes with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import geopandas
import numpy as np
import pandas as pd
from pandas.api import types

from floodxai.io import table_layout, table_values
from floodxai.io.geopackage import write_layer
from floodxai.io.paths import split_layer
from floodxai.io.styles import Categories, Ranges
from floodxai.io.table_layout import blank_missing_words, name_key
from floodxai.io.vectors import read_layer
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError

TEXT_EXTENSIONS = (".csv", ".tsv", ".txt", ".tab", ".gz")


@dataclass(frozen=True)
class Column:
    """A column to read. ``source`` is its name in the file, where that differs.

    In a number column, words such as ``Ice`` are an error unless ``words_are_gaps``.
    """

    kind: Literal["text", "number", "date"]
    source: str | None = None
    required: bool = True
    words_are_gaps: bool = False


def read_table(path: Path, columns: Mapping[str, Column]) -> pd.DataFrame:
    """Read CSV, xlsx, Parquet or a vector layer, as people save them.

    The requested columns come under their keys, as text, floats or timestamps. Other columns keep
    their names, and are floats if every cell is a number. A layer keeps its geometry. The index is
    the line or row number, for messages.
    """
    file, layer = split_layer(path)
    sources = {key: column.source or key for key, column in columns.items()}
    separator = ""
    if file.suffix.lower() in TEXT_EXTENSIONS:
        cells, separator = table_layout.read_text_cells(file, sources.values())
    elif file.suffix.lower() == ".xlsx":
        cells = table_layout.read_sheet_cells(file, layer, sources.values())
    else:
        cells = read_layer(path)
        cells.index = pd.RangeIndex(1, len(cells) + 1)
    if cells.empty:
        raise InputError(f"{file.name} has no rows.")
    cells = _rename(cells, columns, sources, file.name)
    maybe_numbers = [
        name
        for name in cells
        if types.is_string_dtype(cells[name])
        and (name not in columns or columns[name].kind == "number")
    ]
    mark = table_values.decimal_mark((cells[n] for n in maybe_numbers), separator, file.name)
    for name in cells.columns:
        where = f"Column {sources.get(name, name)} of {file.name}"
        if name in columns:
            cells[name] = _convert(cells[name], columns[name], mark, where)
        elif name in maybe_numbers:
            cells[name] = _numbers_if_all_are(cells[name], mark)
    return cells


def _rename(
    cells: pd.DataFrame, columns: Mapping[str, Column], sources: Mapping[str, str], file: str
) -> pd.DataFrame:
    if cells.columns.has_duplicates:
        twice = cells.columns[cells.columns.duplicated()][0]
        raise InputError(f"{file} has two columns called {twice}. Rename one.")
    found: dict[str, str] = {}
    for key, source in sources.items():
        alike = [name for name in cells.columns if name_key(name) == name_key(source)]
        if len(alike) > 1 and source not in alike:
            raise InputError(f"{file} has both {alike[0]} and {alike[1]}. Rename one.")
        if alike:
            found[key] = source if source in alike else alike[0]
        elif columns[key].required or name_key(source) != name_key(key):
            has = ", ".join(map(str, cells.columns[:40]))
            raise InputError(f"{file} has no column called {source}. Its columns are: {has}.")
    renamed = cells.drop(columns=[c for c in cells.columns if c in found or c in found.values()])
    for position, (key, name) in enumerate(found.items()):
        renamed.insert(position, key, cells[name])
    return renamed


def _convert(cells: pd.Series, column: Column, mark: str, where: str) -> pd.Series:
    if column.kind == "number" and types.is_numeric_dtype(cells):
        return cells.astype(float).replace([np.inf, -np.inf], np.nan)
    if column.kind == "date" and types.is_datetime64_any_dtype(cells):
        return (cells.dt.tz_convert("UTC") if cells.dt.tz else cells).dt.as_unit("us")
    text = _as_text(cells)
    if column.kind == "text":
        return text
    text = blank_missing_words(text)
    is_date = column.kind == "date"
    values = table_values.to_dates(text, where) if is_date else table_values.to_numbers(text, mark)
    unread = values.isna() & text.notna()
    if column.words_are_gaps and unread.any():
        # A cell with a digit in it is a number written oddly, unless it is a spreadsheet's error.
        words = unread & ~text.str.contains(r"^[^#]*\d")
        feedback.drop(f"cells of c{where[1:]}", words.sum(), "words in place of numbers")
        unread &= ~words
    if unread.any():
        wanted = "a date such as 2024-01-31" if is_date else "a number"
        raise InputError(
            f"{where} has {text[unread].iloc[0]!r} in row {unread.idxmax()}, which is not {wanted}."
        )
    return values


def _as_text(cells: pd.Series) -> pd.Series:
    if types.is_float_dtype(cells) and (cells.dropna() % 1 == 0).all():
        cells = cells.astype("Int64")
    text = cells.astype("str").str.strip()
    return text.mask(text == "")


def _numbers_if_all_are(cells: pd.Series, mark: str) -> pd.Series:
    text = blank_missing_words(_as_text(cells))
    numbers = table_values.to_numbers(text, mark)
    is_code = text.str.match(r"0\d").any()
    return numbers if numbers.count() == text.count() and not is_code else cells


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
    has_geometry = isinstance(table, geopandas.GeoDataFrame)
    match file.suffix.lower():
        case ".parquet":
            table.to_parquet(file, index=False)
        case ".gpkg":
            write_layer(table, path, style)
        case _:
            flat = pd.DataFrame(table.drop(columns=table.geometry.name) if has_geometry else table)
            flat = flat.apply(_inert).rename(columns=lambda name: _inert(pd.Series([name]))[0])
            flat.to_csv(file, index=False, encoding="utf-8", lineterminator="\n")


def _inert(cells: pd.Series) -> pd.Series:
    """Mark text that a spreadsheet would run as a formula; reading removes the mark."""
    if not types.is_string_dtype(cells.dtype) and cells.dtype != "category":
        return cells
    text = cells.astype("str")
    risky = text.str.match(table_layout.FORMULA_START) & ~text.str.fullmatch(r"[+-]?[\d.]*")
    return text.mask(risky, "'" + text) if risky.any() else cells
