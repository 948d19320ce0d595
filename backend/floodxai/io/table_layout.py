"""Finds the table inside a text file or a spreadsheet: its separator, header and last row."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from floodxai.io import units
from floodxai.io.cells import MISSING_WORDS, Cells, bare_key
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError

SEPARATORS = (",", ";", "\t", "|")
HEADER_SEARCH_ROWS = 200
MAX_TEXT_BYTES = 2**30
_HEAD_BYTES = 1_000_000
FORMULA_START = r"[=+\-@\t\r]"
# Words, or a rule such as "-----".
_REMARK = re.compile(r"\D.* |\W+$")
_FOOTER_START = re.compile(r"(grand )?(totals?|sum|mean|average|source|notes?)\b|#", re.IGNORECASE)
_NUMBER = re.compile(r"[+−-]?[\d.,]*\d[\d.,]*([eE][+-]?\d+)?")
_DATE = re.compile(r"\d{1,4}[-/. ]\w{1,9}[-/., ]+\d{1,4}|\d{8}|[A-Za-z]{3,9} \d\d?,? \d{4}")


def decode(content: bytes) -> str:
    """Text as people save it: UTF-8, UTF-16 or Windows-1252."""
    from bs4 import UnicodeDammit

    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def read_text(file: Path) -> str:
    """The text of a file, which may be gzipped."""
    return decode(read_bytes(file))


def read_bytes(file: Path) -> bytes:
    try:
        with (gzip.open if file.suffix.lower() == ".gz" else open)(file, "rb") as stream:
            content = stream.read(MAX_TEXT_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{file.name} cannot be unpacked: {error}") from None
    if len(content) > MAX_TEXT_BYTES:
        raise InputError(f"{file.name} holds over {MAX_TEXT_BYTES >> 30} GiB of text. Use Parquet.")
    return content


def cells_of_bytes(content: bytes, name: str, expected: Collection[str]) -> Cells:
    """The cells of a text file. The careful reader takes whatever is not regular."""
    return regular_cells(content, name, expected) or cells_of_text(decode(content), name, expected)


def regular_cells(content: bytes, name: str, expected: Collection[str]) -> Cells | None:
    """What ``cells_of_text`` gives, many times faster, or None unless the file is regular.

    That is UTF-8 with a header on its first line, and then one row of its width on each line.
    """
    head = content[:_HEAD_BYTES].decode("utf-8-sig", "replace").replace("\r\n", "\n")
    is_quoted = b'"' in content
    is_odd = "\t\t" in head or "\r" in head[:-1] or "\ufffd" in head[:-1] or b"\0" in content
    if is_odd or (is_quoted and (content.count(b'"') % 2 or b' "' in content)):
        return None
    try:
        separator, rows, header = _separator_and_header(head, expected)
        if header or len(rows) < 2 or len(rows[0]) < 2 or "\n" in "".join(rows[0]):
            return None
        names = [str(position) for position in range(len(rows[0]))]
        table = pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=1),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
            # Arrow's own pool gives pages back so soon that each file would fault them in anew.
            memory_pool=pa.system_memory_pool(),
        )
    except (csv.Error, pa.ArrowInvalid):
        return None
    if is_quoted and len(table) != count_lines(content) - 1:
        return None
    cells, start = table.to_pandas(), content.find(b"\n")
    padding = " '\x0b\x0c\x1c\x1d\x1e\x1f" + ("" if separator == "\t" else "\t")
    if not content.isascii() or any(content.find(mark, start) > 0 for mark in padding.encode()):
        cells = cells.apply(_cleaned)
    found = _body(cells, rows[:1], name, separator)
    has_commas = is_quoted or (separator != "," and b"," in content)
    return found if has_commas else replace(found, decimal_mark=".")


def count_lines(content: bytes) -> int:
    line_ends = np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n"))
    return int(line_ends) + (not content.endswith(b"\n"))


def cells_of_text(text: str, name: str, expected: Collection[str]) -> Cells:
    """The cells as text, indexed by line number. ``expected`` names help to find the header."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Tabs that only line the columns up leave rows of uneven lengths.
    if "\t\t" in text[:100_000] and _is_padded_with_tabs(text[:100_000].splitlines()[:-1]):
        text = re.sub(r"\t+", "\t", text)
    try:
        separator, rows, header = _separator_and_header(text, expected)
        width = max(map(len, rows), default=0) + 1
        cells = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            names=range(width),
            dtype="str",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=separator != "\t",
        )
    except (csv.Error, pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise InputError(f"{name} is not a regular table: {str(error).strip()}") from None
    return _body(cells[header + 1 :].apply(_cleaned), rows[: header + 1], name, separator)


def _separator_and_header(text: str, expected: Collection[str]) -> tuple[str, list[list[str]], int]:
    """The separator, the first rows as it cuts them, and the position of the header among them."""
    head = text[:_HEAD_BYTES]
    used = [separator for separator in SEPARATORS if separator in head or separator == ","]
    heads = {s: list(islice(_rows(head, s), HEADER_SEARCH_ROWS)) for s in used}
    separator = max(heads, key=lambda s: _fit(heads[s], expected)) if len(used) > 1 else ","
    return separator, heads[separator], _header(heads[separator], expected)[1]


def _is_padded_with_tabs(lines: Sequence[str]) -> bool:
    rows = [line.rstrip().split("\t") for line in lines[:HEADER_SEARCH_ROWS] if "\t" in line]
    filled = {sum(bool(cell.strip()) for cell in row) for row in rows}
    return len(filled) == 1 and any(len(row) != len(rows[0]) for row in rows)


def _fit(rows: Sequence[Sequence[str]], expected: Collection[str]) -> tuple[int, int, int]:
    """How well a separator does: names found, rows as wide as the header, and that width."""
    (found, _), header = _header(rows, expected)
    width = len(rows[header]) if rows else 0
    return found, sum(len(row) == width > 1 for row in rows[header:]), width


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=separator != "\t")


