"""Writes CSV as pandas does, many times faster, and so that a spreadsheet runs none of it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from floodxai.io.cells import as_arrow
from floodxai.io.table_layout import FORMULA_START

_ROWS_AT_ONCE = 200_000
# Between these sizes Arrow spells a fraction as Python does.
_PLAIN_SIZES = (1e-4, 1e9)


def write_csv(table: pd.DataFrame, file: Path) -> None:
    """Each distinct value of a column is spelled once, and Arrow puts the lines together."""
    # Alone on its line, an empty cell would look like a blank line.
    empty = '""' if len(table.columns) == 1 else ""
    columns = [_spelled(cells, empty) for _, cells in table.items()]
    header = _as_cells(pd.Series(map(str, table.columns), dtype="str"))
    with file.open("wb") as stream:
        stream.write(",".join(header).encode() + b"\n")
        for start in range(0, len(table) if columns else 0, _ROWS_AT_ONCE):
            cells = [words.take(codes[start : start + _ROWS_AT_ONCE]) for codes, words in columns]
            lines = pc.binary_join_element_wise(*cells, _text(","))
            page = pc.binary_join(
                pa.LargeListArray.from_arrays([0, len(lines)], lines), _text("\n")
            )
            stream.write(page[0].as_buffer())
            stream.write(b"\n")


def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def _spelled(cells: pd.Series, empty: str) -> tuple[np.ndarray, pa.Array]:
    """The distinct cells as text, and which of them each row has."""
    is_text = types.is_string_dtype(cells.dtype) or cells.dtype == "category"
    codes, distinct = pd.factorize(cells.astype("str") if is_text else cells)
    values = pd.Series(distinct)
    if cells.dtype == np.float64:
        text = _floats(values)
    else:
        text = _as_cells(values) if is_text else values.astype("str")
    words = pd.concat([text.replace("", empty), pd.Series([empty], dtype="str")])
    codes[codes < 0] = len(values)
    return codes, as_arrow(words).combine_chunks()


def _floats(values: pd.Series) -> pd.Series:
    is_plain = values.abs().between(*_PLAIN_SIZES) & (values != values.round())
    text = pd.Series(pa.array(values).cast(pa.large_string()), dtype="str")
    return text.where(is_plain, values[~is_plain].astype("str"))


def _as_cells(text: pd.Series) -> pd.Series:
    """Mark text that a spreadsheet would run as a formula, which reading undoes, and quote it."""
    risky = text.str.match(FORMULA_START) & ~text.str.fullmatch(r"[+-]?[\d.]*")
    text = text.mask(risky, "'" + text)
    return text.mask(text.str.contains('[",\r\n]'), '"' + text.str.replace('"', '""') + '"')
