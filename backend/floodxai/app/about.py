"""The record beside each map, ``<output>.about.json``, from which QGIS makes a print layout."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from floodxai.app.steps import WORKFLOWS
from floodxai.io.paths import plain_sidecar, sidecar, split_layer
from floodxai.io.staging import final_path
from floodxai.runtime.result import Result, Section
from floodxai.runtime.tool import Tool
from floodxai.version import VERSION

ENDING = ".about.json"
# The held-out scores that a reader can make sense of, by their names in a model's card.
_SCORES = {
    "auc": "AUC {:.2f}",
    "recall": "{:.0%} of the floods found",
    "precision": "{:.0%} of the alarms right",
    "median_ape": "a median error of {:.0f}% for floods",
    "storm_median_ape": "{:.0f}% for all large storms",
    "design_median_ape": "{:.0f}% for design storms",
    "mae": "a mean error of {:.1f} days",
    "climatology_mae": "against {:.1f} days for the usual date",
}


def save(
    tool: Tool,
    found: Result,
    warnings: Sequence[str],
    *,
    written: Mapping[str, Path],
    inputs: Mapping[str, Any],
) -> None:
    """Write the record of each output that can be drawn. ``written`` is by parameter."""
    titles = {
        path: {"title": d["label"], "output": d["name"]}
        for d in tool.declarations
        if (path := written.get(d["name"])) and _is_map(path, found.tables.get(d["name"]))
    }
    # A layer that Python gets as an array has only a temporary file.
    titles |= {
        path: {"title": label} for label, path in found.layers.items() if final_path(path) != path
    }
    if not titles:
        return
    source = _record_of(inputs.get("susceptibility"))
    record = {
        "tool": tool.name,
        "finding": found.finding,
        "skill": found.skill or source.get("skill") or _measured_skill(found, inputs),
        "caveat": WORKFLOWS[tool.group].caveat if tool.group in WORKFLOWS else "",
        "warnings": list(dict.fromkeys([*warnings, *source.get("warnings", [])])),
        "date": date.today().isoformat(),
        "version": VERSION,
    }
    for path, title in titles.items():
        own = {"format_version": 1, **title, "suffix": split_layer(path)[0].suffix.lower()}
        text = json.dumps(own | record, indent=1, ensure_ascii=False)
        sidecar(path, ENDING).write_text(text, encoding="utf-8")


def source_sections(inputs: Mapping[str, Any]) -> list[Section]:
    """For a report on what a susceptibility map holds: that map's own skill and warnings."""
    if not (source := _record_of(inputs.get("susceptibility"))):
        return []
    return [Section("How far to trust the map", [source["skill"], *source["warnings"]])]


def _is_map(path: Path, table: Any) -> bool:
    file = split_layer(path)[0]
    if file.suffix.lower() in (".tif", ".tiff"):
        return file.exists()
    keeps_geometry = table is not None and file.suffix.lower() in (".gpkg", ".parquet")
    return keeps_geometry and bool(getattr(table.frame, "active_geometry_name", None))


def _record_of(source: object) -> dict[str, Any]:
    """What is counted on a susceptibility map is only as good as that map."""
    if isinstance(source, Path):
        for ending in (f"_{source.suffix[1:]}{ENDING}", ENDING):
            with suppress(OSError, ValueError, LookupError, TypeError):
                read = json.loads(plain_sidecar(source, ending).read_bytes())
                if read["suffix"] == source.suffix.lower():
                    return {"skill": str(read["skill"]), "warnings": [*map(str, read["warnings"])]}
    return {}


def _measured_skill(found: Result, inputs: Mapping[str, Any]) -> str:
    if (nse := found.values.get("median_nse")) is not None:
        return f"On years held out of training, the median NSE of the simulated flow is {nse:.2f}."
    model = found.model
    if model is None and (given := inputs.get("trained_model")):
        from floodxai.learn.model_file import read_model_file

        model = read_model_file(given) if isinstance(given, Path) else given.data
    scores = model.card.scores if model is not None else {}
    told = [w.format(scores[name]) for name, w in _SCORES.items() if scores.get(name) is not None]
    return f"On data held out of training: {', '.join(told)}." if told else ""