def cells_of_sheet(file: Path, sheet: str | None, expected: Collection[str]) -> Cells:
    """The cells, as text, of the named sheet or else of the one with the expected columns."""
    try:
        sheets = pd.read_excel(
            file, [sheet] if sheet else None, header=None, dtype="str", na_filter=False
        )
    except (ValueError, KeyError, zipfile.BadZipFile) as error:
        raise InputError(f"{file.name} cannot be read as a spreadsheet: {error}") from None
    heads = {
        n: s.head(HEADER_SEARCH_ROWS).fillna("").to_numpy().tolist() for n, s in sheets.items()
    }
    positions = {name: _header(head, expected)[1] for name, head in heads.items()}
    headers = {
        n: set(map(bare_key, heads[n][at])) - {""} for n, at in positions.items() if heads[n]
    }
    if not headers:
        raise InputError(f"{file.name} has no rows.")
    best = _only_sheet(
        headers, {n: len(sheets[n]) - positions[n] - 1 for n in headers}, expected, file
    )
    header = positions[best]
    return _body(sheets[best][header + 1 :].apply(_cleaned), heads[best][: header + 1], file.name)


def _only_sheet(
    headers: Mapping[str, set[str]],
    lengths: Mapping[str, int],
    expected: Collection[str],
    file: Path,
) -> str:
    """The sheet with most of the expected columns. With one a year or a site, none is the table."""
    keys = set(map(bare_key, expected))
    found = {name: header & keys for name, header in headers.items()}
    best = max(found, key=lambda name: (len(found[name]), bool(found[name]) and lengths[name]))
    for name in (name for name in found if name != best and lengths[name]):
        if headers[name] == headers[best] or len(found[name]) == len(found[best]) > 1:
            first, second = (sheet for sheet in found if sheet in (name, best))
            raise InputError(
                f"Sheets {first} and {second} of {file.name} could each be the table. Name one, as "
                f"in '{file.name}|layername={first}', or join them into one sheet."
            )
        if found[name] & found[best] and (unread := found[name] - found[best]):
            feedback.warn(
                f"Only sheet {best} of {file.name} was read, and not {name}, which has "
                f"{', '.join(sorted(unread))}. That one is '{file.name}|layername={name}'."
            )
    if len(found) > 1:
        feedback.say(f"Reading sheet {best} of {file.name}.")
    return best


