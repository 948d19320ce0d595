"""A table as it stands in its file. A column is found, and turned into values, when asked for."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from floodxai.io import units
from floodxai.io.timestamps import Timestamps, to_timestamps
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError

MISSING_WORDS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "\\n")

_GAPS = " \u00a0\u202f'’"  # noqa: RUF001
_EXPONENT = r"(?:[eE][+-]?\d+)?"
_WITH_POINT = rf"[+-]?(?:[1-9]\d{{0,2}}(?:[,{_GAPS}]\d{{3}})+|\d+|\B)(?:\.\d*)?{_EXPONENT}"
_WITH_COMMA = rf"[+-]?(?:[1-9]\d{{0,2}}(?:[.{_GAPS}]\d{{3}})+|\d+|\B)(?:,\d*)?{_EXPONENT}"
_ODD_SPACES, _INVISIBLE = "[\u00a0\u2007\u2009\u202f]", "[\u200b\u200e\u200f\u2060\ufeff]|\\x00"
# Norway's gauges are called 2.11 and the like, whatever the decimal mark, and a day's ice codes
# are listed as 26,25.
_ID_HEADER = re.compile(
    r"(site|station|gauge|segment|event|region)(id|no)?|u?id|.*(codes?|symbols?)"
)


@lru_cache(maxsize=4096)
def name_key(name: object) -> str:
    """Column names match whatever their letter case, spacing or punctuation."""
    return re.sub(r"[\s_.\u200b\ufeff-]+", "", str(name)).casefold()


def name_words(name: object) -> list[str]:
    """The words and numbers of a name, in lower case: ``MeanQ95_cfs`` has four."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", str(name))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


@lru_cache(maxsize=4096)
def bare_key(header: object) -> str:
    """The ``name_key`` of a header without what it has in brackets."""
    return name_key(re.sub(r"[(\[].*?[)\]]+", "", str(header)))


