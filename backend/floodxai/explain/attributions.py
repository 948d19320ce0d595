"""The one stored form of attributions, so that one panel can show those of every workflow.

A table has the columns, and a raster the bands, ``why_<feature>`` and ``why_base``. They add up to
the prediction on the model's scale. ``<output>.why.json`` gives that scale and each feature's label
and unit; a column or band with the feature's own name, if there is one, holds its value.
"""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from floodxai.explain.explanation import BASE, PREFIX
from floodxai.io.paths import sidecar, split_layer
from floodxai.io.staging import final_path

if TYPE_CHECKING:
    from floodxai.learn.model_file import Feature


def stored_names(features: Sequence[Feature]) -> list[str]:
    return [*(PREFIX + feature.name for feature in features), BASE]


def save_legend(
    output: Path,
    features: Sequence[Feature],
    scale: str,
    explains: str,
    related: Mapping[str, Path] | None = None,
) -> None:
    """Describe the attributions in ``output``. ``explains`` names the predicted quantity.

    ``related`` names other outputs that the panel reads: a raster of the features' ``values``, or a
    catchment layer's ``events`` and their ``daily`` attributions. They are stored as relative
    paths, so a project can be moved.
    """
    folder = split_layer(final_path(output))[0].parent
    legend = {
        "format_version": 1,
        "explains": explains,
        "scale": scale,
        "features": [
            {"name": feature.name, "label": feature.label or feature.name, "unit": feature.unit}
            for feature in features
        ],
        "related": {role: _relative(final_path(p), folder) for role, p in (related or {}).items()},
    }
    text = json.dumps(legend, indent=1, ensure_ascii=False)
    sidecar(output, ".why.json").write_text(text, encoding="utf-8")


def _relative(path: Path, folder: Path) -> str:
    same_drive = path.anchor == folder.anchor
    return Path(os.path.relpath(path, folder) if same_drive else path).as_posix()
