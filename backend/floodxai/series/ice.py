"""River states: what the agencies' ice symbols mean.

In a series table, ``ice_code`` holds the day's states, separated by spaces.
"""

import re
from collections.abc import Mapping

import pandas as pd

from floodxai.io.cells import name_key
from floodxai.io.tables import Column, read_table
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input

STATES = ("stable_ice", "breakup", "jam", "frozen", "dry")

# Form 14's symbols, HYDAT's B and D, and the words of the USGS. Letters that look Latin in the
# Cyrillic groups are Cyrillic.
_SYMBOLS = {
    "stable_ice": "I Z & ] = F B Ice",
    "breakup": "П Р Л Х Г К +",  # noqa: RUF001
    "jam": "< > Б Ъ",
    "frozen": "прмз прм",
    "dry": "прсх прс D Dry",
    "": "# ( ) * / : ; @ [ ~ L N Q S V W А В Д Е И Н С Т Ф Ш ю A E open",  # noqa: RUF001
}
MEANINGS = {
    symbol: frozenset(state.split())
    for state, symbols in _SYMBOLS.items()
    for symbol in symbols.split()
}


def read_meanings(path: Input) -> dict[str, frozenset[str]]:
    """A user's table of ``code`` and ``state``. A code may have several states, or none."""
    table = read_table(path, {"code": Column("text"), "state": Column("text")})
    by_key = {name_key(state): state for state in STATES}
    meanings: dict[str, frozenset[str]] = {}
    for row, code, state in table[["code", "state"]].dropna(subset="code").fillna("").itertuples():
        if name_key(state) not in (*by_key, "", "none", "open"):
            raise InputError(
                f"Row {row} of {path.name} has the state {state!r}. It must be one of "
                f"{', '.join(STATES)}, or empty."
            )
        meant = {by_key[name_key(state)]} if name_key(state) in by_key else set()
        meanings[code] = meanings.get(code, frozenset()) | meant
    return meanings


def to_states(codes: pd.Series, own: Mapping[str, frozenset[str]] | None = None) -> pd.Series:
    """Symbols as states. States stay as they are, and ``own`` meanings replace the usual ones."""
    meanings = {**{state: frozenset([state]) for state in STATES}, **MEANINGS, **(own or {})}
    words = {name_key(code): code for code in meanings if len(code) > 1}
    # Symbols come joined, as in "ZI<", so the longest known one is taken first.
    longest_first = sorted(meanings, key=len, reverse=True)
    known = "|".join(map(re.escape, longest_first))
    token = re.compile(rf"\d+|[A-Za-z][a-z][a-z_]*|{known}|[а-я]+|\S")  # noqa: RUF001
    states, unknown = {}, set()
    for code in codes.dropna().unique():
        whole = code if code in meanings else words.get(name_key(code))
        symbols = [whole] if whole else [words.get(name_key(s), s) for s in token.findall(code)]
        unknown |= set(symbols) - meanings.keys() - {","}
        found = {state for symbol in symbols for state in meanings.get(symbol, ())}
        found |= {"stable_ice"} if "frozen" in found else set()
        states[code] = " ".join(state for state in STATES if state in found) or None
    if unknown:
        feedback.warn(
            "These ice codes have no known meaning and were ignored: "
            f"{' '.join(sorted(unknown)[:20])}. import-series takes a table of your own codes."
        )
    return codes.map(states).astype("str")
