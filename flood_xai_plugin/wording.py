"""Turns a stored record into what the panel says about it."""

import math
from typing import Any

from .charts import Contribution
from .stored import BASE, PREFIX, Legend, Record, number

_NAMING_COLUMNS = ("street", "segment", "site", "event", "storm", "year", "date")
# Each is shown if the record has its first column.
_OUTCOMES = {
    ("driver",): "Driver: {}",
    ("mechanism",): "Mechanism: {}",
    ("observed_peak", "unit"): "Observed peak: {} {}",
    ("predicted_peak", "peak_low", "peak_high"): "Predicted peak: {} m³/s (90%: {} to {})",
    ("onset_date", "onset_low_date", "onset_high_date"): "Onset: {} (90%: {} to {})",
}
_MOST_ROWS = 12


def title(record: Record) -> str:
    parts = [
        str(record[name]).removesuffix(" 00:00:00") for name in _NAMING_COLUMNS if record.get(name)
    ]
    return ", ".join(parts) or "This cell"


def contributions(legend: Legend, record: Record) -> list[Contribution]:
    """The largest first. The rest are summed, so that the rows still add up."""
    rows = [
        Contribution(f["label"], _value(f, record.get(f["name"])), amount)
        for f in legend.features
        if (amount := number(record.get(PREFIX + f["name"]))) is not None
    ]
    rows.sort(key=lambda row: -abs(row.amount))
    if len(rows) <= _MOST_ROWS + 1:
        return rows
    rest = rows[_MOST_ROWS:]
    return [
        *rows[:_MOST_ROWS],
        Contribution(f"{len(rest)} others", "", sum(r.amount for r in rest)),
    ]


def summary(legend: Legend, record: Record) -> str:
    lines = [
        line.format(*(_with_unit(record.get(name), "").replace("_", " ") for name in names))
        for names, line in _OUTCOMES.items()
        if record.get(names[0]) not in (None, "")
    ]
    rows, base = contributions(legend, record), number(record.get(BASE))
    if base is None or not rows:
        return "\n".join([*lines, "No explanation is stored for this one."])
    total = base + sum(row.amount for row in rows)
    shown = 0.5 + 0.5 * math.tanh(total / 2) if legend.scale == "log-odds" else total
    scale = "" if legend.scale == "value" else f", in {legend.scale},"
    lines.insert(0, f"{legend.explains[:1].upper()}{legend.explains[1:]}: {shown:.3g}")
    return "\n".join([*lines, f"The bars{scale} lead from a base of {base:.3g} to {total:.3g}."])


def _value(feature: dict[str, Any], value: Any) -> str:
    names, code = feature.get("class_names", []), number(value)
    if code is not None and 0 <= code < len(names):
        return str(names[int(code)])
    return _with_unit(value, feature["unit"])


def _with_unit(value: Any, unit: str) -> str:
    if (amount := number(value)) is None:
        return "" if value is None or isinstance(value, float) else str(value)
    return f"{amount:,.0f} {unit}".strip() if abs(amount) >= 100 else f"{amount:.3g} {unit}".strip()
