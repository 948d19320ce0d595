"""What a label means, and how an inventory's own codes become labels."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError

DRY, FLOODED, UNKNOWN = 0, 1, 255

_LABEL_NAME = re.compile(r"flood|inund|class|label|target|^y$", re.IGNORECASE)
_WORDS = {"true": 1, "yes": 1, "flood": 1, "flooded": 1, "false": 0, "no": 0, "dry": 0}
_WORDS |= dict.fromkeys(("non-flood", "non flood", "no flood", "not flooded", "non-flooded"), 0)


def from_codes(
    codes: np.ndarray, flood_values: Sequence[float], dry_values: Sequence[float], source: str
) -> np.ndarray:
    """Codes that are listed as neither are unknown; with no lists, only 0 and 1 may appear."""
    flood, dry = np.array(flood_values or [1], np.float32), np.array(dry_values or [0], np.float32)
    if (both := np.intersect1d(flood, dry)).size:
        raise InputError(f"The code {both[0]:g} cannot mean both flooded and dry.")
    codes = codes.astype(np.float32, copy=False)
    labels = np.full(codes.shape, UNKNOWN, np.uint8)
    labels[np.isin(codes, flood)] = FLOODED
    labels[np.isin(codes, dry)] = DRY
    if not flood_values and (others := codes[(labels == UNKNOWN) & ~np.isnan(codes)]).size:
        listed = ", ".join(f"{code:g}" for code in np.unique(others)[:6])
        raise InputError(
            f"{source} has codes other than 0 and 1 ({listed}). Say which are flooded and which "
            "are dry with the flood values and dry values."
        )
    return labels


def column_codes(cells: Any) -> np.ndarray:
    """A column as numbers, with words such as yes and no read as 1 and 0. Other words are -1."""
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(float, na_value=np.nan)
    import pandas as pd

    text = cells.astype("str").str.strip().str.lower()
    numbers = pd.to_numeric(text, errors="coerce").fillna(text.map(_WORDS))
    return numbers.mask(numbers.isna() & text.notna(), -1).to_numpy(float)


def find_label_column(table: Any, source: str) -> str | None:
    """The column that marks rows as flooded or dry. Taking dry rows for floods would be worse."""
    found = [
        name
        for name in table.columns
        if _LABEL_NAME.search(str(name))
        and set(np.nan_to_num(column_codes(table[name]), nan=1)) == {0, 1}
    ]
    if len(found) > 1:
        raise InputError(
            f"In {source}, {found[0]} or {found[1]} could be the label column. Name one."
        )
    if found:
        feedback.say(f"Column {found[0]} of {source} says which rows flooded.")
    return found[0] if found else None
