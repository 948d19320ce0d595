"""Which rows of a table are flooded: the column that says so, and its words."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from floodxai.io.cells import blank_missing_words, name_words
from floodxai.io.missing import NEGATIVE_FILL_VALUES
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError

DRY, FLOODED, UNKNOWN = 0, 1, 255
# Keys that no column of a user's table has.
LABEL_KEY, TYPE_KEY = "the label", "the flood type"

# Values are compared in lower case, without accents, spaces or punctuation.
_FLOOD = (
    r"flood(s|ed|ing)?|inundat(ed|ion)|inundad[oa]|inundacion|inundacao|alagad[oa]|inondee?"
    r"|inondation|allagat[oa]|alluvione|hochwasser|u(e)?berflutet|u(e)?berschwemmt|overstroomd"
    r"|banjir|затоплен[оа]?|наводнение|паводок|洪水|淹没|浸水"  # noqa: RUF001
)
_NOUN = r"(point|site|area|location|zone)?s?"
_FLOODED = re.compile(rf"({_FLOOD}){_NOUN}")
_NOT_FLOODED = re.compile(
    rf"(no[nt]?|un|never|nao|sin|sem|pas|pasd|nicht|keine?|niet|tidak|не|нет|非|无|未)({_FLOOD}){_NOUN}"
)
_WET = re.compile(r"wet|presen(ce|t|cia)|water|nass|mojado|humide")
_DRY = re.compile(
    r"dry(land)?|(pseudo)?absen(ce|t)|ausencia|no[nt]?water|land|trocken|se[cq]|sec[oa]|seche|droog"
    r"|asciutto|kering|сухо"  # noqa: RUF001
)
_YES = re.compile(r"1|y|yes|t|true|positive|si|sim|oui|ja|j|ya|tak|evet|да|是|wahr|vrai|verdadero")
_NO = re.compile(
    r"0|-1|n|no|f|false|negative|non|nao|nein|nee|nej|nie|tidak|hayır|нет|否|falsch|faux|falso"  # noqa: RUF001
)
_KIND_OF_FLOOD = re.compile(
    r"(river(ine)?|fluvial|pluvial|flash|coastal|tid(e|al)|(storm)?surge|urban|rain(fall)?|mixed"
    r"|compound|warming|snow(melt)?|ice(jam)?|groundwater|surfacewater|sewer|dam(break)?|monsoon"
    rf"|minor|moderate|major|severe)({_FLOOD})?"
)

_LABEL_WORD = re.compile(
    rf"{_FLOOD}|(is)?flood(ed)?(yn|class|label)?|inund|wet|class|classe|clase|klasse|label|target"
    r"|y|presence|present|occurrence|pa|dn|gridcode|value|val|mask|inventory"
)
_FILLER_WORD = re.compile(
    r"is|was|has|binary|bin|flag|status|state|yn|yes|n|or|code|raster|grid|pixel|point|observed|obs"
    r"|absence|occurred|\d+"
)
_STATE_NAMES = ("status", "state", "condition", "type", "category", "observation")
# What a flood did. A flood that killed nobody is still a flood.
_TOLL_WORD = re.compile(r"deaths?|dead|killed|fatalit\w+|casualt\w+|injur\w+|displaced|victims?")
# Where a record came from, and when.
_RECORD_WORD = re.compile(
    r"date(time)?|time|year|month|source|sensor|satellite|agency|file|name|country|province|county"
    r"|district|city|confidence|version|notes?|f?id|objectid|shape|area|length|perimeter"
)


@dataclass(frozen=True)
class Labelling:
    """What the user has said about which codes or rows mean flooded."""

    flood_values: Sequence[str] = ()
    dry_values: Sequence[str] = ()
    label_column: str | None = None
    all_flooded: bool = False


def other_codes(source: str, listing: str) -> InputError:
    return InputError(
        f"{source} has codes other than 0 and 1 ({listing}). Say which are flooded in "
        "flood_values, and which are dry in dry_values."
    )


def read_labels(
    table: pd.DataFrame, labelling: Labelling, source: str, *, needed: bool = False
) -> tuple[str | None, np.ndarray]:
    """The label column, and each row's label. With no such column, every row is a flood.

    Dry rows that pass for floods give a poor map with a good score, so a column that might tell
    them apart is never passed over: it is read if its meaning is plain, and else asked about.

    Args:
        table: The columns that may hold the label.
        labelling: A column that the user named is in the table as ``LABEL_KEY``.
        source: Names the table in messages.
        needed: Whether a table of floods alone is of no use.
    """
    chosen = LABEL_KEY if labelling.label_column else None
    if labelling.all_flooded and (
        chosen or labelling.flood_values or labelling.dry_values or needed
    ):
        raise InputError("all_flooded is for an inventory without a label column or dry rows.")
    column = chosen or (
        None if labelling.all_flooded else _find_column(table, labelling, source, needed)
    )
    if column is None:
        return None, np.full(len(table), FLOODED, np.uint8)
    if not chosen:
        feedback.say(f"Column {column} of {source} says which rows flooded.")
    values = _plain_values(table[column])
    where = f"Column {labelling.label_column or column} of {source}"
    meanings = _meanings(set(values.dropna()), labelling, where)
    return column, values.map(meanings).fillna(UNKNOWN).to_numpy(np.uint8)


def names_dry_rows(cells: pd.Series) -> bool:
    """Whether a value is a word such as dry or non-flood."""
    return any(map(_says_dry, _plain_values(cells).dropna().unique()))


def _says_dry(value: str) -> bool:
    return bool(_NOT_FLOODED.fullmatch(value) or _DRY.fullmatch(value))


def _find_column(
    table: pd.DataFrame, labelling: Labelling, source: str, needed: bool
) -> str | None:
    cells = {str(name): _plain_values(table[name]) for name in table.columns}
    values = {name: set(own.dropna()) for name, own in cells.items()}
    doubtful = [name for name, own in cells.items() if _may_be_label(name, values[name], own)]
    if listed := set(map(_plain, [*labelling.flood_values, *labelling.dry_values])):
        doubtful = [name for name in doubtful if listed & values[name]]
        plain = [name for name in doubtful if _is_label_name(name) or len(doubtful) == 1]
    else:
        plain = [name for name in doubtful if _is_plainly_label(name, values[name])]
    rivals = [name for name in doubtful if name in plain or _is_label_name(name)]
    if plain and len(rivals) == 1:
        return plain[0]
    if not (doubtful or needed or listed):
        return None
    shown = [f"{name} ({_listing(values[name])})" for name in (rivals or doubtful)[:4]]
    found = f"{' or '.join(shown)} may tell floods from dry rows" if shown else "no label was found"
    otherwise = "" if needed else " If every row is a flood, set all_flooded."
    raise InputError(
        f"In {source}, {found}. Name the label column in label_column, and its value for flooded "
        f"in flood_values.{otherwise}"
    )


def _may_be_label(name: str, values: set[str], cells: pd.Series) -> bool:
    words = name_words(name)
    if not values or any(map(_TOLL_WORD.fullmatch, words)):
        return False
    if any(map(_says_dry, values)):
        return len(values) < 20 or any(map(_NOT_FLOODED.fullmatch, values))
    if all(_KIND_OF_FLOOD.fullmatch(value) or _FLOODED.fullmatch(value) for value in values):
        return cells.hasnans and _is_label_name(name)
    says_no = any(map(_NO.fullmatch, values))
    if _is_label_name(name) and len(values) == 1:
        # One code alone says nothing: a Canadian flood extent can have class 0.
        return cells.hasnans or (says_no and any(map(_FLOODED.fullmatch, words)))
    if _is_label_name(name):
        is_coded = all(value.lstrip("-").isdigit() for value in values) and len(values) < 20
        return says_no or len(values) == 2 or is_coded
    if says_no and any(word == "depth" or _FLOODED.fullmatch(word) for word in words):
        return not {"id", "fid"}.intersection(words)
    # A code for missing data does not make a pair any less of one.
    codes = {*map(str, NEGATIVE_FILL_VALUES), "255", "unknown"}
    if len(values - codes) != 2 and len(values) != 2:
        return False
    is_usual_pair = says_no and any(map(_YES.fullmatch, values))
    if any(map(_RECORD_WORD.fullmatch, words)) and not any(map(_FLOODED.fullmatch, values)):
        return is_usual_pair and len(cells) > 2
    # In a layer of two features, every column has two values.
    return len(cells) > 2 or is_usual_pair or any(map(_FLOODED.fullmatch, values))


def _is_label_name(name: str) -> bool:
    words = [_plain(word) for word in name_words(name) if not _FILLER_WORD.fullmatch(word)]
    return bool(words) and all(map(_LABEL_WORD.fullmatch, words))


def _is_plainly_label(name: str, values: set[str]) -> bool:
    if {_usual_meaning(value) for value in values} != {FLOODED, DRY} or {"0", "-1"} <= values:
        return False
    if _is_label_name(name) or any(map(_FLOODED.fullmatch, values)):
        return True
    return name.lower() in _STATE_NAMES and any(map(_WET.fullmatch, values))


def _usual_meaning(value: str) -> int:
    if any(words.fullmatch(value) for words in (_FLOODED, _WET, _YES)):
        return FLOODED
    return DRY if any(words.fullmatch(value) for words in (_NOT_FLOODED, _DRY, _NO)) else UNKNOWN


def _meanings(values: set[str], labelling: Labelling, where: str) -> dict[str, int]:
    """Of two values, naming one settles the other. Of more, the unlisted ones are unknown."""
    flood, dry = (
        set(map(_plain, listed)) for listed in (labelling.flood_values, labelling.dry_values)
    )
    if both := flood & dry:
        raise InputError(f"The code {min(both)} cannot mean both flooded and dry.")
    if flood and not flood & values:
        raise InputError(f"{where} has none of the flood_values. It holds {_listing(values)}.")
    meanings = {value: _usual_meaning(value) for value in values}
    if {"0", "-1"} <= values:
        meanings["-1"] = UNKNOWN
    for listed, meaning in ((flood, FLOODED), (dry, DRY)):
        if listed:
            meanings |= {value: UNKNOWN for value in values if meanings[value] == meaning}
    meanings |= dict.fromkeys(flood, FLOODED) | dict.fromkeys(dry, DRY)
    if len(values) == 2 and bool(flood & values) != bool(dry) and (flood | dry) & values:
        meanings |= dict.fromkeys(values - flood - dry, DRY if flood else FLOODED)
    if not flood and (unread := {value for value in values if meanings[value] == UNKNOWN}):
        raise other_codes(where, _listing(unread))
    return meanings


def _plain_values(cells: pd.Series) -> pd.Series:
    text = blank_missing_words(cells.astype("str").str.strip())
    distinct = text.dropna().unique()
    return text.map(dict(zip(distinct, map(_plain, distinct), strict=True))).astype("str")


def _plain(value: str) -> str:
    """One spelling for ``1.0`` and ``1``, and for ``Non-Flood`` and ``non flood``."""
    if re.fullmatch(r"[+-]?\d+([.,]\d*)?", value):
        return f"{float(value.replace(',', '.')) + 0:.15g}"
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", value.casefold())) or value


def _listing(values: Collection[str]) -> str:
    return ", ".join(sorted(values)[:6])