@dataclass(frozen=True)
class Cells:
    """``frame`` holds text, or the types of a file that has them. Its index is the row's number.

    ``preamble`` has the rows above the header, and ``unit_row`` the cells of a row of units below
    it. ``repeated`` are the headers that occur twice, of which ``frame`` has the first.
    ``decimal_mark`` is given where it is known without a look at the cells.
    """

    name: str
    frame: pd.DataFrame
    separator: str = ""
    preamble: Sequence[Sequence[str]] = ()
    unit_row: Mapping[str, str] = field(default_factory=dict)
    repeated: Collection[str] = ()
    decimal_mark: str | None = None

    @property
    def headers(self) -> list[str]:
        return list(self.frame.columns)

    def listing(self) -> str:
        """A sentence for messages about a column that is absent."""
        return f"Its columns are: {', '.join(map(str, self.headers[:40]))}."

    def where(self, header: str) -> str:
        return f"Column {header} of {self.name}"

    def find(
        self, names: Iterable[str], unit: str | None = None, *, stepped: bool = False
    ) -> str | None:
        """The header of the first of ``names`` that is there.

        With a ``unit``, a header may also carry one of its own: ``area`` finds ``Area (mi²)``.
        """
        for name in names:
            alike = [name] if name in self.frame else self._called(name, unit, stepped)
            if len(alike) > 1:
                raise InputError(f"{self.name} has both {alike[0]} and {alike[1]}. Rename one.")
            if alike and alike[0] in self.repeated:
                raise InputError(f"{self.name} has two columns called {alike[0]}. Rename one.")
            if alike:
                return alike[0]
        return None

    def named(self, name: str, unit: str | None = None, *, stepped: bool = False) -> str:
        """As ``find``, for a column that must be there."""
        if (header := self.find([name], unit, stepped=stepped)) is None:
            raise InputError(f"{self.name} has no column called {name}. {self.listing()}")
        return header

    def _called(self, name: str, unit: str | None, stepped: bool) -> list[str]:
        key = name_key(name)
        same = [header for header in self.headers if name_key(header) == key]
        if same or unit is None:
            return same
        own = units.split_header(name, unit, stepped)
        key = name_key(own.name) if own.unit else key
        split = {header: units.split_header(str(header), unit, stepped) for header in self.headers}
        alike = {header: h.unit for header, h in split.items() if name_key(h.name) == key}
        # A name that carries a unit does not vouch for a header that states none.
        alike = {h: u for h, u in alike.items() if u or h in self.unit_row or not own.unit}
        # Of Discharge (m3/s) and Discharge (mm/d), only one is a discharge.
        fitting = [
            header
            for header, stated in alike.items()
            if stated and units.find_conversion(stated, unit, stepped=stepped)
        ]
        return fitting or list(alike)

    def stated_unit(self, header: str, target: str, *, stepped: bool = False) -> str | None:
        """The unit in the row of units, or else in the header."""
        if below := self.unit_row.get(header, "").strip("[]() "):
            return units.split_header(f"values [{below}]", target, stepped).unit
        return units.split_header(str(header), target, stepped).unit

    def conversion(
        self,
        header: str,
        target: str,
        *,
        given: str | None = None,
        option: str = "",
        stepped: bool = False,
    ) -> units.Conversion:
        """From the column's own unit to ``target``; see ``units.conversion``."""
        stated = self.stated_unit(header, target, stepped=stepped)
        return units.conversion(
            stated, target, self.where(header), given=given, option=option, stepped=stepped
        )

    def text(self, header: str) -> pd.Series:
        """Without padding or invisible characters, and NaN for an empty cell."""
        cells = self.frame[header]
        if types.is_float_dtype(cells) and (cells.dropna() % 1 == 0).all():
            cells = cells.astype("Int64")
        codes, distinct = pd.factorize(cells)
        text = pd.Series(distinct).astype("str").str.replace(_ODD_SPACES, " ", regex=True)
        text = text.str.replace(_INVISIBLE, "", regex=True).str.strip()
        # macOS stores an accent as a character of its own.
        text = text if text.str.isascii().all() else text.str.normalize("NFC")
        return pd.Series(text.mask(text == "").array.take(codes, allow_fill=True), cells.index)

    def numbers(self, header: str, *, word: float | None = None) -> pd.Series:
        """Floats in the column's own unit. A word such as ``Ice`` is an error, or else ``word``."""
        if types.is_numeric_dtype(cells := self.frame[header]):
            return cells.astype(float).replace([np.inf, -np.inf], np.nan)
        if (plain := self._plain_numbers(cells)) is not None:
            return plain
        text = blank_missing_words(self.text(header))
        values = to_numbers(text, self._decimal_mark)
        unread = values.isna() & text.notna()
        if word is not None and unread.any():
            # A cell with a digit in it is a number written oddly, unless it is a sheet's error.
            words = unread & ~text.str.contains(r"^[^#]*\d")
            what = f"cells of column {header} of {self.name}"
            feedback.drop(what, words.sum(), "words in place of numbers")
            values, unread = values.mask(words, word), unread & ~words
        self._refuse(header, text[unread], "a number")
        return values

    def _plain_numbers(self, cells: pd.Series) -> pd.Series | None:
        """Floats, if Arrow can read every cell as it stands."""
        if cells.dtype != "str" or self._decimal_mark != ".":
            return None
        values = _cast(cells, pa.float64())
        if values is None:
            values = _cast(cells.mask(cells.isin(["NA", "N/A", "null", "-"])), pa.float64())
        return None if values is None or np.isinf(values).any() else values

    def numbers_if_all_are(self, header: str) -> pd.Series:
        """Floats if every cell is a number and none is a code such as 007; else as it stands."""
        if not types.is_string_dtype(cells := self.frame[header]):
            return cells
        if (plain := self._plain_numbers(cells)) is not None:
            return cells if cells.str.match(r"0\d").any() else plain
        text = blank_missing_words(self.text(header))
        numbers = to_numbers(text, self._decimal_mark)
        is_code = text.str.match(r"0\d").any()
        return numbers if numbers.count() == text.count() and not is_code else cells

    def timestamps(self, header: str) -> Timestamps:
        if types.is_datetime64_any_dtype(cells := self.frame[header]):
            return Timestamps.of(cells)
        if cells.dtype == "str" and (plain := _cast(cells, pa.timestamp("us"))) is not None:
            return Timestamps(plain)
        text = blank_missing_words(self.text(header))
        stamps = to_timestamps(text, self.where(header))
        self._refuse(header, text[stamps.local.isna() & text.notna()], "a date such as 2024-01-31")
        return stamps

    def _refuse(self, header: str, unread: pd.Series, wanted: str) -> None:
        if len(unread):
            raise InputError(
                f"{self.where(header)} has {unread.iloc[0]!r} in row {unread.index[0]}, which is "
                f"not {wanted}."
            )

    @cached_property
    def _decimal_mark(self) -> str:
        """The table's decimal mark, from the cells that can be read only one way."""
        if self.decimal_mark:
            return self.decimal_mark
        columns = [cells for _, cells in self.frame.items() if types.is_string_dtype(cells)]
        if not any(cells.str.contains(",", regex=False).any() for cells in columns):
            return "."
        only_point, only_comma, either = [], [], []
        for cells in columns:
            text = pd.Series(cells.dropna().unique(), dtype="str").str.replace("−", "-")
            point, comma = text.str.fullmatch(_WITH_POINT), text.str.fullmatch(_WITH_COMMA)
            if (point | comma).mean() > 0.5 and not _ID_HEADER.fullmatch(name_key(cells.name)):
                only_point += text[point & ~comma].head(1).tolist()
                only_comma += text[comma & ~point].head(1).tolist()
                either += text[point & comma & text.str.contains(",")].head(1).tolist()
        if only_point and only_comma:
            raise InputError(
                f"{self.name} mixes decimal points ({only_point[0]}) and decimal commas "
                f"({only_comma[0]}). Use one of them throughout."
            )
        if either and not only_point and not only_comma and self.separator != ";":
            raise InputError(
                f"In {self.name}, {either[0]} could have a decimal comma or a thousands separator. "
                "Write numbers with a decimal point and no separators."
            )
        return "," if only_comma or (either and not only_point) else "."