def _header(
    rows: Sequence[Sequence[str]], expected: Collection[str]
) -> tuple[tuple[int, int], int]:
    """How convincing the best header row is, and its position."""
    keys = set(map(bare_key, expected))
    marks = [
        (len(keys & set(map(bare_key, row))), sum(bool(cell.strip()) for cell in row))
        for row in rows
    ]
    best = max(marks, default=(0, 0))
    if best[0] or not marks:
        return best, marks.index(best) if marks else 0
    # No expected name: take the first row as full as the usual one.
    usual = sorted(filled for _, filled in marks)[len(marks) // 2]
    full_rows = (index for index, (_, filled) in enumerate(marks) if filled >= max(usual, 1))
    return (0, usual), next(full_rows, 0)


def _body(
    cells: pd.DataFrame, top: Sequence[Sequence[str]], source: str, separator: str = ""
) -> Cells:
    """The table from the cleaned cells below ``top``, whose last row is the header."""
    cells = cells.set_axis(range(len(top) + 1, len(top) + 1 + len(cells)))
    if cells.empty:
        raise InputError(f"{source} has no rows.")
    if all(column.hasnans for _, column in cells.items()):
        cells = cells.dropna(how="all")
    cells = _without_footer(cells, source)
    names = _without_formula_mark(pd.Series(top[-1], dtype="str").str.strip()).tolist()
    named = max((i + 1 for i, name in enumerate(names) if name), default=0)
    beyond = cells.iloc[:, len(names) :]
    if beyond.size and (overflow := beyond.notna().any(axis=1)).any():
        raise InputError(
            f"Line {overflow.idxmax()} of {source} has more cells than the header's {named}. "
            "A decimal comma or a comma in a name needs quotes, or another separator."
        )
    keep = [i for i, name in enumerate(names) if name]
    cells = cells.iloc[:, keep].set_axis([names[i] for i in keep], axis=1)
    if keep and (is_suspect := cells.iloc[:, 0] == cells.columns[0]).any():
        suspects = cells[is_suspect]
        cells = cells.drop(suspects.index[(suspects == cells.columns.to_numpy()).all(axis=1)])
    twice = cells.columns.duplicated()
    repeated, cells = set(cells.columns[twice]), cells.loc[:, ~twice]
    unit_row = {}
    if _starts_with_units(cells):
        unit_row, cells = cells.iloc[0].dropna().to_dict(), cells.iloc[1:]
        if all(unit.lower() in MISSING_WORDS for unit in unit_row.values()):
            unit_row = {}
        # Campbell's loggers add a row that says how each value was made.
        if cells.iloc[0].dropna().str.fullmatch("Smp|Avg|Tot|Min|Max|Std|WVc|TM[nx]").all():
            cells = cells.iloc[1:]
    return Cells(source, cells, separator, top[:-1], unit_row, repeated)


def _starts_with_units(cells: pd.DataFrame) -> bool:
    """The first row holds no value, and has a unit above numbers or nothing above dates."""
    columns = cells.head(30).fillna("").to_numpy().T.tolist()
    if len(cells) < 2 or any(_NUMBER.fullmatch(top) or _DATE.match(top) for top, *_ in columns):
        return False
    above_numbers = [
        top
        for top, *below in columns
        if top.lower() not in MISSING_WORDS and any(map(_NUMBER.fullmatch, below))
    ]
    is_unit = [top[0] in "[(%°" or units.parse(top) for top in above_numbers]
    has_dates = any(_DATE.match(cell) for _, *below in columns for cell in below[:2])
    is_blank = all(top.lower() in MISSING_WORDS for top, *_ in columns)
    return (is_blank and has_dates) or (bool(above_numbers) and (has_dates or any(is_unit)))


def _cleaned(cells: pd.Series) -> pd.Series:
    """Text without padding, and NaN for an empty cell. Each distinct value is cleaned once."""
    codes, distinct = pd.factorize(cells)
    text = _without_formula_mark(pd.Series(distinct, dtype="str").str.strip())
    return pd.Series(text.mask(text == "").array.take(codes, allow_fill=True), cells.index)


def _without_footer(cells: pd.DataFrame, source: str) -> pd.DataFrame:
    wide = cells.head(HEADER_SEARCH_ROWS).notna().sum(axis=1).median() > 1
    end = len(cells)
    while end > 1 and wide:
        filled = cells.iloc[end - 1].dropna()
        is_remark = len(filled) == 1 and _REMARK.match(filled.iloc[0])
        # A gauge may be called Source or Mean Creek, but then its row is as full as the others.
        is_short = len(filled) < cells.iloc[0].notna().sum()
        is_summary = (
            _FOOTER_START.match(filled.iloc[0])
            and (is_short or "total" in filled.iloc[0].lower())
            and cells[filled.index[0]].eq(filled.iloc[0]).sum() == 1
        )
        if not (is_remark or is_summary):
            break
        end -= 1
    feedback.drop(f"rows of {source}", len(cells) - end, "a footer below the table")
    return cells.iloc[:end]


def _without_formula_mark(cells: pd.Series) -> pd.Series:
    if not cells.str.startswith("'").any():
        return cells
    return cells.str.replace(f"^'({FORMULA_START})", r"\1", regex=True)
