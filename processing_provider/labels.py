"""What a dialog calls each parameter, and how it says that one is needed."""

from __future__ import annotations

import re
from typing import Any

from .translation import tr

# As --flood-values or flood_values, but not as part of a file's name.
_OPTION = re.compile(r"(?<![\w/\\-])(?:--([a-z][a-z\d-]*)|([a-z]+(?:_[a-z\d]+)+))(?![\w/\\]|\.\w)")


def label_of(p: dict[str, Any], tool: dict[str, Any]) -> str:
    if p["name"] == "report":
        # The results viewer lists a report under this name.
        return tr("{tool}: report").format(tool=tr(tool["label"]))
    label = tr(p["label"]) + (f" ({p['unit']})" if "unit" in p else "")
    if p["kind"] == "option" and p["multiple"] and "choices" not in p:
        label = tr("{label}, separated by commas").format(label=label)
    if not is_needed(p):
        return label
    if others := [other for other in _stand_ins(p, tool) if not other["advanced"]]:
        either = tr("{label} [needed, or else {other}]")
        return either.format(label=label, other=tr(others[0]["label"]))
    return tr("{label} [needed]").format(label=label)


def help_of(p: dict[str, Any], tool: dict[str, Any]) -> str:
    if not (others := _stand_ins(p, tool)):
        return tr(p["help"])
    unless = tr("Not needed with: {others}.").format(others=", ".join(map(_where, others)))
    return f"{tr(p['help'])} {unless}"


def is_needed(p: dict[str, Any]) -> bool:
    return not p["output"] and bool(p["required"] or p.get("needed_unless"))


def in_dialog_words(message: str, tool: dict[str, Any]) -> str:
    """The backend's message, with the dialog's label for each option such as --flood-values."""
    declared = {p["name"]: p for p in tool["parameters"]}

    def label(found: re.Match[str]) -> str:
        name = (found[1] or found[2]).replace("-", "_")
        return _where(declared[name]) if name in declared else found[0]

    return _OPTION.sub(label, message)


def _stand_ins(p: dict[str, Any], tool: dict[str, Any]) -> list[dict[str, Any]]:
    return [other for other in tool["parameters"] if other["name"] in p.get("needed_unless", ())]


def _where(p: dict[str, Any]) -> str:
    quoted = f'"{tr(p["label"])}"'
    return tr("{label} (under Advanced)").format(label=quoted) if p["advanced"] else quoted
