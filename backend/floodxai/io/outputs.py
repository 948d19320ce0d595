"""The tables that a tool makes, and the legends of their attributions.

A table has the columns, and a raster the bands, ``why_<feature>`` and ``why_base``. They add up to
the prediction on the model's scale. ``<output>.why.json`` gives that scale and each feature's label
and unit, so that one panel can show those of every workflow. A column or band with the feature's
own name, if there is one, holds its value.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from floodxai.io.paths import sidecar, split_layer
from floodxai.io.staging import final_path

if TYPE_CHECKING:
    import pandas as pd

    from floodxai.io.styles import Categories, Ranges


@dataclass(frozen=True)
class Legend:
    """Describes an output's attributions.

    Attributes:
        features: Each has a ``name``, a ``label`` and a ``unit``, and may have ``class_names``.
        scale: What the attributions add up on.
        explains: Names the predicted quantity.
        related: The tool's other outputs that the panel reads, by their role: a catchment layer's
            ``events``, and their ``daily`` attributions.
        causes: The cause that a feature is a variant of, by its name. The panel sums each cause.
        classes: The name of each class of the prediction, with the highest value that it holds.
        step: Of a raster, one cell in this many each way was explained.
    """

    features: Sequence[Any]
    scale: str
    explains: str
    related: Mapping[str, str] = field(default_factory=dict)
    causes: Mapping[str, str] = field(default_factory=dict)
    classes: Mapping[str, float] = field(default_factory=dict)
    step: int = 1

    def save(self, output: Path, related: Mapping[str, Path] | None = None) -> None:
        """Write it beside ``output``. Paths are stored as relative, so a project can be moved."""
        folder = split_layer(final_path(output))[0].parent
        legend = {
            "format_version": 1,
            "explains": self.explains,
            "scale": self.scale,
            "features": list(map(_described, self.features)),
            "related": {
                role: _relative(final_path(path), folder) for role, path in (related or {}).items()
            },
            "causes": dict(self.causes),
            "classes": dict(self.classes),
            "step": self.step,
        }
        text = json.dumps(legend, indent=1, ensure_ascii=False)
        sidecar(output, ".why.json").write_text(text, encoding="utf-8")


@dataclass(frozen=True)
class TableOutput:
    """A table that a tool returns. It is written if its output has a path.

    Attributes:
        rows: The table, or a function that makes it if that takes long and is seldom wanted.
        style: How QGIS draws it; or a function of the table that gives that.
        legend: Describes its attributions, if it has any.
        beside: Without a path of its own, it is written beside the main output with this ending.
        index: If its rows are an input's, by their numbers from 1, that input's ``index_of``.
    """

    rows: pd.DataFrame | Callable[[], pd.DataFrame]
    style: Categories | Ranges | Callable[[pd.DataFrame], Categories | Ranges] | None = None
    legend: Legend | None = None
    beside: str = ""
    index: pd.Index | None = None

    @cached_property
    def frame(self) -> pd.DataFrame:
        return self.rows() if callable(self.rows) else self.rows

    def write(self, path: Path) -> None:
        from floodxai.io.tables import write_table

        write_table(
            self.frame, path, self.style(self.frame) if callable(self.style) else self.style
        )


def write_tables(tables: Mapping[str, TableOutput], paths: Mapping[str, Path]) -> dict[str, Path]:
    """Write each table that has a path, with its legend, and say where each one went."""
    main = paths.get("output")
    written = {}
    for name, table in tables.items():
        if path := paths.get(name) or (main and table.beside and sidecar(main, table.beside)):
            table.write(path)
            written[name] = path
    for name, path in written.items():
        if legend := tables[name].legend:
            related = {
                role: _within_reach(tables[other], written[other], path)
                for role, other in legend.related.items()
                if other in written
            }
            legend.save(path, related)
    return written


def _described(feature: Any) -> dict[str, Any]:
    entry = {"name": feature.name, "label": feature.label or feature.name, "unit": feature.unit}
    names = getattr(feature, "class_names", None)
    return entry | {"class_names": names} if names else entry


def _within_reach(table: TableOutput, written: Path, output: Path) -> Path:
    """A copy beside the output, which the panel needs after QGIS's temporary files are gone."""
    if not table.beside or split_layer(written)[0].parent == split_layer(output)[0].parent:
        return written
    table.write(copy := sidecar(output, table.beside))
    return copy


def _relative(path: Path, folder: Path) -> str:
    same_drive = path.anchor == folder.anchor
    return Path(os.path.relpath(path, folder) if same_drive else path).as_posix()