def as_arrow(text: pd.Series) -> pa.ChunkedArray:
    return pa.table({"text": text}).column(0).cast(pa.large_string())


def _cast(cells: pd.Series, kind: pa.DataType) -> pd.Series | None:
    with suppress(pa.ArrowInvalid):
        text = as_arrow(cells)
        # A cast that fails still goes through every cell.
        text[:100].cast(kind)
        typed = pc.cast(text, kind, memory_pool=pa.system_memory_pool())
        values = np.require(typed.to_numpy(), requirements="W")
        return pd.Series(values, cells.index, copy=False)
    return None


def blank_missing_words(cells: pd.Series) -> pd.Series:
    return cells.mask(cells.str.lower().isin(MISSING_WORDS))


def to_numbers(cells: pd.Series, mark: str = ".") -> pd.Series:
    """Floats, with NaN wherever a cell is not a finite number."""
    codes, distinct = pd.factorize(cells)
    text = pd.Series(distinct, dtype="str").str.replace("−", "-")
    text = text.where(text.str.fullmatch(_WITH_POINT if mark == "." else _WITH_COMMA))
    grouping = "," if mark == "." else "."
    text = text.str.replace(f"[{grouping}{_GAPS}]", "", regex=True).str.replace(",", ".")
    text = text.where(text.str.contains(r"^[+-]?\.?\d"))
    numbers = np.append(text.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan), np.nan)
    numbers[np.isinf(numbers)] = np.nan
    return pd.Series(numbers[codes], index=cells.index)
