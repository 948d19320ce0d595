"""A record's contributions, one for each factor or summed into causes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..processing_provider.translation import tr
from .charts import Contribution
from .stored import BASE, PREFIX, Legend, Record, number
from .terrain_phrases import phrase_of

_MOST_CAUSES = 6


class Cause(NamedTuple):
    """``lead`` is the variant that pushes most, and ``phrase`` says how a cell lies."""

    label: str
    amount: float
    lead: Contribution
    phrase: str


def contributions(legend: Legend, record: Record) -> dict[str, Contribution]:
    """By the factor's name, the largest first."""
    rows = {
        f["name"]: Contribution(f["label"], _value(f, record.get(f["name"])), amount)
        for f in legend.features
        if (amount := number(record.get(PREFIX + f["name"]))) is not None
    }
    return dict(sorted(rows.items(), key=lambda item: -abs(item[1].amount)))


def causes_of(legend: Legend, record: Record) -> list[Cause]:
    """The largest first. A factor that the legend gives no cause stands alone."""
    rows = contributions(legend, record)
    variants: dict[str, list[str]] = {}
    for name, row in rows.items():
        variants.setdefault(legend.causes.get(name, row.label), []).append(name)
    causes = []
    for label, names in variants.items():
        amount = sum(rows[name].amount for name in names)
        pushing = [name for name in names if rows[name].amount * amount > 0] or names
        phrases = (_phrase(legend, name, record, amount > 0) for name in pushing)
        causes.append(Cause(label, amount, rows[pushing[0]], next(filter(None, phrases), "")))
    return sorted(causes, key=lambda cause: -abs(cause.amount))


def cause_rows(causes: Sequence[Cause]) -> list[Contribution]:
    """The rest are summed, so that the rows still add up."""
    rows = [
        Contribution(c.label, c.lead.value if c.label == c.lead.label else "", c.amount)
        for c in causes
    ]
    if len(rows) <= _MOST_CAUSES + 1:
        return rows
    rest = rows[_MOST_CAUSES:]
    others = tr("{count} others").format(count=len(rest))
    return [*rows[:_MOST_CAUSES], Contribution(others, "", sum(row.amount for row in rest))]


def total(legend: Legend, record: Record) -> float | None:
    base, rows = number(record.get(BASE)), contributions(legend, record).values()
    return None if base is None or not rows else base + sum(row.amount for row in rows)


def prediction(legend: Legend, record: Record) -> float | None:
    """The total, or the score that it stands for if it is in log-odds."""
    if (value := total(legend, record)) is None or legend.scale != "log-odds":
        return value
    return 0.5 + 0.5 * math.tanh(value / 2)


def with_unit(value: Any, unit: str) -> str:
    if (amount := number(value)) is None:
        return "" if value is None or isinstance(value, float) else str(value)
    digits = f"{amount:,.0f}" if abs(amount) >= 100 else f"{amount:.3g}"
    return digits + unit if unit in ("", "°") else f"{digits} {unit}"


def _phrase(legend: Legend, name: str, record: Record, raises: bool) -> str:
    value, is_cell = number(record.get(name)), "values" in legend.related
    return phrase_of(name, value, raises) if is_cell and value is not None else ""


def _value(feature: dict[str, Any], value: Any) -> str:
    names, code = feature.get("class_names", []), number(value)
    if code is not None and 0 <= code < len(names):
        return str(names[int(code)])
    return with_unit(value, feature["unit"])
